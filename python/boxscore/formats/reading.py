"""`read_truth` and `read_predictions`: from any source to columns."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple, cast

import numpy as np

from boxscore.annotations import Annotations
from boxscore.catalog import Classes
from boxscore.errors import InputError, one_of
from boxscore.formats import coco
from boxscore.formats.options import ReadOptions
from boxscore.formats.shards import MOST_IN_MEMORY, Shard, find_shards, is_path
from boxscore.keys import Keys
from boxscore.predictions import Predictions
from boxscore.shapes import BOX_FORMATS
from boxscore.threads import thread_count
from boxscore.truth import Truth


def read_truth(
    source: Any,
    *,
    format: str | None = None,
    box_format: str | None = None,
    normalized: bool | None = None,
    columns: Any = None,
    names: Any = None,
    image_sizes: Any = None,
    split: Any = None,
    image_labels: Any = None,
    hierarchy: Any = None,
    threads: int | None = None,
) -> Truth:
    """Reads a file, folder or glob, or takes data in memory. docs/formats.md has the details.

    Args:
        source: COCO or LVIS JSON, YOLO, VOC or CVAT XML, per-image text, CSV, Parquet or NumPy
            files; or a COCO dict, a data frame, tuples, or a dict of arrays for each image.
        format: The format's name, if it is not to be recognised.
        box_format: "xyxy", "xywh" or "cxcywh", in place of the format's own.
        normalized: Whether the boxes are shares of the image's size.
        columns: The role of each column of a table, or a mapping of roles to its column names.
        names: The classes' names in the order of their numbers, or a file that lists them.
        image_sizes: A folder of images, a CSV file, a mapping, or one (width, height) for all.
        split: The part of a YOLO or VOC data set.
        image_labels: Open Images' CSV file of verified labels.
        hierarchy: The class hierarchy to expand.
        threads: By default the cores that this process may use.
    """
    inputs = Inputs(
        None,
        thread_count(threads),
        truth_format=format,
        truth_box_format=box_format,
        truth_normalized=normalized,
        truth_columns=columns,
        truth_names=names,
        image_sizes=image_sizes,
        split=split,
        image_labels=image_labels,
        hierarchy=hierarchy,
    )
    return inputs.truth(source)


def read_predictions(
    source: Any,
    *,
    format: str | None = None,
    box_format: str | None = None,
    normalized: bool | None = None,
    columns: Any = None,
    names: Any = None,
    class_offset: int | None = None,
    threads: int | None = None,
) -> Predictions:
    """Takes what `read_truth` does, and COCO results, N x 7 arrays and VOC's comp4 files.

    `class_offset` is added to the class numbers, before `names` are looked up.
    """
    inputs = Inputs(
        None, thread_count(threads), format, box_format, normalized, columns, names, class_offset
    )
    return inputs.predictions(source)


class Inputs(NamedTuple):
    """The reading options of both sides."""

    geometry: str | None
    threads: int
    format: str | None = None
    box_format: str | None = None
    normalized: bool | None = None
    columns: Any = None
    names: Any = None
    class_offset: int | None = None
    truth_format: str | None = None
    truth_box_format: str | None = None
    truth_normalized: bool | None = None
    truth_columns: Any = None
    truth_names: Any = None
    image_sizes: Any = None
    split: Any = None
    image_labels: Any = None
    hierarchy: Any = None

    def options(self, scored: bool) -> ReadOptions:
        prefix = "" if scored else "truth_"
        own = {
            n: getattr(self, prefix + n) for n in ("format", "box_format", "normalized", "columns")
        }
        if own["box_format"] is not None:
            one_of(f"{prefix}box_format", own["box_format"], BOX_FORMATS)
        shared = {"likely_box_format": self.box_format, "split": self.split}
        return ReadOptions(scored, self.threads, geometry=self.geometry, **own, **shared)

    def truth(self, source: Any) -> Truth:
        truth = cast(Truth, _read(source, self.options(scored=False), "truth"))
        numbered = not truth.classes.has_names and all(type(k) is int for k in truth.classes.ids)
        names = self.names if self.truth_names is None and numbered else self.truth_names
        if names is not None:
            classes = read_names(names)
            if absent := [key for key in truth.class_keys.values if key not in classes.positions]:
                raise InputError(
                    f"{truth.source}: class {absent[0]!r} has no name among the {len(classes)} "
                    f"given, whose ids are such as {classes.ids[:3]}; give a mapping of "
                    "ids to names"
                )
            truth = truth.replaced(classes=classes)
        others = self.image_labels, self.image_sizes, self.hierarchy
        if truth.images.paths or any(other is not None for other in others):
            truth = self._with_sidecars(truth)
        return truth

    def _with_sidecars(self, truth: Truth) -> Truth:
        from boxscore.formats import sidecars

        if self.image_labels is not None:
            truth = sidecars.with_image_labels(truth, self.image_labels, self.threads)
        if self.image_sizes is not None:
            images = sidecars.with_sizes(truth.images, self.image_sizes, self.threads)
            truth = truth.replaced(images=images)
        if truth.images.paths:
            truth = truth.replaced(images=sidecars.measured(truth.images, self.threads))
        if self.hierarchy is not None:
            truth = sidecars.expand_hierarchy(truth, self.hierarchy)
        return truth

    def predictions(self, source: Any) -> Predictions:
        return self.numbered(_read(source, self.options(scored=True), "predictions"))

    def shards(self, source: Any) -> list[Shard]:
        """Empty unless the predictions are files."""
        return find_shards(source, self.options(scored=True)) if is_path(source) else []

    def chunks(self, shard: Shard, step: int) -> Iterator[Predictions]:
        return map(self.numbered, shard.chunks(self.options(scored=True), step))

    def numbered(self, read: Annotations) -> Predictions:
        """Applies `class_offset` and `names`."""
        predictions, offset = cast(Predictions, read), self.class_offset
        codes, values = predictions.class_keys
        if offset is None and self.names is None:
            return predictions
        numbers = [key for key in values if isinstance(key, int)]
        if offset is not None:
            if not isinstance(offset, Integral) or len(numbers) < len(values):
                raise InputError(f"class_offset: {offset!r} cannot be added to {values[:3]}")
            keys = Keys(codes, [number + int(offset) for number in numbers])
            predictions = predictions.replaced(
                class_keys=keys, classes=None, numbering_is_given=True
            )
        if self.names is not None and numbers:
            classes: Classes = read_names(self.names)
            predictions = predictions.replaced(classes=classes, numbering_is_given=True)
        return predictions


def read_names(names: Any) -> Classes:
    from boxscore.formats import yolo

    return yolo.read_names(names)


def fit_memory(shards: list[Shard]) -> bool:
    return sum(shard.weight() for shard in shards) <= MOST_IN_MEMORY


def _read(source: Any, options: ReadOptions, name: str) -> Annotations:
    kind = Predictions if options.scored else Truth
    if isinstance(source, kind):
        return _reinterpreted(source, options)
    if isinstance(source, list) and source and isinstance(source[0], (kind, Shard)):
        parts: Any = [next(p.chunks(options)) if isinstance(p, Shard) else p for p in source]
        return kind.concatenate(parts)
    if is_path(source):
        return _read(find_shards(source, options), options, name)
    return _read_in_memory(source, options, name)


def _read_in_memory(source: Any, options: ReadOptions, name: str) -> Annotations:
    from boxscore.formats import batches, tables

    if type(source) is np.ndarray and not source.dtype.names:
        return tables.from_rows(source, options, name)
    if (
        hasattr(source, "as_annotations")
        and (columns := source.as_annotations(options)) is not None
    ):
        return _reinterpreted(columns, options)
    if hasattr(source, "getAnnIds"):
        return coco.from_objects(source.dataset, options._replace(stated_areas=True), name)
    if isinstance(source, Iterator) and not hasattr(source, "read"):
        source = list(source)
    if isinstance(source, Mapping) and source.keys() & {"annotations", "detections", "images"}:
        return coco.from_objects(source, options, name)
    if isinstance(source, (list, tuple)):
        if source and batches.is_per_image(source[0]):
            return batches.from_records(source, options, name)
        if not source or isinstance(source[0], Mapping) or not hasattr(source[0], "__len__"):
            return coco.from_objects(source, options, name)
        return tables.from_rows(source, options, name)
    has_fields = getattr(getattr(source, "dtype", None), "names", None)
    if isinstance(source, Mapping) or has_fields or hasattr(source, "columns"):
        return tables.from_named(source, options, name)
    if hasattr(source, "shape") or hasattr(source, "__array__"):
        return tables.from_rows(source, options, name)
    hint = "; are the two arguments swapped?" if isinstance(source, Annotations) else ""
    raise InputError(f"{name}: cannot read a {type(source).__name__}{hint}")


def _reinterpreted(read: Annotations, options: ReadOptions) -> Annotations:
    if options.box_format not in (None, read.box_format):
        read = read.replaced(shapes=read.shapes._replace(box_format=options.box_format))
    return read if options.normalized is None else read.replaced(normalized=options.normalized)
