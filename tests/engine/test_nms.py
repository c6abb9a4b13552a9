import cv2
import numpy as np
import pytest

import boxscore
from boxscore import NMS, Predictions
from scenes import as_rows, random_scene


def clusters(seed, count, dtype=np.float64, classes=3):
    """Corners, distinct scores and labels."""
    rng = np.random.default_rng(seed)
    centres = np.hstack([rng.uniform(0, 300, (12, 2)), rng.lognormal(3.5, 0.8, (12, 2))])[
        rng.integers(12, size=count)
    ]
    boxes = np.abs(centres + rng.normal(0, 0.15, (count, 4)) * np.tile(centres[:, 2:], 2))
    boxes = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    return (
        (boxes.round() if seed % 2 else boxes).astype(dtype),
        ((1 + rng.permutation(count)) / count).astype(dtype),
        rng.integers(classes, size=count),
    )


def obvious(boxes, scores, labels, rules):
    scores, kept = scores.copy(), []
    waiting = scores >= (rules.min_score or 0)
    while waiting.any():
        best = np.where(waiting, scores, -1).argmax()
        kept.append(best)
        waiting[best] = False
        overlaps = (
            boxscore.box_iou(boxes[[best]], boxes)[0]
            * (rules.class_agnostic | (labels == labels[best]))
            * waiting
        )
        if rules.method == "hard":
            waiting &= overlaps <= rules.iou
        else:
            scores *= (
                np.exp(-(overlaps**2) / rules.sigma)
                if rules.method == "gaussian"
                else 1 - overlaps * (overlaps > rules.iou)
            )
            waiting &= scores >= (rules.min_score or 0)
    return kept[: rules.max_per_image], scores[kept[: rules.max_per_image]]


@pytest.mark.parametrize(
    "rules",
    [
        NMS(0.5),
        NMS(0.0),
        NMS(0.9, 0.2, 30),
        NMS(0.2, max_per_image=40),
        NMS(0.3, class_agnostic=True),
        NMS(0.4, 0.05, method="linear"),
        NMS(method="gaussian", min_score=0.1),
    ],
)
def test_against_the_obvious_loop(rules, instruction_set):
    for seed, count in enumerate([1, 5, 40, 99, 250, 700, 1500]):
        boxes, scores, labels = clusters(seed, count)
        kept, lowered = boxscore.nms(boxes, scores, rules, labels, return_scores=True)
        expected = obvious(boxes, scores, labels, rules)
        assert kept.tolist() == expected[0]
        np.testing.assert_allclose(lowered, expected[1], rtol=1e-12)


@pytest.mark.torch
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_against_torchvision(dtype, instruction_set):
    import torch
    from torchvision.ops import nms

    for seed, count in enumerate([3, 30, 300, 3000, 3000, 6000]):
        boxes, scores, _ = map(torch.from_numpy, clusters(seed, count, dtype))
        for iou in (0.25, 0.5, 0.7):
            assert boxscore.nms(boxes, scores, iou).tolist() == nms(boxes, scores, iou).tolist()


def test_evaluating_raw_predictions_equals_evaluating_what_opencv_keeps(threads):
    truth, results = random_scene(3, images=60, predictions=300)
    rows, kept = as_rows(results), []
    for image in np.unique(rows[:, 0]):
        own = rows[rows[:, 0] == image]
        kept.append(
            own[cv2.dnn.NMSBoxesBatched(own[:, 1:5], own[:, 5], own[:, 6].astype(int), 0, 0.6)]
        )
    assert (
        boxscore.evaluate(truth, rows, nms=0.6).metrics
        == boxscore.evaluate(truth, np.vstack(kept)).metrics
    )
    chosen = boxscore.nms(rows[:, 1:5], rows[:, 5], 0.6, rows[:, 6], rows[:, 0], box_format="xywh")
    assert sorted(rows[chosen].tolist()) == sorted(np.vstack(kept).tolist())
    with pytest.warns(boxscore.InputWarning, match="near duplicates.*nms="):
        boxscore.evaluate(truth, rows)


@pytest.mark.parametrize("scale", [1e-30, 1e-3, 1, 1e25])
def test_many_survivors_and_extreme_coordinates(scale):
    boxes, scores, labels = clusters(2, 2500, classes=1)
    boxes = (boxes + 1e7) * scale
    kept = boxscore.nms(boxes, scores, 0.9)
    assert len(kept) > 1500
    assert kept.tolist() == obvious(boxes, scores, labels, NMS(0.9))[0]


def test_one_image_with_100_000_overlapping_boxes():
    boxes, scores, _ = clusters(0, 100_000)
    kept = boxscore.nms(boxes, scores, 0.5)
    assert (boxscore.box_iou(boxes[kept], boxes[kept]) > 0.5).sum() == len(kept)
    assert (boxscore.box_iou(boxes[::100], boxes[kept]).max(axis=1) > 0.5).all()


@pytest.mark.parametrize("base", [NMS(), NMS(max_per_image=7), NMS(method="linear")])
def test_a_sweep_equals_single_runs(base):
    scene = random_scene(1, predictions=80)
    sweep = boxscore.sweep_nms(
        *scene, ious=np.linspace(0.1, 0.9, 35), min_scores=[0.01, 0.5], nms=base
    )
    for row in sweep.table[::3]:
        single = boxscore.evaluate(
            *scene, nms=NMS(**vars(base) | {"iou": row["iou"], "min_score": row["min_score"]})
        )
        assert (row["AP"], row["AR10"], row["kept"]) == (
            single.map,
            single.metrics["AR10"],
            len(single.outcomes.scores),
        )
    assert boxscore.evaluate(*scene, nms=sweep.best).map == sweep.table["AP"].max()
    for row in sweep.per_class:
        own = NMS(**vars(base) | {"iou": row["iou"], "min_score": row["min_score"]})
        assert boxscore.evaluate(*scene, nms=own).per_class[row["name"]]["AP"] == row["AP"]


def listed(found):
    images, labels = (
        np.array(keys.values)[keys.codes].tolist() for keys in (found.image_keys, found.class_keys)
    )
    return list(
        zip(images, labels, found.scores.round(4).tolist(), found.boxes.tolist(), strict=True)
    )


def test_yolo_heads_and_letterbox():
    rows = np.array([[[320, 320, 64, 128, 0.5, 0.2, 0.8], [9, 9, 9, 9, 0.001, 0.5, 0.5]]])
    undo = {"image_ids": ["a"], "input_size": 640, "image_sizes": (1280, 640), "letterbox": True}
    box = [576, 192, 704, 448]
    assert listed(Predictions.from_yolo(rows, **undo)) == [("a", 1, 0.4, box)]
    assert listed(Predictions.from_yolo(rows, multi_label=True, **undo)) == [
        ("a", 0, 0.1, box),
        ("a", 1, 0.4, box),
    ]
    channels = np.delete(rows, 4, axis=2).transpose(0, 2, 1)
    found = Predictions.from_yolov8(
        channels, min_score=0.6, class_ids=[7, 9], **undo | {"letterbox": False}
    )
    assert listed(found) == [("a", 9, 0.8, [576, 256, 704, 384])]


def test_a_box_for_each_class_with_a_background_column():
    boxes, scores = np.arange(24.0).reshape(2, 12), [[0.7, 0.1, 0.2], [0.1, 0.9, 0.0]]
    found = Predictions.from_scores(boxes, scores, image_ids=5, background=0)
    assert listed(found) == [(5, 2, 0.2, [8, 9, 10, 11]), (5, 1, 0.9, [16, 17, 18, 19])]
