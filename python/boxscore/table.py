"""A table that prints, shows in a notebook, converts to pandas and saves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from boxscore.arrays import Array
from boxscore.output import PathLike, to_json, write_text
from boxscore.text import not_a_formula, printable, width

ROWS_SHOWN = 100


def texts(values: Sequence[Any]) -> Array:
    """A column of names or ids, each kept as it is."""
    return np.fromiter(values, object, len(values))


def cell_text(value: Any, spelled: Mapping[Any, str]) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return spelled.get(value, "yes" if value else "no")
    if isinstance(value, float):
        if math.isnan(value) or value in spelled:
            return spelled.get(None if math.isnan(value) else value, "n/a")
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:,.3f}"
    return printable(str(value))


class Table:
    """Iterating gives a dict for each row.

    Indexing takes a column's name, a row's number, a slice, or a value of the first column.
    """

    def __init__(
        self, columns: Mapping[str, Any], title: str = "", spelled: Mapping[str, Any] | None = None
    ) -> None:
        """`spelled` has, by column, the text to show for some values. None stands for NaN."""
        self.columns: dict[str, Array] = {name: _column(values) for name, values in columns.items()}
        self.title, self.spelled = title, spelled or {}

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Any]], **options: Any) -> "Table":
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name, math.nan) for row in rows] for name in names}, **options)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self._rows())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, (slice, np.ndarray)):
            taken = {name: column[index] for name, column in self.columns.items()}
            return Table(taken, self.title, self.spelled)
        if not isinstance(index, str):
            return next(iter(self[np.array([index])]))
        if index in self.columns:
            return self.columns[index]
        names = next(iter(self.columns.values())).tolist()
        if index not in names:
            raise KeyError(f"{index!r} is no row and none of the columns {', '.join(self.columns)}")
        return self[names.index(index)]

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.tolist() for column in self.columns.values()), strict=True)

    def sorted_by(self, column: str, descending: bool = False) -> "Table":
        values = self.columns[column]
        table: Table = self[np.argsort(-values if descending else values, kind="stable")]
        return table

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.columns).infer_objects()

    def to_json(self, path: PathLike | None = None) -> str:
        text = to_json(list(self))
        if path is not None:
            write_text(path, text)
        return text

    def to_csv(self, path: PathLike | None = None) -> str:
        """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
        import csv
        import io

        def cell(value: Any) -> Any:
            return not_a_formula(value) if isinstance(value, str) else value

        buffer = io.StringIO()
        writer = csv.writer(buffer)
        writer.writerow(map(cell, self.columns))
        columns = [
            map(cell, column.tolist())
            if column.dtype == object
            else np.where(column == column, column.astype(object), "").tolist()
            for column in self.columns.values()
        ]
        writer.writerows(zip(*columns, strict=True))
        text = buffer.getvalue()
        if path is not None:
            write_text(path, text, "utf-8" if text.isascii() else "utf-8-sig")  # for Excel
        return text

    def cells(self, rows: int | None = None) -> list[list[str]]:
        """Each column as text, under its name."""
        return [
            [printable(name)]
            + [cell_text(value, self.spelled.get(name, {})) for value in column[:rows].tolist()]
            for name, column in self.columns.items()
        ]

    def to_text(self, rows: int | None = ROWS_SHOWN) -> str:
        padded = []
        for cells, column in zip(self.cells(rows), self.columns.values(), strict=True):
            widest = max(map(width, cells))
            gaps = [" " * (widest - width(cell)) for cell in cells]
            pairs = zip(cells, gaps, strict=True)
            padded.append([c + gap if column.dtype == object else gap + c for c, gap in pairs])
        lines = [printable(self.title)] if self.title else []
        lines += ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        if rows is not None and len(self) > rows:
            lines.append(f"... and {len(self) - rows:,} more rows")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return _html([], [self])


class Shown:
    """Prints, and shows in a notebook, as some lines above some tables."""

    def describe(self) -> list[str]:
        return []

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def to_text(self, rows: int | None = ROWS_SHOWN) -> str:
        parts = [
            "\n".join(map(printable, self.describe())),
            *(t.to_text(rows) for t in self.tables()),
        ]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return _html(self.describe(), self.tables())


class Tabular(Shown):
    """Converts and saves as its `table` does."""

    table: Table

    def tables(self) -> list[Table]:
        return [self.table]

    def to_pandas(self) -> Any:
        return self.table.to_pandas()

    def to_csv(self, path: PathLike | None = None) -> str:
        return self.table.to_csv(path)

    def to_json(self, path: PathLike | None = None) -> str:
        return self.table.to_json(path)


def _html(lines: list[str], tables: list[Table]) -> str:
    from boxscore.report.templating import render

    return render("notebook.html", lines=lines, tables=tables, rows=ROWS_SHOWN)


def _column(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return values
    values = list(values)
    is_numeric = all(isinstance(value, (int, float, np.number)) for value in values)
    return np.array(values) if is_numeric else texts(values)
