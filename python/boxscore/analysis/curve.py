"""A precision-recall curve with one point for each distinct score, and the points to choose."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from boxscore.analysis.points import AT_LOWEST_SCORE, OperatingPoint
from boxscore.arrays import Array, Floats, ratio
from boxscore.catalog import Classes
from boxscore.engine.outcomes import NOT_COUNTED, TRUE_POSITIVE
from boxscore.errors import InputError, UnreachableError, counted, located, number, one_of
from boxscore.interpolation import INTERPOLATIONS, average_precision
from boxscore.result import Result
from boxscore.table import Table, Tabular

POOLED = "all classes"
KNEE_HINTS = (
    (0.4, "The knee is below recall 0.4: the model may find too little."),
    (0.7, "The knee is between recall 0.4 and 0.7: the model may confuse look-alikes."),
    (1.1, "The knee is above recall 0.7: the background may be what limits the model."),
)
HIGHEST_PRICE = 1e100


class Curve(Tabular):
    """`thresholds` fall; `tp`, `fp`, `precision` and `recall` are those of `score >= threshold`.

    Tied scores move together, and no cap applies.
    """

    def __init__(
        self, result: Result, label: int | None, iou: float | None, size: str = "all"
    ) -> None:
        sizes = [name for name, _, _ in result.protocol.size_ranges]
        one_of("size", size, sizes)
        self.result, self.label, self.size = result, label, size
        self.lane = result.threshold_number(iou), sizes.index(size)
        self._class_objects = result.figures.totals.objects[:, self.lane[1]]
        self.objects = int(
            self._class_objects.sum() if label is None else self._class_objects[label]
        )

        ranked, starts = result.ranking(pooled=label is None)
        ranked = ranked if label is None else ranked[starts[label] : starts[label + 1]]
        verdicts = result.verdicts(*self.lane).take(ranked)
        counts = verdicts != NOT_COUNTED
        self.ranked, self.hits = ranked[counts], verdicts[counts] == TRUE_POSITIVE
        scores = result.outcomes.scores.take(self.ranked)
        self.ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], len(scores) > 0))
        self.thresholds = scores[self.ends]
        self.tp = self.hits.cumsum()[self.ends]
        self.fp = self.ends + 1 - self.tp

    @property
    def name(self) -> str:
        return POOLED if self.label is None else self.result.classes.name_of(self.label)

    @cached_property
    def precision(self) -> Floats:
        precision: Floats = self.tp / (self.ends + 1)
        return precision

    @cached_property
    def recall(self) -> Floats:
        """NaN without objects."""
        recall: Floats = self.tp / (self.objects or math.nan)
        return recall

    @cached_property
    def ap(self) -> float:
        """Of these points. It differs from the protocol's where a cap or tied scores matter."""
        if not self.objects:
            return math.nan
        return average_precision(self.precision, self.recall, self.result.protocol.interpolation)

    @property
    def rules(self) -> str:
        size = "" if self.size == "all" else f", {self.size} objects"
        interpolation = INTERPOLATIONS[self.result.protocol.interpolation].title
        return f"{self.result.iou_text(self.lane[0])}{size}, {interpolation}"

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        counts = {"tp": self.tp, "fp": self.fp, "fn": self.objects - self.tp}
        return Table(
            {
                "threshold": self.thresholds,
                "precision": self.precision,
                "recall": self.recall,
                **counts,
            }
        )

    def describe(self) -> list[str]:
        sizes = f"{counted(self.objects, 'object')}, {counted(len(self.tp), 'point')}"
        return [f"{self.name}: AP {self.ap:.3f} ({self.rules}), {sizes}"]

    def tables(self) -> list[Table]:
        return []

    def point(self, at: int) -> OperatingPoint:
        """-1 keeps nothing."""
        tp, fp = (int(self.tp[at]), int(self.fp[at])) if at >= 0 else (0, 0)
        threshold = float(self.thresholds[at]) if at >= 0 else math.inf
        following = float(self.thresholds[at + 1]) if at + 1 < len(self.tp) else -math.inf
        return OperatingPoint(
            threshold, tp, fp, self.objects - tp, len(self.result.images), following
        )

    def last_kept(self, thresholds: Any) -> Any:
        """The point that each threshold gives."""
        return len(self.tp) - self.thresholds[::-1].searchsorted(thresholds) - 1

    def at_threshold(self, threshold: float) -> OperatingPoint:
        threshold = number("threshold", threshold)
        return replace(self.point(int(self.last_kept(threshold))), threshold=threshold)

    def at_recall(self, recall: float) -> OperatingPoint:
        """The best precision among the thresholds that reach this recall."""
        reaching = self._reaching("recall", recall, self.recall)
        return self.point(_last_best(np.where(reaching, self.precision, -1)))

    def at_precision(self, precision: float) -> OperatingPoint:
        """The best recall among the thresholds that reach this precision."""
        reaching = self._reaching("precision", precision, self.precision)
        return self.point(int(np.where(reaching, self.tp, -1).argmax()))

    def _reaching(self, name: str, target: float, values: Floats) -> Array:
        reaching: Array = values >= number(name, target, 0, 1)
        if reaching.any():
            return reaching
        best = float(values.max(initial=0)) if self.objects else 0.0
        reason = (
            f"the best is {math.floor(best * 1e4) / 1e4:g}"
            if self.objects
            else "there are no objects"
        )
        raise UnreachableError(
            f"{self.name}: no threshold reaches {name} {target:g}; {reason}", best
        )

    def f_scores(self, beta: float = 1.0) -> Floats:
        weight = number("beta", beta, 0, 1e9) ** 2
        return ratio((1 + weight) * self.tp, weight * self.objects + self.ends + 1, 0.0)

    def best_f(self, beta: float = 1.0) -> OperatingPoint:
        """A `beta` above 1 favours recall."""
        scores = self.f_scores(beta)
        return self.point(int(scores.argmax()) if len(scores) else -1)

    def knee(self) -> OperatingPoint:
        """The point farthest above the line from (0, best precision) to the curve's last point."""
        if not self.tp.any():
            raise UnreachableError(f"{self.name}: there is no knee, as no object is found")
        fall = self.precision.max() - self.precision[-1]
        point = self.point(_last_best(self.precision + (fall or 1) * self.tp / self.tp[-1]))
        return replace(point, note=next(hint for bound, hint in KNEE_HINTS if point.recall < bound))

    def costs(self, miss: Any, false_alarm: Any) -> Floats:
        """Of each point and then of keeping nothing. A price is a number, or a mapping by class."""
        given = ("miss", miss), ("false_alarm", false_alarm)
        misses, alarms = (prices(name, price, self.result.classes) for name, price in given)
        if self.label is not None or (misses.ndim == alarms.ndim == 0):
            misses, alarms = (p[self.label] if p.ndim else p for p in (misses, alarms))
            costs: Floats = misses * (self.objects - np.append(self.tp, 0)) + alarms * np.append(
                self.fp, 0
            )
            return costs
        misses, alarms = np.broadcast_arrays(misses, alarms)
        labels = self.result.outcomes.labels.take(self.ranked)
        changes = np.where(self.hits, -misses[labels], alarms[labels]).cumsum()[self.ends]
        return np.asarray(np.append(changes, 0) + (misses * self._class_objects).sum())

    def min_cost(
        self,
        miss: Any,
        false_alarm: Any,
        *,
        images_per_day: float | None = None,
        against: float | None = None,
    ) -> OperatingPoint:
        """The highest threshold of least cost, with the saving `against` another threshold."""
        costs = self.costs(miss, false_alarm)
        best = int(np.roll(costs, 1).argmin()) - 1
        other = (
            None if against is None else float(costs[self.last_kept(number("against", against))])
        )
        point = self.point(best).priced(float(costs[best]), other, images_per_day)
        return replace(point, note=AT_LOWEST_SCORE) if 0 <= best == len(self.tp) - 1 else point

    def choose(self, **target: Any) -> OperatingPoint:
        """By `recall=`, `precision=`, `threshold=`, `beta=`, `knee=True`, or prices."""
        if "miss" in target and "false_alarm" in target:
            return self.min_cost(**target)
        methods: dict[str, Any] = {
            "recall": self.at_recall,
            "precision": self.at_precision,
            "threshold": self.at_threshold,
            "beta": self.best_f,
            "knee": lambda _: self.knee(),
        }
        if len(target) > 1 or not target.keys() <= methods.keys():
            raise InputError(
                f"expected one of {', '.join(methods)}, or miss and false_alarm; got "
                f"{', '.join(target)}"
            )
        name, value = next(iter(target.items()), ("beta", 1.0))
        point: OperatingPoint = methods[name](value)
        return point

    def intervals(
        self,
        point: OperatingPoint | float,
        *,
        replicates: int = 1000,
        level: float = 0.95,
        seed: int = 0,
    ) -> Table:
        """Bootstrap intervals, over images, for what a point's threshold delivers."""
        from boxscore.analysis.bootstrap import point_intervals

        threshold = point.threshold if isinstance(point, OperatingPoint) else point
        return point_intervals(self, threshold, replicates, level, seed)

    def plot(self, ax: Any = None, *, points: Any = (), interpolated: bool = True) -> Any:
        """Precision against recall, with operating points marked."""
        from boxscore.report.curve_plots import plot_curves

        marked = [points] if isinstance(points, OperatingPoint) else points
        return plot_curves({self.name: self}, ax, marked, interpolated)

    def plot_thresholds(self, ax: Any = None) -> Any:
        """Precision, recall and F1 against the threshold."""
        from boxscore.report.curve_plots import plot_thresholds

        return plot_thresholds(self, ax)

    def plot_cost(self, miss: Any, false_alarm: Any, ax: Any = None) -> Any:
        from boxscore.report.curve_plots import plot_cost

        return plot_cost(self, miss, false_alarm, ax)


def _last_best(values: Floats) -> int:
    return len(values) - 1 - int(values[::-1].argmax())


def prices(name: str, price: Any, classes: Classes) -> Floats:
    """One price, or one for each class. In a mapping, "*" stands for the classes left out."""
    if not isinstance(price, Mapping):
        return np.array(number(name, price, 0, HIGHEST_PRICE))
    given = {key: number(f"{name}: {key}", value, 0, HIGHEST_PRICE) for key, value in price.items()}
    by_class = np.full(len(classes), given.pop("*", math.nan))
    with located(name):
        for key, value in given.items():
            by_class[classes.find(key)] = value
        if np.isnan(by_class).any():
            absent = classes.name_of(int(np.isnan(by_class).argmax()))
            raise InputError(f'{absent!r} has no price; give it one, or price the rest with "*"')
    return by_class
