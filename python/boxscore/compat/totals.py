"""`COCOeval.eval`, from outcomes or from `evalImgs`, and the summary of it.

With T thresholds, R recalls, K classes, A size ranges and M caps, `precision` and `scores` are
(T, R, K, A, M) and `recall` is (T, K, A, M). They are -1 where a class has no object in a range.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import Array, to_floats
from boxscore.compat.params import Grid
from boxscore.engine.accumulation import Accumulation, accumulate, defined_mean
from boxscore.engine.layout import Layout
from boxscore.engine.outcomes import Outcomes
from boxscore.errors import InputError, located
from boxscore.interpolation import Reading
from boxscore.keys import positions_of


def _reading(recalls: Any, grid: Grid) -> Reading:
    points = np.array(to_floats(recalls, "params.recThrs").ravel(), np.float64)
    if not len(points) or np.isnan(points).any():
        raise InputError(f"params.recThrs: expected recalls, got {recalls!r:.80}")
    return Reading("step", points, grid.protocol.precision_epsilon)


def _arrays(totals: Accumulation, grid: Grid, lanes: Array | None = None) -> dict[str, Any]:
    tail = (len(grid.classes), len(grid.bounds), len(grid.max_dets))
    arrays: dict[str, Any] = {"precision": totals.precision, "recall": totals.recall(), "scores": totals.scores}
    is_permuted = lanes is not None and lanes.tolist() != list(range(len(totals.precision)))
    for name, values in arrays.items():
        values = values[lanes] if is_permuted else values
        arrays[name] = values.reshape(*values.shape[:-2], *tail)
    return arrays


def from_outcomes(outcomes: Outcomes, grid: Grid, recalls: Any, threads: int) -> dict[str, Any]:
    levels = list(map(grid.caps.index, grid.max_dets))
    selections = [(number, level) for number in range(len(grid.bounds)) for level in levels]
    objects = outcomes.object_counts(len(grid.classes))
    totals = accumulate(outcomes, objects, selections, _reading(recalls, grid), True, threads)
    return _arrays(totals, grid, grid.lanes)


def from_entries(
    entries: Any, evaluated: Any, grid: Grid, recalls: Any, threads: int
) -> dict[str, Any]:
    """`entries` lie as the parameters `evaluated` say, and `grid` chooses among them."""
    classes = positions_of(evaluated.catIds if evaluated.useCats else [-1])
    ranges = positions_of(map(tuple, evaluated.areaRng))  # type: ignore[arg-type]
    images, image_count = positions_of(evaluated.imgIds), len(evaluated.imgIds)
    entries = entries if isinstance(entries, list) else list(entries)
    expected = (len(evaluated.catIds) if evaluated.useCats else 1) * len(evaluated.areaRng) * image_count
    if len(entries) < expected:
        raise InputError(f"evalImgs: expected {expected:,} entries, got {len(entries):,}")
    places = [images[image] for image in grid.images if image in images]
    is_whole = places == list(range(image_count))

    def series(label: Any, bounds: Any) -> list[Any]:
        if label not in classes or tuple(bounds) not in ranges:
            return []
        first = (classes[label] * len(evaluated.areaRng) + ranges[tuple(bounds)]) * image_count  # type: ignore[index]
        stretch: list[Any] = entries[first : first + image_count]
        return stretch if is_whole else [stretch[place] for place in places]

    layout = Layout(len(grid.lanes), [(-np.inf, np.inf)], grid.caps)
    with located("evalImgs"):
        read = _core.read_eval_images([series(c, r) for c in grid.classes for r in grid.ranges], layout)
        objects = read.pop("objects").reshape(-1, 1)
        outcomes = Outcomes.of_predictions(layout, **read)
        selections = [(0, grid.caps.index(cap)) for cap in grid.max_dets]
        totals = accumulate(outcomes, objects, selections, _reading(recalls, grid), True, threads)
    return _arrays(totals, grid)


def summary_value(
    totals: dict[str, Any], params: Any, kind: str, iou: float | None, size: str, cap: int
) -> float:
    ranges, caps = list(params.areaRngLbl), list(params.maxDets)
    if size not in ranges or cap not in caps:
        return -1.0
    values = totals["precision" if kind == "AP" else "recall"][..., ranges.index(size), caps.index(cap)]
    if iou is not None:
        values = values[np.equal(params.iouThrs, iou)]
    values = values.ravel()
    return defined_mean(values, values > -1)


def summary_rows(params: Any, headline_cap: int | None) -> list[tuple[str, float | None, str, int]]:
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


def summarize(totals: dict[str, Any], params: Any, rows: Any, say: Callable[[str], Any]) -> Array:
    stats = []
    for kind, iou, size, cap in rows:
        stats.append(summary_value(totals, params, kind, iou, size, cap))
        title = "Average Precision" if kind == "AP" else "Average Recall"
        span = f"{params.iouThrs[0]:0.2f}:{params.iouThrs[-1]:0.2f}" if iou is None else f"{iou:0.2f}"
        say(f" {title:<18} ({kind}) @[ IoU={span:<9} | area={size:>6s} | maxDets={cap:>3} ] = {stats[-1]:0.3f}")
    return np.array(stats)
