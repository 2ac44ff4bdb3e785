"""What loading has to say: refusals, warnings, and what became of each file."""

import csv
import io
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from recsys_core.errors import HeedError, Wording, as_flag

NOT_USED = "not used"


class Refusal(HeedError):
    """A mistake in the data.

    A way out often needs the user's own words, as `--keep "Quantity>0"` does, and those may not stand in its template.
    So `offers` holds the value for an option that the template leaves bare.
    """

    def __init__(
        self,
        cause: str,
        way_out: str = "",
        file: str | None = None,
        row: int | None = None,
        column: str | None = None,
        offers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(cause, way_out, file, row, column)
        self.offers = dict(offers or {})

    def __str__(self) -> str:
        return self.worded(lambda option, value: as_flag(option, value and as_typed(value)))

    def worded(self, wording: Wording) -> str:
        named = self.file and self.file in self.cause and self.row is None and self.column is None
        placed = HeedError(self.cause, self.way_out, None if named else self.file, self.row, self.column)
        return placed.worded(lambda option, value: wording(option, value or self.offers.get(option, "")))


@dataclass(frozen=True)
class Note:
    """A warning, with the fields of a `Refusal`. Each of its offers is ready to apply as it stands."""

    cause: str
    way_out: str = ""
    file: str | None = None
    row: int | None = None
    column: str | None = None
    offers: dict[str, str] = field(default_factory=dict)
    rows: int = 0  # how many rows it accounts for, as skipped, dropped or merged

    def __post_init__(self) -> None:
        str(self)  # a stored note with a broken template fails now, and not on some page

    def __str__(self) -> str:
        return str(self._refusal())

    @classmethod
    def of(cls, error: HeedError, outcome: str = "", rows: int = 0) -> Self:
        """A mistake that loading went round."""
        return cls(
            f"{error.cause} {outcome}".rstrip(),
            error.way_out,
            error.file,
            error.row,
            error.column,
            error.offers if isinstance(error, Refusal) else {},
            rows,
        )

    @property
    def options(self) -> list[str]:
        return self._refusal().options

    def worded(self, wording: Wording) -> str:
        return self._refusal().worded(wording)

    def _refusal(self) -> Refusal:
        return Refusal(self.cause, self.way_out, self.file, self.row, self.column, self.offers)


@dataclass(frozen=True)
class FileUse:
    """What became of one file, or of one sheet of a workbook."""

    name: str
    table: str = ""  # "" if it was not read
    rows: int = 0
    encoding: str = ""  # of a text file
    columns: dict[str, str] = field(default_factory=dict)  # header -> its use

    def renamed(self, names: Mapping[str, str]) -> Self:
        """While a file is read, the use of its column is a header in its table. This follows a change of those."""
        return replace(self, columns={header: names.get(name, name) for header, name in self.columns.items()})

    @property
    def used(self) -> str:
        uses = ((header, use) for header, use in self.columns.items() if use != NOT_USED)
        return ", ".join(use if header == use else f"{quoted(header)} as {use}" for header, use in uses)

    @property
    def unused(self) -> str:
        return ", ".join(quoted(header) for header, use in self.columns.items() if use == NOT_USED)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tallied(count: int, verb: str, noun: str, why: str) -> list[Note]:
    """A note that accounts for some rows, if there are any."""
    return [Note(f"{verb} {counted(count, noun)} {why}", rows=int(count))] if count else []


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


def as_typed(argument: str) -> str:
    """Quoted for a shell. Double quotes are the ones that cmd.exe knows too."""
    if shlex.quote(argument) == argument:
        return argument
    if os.name == "nt" or not re.search(r'["$`\\\n]|!(?!=)', argument):
        # Windows takes a backslash before a quote, the closing one too, as an escape.
        return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", argument).replace('"', '""') + '"'
    return shlex.quote(argument)


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(as_typed, words))
