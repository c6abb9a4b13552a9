from collections import UserDict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boxscore import InputError, mask
from reference import ORIGINAL

sides = st.integers(1, 70)
coordinates = st.one_of(
    st.integers(-20, 90).map(float), st.floats(-200, 300).map(lambda x: round(x, 2))
)
polygons = st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=9).map(
    lambda p: np.ravel(p).tolist()
)


def blobs(seed, height, width, count=4):
    rng = np.random.default_rng(seed)
    density = rng.choice([0, 0.02, 0.5, 0.98, 1], count)
    return np.asfortranarray(rng.random((height, width, count)) < density, np.uint8)


@given(st.integers(0, 1000), sides, sides)
def test_functions_equal_the_originals(seed, height, width):
    pixels = blobs(seed, height, width)
    rles = ORIGINAL.mask.encode(pixels)
    assert mask.encode(pixels) == mask.encode(np.ascontiguousarray(pixels).astype(bool)) == rles
    assert mask.encode(np.ascontiguousarray(pixels[..., 1])) == rles[1]
    for name in ("decode", "area", "toBbox"):
        for argument in (rles, rles[0]):
            ours, theirs = (getattr(api, name)(argument) for api in (mask, ORIGINAL.mask))
            np.testing.assert_array_equal(ours, theirs, strict=True)
    for intersect in (False, True):
        assert mask.merge(rles, intersect) == ORIGINAL.mask.merge(rles, intersect)
    np.testing.assert_array_equal(
        mask.iou(rles, rles[1:], [0, 1, 0]), ORIGINAL.mask.iou(rles, rles[1:], [0, 1, 0])
    )


@settings(max_examples=400)
@given(st.lists(polygons, min_size=1, max_size=3), sides, sides)
def test_polygons(outlines, height, width):
    assert mask.frPyObjects(outlines, height, width) == ORIGINAL.mask.frPyObjects(
        outlines, height, width
    )


def test_boxes_and_run_lists():
    boxes = np.random.default_rng(0).uniform(0, 30, (50, 4))
    runs = {"size": [4, 5], "counts": [3, 6, 11]}
    for shapes in (boxes, runs, [runs]):
        assert mask.frPyObjects(shapes, 40, 50) == ORIGINAL.mask.frPyObjects(shapes, 40, 50)
    assert mask.iou([], boxes, [0] * 50) == []
    np.testing.assert_array_equal(
        mask.iou(boxes.tolist(), boxes, [1] * 50), ORIGINAL.mask.iou(boxes, boxes, [1] * 50)
    )


@pytest.mark.parametrize(
    "rle",
    [
        {"size": [2**20, 2**20], "counts": "0"},
        {"size": [60000, 60000], "counts": "11"},
        {"size": [4, 4], "counts": "o0"},
        {"size": [4, 4], "counts": "'"},
        {"size": [4, 4], "counts": [20, -4]},
        {"size": [-4, 4], "counts": "0"},
        {"size": [4], "counts": "0"},
        {"counts": "0"},
    ],
)
def test_malformed_masks_are_refused(rle):
    for function in (mask.decode, mask.area, mask.toBbox):
        with pytest.raises(InputError):
            function(rle)


def test_an_rle_may_be_any_mapping():
    rle = UserDict(mask.encode(np.eye(4, dtype=np.uint8)))
    for name in ("decode", "area", "toBbox"):
        np.testing.assert_array_equal(getattr(mask, name)(rle), getattr(ORIGINAL.mask, name)(rle))
    assert mask.iou([rle], [rle], [0]).tolist() == [[1.0]]
