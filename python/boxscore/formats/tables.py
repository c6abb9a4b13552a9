"""Rows and columns in memory: data frames, Arrow tables, dicts of columns, tuples and arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore.annotations import Annotations
from boxscore.arrays import INDEX, Array, Floats, to_boxes, to_floats, to_numpy
from boxscore.catalog import Classes, Images
from boxscore.errors import InputError, located
from boxscore.formats import roles as naming
from boxscore.formats.options import ReadOptions
from boxscore.keys import Keys, as_keys, numbers_if_all
from boxscore.predictions import Predictions

SAMPLED_ROWS = 50
FLAG_WORDS = {"true": 1, "yes": 1, "y": 1, "1": 1, "false": 0, "no": 0, "n": 0, "0": 0, "": 0}


def from_named(table: Any, options: ReadOptions, source: str) -> Annotations:
    """From anything with named columns."""
    is_arrow = hasattr(table, "__arrow_c_stream__") and not hasattr(table, "iloc")
    if is_arrow:
        from boxscore.formats.arrow import as_table, column_of

        table = as_table(table)
    is_record_array = isinstance(table, np.ndarray)
    names = (
        table.column_names if is_arrow else list(table.dtype.names if is_record_array else table)
    )
    with located(source):
        if options.columns is None and names == list(range(len(names))):
            options = options._replace(columns=naming.TUPLE_ORDER[: len(names)])
        roles = naming.needed_roles(
            naming.find_roles(names, options.columns), names, options.scored
        )
        columns = {role: table[name] for role, name in roles.items()}
        if is_arrow:
            columns = {
                role: column_of(column, roles[role], role in naming.KEY_ROLES)
                for role, column in columns.items()
            }
    return from_roles(columns, roles, options, source, typed_ids=True)


def from_rows(rows: Any, options: ReadOptions, source: str) -> Annotations:
    """From tuples, or from a matrix."""
    is_matrix = not isinstance(rows, (list, tuple))
    with located(source):
        if is_matrix:
            rows = to_numpy(rows, "rows")
            if rows.ndim != 2 and rows.size:
                raise InputError(f"expected a row for each box, got shape {rows.shape}")
        elif len(widths := set(map(len, rows))) > 1:
            odd = next(n for n, row in enumerate(rows) if len(row) != len(rows[0]))
            raise InputError(f"record {odd}: the rows differ in length: {sorted(widths)}")
        order = options.columns or (
            naming.COCO_ORDER if is_matrix and _is_plainly_coco(rows) else None
        )
        if order is None:
            sample = rows[:: len(rows) // SAMPLED_ROWS + 1]
            usual = naming.COCO_ORDER if is_matrix and options.scored else naming.TUPLE_ORDER
            order = naming.positional_roles(
                sample.tolist() if is_matrix else sample, options.scored, usual
            )
    if (
        is_matrix
        and options.scored
        and tuple(order) == naming.COCO_ORDER
        and rows.dtype.kind == "f"
    ):
        box_format, threads = options.box_format or "xywh", options.threads
        read = Predictions.from_array(rows, box_format=box_format, source=source, threads=threads)
        return read.replaced(normalized=True) if options.normalized else read
    with located(source):
        names = range(len(rows[0]) if len(rows) else len(order))
        roles = naming.needed_roles(naming.find_roles(names, order), order, options.scored)
    if is_matrix and len(rows):
        columns = {role: rows[:, at] for role, at in roles.items()}
    else:
        columns = {role: [row[at] for row in rows] for role, at in roles.items()}
    if options.columns is None and "x_max" in roles:  # nobody has said that these are corners
        with located(source):
            boxes = _stacked(columns, naming.TUPLE_ORDER[2:6], roles)
            options = options._replace(box_format=options.box_format_of(boxes))
    return from_roles(columns, {role: role for role in roles}, options, source, typed_ids=True)


def _is_plainly_coco(rows: Array) -> bool:
    """A class above 1 is no score. This spares most arrays a longer look."""
    if rows.shape[1:] != (7,) or rows.dtype.kind != "f":
        return False
    return any(
        0 <= score <= 1 < label and label.is_integer() for score, label in rows[:8, 5:].tolist()
    )


def _stacked(columns: Mapping[str, Any], parts: Sequence[str], names: Mapping[str, Any]) -> Floats:
    if len(parts) == 4:
        return np.array([to_floats(columns[role], str(names[role])) for role in parts]).T
    column = columns[parts[0]]
    is_nested = str(getattr(column, "dtype", None)) == "object" and column.ndim == 1
    return to_boxes(column.tolist() if is_nested else column, str(names[parts[0]]))


def _key_column(column: Any, name: Any, kept: Array | None, threads: int) -> Keys:
    if kept is not None and isinstance(column, Keys):
        column = column.take(kept)
    elif kept is not None:
        column = np.asarray(column, None if hasattr(column, "dtype") else object)[kept]
    keys = as_keys(column, str(name), threads)
    if "" in keys.values:
        row = int((keys.codes == keys.values.index("")).argmax())
        raise InputError(f"record {row if kept is None else kept[row]}: {name}: missing")
    return keys


def _flag_column(column: Any, name: Any) -> Array:
    if not isinstance(column, Keys) and to_numpy(column, name).dtype.kind in "biuf":
        return to_numpy(column, name) > 0  # Open Images has -1 for "not known"
    words = column if isinstance(column, Keys) else as_keys(list(map(str, column)), name)
    meanings = FLAG_WORDS | {"-1": 0, "1.0": 1, "0.0": 0, "nan": 0, "none": 0}
    values = [meanings.get(str(word).lower()) for word in words.values]
    if None in values:
        raise InputError(f"{name}: expected 0 or 1, got {words.values[values.index(None)]!r}")
    return np.array(values, bool)[words.codes]


def _is_blank(column: Any) -> Array:
    if isinstance(column, Keys):
        return np.array([value == "" for value in column.values], bool)[column.codes]
    if getattr(getattr(column, "dtype", None), "kind", "O") in "biuf":
        return np.asarray(np.isnan(np.asarray(column, float)))
    return np.array([value is None or str(value) in ("", "nan", "<NA>") for value in column], bool)


def from_roles(
    columns: Mapping[str, Any],
    names: Mapping[str, Any],
    options: ReadOptions,
    source: str,
    typed_ids: bool,
) -> Annotations:
    """A row with an image, but no class and no box, lists an image without objects."""
    layout = naming.box_layout(columns)
    assert layout is not None
    image_role, class_role = (
        next(role for role in roles if role in columns)
        for roles in (naming.KEY_ROLES[:2], naming.KEY_ROLES[2:])
    )
    with located(source):
        if len({len(c.codes if isinstance(c, Keys) else c) for c in columns.values()}) > 1:
            raise InputError("the columns differ in length")
        boxes = _stacked(columns, layout[0], names)
        numbers = {
            field: to_floats(columns[role], str(names[role]))
            for role, field in (("score", "scores"), ("area", "areas"))
            if role in columns
        }
        numbers |= {
            r: _flag_column(columns[r], names[r]) for r in naming.FLAG_ROLES if r in columns
        }
        listed = kept = None
        if not np.isfinite(boxes).all() or not np.isfinite(numbers.get("scores", 0)).all():
            empty = np.isnan(boxes.T).all(axis=0) & _is_blank(columns[class_role])
            parts = [*boxes.T, *([numbers["scores"]] if options.scored else [])]
            fields = [*layout[0] * (4 // len(layout[0])), "score"]
            for role, values in zip(fields, parts, strict=False):
                if (bad := ~np.isfinite(values) & ~empty).any():
                    problem = "expected a finite number, got NaN, infinity or nothing"
                    raise InputError(f"record {bad.argmax()}: {names[role]}: {problem}")
            unlisted, kept = empty & _is_blank(columns[image_role]), (~empty).nonzero()[0]
            listed = (~unlisted).nonzero()[0] if unlisted.any() else None

        def keys(role: str, rows: Array | None) -> Keys:
            return _key_column(columns[role], names[role], rows, options.threads)

        image_keys, class_keys = keys(image_role, listed), keys(class_role, kept)
        if not typed_ids:
            image_keys, class_keys = (
                numbers_if_all(image_keys, exact=True),
                numbers_if_all(class_keys),
            )
        file_names = keys("file_name", listed) if "file_name" in columns else None
        images = _images(image_keys, file_names, _image_sizes(columns, boxes, listed))
        classes = None
        if class_role == "label" and "class_name" in columns:
            class_names = _first_of_each(class_keys, keys("class_name", kept))
            classes = Classes(class_keys.values, [{"name": n} for n in class_names], listed=False)
        if kept is not None:
            image_keys = image_keys.take(kept if listed is None else np.searchsorted(listed, kept))
            boxes, numbers = boxes[kept], {name: values[kept] for name, values in numbers.items()}
        box_format = options.box_format or layout[1] or options.box_format_of(boxes)
    return options.build(
        "table",
        images,
        classes,
        typed_ids,
        borrows_boxes=len(layout[0]) == 1,
        image_ids=image_keys,
        labels=class_keys,
        boxes=boxes,
        box_format=box_format,
        normalized=options.is_normalized(boxes),
        source=source,
        **numbers,
    )


def _first_rows(keys: Keys) -> Array:
    rows = np.zeros(len(keys.values), INDEX)
    rows[keys.codes[::-1]] = np.arange(len(keys.codes), dtype=INDEX)[::-1]
    return rows


def _first_of_each(keys: Keys, other: Keys) -> list[str]:
    return [str(other.values[code]) for code in other.codes[_first_rows(keys)].tolist()]


def _image_sizes(columns: Mapping[str, Any], boxes: Floats, rows: Array | None) -> Floats | None:
    if "image_width" not in columns or "image_height" not in columns:
        return None
    sizes = np.array([to_floats(columns[f"image_{side}"], side) for side in ("width", "height")]).T
    differences = np.abs(boxes[:100, 2:] - boxes[:100, :2] - sizes[:100])
    if (differences <= 1).any() and not (differences > 1).any():
        return None  # they are the boxes' own sides
    return sizes if rows is None else sizes[rows]


def _images(keys: Keys, file_names: Keys | None, sizes: Floats | None) -> Images:
    names = None if file_names is None else _first_of_each(keys, file_names)
    return Images(
        keys.values, None if sizes is None else sizes[_first_rows(keys)], names, listed=False
    )
