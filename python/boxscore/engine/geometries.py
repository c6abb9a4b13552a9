"""Completes the shapes that a geometry needs, and hands them to the core as a similarity."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import Floats
from boxscore.errors import InputError, located
from boxscore.masks import ABSENT, POLYGONS, Masks
from boxscore.protocols import PIXELS, Protocol
from boxscore.shapes import Shapes, box_areas, convert_boxes

# Gives the width and height of each row's image: NaN if unknown, 0 if the row is left out.
SizesOfRows: TypeAlias = Callable[[], Floats]


def object_shapes(
    truth: Annotations, protocol: Protocol, sizes: SizesOfRows, threads: int
) -> Shapes:
    """An object without an area takes its mask's, or else its box's."""
    with located(truth.source):
        shapes = in_pixels(truth, sizes)
        given = shapes.areas
        missing = np.ones(len(truth), bool) if given is None else np.isnan(given)
        incomplete = bool(missing.any())
        shapes = _completed(shapes, truth.boxless, protocol, sizes, incomplete, threads)
        if protocol.geometry == "keypoints":
            points = _keypoints(shapes, protocol.sigmas, optional=True)
            shapes = shapes._replace(keypoints=points)
    if given is not None and not incomplete:
        return shapes
    areas = _own_areas(shapes)
    return shapes._replace(areas=areas if given is None else np.where(missing, areas, given))


def prediction_shapes(
    predictions: Annotations, protocol: Protocol, sizes: SizesOfRows, threads: int
) -> Shapes:
    """COCO results that have boxes are sized by them, even for masks, as in the reference."""
    with located(predictions.source):
        shapes = in_pixels(predictions, sizes)
        first_has_box = not len(predictions) or not np.isnan(shapes.boxes[0, 0])
        shapes = _completed(shapes, predictions.boxless, protocol, sizes, False, threads)
        if protocol.geometry == "keypoints":
            points = _keypoints(shapes, protocol.sigmas, optional=False)
            shapes = shapes._replace(keypoints=points)
    if shapes.areas is not None:
        areas = np.where(np.isnan(shapes.areas), _own_areas(shapes), shapes.areas)
        return shapes._replace(areas=areas)
    if shapes.extents is not None and (predictions.format == "columns" or not first_has_box):
        return shapes._replace(areas=_own_areas(shapes))
    return shapes


def similarity(predictions: Shapes, objects: Shapes, protocol: Protocol) -> _core.Geometry:
    if protocol.geometry == "mask":
        return _core.mask_geometry(
            predictions.masks, predictions.extents, objects.masks, objects.extents
        )
    if protocol.geometry == "keypoints":
        boxes, sigmas = np.ascontiguousarray(objects.in_format("xywh")), np.array(protocol.sigmas)
        return _core.keypoint_geometry(
            predictions.keypoints, objects.keypoints, boxes, objects.areas, sigmas
        )
    return _core.box_geometry(predictions[:2], objects[:2], PIXELS[protocol.pixels])


def sized_masks(masks: Masks, sizes: SizesOfRows) -> Masks:
    """Gives polygons the size of their image."""
    polygons = np.flatnonzero(masks.records["form"] == POLYGONS)
    if not len(polygons):
        return masks
    sides = sizes()[polygons]
    unusable = ~((sides[:, 0] < 2**32) & (sides[:, 1] < 2**32))
    if unusable.any():
        raise InputError(
            f"record {polygons[unusable][0]}: segmentation: a polygon needs its image's width and "
            "height, which are missing or past the limit of 4,294,967,294 pixels"
        )
    records = masks.records.copy()
    records["width"][polygons], records["height"][polygons] = sides.T
    return Masks(records, masks.data)


def in_pixels(rows: Annotations, sizes: SizesOfRows) -> Shapes:
    if not rows.normalized:
        return rows.shapes
    sides = sizes()
    return rows.shapes._replace(boxes=rows.boxes * np.hstack([sides, sides]))


def _own_areas(shapes: Shapes) -> Floats:
    areas = box_areas(shapes.boxes, shapes.box_format)
    if shapes.masks is None or shapes.extents is None:
        return areas
    return np.where(shapes.masks.records["form"] != ABSENT, shapes.extents[:, 0], areas)


def _completed(
    shapes: Shapes,
    boxless: int,
    protocol: Protocol,
    sizes: SizesOfRows,
    needs_areas: bool,
    threads: int,
) -> Shapes:
    """Measures the masks if they are needed, and gives every row a box."""
    rows = len(shapes.boxes)
    if protocol.geometry == "mask":
        if shapes.masks is None and not rows:
            shapes = shapes._replace(masks=Masks.from_core(*_core.read_masks([])))
        forms = np.zeros(rows) if shapes.masks is None else shapes.masks.records["form"]
        _require(forms != ABSENT, "segmentation: missing, and masks are being evaluated")
    outlines = None
    if shapes.masks is not None and (protocol.geometry == "mask" or boxless or needs_areas):
        masks = sized_masks(shapes.masks, sizes)
        extents, outlines = _core.measure_masks(masks, boxless > 0, threads)
        shapes = shapes._replace(masks=masks, extents=extents.reshape(-1, 3))
    if not boxless:
        return shapes
    if outlines is None and shapes.keypoints is not None and shapes.keypoints.size:
        outlines = _core.keypoint_boxes(shapes.keypoints, shapes.keypoints.shape[1] // 3, threads)
    boxes = shapes.boxes
    if outlines is not None and boxless == rows:
        shapes = shapes._replace(boxes=outlines.reshape(-1, 4), box_format="xywh")
    elif outlines is not None:
        outlines = convert_boxes(outlines.reshape(-1, 4), "xywh", shapes.box_format)
        shapes = shapes._replace(boxes=np.where(np.isnan(boxes), outlines, boxes))
    _require(np.isfinite(shapes.boxes[:, 0]), "bbox: missing")
    return shapes


def _keypoints(shapes: Shapes, sigmas: Sequence[float], optional: bool) -> Floats:
    """The reader leaves NaN in a row without points, and infinity in one of another length."""
    points, width = shapes.keypoints, 3 * len(sigmas)
    if not len(shapes.boxes):
        return np.zeros((0, width))
    if points is None:
        raise InputError("record 0: keypoints: missing, and keypoints are being evaluated")
    if points.shape[1] != width:
        raise InputError(
            f"keypoints: the records have {points.shape[1] / 3:g} points, but there are "
            f"{len(sigmas)} sigmas; set sigmas= (params.kpt_oks_sigmas) to one for each point"
        )
    if np.isfinite(points[:, 0]).all():
        return points
    _require(~np.isinf(points[:, 0]), f"keypoints: expected 3 for each of {len(sigmas)} sigmas")
    _require(optional | ~np.isnan(points[:, 0]), "keypoints: missing")
    return np.where(np.isnan(points), 0.0, points)


def _require(holds: Floats, problem: str) -> None:
    if not holds.all():
        raise InputError(f"record {holds.argmin()}: {problem}")
