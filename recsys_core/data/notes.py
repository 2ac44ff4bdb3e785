"""What loading has to say: its warnings, and what became of each file."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from recsys_core.errors import HeedError, Message, as_typed

NOT_USED = "not used"


@dataclass
class Note(Message):
    """A warning. Each of its offers is ready to apply as it stands."""

    rows: int = 0  # how many rows it accounts for, as skipped, dropped or merged

    def __post_init__(self) -> None:
        super().__post_init__()
        str(self)  # a stored note with a broken template fails now, and not on some page

    @classmethod
    def of(cls, error: HeedError, outcome: str = "", rows: int = 0) -> Self:
        """A mistake that loading went round."""
        cause = f"{error.cause} {outcome}".rstrip()
        return cls(cause, error.way_out, error.file, error.row, error.column, error.offers, rows)


@dataclass(frozen=True)
class FileUse:
    """What became of one file, or of one sheet of a workbook."""

    name: str
    table: str = ""  # "" if it was not read
    rows: int = 0
    encoding: str = ""  # of a text file
    columns: dict[str, str] = field(default_factory=dict)  # header -> its use

    @property
    def used(self) -> str:
        uses = ((header, use) for header, use in self.columns.items() if use != NOT_USED)
        return ", ".join(use if header == use else f"{quoted(header)} as {use}" for header, use in uses)

    @property
    def unused(self) -> str:
        return ", ".join(quoted(header) for header, use in self.columns.items() if use == NOT_USED)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tallied(count: int, verb: str, noun: str, why: str, file: str | None = None) -> list[Note]:
    """A note that accounts for some rows, if there are any."""
    return [Note(f"{verb} {counted(count, noun)} {why}", file=file, rows=int(count))] if count else []


def quoted(text: str, most: int = 80) -> str:
    """A cell or a header for a message, which stays short however long they are."""
    return repr(text if len(text) <= most else f"{text[:most]}…")


def listed(names: Iterable[str], most: int) -> str:
    """The first few, and how many are left."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def with_commas(values: Iterable[str]) -> str:
    """A list as it is typed in an option. An entry that holds a comma goes in quotes."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(as_typed, words))
