import numpy as np
import pytest

import boxscore
from boxscore import InputError, InputWarning
from reference import ORIGINAL, run
from scenes import random_scene


def perfect(count):
    boxes = np.array([[20.0 * n, 0, 20 * n + 10, 10] for n in range(count)])
    columns = {"image_ids": 0, "labels": [0] * count, "boxes": boxes}
    return boxscore.Truth(**columns), boxscore.Predictions(
        scores=np.linspace(1, 0.01, count), **columns
    )


def test_the_cap_is_lifted_when_the_truth_exceeds_it():
    lifted = boxscore.evaluate(*perfect(150))
    assert (lifted.cap_lifted, lifted.dropped, lifted.protocol.comparable) == (True, 0, False)
    assert lifted.map50 == pytest.approx(1)
    assert "lifted" in str(lifted)
    with pytest.warns(InputWarning, match="drops 50 predictions"):
        capped = boxscore.evaluate(*perfect(150), max_detections=100)
    assert (round(capped.map50, 3), capped.dropped) == (0.663, 50)
    assert not boxscore.evaluate(*perfect(100)).cap_lifted


def test_no_predictions_score_zero():
    truth, _ = random_scene(0)
    for nothing in (
        [],
        np.zeros((0, 7)),
        boxscore.Predictions(image_ids=[], labels=[], scores=[], boxes=[]),
    ):
        assert set(boxscore.evaluate(truth, nothing).stats) <= {0, -1}
    assert boxscore.evaluate(truth, []).map == 0


def test_no_objects_leave_the_figures_undefined():
    truth, results = random_scene(0)
    assert set(boxscore.evaluate(truth | {"annotations": []}, results).stats) == {-1}


def test_per_class_figures():
    truth, results = random_scene(1)
    precision = run(ORIGINAL, truth, results).eval["precision"][..., 0, -1]
    for number, row in enumerate(boxscore.evaluate(truth, results).per_class):
        objects = [
            a for a in truth["annotations"] if a["category_id"] == row["id"] and not a["iscrowd"]
        ]
        assert row["objects"] == len(objects)
        assert row["predictions"] == sum(r["category_id"] == row["id"] for r in results)
        assert row["AP50"] == pytest.approx(
            precision[0, :, number].mean() if objects else np.nan, nan_ok=True
        )


def test_own_thresholds_ranges_and_caps():
    scene = random_scene(2)
    result = boxscore.evaluate(
        *scene, iou=[0.3, 0.6], size_ranges={"tiny": (0, 300)}, max_detections=[2, 4]
    )
    params = {"iouThrs": np.array([0.3, 0.6]), "areaRng": [[0, 1e10], [0, 300]], "maxDets": [2, 4]}
    totals = run(ORIGINAL, *scene, summarize=False, **params).eval
    for name, values in {
        "AP30": totals["precision"][0, :, :, 0, 1],
        "AP_tiny": totals["precision"][:, :, :, 1, 1],
        "AR2": totals["recall"][:, :, 0, 0],
    }.items():
        assert result.metrics[name] == values[values > -1].mean()
    assert "not comparable" in str(result)


def test_a_threshold_for_each_class():
    scene = random_scene(3)
    names = boxscore.evaluate(*scene).per_class["name"]
    mixed = boxscore.evaluate(*scene, iou={names[0]: 0.2, names[1]: 0.8}).per_class
    for name, iou in zip(names, (0.2, 0.8, 0.5), strict=False):
        np.testing.assert_equal(
            mixed[name]["AP"], boxscore.evaluate(*scene, iou=iou).per_class[name]["AP"]
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": float("nan")}, "record 3: score: .*NaN"),
        ({"bbox": [0, 0, float("inf"), 1]}, "record 3: bbox: .*infinity"),
        ({"bbox": [0, 0, 1]}, "record 3: bbox: expected 4"),
        ({"image_id": 1.5}, "record 3: image_id: expected a whole number"),
        ({"image_id": -4}, "record 3: image_id: -4 is not an image"),
        ({"category_id": None}, "record 3: category_id"),
    ],
)
def test_a_bad_record_is_named(change, message):
    truth, results = random_scene(0)
    results[3] |= change
    with pytest.raises(InputError, match=message):
        boxscore.evaluate(truth, results)


@pytest.mark.parametrize(
    "option",
    [
        {"iou": 0},
        {"iou": 50},
        {"iou": {"nothing": 0.5}},
        {"protocol": "x"},
        {"geometry": "x"},
        {"nms": 2},
        {"threads": 0},
        {"max_detections": [5, 2]},
        {"box_format": "x"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        boxscore.evaluate(*random_scene(0), **option)


def test_box_iou(threads, instruction_set):
    rng = np.random.default_rng(0)
    for rows, columns in ((1, 1), (7, 33), (700, 401)):
        a, b = (rng.integers(0, 40, (n, 4)) * rng.choice([1, 0.37]) for n in (rows, columns))
        crowd = rng.random(columns) < 0.3
        ours = boxscore.box_iou(a, b, box_format="xywh", crowd=crowd, threads=threads)
        np.testing.assert_array_equal(ours, ORIGINAL.mask.iou(a, b, crowd.astype(np.uint8)))
    assert boxscore.box_iou([[0, 0, 2, 2]], [[1, 0, 3, 2]]).tolist() == [[1 / 3]]
    assert boxscore.box_iou([], [[0, 0, 1, 1]]).shape == (0, 1)
