"""A dict of arrays for each image, as torchvision and torchmetrics use."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.annotations import Annotations
from boxscore.arrays import INDEX, Array, to_boxes, to_numpy
from boxscore.catalog import Images
from boxscore.errors import InputError, located
from boxscore.formats.options import ReadOptions
from boxscore.keys import Key, Keys, as_keys
from boxscore.masks import as_segmentations

SHAPE_FIELDS = {"box": "boxes", "mask": "masks", "keypoints": "keypoints"}
OBJECT_FIELDS = {
    "area": "areas",
    "iscrowd": "crowd",
    "difficult": "difficult",
    "ignore": "ignore",
    "group_of": "group_of",
    "is_group_of": "group_of",
}


class Joined(NamedTuple):
    counts: list[int]  # the rows of each image
    columns: dict[str, Any]  # as `Truth` and `Predictions` take them


def is_per_image(record: Any) -> bool:
    return isinstance(record, Mapping) and "labels" in record and "category_id" not in record


def image_ids_of(records: Sequence[Mapping[str, Any]]) -> list[Key] | None:
    ids: list[Any] = [record.get("image_id") for record in records]
    kinds = set(map(type, ids))
    if kinds <= {type(None)}:
        return None
    if kinds <= {int, str}:
        return ids
    keys = as_keys(
        [key[0] if getattr(key, "shape", ()) == (1,) else key for key in ids], "image_id"
    )
    return [keys.values[code] for code in keys.codes.tolist()]


def _joined(parts: list[Any], field: str, counts: list[int]) -> Array:
    """One column, with `counts` rows from each image."""
    if (lengths := list(map(len, parts))) != counts:
        at = next(n for n, length in enumerate(lengths) if length != counts[n])
        raise InputError(
            f"image {at}: {field}: there are {lengths[at]} rows, but {counts[at]} labels"
        )
    filled = parts if all(counts) else [part for part, n in zip(parts, counts, strict=True) if n]
    if not filled:
        return np.zeros(0)
    try:
        if field == "labels" and isinstance(filled[0], (list, tuple)):
            return np.fromiter((label for part in filled for label in part), object)
        if not hasattr(filled[0], "detach"):
            return np.concatenate(filled)
        if len({(type(part), part.dtype, part.device) for part in filled}) > 1:
            return np.concatenate([to_numpy(part, field) for part in filled])
        import torch  # joining first makes one copy from the device

        with torch.no_grad():
            return to_numpy(torch.cat(filled), field)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{field}: the images' arrays do not fit together: {error}") from None


def join_records(
    records: Sequence[Mapping[str, Any]], scored: bool, geometry: str | None, threads: int
) -> Joined:
    present = set().union(*records)
    shapes = [SHAPE_FIELDS[geometry]] if geometry else []
    shapes += [f for f in SHAPE_FIELDS.values() if f in present and (f == "boxes" or not geometry)]
    columns: dict[str, Any] = {}
    field = "labels"
    try:
        counts = [len(record[field]) for record in records]
        for field in dict.fromkeys(["labels", *(shapes or ["boxes"]), *["scores"] * scored]):
            parts = [record[field] for record in records]
            if field == "masks":
                columns[field] = _segmentations(parts, counts, threads)
            else:
                columns[field] = _joined(parts, field, counts)
    except KeyError:
        at = next(n for n, record in enumerate(records) if field not in record)
        raise InputError(f"image {at}: {field}: missing") from None
    except TypeError as error:
        raise InputError(f"{field}: expected an array for each image ({error})") from None
    for field in () if scored else filter(present.__contains__, OBJECT_FIELDS):
        try:
            parts = [record[field] for record in records]
        except KeyError:
            missing, pairs = np.nan if field == "area" else 0, zip(records, counts, strict=True)
            parts = [to_numpy(r.get(field, np.full(n, missing)), field) for r, n in pairs]
        columns[OBJECT_FIELDS[field]] = _joined(parts, field, counts)
    if "boxes" in columns:
        columns["boxes"] = to_boxes(columns["boxes"])
    return Joined(counts, columns)


def _segmentations(parts: list[Any], counts: list[int], threads: int) -> list[Any]:
    joined = []
    for number, (part, count) in enumerate(zip(parts, counts, strict=True)):
        with located(f"image {number}: masks"):
            if len(part) != count:
                raise InputError(f"there are {len(part)} masks, but {count} labels")
            joined += as_segmentations(part, threads)
    return joined


def checked_classes(records: Sequence[Mapping[str, Any]], ids: Sequence[Key]) -> dict[str, Any]:
    """LVIS's lists on each image, as `Truth` takes them."""
    fields = {"verified": "neg_category_ids", "incomplete": "not_exhaustive_category_ids"}
    return {
        option: {key: r[field] for key, r in zip(ids, records, strict=True) if field in r}
        for option, field in fields.items()
    }


def from_records(
    records: Sequence[Mapping[str, Any]], options: ReadOptions, source: str
) -> Annotations:
    """Images without an id are numbered from 0."""
    with located(source):
        if strangers := [n for n, record in enumerate(records) if not isinstance(record, Mapping)]:
            raise InputError(f"image {strangers[0]}: expected a dict")
        ids = image_ids_of(records) or list(range(len(records)))
        if len(set(ids)) < len(ids):
            raise InputError(
                "image_id: an image has several dicts; boxscore.Evaluator counts it once"
            )
        counts, columns = join_records(records, options.scored, options.geometry, options.threads)
    return options.build(
        "columns",
        Images(ids),
        typed_ids=True,
        borrows_boxes=True,
        image_ids=Keys(np.repeat(np.arange(len(ids), dtype=INDEX), counts), ids),
        box_format=options.box_format or options.likely_box_format or "xyxy",
        normalized=bool(options.normalized),
        source=source,
        **columns,
        **({} if options.scored else checked_classes(records, ids)),
    )
