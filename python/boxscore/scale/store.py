"""Gathers the outcomes of images that arrive in parts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, Array, Indices
from boxscore.catalog import Classes, Images
from boxscore.engine.evidence import Evidence
from boxscore.engine.layout import layout_of
from boxscore.engine.outcomes import Outcomes
from boxscore.errors import InputError
from boxscore.keys import Key, look_up
from boxscore.result import Result
from boxscore.settings import Settings

# The columns of Outcomes that are stored.
COLUMN_TYPES = {
    "prediction_starts": "<u4",
    "object_starts": "<u4",
    "inverted": "<u4",
    "scores": "<f8",
    "labels": "<u4",
    "kinds": "<u2",
    "object_labels": "<u4",
    "object_cells": "<u2",
    "match_predictions": "<u4",
    "match_objects": "<u4",
    "match_hits": "<u8",
    "match_excused": "<u8",
}
MOST_ROWS = 2**32 - 2
GROWTH = 4


class Column:
    """A growing array that never changes what an earlier view shows. Spare room is not touched."""

    def __init__(self, dtype: str) -> None:
        self._data, self.size, self._seen = np.empty(0, dtype), 0, 0

    def __len__(self) -> int:
        return self.size

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_data": self._data[: self.size]}

    def _own(self, first: int, end: int) -> Array:
        """Those entries, to write to."""
        if first < self._seen or end > len(self._data):
            old, self._seen = self._data, 0
            self._data = np.empty(GROWTH * end, old.dtype)
            self._data[: self.size] = old[: self.size]
        return self._data[first:end]

    def append(self, values: Array) -> None:
        self._own(self.size, self.size + len(values))[:] = values
        self.size += len(values)

    def view(self) -> Array:
        self._seen = max(self._seen, self.size)
        return self._data[: self.size]

    def renumber(self, numbers: Indices) -> None:
        values = self._own(0, self.size)
        for part in np.array_split(values, self.size // (1 << 16) + 1):
            part[:] = numbers.take(part)


class Part(NamedTuple):
    """Some images' outcomes. `kept` is empty without boxes."""

    image_ids: Sequence[Key]
    outcomes: Outcomes
    kept: list[Evidence]

    def take(self, images: Array) -> "Part":
        kept = self.kept and [
            Evidence.joined(self.kept).take(*self.outcomes.places(images)).compact()
        ]
        return Part(
            [self.image_ids[at] for at in images.tolist()], self.outcomes.take(images), kept
        )


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.image_ids: list[Key] = []
        self.kept: list[Evidence] = []
        self.columns = {name: Column(dtype) for name, dtype in COLUMN_TYPES.items()}
        for name in ("prediction_starts", "object_starts"):
            self.columns[name].append(np.zeros(1, INDEX))

    def mark(self) -> tuple[Any, ...]:
        return (
            len(self.image_ids),
            len(self.kept),
            [column.size for column in self.columns.values()],
        )

    def restore(self, mark: tuple[Any, ...]) -> None:
        images, parts, sizes = mark
        del self.image_ids[images:], self.kept[parts:]
        for column, size in zip(self.columns.values(), sizes, strict=True):
            column.size = size

    def add(self, part: Part) -> None:
        new, columns = part.outcomes, self.columns
        predictions, objects = len(columns["scores"]), len(columns["object_labels"])
        if max(predictions + len(new.scores), objects + len(new.object_labels)) > MOST_ROWS:
            raise InputError(f"past the limit of {MOST_ROWS:,} predictions after NMS")
        shifted = new._replace(
            prediction_starts=new.prediction_starts[1:] + INDEX.type(predictions),
            object_starts=new.object_starts[1:] + INDEX.type(objects),
            match_predictions=new.match_predictions + INDEX.type(predictions),
            match_objects=new.match_objects + INDEX.type(objects),
        )
        for name, column in columns.items():
            column.append(getattr(shifted, name))
        self.image_ids += part.image_ids
        self.kept += part.kept

    def renumber_classes(self, numbers: Indices) -> None:
        for name in ("labels", "object_labels"):
            self.columns[name].renumber(numbers)

    def part(self) -> Part:
        views = {name: column.view() for name, column in self.columns.items()}
        return Part(
            list(self.image_ids),
            Outcomes(layout_of(self.settings.protocol), **views),
            list(self.kept),
        )

    def result(self, images: Images, classes: Classes, threads: int) -> Result:
        """Every one of `images` has been added."""
        _, outcomes, kept = self.part()
        positions = look_up(self.image_ids, images.positions)
        if (positions[1:] < positions[:-1]).any():
            outcomes = outcomes._replace(slots=positions.argsort().astype(INDEX))
        evidence = partial(Evidence.joined, kept) if kept else None
        return Result(outcomes, images, classes, self.settings, evidence, threads)
