"""The columns of `cocoGt` and `cocoDt`, from wherever their truth now lies."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import INDEX, NONE, Array, Indices, starts_of
from boxscore.catalog import Images
from boxscore.compat.coco import COCO, is_overridden
from boxscore.compat.params import Grid
from boxscore.compat.snapshots import DataSetSnapshot, Snapshot
from boxscore.engine.geometries import object_shapes, prediction_shapes
from boxscore.engine.scene import COVERING, IGNORED, REUSABLE, Coded, Groups, roles_of, sizes_of
from boxscore.errors import InputError, located
from boxscore.formats import coco
from boxscore.formats.options import ReadOptions
from boxscore.formats.records import Record
from boxscore.keys import Keys, as_keys, look_up, positions_of
from boxscore.masks import rectangles
from boxscore.predictions import Predictions
from boxscore.shapes import Shapes
from boxscore.truth import Truth


class Side:
    def __init__(
        self, columns: Any, shapes: Shapes, records: list[Record] | None, threads: int
    ) -> None:
        self.columns, self.shapes, self.records = columns, shapes, records
        self.roles: Array = np.zeros(0, np.uint8)
        self._threads = threads

    @classmethod
    def of(
        cls, columns: Any, images: Images, grid: Grid, records: list[Record] | None, threads: int
    ) -> "Side":
        protocol = grid.protocol
        sizes = sizes_of(Coded.among(columns.image_keys, images.positions), images.sizes)
        if isinstance(columns, Truth):
            side = cls(columns, object_shapes(columns, protocol, sizes, threads), records, threads)
            side.roles = roles_of(columns.flags, side.shapes, protocol)
            return side
        if protocol.geometry == "mask" and columns.shapes.masks is None and not columns.boxless:
            masks = rectangles(columns.shapes.in_format("xywh"))
            columns = columns.replaced(shapes=columns.shapes._replace(masks=masks), format="coco")
        return cls(columns, prediction_shapes(columns, protocol, sizes, threads), records, threads)

    @cached_property
    def _by_own_images(self) -> tuple[dict[Any, int], Groups]:
        """So that a batch costs no more than its own size. The last group is empty."""
        codes, ids = self.columns.image_keys
        return positions_of(ids), Groups.of(
            Coded.plain(codes, len(ids)), len(ids) + 1, self._threads
        )

    def chosen(self, grid: Grid) -> tuple[Groups, Coded]:
        """The rows of the grid's images, and their classes."""
        keys = self.columns.image_keys
        if len(grid.images) >= len(keys.values):
            groups = Groups.of(Coded.among(keys, grid.positions), len(grid.images), self._threads)
        else:
            positions, groups = self._by_own_images
            groups = groups.select(np.minimum(look_up(grid.images, positions), len(positions)))
        labels = Coded.among(self.columns.class_keys, grid.categories)
        if grid.by_class:
            return groups, labels
        pooled = np.where(labels.meanings == NONE, NONE, 0).astype(INDEX)
        return ordered(groups, labels)[0], Coded(labels.codes, pooled)

    def ids(self, rows: Indices) -> tuple[list[Any], Array]:
        """The annotations' ids, and the numbers that stand for them in a match. None is 0."""
        if self.records is not None:
            ids = [self.records[row].get("id", row + 1) for row in rows.tolist()]
        else:
            own = getattr(self.columns, "ids", ())
            ids = (own[rows] if len(own) else rows + 1).tolist()
        try:
            marks = np.array(ids, np.float64)
        except (TypeError, ValueError):
            marks = rows + 1.0
        return ids, np.where(marks == 0, np.finfo(np.float64).tiny, marks)


def ordered(groups: Groups, labels: Coded, scores: Array | None = None) -> tuple[Groups, Array]:
    """Each image's rows by class and then by falling score, and each one's image and class."""
    counts = groups.ends - groups.begins
    rows = _core.list_rows(groups).astype(INDEX)
    cells = np.repeat(np.arange(len(counts), dtype=np.int64) << 32, counts) | labels.at(rows)
    order = np.lexsort((cells,) if scores is None else (-scores[rows], cells))
    starts = starts_of(counts)
    return Groups(starts[:-1], starts[1:], rows[order]), cells[order]


def _snapshot_of(source: Any) -> Snapshot | None:
    if not isinstance(source, COCO) or is_overridden(source, COCO, "getAnnIds", "loadAnns"):
        return None
    return source._untouched


def chosen_records(source: Any, grid: Grid) -> list[Record]:
    if not grid.images:
        return []
    if isinstance(source, COCO) and not is_overridden(source, COCO, "getAnnIds", "loadAnns"):
        records = list(chain.from_iterable(filter(None, map(source.imgToAnns.get, grid.images))))
    else:
        records = source.loadAnns(source.getAnnIds(imgIds=grid.images))
    wanted = grid.categories
    if source.cats.keys() <= wanted.keys():
        return records
    return [record for record in records if record.get("category_id") in wanted]


def image_columns(truth: Any, grid: Grid) -> tuple[Images, Any]:
    """The images' sizes, and the classes that they were checked for."""
    snapshot = getattr(truth, "_untouched", None)
    if isinstance(snapshot, DataSetSnapshot):
        columns = snapshot.columns("box")
        if grid.images == columns.images.ids:
            grid.positions = columns.images.positions
        return columns.images, columns.image_labels
    with located("images"):
        read = _core.read_images(list(filter(None, map(truth.imgs.get, grid.images))))
    return coco.images_of(read, []) or Images([]), coco.image_labels_of(read)


def _read(records: list[Record], scored: bool, grid: Grid, source: str) -> Annotations:
    options = ReadOptions(scored, 1, geometry=grid.protocol.geometry, stated_areas=True)
    with located(source):
        columns = coco.read_records(records, coco.Wanted.of(options))
        return coco.build(coco.Content(columns), options, source)


def side_of(source: Any, scored: bool, images: Images, grid: Grid, threads: int) -> Side:
    name = getattr(source, "_source", None) or ("cocoDt" if scored else "cocoGt")
    snapshot = _snapshot_of(source)
    if snapshot is not None and isinstance(snapshot, DataSetSnapshot) != scored:
        # Polygons take their size from `images`, which may be those of one batch.
        if grid.protocol not in snapshot.sides or (scored and grid.protocol.geometry == "mask"):
            columns = snapshot.columns(grid.protocol.geometry)
            snapshot.sides[grid.protocol] = Side.of(columns, images, grid, None, threads)
        cached: Side = snapshot.sides[grid.protocol]
        return cached
    records = chosen_records(source, grid)
    try:
        columns = _read(records, scored, grid, f"{name} (counting by imgIds)")
    except InputError:
        _read(source.dataset.get("annotations", []), scored, grid, name)  # finds the true number
        raise
    return Side.of(columns, images, grid, records, threads)


def side_of_cells(
    cells: Mapping[Any, list[Record]], scored: bool, images: Images | None, grid: Grid, threads: int
) -> Side:
    """From `_gts` or `_dts`. Without `images` the shapes are not read, and may be anything."""
    name = "_dts" if scored else "_gts"
    filled = {cell: records for cell, records in cells.items() if records}
    records, counts = list(chain.from_iterable(filled.values())), list(map(len, filled.values()))
    keys = {}
    for part, field in enumerate(("image_keys", "class_keys")):
        codes, values = as_keys([cell[part] for cell in filled], name)
        keys[field] = Keys(np.repeat(codes, counts), values)

    def numbers(field: str, default: Any = None) -> Array:
        values = np.array([record.get(field, default) for record in records], np.float64)
        if np.isnan(values).any():
            raise InputError(f"{name}: {field}: expected a number in every record")
        return values

    if images is not None:
        columns = _read(records, scored, grid, name).replaced(**keys)
        side = Side.of(columns, images, grid, records, threads)
    else:
        shapes = Shapes(np.zeros((len(records), 4)), "xywh", numbers("area"))
        columns = Predictions.assemble(
            source=name, scores=numbers("score") if scored else None, **keys
        )
        side = Side(columns, shapes, records, threads)
    if not scored:
        crowd, ignored = numbers("iscrowd", 0) != 0, numbers("ignore", 0) != 0
        side.roles = (crowd * (REUSABLE | COVERING) + ignored * IGNORED).astype(np.uint8)
    return side


def prepare_records(source: Any, records: list[Record], scored: bool, grid: Grid) -> None:
    """Leaves in the dicts what pycocotools' `_prepare` and `evaluateImg` do."""
    geometry, (low, high) = grid.protocol.geometry, grid.bounds[-1]
    for record in records if geometry == "mask" else ():
        record["segmentation"] = source.annToRLE(record)
    for record in () if scored else records:
        ignored = record.get("iscrowd", False)
        if geometry == "keypoints":
            labelled = record.get("num_keypoints", any(record.get("keypoints", ())[2::3]))
            ignored = labelled == 0 or ignored
        record["ignore"] = ignored
        record["_ignore"] = int(bool(ignored) or not low <= (record.get("area") or 0) <= high)
