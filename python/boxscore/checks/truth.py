"""Faults in ground truth."""

from collections.abc import Iterator

import numpy as np

from boxscore import _core
from boxscore.arrays import NONE, Array
from boxscore.checks.boxes import BoxSample, corners_as_sizes
from boxscore.engine.scene import Objects, Rows
from boxscore.errors import counted
from boxscore.keys import look_up
from boxscore.masks import POLYGONS
from boxscore.protocols import Protocol
from boxscore.shapes import Shapes, box_areas
from boxscore.truth import FLAGS, NO_ID, Truth


def records(marked: Array, singular: str) -> str:
    rows = marked.nonzero()[0] if marked.dtype == bool else marked
    return f"{counted(len(rows), singular)} (first: record {rows.min()})"


def check_truth(
    truth: Truth, objects: Objects, sample: BoxSample, protocol: Protocol, threads: int
) -> Iterator[str]:
    problems = (
        *_orphans(truth),
        *_duplicates(truth, objects, protocol, threads),
        *_sizes(truth, objects.shapes, protocol),
        *_unused_fields(truth, protocol),
        *stray_polygons(objects.shapes, protocol),
    )
    yield from truth.findings
    yield from (f"{truth.source}: {problem}" for problem in problems)
    yield from corners_as_sizes(sample, truth.source, "truth_box_format")


def _orphans(truth: Truth) -> Iterator[str]:
    sides = (
        (truth.image_keys, truth.images.positions, "image_id", "images"),
        (truth.class_keys, truth.classes.positions, "category_id", "categories"),
    )
    for keys, positions, field, listing in sides:
        unlisted = look_up(keys.values, positions) == NONE
        if unlisted.any() and len(rows := unlisted[keys.codes].nonzero()[0]):
            yield (
                f"{records(rows, 'orphan annotation')} with an unlisted {field}, such as "
                f"{keys.at(rows[0])!r}, will not be evaluated. Add the id to {listing}, or "
                "remove them."
            )


def _duplicates(truth: Truth, objects: Objects, protocol: Protocol, threads: int) -> Iterator[str]:
    ids = truth.ids
    if ids is not None and not (ids[1:] > ids[:-1]).all():
        is_narrow = -(2**31) <= ids.min() <= ids.max() < 2**31
        ids = np.sort(ids.astype(np.int32) if is_narrow else ids)  # twice as fast
        repeated = ids[1:][ids[1:] == ids[:-1]].astype(np.int64)
        if len(repeated := repeated[repeated != NO_ID]):
            yield (
                f"{counted(len(repeated), 'duplicate annotation id')}, such as {repeated[0]}. Each "
                "record counts as one object, but looking one up by id is ambiguous. Renumber them."
            )
    if protocol.geometry == "box" and objects.areas is not None:
        rows = Rows(objects.groups, objects.labels, objects.areas, objects.shapes)
        if len(repeats := _core.find_repeats(rows, threads)):
            yield (
                f"{records(repeats, 'duplicate row')} with the image, class and box of an earlier "
                "one. Each counts as another object to find. Remove them."
            )


def _sizes(truth: Truth, shapes: Shapes, protocol: Protocol) -> Iterator[str]:
    boxes, areas = shapes.boxes, truth.shapes.areas
    near = boxes.T[:2] if shapes.box_format == "xyxy" else (0, 0)
    inverted = (boxes[:, 2] < near[0]) | (boxes[:, 3] < near[1])
    if inverted.any():
        yield (
            f"{records(inverted, 'object')} with a negative width or height, which nothing can "
            f"match. Check that the boxes are {shapes.box_format} (truth_box_format=)."
        )
    if areas is None or not len(areas) or len(protocol.size_ranges) == 1:
        return
    rows = (areas <= 1).nonzero()[0]
    if len(areas) > 9 and areas[0] == areas[-1] and areas.min() == areas.max():
        rows = np.arange(len(areas))
    own = box_areas(boxes[rows], shapes.box_format)
    placeholders = rows[(own > 100 * np.maximum(areas[rows], 0.04)) | (own * 2 < areas[rows] - 1)]
    if len(placeholders) > len(areas) / 100:
        yield (
            f"{records(placeholders, 'object')} with a placeholder area such as "
            f"{areas[placeholders[0]]:g}. The field is honoured, so the figures by size are "
            "wrong. Fill in the area, or leave the field out."
        )


def _unused_fields(truth: Truth, protocol: Protocol) -> Iterator[str]:
    if protocol.ignore == "count":
        # A crowd is ignored anyway, and pycocotools itself writes the field for these.
        others = FLAGS["crowd"] | FLAGS["no_keypoints"]
        flagged = truth.flags & (FLAGS["ignore"] | others) == FLAGS["ignore"]
        if flagged.any():
            yield (
                f"the ignore field of {records(flagged, 'object')} has no effect under this "
                "protocol. Set iscrowd, or evaluate with Protocol(ignore='ignore')."
            )
    if protocol.verified_only and not truth.image_labels and len(truth):
        yield (
            f"none of the {len(truth.images):,} images lists classes that it was checked for, so "
            "a prediction counts only where its class has an object. Add neg_category_ids, or "
            "pass image_labels=."
        )


def stray_polygons(shapes: Shapes, protocol: Protocol) -> Iterator[str]:
    masks = shapes.masks
    if protocol.geometry == "mask" and masks and (masks.records["form"] == POLYGONS).any():
        rows = _core.find_stray_polygons(masks)
        if len(rows := rows[masks.records["width"][rows] > 0]):
            yield (
                f"{records(rows, 'polygon')} with a vertex far outside the image. The part inside "
                "is used. Check the coordinates."
            )
