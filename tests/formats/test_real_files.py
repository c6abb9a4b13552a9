import warnings

import pytest

import boxscore

TRUTHS = [
    "coco_format_v1/instances_default.json",
    "coco_format_v2/instances_v2.json",
    "pascalvoc_format",
    "cvat_format",
    "yolo_format",
    "openimages_format/all_bounding_boxes.csv",
]
PREDICTIONS = {
    "abs_xywh": {"box_format": "xywh"},
    "abs_xyx2y2": {},
    "rel_xywh": {},
    "coco_format/coco_dets.json": {},
}


@pytest.mark.parametrize("predictions", PREDICTIONS)
@pytest.mark.parametrize("truth", TRUTHS)
def test_every_pairing_of_the_same_data(data, truth, predictions):
    folder = data / "voc-100-multiformat"
    objects = boxscore.read_truth(folder / "gts" / truth, image_sizes=folder / "gts" / TRUTHS[0])
    names = None if predictions.endswith(".json") else folder / "voc.names"
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "^(?!.*high a floor)")  # these scores were cut at 0.4
        result = boxscore.evaluate(
            objects, folder / "dets" / predictions, names=names, **PREDICTIONS[predictions]
        )
    is_rounded = predictions == "rel_xywh" or truth.startswith(("yolo", "openimages"))
    assert result.map == pytest.approx(0.3469581862666092, abs=2e-3 if is_rounded else 1e-12)
    assert (len(result.images), result.per_class["objects"].sum()) == (100, 273)


@pytest.mark.parametrize(
    ("truth", "predictions"),
    [
        (
            "coco-val2014-100/instances_val2014_100.json",
            "coco-val2014-100/instances_val2014_fakebbox100_results.json",
        ),
        ("txl-pbc-yolo/derived/coco_gt_test.json", "txl-pbc-yolo/derived/coco_results_test.json"),
        ("voc2007-test/pascal_test2007.json", "voc2007-test/yolov2"),
        ("lvis-val-100/lvis_val_100.json", None),
        ("balloon-maskrcnn/gt.json", None),
        ("coco-keypoints/example_coco_val.json", None),
    ],
)
def test_clean_data_raises_no_alarm(data, truth, predictions):
    assert boxscore.evaluate(data / truth, data / predictions if predictions else []).warnings == []


def test_yolo_predictions_without_scores(data):
    with pytest.raises(boxscore.InputError, match=r"line 1: score: missing.*save_conf"):
        boxscore.evaluate(
            data / "txl-pbc-yolo/data.yaml", data / "txl-pbc-yolo/predict_labels_test"
        )
