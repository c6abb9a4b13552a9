"""Predictions that wait, on disk or on a worker, until their images are matched."""

import mmap
import pickle
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, Array, Indices, spans, starts_of
from boxscore.engine.scene import Coded, Groups
from boxscore.errors import InputError
from boxscore.formats.reading import Inputs
from boxscore.formats.shards import Shard
from boxscore.keys import Keys, look_up, positions_of, sorted_keys
from boxscore.predictions import Predictions


class Survey(NamedTuple):
    """All of a chunk's ids with just one of its rows, and the number of rows of each id."""

    sample: Predictions
    image_counts: Array
    class_counts: Array


class Chunk(NamedTuple):
    """The rows lie in the order of their images' ids, so a range of images is read in one piece."""

    predictions: Predictions
    groups: Groups  # by the code of the image

    @classmethod
    def of(cls, predictions: Predictions, threads: int) -> "Chunk":
        codes, ids = predictions.image_keys
        ranks = look_up(ids, positions_of(sorted_keys(ids)))
        groups = Groups.of(Coded(codes, ranks), len(ids), threads)
        if not len(groups.order):
            return cls(predictions, groups.select(ranks))
        ordered = predictions.take(groups.order)
        starts = starts_of(np.bincount(ordered.image_keys.codes))
        return cls(ordered, Groups.from_starts(starts))

    def survey(self) -> Survey:
        rows = self.predictions
        sample = rows.take(np.arange(min(1, len(rows))))
        keys = {
            n: Keys(getattr(rows, n).codes[:1].copy(), getattr(rows, n).values)
            for n in ("image_keys", "class_keys")
        }
        class_counts = np.bincount(rows.class_keys.codes, minlength=len(rows.class_keys.values))
        return Survey(sample.replaced(**keys), self.groups.ends - self.groups.begins, class_counts)

    def piece(self, images: Indices) -> Predictions:
        """A copy of the rows of some image codes."""
        rows = spans(*self.groups.select(images)[:2])
        return self.predictions.take(rows).replaced(images=None, classes=None)


def read_chunks(shard: Shard, inputs: Inputs, step: int) -> Iterator[Chunk]:
    rows = 0
    try:
        for predictions in inputs.chunks(shard, step):
            rows += len(predictions)
            yield Chunk.of(predictions, inputs.threads)
    except InputError as error:
        if shard.kind in ("coco", "lvis", "jsonl"):  # this reader counts from the file's start
            raise
        raise InputError(
            re.sub(
                r"(?<=: record )\d+", lambda found: str(rows + int(found[0])), str(error), count=1
            )
        ) from None


class Spilled:
    """A chunk whose arrays are in a temporary file. Only the pages of a piece are read back."""

    def __init__(self, chunk: Chunk, file: IO[bytes]) -> None:
        self._file, self._extents = file, []
        buffers: list[pickle.PickleBuffer] = []
        self._skeleton = pickle.dumps(chunk, 5, buffer_callback=buffers.append)
        for buffer in buffers:
            start = file.tell()
            self._extents.append(slice(start, start + file.write(buffer.raw())))
            file.write(bytes(8 - file.tell() % 8))
        file.flush()

    def piece(self, images: Indices) -> Predictions:
        mapped = memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        chunk: Chunk = pickle.loads(
            self._skeleton, buffers=[mapped[extent] for extent in self._extents]
        )
        return chunk.piece(images.astype(INDEX))
