"""The named figures of a protocol: AP, AP50, APs, AR100 and the rest."""

from functools import cached_property

import numpy as np

from boxscore.arrays import Array, Floats
from boxscore.catalog import Classes
from boxscore.engine.accumulation import Accumulation, accumulate, defined_mean
from boxscore.engine.outcomes import Outcomes
from boxscore.interpolation import INTERPOLATIONS, Reading
from boxscore.protocols import Protocol

SUFFIXES = {"small": "s", "medium": "m", "large": "l"}
MOST_NAMED_THRESHOLDS = 5


def counted_level(protocol: Protocol) -> int:
    """The highest level of the predictions that AP counts."""
    return len(protocol.max_detections) - (protocol.cap is not None)


def reading_of(protocol: Protocol) -> Reading:
    reading = INTERPOLATIONS[protocol.interpolation].reading
    return reading._replace(epsilon=protocol.precision_epsilon)


def named_thresholds(protocol: Protocol) -> dict[str, int]:
    """The thresholds that have figures of their own, by the suffix of those."""
    if protocol.class_iou:
        return {}
    named = {f"{100 * threshold:.4g}": number for number, threshold in enumerate(protocol.iou)}
    if len(named) <= MOST_NAMED_THRESHOLDS:
        return named
    return {suffix: named[suffix] for suffix in ("50", "75") if suffix in named}


def named_ranges(protocol: Protocol) -> dict[str, int]:
    names = [name for name, _, _ in protocol.size_ranges]
    return {SUFFIXES.get(name, f"_{name}"): number for number, name in enumerate(names) if number}


class Figures:
    """Each is -1 if no class has an object for it, as in the references."""

    def __init__(
        self, outcomes: Outcomes, classes: Classes, protocol: Protocol, threads: int
    ) -> None:
        self.protocol, self.classes = protocol, classes
        level = counted_level(protocol)
        selections = [(number, level) for number in range(len(protocol.size_ranges))]
        objects = outcomes.object_counts(len(classes))
        self.totals: Accumulation = accumulate(
            outcomes, objects, selections, reading_of(protocol), False, threads
        )
        self.defined = objects > 0

    def class_ap(self, size_range: int = 0) -> Floats:
        """(classes, thresholds), NaN for a class without objects."""
        values = np.ascontiguousarray(self.totals.precision[..., size_range].transpose(2, 0, 1))
        ap = INTERPOLATIONS[self.protocol.interpolation].reduce(values)
        return np.where(self.defined[:, size_range, None], ap, np.nan)

    def ap(self, size_range: int = 0, at: int | None = None, among: Array | None = None) -> float:
        chosen = slice(None) if at is None else slice(at, at + 1)
        defined = self.defined[:, size_range] & (True if among is None else among)
        if self.protocol.interpolation == "101":
            return defined_mean(self.totals.precision[chosen, :, :, size_range], defined)
        by_class = self.class_ap(size_range)[defined, chosen]
        return float(by_class.mean()) if by_class.size else -1.0

    def ar(self, size_range: int = 0, at: int | None = None, level: int = -1) -> float:
        recall = self.totals.hits[:, :, size_range, level] / self._divisors[:, size_range]
        chosen = slice(None) if at is None else slice(at, at + 1)
        return defined_mean(recall[chosen], self.defined[:, size_range])

    @cached_property
    def _divisors(self) -> Array:
        return np.maximum(self.totals.objects, 1)

    def metrics(self) -> dict[str, float]:
        protocol = self.protocol
        thresholds, ranges = named_thresholds(protocol), named_ranges(protocol)
        metrics = {"AP": self.ap()}
        metrics |= {f"AP{suffix}": self.ap(at=at) for suffix, at in thresholds.items()}
        metrics |= {f"AP{suffix}": self.ap(number) for suffix, number in ranges.items()}
        frequencies = [record.get("frequency") for record in self.classes.records]
        if protocol.verified_only and any(frequencies):
            for group in "rcf":
                among = np.array([frequency == group for frequency in frequencies])
                metrics[f"AP{group}"] = self.ap(among=among)
        if protocol.geometry == "keypoints":
            metrics["AR"] = self.ar()
            metrics |= {f"AR{suffix}": self.ar(at=at) for suffix, at in thresholds.items()}
        else:
            caps = enumerate(protocol.max_detections)
            metrics |= {f"AR{cap}": self.ar(level=level) for level, cap in caps}
            if protocol.cap is None:
                metrics["AR"] = self.ar()
        return metrics | {f"AR{suffix}": self.ar(number) for suffix, number in ranges.items()}
