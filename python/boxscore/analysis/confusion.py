"""Which classes are taken for which."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from boxscore.arrays import Array
from boxscore.engine.geometries import similarity
from boxscore.engine.layout import Layout
from boxscore.engine.matching import Rules, match, thresholds_of
from boxscore.engine.outcomes import FALSE_POSITIVE
from boxscore.result import Result
from boxscore.table import Table, Tabular, texts

BACKGROUND = "(background)"


class Confusion(Tabular):
    """`matrix` has a row for each true class, a column for each predicted one, and the background
    last. Its diagonal is the true positives. What they leave is matched across classes.

    `table` lists the cells off the diagonal, largest first.
    """

    def __init__(self, result: Result, iou: float | None, threshold: float | None) -> None:
        outcomes, protocol, lane = result.outcomes, result.protocol, result.threshold_number(iou)
        self.threshold = result.threshold_or_best(threshold, iou)
        self.rules = f"{result.iou_text(lane)}, scores from {self.threshold:g}"
        self.names = [*result.classes.names, BACKGROUND]
        kept = outcomes.scores >= self.threshold
        wrong = np.flatnonzero(kept & (result.verdicts(lane) == FALSE_POSITIVE))
        hits = outcomes.layout.lane_of(outcomes.match_hits, lane, 0) & kept.take(
            outcomes.match_predictions
        )
        found, unfound = outcomes.match_objects[hits], outcomes.counted_objects()
        unfound[found] = False
        left = np.flatnonzero(unfound)

        rows, objects = result.evidence.as_one_class(outcomes, wrong, left)
        thresholds = thresholds_of(protocol, result.classes)
        least = thresholds.min(keepdims=True) if protocol.class_iou else thresholds[lane : lane + 1]
        rules = Rules(least, False, False, False, False, False, -math.inf)
        geometry, layout = (
            similarity(rows.shapes, objects.shapes, protocol),
            Layout(1, [(-math.inf, math.inf)], []),
        )
        across = match(rows, objects, geometry, layout, rules, False, result.threads)

        size, labels = len(self.names), outcomes.labels.take(wrong)
        true, predicted = (
            outcomes.object_labels[left[across.match_objects]],
            labels[across.match_predictions],
        )
        # Under VOC's rule a false positive may lie on an unfound object of its own class.
        true, predicted = true[true != predicted], predicted[true != predicted]
        cells, counts = np.unique(true.astype(np.int64) * size + predicted, return_counts=True)
        each, last = np.arange(size), np.full(size, size - 1)

        def by_class(values: Array) -> Array:
            return np.bincount(values, minlength=size)

        missed, alarms = (
            by_class(outcomes.object_labels[left]) - by_class(true),
            by_class(labels) - by_class(predicted),
        )
        self.true = np.concatenate([cells // size, each, each, last])
        self.predicted = np.concatenate([cells % size, each, last, each])
        self.counts = np.concatenate(
            [counts, by_class(outcomes.object_labels[found]), missed, alarms]
        )

    @cached_property
    def matrix(self) -> Array:
        matrix = np.zeros((len(self.names),) * 2, np.int64)
        matrix[self.true, self.predicted] = self.counts
        return matrix

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        shown, names = (self.true != self.predicted) & (self.counts > 0), texts(self.names)
        columns = {
            "true": names[self.true[shown]],
            "predicted": names[self.predicted[shown]],
            "count": self.counts[shown],
        }
        return Table(columns).sorted_by("count", descending=True)

    def describe(self) -> list[str]:
        return [f"{self.counts[self.true == self.predicted].sum():,} right ({self.rules})"]

    def plot(self, ax: Any = None, *, classes: int = 20) -> Any:
        """Of the most confused classes, if there are more."""
        from boxscore.report.diagnosis_plots import plot_confusion

        return plot_confusion(self, ax, classes)
