"""A file as one or more sheets, and a sheet as a table."""

import re
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from recsys_core.data import limits
from recsys_core.errors import HeedError
from recsys_core.ingest.read import archives, databases, objects
from recsys_core.ingest.read.delimited import read_text, text_head, text_lines, top_rows
from recsys_core.ingest.read.tables import TOP, Row, Table, cell_text, count_filled, flattened, from_frame, from_rows
from recsys_core.ingest.roles import known_headers

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab", ".data", ".parquet", ".pq", ".xlsx")
_JSON = rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*[\"'}]"
_FOREIGN = {
    rb"%PDF": "a PDF",
    rb"\xd0\xcf\x11\xe0": "an old Office file, such as .xls, or a workbook with a password",
    rb"PK\x03\x04": "a zip, or a document that is stored as one, such as .ods",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
}


@dataclass(frozen=True)
class Sheet:
    """Something that can be read as one table: a file, a sheet of a workbook, or a table of a database."""

    path: Path
    kind: str  # text, json, parquet, xlsx or sqlite
    title: str = ""  # in its workbook
    alone: bool = True
    hidden: bool = False
    top: list[Row] = field(default_factory=list, compare=False)  # a workbook's first rows, as opening one is slow

    @property
    def label(self) -> str:
        return self.path.name if self.alone else f"{self.path.name}:{self.title}"

    @property
    def names(self) -> tuple[str, ...]:
        """What an option may call it, the most exact first."""
        return (self.label,) if self.alone else (self.label, self.path.name)


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def is_paperwork(path: Path) -> bool:
    return path.name.lower().startswith(("readme", "licen"))


def sheets_of(path: Path) -> list[Sheet]:
    """The file itself, or its sheets or tables that are not empty, with the likeliest table first."""
    kind = _kind(path)
    if kind == "sqlite":
        with archives.gunzipped(path) as plain:
            sheets = [Sheet(path, kind, name, False, top=[row]) for name, row in databases.tables_in(plain).items()]
    elif kind == "xlsx":
        with _workbook(path) as book:
            sheets = [
                Sheet(path, kind, sheet.title, False, sheet.sheet_state != "visible", list(islice(_rows(sheet), TOP)))
                for sheet in book.worksheets
            ]
    else:
        return [Sheet(path, kind)]
    sheets = [sheet for sheet in sheets if any(map(count_filled, sheet.top))]
    if not sheets:
        raise HeedError(f"{path.name} is empty.", "Export it again with its rows.", path.name)
    sheets.sort(key=lambda sheet: (sheet.hidden, -max(map(known_headers, sheet.top))))
    return sheets if len(sheets) > 1 else [replace(sheets[0], alone=True, hidden=False)]


def read_sheet(sheet: Sheet, header: Row | None, encoding: str) -> Table:
    if sheet.kind == "xlsx":
        with _workbook(sheet.path) as book, closing(_rows(book[sheet.title])) as rows:
            return from_rows(rows, sheet.label, header)
    if sheet.kind == "text":
        return read_text(sheet.path, sheet.label, header, encoding)
    if sheet.kind == "json":
        return from_frame(_json(sheet, encoding), sheet.label, header, encoding)
    with archives.gunzipped(sheet.path) as plain:
        if sheet.kind == "sqlite":
            return databases.read_query(plain, databases.select_all(sheet.title), sheet.label, header)
        with _as_parquet(sheet.label):
            # Arrow's own types keep a column of long whole numbers exact when it has gaps.
            frame = read_parquet(plain, sheet.label).to_pandas(types_mapper=pd.ArrowDtype)
        return from_frame(frame, sheet.label, header)


def glance(sheet: Sheet, encoding: str) -> list[Row]:
    """A sheet's first rows, without reading the rest."""
    if sheet.kind == "json":
        first = objects.first_records(text_head(sheet.path, encoding))
        return [list(flattened(_json(sheet, encoding) if first is None else first))]
    if sheet.kind != "parquet":
        return sheet.top or top_rows(sheet.path, encoding)
    with archives.gunzipped(sheet.path) as plain, _as_parquet(sheet.label):
        return [[name for name in parquet.read_schema(plain).names if not name.startswith("__index_level_")]]


def _kind(path: Path) -> str:
    """By its first bytes, since programs and people give files the wrong ending."""
    head = archives.head(path)
    if head.startswith(b"PK\x03\x04") and (b"xl/" in head or suffix(path) == ".xlsx"):
        return "xlsx"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith(databases.SQLITE):
        return "sqlite"
    if re.match(_JSON, head) or "json" in suffix(path):
        return "json"
    foreign = next((what for start, what in _FOREIGN.items() if re.match(start, head)), None)
    if suffix(path) not in SUFFIXES and b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        foreign = foreign or "not text"
    if foreign:
        cause = f"Heed does not read {path.name}: it is {foreign}."
        raise HeedError(cause, "Save the table as CSV, JSON, Parquet or xlsx.", path.name)
    return {".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}.get(suffix(path), "text")


def _json(sheet: Sheet, encoding: str) -> pd.DataFrame:
    with text_lines(sheet.path, sheet.label, encoding, one_line=True) as file:
        return objects.from_json(file.read(), sheet.label)


def _rows(sheet: Any) -> Generator[Row, None, None]:
    sheet.reset_dimensions()  # some programs state a sheet's size wrongly
    return ([cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True))


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl  # which is slow to import, and seldom needed

    with archives.gunzipped(path) as plain, plain.open("rb") as file:
        try:
            with zipfile.ZipFile(plain) as archive:
                archives.check_size(archive, path.name)
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                yield book
        # openpyxl has no error type of its own: a missing part is a KeyError, and bad XML a SyntaxError.
        except (*archives.DAMAGE, LookupError, SyntaxError, TypeError) as error:
            cause = f"{path.name} is not a readable xlsx file ({error})."
            raise HeedError(cause, "Save it again, or as CSV.", path.name) from error


@contextmanager
def _as_parquet(label: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise HeedError(f"{label} is not a readable Parquet file ({error}).", "Export it again.", label) from error


def read_parquet(path: Path, label: str) -> pa.Table:
    with parquet.ParquetFile(path) as file:
        facts = file.metadata
        limits.ROWS.check(facts.num_rows, label)
        limits.COLUMNS.check(facts.num_columns, label)
        groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
        limits.UNPACKED_BYTES.check(sum(group.total_byte_size for group in groups), label)
        # The stated size counts a text once, however many rows of a dictionary repeat it.
        texts = {
            chunk.path_in_schema
            for group in groups
            for chunk in map(group.column, range(facts.num_columns))
            if chunk.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in name for name in chunk.encodings)
        }
        with parquet.ParquetFile(path, read_dictionary=list(texts)) as packed:
            columns = packed.read(list(texts)).columns if texts else []
        limits.UNPACKED_BYTES.check(sum(_spelt_out(chunk) for column in columns for chunk in column.chunks), label)
        return file.read()


def _spelt_out(values: pa.Array) -> int:
    """The bytes that the dictionaries in an array stand for."""
    if isinstance(values, pa.DictionaryArray):
        return compute.sum(compute.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_spelt_out, values.flatten()))
    return _spelt_out(values.values) if pa.types.is_nested(values.type) else 0
