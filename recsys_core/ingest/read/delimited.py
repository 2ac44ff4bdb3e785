"""Text files as tables: lines, separators and quotes."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from recsys_core.data import limits
from recsys_core.data.notes import Note, Refusal, quoted
from recsys_core.ingest.read import archives
from recsys_core.ingest.read.tables import (
    TOP,
    Row,
    Table,
    commonest,
    count_filled,
    from_columns,
    from_rows,
    locate_header,
)
from recsys_core.ingest.roles import ROLES, known_headers, spelling

SEPARATORS = ("\t", "::", ";", ",", "|")  # the least likely inside a cell comes first, and wins a tie
USER_THEN_ITEMS = ("user_id", "item_list")


def read_text(path: Path, label: str, header: Row | None, encoding: str) -> Table:
    _check_size(path, label)
    with open_lines(path, label, encoding) as lines:
        top = list(islice(lines, TOP))
    if any("\0" in line for line in top):
        cause = f"{label} holds NUL characters, so it is damaged, or is not {encoding} text."
        raise Refusal(cause, "Save it as CSV, or try {encoding}.", label, offers={"encoding": f"{label}=utf-16"})
    separator = _separator(top)
    if names := _list_header(list(_split(top, separator, strict=False)), header):
        table = _read_lists(path, label, names, encoding, separator)
    else:
        table = _read_regular(path, label, header, encoding, top, separator) or _read_quoted(
            path, label, header, encoding, separator
        )
    return replace(_decoded(table, path, encoding), decimal_comma=separator == ";")


def top_rows(path: Path, encoding: str) -> list[Row]:
    """The first rows, roughly and cheaply. They tell which table a file is, so a letter in doubt does no harm."""
    with _knowing(encoding, path.name):
        text = archives.head(path).decode(encoding, errors="replace").removeprefix("\ufeff")
    top = list(islice(io.StringIO(text, newline=None), TOP))
    rows = list(_split(top, _separator(top), strict=False))
    return [names] if (names := _list_header(rows, None)) else rows


def read_unquoted(path: Path, separator: str, header: Row | None, encoding: str) -> Table:
    """Read a file of a known layout, in which a quote is a character like any other."""
    with published_lines(path, encoding) as lines:
        return _decoded(from_rows((line.split(separator) for line in lines), path.name, header), path, encoding)


def read_loosely(path: Path, encoding: str) -> Table:
    """Read a published CSV as a spreadsheet would, since its user cannot be asked to mend a stray quote."""
    with published_lines(path, encoding) as lines:
        return _decoded(from_rows(_split(lines, ",", strict=False), path.name), path, encoding)


@contextmanager
def published_lines(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    """The lines of a file that may be gzipped."""
    with archives.gunzipped(path) as plain:
        _check_size(plain, path.name)
        with open_lines(plain, path.name, encoding) as lines:
            yield lines


@contextmanager
def open_lines(path: Path, label: str, encoding: str) -> Iterator[Iterator[str]]:
    with _knowing(encoding, label):
        file = path.open(encoding=encoding)
    try:
        with file:
            first = file.readline().removeprefix("\ufeff")
            yield chain([first] if first else [], file)
    except UnicodeError as error:
        example = "cp1252" if codecs.lookup(encoding).name == "utf-8" else "utf-8"
        raise Refusal(
            f"{label} is not {encoding} text.",
            "Save it as UTF-8, or name this file's encoding, as with {encoding}. "
            "Excel on Windows writes CSV in cp1252, and Unicode text in utf-16.",
            label,
            offers={"encoding": f"{label}={example}"},
        ) from error


def _check_size(path: Path, label: str) -> None:
    """A glance at the bytes, so that a file that is too long is refused before any of it is parsed."""
    with path.open("rb") as file:
        deque(archives.checked_blocks(file, label), maxlen=0)


@contextmanager
def _knowing(encoding: str, label: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError) as error:
        way_out = "Give {encoding} a name such as utf-8, cp1252 or utf-16."
        raise Refusal(f"the encoding {quoted(encoding)} is unknown.", way_out, label) from error


def _decoded(table: Table, path: Path, encoding: str) -> Table:
    """Any bytes are cp1252 or Latin-1 text, so that choice never fails. It is obeyed, but may deserve a warning."""
    notes, head = table.warnings, archives.head(path)
    if not codecs.lookup(encoding).name.startswith("utf") and not head.isascii():
        with suppress(UnicodeError):
            codecs.utf_8_decode(head)
            cause = f"{table.label} was read as {encoding}, but looks like UTF-8, so its accents may be garbled."
            offers = {"encoding": f"{table.label}=utf-8"}
            notes += (Note(cause, "Give it its own encoding with {encoding}.", table.label, offers=offers),)
    return replace(table, encoding=encoding, warnings=notes)


def _separator(top: list[str]) -> str:
    candidates = [separator for separator in SEPARATORS if any(separator in line for line in top)]
    return max(candidates or [" "], key=lambda candidate: _fit(top, candidate))


def _list_header(top: list[Row], header: Row | None) -> Row | None:
    """The names of the columns, if each line is a user and then all of their items."""
    widths = set(filter(None, map(count_filled, top)))
    if not widths or any(known_headers(row) >= 2 for row in top):
        return None
    if header and spelling(header[-1]) in ROLES["interactions"]["item_list"].spellings:
        return header
    # Two widths could be a last column that is sometimes left out.
    ragged = len(widths) > 2 and all(all(row[: count_filled(row)]) for row in top)
    if header:
        fitting = len(header) == 2 and spelling(header[1]) in ROLES["interactions"]["item_id"].spellings
    else:
        fitting = all(re.fullmatch(r"([A-Za-z_]*\d+)?", cell.strip()) for row in top for cell in row)
    return USER_THEN_ITEMS if ragged and fitting else None


def _read_lists(path: Path, label: str, header: Row, encoding: str, separator: str) -> Table:
    last = len(header) - 1
    with open_lines(path, label, encoding) as lines:
        rows = ([*row[:last], "|".join(row[last:])] for row in _split(lines, separator, strict=False))
        return from_rows(rows, label, header)


def _read_quoted(path: Path, label: str, header: Row | None, encoding: str, separator: str) -> Table:
    def read(split: Callable[[Iterator[str]], Iterable[Row]]) -> Table:
        with open_lines(path, label, encoding) as lines:
            return from_rows(split(lines), label, header)

    try:
        return read(lambda lines: _split(lines, separator))
    except csv.Error as error:
        [row] = error.args
    with suppress(csv.Error):  # MySQL writes a quote inside a cell as \"
        table = read(lambda lines: _split(map(_double_escaped_quotes, lines), separator))
        note = Note('a backslash before a quote, as in \\", is read as a quote inside the cell.', file=label)
        return replace(table, warnings=(*table.warnings, note))
    if separator == "\t":  # spreadsheets quote the cells of a TSV, but databases and scripts do not
        return read(lambda lines: ([_unquoted(cell) for cell in line.split("\t")] for line in lines))
    way_out = "Put the whole cell in quotes, and double each quote inside it."
    raise Refusal("a quote is left open, or text follows a closing quote.", way_out, label, row)


def _double_escaped_quotes(line: str) -> str:
    return "\\".join(piece.replace('\\"', '""') for piece in line.split("\\\\"))


def _unquoted(cell: str) -> str:
    inner = (cell := cell.strip())[1:-1]
    whole = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if whole else cell


def _read_regular(
    path: Path, label: str, header: Row | None, encoding: str, top: list[str], separator: str
) -> Table | None:
    """Arrow is many times quicker, but lax about quotes. It gets the files where a line is plainly a row."""
    if separator in ("::", " ") or not any(map(str.strip, top)) or any(line.count('"') % 2 for line in top):
        return None
    try:
        rows = list(_split(top, separator))
    except csv.Error:
        return None
    header, start = locate_header(rows, label, header)
    names = [str(number) for number in range(len(header))]
    try:
        read = arrow_csv.read_csv(
            path,
            arrow_csv.ReadOptions(column_names=names, skip_rows=start, encoding=encoding),
            arrow_csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    columns = [pd.Series(column, dtype="str") for column in read.columns]
    for number, column in enumerate(columns):
        if any(b'"' in chunk.buffers()[2].to_pybytes() for chunk in read.column(number).chunks):
            if not column.str.fullmatch('[^"]*|"[^"]*"').all():
                return None
            columns[number] = column.str.strip('"')
    return from_columns(label, header, columns, first_row=start + 1, above=rows[: max(start - 1, 0)])


def _split(lines: Iterable[str], separator: str, *, strict: bool = True) -> Iterator[Row]:
    if separator == "::":
        yield from (line.split(separator) for line in lines)
        return
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES.most))
    # Only a strict reader notices a stray quote that swallows rows, but it forbids padding after a quote.
    padding = re.compile(rf'(?<!")("(?:"")*) +(?={re.escape(separator)}|$)')
    lines = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
    done = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            yield row
            done += 1
    except csv.Error as error:
        raise csv.Error(done + 1) from error


def _fit(lines: list[str], separator: str) -> tuple[int, int, int]:
    """How well a separator suits: a header that names roles, then rows of one width, then that width."""
    rows = [row for row in _split(lines, separator, strict=False) if count_filled(row)]
    count, width = commonest(len(row) for row in rows if len(row) > 1)
    return min(2, max(map(known_headers, rows), default=0)), count, width
