"""The ways of turning a precision-recall curve into AP."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import Array, Floats, to_floats
from boxscore.errors import InputError, one_of


class Reading(NamedTuple):
    """How the core reads a precision envelope. Mirrors ReadingRule in cpp/engine/envelope.hpp."""

    mode: str
    grid: Floats
    epsilon: float = 0.0


class Interpolation(NamedTuple):
    title: str
    reading: Reading
    reduce: Callable[[Array], Array]  # the values read, along the last axis, to AP


def _mean(values: Array) -> Any:
    return values.mean(axis=-1)


def _running_mean(values: Array) -> Any:
    # The VOC ports add a share at a time, and published figures have those last bits.
    return (values / values.shape[-1]).cumsum(axis=-1)[..., -1]


def _trapezoids(values: Array) -> Any:
    return (np.diff(_HUNDREDTHS) * (values[..., 1:] + values[..., :-1]) / 2.0).sum(axis=-1)


# Both grids miss some round numbers by a bit, as those of the references do.
_HUNDREDTHS = np.linspace(0.0, 1.0, 101)
_TENTHS = np.arange(0.0, 1.1, 0.1)

INTERPOLATIONS = {
    "101": Interpolation("101-point", Reading("step", _HUNDREDTHS), _mean),
    "11": Interpolation("11-point", Reading("step", _TENTHS), _running_mean),
    "all": Interpolation("all-point", Reading("area", np.zeros(0)), _mean),
    "trapezoid": Interpolation("101-point trapezoid", Reading("linear", _HUNDREDTHS), _trapezoids),
}


def envelope(precision: Floats) -> Floats:
    """Replaces each precision by the greatest at or after it."""
    return np.maximum.accumulate(precision[::-1])[::-1]


def average_precision(precision: Any, recall: Any, interpolation: str | int = "all") -> float:
    """AP from the points of a curve, in any order.

    `interpolation` is "all", "11", "101" or "trapezoid".
    """
    one_of("interpolation", str(interpolation), INTERPOLATIONS)
    precision, recall = to_floats(precision, "precision"), to_floats(recall, "recall")
    if precision.ndim != 1 or precision.shape != recall.shape:
        shapes = f"{precision.shape} and {recall.shape}"
        raise InputError(f"expected a precision for each recall, got shapes {shapes}")
    for name, values in (("precision", precision), ("recall", recall)):
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError(f"{name}: expected values from 0 to 1")
    if (recall[1:] < recall[:-1]).any():
        order = np.lexsort((-precision, recall))
        precision, recall = precision[order], recall[order]

    _, (mode, grid, _), reduce = INTERPOLATIONS[str(interpolation)]
    best = np.append(envelope(precision), 0.0)
    if mode == "area":
        return float((np.diff(recall, prepend=0.0) * best[:-1]).sum())
    if mode == "step":
        return float(reduce(best[np.searchsorted(recall, grid)]))
    last = recall[-1] if len(recall) else 0.0
    return float(reduce(np.interp(grid, np.r_[0.0, recall, last, 1.0], np.r_[1.0, best, 0.0])))
