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
from pyarrow import parquet

from recsys_core.data.notes import Note, Refusal, quoted
from recsys_core.ingest.read import archives
from recsys_core.ingest.read.delimited import read_text, top_rows
from recsys_core.ingest.read.parquet import read_parquet
from recsys_core.ingest.read.tables import TOP, Row, Table, cell_text, count_filled, from_frame, from_rows
from recsys_core.ingest.roles import known_headers

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab", ".data", ".parquet", ".pq", ".xlsx")
_FOREIGN = {
    rb"%PDF": "a PDF",
    rb"\xd0\xcf\x11\xe0": "an old Office file, such as .xls, or a workbook with a password",
    rb"PK\x03\x04": "a zip, or a document that is stored as one, such as .ods",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*[\"'}]": "JSON, and not a file of Amazon reviews",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
}


@dataclass(frozen=True)
class Sheet:
    """Something that can be read as one table: a file, or one of the sheets of a workbook."""

    path: Path
    kind: str  # text, parquet or xlsx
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


def read_table(path: Path, *, header: Row | None = None, encoding: str = "utf-8") -> Table:
    """Read a text, Parquet or xlsx file, which may be gzipped. `header` names the columns if it has none."""
    best, *others = sheets_of(path)
    table = read_sheet(best, header, encoding)
    note = Note(f"only the sheet {quoted(best.title)} is read.", file=path.name)
    return replace(table, warnings=(*table.warnings, note)) if others else table


def sheets_of(path: Path) -> list[Sheet]:
    """The file itself, or a workbook's sheets that are not empty, with the likeliest table first."""
    if (kind := _kind(path)) != "xlsx":
        return [Sheet(path, kind)]
    with _workbook(path) as book:
        sheets = [
            Sheet(path, kind, sheet.title, False, sheet.sheet_state != "visible", list(islice(_rows(sheet), TOP)))
            for sheet in book.worksheets
        ]
    sheets = [sheet for sheet in sheets if any(map(count_filled, sheet.top))]
    if not sheets:
        raise Refusal(f"{path.name} is empty.", "Export it again with its rows.", path.name)
    sheets.sort(key=lambda sheet: (sheet.hidden, -max(map(known_headers, sheet.top))))
    return sheets if len(sheets) > 1 else [replace(sheets[0], alone=True, hidden=False)]


def read_sheet(sheet: Sheet, header: Row | None, encoding: str) -> Table:
    if sheet.kind == "xlsx":
        with _workbook(sheet.path) as book, closing(_rows(book[sheet.title])) as rows:
            return from_rows(rows, sheet.label, header)
    with archives.gunzipped(sheet.path) as plain:
        if sheet.kind == "text":
            return read_text(plain, sheet.label, header, encoding)
        with _as_parquet(sheet.label):
            # Arrow's own types keep a column of long whole numbers exact when it has gaps.
            frame = read_parquet(plain, sheet.label).to_pandas(types_mapper=pd.ArrowDtype)
        return from_frame(frame, sheet.label, header)


def glance(sheet: Sheet, encoding: str) -> list[Row]:
    """A sheet's first rows, without reading the rest."""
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
    foreign = next((what for start, what in _FOREIGN.items() if re.match(start, head)), None)
    if suffix(path) not in SUFFIXES and not foreign:
        binary = b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))
        foreign = "JSON" if "json" in suffix(path) else "not text" if binary else None
    if foreign:
        cause = f"Heed does not read {path.name}: it is {foreign}."
        raise Refusal(cause, "Save the table as CSV, TSV, Parquet or xlsx.", path.name)
    return {".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}.get(suffix(path), "text")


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
            raise Refusal(cause, "Save it again, or as CSV.", path.name) from error


@contextmanager
def _as_parquet(label: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise Refusal(f"{label} is not a readable Parquet file ({error}).", "Export it again.", label) from error
