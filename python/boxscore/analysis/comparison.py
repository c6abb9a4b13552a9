"""Several models on the same images."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from boxscore.analysis.bootstrap import Resampling
from boxscore.analysis.curve import Curve
from boxscore.analysis.deployment import chosen_or_reason
from boxscore.arrays import Array, Floats
from boxscore.engine.figures import named_thresholds
from boxscore.errors import InputError
from boxscore.interpolation import envelope
from boxscore.output import PathLike
from boxscore.result import Result
from boxscore.table import Table, Tabular, texts

RECALL_GRID = np.linspace(0.001, 1, 1000)
CLEAR_LEAD = 0.005  # in precision; curves closer than this have not crossed


def compare(
    models: Mapping[str, Any],
    *,
    iou: float | None = None,
    recalls: Sequence[float] = (0.5, 0.8),
    replicates: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> "Comparison":
    """Compares named results, or saved ones. Differences are from the first.

    The intervals come from a paired bootstrap over the images; `replicates=0` leaves them out.
    """
    results = as_results(models)
    resampling = None
    if replicates:
        resampling = Resampling(len(next(iter(results.values())).images), replicates, level, seed)
    return Comparison(results, iou, recalls, resampling)


def as_results(models: Mapping[str, Any]) -> dict[str, Result]:
    """Refuses results that do not share their images, objects and rules."""
    if not isinstance(models, Mapping) or not models:
        raise InputError("expected a mapping of names to results")
    results = {}
    for name, model in models.items():
        results[str(name)] = Result.load(model) if isinstance(model, (str, os.PathLike)) else model
        if not isinstance(results[str(name)], Result):
            raise InputError(f"{name}: expected a Result or its file, got a {type(model).__name__}")
    (first_name, first), *others = results.items()
    for name, other in others:
        if other.protocol != first.protocol:
            rules = vars(first.protocol)
            fields = ", ".join(
                field for field, value in vars(other.protocol).items() if value != rules[field]
            )
            raise InputError(
                f"{name} and {first_name} were evaluated under different rules: {fields}"
            )
        if _objects(other) != _objects(first):
            raise InputError(f"{name} and {first_name} were evaluated on different ground truth")
    return _on_the_same_images(results)


def _objects(result: Result) -> tuple[dict[Any, int], ...]:
    outcomes = result.outcomes
    by_image = outcomes.by_image(np.diff(outcomes.object_starts))
    sides = (result.images.ids, by_image), (result.classes.ids, result.per_class["objects"])
    return tuple(
        {k: n for k, n in zip(keys, counts.tolist(), strict=True) if n} for keys, counts in sides
    )


def _on_the_same_images(results: dict[str, Result]) -> dict[str, Result]:
    """A truth that lists no images learns of a background image only from a prediction in it."""
    from boxscore.analysis.slices import with_images

    ids = {key for result in results.values() for key in result.images.ids}
    for name, result in results.items():
        if len(result.images) < len(ids) and result.images.listed:
            raise InputError(f"{name} lacks images that another model was evaluated on")
    return {name: with_images(result, ids) for name, result in results.items()}


class Comparison(Tabular):
    """`table` has a row for each model; `differences`, `per_class` and `crossings` the details."""

    def __init__(
        self,
        results: dict[str, Result],
        iou: float | None,
        recalls: Sequence[float],
        resampling: Resampling | None,
    ) -> None:
        self.results, self.iou, self.recalls = results, iou, list(recalls)
        self.curves = {name: result.curve(iou=iou) for name, result in results.items()}
        self._first = next(iter(results.values()))
        figures = {name: self._figures(curve) for name, curve in self.curves.items()}
        rows = [
            {"model": name, **figures[name], **_knee(curve)} for name, curve in self.curves.items()
        ]
        unreachable = {_precision_name(recall): {None: "unreachable"} for recall in recalls}
        self.table = Table.from_rows(rows, spelled=unreachable)
        self.best = max(figures, key=lambda name: figures[name]["AP"])
        title = f"Differences from {next(iter(results))}" + (
            f", with {resampling.title}" if resampling else ""
        )
        self.differences = Table.from_rows(
            list(self._differences(figures, resampling)), title=title
        )
        self.per_class = self._per_class()
        self.crossings = Table.from_rows(list(self._crossings()), title="Where the curves cross")

    def _figures(self, curve: Curve) -> dict[str, float]:
        names = ["AP", *(f"AP{suffix}" for suffix in named_thresholds(self._first.protocol))]
        figures = {name: curve.result.metrics[name] for name in names}
        for recall in self.recalls:
            point = chosen_or_reason(curve, {"recall": recall})
            figures[_precision_name(recall)] = getattr(point, "precision", math.nan)
        return figures

    def _replicates(self, curve: Curve, resampling: Resampling) -> dict[str, Floats]:
        precisions = resampling.precision_at(curve, self.recalls) if self.recalls else ()
        return resampling.ap(curve.result) | dict(
            zip(map(_precision_name, self.recalls), precisions, strict=True)
        )

    def _differences(
        self, figures: dict[str, dict[str, float]], resampling: Resampling | None
    ) -> Iterator[dict[str, Any]]:
        first, *others = figures
        drawn = (
            {n: self._replicates(c, resampling) for n, c in self.curves.items()}
            if resampling and others
            else {}
        )
        for name in others:
            for figure, value in figures[name].items():
                row: dict[str, Any] = {
                    "model": name,
                    "figure": figure,
                    "difference": value - figures[first][figure],
                }
                if resampling:
                    row |= resampling.interval(drawn[name][figure] - drawn[first][figure])
                    row["significant"] = row["low"] > 0 or row["high"] < 0
                yield row

    def _per_class(self) -> Table:
        tables = [r.per_class[r.per_class["objects"] > 0] for r in self.results.values()]
        ap = {name: table["AP"] for name, table in zip(self.results, tables, strict=True)}
        first, *others = ap
        columns = {"name": tables[0]["name"], "objects": tables[0]["objects"]}
        columns |= {f"AP {name}": values for name, values in ap.items()}
        columns |= {f"{name} - {first}": ap[name] - ap[first] for name in others}
        best = texts(list(ap))[np.argmax(list(ap.values()), axis=0)]
        return Table(columns | {"best": best}, "AP of each class")

    def _crossings(self) -> Iterator[dict[str, Any]]:
        heights = {name: _heights(curve) for name, curve in self.curves.items()}
        for one, other in combinations(heights, 2):
            lead = heights[one] - heights[other]
            clear = np.flatnonzero(np.abs(lead) > CLEAR_LEAD)
            for at in np.flatnonzero(np.diff(lead[clear] > 0)):
                before, after = (one, other) if lead[clear[at]] > 0 else (other, one)
                turned = (lead[clear[at] :] * lead[clear[at]] <= 0).argmax() + clear[at]
                where = {"recall": RECALL_GRID[turned], "precision": heights[after][turned]}
                yield where | {"better below": before, "better above": after}

    def describe(self) -> list[str]:
        curve = self.curves[self.best]
        pooled = (
            "Precision and the knee are for all classes pooled, at "
            f"{curve.result.iou_text(curve.lane[0])}."
        )
        return [str(self._first.protocol), f"{self.best} has the highest AP. {pooled}"]

    def tables(self) -> list[Table]:
        return [
            table
            for table in (self.table, self.differences, self.crossings, self.per_class)
            if len(table)
        ]

    def to_dict(self) -> dict[str, Any]:
        tables = {
            name: list(getattr(self, name)) for name in ("differences", "crossings", "per_class")
        }
        return {
            "models": list(self.table),
            "best": self.best,
            **tables,
            "protocol": self._first.protocol.to_dict(),
        }

    def plot(self, ax: Any = None, *, name: Any = None) -> Any:
        """The models' curves, pooled or of one class."""
        from boxscore.report.curve_plots import plot_curves

        if name is None:
            return plot_curves(self.curves, ax)
        return plot_curves(
            {model: r.curve(name, iou=self.iou) for model, r in self.results.items()}, ax
        )

    def report(self, path: PathLike, **options: Any) -> None:
        from boxscore.report.page import write_report

        write_report(self.results, path, **{"iou": self.iou, "comparison": self, **options})


def _precision_name(recall: float) -> str:
    return f"precision@recall{recall:g}"


def _knee(curve: Curve) -> dict[str, float]:
    point = chosen_or_reason(curve, {"knee": True})
    return {f"knee {name}": getattr(point, name, math.nan) for name in ("recall", "precision")}


def _heights(curve: Curve) -> Array:
    """The best precision at each recall of the grid, or 0 beyond reach."""
    heights: Array = np.append(envelope(curve.precision), 0)[curve.recall.searchsorted(RECALL_GRID)]
    return heights
