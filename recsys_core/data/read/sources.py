"""The first step of loading: find the tables in a folder, a zip, files or DataFrames, and read them."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from recsys_core import paths
from recsys_core.data import limits
from recsys_core.data.known import formats
from recsys_core.data.known.published import Published
from recsys_core.data.notes import FileUse, Note, Refusal, listed, quoted
from recsys_core.data.parse.roles import FILE_NAMES, ROLES, spelling
from recsys_core.data.read import archives
from recsys_core.data.read.assigning import assign
from recsys_core.data.read.files import SUFFIXES, Sheet, is_paperwork, sheets_of, stem, suffix
from recsys_core.data.read.options import EncodingOption, HeaderOption, Reading
from recsys_core.data.read.parts import read_parts
from recsys_core.data.read.tables import Table, from_frame
from recsys_core.errors import HeedError

Input: TypeAlias = str | Path | pd.DataFrame
Inputs: TypeAlias = Input | Iterable[str | Path]
_MOST_NOTES = 10  # on single files that are not read; the rest share one


@dataclass(frozen=True, eq=False)
class Source:
    """The tables as text, before any column has a role."""

    name: str
    tables: dict[str, Table]  # in the order of `ROLES`
    files: list[FileUse]  # so far, the use of a file's column is its header in the table, or ""
    notes: list[Note] = field(default_factory=list)
    guessed: frozenset[str] = frozenset()  # side tables that nobody asked for, which may not stop the load
    licence: str = ""  # a known format's terms of use
    choices: list[str] = field(default_factory=list)  # the sheets that could be any table
    reading: Reading = field(default_factory=Reading)

    def without(self, table: str, note: Note) -> "Source":
        return replace(
            self,
            tables={name: kept for name, kept in self.tables.items() if name != table},
            files=[FileUse(use.name) if use.table == table else use for use in self.files],
            notes=[*self.notes, note],
            guessed=self.guessed - {table},
        )


def read_source(
    source: Inputs,
    *,
    items: Input | None = None,
    users: Input | None = None,
    social: Input | None = None,
    item_links: Input | None = None,
    name: str | None = None,
    tables: Mapping[str, str] | None = None,
    header: HeaderOption = None,
    encoding: EncodingOption = None,
) -> Source:
    """Read the tables, whatever their headers say. A side table given by name replaces the folder's."""
    reading = Reading.of(tables, header, encoding)
    sides = {"items": items, "users": users, "social": social, "item_links": item_links}
    given = {table: side for table, side in sides.items() if side is not None}
    if isinstance(source, pd.DataFrame):
        given["interactions"] = source
    with _gathered([] if isinstance(source, pd.DataFrame) else source) as (called, files):
        beside = [Path(side).name for side in given.values() if isinstance(side, str | Path)]
        found = _read_files(called, files, reading, list(given), beside) if files else Source(called, {}, [])
        if not files and "interactions" not in given:
            raise HeedError(f"{called} has no interactions table: it holds nothing.")
        for table, side in given.items():
            if table in found.tables:
                found = found.without(table, Note(f"Not read: {found.tables[table].label}, as {table} were given."))
            found = _with_given(found, table, side, reading)
    ordered = {table: found.tables[table] for table in ROLES if table in found.tables}
    return replace(found, name=name or found.name, tables=ordered, reading=reading)


def survey_source(
    source: Inputs,
    *,
    tables: Mapping[str, str] | None = None,
    header: HeaderOption = None,
    encoding: EncodingOption = None,
) -> dict[str, str]:
    """Each sheet that could be a table, and the one that it would be, or "". It works where reading fails."""
    with _gathered(source) as (_, files):
        reading = Reading.of(tables, header, encoding)
        sheets, _ = _sheets([] if _known(files, reading) else files)
        found = assign(sheets, reading)
    chosen = {table: parts for table, parts in found.tables.items() if table not in found.doubts}
    return {sheet.label: next((table for table in chosen if sheet in chosen[table]), "") for sheet in sheets}


@contextmanager
def _gathered(source: Inputs) -> Iterator[tuple[str, list[Path]]]:
    """What to call the data, and its files. Those of a zip last as long as this context."""
    sample = isinstance(source, str) and source == "sample"
    several = isinstance(source, Iterable) and not isinstance(source, str | bytes | Mapping)
    name, files = "data", []
    try:
        with ExitStack() as scratch:
            given = [paths.SAMPLE_TABLES] if sample else [_existing(one) for one in (source if several else [source])]  # type: ignore[union-attr]
            for path in given:
                if len(given) == 1:
                    name = path.resolve().name if path.is_dir() else stem(path)
                inside = path
                if path.is_file() and path.suffix.lower() == ".zip":
                    limits.FILE_BYTES.check(path.stat().st_size, path.name)
                    inside = archives.unpack(path, scratch.enter_context(tempfile.TemporaryDirectory(prefix="heed-")))
                if inside.is_dir() and (archives.innermost(inside) / "run.json").is_file():
                    way_out = "Open it on the Runs page. The Train page can then train on its data."
                    raise Refusal(f"{path.name} is a run, and not a set of tables.", way_out, path.name)
                files += archives.contents(archives.innermost(inside)) if inside.is_dir() else [path]
            if twice := [name for name, times in Counter(path.name for path in files).items() if times > 1]:
                raise HeedError(f"Two of these files have the same name, {twice[0]}.", "Remove one, or rename it.")
            yield "Book club (simulated)" if sample else name, files
    except OSError as error:
        where = quoted(str(error.filename or source), 200)
        raise HeedError(f"Heed cannot read {where}: {error.strerror or error}.") from error


def _existing(source: object) -> Path:
    if not isinstance(source, str | os.PathLike) or not str(source).strip() or "\0" in str(source):
        raise HeedError(f"Data must be a path, a pandas DataFrame or 'sample', not {repr(source)[:60]}.")
    path = paths.usable(source)
    if not (path.is_file() or path.is_dir()):
        raise HeedError(f"There is no file or folder {quoted(str(source), 200)}.", "Give the data's path, or 'sample'.")
    return path


def _with_given(found: Source, name: str, given: Input, reading: Reading) -> Source:
    if isinstance(given, pd.DataFrame):
        table = from_frame(given, f"the {name} DataFrame", reading.header(name))
        uses, notes = [FileUse(table.label, name, len(table.cells), "", {one: one for one in table.headers})], []
    else:
        sheets = sheets_of(_existing(given))
        best = next((sheet for sheet in sheets if spelling(sheet.title) in FILE_NAMES[name]), sheets[0])
        table, uses = read_parts([best], name, reading)
        others = [sheet.label for sheet in sheets if sheet != best]
        uses, notes = uses + [FileUse(label) for label in others], _not_read(others)
    return replace(found, tables=found.tables | {name: table}, files=found.files + uses, notes=found.notes + notes)


def _known(files: list[Path], reading: Reading) -> formats.Format | None:
    plain = reading.tables or any(spelling(stem(path)) == "interactions" and suffix(path) in SUFFIXES for path in files)
    return None if plain else formats.recognise([path for path in files if path.is_file()])


def _sheets(files: list[Path]) -> tuple[list[Sheet], dict[Path, HeedError]]:
    """What could be read as a table, and why each other file could not."""
    sheets, refused = [], {}
    for path in files:
        try:
            sheets += sheets_of(path) if path.is_file() and (len(files) == 1 or not is_paperwork(path)) else []
        except HeedError as error:
            refused[path] = error
    return sheets, refused


def _read_files(name: str, files: list[Path], reading: Reading, given: list[str], beside: list[str]) -> Source:
    """`given` are the tables that come from elsewhere, and `beside` the names of their files."""
    known = _known(files, reading)
    sheets, refused = _sheets([] if known else files)
    reading.check([*dict.fromkeys([*(sheet.label for sheet in sheets), *(path.name for path in files)]), *beside])
    if known:
        published = Published([path for path in files if path.is_file()], reading)
        tables = known.read(published)
        unread = [path for path in files if path.name not in published.uses]
        uses = [*published.uses.values(), *(FileUse(path.name) for path in unread)]
        notes = published.notes + _not_read([path.name for path in unread if not is_paperwork(path)])
        return Source(name, tables, uses, notes, frozenset(tables) & {"users"}, known.licence(files))

    found = assign(sheets, reading, given)
    required = {*FILE_NAMES["interactions"], *FILE_NAMES["items"], *FILE_NAMES["social"], *FILE_NAMES["item_links"]}
    for path, error in refused.items():
        expected = spelling(stem(path)) in required and suffix(path) in SUFFIXES and reading.table(path.name) is None
        if expected or reading.table(path.name) or not sheets:
            raise error
    for doubt in found.doubts.values():
        raise doubt
    if "interactions" not in found.tables:
        cause = f"{name} has no interactions table: it holds {listed((path.name for path in files), 10)}."
        way_out = "Choose one with {table:FILE=interactions}." if sheets else "Give the folder that holds the tables."
        raise HeedError(cause, way_out)

    tables, uses = {}, []
    reasons = {path.name: Note.of(error) for path, error in refused.items()}
    for table, parts in found.tables.items():
        try:
            tables[table], read = read_parts(parts, table, reading)
            uses += read
        except HeedError as error:
            if table not in found.guessed:
                raise
            reasons[parts[0].label] = Note.of(error, f"So it is not read as the {table} table.")
    for sheet, table in found.could_be.items():
        cause = f"Not read: {sheet.label}. It looks like another table of {table}."
        way_out = "To read it instead, use {table}. To read both, name both."
        reasons[sheet.label] = Note(cause, way_out, sheet.label, offers={"table": f"{sheet.label}={table}"})
    opened, read_names = {sheet.path for sheet in sheets}, {use.name for use in uses}
    unread_names = [sheet.label for sheet in sheets if sheet.label not in read_names]
    unread_names += [path.name for path in files if path not in opened]
    missed = [one for one in unread_names if not is_paperwork(Path(one)) and reading.table(one) is None]
    told = [one for one in missed if one in reasons][:_MOST_NOTES]
    choices, rest = [sheet.label for sheet in sheets], [one for one in missed if one not in told]
    notes = [reasons[one] for one in told] + _not_read(rest, choosable=not set(rest).isdisjoint(choices))
    uses += map(FileUse, unread_names)
    return Source(name, tables, uses, notes, frozenset(found.guessed & set(tables)), "", choices)


def _not_read(names: list[str], choosable: bool = False) -> list[Note]:
    way_out = "If one is a table, say which with {table:FILE=TABLE}." if choosable else ""
    return [Note(f"Not read: {listed(names, 10)}.", way_out)] if names else []
