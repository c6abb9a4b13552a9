"""Bit for bit against pycocotools."""

import json
from functools import cache

import numpy as np
import pytest

import boxscore
from reference import ORIGINAL, assert_same_totals, run
from scenes import as_rows, column, corners, random_scene, saved

KINDS = ["bbox", "segm", "keypoints"]
CUSTOM = [
    {"iouThrs": np.array([0.1, 0.25, 0.5, 1.0])},
    {"iouThrs": np.array([0.75, 0.5, 0.75, 0.0])},
    {"iouThrs": np.linspace(0.01, 0.99, 100)},
    {"recThrs": np.linspace(0, 1, 11)},
    {"maxDets": [1, 2, 3, 5]},
    {"maxDets": [3, 3, 1]},
    {"areaRng": [[0, 1e10], [64, 1024], [500, 600], [1024, 1024]] * 3},
    {"useCats": 0},
    {"useCats": 0, "maxDets": [1, 4, 7]},
]


@cache
def expected(seed, kind):
    return run(ORIGINAL, *random_scene(seed, kind), kind)


@pytest.mark.parametrize("kind", KINDS)
def test_random_scenes(kind, threads, instruction_set, tmp_path):
    for seed in range(12):
        truth, results = random_scene(seed, kind)
        sources = saved(tmp_path, truth, results) if seed % 4 < 2 else (truth, results)
        assert_same_totals(run(boxscore, *sources, kind), expected(seed, kind))
        result = boxscore.evaluate(*sources, geometry=kind, threads=threads)
        assert result.stats.tolist() == expected(seed, kind).stats.tolist()


@pytest.mark.parametrize("params", CUSTOM)
def test_custom_parameters(params, threads):
    for seed in range(4):
        scene = random_scene(seed, images=6)
        ours, theirs = (run(api, *scene, summarize=False, **params) for api in (boxscore, ORIGINAL))
        assert_same_totals(ours, theirs)


def test_some_images_and_classes(tmp_path):
    truth, results = random_scene(5)
    chosen = {
        "imgIds": [*column(truth["images"], "id")[::2].tolist(), 7],
        "catIds": column(truth["categories"], "id")[1:3],
    }
    for sources in (truth, results), saved(tmp_path, truth, results):
        assert_same_totals(run(boxscore, *sources, **chosen), run(ORIGINAL, *sources, **chosen))


@cache
def large(shape):
    """Sized to cross the thresholds of the box index, the sort and the threads."""
    sizes = {
        "crowded": {"images": 3, "classes": 1, "objects": 300, "predictions": 500},
        "long": {"images": 900, "classes": 1, "objects": 3, "predictions": 120},
    }[shape]
    scene = random_scene(4 if shape == "crowded" else 7, **sizes)
    params = {"maxDets": [10, 100, 400], "iouThrs": np.array([0.5, 0.75])}
    return scene, params, run(ORIGINAL, *scene, **params)


@pytest.mark.parametrize("shape", ["crowded", "long"])
def test_large_scenes(shape, threads, instruction_set, tmp_path):
    scene, params, theirs = large(shape)
    assert_same_totals(run(boxscore, *saved(tmp_path, *scene), **params), theirs)


@cache
def real(truth, results, kind):
    return run(ORIGINAL, truth, results, kind)


@pytest.mark.parametrize("name", ["coco-val2014-100", "coco-keypoints", "balloon-maskrcnn"])
def test_real_data(name, data, threads, instruction_set):
    for case in json.loads((data / name / "expected.json").read_text())["results"]:
        sources, kind = [str(data / name / case[side]) for side in ("gt", "dt")], case["iouType"]
        theirs = real(*sources, kind)
        assert_same_totals(run(boxscore, *sources, kind), theirs)
        assert boxscore.evaluate(*sources, geometry=kind).stats.tolist() == theirs.stats.tolist()


def test_every_kind_of_input_gives_the_same_figures():
    truth, results = random_scene(2)
    stats = expected(2, "bbox").stats.tolist()
    keys = {
        "image_ids": column(results, "image_id"),
        "labels": column(results, "category_id"),
        "scores": column(results, "score"),
    }
    xyxy = corners(results)
    centred = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
    for image in truth["images"]:
        image["width"], image["height"] = 256, 512
    for predictions in (
        as_rows(results),
        np.asfortranarray(as_rows(results)),
        iter(results),
        {"annotations": results},
        boxscore.Predictions(boxes=xyxy.astype(np.float32), **keys),
        boxscore.Predictions(boxes=xyxy.tolist(), **{n: v.tolist() for n, v in keys.items()}),
        boxscore.Predictions(boxes=centred, box_format="cxcywh", **keys),
        boxscore.Predictions(boxes=xyxy / [256, 512, 256, 512], normalized=True, **keys),
    ):
        assert boxscore.evaluate(truth, predictions).stats.tolist() == stats


@pytest.mark.parametrize(
    "rename", [lambda n: n - 1 + 2**62, lambda n: n + 2**70, lambda n: f"{n:07}x", float]
)
def test_ids_are_only_keys(rename, tmp_path):
    truth, results = random_scene(1)
    for record in (*truth["annotations"], *results):
        record.update({field: rename(record[field]) for field in ("image_id", "category_id")})
    for record in (*truth["images"], *truth["categories"]):
        record["id"] = rename(record["id"])
    for sources in (truth, results), saved(tmp_path, truth, results):
        assert boxscore.evaluate(*sources).stats.tolist() == expected(1, "bbox").stats.tolist()
        assert_same_totals(run(boxscore, *sources), expected(1, "bbox"))


def test_binary_masks_equal_their_rles():
    truth, results = random_scene(3, "segm")
    pixels = ORIGINAL.mask.decode([r["segmentation"] for r in results]).transpose(2, 0, 1)
    for masks in (pixels, np.ascontiguousarray(pixels).astype(bool), list(pixels)):
        predictions = boxscore.Predictions(
            image_ids=column(results, "image_id"),
            labels=column(results, "category_id"),
            scores=column(results, "score"),
            masks=masks,
        )
        assert (
            boxscore.evaluate(truth, predictions, geometry="mask").stats.tolist()
            == expected(3, "segm").stats.tolist()
        )


def test_own_sigmas():
    scene, sigmas = random_scene(1, "keypoints"), np.linspace(0.01, 0.2, 17)
    theirs = run(ORIGINAL, *scene, "keypoints", kpt_oks_sigmas=sigmas)
    assert_same_totals(run(boxscore, *scene, "keypoints", kpt_oks_sigmas=sigmas), theirs)
    assert (
        boxscore.evaluate(*scene, geometry="keypoints", sigmas=sigmas).stats.tolist()
        == theirs.stats.tolist()
    )
