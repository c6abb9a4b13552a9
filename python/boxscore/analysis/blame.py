"""Which object a prediction was after, and so which of TIDE's errors a false positive is."""

from typing import NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, NONE, Array, Floats, Indices
from boxscore.engine.geometries import similarity
from boxscore.engine.matching import thresholds_of
from boxscore.errors import number
from boxscore.result import Result

KINDS = ("classification", "localization", "both", "duplicate", "background", "missed")
CLASSIFICATION, LOCALIZATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(6)
BACKGROUND_IOU = 0.1


class Overlaps(NamedTuple):
    """Pairs across classes. A prediction is known by its position among those asked about."""

    predictions: Indices
    objects: Array
    ious: Floats

    @classmethod
    def of(cls, result: Result, predictions: Array, floor: float) -> "Overlaps":
        counted = np.flatnonzero(result.outcomes.counted_objects())
        rows, objects = result.evidence.as_one_class(result.outcomes, predictions, counted)
        geometry = similarity(rows.shapes, objects.shapes, result.protocol)
        found, wanted, ious = _core.find_pairs(rows, objects, geometry, floor, result.threads)
        return cls(found, counted.take(wanted), ious)


class Blame(NamedTuple):
    """For each false positive its kind, and the object that decides it (or NONE) with its IoU."""

    kinds: Array
    objects: Indices
    ious: Floats

    @classmethod
    def of(
        cls, result: Result, predictions: Array, threshold: int, background: float = BACKGROUND_IOU
    ) -> "Blame":
        outcomes, protocol = result.outcomes, result.protocol
        thresholds = thresholds_of(protocol, result.classes)
        background = number("background_iou", background, 1e-9, 1)
        floor = min(background, thresholds.min(initial=1))
        found, wanted, ious = Overlaps.of(result, predictions, floor)
        labels = outcomes.labels.take(predictions.take(found))
        close = ious >= (thresholds.take(labels) if protocol.class_iou else thresholds[threshold])
        same = labels == outcomes.object_labels.take(wanted)

        # TIDE tries the best object of the prediction's own class, and the best of any other.
        slots = 2 * found.astype(np.intp) + same
        best = np.zeros(2 * len(predictions))
        np.maximum.at(best, slots, ious)
        leading = np.flatnonzero(ious == best.take(slots))[::-1]  # so that the first of a tie wins
        same, close = same.take(leading), close.take(leading)
        tests = (
            (BOTH, ~same & (ious.take(leading) > background)),
            (DUPLICATE, same & close),
            (CLASSIFICATION, ~same & close),
            (LOCALIZATION, same & ~close & (ious.take(leading) >= background)),
        )
        count = len(predictions)
        blame = cls(
            np.full(count, BACKGROUND, np.uint8), np.full(count, NONE, INDEX), np.zeros(count)
        )
        for kind, holds in tests:  # a later one prevails
            pairs = leading.compress(holds)
            at = found.take(pairs)
            blame.kinds[at], blame.objects[at], blame.ious[at] = (
                kind,
                wanted.take(pairs),
                ious.take(pairs),
            )
        return blame
