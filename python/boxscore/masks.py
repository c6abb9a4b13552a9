"""A column of masks, each kept in the form that it came in (see cpp/geometry/masks.hpp)."""

from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, Array, Floats, to_numpy
from boxscore.errors import InputError, located

MASK_RECORD = np.dtype(
    [("begin", "u8"), ("bytes", "u4"), ("form", "u4"), ("height", "u4"), ("width", "u4")]
)
ABSENT, TEXT, RUNS, POLYGONS = range(4)


class Masks(NamedTuple):
    records: Array
    data: Array

    @classmethod
    def from_core(cls, records: Array, data: Array) -> "Masks":
        return cls(records.view(MASK_RECORD), data)

    def take(self, rows: Array) -> "Masks":
        return Masks.from_core(*_core.take_masks(self, rows.astype(INDEX, copy=False)))


def join_masks(columns: list[Masks]) -> Masks:
    records = np.concatenate([masks.records for masks in columns])
    sizes = np.array([0] + [len(masks.data) for masks in columns[:-1]], np.uint64)
    records["begin"] += np.repeat(sizes.cumsum(), [len(masks.records) for masks in columns])
    return Masks(records, np.concatenate([masks.data for masks in columns]))


def encode_pixels(pixels: Array, threads: int) -> list[dict[str, Any]]:
    """(N, height, width) binary masks as RLEs."""
    if pixels.ndim == 4 and pixels.shape[1] == 1:
        pixels = pixels[:, 0]
    if pixels.ndim != 3:
        raise InputError(f"expected shape (N, height, width), got {pixels.shape}")
    if pixels.dtype != bool:
        binary = pixels != 0
        if pixels.dtype.kind == "f" and (binary & (pixels != 1)).any():
            raise InputError("expected 0 and 1 alone; threshold the probabilities first")
        pixels = binary
    return _core.rle_encode(pixels.view(np.uint8), threads)


def as_segmentations(masks: Any, threads: int) -> list[Any]:
    """Turns binary masks into RLEs, and leaves RLEs and polygons as they are."""
    if not isinstance(masks, (list, tuple)):
        pixels = to_numpy(masks, "masks")
        if pixels.dtype != object:
            return encode_pixels(pixels, threads) if len(pixels) else []
    return [
        encode_pixels(to_numpy(mask, "masks")[None], threads)[0] if hasattr(mask, "ndim") else mask
        for mask in masks
    ]


def as_masks(masks: Any, threads: int) -> Masks:
    if isinstance(masks, Masks):
        return masks
    with located("masks"):
        return Masks.from_core(*_core.read_masks(as_segmentations(masks, threads)))


def to_segmentations(masks: Masks) -> list[Any]:
    """As COCO writes them; None where a row has no mask."""
    data, found = masks.data.tobytes(), []
    for begin, size, form, height, width in masks.records.tolist():
        content = data[begin : begin + size]
        mask: Any = None
        if form == POLYGONS:
            numbers, mask, at = np.frombuffer(content).tolist(), [], 0
            while at < len(numbers):
                mask.append(numbers[at + 1 : (at := at + 1 + int(numbers[at]))])
        elif form == TEXT:
            mask = {"size": [height, width], "counts": content.decode(errors="surrogatepass")}
        elif form == RUNS:
            mask = {"size": [height, width], "counts": np.frombuffer(content, INDEX).tolist()}
        found.append(mask)
    return found


def rectangles(xywh: Floats) -> Masks:
    """The polygon of each box, in the order of corners that pycocotools uses."""
    left, top = xywh[:, 0], xywh[:, 1]
    right, bottom = left + xywh[:, 2], top + xywh[:, 3]
    count = np.full(len(xywh), 8.0)
    data = np.stack([count, left, top, left, bottom, right, bottom, right, top], axis=1)
    records = np.zeros(len(xywh), MASK_RECORD)
    records["bytes"] = data.itemsize * data.shape[1]
    records["begin"] = np.arange(len(xywh)) * data.itemsize * data.shape[1]
    records["form"] = POLYGONS
    return Masks(records, data.reshape(-1).view(np.uint8))
