"""Non-maximum suppression."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, to_floats
from boxscore.engine.scene import Coded, Groups, Rows
from boxscore.errors import InputError, one_of
from boxscore.keys import Keys
from boxscore.predictions import Predictions
from boxscore.threads import thread_count

THRESHOLDS_AT_ONCE = 32


@dataclass(frozen=True)
class NMS:
    """A box is suppressed by a kept box whose IoU with it is above `iou`.

    Boxes that score under `min_score` are dropped, and each image keeps its best `max_per_image`.
    The "linear" and "gaussian" methods are Soft-NMS: they lower the score instead, by 1 - IoU
    above `iou`, or by exp(-IoU^2 / sigma).
    """

    iou: float = 0.6
    min_score: float | None = None
    max_per_image: int | None = None
    class_agnostic: bool = False
    method: str = "hard"
    sigma: float = 0.5

    def __post_init__(self) -> None:
        one_of("nms: method", self.method, ("hard", "linear", "gaussian"))
        limits: dict[str, Any] = {
            "iou": (Real, 0, 1),
            "min_score": (Real, -math.inf, math.inf),
            "max_per_image": (Integral, 1, 2**32),
            "sigma": (Real, 1e-9, math.inf),
        }
        for name, (kind, low, high) in limits.items():
            value: Any = getattr(self, name)
            if value is None and name in ("min_score", "max_per_image"):
                continue
            if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
                expected = "a whole number" if kind is Integral else "a number"
                raise InputError(
                    f"nms: {name}: expected {expected} in [{low}, {high}], got {value!r}"
                )
            object.__setattr__(self, name, int(value) if kind is Integral else float(value))

    @property
    def by_class(self) -> bool:
        return not self.class_agnostic

    def __str__(self) -> str:
        title = "NMS" if self.method == "hard" else f"{self.method} Soft-NMS"
        parts = [
            f"{title} with sigma {self.sigma:g}"
            if self.method == "gaussian"
            else f"{title} at IoU {self.iou:g}",
            "across classes" if self.class_agnostic else "",
            "" if self.min_score is None else f"scores from {self.min_score:g}",
            "" if self.max_per_image is None else f"at most {self.max_per_image:,} per image",
        ]
        return ", ".join(filter(None, parts))


def as_nms(nms: Any) -> NMS | None:
    return nms if nms is None or isinstance(nms, NMS) else NMS(nms)


def suppress_at_each(
    rows: Rows, class_count: int, rules: NMS, ious: Sequence[float], threads: int
) -> Iterator[Rows]:
    """The survivors at each of some rising thresholds, by falling score within an image."""
    step = THRESHOLDS_AT_ONCE if rules.method == "hard" else 1
    for first in range(0, len(ious), step):
        thresholds = np.array(ious[first : first + step], np.float64)
        groups, survivals, scores = _core.suppress(rows, class_count, thresholds, rules, threads)
        for number in range(len(thresholds)):
            kept = groups
            if len(thresholds) > 1:
                kept = _core.select_survivors(groups, survivals, number, threads)
            yield rows._replace(groups=Groups(*kept), scores=scores if len(scores) else rows.scores)


def suppress(rows: Rows, class_count: int, rules: NMS, threads: int) -> Rows:
    return next(suppress_at_each(rows, class_count, rules, [rules.iou], threads))


def nms(
    boxes: Any,
    scores: Any,
    iou: float | NMS = 0.6,
    labels: Any = None,
    image_ids: Any = None,
    *,
    box_format: str = "xyxy",
    return_scores: bool = False,
    threads: int | None = None,
) -> Any:
    """The indices of the boxes that are kept: image by image, and by falling score in each.

    Only boxes of the same image and label compete. `return_scores` adds the kept scores, which
    Soft-NMS lowers.
    """
    threads = thread_count(threads)
    scores = to_floats(scores, "scores")
    given = Predictions(
        image_ids=0 if image_ids is None else image_ids,
        labels=_one_class(len(np.atleast_1d(scores))) if labels is None else labels,
        boxes=boxes,
        scores=scores,
        box_format=box_format,
        source="nms",
        threads=threads,
    )
    image_count, class_count = len(given.image_keys.values), len(given.class_keys.values)
    groups = Groups.of(Coded.plain(given.image_keys.codes, image_count), image_count, threads)
    rows = Rows(
        groups, Coded.plain(given.class_keys.codes, class_count), given.scores, given.shapes
    )
    rows = suppress(rows, class_count, iou if isinstance(iou, NMS) else NMS(iou), threads)
    kept = _core.list_rows(rows.groups)
    return (kept, rows.scores[kept]) if return_scores else kept


def _one_class(rows: int) -> Keys:
    return Keys(np.zeros(rows, INDEX), [0])
