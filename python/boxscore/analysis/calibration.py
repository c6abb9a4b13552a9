"""Whether a score can be read as the chance of being right."""

from typing import Any

import numpy as np

from boxscore.analysis.curve import Curve
from boxscore.arrays import ratio
from boxscore.errors import InputError, number
from boxscore.table import Table, Tabular


class Calibration(Tabular):
    """`ece` is the gap between score and precision in equal bins, weighted by their counts."""

    def __init__(self, curve: Curve, bins: int, min_score: float) -> None:
        bins, kept = (
            int(number("bins", bins, 1, 10_000)),
            slice(curve.last_kept(number("min_score", min_score)) + 1),
        )
        scores = curve.thresholds[kept]
        if len(curve.tp) and not 0 <= curve.thresholds[-1] <= curve.thresholds[0] <= 1:
            span = f"{curve.thresholds[-1]:g} to {curve.thresholds[0]:g}"
            raise InputError(f"calibration needs scores from 0 to 1, but they run from {span}")
        edges = np.arange(bins + 1) / bins
        places = edges[1:-1].searchsorted(scores, "right")
        sizes, hits = np.diff(curve.ends[kept], prepend=-1), np.diff(curve.tp[kept], prepend=0)
        counts, right, summed = (
            np.bincount(places, w, bins) for w in (sizes, hits, sizes * scores)
        )
        self.ece = float(ratio(np.abs(right - summed).sum(), counts.sum()))
        self.name, self.rules = curve.name, curve.result.iou_text(curve.lane[0])
        columns = {"from": edges[:-1], "to": edges[1:], "predictions": counts.astype(np.int64)}
        self.table = Table(
            columns | {"score": ratio(summed, counts), "precision": ratio(right, counts)}
        )

    def describe(self) -> list[str]:
        return [f"ECE {self.ece:.3f} ({self.name}, {self.rules})"]

    def plot(self, ax: Any = None) -> Any:
        """The reliability diagram."""
        from boxscore.report.diagnosis_plots import plot_reliability

        return plot_reliability(self, ax)
