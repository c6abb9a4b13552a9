"""`COCOeval.stats`, and the lines that are printed for them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from boxscore.arrays import Array
from boxscore.compat.totals import Totals
from boxscore.engine.accumulation import defined_mean

# Gives the precisions ("AP") or recalls ("AR") of a size range and a cap, by their positions.
Cells: TypeAlias = Callable[[str, int, int], Array]


def cells_of(totals: dict[str, Any]) -> Cells:
    return lambda kind, size, cap: totals["precision" if kind == "AP" else "recall"][..., size, cap]


def value_of(cells: Cells, params: Any, kind: str, iou: float | None, size: str, cap: int) -> float:
    ranges, caps = list(params.areaRngLbl), list(params.maxDets)
    if size not in ranges or cap not in caps:
        return -1.0
    values = cells(kind, ranges.index(size), caps.index(cap))
    if iou is not None:
        values = values[np.equal(params.iouThrs, iou)]
    if values.size and isinstance(cells, Totals):  # where a class is undefined as a whole
        return defined_mean(values, values[(0,) * (values.ndim - 1)] > -1)
    values = values.ravel()
    return defined_mean(values, values > -1)


def rows_of(params: Any, headline_cap: int) -> list[tuple[str, float | None, str, int]]:
    """The kind, threshold, size range and cap of each of `stats`.

    The first row has `headline_cap` if that was evaluated, and otherwise the cap of the others.
    """
    caps = list(params.maxDets)
    if params.iouType == "keypoints":
        cap = 20 if 20 in caps else caps[-1]
        picks = [(None, "all"), (0.5, "all"), (0.75, "all"), (None, "medium"), (None, "large")]
        return [(kind, iou, size, cap) for kind in ("AP", "AR") for iou, size in picks]
    caps = (caps + caps[-1:] * 2)[:3]
    sizes = ("small", "medium", "large")
    return [
        ("AP", None, "all", headline_cap if headline_cap in params.maxDets else caps[2]),
        *(("AP", iou, "all", caps[2]) for iou in (0.5, 0.75)),
        *(("AP", None, size, caps[2]) for size in sizes),
        *(("AR", None, "all", cap) for cap in caps),
        *(("AR", None, size, caps[2]) for size in sizes),
    ]


def summarize(cells: Cells, params: Any, rows: Any, say: Callable[[str], Any]) -> Array:
    stats = []
    for kind, iou, size, cap in rows:
        stats.append(value_of(cells, params, kind, iou, size, cap))
        title = "Average Precision" if kind == "AP" else "Average Recall"
        span = (
            f"{params.iouThrs[0]:0.2f}:{params.iouThrs[-1]:0.2f}" if iou is None else f"{iou:0.2f}"
        )
        say(
            f" {title:<18} ({kind}) @[ IoU={span:<9} | area={size:>6s} | maxDets={cap:>3} ] = "
            f"{stats[-1]:0.3f}"
        )
    return np.array(stats)
