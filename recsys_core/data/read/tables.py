"""Rows or a DataFrame as a table of text. Nothing is typed yet, so that ids stay as they were written."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys_core.data import limits
from recsys_core.data.parse.roles import known_headers
from recsys_core.errors import HeedError

TOP = 50  # rows searched for the header
BATCH = 100_000  # cells held as Python objects at a time

Row = Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Trimmed text cells ("" for none), indexed by the row numbers that a spreadsheet would show."""

    label: str  # what messages call it
    cells: pd.DataFrame
    decimal_comma: bool = False  # whether 1,234 is nearer one than a thousand
    warnings: tuple[str, ...] = ()

    @property
    def headers(self) -> list[str]:
        return list(self.cells.columns)

    def fault(self, cells: pd.Series, problem: str) -> HeedError:
        """An error that points at the first of these cells."""
        place = f"{self.label}, row {cells.index[0]}, column {cells.name!r}"
        return HeedError(f"{place}: {cells.iloc[0][:80]!r} {problem}")


def from_frame(frame: pd.DataFrame, label: str, header: Row | None = None) -> Table:
    limits.ROWS.check(len(frame), label)
    limits.COLUMNS.check(len(frame.columns), label)
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    if header and len(header) != len(frame.columns):
        raise HeedError(f"--header names {len(header)} columns, but {label} has {len(frame.columns)}.")
    columns = [_column_text(column) for _, column in frame.items()]
    return from_columns(label, header or [str(name) for name in frame.columns], columns, first_row=1)


def from_rows(rows: Iterable[Row], label: str, header: Row | None = None) -> Table:
    rows = iter(rows)
    top = list(islice(rows, TOP))
    header, start = locate_header(top, label, header)
    columns = _columns(chain(top[start:], rows), len(header), label, first_row=start + 1) if header else []
    return from_columns(label, header, columns, first_row=start + 1)


def from_columns(label: str, header: Row, columns: list[pd.Series], first_row: int) -> Table:
    names = [" ".join(name.split()) for name in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise HeedError(
            f"{label} has two columns called {repeated[0]!r}. Rename one, or, if the first row is data, "
            "name the columns with --header."
        )
    # A column with no name is a spreadsheet's margin, or the row numbers that pandas writes.
    named = {name: column for name, column in zip(names, columns, strict=True) if name not in ("", "Unnamed: 0")}
    cells = pd.DataFrame({name: column.str.strip() for name, column in named.items()})
    cells.index += first_row
    # Empty rows go, and so does the header where it comes round again in two exports that were joined,
    # and the fence that closes a table copied from Markdown.
    suspects = cells[cells.iloc[:, 0].isin(["", "```", *named])] if named else cells
    idle = suspects.index[suspects.isin(["", "```"]).all(axis=1) | (suspects == list(named)).all(axis=1)]
    table = Table(label, cells.drop(idle) if len(idle) else cells)
    if table.cells.empty:
        state = f"has a header ({', '.join(named)[:200]}) and no rows" if named else "is empty"
        raise HeedError(f"{label} {state}. Export it again with its rows.")
    for name in named:
        lengths = table.cells[name].str.len()
        limits.TEXT.check(lengths.max(), f"{label}, row {lengths.idxmax()}, column {name!r}")
    return _without_total(table)


def cell_text(value: Any) -> str:
    """A typed value as a person would write it, so that 12, 12.0 and "12" are one id."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return cell_text(value[()])
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(cell_text, value))
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    raw = value if isinstance(value, bytes) else str(value).encode(errors="replace")  # JSON can hold half an emoji
    return raw.decode(errors="backslashreplace")


def locate_header(top: list[Row], label: str, header: Row | None) -> tuple[Row, int]:
    """The names of the columns, and the number of rows above the data."""
    if header is None:
        start = _header_row(top) + 1
        header = top[start - 1] if top else []
    else:
        start = 0
        _check_header(header, top, label)
    limits.COLUMNS.check(len(header), label)
    return header, start


def count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def commonest(widths: Iterable[int]) -> tuple[int, int]:
    """How often the commonest width comes, and that width: the wider, in a tie."""
    return max(((count, width) for width, count in Counter(widths).items()), default=(0, 0))


def _header_row(top: list[Row]) -> int:
    """The first row that names two roles, or else the first that is as full as most. Titles are neither."""
    # pandas leaves the first cell of its header empty, above the row numbers.
    filled = [count_filled(row) and count_filled(["corner", *row[1:]]) for row in top]
    _, usual = commonest(filter(None, filled))
    named = (number for number, row in enumerate(top) if known_headers(row) >= 2)
    full = (number for number, count in enumerate(filled) if count >= usual)
    return next(chain(named, full), 0)


def _check_header(header: Row, top: list[Row], label: str) -> None:
    if any(known_headers(row) >= 2 for row in top):
        raise HeedError(f"{label} has a header already. Leave out --header; --column ROLE=HEADER maps it.")
    if top and len(header) > (width := max(map(len, top))):
        raise HeedError(f"--header names {len(header)} columns, but {label} has {width}.")


def _columns(rows: Iterable[Row], width: int, label: str, first_row: int) -> list[pd.Series]:
    numbered = enumerate(rows, first_row)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while True:
        # One flat list: a batch of lists would cost more in garbage collection than in parsing.
        cells: list[str] = []
        for number, row in islice(numbered, BATCH // width):
            if len(row) != width:
                if count_filled(row[width:]):
                    raise HeedError(
                        f"{label}, row {number}: {len(row)} cells, but {width} columns have a name. "
                        "Name every column, and put quotes round a cell that holds the separator."
                    )
                row = [*row, *[""] * width][:width]
            cells += row
        if not cells:
            return [pd.Series(pa.chunked_array(chunk, pa.large_string()), dtype="str") for chunk in chunks]
        limits.ROWS.check(number - first_row + 1, label)
        for column, chunk in enumerate(chunks):
            chunk.append(pa.array(cells[column::width], pa.large_string()))


def _column_text(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str").fillna("")
    if column.dtype.kind in "iuM":  # the long columns, which Arrow converts far faster than Python
        values = pa.array(column)
        if pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp(values.type.unit))  # drops the zone, and leaves UTC
        return pd.Series(values.cast(pa.large_string()), dtype="str").fillna("")
    if column.dtype.kind in "fb" or isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return pd.Series(pd.array([cell_text(value) for value in distinct.to_numpy()], dtype="str").take(codes))
    return pd.Series([cell_text(value) for value in column.tolist()], dtype="str")


def _without_total(table: Table) -> Table:
    last = table.cells.iloc[-1]
    if len(table.cells) > 1 and re.fullmatch(r"(?i)(grand )?totals?:?", last.iloc[0]) and (last == "").any():
        warning = f"{table.label}: skipped the total in row {last.name}."
        return replace(table, cells=table.cells.iloc[:-1], warnings=(warning,))
    return table
