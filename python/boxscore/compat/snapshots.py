"""What a `COCO` holds until someone asks for its dicts: columns, and the means to make those."""

import copy
import json
import os
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import Array
from boxscore.compat import mask
from boxscore.errors import InputError, located
from boxscore.formats import coco
from boxscore.formats.files import open_binary
from boxscore.formats.options import ReadOptions
from boxscore.formats.records import Record, records_of
from boxscore.predictions import Predictions
from boxscore.threads import thread_count

RESULT_FIELDS = coco.Wanted(scores=True, areas=False, masks=True, keypoints=True)


def read_bytes(path: str) -> Array:
    with located(path), open_binary(path) as file:
        size = os.fstat(file.fileno()).st_size
        return _core.read_bytes((file.fileno(), size), thread_count())


def parse_json(text: Array, source: str) -> Any:
    try:
        return json.loads(str(text.data, "utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None


class Snapshot:
    source: str
    categories: list[Record] | None = None
    sides: dict[Any, Any]  # what evaluations have derived from the columns

    def columns(self, geometry: str | None) -> Any:
        raise NotImplementedError

    def dataset(self) -> Record:
        raise NotImplementedError


class DataSetSnapshot(Snapshot):
    """Keeps the file's text, since the columns leave most fields out."""

    def __init__(self, text: Array, source: str) -> None:
        self.text, self.source, self.sides = text, source, {}
        content = self._read(with_masks=False)
        self.categories = content.categories
        self.image_ids = content.images["ids"][1] if content.images else []  # in the file's order

    def _read(self, with_masks: bool) -> coco.Content:
        options = ReadOptions(scored=False, threads=thread_count())
        wanted = coco.Wanted(scores=False, areas=True, masks=with_masks, keypoints=True)
        with located(self.source):
            content = coco.parse_whole(self.text, wanted, False, options.threads, False)
            if content.images is None:
                raise InputError("images: missing")
            self._truth = coco.build(content, options, self.source)
        return content

    def columns(self, geometry: str | None) -> Any:
        if geometry in (None, "mask") and self._truth.shapes.masks is None:
            self._read(with_masks=True)
        return self._truth

    def dataset(self) -> Record:
        dataset: Record = parse_json(self.text, self.source)
        if self.categories is not None:
            dataset["categories"] = self.categories  # these may have been handed out
        return dataset

    def __deepcopy__(self, memo: Any) -> "DataSetSnapshot":
        other = copy.copy(self)
        other.categories = copy.deepcopy(self.categories, memo)
        return other


class ResultSnapshot(Snapshot):
    """`records` are the caller's dicts. `extras` is the JSON of rows that have other fields."""

    def __init__(
        self,
        predictions: Predictions,
        truth: Any,
        records: list[Record] | None = None,
        extras: list[tuple[int, bytes]] | None = None,
    ) -> None:
        self.source, self.sides = predictions.source, {}
        self._predictions, self._truth = predictions, truth
        self._records, self._extras = records, extras or []

    @classmethod
    def of(cls, results: Any, truth: Any) -> "ResultSnapshot":
        """From a path, a list of dicts or an N x 7 array."""
        options = ReadOptions(scored=True, threads=thread_count())
        if isinstance(results, (str, os.PathLike)):
            path = os.fspath(results)
            with located(path), open_binary(path) as file:
                source = (file.fileno(), os.fstat(file.fileno()).st_size)
                lines = coco.holds_lines(path, file.read(1 << 16))
                content = coco.parse_whole(source, RESULT_FIELDS, lines, options.threads, True)
                read: Any = coco.build(content, options, path)
            return cls(read, truth, extras=content.extras)
        if isinstance(results, (list, tuple)):
            read = coco.from_objects(results, options, "results")
            return cls(read, truth, list(results))
        # A float32 box has its area computed in float32, so it has to keep its type.
        keeps_type = getattr(results, "dtype", None) == np.float32
        rows = np.array(results) if keeps_type else results
        return cls(Predictions.from_array(rows, copy=not keeps_type, source="results"), truth)

    def columns(self, geometry: str | None) -> Predictions:
        return self._predictions

    def dataset(self) -> Record:
        records = self._records
        if records is None:
            records = records_of(self._predictions)
            for first, text in self._extras:
                whole = json.loads(text)
                records[first : first + len(whole)] = whole
        return result_dataset(records, self._truth.dataset)


def result_dataset(records: list[Record], truth: Record) -> Record:
    """Adds to the records what `loadRes` does. The first of them decides what that is."""
    dataset = {
        "info": copy.deepcopy(truth.get("info", {})),
        "images": list(truth.get("images", ())),
    }
    first = records[0] if records else {}
    if "caption" in first:
        described = {record["image_id"] for record in records}
        dataset["images"] = [image for image in dataset["images"] if image["id"] in described]
    else:
        dataset["categories"] = copy.deepcopy(truth.get("categories", []))
        by_box = _has_box(first)
        for record in records:
            _complete(record, by_box)
    for number, record in enumerate(records, 1):
        record["id"] = number
    return dataset | {"annotations": records}


def _has_box(record: Record) -> bool:
    return record.get("bbox") is not None and len(record["bbox"]) > 0


def _complete(record: Record, by_box: bool) -> None:
    if _has_box(record) and (by_box or not record.keys() & {"segmentation", "keypoints"}):
        x, y, width, height = record["bbox"][:4]
        if "segmentation" not in record:
            record["segmentation"] = [[x, y, x, y + height, x + width, y + height, x + width, y]]
        record["area"] = width * height if width > 0 and height > 0 else 0.0
        record["iscrowd"] = 0
    elif isinstance(record.get("segmentation"), dict):
        record["area"] = mask.area(record["segmentation"])
        if not _has_box(record):
            record["bbox"] = mask.toBbox(record["segmentation"])
        record["iscrowd"] = 0
    elif "keypoints" in record:
        xs, ys = record["keypoints"][0::3], record["keypoints"][1::3]
        record["bbox"] = [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
        record["area"] = record["bbox"][2] * record["bbox"][3]
