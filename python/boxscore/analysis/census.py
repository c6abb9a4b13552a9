"""Counts of what a data set holds."""

from typing import Any

import numpy as np

from boxscore.result import Result
from boxscore.table import Shown, Table


class Census(Shown):
    def __init__(self, result: Result) -> None:
        outcomes, objects = result.outcomes, result.figures.totals.objects
        self.totals: dict[str, Any] = {"images": len(result.images), "classes": len(result.classes)}
        for name, starts in (
            ("objects", outcomes.object_starts),
            ("predictions", outcomes.prediction_starts),
        ):
            counts = np.diff(starts)
            if name == "objects" or counts.any():
                self.totals[name] = int(counts.sum())
                self.totals[f"images without {name}"] = int((counts == 0).sum())
                self.totals[f"most {name} in an image"] = int(counts.max(initial=0))
        self.totals["crowd or ignored objects"] = self.totals["objects"] - int(objects[:, 0].sum())
        if len(outcomes.scores):
            self.totals |= {
                "lowest score": float(outcomes.scores.min()),
                "highest score": float(outcomes.scores.max()),
            }
        pairs = outcomes.object_labels.astype(np.int64) << 32 | outcomes.images_of(
            outcomes.object_starts
        )
        columns = {name: result.per_class[name] for name in ("name", "id", "objects")}
        columns["images"] = np.bincount(np.unique(pairs) >> 32, minlength=len(result.classes))
        columns |= {
            name: objects[:, at]
            for at, (name, _, _) in enumerate(result.protocol.size_ranges)
            if at
        }
        if len(outcomes.scores):
            columns["predictions"] = result.per_class["predictions"]
        self.per_class = Table(columns)

    def describe(self) -> list[str]:
        return [
            f"{name + ':':<30}{value:,g}"
            if isinstance(value, float)
            else f"{name + ':':<30}{value:,}"
            for name, value in self.totals.items()
        ]

    def tables(self) -> list[Table]:
        return [self.per_class]

    def to_dict(self) -> dict[str, Any]:
        return {"statistics": self.totals, "per_class": list(self.per_class)}
