"""Evaluates files that do not fit in memory, here or on a Dask cluster.

Every file is read once, into chunks. Then the images are dealt into parts, and each part collects
its rows from the chunks and is matched, so an image's predictions may lie in any of the files.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, Array, Indices
from boxscore.checks.predictions import check_scene
from boxscore.engine.evidence import Evidence
from boxscore.engine.matching import match_scene, suppressed
from boxscore.engine.scene import Objects, Scene, arrange_objects, arrange_rows
from boxscore.errors import located
from boxscore.formats.reading import Inputs
from boxscore.formats.shards import Shard
from boxscore.keys import Key, Keys, look_up, positions_of
from boxscore.predictions import Predictions
from boxscore.result import Result
from boxscore.scale.chunks import Chunk, Spilled, Survey, read_chunks
from boxscore.scale.store import Part, Store
from boxscore.settings import Settings
from boxscore.staging import Stage, stage
from boxscore.truth import Truth

CHUNK_BYTES = 1 << 26
PART_ROWS = 1 << 20


class Job(NamedTuple):
    """What every part needs."""

    staged: Stage
    source: str
    image_positions: dict[Key, int]  # by the predictions' own ids
    class_positions: dict[Key, int]
    keep_boxes: bool
    threads: int

    @classmethod
    def of(
        cls, truth: Truth, surveys: list[Survey], settings: Settings, keep_boxes: bool, threads: int
    ) -> "Job":
        whole = Predictions.concatenate([survey.sample for survey in surveys])
        codes = positions_of(whole.class_keys.values)
        class_codes = np.concatenate([look_up(s.sample.class_keys.values, codes) for s in surveys])
        whole = whole.replaced(class_keys=Keys(class_codes, whole.class_keys.values))
        staged = stage(truth, whole, settings, np.concatenate([s.class_counts for s in surveys]))
        sides = (whole.image_keys, staged.image_meanings), (whole.class_keys, staged.class_meanings)
        images, classes = (dict(zip(keys.values, at.tolist(), strict=True)) for keys, at in sides)
        return cls(staged, whole.source, images, classes, keep_boxes, threads)

    def arranged(self) -> tuple["Job", Objects]:
        truth, images, classes, _, _, settings, _ = self.staged
        return self, arrange_objects(truth, images, classes, settings.protocol, self.threads)

    def plan(self, surveys: list[Survey]) -> Iterator[tuple[Array, dict[int, Indices]]]:
        """For each part its images, and by chunk the codes that they have there.

        Images go with the first chunk that has them, so most parts need few chunks.
        """
        count = len(self.staged.images)
        places = [look_up(s.sample.image_keys.values, self.image_positions) for s in surveys]
        rows, first = np.zeros(count, np.int64), np.full(count, len(surveys))
        for number in reversed(range(len(surveys))):
            np.add.at(rows, places[number], surveys[number].image_counts)
            first[places[number]] = number
        order = first.argsort(kind="stable")
        part_of = np.empty(count, np.int64)
        part_of[order] = (rows[order].cumsum() - rows[order]) // PART_ROWS
        pieces: dict[int, dict[int, Indices]] = {}
        for number, own in enumerate(places):
            for part in np.unique(part_of[own]).tolist():
                pieces.setdefault(part, {})[number] = np.flatnonzero(part_of[own] == part).astype(
                    INDEX
                )
        for images in np.split(order, np.flatnonzero(np.diff(part_of[order])) + 1):
            own_pieces = pieces.get(part_of[images[0]]) if len(images) else None
            yield np.sort(images), own_pieces or {0: np.zeros(0, INDEX)}


def match_part(
    arranged: tuple[Job, Objects], images: Array, checks: bool, *pieces: Predictions
) -> tuple[Part, list[str]]:
    job, objects = arranged
    staged, threads, settings = job.staged, job.threads, job.staged.settings
    predictions = Predictions.concatenate(pieces).replaced(
        source=f"{job.source} (counting by image)"
    )
    places = images.searchsorted(
        look_up(predictions.image_keys.values, job.image_positions)
    ).astype(INDEX)
    labels, sizes = (
        look_up(predictions.class_keys.values, job.class_positions),
        staged.images.sizes[images],
    )
    rows = arrange_rows(predictions, places, labels, sizes, settings.protocol, threads)
    ids = [staged.images.ids[at] for at in images.tolist()]
    scene = suppressed(
        Scene(rows, objects.select(images), ids, staged.classes, predictions.source),
        settings,
        threads,
    )
    outcomes = match_scene(scene, settings, job.keep_boxes, threads)
    is_suppressed, protocol = settings.nms is not None, settings.protocol
    findings = (
        check_scene(staged.truth, scene, outcomes, sizes, protocol, is_suppressed, threads)
        if checks
        else []
    )
    kept = (
        [Evidence.of(scene, outcomes).only(protocol.geometry).compact()] if job.keep_boxes else []
    )
    return Part(ids, outcomes, kept), findings


def _whole_chunk(shard: Shard, inputs: Inputs) -> Chunk:
    return Chunk.of(inputs.predictions([shard]), inputs.threads)


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None]]:
    """Takes the name of the step and the share of it that is done. Silent in a pipe."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=1)
        yield lambda step, share: bar.update(task, description=step, completed=min(share, 0.999))


def evaluate_in_parts(
    truth: Truth,
    shards: list[Shard],
    inputs: Inputs,
    settings: Settings,
    keep_boxes: bool,
    client: Any,
) -> Result:
    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        return client.submit(function, *arguments, pure=False) if client else function(*arguments)

    chunks: list[Any] = []
    surveys: list[Survey] = []
    with _progress() as show, tempfile.TemporaryFile() as spill:
        if client:
            chunks = [call(_whole_chunk, shard, inputs) for shard in shards]
            for future in [call(Chunk.survey, chunk) for chunk in chunks]:
                surveys.append(future.result())
                show("Reading", len(surveys) / len(shards))
        else:
            expected = sum(shard.weight() // CHUNK_BYTES + 1 for shard in shards)
            for chunk in (c for shard in shards for c in read_chunks(shard, inputs, CHUNK_BYTES)):
                surveys.append(chunk.survey())
                with located(tempfile.gettempdir()):
                    chunks.append(Spilled(chunk, spill))
                show("Reading", len(surveys) / expected)
        job = Job.of(truth, surveys, settings, keep_boxes, inputs.threads)
        staged, plan, arranged = job.staged, list(job.plan(surveys)), call(Job.arranged, job)
        piece = Chunk.piece if client else Spilled.piece
        parts: Any = (
            call(
                match_part,
                arranged,
                images,
                not number,
                *(call(piece, chunks[c], codes) for c, codes in own.items()),
            )
            for number, (images, own) in enumerate(plan)
        )
        store, findings = Store(staged.settings), []
        for number, (part, found) in enumerate(
            (f.result() for f in list(parts)) if client else parts
        ):
            store.add(part)
            findings += found
            show("Matching", (number + 1) / len(plan))
    result = store.result(staged.images, staged.classes, inputs.threads)
    result.note([*findings, *staged.findings], job.source)
    return result
