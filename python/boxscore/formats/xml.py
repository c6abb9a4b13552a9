"""PASCAL VOC and CVAT annotations."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import Array, Floats
from boxscore.catalog import Images, stem
from boxscore.errors import InputError, located
from boxscore.formats.files import encoded, file_stems, read_lines
from boxscore.formats.options import ReadOptions
from boxscore.keys import Keys, join_keys, numbers_if_all

SCORES = ("score", "confidence")
CORNERS = ("xmin", "ymin", "xmax", "ymax")
CVAT_CORNERS = ("xtl", "ytl", "xbr", "ybr")
TRUTHY = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class Query(NamedTuple):
    """Mirrors XmlQuery in cpp/io/xml_tables.hpp."""

    path: str
    texts: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()


class Elements(NamedTuple):
    parents: Array
    texts: list[Keys]
    numbers: list[Floats]


def _read(paths: list[str], queries: list[Query], threads: int) -> list[Elements]:
    try:
        with open(paths[0], "rb") as first:
            size = os.fstat(first.fileno()).st_size if len(paths) == 1 else 0
            tables = _core.read_xml_tables(encoded(paths), queries, first.fileno(), size, threads)
    except OSError as error:
        raise InputError(f"{paths[0]}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{paths[0]} or a file beside it: a name is not UTF-8") from None
    return [
        Elements(parents, [Keys(*keys) for keys in texts], numbers)
        for parents, texts, numbers in tables
    ]


def _values(keys: Keys) -> list[Any]:
    return list(map(keys.values.__getitem__, keys.codes.tolist()))


def _columns(
    rows: Elements, fields: tuple[str, ...], where: Callable[[int], str], options: ReadOptions
) -> dict[str, Any]:
    """The numbers are four corners and then the scores. `where` names each parent."""
    labels, boxes = rows.texts[0], np.array(rows.numbers[:4]).T
    missing = dict(zip(fields, [labels.codes == 0, *np.isnan(boxes).T], strict=True))
    columns: dict[str, Any] = {"boxes": boxes, "box_format": "xyxy"}
    if options.scored:
        columns["scores"] = scores = np.fmax(*rows.numbers[4:6])
        missing["score"] = np.isnan(scores)
    for field, absent in missing.items():
        if absent.any():
            parent = rows.parents[absent.argmax()]
            number = (rows.parents[: absent.argmax()] == parent).sum()
            raise InputError(f"{where(parent)}: object {number}: {field}: missing")
    return columns | {"labels": numbers_if_all(Keys(labels.codes - 1, labels.values[1:]))}


def read_voc(paths: list[str], options: ReadOptions, source: str) -> Annotations:
    """An image is known by the name of its XML file, since `filename` is often stale."""
    if options.split is not None:
        paths = _in_split(paths, os.fspath(options.split), source)
    numbers = (*(f"bndbox/{corner}" for corner in CORNERS), *SCORES)
    queries = [
        Query("annotation", ("filename", "size/width", "size/height")),
        Query("annotation/object", ("name", "difficult"), numbers),
    ]
    files, objects = _read(paths, queries, options.threads)
    ids = file_stems(paths)
    stated = zip(_values(files.texts[0]), ids, strict=True)
    names = [name if name[:-4] == key or stem(name) == key else key for name, key in stated]
    columns = _columns(objects, ("name", *CORNERS), paths.__getitem__, options)
    if not options.scored:
        codes, values = objects.texts[1]
        columns["difficult"] = np.array([TRUTHY.get(str(v).lower(), False) for v in values])[codes]
    images = Images(ids, _sizes(files.texts[1:]), names)
    if len(images) < len(ids):
        raise InputError(f"{source}: several files have the same name")
    return options.build(
        "voc", images, image_ids=Keys(objects.parents, list(ids)), source=source, **columns
    )


def _sizes(sides: list[Keys]) -> Floats:
    """Tools write all kinds of things for an unknown size."""

    def side(text: object) -> float:
        try:
            return float(str(text))
        except ValueError:
            return np.nan

    return np.stack([np.array(list(map(side, values)))[codes] for codes, values in sides], axis=1)


def _in_split(paths: list[str], split: str, source: str) -> list[str]:
    if not os.path.isfile(split):
        folder = os.path.dirname(os.path.dirname(os.path.abspath(paths[0])))
        split = os.path.join(folder, "ImageSets", "Main", f"{split}.txt")
    by_stem = dict(zip(file_stems(paths), paths, strict=True))
    wanted = list(dict.fromkeys(map(stem, read_lines(split))))
    if absent := [name for name in wanted if name not in by_stem]:
        raise InputError(f"{split}: {absent[0]!r} has no XML file in {source}")
    return [by_stem[name] for name in wanted]


def read_cvat(paths: list[str], options: ReadOptions, source: str) -> Annotations:
    """A polygon stands for the box around it."""
    others = ("track", "image/mask", "image/ellipse", "image/cuboid")
    queries = [
        Query("annotations/image", ("name", "width", "height")),
        Query("annotations/image/box", ("label",), (*CVAT_CORNERS, *SCORES, "rotation")),
        Query("annotations/image/polygon", ("label", "points"), SCORES),
        *(Query(f"annotations/{path}") for path in others),
    ]
    images, boxes, polygons, *unread = _read(paths, queries, options.threads)
    for path, elements in zip(others, unread, strict=True):
        if len(elements.parents):
            raise InputError(
                f"{source}: <{path.removeprefix('image/')}> is not read; export as 'CVAT for "
                "images' with boxes or polygons, or as COCO"
            )
    names = _values(images.texts[0])

    def where(image: int) -> str:
        return f"{source}: image {names[image]!r}"

    if len(images.texts[0].values) <= len(names):  # the first value stands for a missing one
        raise InputError(f"{source}: each <image> needs a name of its own")
    angles = boxes.numbers[6]
    turned = np.fmod(angles, 180, where=np.isfinite(angles), out=np.zeros(len(angles))) != 0
    if turned.any():
        raise InputError(
            f"{where(boxes.parents[turned.argmax()])}: rotation: boxes must be upright"
        )
    if len(polygons.parents):
        with located(source):
            boxes = _with_polygons(boxes, polygons)
    return options.build(
        "cvat",
        Images(names, _sizes(images.texts[1:]), names),
        image_ids=Keys(boxes.parents, list(names)),
        source=source,
        **_columns(boxes, ("label", *CVAT_CORNERS), where, options),
    )


def _with_polygons(boxes: Elements, polygons: Elements) -> Elements:
    outlines = []
    for number, text in enumerate(_values(polygons.texts[1])):
        try:
            points = np.array(text.replace(";", ",").split(","), float).reshape(-1, 2)
        except ValueError:
            raise InputError(f"polygon {number}: points: expected x,y;x,y;...") from None
        outlines.append([*points.min(axis=0), *points.max(axis=0)])
    return Elements(
        np.concatenate([boxes.parents, polygons.parents]),
        [join_keys([boxes.texts[0], polygons.texts[0]])],
        list(np.hstack([boxes.numbers[:6], [*np.transpose(outlines), *polygons.numbers]])),
    )
