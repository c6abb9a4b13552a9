"""Faults in predictions that show in their rows."""

from collections.abc import Collection, Iterator

import numpy as np

from boxscore import _core
from boxscore.arrays import NONE, Floats
from boxscore.checks.boxes import BoxSample, corners_as_sizes, mixed_scales
from boxscore.checks.truth import check_truth, records, stray_polygons
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Groups, Rows, Scene
from boxscore.errors import counted
from boxscore.keys import Key, Keys
from boxscore.protocols import Protocol
from boxscore.shapes import box_areas
from boxscore.suppression import NMS, suppress
from boxscore.truth import Truth

SAMPLED_ROWS = 1500
MOST_SUSPECT_ROWS = 1 << 16
DUPLICATE_IOU = 0.75  # above the usual NMS thresholds


def check_scene(
    truth: Truth,
    scene: Scene,
    outcomes: Outcomes,
    sizes: Floats,
    protocol: Protocol,
    is_suppressed: bool,
    threads: int,
) -> list[str]:
    """`sizes` has the width and height of each of the scene's images."""
    rows, objects = scene.rows, scene.objects
    wanted = BoxSample(objects.groups, objects.shapes, sizes)
    found = BoxSample(rows.groups, rows.shapes, sizes)
    if np.isnan(found.sizes).all() and len(wanted.rows) >= 30:
        corners = objects.shapes.take(wanted.rows).in_format("xyxy")
        found.sizes = corners[:, 2:].max(axis=0, keepdims=True)
    problems = [*_sized_by_boxes(rows, protocol), *stray_polygons(rows.shapes, protocol)]
    if not is_suppressed and protocol.geometry == "box":
        problems += [*_repeats(scene, outcomes, threads)] or _unsuppressed(scene, threads)
    return [
        *check_truth(truth, objects, wanted, protocol, threads),
        *corners_as_sizes(found, scene.source, "box_format"),
        *mixed_scales(found, wanted, scene.source, truth.source),
        *(f"{scene.source}: {problem}" for problem in problems),
    ]


def check_classes(
    keys: Keys,
    paired: Collection[Key],
    known: Collection[Key],
    listed: bool,
    source: str,
    weights: Floats | None = None,
) -> Iterator[str]:
    """`paired` has what each of the keys' values stands for among the truth's classes.

    `weights` has how many predictions each row stands for, if not one.
    """
    unknown = np.array([key not in known for key in paired], bool)
    if not unknown.any() or not known:
        return
    numbers = [key for key in paired if isinstance(key, int)]
    shifts = [
        shift
        for shift in (1, -1)
        if len(numbers) == len(paired) and all(number + shift in known for number in numbers)
    ]
    if not listed and not unknown.all() and not (shifts and len(paired) == len(known)):
        return
    counts = np.bincount(keys.codes, weights, len(unknown)) * unknown
    if not counts.any():
        return
    remedy = (
        f"The numbering looks off by one: add {shifts[0]} to it, or pass class_offset={shifts[0]}."
        if shifts
        else "Check that both sides number or name the classes alike (names=, class_offset=)."
    )
    yield (
        f"{source}: {counted(int(counts.sum()), 'prediction')} with a category_id that the "
        "truth lacks, "
        f"such as {keys.values[counts.argmax()]!r}, cannot change AP. {remedy}"
    )


def _sized_by_boxes(rows: Rows, protocol: Protocol) -> Iterator[str]:
    extents = rows.shapes.extents
    if protocol.geometry != "mask" or len(protocol.size_ranges) == 1 or extents is None:
        return
    by_box = box_areas(rows.shapes.boxes[:100], rows.shapes.box_format)
    is_by_box = rows.areas is None or (rows.areas[:100] == by_box).all()
    if is_by_box and (extents[:100, 0] != by_box).any():
        yield (
            f"the {counted(len(rows.scores), 'mask')} come with boxes, so their area is that of "
            "the box, as in pycocotools. This moves APs, APm and APl. Remove bbox to size them "
            "by their pixels."
        )


def _sample(groups: Groups, rows: int) -> Groups:
    """Whole images with about that many rows together, or the first rows of one."""
    counts = groups.ends - groups.begins
    images = counts.nonzero()[0][:: int(counts.sum()) // rows + 1]
    begins = groups.begins[images]
    return Groups(begins, begins + np.minimum(counts[images], 2 * rows), groups.order)


def _repeats(scene: Scene, outcomes: Outcomes, threads: int) -> Iterator[str]:
    """An image that was predicted twice has its best score twice."""
    starts, scores = outcomes.prediction_starts, outcomes.scores
    counts = starts[1:] - starts[:-1]
    images = (counts > 1).nonzero()[0]
    images = images[scores[starts[images]] == scores[starts[images] + 1]]
    if not len(images):
        return
    # A sampler pads with its first images, and they land at either end.
    so_far = counts[images].cumsum()
    near_end = np.minimum(so_far - counts[images], so_far[-1] - so_far) < MOST_SUSPECT_ROWS
    rows = scene.rows._replace(groups=scene.rows.groups.select(images[near_end]))
    repeats = _core.find_repeats(rows, threads)
    if len(repeats):
        yield (
            f"{records(repeats, 'repeated prediction')} with the image, class, box and score of an "
            "earlier one. Each duplicate counts as a false positive. A distributed sampler pads "
            "with repeated images: keep each image once, or use boxscore.Evaluator."
        )


def _unsuppressed(scene: Scene, threads: int) -> list[str]:
    rows = scene.rows._replace(groups=_sample(scene.rows.groups, SAMPLED_ROWS))
    if (rows.labels.meanings == NONE).any():
        return []
    kept = suppress(rows, len(scene.classes), NMS(DUPLICATE_IOU), threads).groups
    total, left = (int((groups.ends - groups.begins).sum()) for groups in (rows.groups, kept))
    if total < 20 or left > 0.8 * total:
        return []
    return [
        f"{total - left:,} of {total:,} sampled predictions are near duplicates of a better one "
        f"(IoU above {DUPLICATE_IOU}) and count as false positives. If they are raw, from before "
        "NMS, evaluate with nms=0.6 (--nms 0.6)."
    ]
