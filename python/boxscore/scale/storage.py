"""Saves and loads results and evaluators. docs/scale.md describes the format."""

from functools import partial
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX
from boxscore.catalog import Classes, Images
from boxscore.engine.evidence import Evidence
from boxscore.engine.layout import layout_of
from boxscore.engine.outcomes import Outcomes
from boxscore.keys import Keys, as_keys
from boxscore.masks import MASK_RECORD, Masks
from boxscore.output import PathLike
from boxscore.result import Result
from boxscore.scale.archive import Archive, opened, require
from boxscore.scale.evaluator import Evaluator
from boxscore.scale.store import COLUMN_TYPES, Part
from boxscore.settings import Settings
from boxscore.shapes import BOX_FORMATS, Shapes
from boxscore.threads import thread_count
from boxscore.truth import ImageLabels, Truth

READING_OPTIONS = ("box_format", "normalized", "class_offset", "columns", "format")


def save_result(result: Result, path: PathLike) -> None:
    protocol, outcomes = result.protocol, result.outcomes
    archive = Archive(
        {"kind": "result", "settings": result.settings.describe(), "warnings": result.warnings}
    )
    _put_catalog(archive, "", result.images, result.classes)
    _put_part(
        archive,
        outcomes,
        result.evidence.only(protocol.geometry).compact() if result.has_boxes else None,
    )
    archive.put(
        "", slots=outcomes.slots, rows=outcomes.rows if protocol.cap_per == "dataset" else None
    )
    archive.save(path)


def save_evaluator(evaluator: Evaluator, path: PathLike) -> None:
    from boxscore.formats.yolo import read_names

    _, (image_ids, outcomes, kept), digests, classes, findings = evaluator._share()
    inputs = evaluator._inputs
    names = inputs.names and read_names(inputs.names)
    archive = Archive({
        "kind": "evaluator",
        "settings": evaluator.settings.describe(),
        "warnings": findings,
        "options": {"box_format": evaluator.box_format, "keep_boxes": evaluator.keep_boxes},
        "reading": {name: getattr(inputs, name) for name in READING_OPTIONS},
        "names": names and list(zip(names.ids, names.names, strict=True)),
        "image_ids": image_ids,
    })  # fmt: skip
    _put_catalog(archive, "", None, classes)
    _put_catalog(archive, "listed_", None, evaluator._listed)
    _put_part(archive, outcomes, Evidence.joined(kept) if kept else None)
    archive.put("", digests=None if digests is None else np.array(digests, np.uint64))
    if evaluator._loaded is not None:
        _put_truth(archive, evaluator._loaded.truth)
    archive.save(path)


def load(path: PathLike, *, threads: int | None = None) -> Result | Evaluator:
    """Opens what `Result.save` or `Evaluator.save` wrote."""
    with opened(path) as archive:
        read: Any = {"result": _get_result, "evaluator": _get_evaluator}[archive.header["kind"]]
        loaded: Result | Evaluator = read(
            archive, Settings.from_description(archive.header["settings"]), thread_count(threads)
        )
    return loaded


def load_result(path: PathLike, threads: int | None) -> Result:
    loaded = load(path, threads=threads)
    return loaded.compute() if isinstance(loaded, Evaluator) else loaded


def _get_result(archive: Archive, settings: Settings, threads: int) -> Result:
    images, classes = _get_images(archive, ""), _get_classes(archive, "")
    outcomes, kept = _get_part(archive, settings, len(images), len(classes))
    if "slots" in archive.arrays:
        outcomes = outcomes._replace(slots=archive.get("slots", "<u4", (len(images),), len(images)))
        require(np.bincount(archive.arrays["slots"]).max(initial=0) <= 1, "slots")
    if "rows" in archive.arrays:
        outcomes = outcomes._replace(rows=archive.get("rows", "<u4"))
    result = Result(
        outcomes,
        images,
        classes,
        settings,
        partial(Evidence.joined, kept) if kept else None,
        threads,
    )
    result.warnings = list(map(str, archive.header["warnings"]))
    return result


def _get_evaluator(archive: Archive, settings: Settings, threads: int) -> Evaluator:
    header = archive.header
    truth = _get_truth(archive) if "truth" in header else None
    evaluator = Evaluator(
        truth,
        classes=None if truth else _get_classes(archive, "listed_"),
        protocol=settings.protocol,
        nms=settings.nms,
        ignore_regions=settings.ignore_regions,
        threads=threads,
        **{name: header["options"][name] for name in ("box_format", "keep_boxes")},
    )
    reading = {name: header["reading"][name] for name in READING_OPTIONS}
    evaluator._inputs = evaluator._inputs._replace(
        names=header["names"] and dict(header["names"]), **reading
    )
    evaluator.settings = settings
    evaluator.reset()
    ids, classes = _ids(header["image_ids"]), _get_classes(archive, "")
    outcomes, kept = _get_part(archive, settings, len(ids), len(classes))
    require(not ids or bool(kept) == evaluator.keep_boxes, "keep_boxes")
    digests = (
        archive.get("digests", "<u8", (len(ids),)).tolist() if "digests" in archive.arrays else None
    )
    evaluator._absorb(
        evaluator._terms(), Part(ids, outcomes, kept), digests, classes, header["warnings"]
    )
    return evaluator


def _ids(listed: Any) -> list[Any]:
    ids = as_keys(list(listed), "ids").values
    require(len(ids) == len(listed), "a list of ids")
    return ids


def _put_catalog(archive: Archive, prefix: str, images: Images | None, classes: Classes) -> None:
    archive.header[f"{prefix}classes"] = {
        "ids": classes.ids,
        "records": classes.records,
        "listed": classes.listed,
    }
    if images is not None:
        names = images.file_names if images.has_names else None
        archive.header[f"{prefix}images"] = {
            "ids": images.ids,
            "file_names": names,
            "listed": images.listed,
        }
        archive.put(prefix, image_sizes=images.sizes)


def _get_images(archive: Archive, prefix: str) -> Images:
    stored = archive.header[f"{prefix}images"]
    ids, names = _ids(stored["ids"]), stored["file_names"]
    sizes = archive.get(f"{prefix}image_sizes", "<f8", (len(ids), 2))
    require(names is None or len(names) == len(ids), "file_names")
    return Images(ids, sizes, names and list(map(str, names)), listed=bool(stored["listed"]))


def _get_classes(archive: Archive, prefix: str) -> Classes:
    stored = archive.header[f"{prefix}classes"]
    return Classes(
        _ids(stored["ids"]),
        list(map(dict, stored["records"])),
        listed=bool(stored["listed"]),
        keep_order=True,
    )


def _put_part(archive: Archive, outcomes: Outcomes, kept: Evidence | None) -> None:
    archive.put("", **{name: getattr(outcomes, name) for name in COLUMN_TYPES})
    if kept is not None:
        _put_shapes(archive, "prediction_", kept.predictions)
        _put_shapes(archive, "object_", kept.objects)
        archive.put("", object_roles=kept.roles)


def _get_part(
    archive: Archive, settings: Settings, images: int, classes: int
) -> tuple[Outcomes, list[Evidence]]:
    protocol = settings.protocol
    layout = layout_of(protocol)
    predictions, objects, matches = (
        len(archive.arrays[n]) for n in ("scores", "object_labels", "match_objects")
    )
    lengths_and_bounds = {
        "prediction_starts": (images + 1, None),
        "object_starts": (images + 1, None),
        "inverted": (images, None),
        "scores": (predictions, None),
        "labels": (predictions, classes),
        "kinds": (predictions, layout.level_count * layout.cell_count),
        "object_labels": (objects, classes),
        "object_cells": (objects, layout.cell_count),
        "match_predictions": (matches, predictions),
        "match_objects": (matches, objects),
        "match_hits": (matches * layout.words, None),
        "match_excused": (matches * layout.words, None),
    }
    columns: Any = {
        n: archive.get(n, COLUMN_TYPES[n], (size,), bound)
        for n, (size, bound) in lengths_and_bounds.items()
    }
    for name in ("prediction_starts", "object_starts", "match_predictions"):
        require((columns[name][1:] >= columns[name][:-1]).all(), name)
    for name, total in (("prediction_starts", predictions), ("object_starts", objects)):
        require(columns[name][0] == 0 and columns[name][-1] == total, name)
    require(np.isfinite(columns["scores"]).all(), "scores")
    if "object_roles" not in archive.arrays:
        return Outcomes(layout, **columns), []
    found, wanted = (
        _get_shapes(archive, "prediction_", predictions),
        _get_shapes(archive, "object_", objects),
    )
    for shapes in found, wanted:
        require(protocol.geometry != "mask" or shapes.extents is not None, "masks")
        points = None if shapes.keypoints is None else shapes.keypoints.shape[1]
        require(protocol.geometry != "keypoints" or points == 3 * len(protocol.sigmas), "keypoints")
    require(wanted.areas is not None, "object_areas")
    return Outcomes(layout, **columns), [
        Evidence.in_order(found, wanted, archive.get("object_roles", "|u1", (objects,)))
    ]


def _put_shapes(archive: Archive, prefix: str, shapes: Shapes) -> None:
    archive.header[f"{prefix}box_format"] = shapes.box_format
    archive.put(prefix, boxes=shapes.boxes, areas=shapes.areas, keypoints=shapes.keypoints)
    if shapes.masks is not None:
        archive.put(prefix, masks=shapes.masks.records, mask_data=shapes.masks.data)


def _get_shapes(archive: Archive, prefix: str, rows: int, measured: bool = True) -> Shapes:
    def optional(name: str, *shape: Any) -> Any:
        return archive.get(prefix + name, "<f8", shape) if prefix + name in archive.arrays else None

    box_format = archive.header[f"{prefix}box_format"]
    require(box_format in BOX_FORMATS, "box_format")
    boxes = archive.get(f"{prefix}boxes", "<f8 <f4", (rows, 4))
    shapes = Shapes(
        boxes, box_format, optional("areas", rows), None, optional("keypoints", rows, None)
    )
    if f"{prefix}masks" not in archive.arrays:
        return shapes
    masks = Masks(
        archive.get(f"{prefix}masks", MASK_RECORD.str, (rows,)).view(MASK_RECORD),
        archive.get(f"{prefix}mask_data", "|u1"),
    )
    _core.check_masks(masks)
    extents = _core.measure_masks(masks, False, 1)[0].reshape(-1, 3) if measured else None
    return shapes._replace(masks=masks, extents=extents)


def _put_truth(archive: Archive, truth: Truth) -> None:
    archive.header["truth"] = {
        n: getattr(truth, n) for n in ("source", "format", "normalized", "typed_ids")
    }
    _put_catalog(archive, "truth_", truth.images, truth.classes)
    _put_shapes(archive, "truth_", truth.shapes)
    archive.put(
        "truth_",
        flags=truth.flags,
        states=truth.image_labels and truth.image_labels.states.astype(np.uint8),
    )
    for prefix, rows in (("truth_", truth), ("noted_", truth.image_labels)):
        for name in ("image_keys", "class_keys") if rows is not None else ():
            archive.arrays[prefix + name], archive.header[prefix + name] = getattr(rows, name)


def _get_truth(archive: Archive) -> Truth:
    def keys(prefix: str, rows: int) -> dict[str, Keys]:
        values = {
            name: _ids(archive.header[prefix + name]) for name in ("image_keys", "class_keys")
        }
        return {
            n: Keys(archive.get(prefix + n, INDEX.str, (rows,), len(v)), v)
            for n, v in values.items()
        }

    flags, noted = archive.get("truth_flags", "|u1"), None
    if "truth_states" in archive.arrays:
        states = archive.get("truth_states", "|u1")
        noted = ImageLabels(**keys("noted_", len(states)), states=states)
    shapes = _get_shapes(archive, "truth_", len(flags), measured=False)
    return Truth.assemble(
        **{
            name: archive.header["truth"][name]
            for name in ("source", "format", "normalized", "typed_ids")
        },
        **keys("truth_", len(flags)),
        images=_get_images(archive, "truth_"),
        classes=_get_classes(archive, "truth_"),
        shapes=shapes,
        boxless=int(np.isnan(shapes.boxes[:, 0]).sum()),
        flags=flags,
        image_labels=noted,
    )
