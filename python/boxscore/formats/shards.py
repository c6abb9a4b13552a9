"""Recognises the format of a file, a folder or a glob, and reads it whole or in chunks."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from boxscore.annotations import Annotations
from boxscore.errors import InputError, located, one_of
from boxscore.formats import coco
from boxscore.formats.files import (
    NOT_LABELS,
    SETTINGS_FILES,
    file_stems,
    in_folder,
    label_names,
    list_folder,
    suffix_of,
)
from boxscore.formats.options import ReadOptions

# The suffixes that each format is looked for under.
FORMATS = {
    "coco": ("json", "jsonl", "ndjson"),
    "lvis": ("json",),
    "jsonl": ("jsonl", "ndjson", "json"),
    "parquet": ("parquet", "pq"),
    "csv": ("csv", "tsv"),
    "openimages": ("csv",),
    "npy": ("npy", "npz"),
    "npz": ("npz", "npy"),
    "voc": ("xml",),
    "cvat": ("xml",),
    "yolo": ("txt",),
    "text": ("txt",),
    "comp4": ("txt",),
}
KINDS = {suffix: name for name, suffixes in reversed(FORMATS.items()) for suffix in suffixes}
KINDS |= {"txt": "text", "yaml": "yolo", "yml": "yolo"}
READ_TOGETHER = ("voc", "cvat", "yolo", "text", "comp4")
MOST_IN_MEMORY = 1 << 30
EXPANSION = {"parquet": 3, "gz": 6}  # roughly, from the file's size to that of JSON


class Shard(NamedTuple):
    """What is read at once: a file, or all the files of a format that has many."""

    kind: str
    paths: list[str]
    source: str
    listing: dict[str, list[str]] | None = None  # of the folder, if all of it was meant

    def weight(self) -> int:
        if self.kind in READ_TOGETHER:
            return 0
        suffix = "gz" if self.source.lower().endswith(".gz") else self.kind
        with located(self.source):
            return os.path.getsize(self.source) * EXPANSION.get(suffix, 1)

    def chunks(self, options: ReadOptions, step: int | None = None) -> Iterator[Annotations]:
        """Each from about `step` bytes, if the format can be streamed."""
        kind, paths, source = self[:3]
        if kind in ("coco", "lvis", "jsonl"):
            yield from coco.read_chunks(source, options, step or coco.WHOLE)
        elif kind in ("csv", "openimages", "parquet"):
            from boxscore.formats import arrow

            read = arrow.read_parquet if kind == "parquet" else arrow.read_csv
            yield from read(source, options, step)
        elif kind in ("npy", "npz"):
            yield from _read_numpy(source, options, step)
        elif kind in ("voc", "cvat"):
            from boxscore.formats import xml

            is_cvat = kind == "cvat" or (
                options.format is None and b"<annotations" in _head(paths[0])
            )
            yield (xml.read_cvat if is_cvat else xml.read_voc)(paths, options, source)
        else:
            yield self._read_text(options)

    def _read_text(self, options: ReadOptions) -> Annotations:
        from boxscore.formats import text, yolo

        kind, paths, source, listing = self
        if suffix_of(source) in ("yaml", "yml"):
            return yolo.read_data_set(source, options)
        looks_like_comp4 = paths and all(map(text.COMP4_NAME.fullmatch, file_stems(paths[:100])))
        if kind == "comp4" or (options.format is None and looks_like_comp4):
            return text.read_comp4(paths, options, source)
        return yolo.read_folder(paths, listing, options, source)


def _head(path: str) -> bytes:
    with located(path), open(path, "rb") as file:
        return file.read(4096).lower()


def _read_numpy(path: str, options: ReadOptions, step: int | None) -> Iterator[Annotations]:
    import zipfile
    import zlib

    from boxscore.formats import tables

    def load(mode: Any) -> Any:
        try:
            with located(path):
                loaded = np.load(path, mmap_mode=mode, allow_pickle=False)
                if isinstance(loaded, np.ndarray):
                    return loaded
                with loaded:
                    return dict(loaded)
        except InputError:
            raise
        except (ValueError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            reason = (
                "it is not plain arrays, and nothing is unpickled"
                if "pickle" in str(error)
                else error
            )
            raise InputError(f"{path}: not readable as NumPy data: {reason}") from None

    data = load("r")  # mapping checks the stated shape against the file's size
    if isinstance(data, dict) and len(data) != 1:
        yield tables.from_named(data, options, path)
        return
    is_mapped = not isinstance(data, dict)
    data = data if is_mapped else next(iter(data.values()))
    if data.ndim == 0:
        raise InputError(f"{path}: expected a row for each box")
    rows = step // 56 + 1 if step and is_mapped else len(data) + 1
    for first in range(0, max(len(data), 1), rows):
        # A fresh mapping for each chunk gives the pages back.
        part = np.array((load("r") if is_mapped else data)[first : first + rows])
        yield (tables.from_named if part.dtype.names else tables.from_rows)(part, options, path)


def is_path(source: Any) -> bool:
    if isinstance(source, (list, tuple)):
        return bool(source) and isinstance(source[0], (str, os.PathLike))
    return isinstance(source, (str, os.PathLike))


def find_shards(source: Any, options: ReadOptions) -> list[Shard]:
    if options.format is not None:
        one_of("format", options.format, FORMATS)
    if isinstance(source, (list, tuple)):
        paths = list(map(os.fspath, source))
        if any(map(os.path.isdir, paths)):
            return [shard for path in paths for shard in find_shards(path, options)]
        return _of_files(paths, options, f"{paths[0]} and the other files")
    path = os.path.expanduser(source)
    if os.path.isdir(path):
        return _of_folder(path, options)
    if os.path.exists(path):
        return _of_files([path], options, path)
    import glob

    if not (paths := [p for p in sorted(glob.glob(path, recursive=True)) if os.path.isfile(p)]):
        raise InputError(f"{path}: no such file or folder")
    return _of_files(paths, options, path)


def _kind_of(path: str) -> str:
    suffix = suffix_of(path)
    if suffix in ("tar", "tgz", "zip", "7z"):
        raise InputError(f"{path}: this is an archive; unpack it and give the folder")
    if suffix in ("pkl", "pickle", "pt", "pth"):
        raise InputError(f"{path}: nothing is unpickled; load it yourself and pass the arrays")
    if suffix in KINDS:
        return KINDS[suffix]
    if not os.path.isfile(path) or _head(path).lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b"[{\x1f":
        return "coco"
    raise InputError(f"{path}: unknown format; name it with format=: {', '.join(FORMATS)}")


def _of_files(paths: list[str], options: ReadOptions, source: str) -> list[Shard]:
    kinds = [options.format or _kind_of(path) for path in paths]
    if not any(kind in READ_TOGETHER for kind in kinds):
        return [Shard(kind, [path], path) for kind, path in zip(kinds, paths, strict=True)]
    if len(set(kinds)) > 1:
        raise InputError(f"{source}: the files are of several formats: {', '.join(set(kinds))}")
    if len(paths) > 1:
        paths = [path for path in paths if os.path.basename(path).lower() not in NOT_LABELS]
    return [Shard(kinds[0], paths, source)]


def _of_folder(folder: str, options: ReadOptions) -> list[Shard]:
    listing = list_folder(folder)
    listing["txt"] = label_names(listing)
    settings = [name for name in listing.get("yaml", ()) if name in SETTINGS_FILES]
    if settings and not listing["txt"] and not options.scored and options.format in (None, "yolo"):
        return _of_files(
            in_folder(folder, settings[:1]), options, os.path.join(folder, settings[0])
        )
    found: dict[str, list[str]] = {}
    for suffix in FORMATS[options.format] if options.format else KINDS.keys() - {"yaml", "yml"}:
        if listing.get(suffix):
            found.setdefault(options.format or KINDS[suffix], []).extend(listing[suffix])
    if len(found) > 1:
        raise InputError(
            f"{folder}: there are files of several formats ({', '.join(sorted(found))}); choose "
            f"one with {options.option('format')} or a glob"
        )
    if found:
        ((kind, names),) = found.items()
        paths = in_folder(folder, sorted(names))
        if kind in READ_TOGETHER:
            return [Shard(kind, paths, folder, listing)]
        return [Shard(kind, [path], path) for path in paths]
    if "Annotations" in listing.get("", ()):
        return _of_folder(os.path.join(folder, "Annotations"), options)
    from boxscore.formats.yolo import label_folder

    if below := label_folder(folder, options.split):
        return _of_folder(below, options)
    if options.scored and (
        options.format in ("yolo", "text") or folder.rstrip("/\\").endswith("labels")
    ):
        return [Shard("yolo", [], folder, listing)]  # a detector that found nothing writes no file
    raise InputError(f"{folder}: there is no file of a known format in this folder")
