"""Write a known format, or a public set that Heed can download, as Heed's own tables."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pooch

from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.known import licence_of
from recsys_core.ingest.read.delimited import as_csv
from recsys_core.ingest.records import interpret
from recsys_core.ingest.sources import Source, read_source

DOWNLOADS = {
    "movielens-small": "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip",
    "lastfm": "https://files.grouplens.org/datasets/hetrec2011/hetrec2011-lastfm-2k.zip",
}

# Each download's title, and its terms in brief, for reading before it is fetched.
OFFERS = {
    "movielens-small": ("MovieLens latest-small: film ratings, genres and tags", licence_of("MovieLens")),
    "lastfm": ("HetRec Last.fm: artists, tags and friends", licence_of("HetRec 2011 Last.fm")),
}

_FAILURES = {
    "SSLError": "its server's certificate cannot be trusted, and may have lapsed",
    "HTTPError": "its server refuses that address",
}


@dataclass(frozen=True)
class Imported:
    folder: Path
    licence: str  # also in the folder, as LICENCE.txt; "" for tables that are in no known format
    warnings: list[str]


def import_data(source: str | Path, out: str | Path, **given: Any) -> Imported:
    """Convert a folder, zip or file, or download one of `DOWNLOADS`, into the new or empty folder `out`.

    `given` holds fields of `DataOptions`.
    """
    out = Path(out)
    options = DataOptions.of(**given)
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise HeedError(f"{out} exists already, and Heed overwrites nothing.", "Choose a new {out}.")
        found = _download(source) if isinstance(source, str) and source in DOWNLOADS else read_source(source, options)
        report = interpret(found, options).report
        _write(found, report.columns, out.resolve())
    except OSError as error:
        raise HeedError(f"Heed cannot write {out}: {error.strerror or error}.", "Choose another {out}.") from error
    return Imported(out, found.licence, report.warnings)


def download(name: str, folder: Path) -> Path:
    """Fetch the zip of one of `DOWNLOADS` into a folder."""
    url = DOWNLOADS[name]
    archive = folder / f"{name}.zip"
    try:
        # No hash is pinned, because the publisher may replace a file under the same address.
        pooch.HTTPDownloader()(url, archive, None)
    except OSError as error:
        why = _FAILURES.get(type(error).__name__, "there is no connection to its server")
        raise HeedError(
            f"Heed could not download {url}: {why}.", "Download the zip in a browser, and give its path instead."
        ) from error
    return archive


def _download(name: str) -> Source:
    with tempfile.TemporaryDirectory(prefix="heed-") as scratch:
        return read_source(download(name, Path(scratch)))


def _write(source: Source, columns: dict[str, dict[str, str]], out: Path) -> None:
    """The folder appears whole or not at all."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".heed-", dir=out.parent) as scratch:
        draft = Path(scratch, "tables")
        draft.mkdir()
        for name, table in source.tables.items():
            if name not in columns:
                continue
            roles = {header: role for role, header in columns[name].items()}
            separator = ";" if table.decimal_comma else ","
            # A column that is left over may be called as a role is, and must not become its rival.
            rivals = {header: f"{header} (attribute)" for header in table.headers if header in roles.values()}
            (draft / f"{name}.csv").write_bytes(as_csv(table.cells.rename(columns=rivals | roles), separator).encode())
        if source.licence:
            (draft / "LICENCE.txt").write_text(source.licence + "\n", "utf-8")
        if source.warnings:
            (draft / "README.txt").write_text("\n".join(map(str, source.warnings)) + "\n", "utf-8")
        if out.exists():
            out.rmdir()  # fails if anything has been put there meanwhile
        draft.rename(out)
