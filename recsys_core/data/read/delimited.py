"""Text files as tables: lines, separators and quotes."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from recsys_core.data import limits
from recsys_core.data.parse.roles import known_headers
from recsys_core.data.read import archives
from recsys_core.data.read.tables import (
    TOP,
    Row,
    Table,
    commonest,
    count_filled,
    from_columns,
    from_rows,
    locate_header,
)
from recsys_core.errors import HeedError

SEPARATORS = ("\t", "::", ";", ",", "|")  # the least likely inside a cell comes first, and wins a tie


def read_text(path: Path, label: str, header: Row | None, encoding: str) -> Table:
    top = list(islice(read_lines(path, label, encoding), TOP))
    if any("\0" in line for line in top):
        raise HeedError(f"{label} is not {encoding} text. Save it as CSV, or try --encoding utf-16.")
    candidates = [separator for separator in SEPARATORS if any(separator in line for line in top)]
    separator = max(candidates or [" "], key=lambda candidate: _fit(top, candidate))
    try:
        rows = _split(read_lines(path, label, encoding), separator)
        table = _read_regular(path, label, header, encoding, top, separator) or from_rows(rows, label, header)
    except csv.Error as error:
        if separator != "\t":
            raise HeedError(
                f"{label}, {error}: a quote is left open, or text follows a closing quote. "
                "Put the whole cell in quotes, and double each quote inside it."
            ) from error
        # Spreadsheets quote the cells of a TSV, but databases and scripts do not.
        table = from_rows((line.split("\t") for line in read_lines(path, label, encoding)), label, header)
    return replace(table, decimal_comma=separator == ";")


def read_unquoted(path: Path, separator: str, *, header: Row | None = None, encoding: str = "utf-8") -> Table:
    """Read a file of a known layout, in which a quote is a character like any other."""
    with archives.gunzipped(path) as plain:
        rows = (line.split(separator) for line in read_lines(plain, path.name, encoding))
        return from_rows(rows, path.name, header)


def read_loosely(path: Path, encoding: str) -> Table:
    """Read a published CSV as a spreadsheet would, since its user cannot be asked to mend a stray quote."""
    with archives.gunzipped(path) as plain:
        return from_rows(_split(read_lines(plain, path.name, encoding), ",", strict=False), path.name)


def read_lines(path: Path, label: str, encoding: str) -> Iterator[str]:
    _check_lines(path, label)
    try:
        with path.open(encoding=encoding) as file:
            if first := file.readline():
                yield first.removeprefix("\ufeff")
            yield from file
    except UnicodeError as error:
        raise HeedError(
            f"{label} is not {encoding} text. Save it as UTF-8, or name its encoding with --encoding, "
            "such as cp1252, latin-1 or utf-16."
        ) from error
    except LookupError as error:
        raise HeedError(f"--encoding {encoding!r} is unknown. Try utf-8, cp1252 or utf-16.") from error


def _check_lines(path: Path, label: str) -> None:
    """A glance at the bytes, so that a file that is too long is refused before any of it is parsed."""
    lines = unbroken = 0
    with path.open("rb") as file:
        while block := file.read(1 << 16):
            lines += block.count(b"\n")
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            limits.ROWS.check(lines - 1, label)
            limits.LINE_BYTES.check(unbroken, label)


def _read_regular(
    path: Path, label: str, header: Row | None, encoding: str, top: list[str], separator: str
) -> Table | None:
    """Arrow is many times quicker, but lax about quotes. It gets the files where a line is plainly a row."""
    if separator in ("::", " ") or not any(map(str.strip, top)) or any(line.count('"') % 2 for line in top):
        return None
    header, start = locate_header(list(_split(top, separator)), label, header)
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
    if not all(column.str.fullmatch('[^"]*|"[^"]*"').all() for column in columns):
        return None
    return from_columns(label, header, [column.str.strip('"') for column in columns], first_row=start + 1)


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
        raise csv.Error(f"row {done + 1}") from error


def _fit(lines: list[str], separator: str) -> tuple[int, int, int]:
    """How well a separator suits: a header that names roles, then rows of one width, then that width."""
    rows = [row for row in _split(lines, separator, strict=False) if count_filled(row)]
    count, width = commonest(len(row) for row in rows if len(row) > 1)
    return min(2, max(map(known_headers, rows), default=0)), count, width
