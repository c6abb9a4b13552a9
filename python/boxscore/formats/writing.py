"""Writes ground truth or predictions as COCO JSON or Parquet."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from boxscore.annotations import Annotations
from boxscore.arrays import NONE, Array
from boxscore.catalog import Classes, Images
from boxscore.engine.geometries import in_pixels, object_shapes
from boxscore.engine.scene import Coded, sizes_of
from boxscore.errors import InputError, warn
from boxscore.formats.records import Record, records_of
from boxscore.formats.roles import BOX_LAYOUTS
from boxscore.keys import Key
from boxscore.output import PathLike, plain, replacing
from boxscore.pairing import pair, unknown_images
from boxscore.predictions import Predictions
from boxscore.protocols import Protocol
from boxscore.truth import ABSENT, FLAGS, INCOMPLETE, NO_ID, PRESENT, Truth

ROWS_AT_ONCE = 100_000
FLAG_FIELDS = {
    "crowd": "iscrowd",
    "ignore": "ignore",
    "difficult": "difficult",
    "group_of": "is_group_of",
}
LABEL_FIELDS = {
    ABSENT: "neg_category_ids",
    PRESENT: "pos_category_ids",
    INCOMPLETE: "not_exhaustive_category_ids",
}


def write(annotations: Truth | Predictions, path: PathLike, *, truth: Truth | None = None) -> None:
    """Writes a .json or .parquet file.

    COCO wants numbers for ids, so a truth's names are numbered from 1 in their order. Predictions
    get the ids and image sizes of `truth`, if that is given.
    """
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".json", ".parquet"):
        raise InputError(f"{os.fspath(path)}: expected a name that ends in .json or .parquet")
    if isinstance(annotations, Truth):
        truth = annotations
    elif truth is not None:
        annotations = _paired(annotations, truth)
    with replacing(path) as file:
        if suffix == ".json":
            _write_coco(annotations, truth, file)
        else:
            _write_parquet(annotations, file)


def _paired(predictions: Predictions, truth: Truth) -> Predictions:
    images, classes, image_meanings, class_meanings, _ = pair(truth, predictions)
    image_keys = predictions.image_keys.renamed(images.ids[at] for at in image_meanings.tolist())
    if len(images) > len(truth.images):
        unknown = [key not in truth.images.positions for key in image_keys.values]
        raise unknown_images(image_keys, unknown, truth.images, truth.source)
    class_keys = predictions.class_keys.renamed(classes.ids[at] for at in class_meanings.tolist())
    return predictions.replaced(
        image_keys=image_keys, class_keys=class_keys, images=images, classes=classes
    )


def _numbering(listed: Sequence[Key], used: Sequence[Key]) -> dict[Key, Key]:
    keys = dict.fromkeys([*listed, *used])
    is_numbered = all(isinstance(key, int) for key in listed)
    return {key: key if is_numbered else number for number, key in enumerate(keys, 1)}


def _write_coco(rows: Annotations, truth: Truth | None, file: IO[bytes]) -> None:
    images = rows.images or Images([])
    sizes = sizes_of(Coded.among(rows.image_keys, images.positions), images.sizes)
    if rows.normalized and not (sizes() > 0).all():
        raise InputError(
            f"{rows.source}: the boxes are normalised and COCO's are in pixels; give the images' "
            "sizes with image_sizes= (--image-sizes), and for predictions the truth"
        )
    shapes = object_shapes(rows, Protocol(), sizes, 1) if rows is truth else in_pixels(rows, sizes)
    image_ids = _numbering(truth.images.ids if truth else (), rows.image_keys.values)
    class_ids = _numbering(truth.classes.ids if truth else (), rows.class_keys.values)
    numbered = rows.replaced(
        shapes=shapes,
        image_keys=rows.image_keys.renamed(map(image_ids.__getitem__, rows.image_keys.values)),
        class_keys=rows.class_keys.renamed(map(class_ids.__getitem__, rows.class_keys.values)),
    )
    if rows is truth:
        head = {"info": {}, "images": _image_records(truth, image_ids, class_ids)}
        head["categories"] = [
            {**record, "id": class_ids[key], "name": name}
            for key, name, record in zip(
                truth.classes.ids, truth.classes.names, truth.classes.records, strict=True
            )
        ]
        file.write(json.dumps(plain(head))[:-1].encode() + b', "annotations": ')
    file.write(b"[")
    for number, records in enumerate(_in_parts(numbered)):
        file.write((",\n" * bool(number) + json.dumps(records)[1:-1]).encode())
    file.write(b"]}\n" if rows is truth else b"]\n")


def _image_records(truth: Truth, image_ids: dict[Key, Key], class_ids: dict[Key, Key]) -> Any:
    images, records = truth.images, {}
    for key, name, sides in zip(images.ids, images.file_names, images.sizes.tolist(), strict=True):
        known = {
            side: round(value)
            for side, value in zip(("width", "height"), sides, strict=True)
            if value > 0
        }
        lists: Record = {field: [] for field in LABEL_FIELDS.values() if truth.image_labels}
        records[key] = {"id": image_ids[key], "file_name": name, **known, **lists}
    if labels := truth.image_labels:
        for row, state in enumerate(labels.states.tolist()):
            image, label = labels.image_keys.at(row), labels.class_keys.at(row)
            if image in records and label in class_ids:
                records[image][LABEL_FIELDS[state]].append(class_ids[label])
    return list(records.values())


def _flags(truth: Truth) -> dict[str, Array]:
    columns = {
        field: (truth.flags & FLAGS[name] != 0).astype(np.int8)
        for name, field in FLAG_FIELDS.items()
    }
    return {
        field: column for field, column in columns.items() if field == "iscrowd" or column.any()
    }


def _in_parts(rows: Annotations) -> Iterator[list[Record]]:
    columns = {}
    if isinstance(rows, Truth):
        keeps_ids = (
            rows.ids is not None and NO_ID not in rows.ids and len(np.unique(rows.ids)) == len(rows)
        )
        columns = {
            "id": np.asarray(rows.ids) if keeps_ids else np.arange(1, len(rows) + 1),
            **_flags(rows),
        }
        if rows.shapes.keypoints is not None:
            columns["num_keypoints"] = (rows.shapes.keypoints[:, 2::3] > 0).sum(axis=1)
    for first in range(0, len(rows), ROWS_AT_ONCE):
        part = np.arange(first, min(len(rows), first + ROWS_AT_ONCE))
        records = records_of(rows.take(part))
        for field, column in columns.items():
            for record, value in zip(records, column[part].tolist(), strict=True):
                record[field] = value
        yield records


def _write_parquet(rows: Annotations, file: IO[bytes]) -> None:
    """An image without rows gets one with no class and no box."""
    import pyarrow as pa
    import pyarrow.parquet

    if rows.boxless:
        raise InputError(f"{rows.source}: a table holds boxes, which are missing; write .json")
    if (
        rows.shapes.masks
        or rows.shapes.keypoints is not None
        or getattr(rows, "image_labels", None)
    ):
        warn(
            [
                f"{rows.source}: a table leaves out masks, keypoints and verified labels; "
                ".json keeps them"
            ]
        )
    images = (rows.images or Images([])).extended(rows.image_keys.values if not rows.images else ())
    classes = (rows.classes or Classes([])).extended(rows.class_keys.values)
    places = Coded.among(rows.image_keys, images.positions).at()
    if NONE in places:  # orphans, which are not evaluated
        rows, places = rows.take(np.flatnonzero(places != NONE)), places[places != NONE]
    empty = (
        np.flatnonzero(np.bincount(places, minlength=len(images)) == 0)
        if isinstance(rows, Truth)
        else places[:0]
    )
    places, labels = np.append(places, empty), Coded.among(rows.class_keys, classes.positions).at()

    def keys(values: Any, at: Array) -> Any:
        is_plain = all(isinstance(key, int) and abs(key) < 2**63 for key in values)
        return pa.array(
            values if is_plain else list(map(str, values)), pa.int64() if is_plain else pa.string()
        ).take(at)

    columns = {"image_id": keys(images.ids, places), "label": keys(classes.ids, labels)}
    if images.has_names:
        columns["file_name"] = keys(images.file_names, places)
    if classes.has_names:
        columns["class_name"] = keys(classes.names, labels)
    sides = next(names for names, form in BOX_LAYOUTS if form == rows.box_format)
    columns |= dict(zip(sides, rows.boxes.T, strict=True))
    if np.isfinite(images.sizes).any():
        columns["image_width"], columns["image_height"] = images.sizes[places].T
    if isinstance(rows, Predictions):
        columns["score"] = rows.scores
    elif isinstance(rows, Truth):
        columns |= _flags(rows) | ({} if rows.shapes.areas is None else {"area": rows.shapes.areas})
    arrays = {
        name: pa.array(column) if isinstance(column, np.ndarray) else column
        for name, column in columns.items()
    }
    padded = {
        name: pa.concat_arrays([a, pa.nulls(len(places) - len(a), a.type)])
        for name, a in arrays.items()
    }
    pyarrow.parquet.write_table(pa.table(padded), file)
