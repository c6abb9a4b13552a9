"""Finds the truth's image and class for each id that the predictions use."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import NONE, Indices
from boxscore.catalog import Classes, Images, stem
from boxscore.errors import InputError, counted, located
from boxscore.keys import Key, Keys, all_among, as_number, look_up, sorted_keys
from boxscore.predictions import Predictions
from boxscore.truth import Truth

# COCO's 80 classes leave these ids unused.
COCO_IDS = [n for n in range(1, 91) if n not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
AMBIGUOUS = object()


class Pairing(NamedTuple):
    """The images and classes of both sides, and what the predictions' codes mean among them."""

    images: Images
    classes: Classes
    image_meanings: Indices
    class_meanings: Indices
    findings: list[str]


def pair(truth: Truth, predictions: Predictions) -> Pairing:
    with located(predictions.source):
        keys, typed = predictions.image_keys, truth.typed_ids and predictions.typed_ids
        image_ids = pair_images(keys, predictions.images, typed, truth.images, truth.source, True)
        class_ids = pair_classes(truth, predictions)
        classes = truth.classes.extended(class_ids)
    images, findings = truth.images, []
    image_meanings = look_up(image_ids, images.positions)
    if new := [image_ids[at] for at in np.flatnonzero(image_meanings == NONE)]:
        images = images.extended(new)
        image_meanings = look_up(image_ids, images.positions)
        if len(new) > len(image_ids) / 2:
            findings.append(
                f"{predictions.source}: {counted(len(new), 'image')} of "
                f"{len(image_ids):,}, such as "
                f"{new[0]!r}, have no objects in {truth.source} and count as background. If they "
                "are of another split, leave them out."
            )
    return Pairing(images, classes, image_meanings, look_up(class_ids, classes.positions), findings)


def _unique(pairs: Iterator[tuple[Any, Key]]) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for alias, key in pairs:
        found[alias] = key if found.get(alias, key) == key else AMBIGUOUS
    return found


def _by_alias(
    given: Sequence[Any], known: Sequence[Any], ids: Sequence[Key], alias: Callable[[Any], Any]
) -> list[Any]:
    table = _unique(zip(map(alias, known), ids, strict=True))
    return [table.get(alias(name)) for name in given]


def _image_schemes(
    keys: list[Key], own: Images | None, typed: bool, images: Images
) -> Iterator[list[Any]]:
    """Each way of pairing gives the truth's id for each key, or None."""
    if own is not None and own.has_names and (images.has_names or not typed):
        own_names = dict(zip(own.ids, own.file_names, strict=True))
        names, known = [own_names.get(key, "") for key in keys], images.file_names
        yield _by_alias(names, known, images.ids, str)
        yield (by_stem := _by_alias(names, known, images.ids, stem))
        # Where some names pair, ids that happen to agree prove nothing.
        if None in by_stem and any(key is not None for key in by_stem):
            return
    yield [key if key in images.positions else None for key in keys]
    if typed and not images.positions.keys().isdisjoint(map(_other_type, keys)):
        return
    names, known = list(map(str, keys)), images.file_names
    yield _by_alias(names, known, images.ids, str)
    yield _by_alias(names, known, images.ids, stem)
    # Ultralytics writes a name of digits as a number, and text has no types.
    yield _by_alias(names, known, images.ids, lambda name: as_number(stem(name)))
    if not typed:
        yield _by_alias(keys, images.ids, images.ids, as_number)


def _other_type(key: Key) -> Key | None:
    other = str(key) if isinstance(key, int) else as_number(key)
    return other if other != key and str(other) == str(key) else None


def pair_images(
    keys: Keys,
    own: Images | None,
    typed: bool,
    images: Images,
    truth_source: str,
    may_add: bool = False,
) -> list[Key]:
    """Pairs by id or by file name. Where the truth lists no images, `may_add` keeps new ones."""
    named = own is not None and own.has_names
    if not named and all_among(keys.values, images.positions):
        return keys.values
    best: list[Any] = []
    fewest = len(keys.values) + 1
    for found in _image_schemes(keys.values, own, typed, images):
        missing = found.count(None) + found.count(AMBIGUOUS)
        if missing < fewest:
            best, fewest = found, missing
        if not missing:
            break
    if not fewest:
        return best
    if may_add and not images.listed and AMBIGUOUS not in best:
        unrelated = fewest == len(best) and len(images) and _unlike(keys.values, images.ids)
        if not unrelated:
            return [new if key is None else key for key, new in zip(best, keys.values, strict=True)]
    raise unknown_images(keys, [key in (None, AMBIGUOUS) for key in best], images, truth_source)


def _unlike(keys: Sequence[Key], ids: Sequence[Key]) -> bool:
    """Whether it is too much to believe that no image has both objects and predictions."""
    return min(len(keys), len(ids)) > 2 or type(keys[0]) is not type(ids[0])


def unknown_images(
    keys: Keys, unknown: Sequence[bool], images: Images, truth_source: str
) -> InputError:
    code = list(unknown).index(True)
    key = keys.values[code]
    rows = np.flatnonzero(keys.codes == code)
    where = f"record {rows[0]}: " if len(rows) else ""
    if _other_type(key) in images.positions:
        kinds = ("a string", "an integer") if isinstance(key, str) else ("an integer", "a string")
        return InputError(
            f"{where}image_id: {key!r} is {kinds[0]}, but in {truth_source} it is {kinds[1]}; "
            "give both the same type"
        )
    several = list(map(stem, images.file_names)).count(stem(str(key))) > 1
    problem = "fits several images of" if several else "is not an image of"
    return InputError(
        f"{where}image_id: {key!r} {problem} {truth_source}, whose ids are such as "
        f"{images.ids[:3]} ({sum(unknown):,} of {counted(len(unknown), 'image')} are unknown)"
    )


def _folded(name: Any) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def pair_classes(truth: Truth, predictions: Predictions) -> list[Key]:
    """The truth's id for each class of the predictions. One that it lacks keeps its own key."""
    keys, own, classes = predictions.class_keys.values, predictions.classes, truth.classes
    truth_is_named = classes.has_names or any(isinstance(key, str) for key in classes.ids)
    if own is not None and own.has_names and truth_is_named:
        own_names = dict(zip(own.ids, own.names, strict=True))
        truth_names = dict(zip(classes.ids, classes.names, strict=True))
        if all(own_names.get(key) == truth_names.get(key) for key in keys):
            return keys
        if unnamed := [key for key in keys if key not in own_names and isinstance(key, int)]:
            raise InputError(
                f"class {unnamed[0]} has no name among the {len(own)} given, which are numbered "
                f"from {own.ids[0]}; class_offset= (--class-offset) shifts the numbers"
            )
        by_name = _by_name([own_names.get(key, key) for key in keys], classes)
        if any(key in classes.positions for key in by_name):
            return by_name
    if all(isinstance(key, int) for key in keys):
        return _by_number(keys, truth, predictions)
    typed = truth.typed_ids and predictions.typed_ids
    swapped = [key for key in keys if typed and _other_type(key) in classes.positions]
    if swapped and set(classes.names).isdisjoint(swapped):
        raise InputError(
            f"category_id: {swapped[0]!r} is a string, but in {truth.source} it is an integer"
        )
    if len(classes) and not truth_is_named:
        raise InputError(
            f"the classes are names, such as {keys[0]!r}, but those of {truth.source} are numbers; "
            "give their names in order with names= (--names)"
        )
    return _by_name(keys, classes)


def _by_name(names: Sequence[Key], classes: Classes) -> list[Key]:
    exact = _by_alias(names, classes.names, classes.ids, str)
    loose = _by_alias(names, classes.names, classes.ids, _folded)
    paired = []
    for name, *options in zip(names, exact, loose, strict=True):
        found = (
            name if name in classes.positions else next((o for o in options if o is not None), name)
        )
        if found is AMBIGUOUS:
            raise InputError(f"several classes of the truth are named {name!r}; use their ids")
        paired.append(found)
    return paired


def _by_number(keys: list[Key], truth: Truth, predictions: Predictions) -> list[Key]:
    ids = truth.classes.ids
    if not keys or not ids or predictions.numbering_is_given:
        return keys
    known = truth.classes.positions
    span = f"from {sorted_keys(keys)[0]} to {sorted_keys(keys)[-1]}"
    remedy = (
        "give the predicted classes' names in order with names= (--names), or what to add to "
        "their numbers with class_offset= (--class-offset, which may be 0)"
    )
    if isinstance(ids[0], str):
        raise InputError(
            f"the classes are numbers, {span}, but {truth.source} has only names, such as "
            f"{ids[0]!r}; give the predicted classes' names in order with names= (--names)"
        )
    counts_from_0 = predictions.format == "yolo" or (predictions.format == "text" and 0 in keys)
    if counts_from_0 and truth.format == "coco" and ids != list(range(len(ids))):
        raise InputError(
            f"the classes are numbered {span}, but the ids of {truth.source} run from {ids[0]} to "
            f"{ids[-1]}; {remedy}"
        )
    if truth.format == "yolo" and predictions.format == "coco" and 0 not in keys:
        # Ultralytics' predictions.json counts from 1, or has COCO's own ids.
        numbers = [int(key) for key in keys]
        if len(ids) == len(COCO_IDS) < max(numbers) and set(numbers) <= set(COCO_IDS):
            return [COCO_IDS.index(number) for number in numbers]
        if max(numbers) - 1 == ids[-1] and len(ids) != len(COCO_IDS):
            return [number - 1 for number in numbers]
        if all(key in known for key in keys) or len(ids) == len(COCO_IDS):
            raise InputError(
                f"category_id runs {span}, so it may count the classes of {truth.source} from 0 "
                f"or from 1 (class_offset=-1); {remedy}"
            )
    return keys
