"""The rules of an evaluation, as data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore.errors import InputError, one_of
from boxscore.interpolation import INTERPOLATIONS
from boxscore.keys import Key

MOST_THRESHOLDS = 1000
MOST_RANGES = MOST_CAPS = 100


class Pixels(NamedTuple):
    """The arithmetic of box IoU. Mirrors Convention in cpp/geometry/box.hpp."""

    from_sizes: bool = False
    pad: float = 0.0
    epsilon: float = 0.0
    float32: bool = False


PIXELS = {
    "coco": Pixels(from_sizes=True),
    "corners": Pixels(),
    "inclusive": Pixels(pad=1.0),
    "float32": Pixels(epsilon=1e-7, float32=True),
}

# What a flag does to an object.
TREATMENTS = {
    "count": "an ordinary object",
    "drop": "as if it were not there",
    "ignore": "not counted; the one prediction that takes it is excused",
    "excuse": "not counted; every prediction that matches it is excused",
    "cover": "not counted; every prediction that lies inside it is excused",
    "pool": "counted once; the best prediction inside it is a hit and the others are excused",
}
TREATED_FLAGS = ("group_of", "difficult", "ignore", "crowd")  # a later one prevails

COCO_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
COCO_RANGES = (
    ("all", 0.0, 1e10),
    ("small", 0.0, 32.0**2),
    ("medium", 32.0**2, 96.0**2),
    ("large", 96.0**2, 1e10),
)
ANY_SIZE = (("all", -math.inf, math.inf),)
_SIGMAS = (26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89)
COCO_SIGMAS = tuple(sigma / 100 / 10 for sigma in _SIGMAS)


@dataclass(frozen=True)
class Protocol:
    """The defaults are COCO's. docs/protocols.md describes each field."""

    name: str = "custom"
    iou: tuple[float, ...] = COCO_THRESHOLDS
    class_iou: tuple[tuple[Key, float], ...] = ()
    interpolation: str = "101"
    size_ranges: tuple[tuple[str, float, float], ...] = COCO_RANGES
    max_detections: tuple[int, ...] = (1, 10, 100)
    cap_per: str = "class"
    uncapped: bool = False
    matching: str = "best_free"
    iou_ties: str = "last"
    pixels: str = "coco"
    crowd: str = "cover"
    ignore: str = "count"
    difficult: str = "count"
    group_of: str = "count"
    verified_only: bool = False
    drop_empty: str = "none"
    score_floor: float = -math.inf
    precision_epsilon: float = 2.0**-52
    sigmas: tuple[float, ...] = COCO_SIGMAS
    geometry: str = "box"

    def __post_init__(self) -> None:
        iou: Any = self.iou
        class_iou = self.class_iou
        if isinstance(iou, Mapping):
            iou, class_iou = (0.5,), tuple(iou.items())
        tidy = {
            "iou": tuple(sorted(set(_thresholds(iou)))),
            "class_iou": tuple((key, *_thresholds(t)) for key, t in dict(class_iou).items()),
            "interpolation": str(self.interpolation),
            "size_ranges": _size_ranges(self.size_ranges),
            "max_detections": _caps(self.max_detections),
            "sigmas": tuple(np.asarray(self.sigmas, float).ravel().tolist()),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        if any(len(pair) != 2 for pair in self.class_iou) or (class_iou and len(self.iou) > 1):
            raise InputError("iou: with a threshold for each class, each has just one")
        if not self.sigmas or not all(0 < sigma < math.inf for sigma in self.sigmas):
            raise InputError("sigmas: expected a positive number for each keypoint")
        choices: dict[str, Any] = {
            "interpolation": INTERPOLATIONS,
            "cap_per": ("class", "image", "dataset"),
            "matching": ("best_free", "best_only"),
            "iou_ties": ("first", "last"),
            "pixels": PIXELS,
            "drop_empty": ("none", "predictions", "all"),
            "geometry": ("box", "mask", "keypoints"),
            **dict.fromkeys(TREATED_FLAGS, TREATMENTS),
        }
        for name, allowed in choices.items():
            one_of(name, getattr(self, name), allowed)

    @staticmethod
    def named(name: str, geometry: str = "box") -> "Protocol":
        """One of the standard protocols."""
        name = name.lower() if isinstance(name, str) else name
        one_of("protocol", name, STANDARD)
        if (name, geometry) == ("coco", "keypoints"):
            return _COCO_KEYPOINTS
        return STANDARD[name].replace(geometry=geometry)

    def replace(self, **changes: Any) -> "Protocol":
        if all(getattr(self, name, None) is value for name, value in changes.items()):
            return self
        return dataclasses.replace(self, **changes)

    @property
    def cap(self) -> int | None:
        """The most predictions that AP counts, for each `cap_per`."""
        return None if self.uncapped or not self.max_detections else self.max_detections[-1]

    @property
    def differences(self) -> list[str]:
        """The fields that differ from those of the standard protocol of the same name."""
        if self.name not in STANDARD:
            return ["name"]
        standard = vars(Protocol.named(self.name, self.geometry))
        return [name for name, value in vars(self).items() if value != standard[name]]

    @property
    def comparable(self) -> bool:
        """Whether the figures compare with those published under this protocol."""
        return not self.differences

    @property
    def measure(self) -> str:
        return "OKS" if self.geometry == "keypoints" else "IoU"

    @property
    def iou_text(self) -> str:
        measure = self.measure
        if self.class_iou:
            return f"{measure} per class"
        if len(self.iou) <= 4:
            return f"{measure} " + ", ".join(f"{threshold:.3g}" for threshold in self.iou)
        return f"{measure} {self.iou[0]:.2f}:{self.iou[-1]:.2f}"

    def to_dict(self) -> dict[str, Any]:
        cap = {"cap": self.cap, "comparable": self.comparable, "differences": self.differences}
        return {**vars(self), **cap, "description": str(self)}

    def __str__(self) -> str:
        scope = {"class": "per image and class", "image": "per image", "dataset": "per class"}
        cap = "no cap" if self.cap is None else f"at most {self.cap:,} {scope[self.cap_per]}"
        title = _TITLES.get(self.name, self.name)
        interpolation = INTERPOLATIONS[self.interpolation].title
        text = f"{title}, {self.geometry}, {self.iou_text}, {interpolation}, {cap}"
        return text if self.comparable else f"{text} (not comparable with published figures)"


def _thresholds(iou: Any) -> list[float]:
    values = np.asarray(iou).ravel().tolist()
    if not values or not all(isinstance(t, (int, float)) and 0 < float(t) <= 1 for t in values):
        raise InputError(f"iou: expected thresholds above 0 and up to 1, got {iou!r}")
    if len(values) > MOST_THRESHOLDS:
        raise InputError(f"iou: past the limit of {MOST_THRESHOLDS} thresholds")
    return [float(value) for value in values]


def _size_ranges(ranges: Any) -> tuple[tuple[str, float, float], ...]:
    try:
        if isinstance(ranges, Mapping):
            ranges = [(name, *bounds) for name, bounds in ranges.items()]
        tidy = {str(name): (float(low), float(high)) for name, low, high in ranges or ()}
    except (TypeError, ValueError):
        raise InputError("size_ranges: expected {name: (least area, greatest area)}") from None
    if len(tidy) > MOST_RANGES:
        raise InputError(f"size_ranges: past the limit of {MOST_RANGES}")
    for name, (low, high) in tidy.items():
        if not low <= high:
            raise InputError(f"size_ranges: {name}: {low} is not at most {high}")
    return tuple((name, *bounds) for name, bounds in {"all": ANY_SIZE[0][1:], **tidy}.items())


def _caps(caps: Any) -> tuple[int, ...]:
    listed: Sequence[Any] = np.asarray(() if caps is None else caps).ravel().tolist()
    valid = all(isinstance(cap, int) and 0 < int(cap) < 2**63 for cap in listed)
    if not valid or len(listed) > MOST_CAPS or any(a >= b for a, b in pairwise(listed)):
        raise InputError(
            f"max_detections: expected up to {MOST_CAPS} rising whole numbers from 1, got {caps!r}"
        )
    return tuple(listed)


_COCO_KEYPOINTS = Protocol(
    "coco",
    size_ranges=(COCO_RANGES[0], *COCO_RANGES[2:]),
    max_detections=(20,),
    geometry="keypoints",
)
_VOC = Protocol(
    "voc12",
    iou=(0.5,),
    interpolation="all",
    size_ranges=ANY_SIZE,
    max_detections=(),
    matching="best_only",
    iou_ties="first",
    pixels="inclusive",
    crowd="excuse",
    ignore="excuse",
    difficult="excuse",
    precision_epsilon=0.0,
)
_LVIS = Protocol(
    "lvis",
    max_detections=(300,),
    cap_per="image",
    crowd="count",
    ignore="ignore",
    verified_only=True,
    drop_empty="all",
)
STANDARD = {
    "coco": Protocol("coco"),
    "voc07": _VOC.replace(name="voc07", interpolation="11"),
    "voc12": _VOC,
    "yolo": Protocol(
        "yolo",
        iou=tuple(np.float32(COCO_THRESHOLDS).tolist()),  # type: ignore[arg-type]
        interpolation="trapezoid",
        size_ranges=ANY_SIZE,
        max_detections=(300,),
        cap_per="image",
        iou_ties="first",
        pixels="float32",
        crowd="drop",
        precision_epsilon=0.0,
    ),
    "lvis": _LVIS,
    "lvis-fixed": _LVIS.replace(name="lvis-fixed", max_detections=(10_000,), cap_per="dataset"),
    "openimages": _VOC.replace(
        name="openimages",
        max_detections=(10_000,),
        pixels="corners",
        crowd="pool",
        group_of="pool",
        verified_only=True,
        drop_empty="predictions",
        score_floor=-10.0,
    ),
}
_TITLES = {
    "coco": "COCO",
    "voc07": "PASCAL VOC 2007",
    "voc12": "PASCAL VOC 2010+",
    "yolo": "YOLO (Ultralytics 8.4.190)",
    "lvis": "LVIS",
    "lvis-fixed": "LVIS fixed AP",
    "openimages": "Open Images Challenge",
}
