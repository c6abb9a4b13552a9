"""Plots of AP by class, errors, confusion, calibration and NMS settings."""

from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore.interpolation import INTERPOLATIONS
from boxscore.report.canvas import FAINT, add_legend, as_text, axes, set_title, short, unit_square
from boxscore.result import Result

if TYPE_CHECKING:
    from boxscore.analysis.calibration import Calibration
    from boxscore.analysis.confusion import Confusion
    from boxscore.analysis.errors import Errors
    from boxscore.analysis.sweep import Sweep

MOST_BARS = 30


def _bars(ax: Any, names: list[str], values: Any, labels: list[str]) -> None:
    places = np.arange(len(names))
    ax.bar_label(ax.barh(places, values), labels, padding=3, fontsize="small")
    ax.set_yticks(places, list(map(short, names)), **as_text())
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)


def plot_class_ap(result: Result, ax: Any = None) -> Any:
    """With many classes, the best and the worst."""
    table = result.per_class[result.per_class["objects"] > 0].sorted_by("AP", descending=True)
    names, values = table["name"].tolist(), table["AP"].tolist()
    labels = [f"{value:.3f}" for value in values]
    if len(names) > MOST_BARS:
        middle = slice(MOST_BARS // 2, -MOST_BARS // 2)
        labels[middle] = [f"from {values[middle][-1]:.3f} to {values[middle][0]:.3f}"]
        names[middle], values[middle] = [f"{len(names) - MOST_BARS:,} others"], [0]
    ax = axes(ax, 6, 1.3 + 0.21 * len(names))
    _bars(ax, names, values, labels)
    mean = ax.axvline(result.map, color="#a8afb7", linestyle="--", linewidth=0.8, zorder=0)
    add_legend(ax, [mean], [f"mean {result.map:.3f}"], loc="lower right")
    ax.set(xlim=(0, 1), xlabel="AP")
    set_title(
        ax, f"{result.protocol.iou_text}, {INTERPOLATIONS[result.protocol.interpolation].title}"
    )
    return ax


def plot_errors(errors: "Errors", ax: Any = None) -> Any:
    ax, costs = axes(ax, 6, 3), np.nan_to_num(list(errors.cost.values()))
    _bars(
        ax,
        list(errors.cost),
        costs,
        [f"{cost:.3f} ({errors.counts[kind]:,})" for kind, cost in errors.cost.items()],
    )
    ax.set(xlim=(0, 1.4 * costs.max() or 1), xlabel="AP gained by fixing them (and their number)")
    set_title(ax, f"AP {errors.ap:.3f}, {errors.rules}")
    return ax


def plot_confusion(confusion: "Confusion", ax: Any, most: int) -> Any:
    true, predicted, counts, size = (
        confusion.true,
        confusion.predicted,
        confusion.counts,
        len(confusion.names),
    )
    mixed = counts * ((true != predicted) & (np.maximum(true, predicted) < size - 1))
    totals, involved = (
        np.bincount(true, counts, size),
        np.bincount(np.r_[true, predicted], np.r_[mixed, mixed], size),
    )
    shown = np.append(np.sort(np.lexsort((-totals[:-1], -involved[:-1]))[:most]), size - 1)
    places = np.full(size, len(shown))
    places[shown] = np.arange(len(shown))
    matrix = np.zeros((len(shown) + 1,) * 2, np.int64)
    matrix[places[true], places[predicted]] = counts
    matrix = matrix[:-1, :-1]
    shares = matrix / np.maximum(totals[shown, None], 1)

    side = 3.5 + 0.2 * len(shown)
    ax, names = axes(ax, side, side), [short(confusion.names[at]) for at in shown]
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix):
        count, color = matrix[row, column], "white" if shares[row, column] > 0.35 else "black"
        text = (
            f"{count / 1000:.0f}k"
            if count >= (1000 if len(shown) > 10 else 100_000)
            else str(count)
        )
        ax.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            color=color,
            fontsize=6.5 if len(shown) > 10 else 9,
        )
    ax.set_xticks(
        range(len(shown)),
        names,
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        fontsize="small",
        **as_text(),
    )
    ax.set_yticks(range(len(shown)), names, fontsize="small", **as_text())
    ax.set(xlabel="Predicted", ylabel="True")
    chosen = f"\nthe {most} most confused of {size - 1:,} classes" if size - 1 > most else ""
    set_title(ax, confusion.rules + chosen)
    return ax


def plot_reliability(calibration: "Calibration", ax: Any = None) -> Any:
    ax, table = axes(ax, 5, 5), calibration.table[calibration.table["predictions"] > 0]
    shares = table["predictions"] / max(table["predictions"].sum(), 1)
    handles = [
        *ax.plot(table["score"], table["precision"], "o-", clip_on=False),
        *ax.plot([0, 1], [0, 1], "--", color="gray", linewidth=0.8),
        ax.bar(
            table["from"], shares, 0.96 * (table["to"] - table["from"]), align="edge", color=FAINT
        ),
    ]
    unit_square(ax, "Score", "Precision")
    set_title(ax, short(calibration.name) + f", {calibration.rules}")
    labels = [f"ECE {calibration.ece:.3f}", "Calibrated", "Share of predictions"]
    add_legend(ax, handles[: 3 if len(table) else 2], labels[: 3 if len(table) else 2], loc="best")
    return ax


def plot_sweep(sweep: "Sweep", ax: Any = None) -> Any:
    ax, table, handles, labels = axes(ax), sweep.table, [], []
    floors = table.columns.get("min_score", np.zeros(len(table)))
    for floor in np.unique(floors):
        own = table[floors == floor]
        handles += ax.plot(own["iou"], own[sweep.metric], ".-")
        labels.append(f"scores from {floor:g}" if "min_score" in table.columns else "all scores")
    best = table[sweep.metric].max()
    handles += ax.plot(sweep.best.iou, best, "o", color="black")
    add_legend(ax, handles, [*labels, f"{best:.3f} at {sweep.best.iou:g}"], loc="best")
    ax.set(xlabel="NMS threshold (IoU)")
    ax.set_ylabel(sweep.metric, **as_text())
    ax.grid(color=FAINT, linewidth=0.5)
    ax.set_title(sweep.rules, fontsize="small", wrap=True, **as_text())
    return ax
