"""Opening and listing files."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from boxscore.errors import InputError, located
from boxscore.output import PathLike

MOST_EXPANSION, HARMLESS_BYTES = 200, 1 << 28

# What lies beside the labels of a YOLO data set.
SPLITS = ("val", "valid", "validation", "test", "train")
NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
SETTINGS_FILES = ("data.yaml", "dataset.yaml", "data.yml")
NOT_LABELS = {*NAME_FILES, "readme.txt", "license.txt", *(f"{split}.txt" for split in SPLITS)}


def label_names(listing: dict[str, list[str]]) -> list[str]:
    return [name for name in listing.get("txt", ()) if name.lower() not in NOT_LABELS]


def suffix_of(path: str) -> str:
    """In lower case, without the dot or a final .gz."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1][1:]


@contextmanager
def open_binary(path: str) -> Iterator[IO[bytes]]:
    """A regular file with the content of a path that may be gzipped, or a pipe."""
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        is_zipped = file.peek(2).startswith(b"\x1f\x8b")
        if not is_zipped and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            yield file
            return
        import tempfile

        folder = stack.enter_context(tempfile.TemporaryDirectory())
        copy = stack.enter_context(open(os.path.join(folder, "copy"), "w+b"))
        _copy_content(file, is_zipped, copy)
        copy.seek(0)
        yield copy


def _copy_content(file: IO[bytes], is_zipped: bool, copy: IO[bytes]) -> None:
    import gzip
    import zlib

    source = gzip.GzipFile(fileobj=file) if is_zipped else file
    is_measurable = is_zipped and file.seekable()
    try:
        while block := source.read(1 << 20):
            copy.write(block)
            if is_measurable and copy.tell() > max(MOST_EXPANSION * file.tell(), HARMLESS_BYTES):
                raise InputError(f"past the limit of {MOST_EXPANSION} times the compressed size")
    except zlib.error as error:
        raise InputError(f"the compressed data is damaged ({error})") from None


def read_text(path: PathLike) -> str:
    with located(os.fspath(path)), open(path, encoding="utf-8-sig") as file:
        return file.read()


def read_lines(path: PathLike) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def load_json(path: PathLike) -> Any:
    import json

    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{os.fspath(path)}: not valid JSON: {error}") from None


def list_folder(folder: str) -> dict[str, list[str]]:
    """The names in a folder by suffix, sorted, without hidden ones."""
    with located(folder):
        names = sorted(os.listdir(folder))
    by_suffix: dict[str, list[str]] = defaultdict(list)
    for name in names:
        head, _, suffix = name.rpartition(".")
        if name[0] != ".":
            by_suffix[head and suffix].append(name)
    merged: dict[str, list[str]] = {}
    for suffix, listed in by_suffix.items():
        if suffix.lower() == "gz":
            for name in listed:
                merged.setdefault(suffix_of(name), []).append(name)
        else:
            merged.setdefault(suffix.lower(), []).extend(listed)
    return merged


def in_folder(folder: str, names: list[str]) -> list[str]:
    prefix = os.path.join(folder, "")
    return [prefix + name for name in names]


def file_stems(paths: list[str]) -> list[str]:
    """Of paths that all have a suffix."""
    return [path.rpartition(os.sep)[2].rpartition(".")[0] for path in paths]


def encoded(paths: list[str]) -> list[bytes]:
    """As the core takes them."""
    return os.fsencode("\0".join(paths)).split(b"\0") if paths else []
