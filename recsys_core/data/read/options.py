"""The options that belong to one file: its table, its header and its encoding."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, TypeVar

from recsys_core.data.notes import listed, quoted
from recsys_core.data.parse.roles import ROLES
from recsys_core.errors import HeedError

T = TypeVar("T")
Names: TypeAlias = str | Iterable[str]
HeaderOption: TypeAlias = Names | Mapping[str, Names] | None
EncodingOption: TypeAlias = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Reading:
    """Each is keyed by a file, a sheet or a table. The encoding of "" is that of every other file."""

    tables: dict[str, str] = field(default_factory=dict)
    headers: dict[str, list[str]] = field(default_factory=dict)
    encodings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: Mapping[str, str] | None, header: HeaderOption, encoding: EncodingOption) -> Self:
        chosen = {name: str(table or "").strip().lower() for name, table in _by_file(tables).items()}
        if unknown := [table for table in chosen.values() if table not in ("", *ROLES)]:
            raise HeedError(f"There is no table {quoted(unknown[0])}.", f"Give {{table}} one of {', '.join(ROLES)}.")
        headers = {
            name or "interactions": as_list(names.split(",") if isinstance(names, str) else names)
            for name, names in _by_file(header).items()
        }
        return cls(chosen, headers, {name: str(code) for name, code in _by_file(encoding).items() if code})

    def table(self, *names: str) -> str | None:
        return _first(self.tables, names)

    def header(self, *names: str) -> list[str] | None:
        return _first(self.headers, names) or None

    def encoding(self, *names: str, usual: str = "utf-8") -> str:
        return _first(self.encodings, (*names, "")) or usual

    def check(self, files: list[str]) -> None:
        """An option for a file that is not there would do nothing, without a word."""
        known = {file_key(name) for name in files}
        for option, keys in (("table", self.tables), ("header", self.headers), ("encoding", self.encodings)):
            for key in keys:
                if key not in known and (option == "table" or key not in ("", *ROLES)):
                    cause = f"There is no file or sheet {quoted(key)}. The data has {listed(files, 20)}."
                    raise HeedError(cause, f"Correct {{{option}}}.")


def as_list(values: Names | None) -> list[str]:
    """One name, or any collection of them: a Series, an array or an Index is as good as a list."""
    if values is None or isinstance(values, str):
        return [values] if values else []
    return [str(value) for value in values]


def _by_file(option: Any) -> dict[str, Any]:
    if isinstance(option, Mapping):
        return {file_key(str(name)): value for name, value in option.items()}
    return {} if option is None else {"": option}


def file_key(name: str) -> str:
    """A path is as good as its last part."""
    return name.strip().replace("\\", "/").rpartition("/")[2].casefold()


def _first(values: Mapping[str, T], names: Iterable[str]) -> T | None:
    return next((values[file_key(name)] for name in names if file_key(name) in values), None)
