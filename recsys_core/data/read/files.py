"""A file as a table, by the kind that its name gives."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recsys_core.data import limits
from recsys_core.data.parse.roles import known_headers
from recsys_core.data.read import archives
from recsys_core.data.read.delimited import read_text
from recsys_core.data.read.tables import TOP, Row, Table, cell_text, count_filled, from_frame, from_rows
from recsys_core.errors import HeedError

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab", ".data", ".parquet", ".pq", ".xlsx")


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, *, header: Row | None = None, encoding: str = "utf-8") -> Table:
    """Read a text, Parquet or xlsx file, which may be gzipped. `header` names the columns if it has none."""
    if suffix(path) not in ("", *SUFFIXES):
        raise HeedError(f"Heed does not read {path.name}. Save it as CSV, TSV, Parquet or xlsx.")
    with archives.gunzipped(path) as plain:
        if suffix(path) in (".parquet", ".pq"):
            return from_frame(_read_parquet(plain, path.name), path.name, header)
        if suffix(path) == ".xlsx":
            return _read_workbook(plain, path.name, header)
        return read_text(plain, path.name, header, encoding)


def _read_workbook(path: Path, label: str, header: Row | None) -> Table:
    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state a sheet's size wrongly
        return ([cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True))

    def fit(sheet: Any) -> tuple[bool, int, bool]:
        top = list(islice(rows(sheet), TOP))
        return (
            sheet.sheet_state == "visible",
            max(map(known_headers, top), default=0),
            any(map(count_filled, top)),
        )

    try:
        with zipfile.ZipFile(path) as archive:
            archives.check_size(archive, label)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheet = max(book.worksheets, key=fit)
            table = from_rows(rows(sheet), label, header)
            if sum(fit(other)[-1] for other in book.worksheets) > 1:
                warning = f"{label}: only the sheet {sheet.title!r} is read."
                return replace(table, warnings=(*table.warnings, warning))
            return table
    # openpyxl has no error type of its own: a missing part is a KeyError, and bad XML a SyntaxError.
    except (*archives.DAMAGE, LookupError, SyntaxError, TypeError) as error:
        raise HeedError(f"{label} is not a readable xlsx file ({error}). Save it again, or as CSV.") from error


def _read_parquet(path: Path, label: str) -> pd.DataFrame:
    try:
        with parquet.ParquetFile(path) as file:
            facts = file.metadata
            limits.ROWS.check(facts.num_rows, label)
            size = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
            limits.UNPACKED_BYTES.check(size, label)
            # Arrow's own types keep a column of long whole numbers exact when it has gaps.
            return file.read().to_pandas(types_mapper=pd.ArrowDtype)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise HeedError(f"{label} is not a readable Parquet file ({error}). Export it again.") from error
