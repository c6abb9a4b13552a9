"""Operating points for every class at once."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boxscore.analysis.curve import Curve, prices
from boxscore.analysis.points import OperatingPoint, points_table
from boxscore.errors import UnreachableError
from boxscore.result import Result
from boxscore.table import Table


def chosen_or_reason(curve: Curve, target: dict[str, Any]) -> OperatingPoint | str:
    try:
        return curve.choose(**target)
    except UnreachableError as error:
        return str(error).removeprefix(f"{curve.name}: ")


def _class_targets(result: Result, target: dict[str, Any]) -> list[dict[str, Any]]:
    """The target for each class, with its own prices."""
    count = len(result.classes)
    own = {
        name: np.broadcast_to(prices(name, target[name], result.classes), count).tolist()
        for name in target.keys() & {"miss", "false_alarm"}
    }
    return [
        target | {name: values[label] for name, values in own.items()} for label in range(count)
    ]


def operating_points(result: Result, iou: float | None, target: dict[str, Any]) -> Table:
    targets = [(None, target), *enumerate(_class_targets(result, target))]
    curves = ((Curve(result, label, iou), own) for label, own in targets)
    rows: Any = [({"name": curve.name}, chosen_or_reason(curve, own)) for curve, own in curves]
    return points_table(rows, result.iou_text(result.threshold_number(iou)))


@dataclass(frozen=True)
class Deployment(OperatingPoint):
    """The totals over all classes. With a threshold for each class, `threshold` is NaN."""

    thresholds: dict[str, float] = field(default_factory=dict)
    table: Table = field(default_factory=lambda: Table({}), repr=False)

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{self.table}"


def min_cost(
    result: Result,
    miss: Any,
    false_alarm: Any,
    *,
    per_class: bool = False,
    iou: float | None = None,
    images_per_day: float | None = None,
    against: float | None = None,
) -> Deployment:
    """`images_per_day` scales the cost, and `against` is a threshold to compare with."""
    target = {
        "miss": miss,
        "false_alarm": false_alarm,
        "images_per_day": images_per_day,
        "against": against,
    }
    total = Curve(result, None, iou).min_cost(**target)
    points = []
    for label, own in enumerate(_class_targets(result, target)):
        curve = Curve(result, label, iou)
        if per_class:
            points.append(curve.min_cost(**own))
        else:
            costs = curve.costs(own["miss"], own["false_alarm"])
            cost, other = (
                None if t is None else float(costs[curve.last_kept(t)])
                for t in (total.threshold, against)
            )
            points.append(
                curve.at_threshold(total.threshold).priced(cost or 0.0, other, images_per_day)
            )
    if per_class:
        tp, fp, fn, cost = (
            sum(getattr(p, name) for p in points) for name in ("tp", "fp", "fn", "cost")
        )
        other = None if against is None else (total.cost or 0) + (total.saving or 0)
        total = OperatingPoint(math.nan, tp, fp, fn, total.images).priced(
            cost, other, images_per_day
        )
    names = result.classes.names
    rows: Any = [({"name": name}, point) for name, point in zip(names, points, strict=True)]
    thresholds = {name: point.threshold for name, point in zip(names, points, strict=True)}
    table = points_table(rows, result.iou_text(result.threshold_number(iou)))
    return Deployment(**vars(total), thresholds=thresholds, table=table)
