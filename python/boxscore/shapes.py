"""What a geometry compares: the boxes, masks or keypoints of some rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import Array, Floats
from boxscore.errors import InputError
from boxscore.masks import Masks, join_masks

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")


def convert_boxes(boxes: Floats, source: str, target: str) -> Floats:
    """Computes as the core does, in float64."""
    boxes = boxes.astype(np.float64, copy=False)
    if source == target:
        return boxes
    first, second = boxes[:, :2], boxes[:, 2:]
    corner = first - second / 2 if source == "cxcywh" else first
    if target == "xyxy":
        return np.hstack([corner, first + (second / 2 if source == "cxcywh" else second)])
    sides = second - first if source == "xyxy" else second
    return np.hstack([corner if target == "xywh" else corner + sides / 2, sides])


def box_areas(boxes: Floats, box_format: str) -> Floats:
    boxes = boxes.astype(np.float64, copy=False)
    widths, heights = boxes[:, 2], boxes[:, 3]
    if box_format == "xyxy":
        widths, heights = widths - boxes[:, 0], heights - boxes[:, 1]
    areas: Floats = np.maximum(widths, 0) * np.maximum(heights, 0)
    return areas


class Shapes(NamedTuple):
    boxes: Floats  # NaN where a record has none
    box_format: str
    areas: Floats | None = None  # NaN where a record has none
    masks: Masks | None = None
    keypoints: Floats | None = None  # rows of x, y, visibility, x, ...
    extents: Array | None = None  # of the masks, once they are measured

    def in_format(self, box_format: str) -> Floats:
        return convert_boxes(self.boxes, self.box_format, box_format)

    def take(self, rows: Array) -> "Shapes":
        def taken(column: Any) -> Any:
            return None if column is None else column.take(rows, axis=0)

        # `take` would first copy the whole of a strided array.
        boxes = taken(self.boxes) if self.boxes.flags.c_contiguous else self.boxes[rows]
        masks = None if self.masks is None else self.masks.take(rows)
        points, extents = taken(self.keypoints), taken(self.extents)
        return Shapes(boxes, self.box_format, taken(self.areas), masks, points, extents)


def join_shapes(parts: Sequence[Shapes]) -> Shapes:
    parts = [part for part in parts if len(part.boxes)] or parts[:1]
    box_format = parts[0].box_format

    def joined(field: str, join: Any = np.concatenate) -> Any:
        columns = [getattr(part, field) for part in parts]
        if all(column is None for column in columns):
            return None
        if any(column is None for column in columns):
            raise InputError(f"{field}: some of the records have them and others do not")
        return join(columns)

    if len({part.keypoints.shape[1] for part in parts if part.keypoints is not None}) > 1:
        raise InputError("keypoints: the records differ in their number of points")
    boxes = [
        part.boxes if part.box_format == box_format else part.in_format(box_format)
        for part in parts
    ]
    return Shapes(
        np.concatenate(boxes),
        box_format,
        joined("areas"),
        joined("masks", join_masks),
        joined("keypoints"),
        joined("extents"),
    )
