"""The files of a known format, as its reader asks for them."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path

from recsys_core.data.notes import Note, listed
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.read.delimited import read_text
from recsys_core.ingest.read.files import sheets_of
from recsys_core.ingest.read.layout import family, read_parts, subset_named
from recsys_core.ingest.read.tables import Row, Table

Tables = dict[str, Table]
RATINGS = ("user_id", "item_id", "rating", "timestamp")


@dataclass
class Published:
    files: list[Path]
    options: DataOptions
    notes: list[Note] = field(default_factory=list)

    def matching(self, pattern: str) -> list[Path]:
        return matching(self.files, pattern)

    def one(self, pattern: str) -> Path:
        return only(self.matching(pattern), pattern)

    def encoding(self, path: Path, published: str = "utf-8") -> str:
        """The user's, or else the publisher's."""
        if published != "utf-8" and not self.options.encoding_of(path.name, usual=""):
            cause = f"{path.name} is read as {published}, as its publisher wrote it."
            self.notes.append(Note(cause, "If accents look wrong, set its {encoding}.", path.name))
        return self.options.encoding_of(path.name, usual=published)

    def text(self, pattern: str, separator: str, header: Row | None = None, encoding: str = "utf-8") -> Table:
        path = self.one(pattern)
        return read_text(path, path.name, header, self.encoding(path, encoding), separator)

    def parts(self, paths: list[Path], into: str) -> Table:
        """Files like any other, which are one table if their names differ only as those of parts do."""
        sheets = [sheets_of(path)[0] for path in paths]
        if any(subset_named(sheet) == 0 for sheet in sheets):
            sheets = [sheet for sheet in sheets if subset_named(sheet) is not None]
        if any(family(sheet) != family(sheets[0]) for sheet in sheets):
            only(paths, f"*{paths[0].suffix}")
        return read_parts(sheets, into, self.options)


def pick(table: Table, **headers: str) -> Table:
    """Some of a table's columns, under Heed's names."""
    if missing := [header for header in headers.values() if header not in table.headers]:
        raise HeedError(f"{table.label} has no column {missing[0]!r}.", "Use it as it was published.", table.label)
    names = dict.fromkeys(table.headers, "") | {header: name for name, header in headers.items()}
    return replace(table.with_uses(names), cells=table.cells[list(headers.values())].set_axis(list(headers), axis=1))


def matching(files: list[Path], pattern: str) -> list[Path]:
    return [path for path in files if fnmatch(path.name.lower().removesuffix(".gz"), pattern)]


def only(matches: list[Path], pattern: str) -> Path:
    if len(matches) != 1:
        found = listed((path.name for path in matches), 10) or "none"
        raise HeedError(f"This format needs one file like {pattern}, but has {found}.", "Give one set a folder.")
    return matches[0]
