"""The IoU of every pair of two sets of boxes."""

from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import Floats, to_boxes, to_column
from boxscore.errors import located, one_of
from boxscore.protocols import PIXELS
from boxscore.shapes import BOX_FORMATS
from boxscore.threads import thread_count


def box_iou(
    a: Any, b: Any, *, box_format: str = "xyxy", crowd: Any = None, threads: int | None = None
) -> Floats:
    """A float64 matrix of shape (len(a), len(b)).

    Where `crowd` marks a box of `b`, the value is the share of a's box that it covers.
    """
    one_of("box_format", box_format, BOX_FORMATS)
    threads = thread_count(threads)
    sides = []
    for name, values in (("a", a), ("b", b)):
        with located(name):
            boxes = to_boxes(values)
            _core.check_arrays(len(boxes), None, None, boxes, None, False, threads)
        sides.append((boxes, box_format))
    if crowd is not None:
        crowd = (to_column(crowd, "crowd", len(boxes)) != 0).view(np.uint8)
    pixels = PIXELS["coco" if box_format == "xywh" else "corners"]
    return _core.box_iou(sides[0], sides[1], crowd, pixels, threads)
