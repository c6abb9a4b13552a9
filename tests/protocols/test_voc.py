import json

import numpy as np
import pytest

import boxscore
from scenes import column, corners, random_scene

NAMES = {"voc07": "ap_11point", "voc12": "ap_allpoint"}


@pytest.mark.parametrize("protocol", NAMES)
def test_the_published_figures_of_yolov2(data, voc2007, protocol):
    expected = json.loads((data / "voc2007-test/expected_voc.json").read_text())["yolov2"]
    result = boxscore.evaluate(
        voc2007 / "Annotations", data / "voc2007-test/yolov2", protocol=protocol
    )
    ours = {row["name"]: row["AP"] for row in result.per_class}
    # The all-point figures are not published, and were summed in another order than the ports'.
    tolerance = {"rel": 0, "abs": 0 if protocol == "voc07" else 1e-15}
    assert ours == pytest.approx(
        {name: own[NAMES[protocol]] for name, own in expected["per_class"].items()}, **tolerance
    )
    assert result.map == pytest.approx(expected[f"mean_{NAMES[protocol]}"], **tolerance)
    assert protocol != "voc07" or result.map == 0.7213806028350517


@pytest.mark.parametrize(
    ("protocol", "expected"), [("voc12", 0.24568668046928915), ("voc07", 0.2683982683982684)]
)
def test_padillas_example(data, protocol, expected):
    sides = [data / "padilla-paper-example" / name for name in ("groundtruths", "detections")]
    result = boxscore.evaluate(*sides, protocol=protocol, iou=0.3, box_format="xywh")
    assert result.map == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize(("protocol", "mode"), [("voc07", "11points"), ("voc12", "area")])
@pytest.mark.parametrize("seed", range(6))
def test_against_mmeval(protocol, mode, seed):
    from mmeval import VOCMeanAP

    truth, results = random_scene(seed, crowds=0.2, ties=False)
    labels = sorted(column(truth["categories"], "id"))
    for record in truth["annotations"]:
        record["difficult"], record["iscrowd"] = record["iscrowd"], 0
    oracle = VOCMeanAP(num_classes=len(labels), eval_mode=mode, use_legacy_coordinate=True, nproc=1)
    for image in truth["images"]:
        found, wanted = (
            [r for r in side if r["image_id"] == image["id"]]
            for side in (results, truth["annotations"])
        )
        sides = found, *([r for r in wanted if r["difficult"] == flag] for flag in (0, 1))
        found, plain, hard = (
            {"bboxes": corners(s), "labels": np.searchsorted(labels, column(s, "category_id"))}
            for s in sides
        )
        oracle.add(
            [found | {"scores": column(sides[0], "score")}],
            [plain | {f"{n}_ignore": v for n, v in hard.items()}],
        )
    assert boxscore.evaluate(truth, results, protocol=protocol).map == pytest.approx(
        oracle.compute()["mAP"], abs=1e-6
    )


def test_an_iou_at_the_threshold_counts_and_a_taken_object_is_not_replaced():
    truth = boxscore.Truth(image_ids=0, labels=[0, 0], boxes=[[0, 0, 9, 9], [0, 0, 9, 11]])
    half = boxscore.Predictions(image_ids=0, labels=[0], boxes=[[0, 0, 9, 4]], scores=[0.5])
    assert boxscore.evaluate(truth, half, protocol="voc12").map == 0.5
    twice = boxscore.Predictions(
        image_ids=0, labels=[0, 0], boxes=[[0, 0, 9, 9]] * 2, scores=[0.9, 0.1]
    )
    assert boxscore.evaluate(truth, twice, protocol="voc12").map == 0.5
    assert (
        boxscore.evaluate(
            truth, twice, protocol=boxscore.Protocol.named("voc12").replace(matching="best_free")
        ).map
        == 1
    )
