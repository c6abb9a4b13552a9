"""The images and classes of a data set, each sorted by id."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from boxscore.arrays import NONE, Array, Floats, to_floats
from boxscore.errors import InputError
from boxscore.keys import Key, as_keys, look_up, positions_of, sorted_keys

MOST_CLASSES = 100_000
IMAGE_SUFFIXES = frozenset(
    [
        "jpg",
        "jpeg",
        "png",
        "bmp",
        "webp",
        "tif",
        "tiff",
        "gif",
        "avif",
        "heic",
        "jp2",
        "dng",
        "mpo",
        "pfm",
    ]
)


def stem(name: str) -> str:
    """An image's file name without its folder and suffix."""
    name = name[max(name.rfind("/"), name.rfind("\\")) + 1 :]
    head, dot, suffix = name.rpartition(".")
    return head if dot and suffix.lower() in IMAGE_SUFFIXES else name


def known_sizes(sizes: Floats) -> Floats:
    return np.where((sizes > 0) & (sizes < np.inf), sizes, np.nan)


def _sorted(ids: Sequence[Key]) -> tuple[list[Key], Array]:
    """The distinct ids in order, and the last record of each."""
    last = positions_of(ids)
    ordered = sorted_keys(last)
    return ordered, look_up(ordered, last)


class Images:
    """`listed` is false when the images are only known from their annotations."""

    def __init__(
        self,
        ids: Sequence[Key],
        sizes: Floats | None = None,
        file_names: Sequence[str] | None = None,
        *,
        listed: bool = True,
    ) -> None:
        self.ids, records = _sorted(ids)
        self.positions = positions_of(self.ids)
        self.listed = listed
        self.sizes = np.full((len(self.ids), 2), np.nan)  # width and height
        if sizes is not None:
            self.sizes = known_sizes(sizes).astype(np.float64)[records]
        self.paths: Mapping[Any, str] = {}  # of the image files that were found
        self.size_of: Callable[[Key], Any] | None = None  # for an image that is added
        self._names, self._records = file_names, records

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_names(self) -> bool:
        return self._names is not None and any(self._names)

    @property
    def file_names(self) -> list[str]:
        """The id stands in for a missing name."""
        names = self._names or [""] * (int(self._records.max(initial=0)) + 1)
        pairs = zip(self.ids, self._records.tolist(), strict=True)
        return [names[record] or str(key) for key, record in pairs]

    def extended(self, ids: Sequence[Key]) -> "Images":
        added = [self.size_of(key) if self.size_of else (np.nan, np.nan) for key in ids]
        sizes = np.vstack([self.sizes, np.reshape(added, (-1, 2))])
        names = [*self.file_names, *map(str, ids)] if self.has_names else None
        more = Images([*self.ids, *ids], sizes, names, listed=self.listed)
        more.paths, more.size_of = self.paths, self.size_of
        return more

    def resized(self, sizes: Floats, size_of: Callable[[Key], Any] | None = None) -> "Images":
        other = copy.copy(self)
        other.sizes, other.size_of = sizes, size_of or self.size_of
        return other

    def take(self, positions: Array) -> "Images":
        chosen = positions.tolist()
        names = self._names and [self._names[at] for at in self._records[positions].tolist()]
        return Images([self.ids[at] for at in chosen], self.sizes[positions], names)


def _require_agreement(ids: Sequence[Key], names: Sequence[str], kind: str) -> None:
    seen: dict[Key, str] = {}
    for key, name in zip(ids, names, strict=True):
        if name != str(key) and seen.setdefault(key, name) != name:
            raise InputError(f"the {kind} id {key!r} stands for both {seen[key]!r} and {name!r}")


def join_images(parts: Sequence[Images]) -> Images | None:
    if not parts:
        return None
    ids, names = [key for part in parts for key in part.ids], None
    if any(part.has_names for part in parts):
        names = [name for part in parts for name in part.file_names]
        _require_agreement(ids, names, "image")
    sizes = np.vstack([part.sizes for part in parts])
    return Images(ids, sizes, names, listed=all(part.listed for part in parts))


def as_images(images: Any) -> Images:
    """From ids, or a mapping of ids to (width, height)."""
    if isinstance(images, Images):
        return images
    keys = as_keys(list(images), "images")
    ids = [keys.values[code] for code in keys.codes.tolist()]
    if not isinstance(images, Mapping) or not images:
        return Images(ids)
    sizes = to_floats(list(images.values()), "images")
    if sizes.shape != (len(ids), 2):
        raise InputError("images: expected (width, height) for each id")
    return Images(ids, sizes)


class Classes:
    """`listed` is false when the classes are only known from their annotations."""

    def __init__(
        self,
        ids: Sequence[Key],
        records: Sequence[Mapping[str, Any]] | None = None,
        *,
        listed: bool = True,
        keep_order: bool = False,
    ) -> None:
        self.ids, chosen = (list(ids), np.arange(len(ids))) if keep_order else _sorted(ids)
        if len(self.ids) > MOST_CLASSES:
            raise InputError(f"past the limit of {MOST_CLASSES:,} classes; are these the labels?")
        self.positions = positions_of(self.ids)
        self.listed = listed
        self.records = [records[at] if records else {} for at in chosen.tolist()]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_names(self) -> bool:
        return any("name" in record for record in self.records)

    @property
    def names(self) -> list[str]:
        return list(map(self.name_of, range(len(self))))

    def name_of(self, position: int) -> str:
        """The id stands in for a missing name."""
        name = self.records[position].get("name")
        return str(self.ids[position] if name is None else name)

    def extended(self, ids: Iterable[Key]) -> "Classes":
        new = [key for key in ids if key not in self.positions]
        if not new:
            return self
        return Classes([*self.ids, *new], [*self.records, *[{}] * len(new)], listed=self.listed)

    def among(self, wanted: Iterable[Key]) -> Array:
        """For each class, the position in `wanted` of its name or id, or NONE."""
        positions = positions_of(map(str, wanted))
        by_name = look_up(self.names, positions)
        return np.where(by_name != NONE, by_name, look_up(list(map(str, self.ids)), positions))

    def find(self, wanted: Any) -> int:
        """The position of a class, given its name or its id."""
        names = self.names
        if isinstance(wanted, str) and names.count(wanted) > 1:
            raise InputError(f"several classes are named {wanted!r}; give the id instead")
        if isinstance(wanted, str) and wanted in names:
            return names.index(wanted)
        if isinstance(wanted, str) and wanted not in self.positions and wanted.isdecimal():
            wanted = int(wanted)
        if wanted in self.positions:
            return self.positions[wanted]
        shown = ", ".join(map(repr, names[:10])) + (", ..." if len(names) > 10 else "")
        raise InputError(f"there is no class {wanted!r}; the classes are {shown}")


def join_classes(parts: Sequence[Classes]) -> Classes | None:
    if not parts:
        return None
    ids = [key for part in parts for key in part.ids]
    _require_agreement(ids, [name for part in parts for name in part.names], "class")
    records = [record for part in parts for record in part.records]
    return Classes(ids, records, listed=all(part.listed for part in parts))


def as_classes(classes: Any) -> Classes:
    """From names in the order of their numbers, or a mapping of ids to names."""
    if isinstance(classes, Classes):
        return classes
    named = classes if isinstance(classes, Mapping) else dict(enumerate(classes))
    keys = as_keys(list(named), "classes")
    ids = [keys.values[code] for code in keys.codes.tolist()]
    return Classes(ids, [{"name": str(name)} for name in named.values()])
