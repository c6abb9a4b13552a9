import json

import numpy as np
import pytest
from matplotlib.path import Path

import boxscore
from boxscore import IgnoreRegions, average_precision
from scenes import random_scene

TRIANGLE = [[10.1, 10.2], [150.3, 30.1], [40.2, 160.7]]


def outcomes(*scene, **options):
    return boxscore.evaluate(*scene, iou=0.5, **options).per_prediction()


@pytest.mark.parametrize("seed", range(4))
def test_only_unmatched_predictions_with_their_centre_inside_are_excused(seed, tmp_path):
    scene = random_scene(seed)
    name = scene[0]["categories"][0]["name"]
    (tmp_path / "regions.json").write_text(json.dumps([{"polygon": TRIANGLE, "classes": [name]}]))
    plain, excused = outcomes(*scene), outcomes(*scene, ignore_regions=tmp_path / "regions.json")
    centres = (
        np.column_stack([plain["x_min"] + plain["x_max"], plain["y_min"] + plain["y_max"]]) / 2
    )
    inside = (
        Path(TRIANGLE).contains_points(centres)
        & (plain["class"] == name)
        & (plain["outcome"] == "FP")
    )
    assert inside.any()
    assert excused["outcome"].tolist() == np.where(inside, "ignored", plain["outcome"]).tolist()


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_coverage_counts_overlapping_regions_once(share):
    truth, results = random_scene(2)
    boxes, image = [[0, 0, 64, 80], [32, 40, 100, 120]], results[0]["image_id"]
    covered = np.zeros((400, 400))
    for left, top, right, bottom in boxes:
        covered[top:bottom, left:right] = 1
    plain = outcomes(truth, results)
    excused = outcomes(
        truth, results, ignore_regions=IgnoreRegions({image: boxes}, "coverage", share)
    )
    for before, after in zip(plain, excused, strict=True):
        left, top, right, bottom = (
            int(before[side]) for side in ("x_min", "y_min", "x_max", "y_max")
        )
        is_excused = (
            before["image_id"] == image
            and before["outcome"] == "FP"
            and covered[top:bottom, left:right].mean() >= share
        )
        assert after["outcome"] == ("ignored" if is_excused else before["outcome"])


def test_average_precision_by_hand():
    precision, recall = [1, 0.5, 2 / 3], [0.25, 0.25, 0.5]
    assert average_precision(precision, recall) == pytest.approx(0.25 + 0.25 * 2 / 3)
    assert average_precision(precision[::-1], recall[::-1], "11") == pytest.approx(
        (3 + 3 * 2 / 3) / 11
    )
    assert average_precision(precision, recall, "101") == pytest.approx((26 + 25 * 2 / 3) / 101)
    assert average_precision([], []) == 0


@pytest.mark.parametrize("interpolation", ["11", "101", "all", "trapezoid"])
@pytest.mark.parametrize("protocol", ["coco", "voc07", "yolo", "openimages"])
def test_any_interpolation_under_any_protocol(protocol, interpolation):
    result = boxscore.evaluate(
        *random_scene(3), protocol=protocol, interpolation=interpolation, iou=0.4
    )
    for row in result.per_class[result.per_class["objects"] > 0]:
        curve = result.curve(row["name"])
        assert row["AP"] == pytest.approx(
            average_precision(curve.precision, curve.recall, interpolation)
        )
    assert "IoU 0.4" in str(result)
    assert interpolation in str(result)
