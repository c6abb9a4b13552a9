"""Gathers the outcomes of images that arrive in parts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, Array, Indices
from boxscore.catalog import Classes, Images
from boxscore.engine.evidence import Evidence, Kept
from boxscore.engine.layout import layout_of
from boxscore.engine.outcomes import Outcomes
from boxscore.errors import InputError
from boxscore.keys import Key, look_up
from boxscore.result import Result
from boxscore.settings import Settings

# The columns of Outcomes that are stored, in its order.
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


class Column:
    """Grows without being copied, and never changes what an earlier view shows."""

    def __init__(self, dtype: str) -> None:
        self.dtype, self.data, self.size = np.dtype(dtype), bytearray(), 0

    def __len__(self) -> int:
        return self.size // self.dtype.itemsize

    def append(self, values: Array) -> None:
        try:
            if len(self.data) != self.size:
                self._trim()
            self.data += values.data
        except BufferError:  # a view exists
            self.data = self.data[: self.size]
            self.data += values.data
        self.size = len(self.data)

    def _trim(self) -> None:
        del self.data[self.size :]

    def view(self) -> Array:
        return np.frombuffer(self.data, self.dtype, len(self))

    def renumber(self, numbers: Indices) -> None:
        self.append(numbers[:1])  # makes a copy if the memory is shared
        self.size -= numbers[:1].nbytes
        values = self.view()
        for first in range(0, len(values), 1 << 16):
            part = values[first : first + (1 << 16)]
            part[:] = numbers.take(part)


class Part(NamedTuple):
    """Some images' outcomes. `kept` is empty without boxes."""

    image_ids: Sequence[Key]
    outcomes: Outcomes
    kept: list[Kept]

    def take(self, images: Array, geometry: str) -> "Part":
        kept = self.kept and [Evidence.joined(self.kept).take(*self.outcomes.places(images)).kept(geometry)]
        return Part([self.image_ids[at] for at in images.tolist()], self.outcomes.take(images), kept)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.image_ids: list[Key] = []
        self.kept: list[Kept] = []
        self.columns = {name: Column(dtype) for name, dtype in COLUMN_TYPES.items()}
        for name in ("prediction_starts", "object_starts"):
            self.columns[name].append(np.zeros(1, INDEX))

    def mark(self) -> tuple[Any, ...]:
        return len(self.image_ids), len(self.kept), [column.size for column in self.columns.values()]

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
        for column, values in zip(columns.values(), shifted[1:], strict=False):
            column.append(values)
        self.image_ids += part.image_ids
        self.kept += part.kept

    def renumber_classes(self, numbers: Indices) -> None:
        for name in ("labels", "object_labels"):
            self.columns[name].renumber(numbers)

    def part(self) -> Part:
        views = {name: column.view() for name, column in self.columns.items()}
        return Part(list(self.image_ids), Outcomes(layout_of(self.settings.protocol), **views), list(self.kept))  # type: ignore[arg-type]

    def result(self, images: Images, classes: Classes, threads: int) -> Result:
        """Every one of `images` has been added."""
        _, outcomes, kept = self.part()
        positions = look_up(self.image_ids, images.positions)
        if (positions[1:] < positions[:-1]).any():
            outcomes = outcomes._replace(slots=positions.argsort().astype(INDEX))
        evidence = partial(Evidence.joined, kept) if kept else None
        return Result(outcomes, images, classes, self.settings, evidence, threads)
