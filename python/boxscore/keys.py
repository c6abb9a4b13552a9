"""Ids are only keys: a column of them is the distinct values and a code for each row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore import _core
from boxscore.arrays import NONE, Indices, to_numpy
from boxscore.errors import InputError, located

Key: TypeAlias = int | str
WHOLE_NUMBER = r"(-?[0-9]{1,100})(\.0*(e\+0+)?)?"


class Keys(NamedTuple):
    codes: Indices
    values: list[Key]

    def at(self, row: Any) -> Key:
        return self.values[int(self.codes[row])]

    def take(self, rows: Any) -> "Keys":
        """These rows, without the values that they leave unused."""
        codes, used = as_keys(self.codes[rows], "rows")
        return Keys(codes, list(map(self.values.__getitem__, used)))  # type: ignore[arg-type]

    def renamed(self, values: Iterable[Key]) -> "Keys":
        """Gives each value another. Those that become equal are merged."""
        codes, merged = as_keys(list(values), "ids")
        return Keys(self.codes if len(merged) == len(codes) else codes[self.codes], merged)


def as_keys(values: Any, field: str, threads: int = 1) -> Keys:
    if isinstance(values, Keys):
        return values
    if not isinstance(values, (list, tuple)):
        array = to_numpy(values, field)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise InputError(f"{field}: expected one id for each row, got shape {array.shape}")
        array = array.reshape(-1)
        if array.dtype.kind in "bif" or (array.dtype.kind == "u" and array.itemsize < 8):
            wide = array if array.dtype == np.float32 else _widened(array)
            return Keys(*_core.encode_ids(wide, field, threads))
        values = array.tolist()
    with located(field):
        return Keys(*_core.encode_keys(values))


def _widened(array: Any) -> Any:
    return array.astype(np.float64 if array.dtype.kind == "f" else np.int64, copy=False)


def join_keys(columns: Sequence[Keys]) -> Keys:
    merged = as_keys([value for column in columns for value in column.values], "ids")
    codes, start = [], 0
    for column in columns:
        codes.append(merged.codes[start : start + len(column.values)][column.codes])
        start += len(column.values)
    return Keys(np.concatenate(codes), merged.values)


def as_number(key: Key) -> Key:
    """The integer that a text such as "007" or "7.0" spells, or else the key itself."""
    found = re.fullmatch(WHOLE_NUMBER, key) if isinstance(key, str) else None
    return int(found[1]) if found else key


def numbers_if_all(keys: Keys, exact: bool = False) -> Keys:
    """Turns ids from text into integers. If `exact`, one with leading zeros is a name."""
    with suppress(ValueError, TypeError):
        plain = list(map(int, keys.values))
        if list(map(str, plain)) == keys.values:
            return Keys(keys.codes, plain)  # type: ignore[arg-type]
    numbers = []
    for key in keys.values:
        number = as_number(key)
        if isinstance(number, str) or (exact and str(number) != str(key).partition(".")[0]):
            return keys
        numbers.append(number)
    return keys.renamed(numbers)


def sorted_keys(keys: Iterable[Key]) -> list[Key]:
    """Numbers first, then strings."""
    listed = list(keys)
    try:
        return sorted(listed)
    except TypeError:
        return sorted(listed, key=lambda key: (isinstance(key, str), key))


def positions_of(keys: Iterable[Key]) -> dict[Key, int]:
    return dict(zip(keys, count()))


def all_among(keys: Sequence[Any], positions: Mapping[Any, int]) -> bool:
    return bool(look_up(keys, positions).max(initial=0) < NONE)


def look_up(keys: Sequence[Any], positions: Mapping[Any, int]) -> Indices:
    """The position of each key, or NONE."""
    return _core.look_up(keys if type(keys) is list else list(keys), positions)
