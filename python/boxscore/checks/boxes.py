"""Boxes that are in other coordinates than they are read in."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxscore.arrays import Floats
from boxscore.engine.scene import Groups
from boxscore.shapes import Shapes

SAMPLED_IMAGES = 256
ROWS_PER_IMAGE = 4
LARGEST_SHARE = 1.5  # a normalised box may stick out of its image
SMALLEST_IMAGE = 4


class BoxSample:
    """A few boxes from each of some images."""

    def __init__(self, groups: Groups, shapes: Shapes, sizes: Floats) -> None:
        filled = (groups.ends > groups.begins).nonzero()[0]
        images = filled[:: len(filled) // SAMPLED_IMAGES + 1]
        begins = groups.begins[images].astype(np.int64)
        counts = groups.ends[images] - begins
        steps = np.arange(ROWS_PER_IMAGE)[:, None]
        distinct = steps < counts
        places = begins + steps * np.maximum(counts, ROWS_PER_IMAGE) // ROWS_PER_IMAGE
        self.rows = groups.rows_at(places[distinct])
        self.boxes, self.box_format = shapes.boxes[self.rows], shapes.box_format
        self.sizes = sizes[images[distinct.nonzero()[1]]]
        self.largest = float(self.boxes.max(initial=0))

    def example(self, marked: Any = None) -> str:
        at = 0 if marked is None else marked.argmax()
        return f"record {self.rows[at]}: [{', '.join(f'{v:g}' for v in self.boxes[at])}]"


def corners_as_sizes(sample: BoxSample, source: str, option: str) -> Iterator[str]:
    first, second = sample.boxes[:, :2], sample.boxes[:, 2:]
    if sample.box_format != "xywh" or len(first) < 3 or (second >= first).mean() < 0.98:
        return
    limits = sample.sizes * 1.05
    leaving = (first + second > limits).any(axis=1)
    if leaving.mean() > 0.15 and (second > limits).any(axis=1).mean() < leaving.mean() / 4:
        yield (
            f"{source}: {leaving.sum()} of {len(first)} sampled boxes leave their image when read "
            f"as xywh, but fit as xyxy corners ({sample.example(leaving)}). Convert them to "
            f'[x, y, width, height], or pass {option}="xyxy".'
        )


def mixed_scales(found: BoxSample, wanted: BoxSample, source: str, truth: str) -> Iterator[str]:
    for small, large, name in ((found, wanted, source), (wanted, found, truth)):
        if 0 < small.largest <= LARGEST_SHARE and large.largest > SMALLEST_IMAGE:
            yield (
                f"{name}: all {len(small.rows)} sampled boxes lie within one pixel "
                f"({small.example()}), so they look normalised while the other side is in pixels. "
                "Multiply them by the image size, or read them with normalized=True."
            )
