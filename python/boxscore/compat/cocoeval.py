"""`pycocotools.cocoeval`."""

import copy
import time
from collections import defaultdict
from itertools import product
from typing import Any, NamedTuple

from boxscore.compat import mask as maskUtils
from boxscore.compat import summary, totals
from boxscore.compat.coco import is_overridden
from boxscore.compat.params import Grid, Params, sorted_ids
from boxscore.compat.run import Run
from boxscore.compat.sides import (
    chosen_records,
    image_columns,
    prepare_records,
    side_of,
    side_of_cells,
)
from boxscore.compat.snapshots import DataSetSnapshot
from boxscore.errors import InputError, warn
from boxscore.text import printable
from boxscore.threads import thread_count

__all__ = ["COCOeval", "Params", "maskUtils"]


class Prepared(NamedTuple):
    truth: Any
    results: Any
    grid: Grid


class Batch(NamedTuple):
    """The answers to a caller's loop over `evaluateImg`, computed at its first call."""

    ious: Any
    cap: int
    ranges: list[Any]
    images: dict[Any, int]
    classes: dict[Any, int]
    matrices: dict[Any, Any]  # as they were then
    entries: list[Any]


class COCOeval:
    """`_gts`, `_dts`, `ious`, `evalImgs` and `eval` are built on first use, then obeyed."""

    evalImgs: Any
    ious: Any
    _gts: Any
    _dts: Any
    _prepared: Prepared | None = None
    _run: Run | None = None  # of the prepared sides, before anyone saw their cells
    _matched: Run | None = None
    _matrices: dict[Any, Any] | None = None
    _batch: Batch | None = None
    _totals: totals.Totals | None = None
    _image_ids: list[Any] | None = None  # sorted and distinct; spares checking them again
    _is_checked = False
    _is_federated = False

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.evalImgs, self._gts, self._dts = (
            defaultdict(list),
            defaultdict(list),
            defaultdict(list),
        )
        self.eval: dict[str, Any] = {}
        self.params = Params(iouType or "segm")
        self._paramsEval: Any = {}
        self.stats: Any = []
        self.ious = {}
        if cocoGt is not None:
            ids, snapshot = cocoGt.getImgIds(), getattr(cocoGt, "_untouched", None)
            if isinstance(snapshot, DataSetSnapshot) and ids == snapshot.image_ids:
                self._image_ids = snapshot.columns("box").images.ids
            else:
                self._image_ids = sorted_ids(ids, "imgIds")
            self.params.imgIds = list(self._image_ids)
            self.params.catIds = sorted_ids(cocoGt.getCatIds(), "catIds")

    def _print(self, text: str) -> None:
        print(text)

    def __getattr__(self, name: str) -> Any:
        if name in ("_gts", "_dts") and self._prepared is not None:
            *sources, grid = self._prepared
            scored = name == "_dts"
            records = chosen_records(sources[scored], grid)
            prepare_records(sources[scored], records, scored, grid)
            value: Any = defaultdict(list)
            for record in records:
                if record["category_id"] in grid.categories or not grid.by_class:
                    value[record["image_id"], record["category_id"]].append(record)
        elif name == "ious" and self._matched is not None:
            grid = self._matched.grid
            value = {cell: [] for cell in product(grid.images, grid.classes)}
            value.update(self._matched.matrices())
        elif name == "evalImgs" and self._matched is not None:
            value = self._matched.entries()
        elif name == "eval" and self._totals is not None:
            value = self._totals.as_dict()
        else:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        setattr(self, name, value)
        return value

    def _prepare(self) -> None:
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("COCOeval needs both cocoGt and cocoDt")
        self._prepared = Prepared(self.cocoGt, self.cocoDt, Grid(self.params, self._image_ids))
        self._run = self._matrices = self._batch = None
        self._forget("_gts", "_dts")
        self.evalImgs, self.eval = defaultdict(list), {}

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    def _shows_cells(self) -> bool:
        return "_gts" in vars(self) or "_dts" in vars(self)

    def _new_run(self, grid: Grid, with_shapes: bool, one_image: bool = False) -> Run:
        threads = thread_count()
        images, noted = image_columns(self.cocoGt, grid)
        noted = noted if self._is_federated else None
        if self._prepared is not None and not self._shows_cells():
            truth = side_of(self._prepared.truth, False, images, grid, threads)
            results = side_of(self._prepared.results, True, images, grid, threads)
            return Run(grid, truth, results, noted, threads)
        sides = []
        for cells, scored in ((self._gts, False), (self._dts, True)):
            if one_image:
                cells = {key: cells.get(key) for key in product(grid.images, grid.categories)}
            sides.append(
                side_of_cells(cells, scored, images if with_shapes else None, grid, threads)
            )
        return Run(grid, sides[0], sides[1], noted, threads)

    def _whole_run(self, with_shapes: bool) -> Run:
        if self._prepared is None or self._shows_cells():
            return self._new_run(Grid(self.params), with_shapes)
        self._run = self._run or self._new_run(self._prepared.grid, True)
        return self._run

    def _cell_run(self, image: Any, label: Any, with_shapes: bool, **changes: Any) -> Run:
        params = copy.copy(self.params)
        vars(params).update(changes, imgIds=[image])
        if params.useCats:
            params.catIds = [label]
        return self._new_run(Grid(params), with_shapes, one_image=True)

    def evaluate(self) -> None:
        start = time.time()
        self._print("Running per image evaluation...")
        p = self.params
        if p.useSegm is not None:
            p.iouType = "segm" if p.useSegm == 1 else "bbox"
            self._print(f"useSegm (deprecated) is not None. Running {p.iouType} evaluation")
        self._print(f"Evaluate annotation type *{p.iouType}*")
        if not isinstance(p.imgIds, list) or p.imgIds != self._image_ids:
            self._image_ids = sorted_ids(p.imgIds, "imgIds")
        p.imgIds, p.maxDets = list(self._image_ids or ()), sorted(p.maxDets)
        if p.useCats:
            p.catIds = sorted_ids(p.catIds, "catIds")
        before = dict(vars(self))
        try:
            self._prepare()
            self._match()
        except BaseException:
            self.__dict__ = before
            raise
        self._paramsEval = _copied(self.params)
        self._print(f"DONE (t={time.time() - start:0.2f}s).")

    def _match(self) -> None:
        p = self.params
        self._matrices = self._batch = None
        compute = "computeOks" if p.iouType == "keypoints" else "computeIoU"
        if not is_overridden(self, COCOeval, compute, "evaluateImg"):
            self._matched = run = self._whole_run(True).match()
            self._forget("ious", "evalImgs")
            if not self._shows_cells():
                self._check(run)
                prepare_records(self.cocoGt, run.truth.records or [], False, run.grid)
                prepare_records(self.cocoDt, run.results.records or [], True, run.grid)
            return
        classes = p.catIds if p.useCats else [-1]
        self.ious = {cell: getattr(self, compute)(*cell) for cell in product(p.imgIds, classes)}
        if is_overridden(self, COCOeval, "evaluateImg"):
            cells = product(classes, p.areaRng, p.imgIds)
            self.evalImgs = [self.evaluateImg(i, c, sizes, p.maxDets[-1]) for c, sizes, i in cells]
        else:
            self._matched = self._whole_run(False).match(self.ious)
            self._forget("evalImgs")

    def _check(self, run: Run) -> None:
        """Once, since a loop over batches or classes would repeat the same findings."""
        if not self._is_checked:
            self._is_checked = True
            images, _ = image_columns(self.cocoGt, run.grid)
            warn(map(printable, run.findings(images, self.cocoGt.cats)))

    def _matrix(self, image: Any, label: Any, method: str) -> Any:
        if self._matrices is None:
            # An override may edit each cell just before it calls this.
            if self._shows_cells() and is_overridden(self, COCOeval, method):
                return self._cell_run(image, label, True).matrices().get((image, label), [])
            self._matrices = self._whole_run(True).matrices()
        return self._matrices.get((image, label), [])

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        return self._matrix(imgId, catId, "computeIoU")

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        return self._matrix(imgId, catId, "computeOks")

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Any:
        batch = self._batch
        if batch is None or batch.ious is not self.ious:
            batch = self._batch = self._new_batch()
        if batch is not None and maxDet == batch.cap:
            try:
                row = batch.classes[catId] * len(batch.ranges) + batch.ranges.index(aRng)
                entry = batch.entries[row * len(batch.images) + batch.images[imgId]]
                if entry is None or batch.matrices[imgId, catId] is self.ious[imgId, catId]:
                    return entry
            except (KeyError, ValueError):
                pass  # not on the grid
        run = self._cell_run(imgId, catId, False, areaRng=[aRng], maxDets=[maxDet])
        return run.match(self.ious).entries()[0]

    def _new_batch(self) -> Batch | None:
        p = self.params
        is_partial = len(self.ious) < len(p.imgIds) * (len(p.catIds) if p.useCats else 1)
        if is_partial or (self._shows_cells() and is_overridden(self, COCOeval, "evaluateImg")):
            return None
        run = copy.copy(self._whole_run(False)).match(self.ious)
        grid = run.grid
        places = ({key: at for at, key in enumerate(keys)} for keys in (grid.images, grid.classes))
        return Batch(
            self.ious,
            grid.caps[-1],
            grid.ranges,
            next(places),
            next(places),
            dict(self.ious),
            run.entries(),
        )

    def accumulate(self, p: Any = None) -> None:
        start = time.time()
        self._print("Accumulating evaluation results...")
        p = self.params if p is None else p
        if not self._paramsEval:
            raise InputError("Please run evaluate() first")
        grid, threads = Grid(p, self._image_ids), thread_count()
        run = None if "evalImgs" in vars(self) else self._matched
        if run is not None and run.grid.key() == grid.key():
            self._totals = totals.Totals.of_outcomes(run.outcomes, grid, p, threads)
        else:
            self._totals = totals.Totals.of_entries(
                self.evalImgs, self._paramsEval, grid, p, threads
            )
        self._forget("eval")
        if not p.useCats:
            p.catIds = [-1]
        self._print(f"DONE (t={time.time() - start:0.2f}s).")

    def _summary_rows(self) -> list[Any]:
        return summary.rows_of(self.params, 100)

    def summarize(self) -> None:
        self.stats = summary.summarize(
            self._cells(), self.params, self._summary_rows(), self._print
        )

    def _cells(self) -> summary.Cells:
        if "eval" not in vars(self) and self._totals is not None:
            return self._totals
        if not self.eval:
            raise InputError("Please run accumulate() first")
        return summary.cells_of(self.eval)

    def __str__(self) -> str:
        if not vars(self).get("eval", True):
            return repr(self)
        lines: list[str] = []
        summary.summarize(self._cells(), self.params, self._summary_rows(), lines.append)
        return "\n".join(lines)


def _copied(params: Any) -> Any:
    """As deepcopy, which is slow over long lists of ids."""
    return copy.deepcopy(
        params, {id(ids): copy.copy(ids) for ids in (params.imgIds, params.catIds)}
    )
