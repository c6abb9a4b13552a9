"""What boxscore raises and warns with."""

import math
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from types import FrameType
from typing import Any


class InputError(ValueError):
    """The input cannot be scored. The message names the file, record and field."""


class InputWarning(UserWarning):
    """The input can be scored, but is probably not what was meant."""


class UnreachableError(InputError):
    """No threshold reaches a target. `best` is the most that any does."""

    def __init__(self, message: str, best: float = 0.0) -> None:
        super().__init__(message)
        self.best = best


@contextmanager
def located(where: str) -> Iterator[None]:
    """Puts `where` in front of the message of an InputError or a failed read."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{where}: "):
            raise
        raise InputError(f"{where}: {error}") from None
    except (OSError, EOFError) as error:
        raise InputError(f"{where}: {getattr(error, 'strerror', None) or error}") from error
    except UnicodeError:
        raise InputError(f"{where}: the text is not UTF-8; save it in that encoding") from None


def one_of(name: str, value: object, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}: expected one of {', '.join(choices)}, got {value!r}")


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name}: expected a number in [{low:g}, {high:g}], got {value!r}")
    return float(value)


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def warn(messages: Iterable[str]) -> None:
    """Warns from the first line of the stack that is the user's."""
    for message in messages:
        level = 1
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__name__", "").startswith("boxscore."):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, InputWarning, stacklevel=level)
