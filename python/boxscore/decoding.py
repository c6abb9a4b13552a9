"""From the tensors that a detector's head gives to one prediction a row."""

from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import Array, Floats, to_floats
from boxscore.errors import InputError, one_of
from boxscore.keys import Keys, as_keys
from boxscore.shapes import BOX_FORMATS, convert_boxes


def _batched(values: Any, field: str) -> Floats:
    array = to_floats(values, field)
    if array.ndim not in (2, 3):
        raise InputError(f"{field}: expected 2 or 3 dimensions, got shape {array.shape}")
    return array


def split_rows(output: Any) -> tuple[Floats, Floats, Floats]:
    rows = _batched(output, "output")
    if rows.shape[-1] < 6:
        raise InputError(f"output: expected rows of 5 + classes numbers, got shape {rows.shape}")
    return rows[..., :4], rows[..., 5:], rows[..., 4]


def split_channels(output: Any) -> tuple[Floats, Floats]:
    rows = _batched(output, "output").swapaxes(-1, -2)
    if rows.shape[-1] < 5:
        raise InputError(f"output: expected 4 + classes channels, got {rows.shape[-1]}")
    return rows[..., :4], rows[..., 4:]


class Chosen(NamedTuple):
    slots: Array  # the position of each prediction's image among the given ids
    columns: Array
    scores: Floats
    boxes: Floats


class Head(NamedTuple):
    boxes: Floats  # (images, boxes, 1 or classes, 4)
    scores: Floats  # (images, boxes, classes)
    objectness: Floats | None
    image_keys: Keys

    @classmethod
    def of(cls, boxes: Any, scores: Any, objectness: Any, image_ids: Any) -> "Head":
        scores, boxes = _batched(scores, "scores"), to_floats(boxes, "boxes")
        keys = as_keys([image_ids] if np.ndim(image_ids) == 0 else image_ids, "image_ids")
        *leading, classes = scores.shape
        tails = {(4,): 1, (4 * classes,): classes, (classes, 4): classes}
        tail = boxes.shape[len(leading) :]
        if list(boxes.shape[: len(leading)]) != leading or tail not in tails:
            raise InputError(f"boxes: shape {boxes.shape} does not fit scores of {scores.shape}")
        if scores.ndim == 2:
            leading = [1, *leading] if len(keys.codes) == 1 else [*leading, 1]
        if len(keys.codes) != leading[0]:
            raise InputError(f"image_ids: expected {leading[0]}, got {len(keys.codes)}")
        if objectness is not None:
            objectness = to_floats(objectness, "objectness").reshape(leading)
        shaped = boxes.reshape(*leading, tails[tail], 4)
        return cls(shaped, scores.reshape(*leading, classes), objectness, keys)

    def choose(self, background: int | None, multi_label: bool, min_score: float) -> Chosen:
        columns, scores = np.arange(self.scores.shape[2]), self.scores
        if background is not None:
            if background not in (0, -1, len(columns) - 1):
                raise InputError("background: expected the first column (0) or the last (-1)")
            kept = slice(1, None) if background == 0 else slice(-1)
            columns, scores = columns[kept], scores[..., kept]
        best = scores.max(axis=2, initial=-np.inf)
        if self.objectness is not None:
            best = best * self.objectness
        if np.isnan(best).any():
            image, box = np.argwhere(np.isnan(best))[0]
            raise InputError(f"image {image}: box {box}: scores: expected numbers, got NaN")
        slots, boxes = (best > min_score).nonzero()
        scores = scores[slots, boxes]
        if self.objectness is not None:
            scores = scores * self.objectness[slots, boxes, None]
        if multi_label:
            rows, chosen = (scores > min_score).nonzero()
        else:
            rows, chosen = np.arange(len(scores)), scores.argmax(axis=1)
        slots, boxes, columns = slots[rows], boxes[rows], columns[chosen]
        own = columns if self.boxes.shape[2] > 1 else 0
        return Chosen(slots, columns, scores[rows, chosen], self.boxes[slots, boxes, own])


def labels_of(columns: Array, class_ids: Any, count: int) -> Any:
    if class_ids is None:
        return columns
    keys = as_keys(class_ids, "class_ids")
    if len(keys.codes) != count:
        raise InputError(
            f"class_ids: expected one for each of {count} columns, got {len(keys.codes)}"
        )
    return keys.take(columns)


def _sizes(values: Any, field: str, count: int) -> Floats:
    sizes = to_floats(values, field).astype(np.float64)
    if sizes.shape not in ((), (2,), (1, 2), (count, 2)) or not (sizes > 0).all():
        raise InputError(f"{field}: expected (width, height), once or for each of {count} images")
    return np.broadcast_to(sizes, (count, 2))


class Resize(NamedTuple):
    """How images were fitted to the network's input. See `Predictions.from_scores`."""

    input_size: Any
    image_sizes: Any
    letterbox: bool | str
    clip: bool

    def undo(self, chosen: Chosen, box_format: str, image_count: int) -> Floats:
        """The corners in the image, in the boxes' own type."""
        one_of("box_format", box_format, BOX_FORMATS)
        corners = convert_boxes(chosen.boxes, box_format, "xyxy")
        if self.image_sizes is None and (
            self.input_size is not None or self.letterbox or self.clip
        ):
            raise InputError("image_sizes: needed to undo a resize or to clip")
        if self.input_size is None and self.letterbox:
            raise InputError("input_size: needed to undo a letterbox")
        if self.image_sizes is not None:
            sizes = _sizes(self.image_sizes, "image_sizes", image_count)
            if self.input_size is not None:
                gain, pad = self._fit(sizes, _sizes(self.input_size, "input_size", image_count))
                corners = (corners - np.tile(pad, 2)[chosen.slots]) / np.tile(gain, 2)[chosen.slots]
            if self.clip:
                corners = np.clip(corners, 0, np.tile(sizes, 2)[chosen.slots])
        return corners.astype(chosen.boxes.dtype, copy=False)

    def _fit(self, sizes: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        if self.letterbox not in (False, True, "top-left"):
            raise InputError(
                f'letterbox: expected True, False or "top-left", got {self.letterbox!r}'
            )
        gain, pad = inputs / sizes, np.zeros_like(sizes)
        if self.letterbox:
            gain = np.repeat(gain.min(axis=1, keepdims=True), 2, axis=1)
        if self.letterbox is True:
            pad = (inputs - np.round(sizes * gain)) // 2  # an odd pixel goes to the far side
        return gain, pad
