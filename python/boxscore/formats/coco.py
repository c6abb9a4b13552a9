"""COCO and LVIS, as JSON, JSON Lines or Python objects."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import Array, Floats, spans, starts_of
from boxscore.catalog import Classes, Images
from boxscore.errors import InputError, counted, located
from boxscore.formats.files import open_binary, suffix_of
from boxscore.formats.options import ReadOptions
from boxscore.keys import Keys, as_keys, join_keys
from boxscore.masks import Masks
from boxscore.predictions import Predictions
from boxscore.shapes import Shapes
from boxscore.truth import ABSENT, INCOMPLETE, PRESENT, ImageLabels, Truth

WHOLE = 1 << 62
SMALLEST_PIECE, LARGEST_PIECE = 1 << 15, 1 << 18


class Wanted(NamedTuple):
    """Mirrors Wanted in cpp/io/tables.hpp."""

    scores: bool
    areas: bool
    masks: bool
    keypoints: bool

    @classmethod
    def of(cls, options: ReadOptions) -> "Wanted":
        geometry = options.geometry
        keypoints = geometry in (None, "keypoints")
        masks = geometry in (None, "mask") or (keypoints and options.scored)  # which have no box
        return cls(options.scored, options.stated_areas or not options.scored, masks, keypoints)

    def suffices(self, columns: dict[str, Any]) -> bool:
        """A missing box or area comes from the mask or keypoints, which may have been skipped."""
        complete = not columns["without_box"] and not np.isnan(columns["areas"]).any()
        return complete or (self.masks and self.keypoints) or bool(len(columns["masks"]))

    def everything(self) -> "Wanted":
        return self._replace(masks=True, keypoints=True)


class Content(NamedTuple):
    """What the core read of a data set. A list that it lacks is None."""

    annotations: dict[str, Any]
    images: dict[str, Any] | None = None
    categories: list[Any] | None = None
    extras: list[tuple[int, bytes]] | None = None


def parse(
    source: Any, wanted: Wanted, lines: bool, threads: int, step: int = WHOLE, extras: bool = False
) -> Iterator[Content]:
    """`source` is a descriptor and a size, or an array of bytes."""
    import json

    size = source[1] if isinstance(source, tuple) else len(source)
    piece = min(max(size // (8 * threads), SMALLEST_PIECE), LARGEST_PIECE)
    reader = _core.JsonReader(source, wanted, extras, lines)
    while True:
        read = reader.read(step, piece, threads)
        if reader.finished and not reader.has("annotations") and wanted.scores:
            raise InputError("expected a list of results, or an object with annotations")
        categories = json.loads(b"[%b]" % b",".join(read["categories"]))
        yield Content(
            read["annotations"] | {"present": reader.has("annotations")},
            read["images"] if reader.has("images") else None,
            categories if reader.has("categories") else None,
            read["extras"],
        )
        if reader.finished:
            return


def parse_whole(source: Any, wanted: Wanted, lines: bool, threads: int, extras: bool) -> Content:
    content = next(parse(source, wanted, lines, threads, extras=extras))
    if wanted.suffices(content.annotations):
        return content
    return next(parse(source, wanted.everything(), lines, threads, extras=extras))


def holds_lines(path: str, head: bytes) -> bool:
    """Whether the first line is a whole annotation."""
    first = head.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0].strip()
    is_record = first.startswith(b"{") and first.endswith(b"}") and b'"image_id"' in first
    is_data_set = b'"annotations"' in first or b'"detections"' in first
    return suffix_of(path) in ("jsonl", "ndjson") or (is_record and not is_data_set)


def read_chunks(path: str, options: ReadOptions, step: int = WHOLE) -> Iterator[Annotations]:
    wanted = Wanted.of(options)
    with located(path), open_binary(path) as file:
        source = (file.fileno(), os.fstat(file.fileno()).st_size)
        lines = options.format == "jsonl" or holds_lines(path, file.read(1 << 16))
        if step == WHOLE:
            yield build(parse_whole(source, wanted, lines, options.threads, False), options, path)
            return
        sample = next(parse(source, wanted, lines, options.threads, LARGEST_PIECE))
        wanted = wanted if wanted.suffices(sample.annotations) else wanted.everything()
        for content in parse(source, wanted, lines, options.threads, step):
            yield build(content, options, path)


def read_records(records: Any, wanted: Wanted) -> dict[str, Any]:
    columns = _core.read_annotations(records, wanted)
    if not wanted.suffices(columns):
        columns = _core.read_annotations(records, wanted.everything())
    return columns


def from_objects(data: Any, options: ReadOptions, source: str) -> Annotations:
    """From a list of records, or a data set as a dict."""
    with located(source):
        if not isinstance(data, Mapping):
            return build(Content(read_records(data, Wanted.of(options))), options, source)
        name = "detections" if options.scored and "detections" in data else "annotations"
        if name not in data:
            raise InputError(f"annotations: missing; the keys are {list(data)[:10]}")
        with located(name):
            annotations = read_records(data[name] or [], Wanted.of(options))
        with located("images"):
            images = _core.read_images(data["images"]) if data.get("images") else None
        return build(Content(annotations, images, data.get("categories")), options, source)


def build(content: Content, options: ReadOptions, source: str) -> Annotations:
    columns = content.annotations
    if not options.scored and not columns.get("present", True):
        raise InputError("annotations: missing, so this is no ground truth")
    findings: list[str] = []
    images = images_of(content.images, findings)
    classes = classes_of(content.categories, findings)
    fields = row_fields(columns, options.box_format or "xywh") | {
        "source": source,
        "normalized": bool(options.normalized),
        "findings": tuple(f"{source}: {finding}" for finding in findings),
    }
    if options.scored:
        return Predictions.assemble(**fields, images=images, classes=classes)
    truth = Truth.assemble(**fields, image_labels=image_labels_of(content.images))
    truth.set_catalog(images, classes)
    return truth


def row_fields(columns: dict[str, Any], box_format: str = "xywh") -> dict[str, Any]:
    masks = Masks.from_core(columns["masks"], columns["mask_data"])
    shapes = Shapes(
        columns["boxes"].reshape(-1, 4),
        box_format,
        columns["areas"] if len(columns["areas"]) else None,
        masks if len(masks.data) else None,
        _keypoint_rows(columns["keypoints"], columns["keypoint_counts"]),
    )
    return {
        "format": "coco",
        "image_keys": Keys(*columns["images"]),
        "class_keys": Keys(*columns["classes"]),
        "shapes": shapes,
        "boxless": columns["without_box"],
        **{name: columns[name] for name in ("scores", "ids", "flags")},
    }


def _keypoint_rows(numbers: Floats, counts: Array) -> Floats | None:
    """A row without points is NaN, and one with an unusual number of them is infinite."""
    if not len(numbers):
        return None
    if counts.min() == counts.max():
        return numbers.reshape(len(counts), -1)
    lengths, frequencies = np.unique(counts[counts > 0], return_counts=True)
    width = int(lengths[frequencies.argmax()])
    if width * len(counts) > max(1000 * len(numbers), 1 << 27):
        raise InputError(f"keypoints: a few records have {width:,} numbers and the rest have none")
    usual, starts = counts == width, starts_of(counts)
    rows = np.full((len(counts), width), np.nan)
    rows[counts > 0] = np.inf
    rows[usual] = numbers[spans(starts[:-1][usual], starts[1:][usual])].reshape(-1, width)
    return rows


def _record_ids(keys: Keys, kind: str, findings: list[str]) -> list[Any]:
    if len(keys.values) == len(keys.codes):
        return keys.values
    ids = [keys.values[code] for code in keys.codes.tolist()]
    repeats = counted(len(ids) - len(keys.values), f"duplicate {kind} id")
    findings.append(
        f"{repeats}, such as {Counter(ids).most_common(1)[0][0]!r}. Records that share an id "
        f"count as one {kind}. Renumber them if they differ."
    )
    return ids


def images_of(columns: dict[str, Any] | None, findings: list[str]) -> Images | None:
    if columns is None or not len(columns["sizes"]):
        return None
    ids = _record_ids(Keys(*columns["ids"]), "image", findings)
    return Images(ids, columns["sizes"].reshape(-1, 2), columns["file_names"])


def classes_of(categories: Any, findings: list[str]) -> Classes | None:
    if not categories:
        return None
    if not isinstance(categories, (list, tuple)):
        raise InputError("categories: expected a list of records")
    for number, category in enumerate(categories):
        if not isinstance(category, Mapping) or "id" not in category:
            raise InputError(f"categories record {number}: id: missing")
    keys = as_keys([category["id"] for category in categories], "categories: id")
    return Classes(_record_ids(keys, "category", findings), [dict(c) for c in categories])


def image_labels_of(columns: dict[str, Any] | None) -> ImageLabels | None:
    if columns is None:
        return None
    lists = {ABSENT: "absent", PRESENT: "present", INCOMPLETE: "incomplete"}
    rows = [columns[name][0] for name in lists.values()]
    if not any(map(len, rows)):
        return None
    codes, ids = columns["ids"]
    return ImageLabels(
        Keys(codes[np.concatenate(rows)], ids),
        join_keys([Keys(*columns[name][1]) for name in lists.values()]),
        np.repeat(list(lists), list(map(len, rows))),
    )
