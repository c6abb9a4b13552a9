"""From outcomes to precision and recall, and the caps that decide what is counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, Array, Floats, firsts, spans
from boxscore.engine.outcomes import Outcomes
from boxscore.errors import InputError
from boxscore.interpolation import Reading

MOST_VALUES = 2**30


class Accumulation(NamedTuple):
    """With T thresholds, R values read, K classes, S selections and L levels.

    A selection is a size range and the highest level that counts. Precision, scores and recall are
    -1 where a class has no object in the range.
    """

    precision: Floats  # (T, R, K, S)
    scores: Floats | None  # (T, R, K, S)
    hits: Array  # (T, K, S, L): true positives at or under each level
    objects: Array  # (K, S)
    predictions: Array  # (K)

    def recall(self, level: int = -1) -> Floats:
        """(T, K, S)"""
        recall = self.hits[..., level] / np.maximum(self.objects, 1)
        return np.ascontiguousarray(np.where(self.objects > 0, recall, -1.0))


def accumulate(
    outcomes: Outcomes,
    objects: Array,
    selections: Sequence[tuple[int, int]],
    reading: Reading,
    as_reference: bool,
    threads: int,
) -> Accumulation:
    """`objects` is (classes, size ranges).

    `as_reference` adds the scores, and lays the arrays out in memory as pycocotools does.
    """
    layout, chosen = outcomes.layout, np.array(selections, INDEX).reshape(-1, 2)
    values = 1 if reading.mode == "area" else len(reading.grid)
    shape = (layout.threshold_count, values, len(objects), len(chosen))
    if shape[0] * shape[1] * shape[2] * shape[3] > MOST_VALUES:
        raise InputError(
            f"{shape[0]} thresholds and {shape[2]:,} classes give more than the limit of "
            f"{MOST_VALUES:,} precision values; evaluate fewer thresholds at a time"
        )
    precision, scores, hits, sizes = _core.accumulate(
        outcomes, outcomes.stretches(), objects, layout, chosen, reading, as_reference, threads
    )
    hits = hits.reshape(*shape[2:], layout.level_count, layout.threshold_count)
    return Accumulation(
        precision.reshape(shape)
        if as_reference
        else precision.reshape(shape[3], *shape[:3]).transpose(1, 2, 3, 0),
        scores.reshape(shape) if as_reference else None,
        hits.cumsum(axis=2).transpose(3, 0, 1, 2),
        objects[:, chosen[:, 0]],
        sizes,
    )


def defined_mean(values: Floats, defined: Array) -> float:
    """One flat mean over the `defined` entries of the last axis, as COCO takes it; -1 if none."""
    kept = (
        values
        if defined.all()
        else values[defined]
        if values.ndim == 1
        else values.compress(defined, axis=-1)
    )
    return float(np.add.reduce(kept.ravel()) / kept.size) if kept.size else -1.0


def objects_exceed(outcomes: Outcomes, cap: int, per: str) -> int:
    """The most objects that one cap would have to hold, if that is past it; otherwise 0."""
    starts = outcomes.object_starts
    if per == "dataset":
        most = np.bincount(outcomes.object_labels[outcomes.counted_objects()]).max(initial=0)
        return int(most) if most > cap else 0
    full = np.flatnonzero(starts[1:] - starts[:-1] > cap)
    if not len(full):
        return 0
    begins = np.zeros(len(outcomes.object_labels), bool)
    begins[starts[full]] = True
    places = spans(starts[full], starts[full + 1])
    begins = begins[places]
    if per == "class":
        begins |= firsts(outcomes.object_labels[places])
    counted = outcomes.counted_objects()[places]
    most = np.add.reduceat(counted, np.flatnonzero(begins), dtype=np.int64).max()
    return int(most) if most > cap else 0


def with_dataset_caps(
    outcomes: Outcomes, caps: Sequence[int], class_count: int, threads: int
) -> Outcomes:
    """Sets each prediction's level from its rank in its class, over all images."""
    from bisect import bisect_left, bisect_right

    ranked, starts = outcomes.ranking(class_count, threads)
    cells = np.uint16(outcomes.layout.cell_count)
    kinds = outcomes.kinds - outcomes.kinds // cells * cells  # NumPy vectorises // but not %

    def falling(row: int) -> float:
        return -float(outcomes.scores[row])

    for cap in caps:
        for label in np.flatnonzero(np.diff(starts) > cap):
            members = ranked[starts[label] : starts[label + 1]]
            if len(outcomes.rows):  # the reference breaks a tie at the cap by the input's order
                first, end = (
                    find(members, falling(members[cap]), key=falling)
                    for find in (bisect_left, bisect_right)
                )
                tied = members[first:end]
                tied[:] = tied[outcomes.rows[tied].argsort()]
            past = members[cap:].astype(np.intp)
            kinds[past] += cells
    return outcomes._replace(kinds=kinds)


def past_level(outcomes: Outcomes, level: int) -> int:
    """How many predictions lie above a level."""
    first = (level + 1) * outcomes.layout.cell_count
    if outcomes.kinds.max(initial=0) < first:
        return 0
    step = 1 << 20  # bounds the scratch memory
    parts = (outcomes.kinds[at : at + step] for at in range(0, len(outcomes.kinds), step))
    return sum(int(np.count_nonzero(part >= first)) for part in parts)
