"""The first step of loading: find the tables in a folder, a zip, files or DataFrames, and read them."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from recsys_core import paths
from recsys_core.data import limits
from recsys_core.data.notes import FileUse, Note, listed, quoted
from recsys_core.data.options import DEFAULTS, DataOptions, file_key
from recsys_core.errors import HeedError
from recsys_core.ingest.known import Format, Published, recognise
from recsys_core.ingest.read import archives, databases
from recsys_core.ingest.read.files import SUFFIXES, Sheet, is_paperwork, sheets_of, stem, suffix
from recsys_core.ingest.read.layout import OPTIONAL, assign, join_orders, read_parts
from recsys_core.ingest.read.objects import as_frame
from recsys_core.ingest.read.tables import Table, from_frame, is_list
from recsys_core.ingest.roles import FILE_NAMES, ROLES, TABLES, spelling

Input: TypeAlias = str | Path | pd.DataFrame | Iterable[Any]  # `as_frame` says which containers
Inputs: TypeAlias = Input  # which may also be a list of files, or a database URL
_HALF_NAMES = ("firstname", "givenname", "forename", "vorname", "lastname", "familyname", "surname", "nachname")
# A file of such a name stops the load if it cannot be read.
_NEEDED_FILES = {name for table, names in FILE_NAMES.items() if table not in OPTIONAL for name in names}
_MOST_NOTES = 10  # on single files that are not read; the rest share one


@dataclass(frozen=True, eq=False)
class Source:
    """The tables as text, before any column has a role."""

    name: str
    tables: dict[str, Table]  # in the order of `ROLES`
    unread: list[str] = field(default_factory=list)  # the other files and sheets
    notes: list[Note] = field(default_factory=list)
    guessed: frozenset[str] = frozenset()  # side tables that nobody asked for, which may not stop the load
    licence: str = ""  # a known format's terms of use
    choices: list[str] = field(default_factory=list)  # the sheets that could be any table

    @property
    def files(self) -> list[FileUse]:
        tables = self.tables.items()
        read = [replace(file, table=file.table or name) for name, table in tables for file in table.files]
        return [*read, *map(FileUse, self.unread)]

    @property
    def warnings(self) -> list[Note]:
        return [*self.notes, *(note for table in self.tables.values() for note in table.warnings)]


def read_source(
    source: Inputs,
    options: DataOptions = DEFAULTS,
    sides: Mapping[str, Input | None] | None = None,
    name: str | None = None,
) -> Source:
    """Read the tables, whatever their headers say. A side table given by name replaces the folder's."""
    given = {table: side for table, side in (sides or {}).items() if side is not None}
    source = _understood(source, options)
    if isinstance(source, pd.DataFrame):
        found = _with_given(Source("data", {}), "interactions", source, options)
    elif options.query or databases.is_url(source):
        found = _queried(source, options)
    else:
        with _gathered(source) as (called, files):
            beside = [Path(side).name for side in given.values() if isinstance(side, str | Path)]
            found = _read_files(called, files, options, list(given), beside)
    for table, side in given.items():
        found = _with_given(found, table, side, options)
    tables = dict(found.tables)
    if "orders" in tables:
        tables["interactions"] = join_orders(tables["interactions"], tables["orders"], options)
    if "users" in tables and "users.name" not in options.columns:
        tables["users"] = _with_whole_names(tables["users"])
    return replace(found, name=name or found.name, tables={table: tables[table] for table in ROLES if table in tables})


def read_table(source: Input, name: str, options: DataOptions) -> tuple[Table, list[str]]:
    """One table that is given by itself, and the other sheets of its workbook."""
    if not isinstance(source, str | os.PathLike):
        return from_frame(as_frame(source), f"the {name} DataFrame", options.header_of(name)), []
    sheets = sheets_of(_existing(source))
    best = next((sheet for sheet in sheets if spelling(sheet.title) in FILE_NAMES[name]), sheets[0])
    return read_parts([best], name, options), [sheet.label for sheet in sheets if sheet != best]


def read_whole(source: Inputs, options: DataOptions) -> Table:
    """All the files of a source as one table, whatever their names."""
    source = _understood(source, options)
    if not _is_files(source, options):
        return read_source(source, options).tables["interactions"]
    with _gathered(source) as (name, files):
        # Spark leaves _SUCCESS and the like beside its parts, and an empty part for an empty partition.
        parts = [path for path in files if not path.name.startswith("_") and path.stat().st_size] or files
        sheets, refused = _sheets(parts)
        _check_names(options, [*(sheet.label for sheet in sheets), *(path.name for path in files)])
        if refused:
            raise next(iter(refused.values()))
        chosen = [sheet for sheet in sheets if options.table_of(*sheet.names)]
        free = [sheet for sheet in sheets if options.table_of(*sheet.names) is None and not sheet.hidden]
        if not (chosen or free):
            raise HeedError(f"{name} holds no table.")
        return read_parts(chosen or free, "interactions", options)


def survey_source(source: Inputs, options: DataOptions = DEFAULTS) -> dict[str, str]:
    """Each sheet that could be a table, and the one that it would be, or "". It works where reading fails."""
    try:
        source = _understood(source, options)
        if not _is_files(source, options):
            return {}
        with _gathered(source) as (_, files):
            sheets, _ = _sheets([] if _known(files, options) else files)
            found = assign(sheets, options)
    except HeedError:
        return {}  # reading says why
    chosen = {table: parts for table, parts in found.tables.items() if table not in found.doubts}
    return {sheet.label: next((table for table in chosen if sheet in chosen[table]), "") for sheet in sheets}


def _understood(source: Any, options: DataOptions) -> Any:
    """A path, a URL or a list of paths as it is, and any other container as a DataFrame."""
    if isinstance(source, str) and databases.is_url(source) and source.startswith("sqlite"):
        return databases.parsed_url(source).database or ""
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return source
    if isinstance(source, Mapping) and any(header in source for header in options.columns.values()):
        with suppress(ValueError):
            return pd.DataFrame(source, dtype=object)
    source = list(source) if isinstance(source, Iterator) else source
    several = is_list(source) and getattr(source, "ndim", 1) == 1 and len(source)
    return list(source) if several and all(isinstance(one, str | os.PathLike) for one in source) else as_frame(source)


def _is_files(source: Any, options: DataOptions) -> bool:
    return not (isinstance(source, pd.DataFrame) or options.query or databases.is_url(source))


def _queried(source: Any, options: DataOptions) -> Source:
    if databases.is_url(source):
        database: Any = databases.parsed_url(source)
        name = database.database or "data"
    else:
        first = source[0] if isinstance(source, list) else source
        database = _existing(first)
        name = stem(database)
        if not databases.is_database(database):
            raise HeedError(f"{database.name} is no SQLite file and no database URL.", "Leave out {query}.")
    if "interactions" not in options.query:
        way_out = "Say which rows are the interactions with {query:SELECT user_id, item_id, ... FROM ...}."
        raise HeedError("A database needs a query.", way_out)
    _check_names(options, [])
    tables = {
        table: databases.read_query(database, query, f"the query for {table}", options.header_of(table))
        for table, query in options.query.items()
    }
    return Source(name, tables)


def _with_whole_names(users: Table) -> Table:
    """A first and a last name are the name, if no column has it whole."""
    spelt = {spelling(header): header for header in users.headers}
    halves = [spelt[word] for word in _HALF_NAMES if word in spelt]
    if not halves or spelt.keys() & ROLES["users"]["name"].spellings:
        return users
    names = users.cells[halves[0]].str.cat(users.cells[halves[1:]], sep=" ").str.strip()
    cells = users.cells.drop(columns=halves).assign(name=names)
    return replace(users.with_uses(dict.fromkeys(halves, "name")), cells=cells)


@contextmanager
def _gathered(source: Any) -> Iterator[tuple[str, list[Path]]]:
    """What to call the data, and its files. Those of a zip last as long as this context."""
    try:
        with ExitStack() as scratch:
            if source == "sample":
                name = "Book club (simulated)"
                given = [paths.SAMPLE_TABLES]
            else:
                given = [_existing(one) for one in (source if isinstance(source, list) else [source])]
                name = given[0].resolve().name if given[0].is_dir() else stem(given[0])
            files = [file for path in given for file in _files_at(path, scratch)]
            if twice := [name for name, times in Counter(path.name for path in files).items() if times > 1]:
                raise HeedError(f"Two of these files have the same name, {twice[0]}.", "Remove one, or rename it.")
            yield name if len(given) == 1 else "data", files
    except OSError as error:
        where = quoted(str(error.filename or source), 200)
        raise HeedError(f"Heed cannot read {where}: {error.strerror or error}.") from error


def _files_at(path: Path, scratch: ExitStack) -> list[Path]:
    if path.is_dir():
        folder = archives.innermost(path)
    elif path.suffix.lower() == ".zip":
        limits.FILE_BYTES.check(path.stat().st_size, path.name)
        folder = archives.unpack(path, scratch.enter_context(tempfile.TemporaryDirectory(prefix="heed-")))
    else:
        return [path]
    if (folder / "run.json").is_file():
        way_out = "Open it on the Runs page. The Train page can then train on its data."
        raise HeedError(f"{path.name} is a run, and not a set of tables.", way_out, path.name)
    return archives.contents(folder)


def _existing(source: str | os.PathLike[str]) -> Path:
    if not str(source).strip() or "\0" in str(source):
        raise HeedError(f"Data must be a path, a pandas DataFrame or 'sample', not {repr(source)[:60]}.")
    path = paths.usable(source)
    if not (path.is_file() or path.is_dir()):
        raise HeedError(f"There is no file or folder {quoted(str(source), 200)}.", "Give the data's path, or 'sample'.")
    return path


def _check_names(options: DataOptions, files: list[str]) -> None:
    """An option for a file that is not there would do nothing, without a word."""
    if unknown := [table for table in (*options.tables.values(), *options.query) if table not in ("", *TABLES)]:
        raise HeedError(f"There is no table {quoted(unknown[0])}.", f"Give {{table}} one of {', '.join(TABLES)}.")
    known = {file_key(name) for name in files}
    for option, keys in (("table", options.tables), ("header", options.header), ("encoding", options.encoding)):
        for key in keys:
            if key not in known and (option == "table" or key not in ("", *TABLES)):
                cause = f"There is no file or sheet {quoted(key)}. The data has {listed(dict.fromkeys(files), 20)}."
                raise HeedError(cause, f"Correct {{{option}}}.")


def _with_given(found: Source, name: str, given: Input, options: DataOptions) -> Source:
    table, unread = read_table(given, name, options)
    notes = found.notes + _not_read(unread)
    if name in found.tables:
        notes.append(Note(f"Not read: {found.tables[name].label}, as {name} were given."))
        unread += [file.name for file in found.tables[name].files]
    tables = found.tables | {name: table}
    return replace(found, tables=tables, unread=found.unread + unread, notes=notes, guessed=found.guessed - {name})


def _known(files: list[Path], options: DataOptions) -> Format | None:
    plain = options.tables or any(spelling(stem(path)) == "interactions" and suffix(path) in SUFFIXES for path in files)
    return None if plain else recognise([path for path in files if path.is_file()])


def _sheets(files: list[Path]) -> tuple[list[Sheet], dict[Path, HeedError]]:
    """What could be read as a table, and why each other file could not."""
    sheets = []
    refused = {}
    for path in files:
        try:
            sheets += sheets_of(path) if path.is_file() and (len(files) == 1 or not is_paperwork(path)) else []
        except HeedError as error:
            refused[path] = error
    return sheets, refused


def _read_files(name: str, files: list[Path], options: DataOptions, given: list[str], beside: list[str]) -> Source:
    """`given` are the tables that come from elsewhere, and `beside` the names of their files."""
    known = _known(files, options)
    sheets, refused = _sheets([] if known else files)
    _check_names(options, [*(sheet.label for sheet in sheets), *(path.name for path in files), *beside])
    if known:
        return _read_known(name, files, known, options)
    for path, error in refused.items():
        chosen = options.table_of(path.name)
        expected = chosen is None and spelling(stem(path)) in _NEEDED_FILES and suffix(path) in SUFFIXES
        if chosen or expected or not sheets:
            raise error
    found = assign(sheets, options, given)
    if found.doubts:
        raise next(iter(found.doubts.values()))
    if "interactions" not in found.tables:
        cause = f"{name} has no interactions table: it holds {listed((path.name for path in files), 10) or 'nothing'}."
        way_out = "Choose one with {table:FILE=interactions}." if sheets else "Give the folder that holds the tables."
        raise HeedError(cause, way_out)

    tables = {}
    reasons = {path.name: Note.of(error) for path, error in refused.items()}
    for table, parts in found.tables.items():
        try:
            tables[table] = read_parts(parts, table, options)
        except HeedError as error:
            if table not in found.guessed:
                raise
            reasons[parts[0].label] = Note.of(error, f"So it is not read as the {table} table.")

    choices = [sheet.label for sheet in sheets]
    opened = {sheet.path for sheet in sheets}
    used = {file.name for table in tables.values() for file in table.files}
    unread = [label for label in choices if label not in used] + [path.name for path in files if path not in opened]
    missed = [one for one in unread if not is_paperwork(Path(one)) and options.table_of(one) is None]
    explained = [one for one in missed if one in reasons][:_MOST_NOTES]
    rest = [one for one in missed if one not in explained]
    notes = [reasons[one] for one in explained] + _not_read(rest, choosable=not set(rest).isdisjoint(choices))
    guessed = frozenset(found.guessed & tables.keys())
    return Source(name, tables, unread, notes, guessed, choices=choices)


def _read_known(name: str, files: list[Path], known: Format, options: DataOptions) -> Source:
    published = Published([path for path in files if path.is_file()], options)
    tables = known.read(published)
    used = {file.name for table in tables.values() for file in table.files}
    unread = [path.name for path in files if path.name not in used]
    notes = published.notes + _not_read([name for name in unread if not is_paperwork(Path(name))])
    return Source(name, tables, unread, notes, frozenset(tables) & {"users"}, known.licence(files))


def _not_read(names: list[str], choosable: bool = False) -> list[Note]:
    way_out = "If one is a table, say which with {table:FILE=TABLE}." if choosable else ""
    return [Note(f"Not read: {listed(names, 10)}.", way_out)] if names else []
