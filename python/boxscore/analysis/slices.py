"""A result on some of its images."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from boxscore.arrays import INDEX, Array, Indices, indices, ratio
from boxscore.engine.evidence import Evidence
from boxscore.errors import InputError, located
from boxscore.keys import Key, Keys, as_keys, look_up
from boxscore.pairing import pair_images
from boxscore.result import Result
from boxscore.table import Table


def _positions(result: Result, images: Iterable[Any]) -> Indices:
    """Of images given by id or by file name."""
    codes, values = as_keys(list(images), "images")
    with located("images"):
        ids = pair_images(Keys(indices([]), values), None, False, result.images, "the result")
    positions: Indices = look_up(ids, result.images.positions)[codes]
    return positions


def _evidence_of(result: Result, stored: Array) -> Evidence:
    return result.evidence.take(*result.outcomes.places(stored))


def _at(result: Result, positions: Array) -> Result:
    outcomes, positions = result.outcomes, np.unique(positions).astype(np.intp)
    stored = positions if outcomes.slots is None else outcomes.slots[positions]
    # The cap stays as it was for the whole, so that the parts compare with it.
    settings = result.settings.replace(protocol=result.protocol, lifts_cap=False)
    evidence = partial(_evidence_of, result, stored) if result.has_boxes else None
    return Result(
        outcomes.take(stored),
        result.images.take(positions),
        result.classes,
        settings,
        evidence,
        result.threads,
    )


def subset(result: Result, image_ids: Iterable[Any]) -> Result:
    return _at(result, _positions(result, image_ids))


def with_images(result: Result, ids: Collection[Key]) -> Result:
    """Adds those that it lacks, as empty images."""
    old, outcomes = result.images, result.outcomes
    added = [key for key in ids if key not in old.positions]
    if not added:
        return result
    images = old.extended(added)
    slots = np.empty(len(images), INDEX)
    slots[look_up([*old.ids, *added], images.positions)] = np.append(
        outcomes.by_image(np.arange(len(old))), np.arange(len(old), len(images))
    )
    padded = outcomes._replace(
        prediction_starts=np.pad(outcomes.prediction_starts, (0, len(added)), "edge"),
        object_starts=np.pad(outcomes.object_starts, (0, len(added)), "edge"),
        inverted=np.pad(outcomes.inverted, (0, len(added))),
        slots=slots,
    )
    evidence = partial(getattr, result, "evidence") if result.has_boxes else None
    whole = Result(padded, images, result.classes, result.settings, evidence, result.threads)
    whole.warnings = result.warnings
    return whole


def _members(result: Result, groups: Any) -> dict[Any, Array]:
    if callable(groups):
        names = result.images.file_names if result.images.has_names else result.images.ids
        pairs = list(enumerate(map(groups, names)))
    elif not isinstance(groups, Mapping):
        raise InputError("groups: expected a mapping or a function")
    elif all(isinstance(own, Iterable) and not isinstance(own, str) for own in groups.values()):
        return {name: _positions(result, own) for name, own in groups.items()}
    else:
        pairs = list(zip(_positions(result, groups).tolist(), groups.values(), strict=True))
    members: dict[Any, list[int]] = {}
    for position, name in pairs:
        if name is not None:
            members.setdefault(name, []).append(position)
    return {name: np.array(own) for name, own in members.items()}


def slices(
    result: Result, groups: Any, *, iou: float | None = None, threshold: float | None = None
) -> Table:
    """Precision and recall are at one threshold for all groups."""
    by_image, rows = result.per_image(iou=iou, threshold=threshold), []
    for name, positions in _members(result, groups).items():
        positions = np.unique(positions)
        tp, fp, objects = (
            int(by_image[column][positions].sum()) for column in ("tp", "fp", "objects")
        )
        metrics = {n: v if v >= 0 else np.nan for n, v in _at(result, positions).metrics.items()}
        shares = {"precision": float(ratio(tp, tp + fp)), "recall": float(ratio(tp, objects))}
        rows.append(
            {"group": name, "images": len(positions), "objects": objects, **metrics, **shares}
        )
    return Table.from_rows(
        rows, title=f"{result.protocol}; precision and recall at {by_image.title}"
    )
