"""The array types that the package and the core share, and the way into them."""

from typing import Any, TypeAlias

import numpy as np

from boxscore.errors import InputError

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[Any]]  # float32 or float64
Indices: TypeAlias = np.ndarray[Any, np.dtype[Any]]  # uint32 when the core reads them

INDEX = np.dtype(np.uint32)
NONE = 0xFFFFFFFF  # in place of an index: the row is left out
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def to_numpy(values: Any, field: str) -> Array:
    """Shares memory where it can. Tensors may be on any device or attached to a graph."""
    if type(values) is np.ndarray:
        return values
    if hasattr(values, "detach"):
        is_short_float = values.dtype.is_floating_point and values.dtype.itemsize < 4
        return np.asarray((values.float() if is_short_float else values).numpy(force=True))
    if np.ndarray in type(values).__mro__ and np.any(getattr(values, "mask", False)):
        raise InputError(f"{field}: some values are masked")
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{field}: the rows differ in length") from None


def to_floats(values: Any, field: str) -> Floats:
    array = to_numpy(values, field)
    if array.dtype in _FLOATS:
        return array
    if array.dtype.kind in "biufO":
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError):
            pass
    raise InputError(f"{field}: expected numbers, got {array.ravel()[:3].tolist()}")


def to_boxes(values: Any, field: str = "boxes") -> Floats:
    boxes = to_floats(values, field)
    if boxes.ndim == 2 and boxes.shape[1] == 4:
        return boxes
    if boxes.size == 0:
        return boxes.reshape(0, 4)
    raise InputError(f"{field}: expected shape (N, 4), got {boxes.shape}")


def to_column(values: Any, field: str, rows: int) -> Floats:
    column = to_floats(values, field)
    if column.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{field}: expected {rows} values, got shape {column.shape}")
    return column.reshape(rows)


def indices(values: Any) -> Indices:
    return np.array(values, INDEX)


def starts_of(counts: Any) -> Indices:
    """Where each of consecutive stretches starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, INDEX)
    np.add.accumulate(counts, out=starts[1:], dtype=INDEX)
    return starts


def spans(begins: Array, ends: Array) -> Indices:
    """The numbers from each begin up to its end, one stretch after another."""
    counts = (ends - begins).astype(np.int64)
    starts = starts_of(counts)
    # The differences wrap around, and so do the sums.
    shifts = np.repeat(begins.astype(INDEX) - starts[:-1], counts)
    return shifts + np.arange(starts[-1], dtype=INDEX)


def firsts(values: Array) -> Array:
    """Marks the first of each stretch of equal values."""
    marks = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=marks[1:])
    return marks


def ratio(part: Any, whole: Any, empty: float = np.nan) -> Array:
    shape = np.broadcast(part, whole).shape
    out: Array = np.divide(part, whole, out=np.full(shape, empty), where=np.not_equal(whole, 0))
    return out
