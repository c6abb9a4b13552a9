import json
from types import SimpleNamespace

import numpy as np
import pytest

import boxscore
from scenes import column, corners, random_scene


def ultralytics_ap(truth, results):
    import torch
    from ultralytics.engine.validator import BaseValidator
    from ultralytics.utils.metrics import ap_per_class, box_iou

    validator, hits, ranked = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10), niou=10), [], []
    for image in sorted(column(truth["images"], "id").tolist()):
        found, wanted = (
            [r for r in side if r["image_id"] == image] for side in (results, truth["annotations"])
        )
        found.sort(key=lambda record: -record["score"])
        ious = box_iou(
            *(torch.tensor(corners(side), dtype=torch.float32) for side in (wanted, found))
        )
        labels = (torch.tensor(column(side, "category_id")) for side in (found, wanted))
        hits.append(
            np.asarray(BaseValidator.match_predictions(validator, *labels, ious))
            if found and wanted
            else np.zeros((len(found), 10), bool)
        )
        ranked += found
    columns = (
        column(ranked, "score"),
        column(ranked, "category_id"),
        column(truth["annotations"], "category_id"),
    )
    return ap_per_class(np.vstack(hits), *columns)[5]


def our_ap(result):
    return result.figures.class_ap()[result.per_class["objects"] > 0]


@pytest.mark.torch
@pytest.mark.parametrize("seed", range(8))
def test_against_ultralytics(seed):
    scene = random_scene(3 * seed, crowds=0)  # it sorts tied scores in no fixed order
    np.testing.assert_allclose(
        our_ap(boxscore.evaluate(*scene, protocol="yolo")),
        ultralytics_ap(*scene),
        rtol=0,
        atol=1e-12,
    )


@pytest.mark.torch
def test_real_boxes_against_ultralytics(data):
    truth, results = (
        json.loads((data / f"txl-pbc-yolo/derived/coco_{n}_test.json").read_text())
        for n in ("gt", "results")
    )
    for number, record in enumerate(results):
        record["score"] -= number * 1e-12
    np.testing.assert_allclose(
        our_ap(boxscore.evaluate(truth, results, protocol="yolo")),
        ultralytics_ap(truth, results),
        rtol=0,
        atol=1e-12,
    )


def test_a_yolo_data_set_from_its_own_files(data):
    folder = data / "txl-pbc-yolo"
    with pytest.warns(boxscore.InputWarning, match="36 duplicate rows"):
        result = boxscore.evaluate(
            folder / "data.yaml",
            folder / "predictions_test.json",
            protocol="yolo",
            image_sizes=folder / "derived/image_sizes_test.csv",
        )
    converted = boxscore.evaluate(
        *(folder / f"derived/coco_{n}_test.json" for n in ("gt", "results")), protocol="yolo"
    )
    assert result.metrics == pytest.approx(converted.metrics, abs=1e-4)
    # The published 0.973 is from before 8.4.37, when the curve ran on in a line to full recall.
    assert (round(result.map50, 3), len(result.images)) == (0.971, 144)
    assert result.per_class["name"].tolist() == ["WBC", "RBC", "Platelet"]
    assert "Ultralytics 8.4.190" in str(result.protocol)


def test_a_perfect_detector_scores_as_it_does_there():
    columns = {"image_ids": 0, "labels": [0], "boxes": [[0, 0, 5, 5]]}
    result = boxscore.evaluate(
        boxscore.Truth(**columns), boxscore.Predictions(scores=[0.1], **columns), protocol="yolo"
    )
    assert result.map == pytest.approx(0.995)
