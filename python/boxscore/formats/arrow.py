"""CSV and Parquet, through Arrow."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from boxscore.annotations import Annotations
from boxscore.arrays import INDEX
from boxscore.errors import InputError, located
from boxscore.formats import roles as naming
from boxscore.formats.files import open_binary
from boxscore.formats.options import ReadOptions
from boxscore.formats.tables import from_named, from_roles
from boxscore.keys import Keys

SEPARATORS = ",;\t| "
HEAD_BYTES = 1 << 16
MOST_TITLE_ROWS = 30
BYTES_PER_ROW = 64
DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")
TEXT = pa.dictionary(pa.int32(), pa.string())


def as_table(table: Any) -> pa.Table:
    return pa.RecordBatchReader.from_stream(table).read_all()


def _numbers(array: pa.Array) -> Any:
    """Unlike `to_numpy`, this does not import pandas."""
    if pa.types.is_decimal(array.type) or pa.types.is_boolean(array.type):
        array = array.cast(pa.float64())
    if not array.null_count:
        return np.from_dlpack(array) if len(array) else np.zeros(0)
    return _filled(array, np.nan)


def _filled(array: pa.Array, missing: Any) -> Any:
    bare = pa.Array.from_buffers(
        array.type, len(array), [None, array.buffers()[1]], 0, array.offset
    )
    is_valid = np.from_dlpack(array.is_valid().cast(pa.uint8())).view(bool)
    return np.where(is_valid, np.from_dlpack(bare), missing)


def column_of(column: Any, name: str, is_key: bool = False) -> Any:
    """Numbers as an array, NaN if null; text as keys, empty if null."""
    array, kinds = column.combine_chunks(), pa.types
    if kinds.is_nested(array.type):
        if (
            kinds.is_struct(array.type)
            or len(array.flatten()) != 4 * len(array)
            or (len(array) and pc.max(pc.list_value_length(array)).as_py() != 4)
        ):
            raise InputError(f"{name}: expected 4 numbers in each row")
        return _numbers(array.flatten()).reshape(-1, 4)
    numeric = (kinds.is_integer, kinds.is_floating, kinds.is_decimal, kinds.is_boolean)
    if kinds.is_null(array.type):
        return np.full(len(array), np.nan)
    # Filling gaps with NaN needs floats, which would round ids.
    has_gaps = is_key and kinds.is_integer(array.type) and array.null_count
    if any(is_kind(array.type) for is_kind in numeric) and not has_gaps:
        return _numbers(array)
    array = array.dictionary_encode()
    values = [v.strip() if isinstance(v, str) else v for v in array.dictionary.to_pylist()]
    indices = array.indices.cast(pa.int32())
    if indices.null_count:
        keys = Keys(_filled(indices, len(values)).astype(INDEX), [*values, ""])
    else:
        keys = Keys(_numbers(indices).astype(INDEX), values)
    is_used = np.zeros(len(keys.values), bool)
    is_used[keys.codes] = True
    keys = keys if is_used.all() else keys.take(slice(None))
    return keys.renamed(keys.values)


def read_parquet(path: str, options: ReadOptions, step: int | None) -> Iterator[Annotations]:
    try:
        with located(path):
            file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
            names = file.schema_arrow.names
            roles = naming.find_roles(names, options.columns)
            roles = naming.needed_roles(roles, names, options.scored)
        options, wanted = options._replace(columns=roles), list(roles.values())
        with file:
            if step is None or not file.metadata.num_rows:
                yield from_named(file.read(wanted, use_threads=options.threads > 1), options, path)
                return
            for batch in file.iter_batches(step // BYTES_PER_ROW + 1, columns=wanted):
                yield from_named(batch, options, path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not valid Parquet: {error}") from None


class Dialect(NamedTuple):
    separator: str
    skipped: int  # lines before the data
    names: list[str]
    roles: dict[str, str]
    decimal_point: str


def _value(cell: str) -> Any:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return cell


def _split(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    for line in lines:
        try:
            yield [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
        except csv.Error:
            yield []


def sniff(
    file: IO[bytes], find: Callable[[Sequence[str]], dict[str, str]], unnamed: Any = None
) -> Dialect:
    """Finds the header, under any title rows, as the first row in which `find` finds its columns.

    Without one, `unnamed` gets the first rows of data and names their columns.
    """
    head = file.read(HEAD_BYTES)
    lines = [line.decode("utf-8-sig") for line in head.splitlines()[: -1 if file.read(1) else None]]
    complaint, widest = InputError("there is no header and there are no rows"), 0
    for number, line in enumerate(lines[:MOST_TITLE_ROWS]):
        for separator in SEPARATORS:
            cells = next(_split([line], separator))
            is_data = sum(isinstance(_value(cell), float) for cell in cells) >= 4
            if len(cells) < 2 or (is_data and (unnamed is None or widest >= len(cells))):
                continue
            below = _split(lines[number + (not is_data) :][:200], separator)
            rows = [row for row in below if len(row) == len(cells) and any(row)]
            if is_data:
                cells = list(unnamed([list(map(_value, row)) for row in rows]))
            try:
                roles = find(cells)
            except InputError as error:
                if len(cells) > widest:
                    complaint, widest = error, len(cells)
                continue
            numeric = [cells.index(n) for r, n in roles.items() if r not in naming.KEY_ROLES]
            point = _decimal_point([row[at] for row in rows for at in numeric], separator)
            names = [cell if cell in roles.values() else f" {at}" for at, cell in enumerate(cells)]
            return Dialect(separator, number + (not is_data), names, roles, point)
    raise complaint


def _decimal_point(cells: list[str], separator: str) -> str:
    commas = [cell for cell in cells if DECIMAL_COMMA.fullmatch(cell)]
    # Where semicolons are usual, so is 1.200 for a whole number.
    has_whole_numbers = separator == ";" and any(c.isdecimal() and len(c) > 1 for c in cells)
    marked = commas or [cell for cell in cells if has_whole_numbers and "." in cell]
    if marked and all(THOUSANDS.fullmatch(cell) for cell in marked):
        raise InputError(
            f"{marked[0]!r} may have decimals or a thousands separator; write numbers with a "
            "decimal point and no separator, in a file with commas between the columns"
        )
    return "," if commas else "."


def read_columns(
    file: IO[bytes], dialect: Dialect, threads: int, step: int | None = None
) -> Iterator[dict[str, Any]]:
    """The column for each role, whole or `step` bytes at a time."""
    textual = (*naming.KEY_ROLES, *naming.FLAG_ROLES, "bbox", "boxes")
    types = {n: TEXT if role in textual else pa.float64() for role, n in dialect.roles.items()}

    def tables(threaded: bool, skips_blanks: bool) -> Iterator[Any]:
        def on_bad_row(row: Any) -> str:
            return "error" if row.text.strip(SEPARATORS) else "skip"

        # Arrow's threads can abort the process if they still hold a Python file when it exits.
        native = pa.OSFile(file.name)
        settings = (
            pyarrow.csv.ReadOptions(
                use_threads=threaded,
                block_size=step or 1 << 22,
                skip_rows=dialect.skipped,
                column_names=dialect.names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                invalid_row_handler=on_bad_row if skips_blanks else None,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), decimal_point=dialect.decimal_point
            ),
        )
        if step is None:
            yield pyarrow.csv.read_csv(native, *settings)
        else:
            yield from map(as_table, pyarrow.csv.open_csv(native, *settings))

    try:
        try:
            read = tables(False, True) if step else iter([*tables(threads > 1, False)])
        except pa.ArrowInvalid:
            read = tables(False, True)  # only one thread knows the number of a bad row
        for table in read:
            yield {role: column_of(table[name], name) for role, name in dialect.roles.items()}
    except pa.ArrowInvalid as error:
        if "Empty CSV file" in str(error) or "Could not skip" in str(error):
            yield {
                role: Keys(np.zeros(0, INDEX), []) if role in textual else []
                for role in dialect.roles
            }
            return
        message = re.sub(r"In CSV column #(\d+)", lambda m: dialect.names[int(m[1])], str(error))
        raise InputError(message.replace("Row #", "row ")) from None


def read_csv(path: str, options: ReadOptions, step: int | None) -> Iterator[Annotations]:
    given, scored = options.columns, options.scored
    guessed: list[str] = []

    def find(names: Sequence[str]) -> dict[str, str]:
        return naming.needed_roles(naming.find_roles(names, given), names, scored)

    def unnamed(rows: list[list[Any]]) -> Sequence[str]:
        if given is not None and not isinstance(given, Mapping):
            return [f"column {number + 1}" for number in range(len(rows[0]))]
        guessed.extend(naming.positional_roles(rows, scored, None))
        return guessed

    with located(path), open_binary(path) as file:
        dialect = sniff(file, find, unnamed)
        for columns in read_columns(file, dialect, options.threads, step):
            for role in columns.keys() & {"bbox", "boxes"}:
                columns[role] = _listed_boxes(columns[role], dialect.roles[role])
            if "x_max" in guessed:
                corners = np.stack([columns[role] for role in naming.TUPLE_ORDER[2:6]], axis=1)
                options = options._replace(box_format=options.box_format_of(corners))
            yield from_roles(columns, dialect.roles, options, path, typed_ids=False)


def _listed_boxes(cells: Keys, name: str) -> Any:
    """Cells such as "[1, 2, 3, 4]", as pandas writes a column of lists."""
    boxes = np.full((len(cells.values), 4), np.nan)
    for code, text in enumerate(map(str, cells.values)):
        try:
            boxes[code] = np.array(
                re.findall(r"[^\s,()\[\]]+", text) or ["nan"] * 4, float
            ).reshape(4)
        except ValueError:
            row = (cells.codes == code).argmax()
            raise InputError(f"record {row}: {name}: expected 4 numbers, got {text!r}") from None
    return boxes[cells.codes]


def read_side_table(path: str, roles: Sequence[Sequence[str]], threads: int) -> list[Any]:
    """A column for each entry of `roles`: the first of its alternatives that the file has."""

    def find(names: Sequence[str]) -> dict[str, str]:
        found = naming.find_roles(names)
        chosen = [next((role for role in options if role in found), None) for options in roles]
        if None in chosen:
            raise InputError(f"there is no column {roles[chosen.index(None)][0]} among {names}")
        return {role: found[role] for role in chosen if role}

    with located(path), open_binary(path) as file:
        return list(next(read_columns(file, sniff(file, find), threads)).values())
