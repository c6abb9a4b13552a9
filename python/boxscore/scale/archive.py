"""The container of a saved file: a zip of .npy arrays, one of which is a JSON header."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from boxscore.arrays import Array
from boxscore.errors import InputError, located
from boxscore.output import PathLike, plain, replacing

VERSION = 1
HEADER = "boxscore"
DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    MemoryError,
    RuntimeError,
)


class Archive:
    def __init__(self, header: dict[str, Any], arrays: dict[str, Array] | None = None) -> None:
        self.header, self.arrays = header, arrays or {}

    def put(self, prefix: str, **arrays: Array | None) -> None:
        self.arrays |= {prefix + name: array for name, array in arrays.items() if array is not None}

    def get(
        self, name: str, types: str, shape: tuple[Any, ...] = (None,), below: int | None = None
    ) -> Array:
        """Checked, since the core trusts what it is given. None is a side of any length."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            s in (None, n) for s, n in zip(shape, array.shape, strict=True)
        )
        require(fits and array.dtype.str in types.split(), name)
        require(below is None or not array.size or array.max() < below, name)
        return np.ascontiguousarray(array)

    def save(self, path: PathLike) -> None:
        text = json.dumps(
            {"version": VERSION, **self.header},
            default=lambda v: plain(v) if hasattr(v, "tolist") else str(v),
        )
        arrays: dict[str, Any] = {HEADER: np.frombuffer(text.encode(), np.uint8), **self.arrays}
        with replacing(path) as file:
            np.savez(file, **arrays)


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} is not as it should be")


def is_saved(path: str) -> bool:
    """Its first member is the header, so this holds for a file that is cut short too."""
    if not os.path.isfile(path):
        return False
    with located(path), open(path, "rb") as file:
        start = file.read(30 + len(HEADER))
    return start.startswith(b"PK") and start.endswith(HEADER.encode())


@contextmanager
def opened(path: PathLike) -> Iterator[Archive]:
    """Whatever goes wrong inside the block is put down to the file."""
    name = os.fspath(path)
    with located(name):
        if os.stat(name) and not is_saved(name):
            raise InputError("this is not a file that boxscore saved")
        try:
            with open(name, "rb") as source, np.load(source, allow_pickle=False) as file:
                header = json.loads(file[HEADER].tobytes())
                if header["version"] > VERSION:
                    raise InputError(
                        f"the file has format {header['version']}, from a newer boxscore; this one "
                        f"reads up to format {VERSION}. Upgrade boxscore."
                    )
                with zipfile.ZipFile(source) as members:
                    require(members.testzip() is None, "a checksum")
                yield Archive(header, dict(file))
        except InputError:
            raise
        except (*DAMAGE, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
            raise InputError(f"the file is damaged: {error}") from None
