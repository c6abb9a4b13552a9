"""`COCOeval.eval`, from outcomes or from `evalImgs`.

With T thresholds, R recalls, K classes, A size ranges and M caps, `precision` and `scores` are
(T, R, K, A, M) and `recall` is (T, K, A, M). They are -1 where a class has no object in a range.
"""

import time
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import Array, to_floats
from boxscore.compat.params import Grid
from boxscore.engine.accumulation import Accumulation, accumulate
from boxscore.engine.layout import Layout
from boxscore.engine.outcomes import Outcomes
from boxscore.errors import InputError, located
from boxscore.interpolation import Reading
from boxscore.keys import positions_of


class Totals:
    """Accumulates at the largest cap, which is all that the summary usually needs.

    `objects` has a row for each class and a column for each size range, or else just one column
    and a row for each class and range. `lanes` has the place of each threshold in the outcomes.
    """

    def __init__(
        self, outcomes: Outcomes, objects: Array, lanes: Any, grid: Grid, params: Any, threads: int
    ) -> None:
        recalls = np.array(to_floats(params.recThrs, "params.recThrs").ravel(), np.float64)
        if not len(recalls) or np.isnan(recalls).any():
            raise InputError(f"params.recThrs: expected recalls, got {params.recThrs!r:.80}")
        self._outcomes, self._objects, self._grid, self._threads = outcomes, objects, grid, threads
        self._lanes = (
            slice(None) if list(lanes) == list(range(outcomes.layout.threshold_count)) else lanes
        )
        self._reading = Reading("step", recalls, grid.protocol.precision_epsilon)
        self._head = {"params": params, "date": time.strftime("%Y-%m-%d %H:%M:%S")}
        self._by_cap = {grid.caps[-1]: self._accumulated(grid.caps[-1:], False)}

    @classmethod
    def of_outcomes(cls, outcomes: Outcomes, grid: Grid, params: Any, threads: int) -> "Totals":
        return cls(
            outcomes, outcomes.object_counts(len(grid.classes)), grid.lanes, grid, params, threads
        )

    @classmethod
    def of_entries(
        cls, entries: Any, evaluated: Any, grid: Grid, params: Any, threads: int
    ) -> "Totals":
        layout = Layout(len(grid.lanes), [(-np.inf, np.inf)], grid.caps)
        with located("evalImgs"):
            read = _core.read_eval_images(_series(entries, evaluated, grid), layout)
            objects = read.pop("objects").reshape(-1, 1)
            return cls(
                Outcomes.of_predictions(layout, **read),
                objects,
                range(len(grid.lanes)),
                grid,
                params,
                threads,
            )

    def _accumulated(self, caps: list[int], as_reference: bool) -> Accumulation:
        levels = list(map(self._grid.caps.index, caps))
        selections = [(size, level) for size in range(self._objects.shape[1]) for level in levels]
        return accumulate(
            self._outcomes, self._objects, selections, self._reading, as_reference, self._threads
        )

    def _on_grid(self, values: Any, *caps: int) -> Array:
        shape = (*values.shape[:-2], len(self._grid.classes), len(self._grid.bounds), *caps)
        arranged: Array = values.reshape(shape)[self._lanes]
        return arranged

    def __call__(self, kind: str, size: int, cap_number: int) -> Array:
        """See `summary.Cells`."""
        caps, cap = self._grid.caps, self._grid.max_dets[cap_number]
        if kind == "AR":
            return self._on_grid(self._by_cap[caps[-1]].recall(caps.index(cap)))[..., size]
        if cap not in self._by_cap:
            self._by_cap[cap] = self._accumulated([cap], False)
        return self._on_grid(self._by_cap[cap].precision)[..., size]

    def as_dict(self) -> dict[str, Any]:
        caps = self._grid.max_dets
        totals = self._accumulated(caps, True)
        arrays = {"precision": totals.precision, "recall": totals.recall(), "scores": totals.scores}
        arrays = {name: self._on_grid(values, len(caps)) for name, values in arrays.items()}
        return {**self._head, "counts": list(np.shape(arrays["precision"])), **arrays}  # type: ignore[arg-type]


def _series(entries: Any, evaluated: Any, grid: Grid) -> list[list[Any]]:
    """The entries of each class and size range of the grid. They lie as `evaluated` says."""
    labels = evaluated.catIds if evaluated.useCats else [-1]
    classes, ranges = positions_of(labels), {tuple(r): at for at, r in enumerate(evaluated.areaRng)}
    images, image_count = positions_of(evaluated.imgIds), len(evaluated.imgIds)
    entries = entries if isinstance(entries, list) else list(entries)
    if len(entries) < (expected := len(labels) * len(evaluated.areaRng) * image_count):
        raise InputError(f"expected {expected:,} entries, got {len(entries):,}")
    places = [images[image] for image in grid.images if image in images]
    is_whole = places == list(range(image_count))

    def series(label: Any, bounds: Any) -> list[Any]:
        if label not in classes or tuple(bounds) not in ranges:
            return []
        first = (classes[label] * len(evaluated.areaRng) + ranges[tuple(bounds)]) * image_count
        stretch: list[Any] = entries[first : first + image_count]
        return stretch if is_whole else [stretch[place] for place in places]

    return [series(label, bounds) for label in grid.classes for bounds in grid.ranges]
