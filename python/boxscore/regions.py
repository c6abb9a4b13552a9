"""Parts of an image in which an unmatched prediction is not a false positive."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import NONE, Array, Floats, Indices, indices, starts_of, to_floats
from boxscore.catalog import Classes, Images
from boxscore.engine.scene import Coded, Groups, Scene
from boxscore.errors import InputError, located, one_of
from boxscore.keys import Key, Keys, as_keys, look_up
from boxscore.shapes import convert_boxes

MOST_VERTICES = 10_000
FIELDS = ("image_id", "box", "bbox", "polygon", "classes")


class _Arranged(NamedTuple):
    """Mirrors IgnoreRegions in cpp/engine/excuses.hpp."""

    groups: Groups
    outline_starts: Indices
    outlines: Floats
    class_sets: Indices
    class_in_set: Array
    by_center: bool
    min_coverage: float


class IgnoreRegions:
    """`regions` is a list of records, or the path of a JSON file that holds one.

    A record has a `box` (corners), a `bbox` (x, y, width, height) or a `polygon`, in pixels. It may
    have an `image_id` and `classes`; without them it applies to every image or class. A mapping of
    image ids to lists of boxes and polygons will do too.

    With `rule="center"` a prediction is excused if its centre lies in a region, and with
    "coverage" if the regions together cover `min_coverage` of its box.
    """

    def __init__(self, regions: Any, rule: str = "center", min_coverage: float = 0.5) -> None:
        one_of("ignore_regions: rule", rule, ("center", "coverage"))
        if not 0 < min_coverage <= 1:
            raise InputError(f"min_coverage: expected above 0 and up to 1, got {min_coverage}")
        self.rule, self.min_coverage = rule, float(min_coverage)
        self.source = "ignore_regions"
        if isinstance(regions, (str, os.PathLike)):
            from boxscore.formats.files import load_json

            self.source = os.fspath(regions)
            regions = load_json(regions)
        if isinstance(regions, Mapping):
            regions = [_record(key, shape) for key, shapes in regions.items() for shape in shapes]
        if not isinstance(regions, (list, tuple)):
            raise InputError(f"{self.source}: expected a list of regions")
        self.records = []
        for number, region in enumerate(regions):
            with located(f"{self.source}: record {number}"):
                self.records.append(_tidy(region))
        self._index()

    def _index(self) -> None:
        outlines = [record["polygon"] for record in self.records]
        self._outlines = np.array([value for outline in outlines for value in outline], float)
        self._starts = starts_of([len(outline) for outline in outlines])
        sets = [None if r["classes"] is None else tuple(r["classes"]) for r in self.records]
        self._sets = {classes: number for number, classes in enumerate(dict.fromkeys(sets))}
        self._set_of = indices([self._sets[classes] for classes in sets])
        ids = [record["image_id"] for record in self.records]
        self._groups_of = {key: number for number, key in enumerate(dict.fromkeys([None, *ids]))}
        places = Coded.plain(look_up(ids, self._groups_of), len(self._groups_of))
        self._groups = Groups.of(places, len(self._groups_of) + 1, 1)  # the last one is empty

    def describe(self) -> dict[str, Any]:
        return {"regions": self.records, "rule": [self.rule, self.min_coverage]}

    def paired(self, images: Images, classes: Classes) -> "IgnoreRegions":
        """The same regions with the ids of `images`. Refuses an unknown image or class."""
        from boxscore.pairing import pair_images

        named = [key for key in self._groups_of if key is not None]
        with located(self.source):
            for name in {name for names in self._sets for name in names or ()}:
                classes.find(name)
            found = pair_images(Keys(indices([]), named), None, False, images, "the truth")
        ids = {None: None, **dict(zip(named, found, strict=True))}
        records = [{**record, "image_id": ids[record["image_id"]]} for record in self.records]
        return IgnoreRegions(records, self.rule, self.min_coverage)

    def excuse(self, scene: Scene, threads: int) -> Array:
        chosen = np.minimum(
            look_up([*scene.image_ids, None], self._groups_of), len(self._groups_of)
        )
        class_in_set = np.ones((len(self._sets), len(scene.classes)), np.uint8)
        for names, number in self._sets.items():
            if names is not None:
                class_in_set[number] = scene.classes.among(names) != NONE
        arranged = _Arranged(
            self._groups.select(chosen),
            self._starts,
            self._outlines,
            self._set_of,
            class_in_set,
            self.rule == "center",
            self.min_coverage,
        )
        return _core.find_excused(scene.rows, arranged, len(scene.classes), threads)


def _record(image_id: Key, shape: Any) -> Mapping[str, Any]:
    if isinstance(shape, Mapping):
        return {**shape, "image_id": image_id}
    is_box = to_floats(shape, "ignore_regions").size == 4
    return {"image_id": image_id, "box" if is_box else "polygon": shape}


def _keys(values: Sequence[Any], field: str) -> list[Key]:
    return as_keys(list(values), field).values


def _tidy(region: Any) -> dict[str, Any]:
    if not isinstance(region, Mapping):
        raise InputError(f"expected a record with a box, bbox or polygon, got {region!r:.60}")
    if unknown := [name for name in region if name not in FIELDS]:
        raise InputError(f"{unknown[0]}: not one of the fields {', '.join(FIELDS)}")
    shapes = [name for name in ("box", "bbox", "polygon") if region.get(name) is not None]
    if len(shapes) != 1:
        raise InputError("expected just one of box, bbox and polygon")
    field = shapes[0]
    numbers = to_floats(region[field], field).astype(float).ravel()
    if not (np.abs(numbers) <= 1e9).all():
        raise InputError(f"{field}: a coordinate is NaN or past the limit of 1e9")
    if field != "polygon":
        if len(numbers) != 4:
            raise InputError(f"{field}: expected 4 numbers, got {len(numbers)}")
        corners = convert_boxes(numbers[None], "xywh" if field == "bbox" else "xyxy", "xyxy")[0]
        if (corners[2:] < corners[:2]).any():
            raise InputError(f"{field}: a side is negative (box takes corners, bbox takes sizes)")
        numbers = corners[[0, 1, 2, 1, 2, 3, 0, 3]]
    elif len(numbers) % 2 or not 3 <= len(numbers) // 2 <= MOST_VERTICES:
        raise InputError(f"polygon: expected x and y for 3 to {MOST_VERTICES:,} vertices")
    image, classes = region.get("image_id"), region.get("classes")
    if classes is not None:
        classes = _keys([classes] if np.ndim(classes) == 0 else classes, "classes")
    return {
        "image_id": None if image is None else _keys([image], "image_id")[0],
        "polygon": numbers.tolist(),
        "classes": classes,
    }
