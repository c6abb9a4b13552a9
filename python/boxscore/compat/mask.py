"""`pycocotools.mask`. An RLE is {"size": [height, width], "counts": bytes}."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import Array, to_boxes, to_numpy
from boxscore.errors import InputError
from boxscore.iou import box_iou
from boxscore.masks import rectangles, to_segmentations
from boxscore.threads import thread_count

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]
MOST_LISTED_BOXES = 300


def encode(bimask: Any) -> Any:
    """An RLE for a (height, width) mask, or a list of them for (height, width, N)."""
    pixels = to_numpy(bimask, "bimask")
    if pixels.ndim not in (2, 3) or pixels.dtype not in (np.uint8, bool):
        raise InputError(
            "bimask: expected uint8 or bool of shape (height, width) or (height, width, N), got "
            f"{pixels.dtype} of shape {pixels.shape}"
        )
    pixels = pixels.view(np.uint8)
    if pixels.ndim == 2:
        return _core.rle_encode(pixels[None], 1)[0]
    return _core.rle_encode(pixels.transpose(2, 0, 1), thread_count())


def decode(rleObjs: Any) -> Array:
    if isinstance(rleObjs, Mapping):
        return _core.rle_decode([rleObjs])[:, :, 0]
    return _core.rle_decode(rleObjs)


def area(rleObjs: Any) -> Any:
    if isinstance(rleObjs, Mapping):
        return _core.rle_areas([rleObjs])[0]
    return _core.rle_areas(rleObjs)


def toBbox(rleObjs: Any) -> Array:
    if isinstance(rleObjs, Mapping):
        return _core.rle_boxes([rleObjs])
    return _core.rle_boxes(rleObjs).reshape(-1, 4)


def merge(rleObjs: Any, intersect: Any = 0) -> dict[str, Any]:
    return _core.rle_merge(rleObjs, bool(intersect))


def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """Between RLEs, or between xywh boxes. An empty side gives an empty list."""
    if not len(dt) or not len(gt):
        return []
    if isinstance(dt[0], Mapping):
        return _core.rle_iou(dt, gt, pyiscrowd)
    if len(dt) + len(gt) <= MOST_LISTED_BOXES:
        return _core.listed_box_iou(dt, gt, pyiscrowd)
    return box_iou(dt, gt, box_format="xywh", crowd=pyiscrowd)


def frPyObjects(pyobj: Any, h: int, w: int) -> Any:
    """RLEs from polygons, xywh boxes or uncompressed RLEs; one RLE if given just one of them."""
    if isinstance(pyobj, Mapping):
        return _core.rle_compress([pyobj], h, w)[0]
    if not len(pyobj):
        return []
    if isinstance(pyobj[0], Mapping):
        return _core.rle_compress(pyobj, h, w)
    if not hasattr(pyobj[0], "__len__"):
        return frPyObjects([pyobj], h, w)[0]
    if all(len(shape) == 4 for shape in pyobj):
        outlines = to_segmentations(rectangles(to_boxes(pyobj).astype(np.float64)))
        return _core.rle_compress(outlines, h, w)
    return _core.rle_compress([[polygon] for polygon in pyobj], h, w)
