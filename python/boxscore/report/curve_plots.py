"""Precision against recall, and figures against the threshold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from boxscore.analysis.curve import Curve
from boxscore.analysis.points import OperatingPoint
from boxscore.arrays import Array
from boxscore.interpolation import envelope
from boxscore.report.canvas import FAINT, add_legend, axes, set_title, short, unit_square
from boxscore.result import Result
from boxscore.text import printable

MOST_POINTS = 600  # by each of the measures in `thinned`
MOST_NAMED = 10


def thinned(curve: Curve, most: int = MOST_POINTS) -> Array:
    """Points that are evenly spread in recall, in score and in the logarithm of the rank."""
    count = len(curve.tp)
    if count <= 3 * most:
        return np.arange(count)
    by_recall = curve.tp.searchsorted(np.linspace(0, curve.tp[-1], most).astype(curve.tp.dtype))
    by_score = curve.last_kept(np.linspace(curve.thresholds[-1], curve.thresholds[0], most))
    return np.unique(
        np.r_[by_recall, by_score, np.geomspace(1, count, most).round().astype(int) - 1]
    )


def _steps(curve: Curve, shown: Array) -> Array:
    """The corners of the envelope."""
    heights = envelope(np.maximum.reduceat(curve.precision, shown)) if len(shown) else shown
    recalls = np.repeat(np.append(0.0, curve.recall[shown]), 2)[1:]
    return np.column_stack([recalls, np.append(np.repeat(heights, 2), 0.0)])


def plot_curves(
    curves: Mapping[str, Curve],
    ax: Any = None,
    points: Sequence[OperatingPoint] = (),
    interpolated: bool = True,
) -> Any:
    ax, handles, labels = axes(ax, 5.2, 5.2), [], []
    for name, curve in curves.items():
        shown = thinned(curve)
        (raw,) = ax.plot(
            curve.recall[shown],
            curve.precision[shown],
            clip_on=False,
            marker="." * (len(shown) == 1),
        )
        handles.append(raw)
        labels.append(f"{short(name)}: AP {curve.ap:.3f}")
        if interpolated:
            raw.set(linewidth=0.8, alpha=0.5)
            (handles[-1],) = ax.plot(*_steps(curve, shown).T, color=raw.get_color(), clip_on=False)
    for point in points:
        if point.tp + point.fp:
            ax.plot(point.recall, point.precision, "o", color="black", clip_on=False)
            is_right, is_top = point.recall > 0.7, point.precision > 0.92
            offset = (-7 if is_right else 7, -13 if is_right or is_top else 5)
            place = {
                "xytext": offset,
                "textcoords": "offset points",
                "ha": "right" if is_right else "left",
            }
            ax.annotate(
                f"threshold {point.threshold_text}",
                (point.recall, point.precision),
                fontsize="small",
                **place,
            )
    unit_square(ax, "Recall", "Precision")
    set_title(
        ax, printable(curve.rules) + ("\nraw (thin) and interpolated" if interpolated else "")
    )
    is_high = max(np.nan_to_num(curve.ap) for curve in curves.values()) > 0.45
    add_legend(ax, handles, labels, loc="lower left" if is_high else "upper right")
    return ax


def plot_classes(result: Result, ax: Any, iou: float | None) -> Any:
    """With many classes, only the best and the worst are named."""
    ax, lines = axes(ax, 7.6, 5.2), []
    for label in np.flatnonzero(result.per_class["objects"]).tolist():
        curve = Curve(result, label, iou)
        lines.append((curve.ap, curve.name, _steps(curve, thinned(curve, 100))))
    lines.sort(key=lambda line: -line[0])
    named, rest = lines, []
    if len(lines) > MOST_NAMED:
        half = MOST_NAMED // 2
        named, rest = lines[:half] + lines[-half:], lines[half:-half]
    handles = [ax.plot(*corners.T, linewidth=1.2, clip_on=False)[0] for _, _, corners in named]
    labels = [f"{short(name)}: AP {ap:.3f}" for ap, name, _ in named]
    if rest:
        style: dict[str, Any] = {
            "colors": "#8a929b",
            "linewidths": 0.5,
            "alpha": max(0.05, min(0.5, 20 / len(rest))),
            "zorder": 1,
        }
        ax.add_collection(LineCollection([corners for _, _, corners in rest], **style))
        handles += ax.plot([], [], color="#8a929b", linewidth=0.5)
        labels.append(f"{len(rest):,} other classes")
    pooled = result.curve(iou=iou)
    handles += ax.plot(
        *_steps(pooled, thinned(pooled)).T, color="black", linewidth=2.2, clip_on=False
    )
    unit_square(ax, "Recall", "Precision")
    set_title(ax, printable(pooled.rules))
    add_legend(
        ax,
        handles,
        [*labels, f"pooled: AP {pooled.ap:.3f}"],
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
    )
    return ax


def _against_threshold(curve: Curve, ax: Any, what: str) -> Any:
    ax = axes(ax)
    ax.set(xlabel="Score threshold", ylabel=what)
    if len(curve.tp) and 0 <= curve.thresholds[-1] <= curve.thresholds[0] <= 1:
        ax.set_xlim(0, 1)
    ax.grid(color=FAINT, linewidth=0.5)
    set_title(ax, f"{short(curve.name)}, {curve.result.iou_text(curve.lane[0])}")
    return ax


def plot_thresholds(curve: Curve, ax: Any = None) -> Any:
    ax, shown, best = _against_threshold(curve, ax, ""), thinned(curve), curve.best_f()
    series = {"Precision": curve.precision, "Recall": curve.recall, "F1": curve.f_scores()}
    handles = [
        ax.step(curve.thresholds[shown], values[shown], where="post", clip_on=False)[0]
        for values in series.values()
    ]
    labels = list(series)
    if best.tp:
        handles += ax.plot(best.threshold, best.f1, "o", color="black", clip_on=False)
        labels.append(f"F1 {best.f1:.3f} at {best.threshold_text}")
    ax.set_ylim(0, 1)
    add_legend(ax, handles, labels, loc="best")
    return ax


def plot_cost(curve: Curve, miss: Any, false_alarm: Any, ax: Any = None) -> Any:
    ax, shown = _against_threshold(curve, ax, "Cost per image"), thinned(curve)
    best = curve.min_cost(miss, false_alarm)
    costs, least = curve.costs(miss, false_alarm) / best.images, (best.cost or 0) / best.images
    handles = [
        *ax.step(curve.thresholds[shown], costs[shown], where="post"),
        ax.axhline(costs[-1], color="gray", linestyle="--"),
    ]
    labels = ["Cost", "Keeping nothing"]
    if best.tp + best.fp:
        handles += ax.plot(best.threshold, least, "o", color="black", clip_on=False)
        labels.append(f"{least:,.3g} at {best.threshold_text}")
    ax.set_ylim(
        0, min(1.05 * costs.max(), 2.5 * costs[-1]) or 1
    )  # low thresholds would dwarf the rest
    add_legend(ax, handles, labels, loc="best")
    return ax
