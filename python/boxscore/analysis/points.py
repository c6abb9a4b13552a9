"""An operating point: a threshold, and exactly what keeping `score >= threshold` gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, TypeVar

import numpy as np

from boxscore.errors import counted, number
from boxscore.table import Table

Point = TypeVar("Point", bound="OperatingPoint")
AT_LOWEST_SCORE = (
    "The optimum keeps every prediction, so a lower threshold may cost less. Export lower scores "
    "to find out."
)


@dataclass(frozen=True)
class OperatingPoint:
    """Keeping nothing has an infinite threshold and a precision of NaN.

    `cost` and `saving` are over the evaluated images.
    """

    threshold: float
    tp: int
    fp: int
    fn: int
    images: int
    next_score: float = -math.inf  # the best of those left out
    cost: float | None = None
    saving: float | None = None
    images_per_day: float | None = None
    note: str = ""

    @property
    def precision(self) -> float:
        return self.tp / (self.tp + self.fp) if self.tp + self.fp else math.nan

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp + self.fn else math.nan

    @property
    def f1(self) -> float:
        return 2 * self.tp / ((2 * self.tp + self.fp + self.fn) or math.nan)

    @property
    def false_alarms(self) -> float:
        """In an image."""
        return self.fp / (self.images or math.nan)

    @property
    def daily_cost(self) -> float | None:
        return self._daily(self.cost)

    @property
    def daily_saving(self) -> float | None:
        return self._daily(self.saving)

    def _daily(self, total: float | None) -> float | None:
        if total is None or self.images_per_day is None:
            return None
        return total * self.images_per_day / (self.images or math.nan)

    @property
    def threshold_text(self) -> str:
        """The shortest decimal that keeps the same predictions. Rounding up would lose some."""
        if math.isfinite(self.threshold) and abs(self.threshold) < 1e30:
            exact = Decimal(repr(self.threshold))
            for digits in range(2, 17):
                short = float(Context(digits, ROUND_FLOOR).create_decimal(exact))
                if min(short, float(np.float32(short))) > self.next_score:
                    return repr(short)
        return repr(self.threshold)

    def priced(self: Point, cost: float, other: float | None, images_per_day: Any) -> Point:
        if images_per_day is not None:
            images_per_day = number("images_per_day", images_per_day, 0)
        saving = None if other is None else other - cost
        return replace(self, cost=cost, saving=saving, images_per_day=images_per_day)

    def to_dict(self) -> dict[str, Any]:
        names = ["threshold", "precision", "recall", "f1", "tp", "fp", "fn", "false_alarms"]
        names += ["cost", "daily_cost", "saving", "daily_saving"]
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def sentence(self) -> str:
        finds = f"{self.tp:,} of {counted(self.tp + self.fn, 'object')}"
        alarms = (
            f"{self.false_alarms:,.0f}" if self.false_alarms >= 10 else f"{self.false_alarms:.2g}"
        )
        where = f"At threshold {self.threshold_text}"
        if not math.isfinite(self.threshold):
            where = "Keeping nothing," if self.threshold > 0 else "With these thresholds"
        return f"{where} it finds {finds}, with {alarms} false alarms an image"

    def describe(self) -> list[str]:
        lines = [f"{self.sentence()} (precision {self.precision:.3f}, recall {self.recall:.3f})."]
        amounts = ("costs", self.cost, self.daily_cost), ("saves", self.saving, self.daily_saving)
        for verb, total, daily in amounts:
            if total is not None:
                a_day = "" if daily is None else f", or {daily:,.2f} a day"
                lines.append(f"That {verb} {total:,.2f} on {counted(self.images, 'image')}{a_day}.")
        return [*lines, self.note] if self.note else lines

    def __str__(self) -> str:
        return "\n".join(self.describe())


def points_table(rows: list[tuple[Mapping[str, Any], OperatingPoint | str]], title: str) -> Table:
    """Each row has its first columns, and a point or the reason why there is none."""
    points = [point for _, point in rows if isinstance(point, OperatingPoint)]
    fields = list((points[0] if points else OperatingPoint(0, 0, 0, 0, 0)).to_dict())
    texts = sorted(((p.threshold, p.threshold_text) for p in points), key=lambda pair: len(pair[1]))
    records = []
    for first, point in rows:
        if isinstance(point, str):
            blank = {name: None if name in ("tp", "fp", "fn") else math.nan for name in fields}
            records.append({**first, **blank, "note": point})
        else:
            records.append({**first, **point.to_dict(), "note": point.note})
    table = Table.from_rows(
        records, title=title, spelled={"threshold": {None: "unreachable", **dict(texts)}}
    )
    if not any(record["note"] for record in records):
        table.columns.pop("note", None)
    return table
