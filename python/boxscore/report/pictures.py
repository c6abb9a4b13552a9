"""Plots and the worst images, as data for a page."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from boxscore.catalog import stem
from boxscore.engine.outcomes import FALSE_POSITIVE, TRUE_POSITIVE
from boxscore.errors import InputError, located, warn
from boxscore.formats.sidecars import measure_image
from boxscore.formats.yolo import list_images
from boxscore.output import PathLike, replacing
from boxscore.result import Result
from boxscore.table import Table

THUMBNAIL = 560
MOST_BOXES = 300  # of one kind in one image


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _draw(plot: Callable[[Any], Any], size: tuple[float, float], file: Any, kind: str) -> None:
    figure = Figure(figsize=size, layout="constrained")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        plot(figure.subplots())
        figure.savefig(file, format=kind, dpi=150)


def plot_url(plot: Callable[[Any], Any], width: float, height: float) -> str:
    content = io.BytesIO()
    _draw(plot, (width, height), content, "png")
    return _data_url("png", content)


def save_plot(plot: Callable[[Any], Any], path: str, size: tuple[float, float]) -> None:
    kind = Path(path).suffix[1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: expected a name that ends in .png, .svg or .pdf")
    with replacing(path) as file:
        _draw(plot, size, file, kind)


def _thumbnail(path: str) -> str:
    with located(path), Image.open(path) as opened:
        opened.draft("RGB", (THUMBNAIL, THUMBNAIL))
        image = ImageOps.exif_transpose(opened).convert("RGB")
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    content = io.BytesIO()
    Image.fromarray(np.asarray(image)).save(content, "JPEG", quality=78)  # without its metadata
    return _data_url("jpeg", content)


def _finder(folder: PathLike) -> Callable[[str], str | None]:
    """A name comes from the annotations, so it may not lead out of the folder."""
    root = os.path.abspath(folder)
    if not os.path.isdir(root):
        raise InputError(f"{os.fspath(folder)}: no such folder of images")
    by_stem = {stem(path): path for path in list_images(Path(root))}

    def find(name: str) -> str | None:
        path = os.path.abspath(os.path.join(root, name))
        is_there = path.startswith(os.path.join(root, "")) and os.path.isfile(path)
        return path if is_there else by_stem.get(stem(name))

    return find


def _boxes(result: Result, position: int, lane: int, threshold: float) -> Iterator[dict[str, Any]]:
    outcomes, evidence = result.outcomes, result.evidence
    stored = position if outcomes.slots is None else outcomes.slots[position]
    predictions, objects = outcomes.places(np.array([stored]))
    kept = predictions[outcomes.scores[predictions] >= threshold]
    hits, alarms = (kept[result.verdicts(lane)[kept] == v] for v in (TRUE_POSITIVE, FALSE_POSITIVE))
    unfound = outcomes.counted_objects()[objects] & ~np.isin(
        objects, outcomes.hit_objects(lane)[hits]
    )
    for kind, places in (("hit", hits), ("miss", objects[unfound]), ("alarm", alarms)):
        places = places[:MOST_BOXES]
        if kind == "miss":
            shapes, labels, scores = (
                evidence.objects.take(evidence.rows_of_objects(places)),
                outcomes.object_labels,
                None,
            )
        else:
            shapes, labels, scores = (
                evidence.predictions.take(evidence.prediction_rows(places)),
                outcomes.labels,
                outcomes.scores,
            )
        for place, box in zip(
            places, shapes.in_format("xywh").clip(-1e9, 1e9).round(1).tolist(), strict=True
        ):
            score = "" if scores is None else f" {scores[place]:.2f}"
            yield {"kind": kind, "box": box, "label": result.classes.name_of(labels[place]) + score}


def worst_pictures(
    result: Result, worst: Table, count: int, folder: PathLike, iou: float | None, threshold: float
) -> list[dict[str, Any]]:
    """The first rows whose images are in the folder."""
    find = _finder(folder)
    pictures: list[dict[str, Any]] = []
    for row in worst:
        if len(pictures) == count:
            break
        if path := find(row["file_name"]):
            position, shown = result.images.positions[row["image_id"]], measure_image(path)
            stated = result.images.sizes[position]
            boxes = list(_boxes(result, position, result.threshold_number(iou), threshold))
            size = shown if np.isnan(stated).any() else stated.tolist()
            pictures.append(
                {**row, "url": _thumbnail(path), "size": size, "shown": shown, "boxes": boxes}
            )
    if absent := [name for name in worst["file_name"][:count] if not find(name)]:
        warn(
            [
                f"{os.fspath(folder)}: {len(absent)} of the worst images are not there, such "
                f"as {absent[0]!r}"
            ]
        )
    return pictures
