"""Rows or a DataFrame as a table of text. Nothing is typed yet, so that ids stay as they were written."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, count, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys_core.data import limits
from recsys_core.data.notes import FileUse, Note, counted, listed, quoted, tallied
from recsys_core.errors import HeedError
from recsys_core.ingest.roles import EVENT_WORDS, ROLES, known_headers, spelling

TOP = 50  # rows searched for the header
SAMPLE = 20_000  # rows that show what a column is like
BATCH = 100_000  # cells held as Python objects at a time
_DIGITS = re.compile(r"0*([0-9]+)")

Row = Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Trimmed text cells ("" for none), indexed by the row numbers that a spreadsheet would show."""

    label: str  # what messages call it
    cells: pd.DataFrame
    files: tuple[FileUse, ...]  # so far, the use of a file's column is its header in this table, or "" for none
    decimal_comma: bool = False  # whether 1,234 is nearer one than a thousand
    warnings: tuple[Note, ...] = ()
    lists: frozenset[str] = frozenset()  # the columns that were lists in the file, and are now a|b
    texts: frozenset[str] = frozenset()  # those that a database declares as text, whatever they look like
    origins: pd.DataFrame | None = None  # each row's `file` and `row`, once joining or unrolling has renumbered them

    @property
    def headers(self) -> list[str]:
        return list(self.cells.columns)

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.cells.iloc[:: len(self.cells) // SAMPLE + 1]

    def with_uses(self, names: Mapping[str, str]) -> "Table":
        """The same cells, after what stood under these headers has been moved to others."""
        files = (
            replace(file, columns={header: names.get(name, name) for header, name in file.columns.items()})
            for file in self.files
        )
        return replace(self, files=tuple(files))

    def renamed(self, names: Mapping[str, str]) -> "Table":
        return replace(self.with_uses(names), cells=self.cells.rename(columns=names))

    def places(self, rows: pd.Index) -> pd.DataFrame:
        """The `file` and `row` that these rows came from."""
        if self.origins is not None:
            return self.origins.loc[rows]
        files = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([self.label]))
        return pd.DataFrame({"file": files, "row": rows}, index=rows)

    def renumbered(self, cells: pd.DataFrame) -> "Table":
        """With these cells, whose index may repeat or reorder this table's rows. Messages still name the originals."""
        origins = self.places(cells.index).reset_index(drop=True)
        return replace(self, cells=cells.reset_index(drop=True), origins=origins)

    def fault(self, cells: pd.Series, problem: str, way_out: str = "") -> HeedError:
        """An error that points at the first of these cells."""
        file, row = self.places(cells.index[:1]).iloc[0]
        return HeedError(f"{quoted(cells.iloc[0])} {problem}", way_out, file, int(row), str(cells.name))

    def without(self, bad: pd.Series, reason: str, notes: list[Note]) -> "Table":
        """Skip some rows, and say which."""
        if bad.all():
            cause = f"nothing is left after skipping the rows with {reason}."
            raise HeedError(cause, "Check {column}.", self.label)
        if not bad.any():
            return self
        for file, rows in self.places(self.cells.index[bad]).groupby("file", observed=True)["row"]:
            some = ", ".join(map(str, rows.iloc[:5])) + (", ..." if len(rows) > 5 else "")
            cause = f"skipped {counted(len(rows), 'row')} with {reason} (row {some})."
            notes.append(Note(cause, file=str(file), rows=len(rows)))
        return replace(self, cells=self.cells[~bad])


def from_frame(frame: pd.DataFrame, label: str, header: Row | None = None, encoding: str = "") -> Table:
    limits.ROWS.check(len(frame), label)
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    frame = flattened(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))
    limits.COLUMNS.check(len(frame.columns), label)
    if header and len(header) != len(frame.columns):
        raise _wrong_count(header, len(frame.columns), label)
    names = column_names(header or list(frame.columns))
    columns = [column for _, column in frame.items()]
    cells = pd.DataFrame(dict(enumerate(map(_column_text, columns)))).set_axis(frame.index)
    lists = (name for name, column in zip(names, columns, strict=True) if any(map(is_list, _objects(column))))
    return replace(_from_cells(label, names, cells, encoding), lists=frozenset(lists))


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """A column of records becomes a column for each field, and one of lists of records a column of lists for each."""
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    for name in frame.columns[~frame.columns.duplicated(keep=False)]:
        members = (one for cell in _objects(frame[name]) for one in (cell if is_list(cell) else [cell]))
        if fields := dict.fromkeys(key for one in members if isinstance(one, Mapping) for key in one):
            limits.COLUMNS.check(len(frame.columns) + len(fields), f"The column {quoted(name)}")
            cells = frame.pop(name).tolist()
            for key in fields:
                plain = spelling(str(key)) in EVENT_WORDS and key not in frame
                own = key if plain else f"{name}.{key}"
                frame[own] = pd.Series([_field(cell, key) for cell in cells], frame.index, dtype=object)
            return flattened(frame)
    return frame


def from_rows(rows: Iterable[Row], label: str, header: Row | None = None, encoding: str = "") -> Table:
    rows = iter(rows)
    top = list(islice(rows, TOP))
    header, start = locate_header(top, label, header)
    cells = _cells_of(chain(top[start:], rows), header, label, start + 1) if header else pd.DataFrame()
    return _from_cells(label, header, cells, encoding, above=top[: max(start - 1, 0)])


def _from_cells(label: str, header: Row, cells: pd.DataFrame, encoding: str, above: Sequence[Row] = ()) -> Table:
    """`cells` are indexed by row number, and are used up, to save memory. `above` is over the header."""
    named = {name: cells.pop(place).str.strip() for place, name in enumerate(column_names(header))}
    cells = pd.DataFrame({name: column for name, column in named.items() if not _is_margin(name, column)})
    empty, repeated = _idle_rows(cells)
    if len(empty) or len(repeated):
        cells = cells.drop(empty.union(repeated))
    if cells.empty:
        state = f"has a header ({listed(map(quoted, cells), 10)}) and no rows" if len(cells.columns) else "is empty"
        raise HeedError(f"{label} {state}.", "Export it again with its rows.", label)
    for name in cells:
        lengths = cells[name].str.len()
        limits.TEXT.check(lengths.max(), f"{label}, row {lengths.idxmax()}, column {quoted(name)}")
    notes = tallied(sum(map(bool, map(count_filled, above))), "skipped", "row", "above the header.", label)
    notes += tallied(len(repeated), "skipped", "row", "that repeated the header.", label)
    last = cells.iloc[-1]
    if len(cells) > 1 and re.fullmatch(r"(?i)(grand )?totals?:?", last.iloc[0]) and (last == "").any():
        notes += tallied(1, "skipped", "row", f"at the end: the total in row {last.name}.", label)
        cells = cells.iloc[:-1]
    file = FileUse(label, "", len(cells), encoding, {name: name for name in cells})
    return Table(label, cells, (file,), warnings=tuple(notes))


def _cells_of(rows: Iterator[Row], header: Row, label: str, first: int) -> pd.DataFrame:
    """The rows, numbered from `first`."""
    width = len(header)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    done = 0
    while True:
        # One flat list: a batch of lists would cost more in garbage collection than in parsing.
        cells: list[str] = []
        for row in islice(rows, BATCH // width):
            cells += row if len(row) == width else _fitted(row, header, label, first + done + len(cells) // width)
        if not cells:
            columns = (pd.Series(pa.chunked_array(chunk, pa.large_string()), dtype="str") for chunk in chunks)
            return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.RangeIndex(first, first + done))
        done += len(cells) // width
        limits.ROWS.check(done, label)
        for column, chunk in enumerate(chunks):
            chunk.append(pa.array(cells[column::width], pa.large_string()))


def _fitted(row: Row, header: Row, label: str, number: int) -> Row:
    """A short row is padded. A long one is refused, unless the last column is a list, which then takes the rest."""
    width = len(header)
    if not count_filled(row[width:]):
        return [*row, *[""] * width][:width]
    if spelling(header[-1]) in ROLES["interactions"]["item_list"].spellings:
        return [*row[: width - 1], "|".join(row[width - 1 :])]
    way_out = "Name every column, and put quotes round a cell that holds the separator."
    if width == 2 or not known_headers(header):
        way_out += " If each line is a user and then all their items, use {header:user_id,item_list}."
    raise HeedError(f"{len(row)} cells, but {width} columns have a name.", way_out, label, number)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range) or getattr(value, "ndim", 0) > 0


def column_names(header: Row) -> list[str]:
    """A name of its own for each column, so that any can be chosen: a second Price is "Price (2)"."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        first = " ".join(cell.split())
        first = f"(column {number})" if first in ("", "Unnamed: 0") else first
        copies = chain([first], (f"{first} ({copy})" for copy in count(2)))
        names[next(name for name in copies if name not in names)] = None
    return list(names)


def cell_text(value: Any) -> str:
    """A typed value as a person would write it, so that 12, 12.0 and "12" are one id."""
    if is_list(value):
        return "|".join(map(cell_text, sorted(value, key=str) if isinstance(value, set | frozenset) else value))
    if hasattr(value, "ndim") and not isinstance(value, np.generic):  # an array or a tensor of one value
        return cell_text(value.item())
    if pd.isna(value):
        return ""
    if isinstance(value, Decimal):
        return re.sub(r"\.0+$|(\.\d*?[1-9])0+$", r"\1", f"{value:f}")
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


def natural_key(text: str) -> str:
    """Sorts 2 before 10: a run of digits compares by its length first."""
    return _DIGITS.sub(lambda digits: str(len(digits[1])).zfill(7) + digits[1], text) + "\0" + text


def count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def commonest(widths: Iterable[int]) -> tuple[int, int]:
    """How often the commonest width comes, and that width: the wider, in a tie."""
    return max(((times, width) for width, times in Counter(widths).items()), default=(0, 0))


def _idle_rows(cells: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """Those that are empty or only close a Markdown fence, and those that repeat the header of joined exports."""
    if cells.size:
        cells = cells[cells.iloc[:, 0].isin(["", "```", cells.columns[0]])]  # which spares most rows the full test
    if not len(cells):
        return cells.index, cells.index
    return cells.index[cells.isin(["", "```"]).all(axis=1)], cells.index[(cells == list(cells)).all(axis=1)]


def _header_row(top: list[Row]) -> int:
    """The first row that names two roles, or else the first that is as full as most. Titles are neither."""
    # pandas leaves the first cell of its header empty, above the row numbers.
    filled = [count_filled(row) and count_filled(["corner", *row[1:]]) for row in top]
    _, usual = commonest(filter(None, filled))
    named = (number for number, row in enumerate(top) if known_headers(row) >= 2)
    full = (number for number, cells in enumerate(filled) if cells >= usual)
    return next(chain(named, full), 0)


def _check_header(header: Row, top: list[Row], label: str) -> None:
    if any(known_headers(row) >= 2 for row in top):
        raise HeedError(f"{label} has a header already.", "Leave out {header}, and map it with {column}.", label)
    width = max(map(len, top), default=len(header))
    if len(header) > width:
        raise _wrong_count(header, width, label)


def _wrong_count(header: Row, width: int, label: str) -> HeedError:
    cause = f"The header that was given names {len(header)} columns, but {label} has {width}."
    return HeedError(cause, "Give {header} one name for each.", label)


def _is_margin(name: str, cells: pd.Series) -> bool:
    """Whether a column with no name is a spreadsheet's empty margin, or the row numbers that pandas writes."""
    if not re.fullmatch(r"\(column \d+\)", name):
        return False
    return bool(cells.str.fullmatch(r"\d*|```" if name == "(column 1)" else "").all())


def _objects(column: pd.Series) -> list[Any]:
    """The first cells that hold something, of a column that may hold containers."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype):
        return []
    return column.dropna().iloc[:1000].tolist()


def _field(cell: Any, key: str) -> Any:
    if is_list(cell):
        return [_field(member, key) for member in cell]
    return cell.get(key) if isinstance(cell, Mapping) else None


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
