"""What some formats keep in other files: image sizes, verified labels and the class hierarchy."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import NONE, Floats, spans, starts_of
from boxscore.catalog import Images, as_images, known_sizes, stem
from boxscore.errors import InputError, located
from boxscore.formats.files import encoded, load_json, suffix_of
from boxscore.formats.yolo import list_images
from boxscore.keys import Key, Keys, as_keys, as_number, join_keys, look_up, numbers_if_all
from boxscore.truth import ABSENT, PRESENT, ImageLabels, Truth

ORIENTATION = 0x0112
TURNED = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


def measure_image(path: str) -> tuple[float, float]:
    """As it is displayed. Only the header is read."""
    from PIL import Image

    try:
        with located(path), Image.open(path) as image:
            is_turned = "exif" in image.info and image.getexif().get(ORIENTATION) in TURNED
            return (image.height, image.width) if is_turned else image.size
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {error} Give its size in a table instead.") from None


def measure_images(paths: list[str], threads: int) -> Floats:
    """NaN for a file that is not there."""
    sizes = _core.read_image_sizes(encoded(paths), threads).reshape(-1, 2)
    for at in np.flatnonzero(np.isnan(sizes[:, 0])).tolist():
        if os.path.exists(paths[at]):
            sizes[at] = measure_image(paths[at])
    return sizes


def measured(images: Images, threads: int) -> Images:
    """Fills in the sizes of the images whose files are known."""
    sizes, unknown = images.sizes.copy(), np.flatnonzero(np.isnan(images.sizes[:, 0])).tolist()
    sizes[unknown] = measure_images(
        [images.paths.get(images.ids[at], "") for at in unknown], threads
    )
    return images.resized(sizes)


def _name(key: Key) -> Key:
    name = stem(str(key))
    return as_number(name) if name[:1] in "-0123456789" else name


def read_sizes(sizes: Any, threads: int) -> tuple[list[Key], Floats]:
    """From a mapping, a folder of images, a CSV file or a COCO file."""
    if isinstance(sizes, Mapping):
        images = as_images(sizes)
        return images.ids, images.sizes
    path = os.fspath(sizes)
    if os.path.isdir(path):
        paths = list_images(Path(path))
        return list(map(stem, paths)), measure_images(paths, threads)
    if suffix_of(path) == "json":
        from boxscore.formats.reading import read_truth

        images = read_truth(path, threads=threads).images
        return list(images.file_names), images.sizes
    from boxscore.formats.arrow import read_side_table

    roles = (
        ("file_name", "image_id", "class_name"),
        ("width", "image_width"),
        ("height", "image_height"),
    )
    names, *sides = read_side_table(path, roles, threads)
    return [names.values[code] for code in names.codes.tolist()], np.stack(sides, axis=1)


def _size_among(sizes: Mapping[Key, Any], default: Any, key: Key) -> Any:
    return sizes.get(_name(key), default)


def with_sizes(images: Images, sizes: Any, threads: int) -> Images:
    if isinstance(sizes, (tuple, list)):
        same = as_images({0: sizes}).sizes
        return images.resized(
            np.repeat(same, len(images), axis=0), partial(_size_among, {}, same[0])
        )
    names, sides = read_sizes(sizes, threads)
    rows = {_name(name): row for row, name in enumerate(names)}
    by_name = look_up(list(map(_name, images.file_names)), rows)
    found = by_name
    if NONE in by_name:
        found = np.where(by_name != NONE, by_name, look_up(list(map(_name, images.ids)), rows))
    filled = images.sizes.copy()
    filled[found != NONE] = sides[found[found != NONE]]
    spare = dict(zip(rows, sides[list(rows.values())].tolist(), strict=True))
    return images.resized(known_sizes(filled), partial(_size_among, spare, (np.nan, np.nan)))


def with_image_labels(truth: Truth, path: Any, threads: int) -> Truth:
    """From Open Images' CSV: ImageID, LabelName and a Confidence of 1 or 0."""
    from boxscore.formats.arrow import read_side_table

    roles = (("image_id",), ("class_name", "label"), ("score",))
    images, classes, confidences = read_side_table(os.fspath(path), roles, threads)
    if truth.images.ids and isinstance(truth.images.ids[0], int):
        images = numbers_if_all(images)
    states = np.where(confidences > 0, PRESENT, ABSENT)
    return _with_labels(truth, ImageLabels(images, numbers_if_all(classes), states))


def _with_labels(truth: Truth, labels: ImageLabels | None) -> Truth:
    images, classes = truth.images, truth.classes.extended(truth.class_keys.values)
    if labels is not None:
        classes = classes.extended(labels.class_keys.values)
        if not images.listed:
            images = images.extended(
                [k for k in labels.image_keys.values if k not in images.positions]
            )
    return truth.replaced(image_labels=labels, images=images, classes=classes)


def read_ancestors(hierarchy: Any) -> dict[Key, list[Key]]:
    """From Open Images' JSON tree, whose root is no class, or a mapping of classes to parents."""
    source = os.fspath(hierarchy) if isinstance(hierarchy, (str, os.PathLike)) else "hierarchy"
    tree = hierarchy if isinstance(hierarchy, Mapping) else load_json(hierarchy)
    parents: dict[Key, list[Key]] = {}
    try:
        waiting = [(node, None) for node in tree.get("Subcategory", ())]
        while waiting:
            node, parent = waiting.pop()
            parents.setdefault(node["LabelName"], []).extend([] if parent is None else [parent])
            waiting += [(child, node["LabelName"]) for child in node.get("Subcategory", ())]
        if "LabelName" not in tree:
            parents = {c: [p] if isinstance(p, (str, int)) else list(p) for c, p in tree.items()}
        ancestors = {}
        for label in parents:
            found = [label]
            for known in found:
                found += [p for p in dict.fromkeys(parents.get(known, ())) if p not in found]
            ancestors[label] = found[1:]
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"{source}: expected LabelName and Subcategory, or each class's parents"
        ) from None
    return ancestors


def _spread(labels: Keys, relatives: Mapping[Key, list[Key]]) -> tuple[Any, Keys]:
    """Each row followed by a copy for each relative: the rows to take, and their labels."""
    families = [[label, *relatives.get(label, ())] for label in labels.values]
    members = as_keys([member for family in families for member in family], "hierarchy")
    starts = starts_of(list(map(len, families)))
    begins, ends = starts[:-1][labels.codes], starts[1:][labels.codes]
    rows = np.repeat(np.arange(len(labels.codes)), ends - begins)
    return rows, Keys(members.codes[spans(begins, ends)], members.values)


def expand_hierarchy(annotations: Any, hierarchy: Any) -> Any:
    """Copies each box of a `Truth` or `Predictions` to its class's ancestors.

    A label that is present spreads to the ancestors too, and one that is absent to the descendants.
    """
    ancestors = read_ancestors(hierarchy)
    if (classes := annotations.classes) is not None and classes.has_names:
        ids = dict(zip(classes.names, classes.ids, strict=True))
        ancestors = {
            ids.get(c, c): [ids.get(a, a) for a in above] for c, above in ancestors.items()
        }
    rows, labels = _spread(annotations.class_keys, ancestors)
    expanded = annotations.take(rows).replaced(class_keys=labels, ids=None)
    if not isinstance(expanded, Truth):
        return expanded
    if expanded.image_labels is None:
        return _with_labels(expanded, None)
    descendants: dict[Key, list[Key]] = {}
    for label, above in ancestors.items():
        for ancestor in above:
            descendants.setdefault(ancestor, []).append(label)
    images, noted, states = expanded.image_labels
    taken, spread = [], []
    for chosen, relatives in ((states == ABSENT, descendants), (states != ABSENT, ancestors)):
        rows, labels = _spread(Keys(noted.codes[chosen], noted.values), relatives)
        taken.append(chosen.nonzero()[0][rows])
        spread.append(labels)
    rows = np.concatenate(taken)
    noted_images = Keys(images.codes[rows], images.values)
    return _with_labels(expanded, ImageLabels(noted_images, join_keys(spread), states[rows]))
