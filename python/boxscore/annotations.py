"""What ground truth and predictions share: rows that each have an image, a class and a shape."""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from boxscore import _core
from boxscore.arrays import Array, Floats, to_boxes, to_column, to_floats
from boxscore.catalog import Classes, Images, join_classes, join_images
from boxscore.errors import InputError, located, one_of
from boxscore.keys import Keys, as_keys, join_keys
from boxscore.masks import as_masks
from boxscore.shapes import BOX_FORMATS, Shapes, join_shapes

Self = TypeVar("Self", bound="Annotations")


class Annotations:
    COLUMNS: tuple[str, ...]  # besides the keys and the shapes

    source: str  # what messages call it
    format = "columns"  # the one that it was read from
    image_keys: Keys
    class_keys: Keys
    shapes: Shapes
    normalized = False  # the boxes are shares of the image's width and height
    boxless = 0  # how many rows have no box
    typed_ids = True  # text has no types, so there 1 and "1" are the same id
    images: Images | None = None
    classes: Classes | None = None
    fingerprint: int | None = None  # of arrays that the caller can still change
    findings: tuple[str, ...] = ()  # likely mistakes seen while reading

    @classmethod
    def assemble(cls: type[Self], **fields: Any) -> Self:
        """From columns that have been checked already."""
        self = cls.__new__(cls)
        self.__dict__.update(fields)
        return self

    def replaced(self: Self, **fields: Any) -> Self:
        other = copy.copy(self)
        other.__dict__.update(fields)
        return other

    @classmethod
    def concatenate(cls: type[Self], parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        filled = [part for part in parts if len(part)] or parts[:1]
        source = " to ".join(dict.fromkeys([parts[0].source, parts[-1].source]))
        with located(source):
            if len({part.normalized for part in filled}) > 1:
                raise InputError(
                    "only some of the boxes are normalised; say which with normalized="
                )
            fields: dict[str, Any] = {
                "shapes": join_shapes([part.shapes for part in filled]),
                "images": join_images([part.images for part in parts if part.images]),
                "classes": join_classes([part.classes for part in parts if part.classes]),
            }
        for name in cls.COLUMNS:
            columns = [getattr(part, name) for part in filled]
            is_whole = all(column is not None for column in columns)
            fields[name] = np.concatenate(columns) if is_whole else None
        return filled[0].replaced(
            source=source,
            image_keys=join_keys([part.image_keys for part in parts]),
            class_keys=join_keys([part.class_keys for part in parts]),
            boxless=sum(part.boxless for part in filled),
            typed_ids=all(part.typed_ids for part in filled),
            findings=tuple(finding for part in parts for finding in part.findings),
            fingerprint=None,
            **{
                name: value
                for name, value in fields.items()
                if value is not None or name in cls.COLUMNS
            },
        )

    def take(self: Self, rows: Array) -> Self:
        """A copy of these rows."""
        shapes, columns = self.shapes.take(rows), {n: getattr(self, n) for n in self.COLUMNS}
        return self.replaced(
            image_keys=self.image_keys.take(rows),
            class_keys=self.class_keys.take(rows),
            shapes=shapes,
            boxless=self.boxless and int(np.isnan(shapes.boxes[:, 0]).sum()),
            fingerprint=None,
            **{name: column[rows] for name, column in columns.items() if column is not None},
        )

    def __len__(self) -> int:
        return len(self.image_keys.codes)

    def __repr__(self) -> str:
        images = len(self.images or self.image_keys.values)
        classes = len(self.classes or self.class_keys.values)
        return f"<{type(self).__name__}: {len(self):,} rows, {images:,} images, {classes} classes>"

    @property
    def boxes(self) -> Floats:
        return self.shapes.boxes

    @property
    def box_format(self) -> str:
        return self.shapes.box_format

    def _set_columns(
        self, image_ids: Any, labels: Any, shapes: tuple[Any, str, Any, Any, Any], threads: int
    ) -> None:
        boxes, box_format, areas, masks, keypoints = shapes
        one_of("box_format", box_format, BOX_FORMATS)
        if boxes is None and masks is None and keypoints is None:
            raise InputError("expected boxes, masks or keypoints")
        self.class_keys = as_keys(labels, "labels", threads)
        rows = len(self.class_keys.codes)
        if isinstance(image_ids, (int, str, np.integer)):
            self.image_keys = Keys(np.zeros(rows, np.uint32), as_keys([image_ids], "").values)
        else:
            self.image_keys = as_keys(image_ids, "image_ids", threads)
        self.boxless = rows if boxes is None else 0
        self.shapes = Shapes(
            np.full((rows, 4), np.nan) if boxes is None else to_boxes(boxes),
            box_format,
            None if areas is None else to_column(areas, "areas", rows).astype(np.float64),
            None if masks is None else as_masks(masks, threads),
            None if keypoints is None else _as_keypoints(keypoints),
        )
        columns = {
            "image_ids": self.image_keys.codes,
            "boxes": self.shapes.boxes,
            "masks": self.shapes.masks and self.shapes.masks.records,
            "keypoints": self.shapes.keypoints,
        }
        for name, column in columns.items():
            if column is not None and len(column) != rows:
                raise InputError(f"{name}: there are {len(column)} rows, but {rows} labels")

    def _check_numbers(self, scores: Floats | None, threads: int) -> int:
        """Returns a fingerprint of the boxes and scores."""
        boxes = None if self.boxless else self.shapes.boxes
        checked = _core.check_arrays(len(self), None, None, boxes, scores, False, threads)
        return int(checked["fingerprint"])


def _as_keypoints(values: Any) -> Floats:
    points = to_floats(values, "keypoints")
    if points.ndim == 3 and points.shape[2] == 2:
        points = np.concatenate([points, np.ones_like(points[..., :1])], axis=2)
    if points.ndim == 3 and points.shape[2] == 3:
        points = points.reshape(len(points), points.shape[1] * 3)
    if len(points) == 0:
        return np.zeros((0, 0))
    if points.ndim != 2 or points.shape[1] % 3 or not points.size:
        raise InputError(f"keypoints: expected shape (N, points, 3), got {points.shape}")
    if not np.isfinite(points).all():
        row = np.flatnonzero(~np.isfinite(points).all(axis=1))[0]
        raise InputError(f"record {row}: keypoints: expected finite numbers, got NaN or infinity")
    return np.array(points, np.float64, order="C")
