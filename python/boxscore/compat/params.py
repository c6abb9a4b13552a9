"""`Params`, and the grid of images, classes, thresholds, ranges and caps that it spans."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from boxscore.arrays import INDEX, to_floats
from boxscore.engine.layout import Layout
from boxscore.errors import InputError, one_of
from boxscore.keys import Key, as_keys, positions_of, sorted_keys
from boxscore.protocols import (
    COCO_RANGES,
    COCO_SIGMAS,
    COCO_THRESHOLDS,
    MOST_CAPS,
    MOST_RANGES,
    MOST_THRESHOLDS,
    Protocol,
)

GEOMETRIES = {"bbox": "box", "segm": "mask", "keypoints": "keypoints"}


class Params:
    def __init__(self, iouType: str = "segm") -> None:
        one_of("iouType", iouType, GEOMETRIES)
        if iouType == "keypoints":
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: Any = None

    def setDetParams(self) -> None:
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs: Any = np.array(COCO_THRESHOLDS)
        self.recThrs: Any = np.linspace(0.0, 1.0, 101)
        self.maxDets: Any = [1, 10, 100]
        self.areaRng: Any = [
            [int(low), high if high > 1e9 else int(high)] for _, low, high in COCO_RANGES
        ]
        self.areaRngLbl = [name for name, _, _ in COCO_RANGES]
        self.useCats = 1

    def setKpParams(self) -> None:
        self.setDetParams()
        self.maxDets = [20]
        del self.areaRng[1], self.areaRngLbl[1]
        self.kpt_oks_sigmas = np.array(COCO_SIGMAS)


def distinct_ids(ids: Any, field: str) -> list[Key]:
    listed = np.ravel(ids).tolist() if np.isscalar(ids) or hasattr(ids, "ndim") else list(ids)
    if set(map(type, listed)) <= {int} and len(set(listed)) == len(listed):
        return listed
    return as_keys(listed, f"params.{field}").values


def sorted_ids(ids: Any, field: str) -> list[Key]:
    return sorted_keys(distinct_ids(ids, field))


@lru_cache(maxsize=8)
def _protocol(geometry: str, sigmas: tuple[float, ...]) -> Protocol:
    return Protocol.named("coco", geometry).replace(sigmas=sigmas)


def _numbers(values: Any, field: str, most: int, width: int = 1) -> Any:
    numbers = to_floats(values, f"params.{field}").astype(np.float64)
    if not 0 < numbers.size <= most * width or numbers.size % width or np.isnan(numbers).any():
        raise InputError(f"params.{field}: expected 1 to {most} entries, got {values!r:.80}")
    return numbers.reshape(-1, width) if width > 1 else numbers.ravel()


class Grid:
    """A copy of the parameters. The engine wants thresholds and caps rising and distinct."""

    def __init__(self, params: Any, known: Any = None) -> None:
        """`known` is a list of image ids that needs no checking."""
        one_of("params.iouType", params.iouType, GEOMETRIES)
        sigmas = getattr(params, "kpt_oks_sigmas", COCO_SIGMAS)
        self.protocol = _protocol(GEOMETRIES[params.iouType], tuple(np.ravel(sigmas).tolist()))
        is_known = isinstance(params.imgIds, list) and params.imgIds == known
        self.images: list[Key] = known if is_known else distinct_ids(params.imgIds, "imgIds")
        self.categories = positions_of(distinct_ids(params.catIds, "catIds"))
        self.by_class = bool(params.useCats)
        self.classes = list(self.categories) if self.by_class else [-1]
        self.ranges = list(params.areaRng)
        self.bounds = _numbers(self.ranges, "areaRng", MOST_RANGES, width=2).tolist()

        given = _numbers(params.iouThrs, "iouThrs", MOST_THRESHOLDS).tolist()
        rising = sorted(set(given))
        self.thresholds = np.array(rising)
        self.lanes = np.array(list(map(rising.index, given)), INDEX)

        self.max_dets = [
            int(min(cap, 2**62)) for cap in _numbers(params.maxDets, "maxDets", MOST_CAPS)
        ]
        self.caps = sorted(set(self.max_dets))
        if self.caps[0] < 1:
            raise InputError(f"params.maxDets: expected numbers from 1, got {self.caps[0]}")

    @cached_property
    def positions(self) -> dict[Key, int]:
        return positions_of(self.images)

    def layout(self) -> Layout:
        return Layout(len(self.thresholds), self.bounds, self.caps)

    def key(self) -> tuple[Any, ...]:
        """Equal for grids whose outcomes are."""
        thresholds = self.thresholds[self.lanes].tolist()
        return self.images, self.classes, self.bounds, thresholds, self.max_dets
