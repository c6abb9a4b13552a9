"""Lines of text: YOLO labels, a file for each image, and VOC's result file for each class."""

import os
import re

import numpy as np

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import INDEX, Array, Floats, spans, starts_of
from boxscore.catalog import Classes, Images
from boxscore.engine.scene import Coded, Groups, Rows
from boxscore.errors import InputError, counted, located
from boxscore.formats.files import encoded, file_stems
from boxscore.formats.options import ReadOptions
from boxscore.keys import Keys, as_keys, numbers_if_all
from boxscore.shapes import Shapes, convert_boxes

COMP4_NAME = re.compile(r"comp\d+(?:[-_][0-9a-f-]+)?_det_[^_]+_(.+)", re.IGNORECASE)


class TextRows:
    def __init__(self, paths: list[str], threads: int) -> None:
        try:
            read = _core.read_text_rows(encoded(paths), threads)
        except UnicodeError:
            raise InputError(f"{paths[0]} or a file beside it: a label is not UTF-8") from None
        self.paths, self.labels = paths, Keys(*read["labels"])
        self.numbers, self.counts, self.lines = read["numbers"], read["counts"], read["lines"]
        self.difficult, self.file_starts = read["difficult"], starts_of(read["file_rows"])
        self.files = np.repeat(np.arange(len(paths), dtype=INDEX), read["file_rows"])

    def refuse(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.paths[self.files[row]]}: line {self.lines[row]}: {problem}")

    def table(self, scored: bool) -> Floats:
        width = 5 if scored else 4
        if (wrong := self.counts != width).any():
            count = self.counts[wrong.argmax()]
            problem = f"expected a label and {width} numbers, got {count}"
            if count == 4:
                problem = "score: missing (Ultralytics writes it with save_conf=True)"
            elif count == 5:
                problem += "; if one is a score, these are predictions and not ground truth"
            raise self.refuse(wrong.argmax(), problem)
        numbers: Floats = self.numbers.reshape(-1, width)
        return numbers


def read_comp4(paths: list[str], options: ReadOptions, source: str) -> Annotations:
    """`image score x1 y1 x2 y2`, with the class in the file's name."""
    if not options.scored:
        raise InputError(f"{source}: comp4 files hold predictions, not ground truth")
    rows = TextRows(paths, options.threads)
    table = rows.table(scored=True)
    names = [found[1] if (found := COMP4_NAME.fullmatch(n)) else n for n in file_stems(paths)]
    classes = as_keys(names, "class")
    return options.build(
        "comp4",
        image_ids=rows.labels,
        labels=Keys(classes.codes[rows.files], classes.values),
        scores=table[:, 0],
        boxes=table[:, 1:],
        box_format=options.box_format or "xyxy",
        normalized=bool(options.normalized),
        source=source,
    )


def read_per_image(
    paths: list[str],
    options: ReadOptions,
    source: str,
    images: Images | None = None,
    classes: Classes | None = None,
    has_keypoints: bool = False,
) -> Annotations:
    """`class [score] x1 y1 x2 y2` in pixels, or YOLO's `class cx cy w h [score]` in shares."""
    rows = TextRows(paths, options.threads)
    stems = as_keys(file_stems(paths), "file name")
    if len(stems.values) < len(paths):
        twin = paths[np.flatnonzero(stems.codes != np.arange(len(paths)))[0]]
        raise InputError(f"{twin}: another file of {source} has the same name")
    normalized = options.is_normalized(rows.numbers) if not has_keypoints else True
    is_yolo = options.format == "yolo" or (options.format is None and normalized)
    if is_yolo and not options.scored:
        table = _yolo_boxes(rows, has_keypoints)
    else:
        table = rows.table(options.scored)
    columns = {"difficult": rows.difficult}
    if options.scored:
        with located(source):
            last = _score_is_last(
                table, normalized, options, bool(classes or options.likely_format)
            )
        is_yolo = is_yolo and last
        columns = {"scores": table[:, 4 if last else 0]}
        table = table[:, :4] if last else table[:, 1:]
    if is_yolo and not normalized and options.normalized is None and len(table):
        raise rows.refuse(table.max(axis=1).argmax(), "YOLO coordinates must be from 0 to 1")
    with located(source):
        centred = (options.box_format or "cxcywh") if is_yolo or normalized else None
        box_format = centred or options.box_format_of(table)
    labels = numbers_if_all(rows.labels)
    if is_yolo and classes is not None and not options.scored:
        _require_named(rows, labels, classes)
    built = options.build(
        "yolo" if is_yolo else "text",
        images or Images(stems.values, listed=False),
        classes
        if (labels.values and isinstance(labels.values[0], int)) or not len(table)
        else None,
        image_ids=Keys(rows.files, stems.values),
        labels=labels,
        boxes=table,
        box_format=box_format,
        normalized=normalized,
        source=source,
        **columns,
    )
    return (
        _without_repeats(built, rows, options.threads) if is_yolo and not options.scored else built
    )


def _require_named(rows: TextRows, labels: Keys, classes: Classes) -> None:
    for code, label in enumerate(labels.values):
        if isinstance(label, int) and label not in classes.positions:
            problem = f"class: {label} is not among the {len(classes)} names, which count from 0"
            raise rows.refuse(int((labels.codes == code).argmax()), problem)


def _yolo_boxes(rows: TextRows, has_keypoints: bool) -> Floats:
    """A polygon stands for the box around it, as it does for Ultralytics' detectors."""
    polygons = (rows.counts >= 6) & (rows.counts % 2 == 0) & (not has_keypoints)
    if not has_keypoints and (not polygons.any() or (rows.counts[~polygons] != 4).any()):
        rows.counts[polygons] = 4  # so that the message is about another row
        return rows.table(scored=False)
    starts = starts_of(rows.counts)
    boxes: Floats = rows.numbers[starts[:-1, None] + np.arange(4)]
    if polygons.any():
        points = rows.numbers[spans(starts[:-1][polygons], starts[1:][polygons])].reshape(-1, 2)
        begins = starts_of(rows.counts[polygons] // 2)[:-1]
        corners = [extreme.reduceat(points, begins) for extreme in (np.minimum, np.maximum)]
        boxes[polygons] = convert_boxes(np.hstack(corners), "xyxy", "cxcywh")
    return boxes


def _score_is_last(table: Floats, normalized: bool, options: ReadOptions, in_yolo: bool) -> bool:
    if options.format in ("yolo", "text") or not len(table):
        return options.format != "text"
    sample = table[:: len(table) // 10_000 + 1]
    if not normalized:
        return bool(np.abs(sample[:, 4]).max() <= 1 < np.abs(sample[:, 0]).max())

    def fitting(boxes: Floats) -> float:
        corners = convert_boxes(boxes, options.box_format or "cxcywh", "xyxy")
        return float(((corners > -0.02) & (corners < 1.02)).all(axis=1).mean())

    last, first = fitting(sample[:, :4]), fitting(sample[:, 1:])
    if last > first + 0.1 or (last >= first and (in_yolo or last == 1 > first)):
        return True
    if first > max(last + 0.3, 0.8) and len(sample) >= 10:
        return False
    raise InputError(
        f"the score could be the second column or the last; say which with "
        f"{options.option('format')}: text for `class score box`, yolo for `class box score`"
    )


def _without_repeats(truth: Annotations, rows: TextRows, threads: int) -> Annotations:
    """Ultralytics drops them too, and published figures rely on that."""
    labels = Coded.plain(truth.class_keys.codes, len(truth.class_keys.values))
    shapes = Shapes(truth.boxes, "cxcywh")
    grouped = Rows(Groups.from_starts(rows.file_starts), labels, truth.boxes[:, 0], shapes)
    repeats: Array = _core.find_repeats(grouped, threads)
    if not len(repeats):
        return truth
    first = f"{os.path.basename(rows.paths[rows.files[repeats[0]]])} line {rows.lines[repeats[0]]}"
    finding = (
        f"{truth.source}: {counted(len(repeats), 'duplicate row')} (first: {first}) will be left "
        "out, as Ultralytics does. Remove them from the labels."
    )
    return truth.take(np.delete(np.arange(len(truth)), repeats)).replaced(findings=(finding,))
