"""Small batches that wait to be matched together, since each call has a fixed cost.

Only plain boxes may wait, so that matching them later cannot raise an error.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, NONE, Array
from boxscore.catalog import MOST_CLASSES
from boxscore.formats.batches import OBJECT_FIELDS, Joined
from boxscore.keys import Key, Keys, all_among, look_up
from boxscore.predictions import Predictions
from boxscore.truth import Truth

MOST_ROWS = 1 << 17
MOST_IMAGES = 1 << 13
PLAIN_TYPES = frozenset(map(np.dtype, ("bool", "uint8", "int32", "int64", "float32", "float64")))


class _Side:
    """Columns with the fields and types of a first record."""

    def __init__(self, first: Mapping[str, Array], names: Sequence[str]) -> None:
        self.columns = {
            n: np.empty((MOST_ROWS, *first[n].shape[1:]), first[n].dtype) for n in names
        }
        self.counts: list[int] = []
        self.size = 0

    def joined(self) -> Joined:
        is_sparse = 2 * self.size < MOST_ROWS  # a view would keep the whole block alive
        columns = {OBJECT_FIELDS.get(n, n): c[: self.size] for n, c in self.columns.items()}
        return Joined(self.counts, {n: c.copy() if is_sparse else c for n, c in columns.items()})


def _fields(records: Sequence[Mapping[str, Any]], scored: bool) -> list[str]:
    present = () if scored else set().union(*records)
    return [
        "labels",
        "boxes",
        *(["scores"] if scored else filter(present.__contains__, OBJECT_FIELDS)),
    ]


def _is_plain(record: Mapping[str, Any], names: Sequence[str]) -> bool:
    arrays: list[Any] = [record.get(name) for name in names]
    if not all(type(array) is np.ndarray and array.dtype in PLAIN_TYPES for array in arrays):
        return False
    rows = record["labels"].shape
    shapes = [(*rows, 4) if name == "boxes" else rows for name in names]
    return (
        len(rows) == 1
        and record["labels"].dtype.kind == "i"
        and shapes == list(map(np.shape, arrays))
    )


class Backlog:
    def __init__(self) -> None:
        self.image_ids: dict[Key, None] = {}
        self.has_ids = True
        self._sides: list[_Side] = []
        self._box_format = ""

    def add_records(self, *sides: Sequence[Mapping[str, Any]]) -> bool:
        """The predictions and the targets, each a list of dicts. False if they cannot wait."""
        fields = [
            _fields(records, scored) for records, scored in zip(sides, (True, False), strict=True)
        ]
        if not self.image_ids:
            firsts = [
                max(records, key=lambda r: getattr(r.get("labels"), "nbytes", 0))
                for records in sides
            ]
            if not all(map(_is_plain, firsts, fields)):
                return False
            self._sides = list(map(_Side, firsts, fields))
        added = []
        for side, records, names in zip(self._sides, sides, fields, strict=True):
            counts = (
                _core.copy_records(list(records), side.columns, side.size)
                if names == list(side.columns)
                else None
            )
            if counts is None:
                return False
            labels = side.columns["labels"][side.size : side.size + sum(counts)]
            if np.bitwise_or.reduce(labels) >> (MOST_CLASSES.bit_length() - 1):
                return False
            added.append(counts)
        for side, counts in zip(self._sides, added, strict=True):
            side.counts += counts
            side.size += sum(counts)
        return True

    def sides(self) -> list[Joined]:
        return [side.joined() for side in self._sides]

    def add_rows(self, rows: Predictions, truth: Truth) -> bool:
        """Predictions with the ids of a loaded truth. False if they cannot wait."""
        if (
            rows.format != "columns"
            or rows.normalized
            or rows.boxless
            or rows.classes
            or rows.shapes.masks
        ):
            return False
        classes, images = rows.class_keys, rows.image_keys
        is_known = all_among(images.values, truth.images.positions)
        if not is_known or (rows.images and rows.images.has_names):
            return False
        labels = look_up(classes.values, truth.classes.positions)
        if NONE in labels:
            return False
        given = {
            "labels": labels.take(classes.codes),
            "image_ids": images.codes + INDEX.type(len(self.image_ids)),
            "boxes": rows.boxes,
            "scores": rows.scores,
        }
        if not self.image_ids:
            self._sides, self._box_format = [_Side(given, list(given))], rows.box_format
        side = self._sides[0]
        if rows.box_format != self._box_format:
            return False
        if _core.copy_records([given], side.columns, side.size) is None:
            return False
        side.size += len(rows)
        return True

    def rows(self, truth: Truth, threads: int) -> Predictions:
        columns = self._sides[0].joined().columns
        columns["labels"] = Keys(columns["labels"], truth.classes.ids)
        columns["image_ids"] = Keys(columns["image_ids"], list(self.image_ids))
        return Predictions(**columns, box_format=self._box_format, threads=threads).replaced(
            numbering_is_given=True
        )
