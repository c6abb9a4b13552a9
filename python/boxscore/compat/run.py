"""One evaluation on a grid, and pycocotools' views of it: `ious` and `evalImgs`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import NONE, Array, firsts, starts_of, to_floats
from boxscore.catalog import Classes, Images
from boxscore.checks.outcomes import check_outcomes
from boxscore.checks.predictions import check_classes, check_scene
from boxscore.compat.params import Grid
from boxscore.compat.sides import Side, ordered
from boxscore.engine.accumulation import objects_exceed
from boxscore.engine.geometries import similarity
from boxscore.engine.matching import Rules, match
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Groups, Notes, Objects, Rows, Scene
from boxscore.errors import InputError, located
from boxscore.keys import look_up
from boxscore.truth import ImageLabels


class Run:
    """A cell is an image and a class. `noted` makes the evaluation federated, as LVIS's is."""

    def __init__(
        self, grid: Grid, truth: Side, results: Side, noted: ImageLabels | None, threads: int
    ) -> None:
        self.grid, self.truth, self.results, self.threads = grid, truth, results, threads
        notes = noted and Notes.of(noted, grid.positions, grid.categories, threads)
        self.rows = Rows(*results.chosen(grid), results.columns.scores, results.shapes)
        self.objects = Objects(
            *truth.chosen(grid), len(grid.classes), truth.shapes, truth.roles, notes
        )
        self.outcomes: Outcomes

    def match(self, ious: Mapping[Any, Any] | None = None) -> "Run":
        """By the geometry, or by a matrix for each cell."""
        grid, rows = self.grid, self.rows
        if ious is None:
            geometry = similarity(rows.shapes, self.objects.shapes, grid.protocol)
        else:
            rows, geometry = self._ranked[0], self._given(ious)
        rules = Rules.of(grid.protocol, grid.thresholds)
        rules = rules._replace(verified_only=self.objects.notes is not None)
        with located(self.results.columns.source):
            self.outcomes = match(
                rows, self.objects, geometry, grid.layout(), rules, True, self.threads
            )
        return self

    def findings(self, images: Images, categories: Any) -> Iterator[str]:
        grid, source, outcomes = self.grid, self.results.columns.source, self.outcomes
        keys, protocol = self.results.columns.class_keys, grid.protocol
        yield from check_classes(keys, keys.values, categories, True, source)
        sizes = images.sizes
        if grid.images != images.ids:
            padded = np.vstack([sizes, [[np.nan] * 2]])
            sizes = padded.take(look_up(grid.images, images.positions), axis=0, mode="clip")
        scene = Scene(self.rows, self.objects, grid.images, Classes(grid.classes), source)
        yield from check_scene(
            self.truth.columns, scene, outcomes, sizes, protocol, False, self.threads
        )
        yield from check_outcomes(outcomes, grid.images, source)
        if most := objects_exceed(outcomes, grid.caps[-1], "class"):
            yield (
                f"{self.truth.columns.source}: an image has {most:,} objects of one class, but "
                f"maxDets is {grid.caps[-1]}, so even a perfect detector cannot find them all. "
                "Raise params.maxDets."
            )

    @cached_property
    def _ranked(self) -> tuple[Rows, list[tuple[Any, ...]]]:
        """The predictions under the cap, cell after cell by falling score; and for each cell that
        has both sides its key, its first place, and its numbers of predictions and objects."""
        groups, cells = ordered(self.rows.groups, self.rows.labels, self.rows.scores)
        places = np.arange(len(cells))
        ranks = places - np.maximum.accumulate(np.where(firsts(cells), places, 0))
        kept = (ranks < self.grid.caps[-1]) & (cells & NONE != NONE)
        cells = cells[kept]
        starts = starts_of(np.bincount(cells >> 32, minlength=len(self.grid.images)))
        rows = self.rows._replace(groups=Groups(starts[:-1], starts[1:], groups.order[kept]))

        object_cells = ordered(self.objects.groups, self.objects.labels)[1]
        begins = np.flatnonzero(firsts(object_cells))
        shared, wanted = object_cells[begins], np.diff(begins, append=len(object_cells))
        first, end = cells.searchsorted(shared), cells.searchsorted(shared, "right")
        table = np.stack([shared, first, end - first, wanted], axis=1)[end > first].tolist()
        images, classes = self.grid.images, self.grid.classes
        return rows, [((images[c >> 32], classes[c & NONE]), *rest) for c, *rest in table]

    def matrices(self) -> dict[Any, Array]:
        """For the cells that have both sides."""
        rows, cells = self._ranked
        geometry = similarity(rows.shapes, self.objects.shapes, self.grid.protocol)
        with located(self.results.columns.source):
            values = _core.find_pairs(rows, self.objects, geometry, -np.inf, self.threads)[2]
        matrices, at = {}, 0
        for key, _, found, wanted in cells:
            matrices[key] = values[at : (at := at + found * wanted)].reshape(found, wanted)
        return matrices

    def _given(self, ious: Mapping[Any, Any]) -> _core.Geometry:
        rows, cells = self._ranked
        parts, widths = [np.zeros(0)], np.zeros(len(rows.groups.order), np.int64)
        for key, first, found, wanted in cells:
            matrix = to_floats(ious[key], "ious")
            if not matrix.size:
                matrix = np.full((found, wanted), -np.inf)
            if matrix.ndim != 2 or matrix.shape[0] < found or matrix.shape[1] != wanted:
                raise InputError(f"ious[{key}]: expected shape {found, wanted}, got {matrix.shape}")
            parts.append(matrix[:found].ravel())
            widths[first : first + found] = wanted
        starts = np.empty(len(rows.scores), np.int64)
        starts[rows.groups.order] = widths.cumsum() - widths
        return _core.given_geometry(np.concatenate(parts), starts)

    def entries(self) -> list[Any]:
        """`evalImgs`: by class, then size range, then image."""
        grid, out = self.grid, self.outcomes
        cells = np.uint16(out.layout.cell_count)
        past_cap = out.kinds >= len(grid.caps) * cells
        found = out.prediction_starts, out.labels, out.kinds % cells + past_cap * cells
        wanted = out.object_starts, out.object_labels, out.object_cells
        axes = SimpleNamespace(
            images=grid.images,
            classes=grid.classes,
            ranges=grid.ranges,
            cap=grid.caps[-1],
            thresholds=grid.lanes,
        )
        return _core.write_eval_images(
            out,
            (*found, *self.results.ids(out.rows)),
            (*wanted, *self.truth.ids(out.object_rows)),
            axes,
        )
