"""How thresholds, size ranges and caps are packed into bits and small numbers."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from boxscore import _core
from boxscore.arrays import Array
from boxscore.errors import InputError
from boxscore.protocols import Protocol


class Layout:
    """A threshold and a size range make a lane; a size cell and a cap level make a kind.

    See cpp/engine/lanes.hpp and cpp/engine/outcomes.hpp.
    """

    def __init__(
        self, threshold_count: int, ranges: Sequence[Sequence[float]], caps: Sequence[int]
    ) -> None:
        self.threshold_count, self.range_count = threshold_count, len(ranges)
        self.caps = np.array(caps, np.int64)
        self.level_count = len(caps) + 1
        bounds = sorted({float(bound) for pair in ranges for bound in pair if math.isfinite(bound)})
        self.bounds = np.array(bounds, np.float64)
        self.cell_count = 2 * len(bounds) + 2
        if self.cell_count * self.level_count > 2**16:
            raise InputError("there are too many size ranges and caps together")
        cell_of = {bound: 2 * position + 1 for position, bound in enumerate(bounds)}
        cell_of.update({-math.inf: 0, math.inf: 2 * len(bounds)})
        self.in_range = np.zeros((self.cell_count, len(ranges)), np.uint8)
        for number, (low, high) in enumerate(ranges):
            self.in_range[cell_of[low] : cell_of[high] + 1, number] = 1
        self.words = _core.lane(self, 0, 0)[2]

    def lane_of(self, masks: Array, threshold: int, size_range: int) -> Array:
        """One lane of a column of bit masks."""
        word, bit, words = _core.lane(self, threshold, size_range)
        lane: Array = masks[word::words] & np.uint64(1 << bit) != 0
        return lane

    def counted_kinds(self, size_range: int, level: int) -> Array:
        """Marks the kinds that are in a size range and at or under a level."""
        counted = np.tile(self.in_range[:, size_range] != 0, self.level_count)
        counted[(level + 1) * self.cell_count :] = False
        return counted


@lru_cache(maxsize=16)
def layout_of(protocol: Protocol) -> Layout:
    ranges = [bounds for _, *bounds in protocol.size_ranges]
    layout = Layout(len(protocol.iou), ranges, protocol.max_detections)
    if protocol.cap_per == "dataset":
        layout.caps = layout.caps[:0]  # the levels are set once all images are in
    return layout
