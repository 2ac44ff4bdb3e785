"""The first step of loading: find the tables in a folder, a zip, a file or DataFrames, and read them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from recsys_core import paths
from recsys_core.data import limits
from recsys_core.data.known import formats
from recsys_core.data.parse.roles import FILE_NAMES, ROLES, spelling
from recsys_core.data.read import archives
from recsys_core.data.read.files import SUFFIXES, read_table, suffix
from recsys_core.data.read.tables import Table, from_frame
from recsys_core.errors import HeedError

Input: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Source:
    """The tables as text, before any column has a role."""

    name: str
    tables: dict[str, Table]  # interactions first, then those of items, users, social and item_links that exist
    licence: str = ""  # a known format's terms of use
    warnings: list[str] = field(default_factory=list)


def read_source(
    source: Input,
    *,
    items: Input | None = None,
    users: Input | None = None,
    social: Input | None = None,
    item_links: Input | None = None,
    name: str | None = None,
    header: Sequence[str] | None = None,
    encoding: str = "utf-8",
) -> Source:
    """Read the tables, whatever their headers say. A side table given by name replaces the folder's."""
    header = header.split(",") if isinstance(header, str) else header or None
    sides = {"items": items, "users": users, "social": social, "item_links": item_links}
    try:
        given = {table: _read_one(side, table, encoding) for table, side in sides.items() if side is not None}
        if isinstance(source, pd.DataFrame):
            found = Source("data", {"interactions": from_frame(source, "the interactions DataFrame", header)})
        elif isinstance(source, str) and source == "sample":
            found = replace(_read_path(paths.SAMPLE_TABLES, None, "utf-8"), name="Book club (simulated)")
        else:
            found = _read_path(_existing(source), header, encoding)
    except OSError as error:
        raise HeedError(f"Heed cannot read {error.filename or source}: {error.strerror or error}.") from error
    tables = found.tables | given
    return replace(found, name=name or found.name, tables={key: tables[key] for key in ROLES if key in tables})


def _existing(source: str | Path) -> Path:
    if not isinstance(source, str | Path) or not str(source).strip() or "\0" in str(source):
        raise HeedError(f"Data must be a path, a pandas DataFrame or 'sample', not {repr(source)[:60]}.")
    path = Path(source).expanduser() if str(source).startswith(("~/", "~\\")) else Path(source)
    if not (path.is_file() or path.is_dir()):
        raise HeedError(f"There is no file or folder {str(source)!r}. Give the data's path, or 'sample'.")
    return path


def _read_one(source: Input, table: str, encoding: str) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, f"the {table} DataFrame")
    return read_table(_existing(source), encoding=encoding)


def _read_path(path: Path, header: Sequence[str] | None, encoding: str) -> Source:
    if path.is_dir():
        return _read_folder(archives.innermost(path), path.resolve().name, header, encoding)
    if path.suffix.lower() == ".zip":
        limits.FILE_BYTES.check(path.stat().st_size, path.name)
        with tempfile.TemporaryDirectory(prefix="heed-") as scratch:
            return _read_folder(archives.unpack(path, scratch), path.stem, header, encoding)
    if known := formats.recognise([path]):
        return Source(_stem(path), known.read([path]), known.licence([path]))
    return Source(_stem(path), {"interactions": read_table(path, header=header, encoding=encoding)})


def _read_folder(folder: Path, name: str, header: Sequence[str] | None, encoding: str) -> Source:
    files = [path for path in archives.contents(folder) if path.is_file()]
    candidates = [path for path in files if suffix(path) in SUFFIXES and not formats.is_paperwork(path)]
    if not _named(candidates, "interactions") and (known := formats.recognise(files)):
        return Source(name, known.read(files), known.licence(files))

    chosen = {}
    for table, names in FILE_NAMES.items():
        matches = next(filter(None, (_named(candidates, wanted) for wanted in names)), [])
        if len(matches) > 1:
            raise HeedError(f"In {name}, {_names(matches)} could each be the {table} table. Keep one.")
        if matches:
            chosen[table] = matches[0]
    others = [path for path in candidates if path not in chosen.values()]
    if "interactions" not in chosen:
        if len(others) != 1:
            held = _names(archives.contents(folder)) or "nothing"
            raise HeedError(
                f"{name} has no interactions table: it holds {held}. Name the file of users and items "
                "interactions.csv (or .tsv, .parquet, .xlsx), or give that file's path."
            )
        chosen["interactions"] = others.pop()
    tables = {
        table: read_table(path, header=header if table == "interactions" else None, encoding=encoding)
        for table, path in chosen.items()
    }
    unread = f"Not read: {_names(others)}. Side tables are called items, users, social and item_links."
    return Source(name, tables, warnings=[unread] if others else [])


def _named(files: list[Path], wanted: str) -> list[Path]:
    return [path for path in files if spelling(_stem(path)) == wanted]


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _names(files: list[Path]) -> str:
    return ", ".join(path.name for path in files[:10]) + (", ..." if len(files) > 10 else "")
