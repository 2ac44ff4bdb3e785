"""How data is read, filtered and split. `load_data`, the commands and a stored run all take their options from here."""
# ruff: noqa: RUF009  # `_option` makes a field, and no shared default

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import asdict, dataclass, field
from typing import Any, Self, TypeVar

T = TypeVar("T")


def _option(default: Any, flag: str, metavar: str, explained: str) -> Any:
    return field(default_factory=lambda: copy(default), metadata={"flag": flag, "metavar": metavar, "help": explained})


@dataclass(frozen=True)
class DataOptions:
    """`tables`, `header` and `encoding` are keyed by a file, a sheet or a table. The encoding of "" is the rest's."""

    tables: dict[str, str] = _option({}, "--table", "FILE=TABLE", "Say which table a file or a FILE:SHEET is.")
    header: dict[str, list[str]] = _option(
        {}, "--header", "[FILE=]A,B,C", "Column names, for the interactions or a file with none."
    )
    encoding: dict[str, str] = _option(
        {}, "--encoding", "[FILE=]NAME", "Of one text file, or of them all, if not UTF-8."
    )
    query: dict[str, str] = _option(
        {}, "--query", "[TABLE=]SQL", "What to read of a database: the interactions, or another table."
    )
    columns: dict[str, str] = _option({}, "--column", "ROLE=HEADER", "Say which column plays a role.")
    keep: list[str] = _option([], "--keep", "TEST", 'Keep the rows that pass COLUMN=A,B or "COLUMN>0".')
    dislike: list[str] = _option(
        [], "--dislike", "TEST", "Rows that pass, as in returned=yes, are returns or dislikes."
    )
    context: list[str] = _option([], "--context", "COLUMN", "Keep a column as each event's context.")
    day_first: bool | None = _option(None, "--day-first/--month-first", "", "How to read 03/04/2021.")
    min_rating: float | None = _option(None, "--min-rating", "X", "Only rows rated this or higher are likes.")
    dislike_below: float | None = _option(
        None,
        "--dislike-below",
        "X",
        "Rows rated lower are dislikes. The default is the middle of the scale; 0 counts all.",
    )
    repeats: str | None = _option(None, "--repeats", "merge|keep", "keep lets Trio and CARCA recommend an item again.")
    core: int | None = _option(None, "--core", "K", "Keep the users and items with at least this many events.")
    split: str | None = _option(
        None, "--split", "given|temporal|last|last-event|random|items|none", "Heed chooses if left out."
    )
    seed: int = _option(0, "--split-seed", "N", "For the random and items splits.")

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From values as people give them: one name for a list, a Series for a mapping, None for the default."""
        return cls(**{name: _TIDY.get(name, _plain)(value) for name, value in given.items() if value is not None})

    @property
    def given(self) -> dict[str, Any]:
        """Those that are not at their default, as `of` takes them."""
        defaults = asdict(type(self)())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def table_of(self, *names: str) -> str | None:
        return _first(self.tables, names)

    def header_of(self, *names: str) -> list[str] | None:
        return _first(self.header, names) or None

    def encoding_of(self, *names: str, usual: str = "utf-8") -> str:
        return _first(self.encoding, (*names, "")) or usual


DEFAULTS = DataOptions()


def file_key(name: str) -> str:
    """A path is as good as its last part."""
    return name.strip().replace("\\", "/").rpartition("/")[2].casefold()


def _first(values: Mapping[str, T], names: Iterable[str]) -> T | None:
    return next((values[file_key(name)] for name in names if file_key(name) in values), None)


def _plain(value: Any) -> Any:
    """JSON cannot hold NumPy's numbers."""
    return value.item() if hasattr(value, "item") else value


def _as_list(values: str | Iterable[str]) -> list[str]:
    if isinstance(values, str):
        return [values] if values else []
    return [str(value) for value in values]


def _by_file(option: Any) -> dict[str, Any]:
    if isinstance(option, Mapping):
        return {file_key(str(name)): value for name, value in option.items()}
    return {"": option}


def _tables(option: Any) -> dict[str, str]:
    return {name: str(table or "").strip().lower() for name, table in _by_file(option).items()}


def _headers(option: Any) -> dict[str, list[str]]:
    named = {name or "interactions": names for name, names in _by_file(option).items() if names is not None}
    return {name: _as_list(names.split(",") if isinstance(names, str) else names) for name, names in named.items()}


def _encodings(option: Any) -> dict[str, str]:
    return {name: str(code) for name, code in _by_file(option).items() if code}


def _queries(option: Any) -> dict[str, str]:
    named = option if isinstance(option, Mapping) else {"": option}
    return {str(table or "interactions"): str(query) for table, query in named.items() if str(query).strip()}


def _columns(option: Any) -> dict[str, str]:
    chosen = {str(role).strip().removeprefix("interactions."): header for role, header in dict(option).items()}
    return {role: "" if header is None else str(header) for role, header in chosen.items()}


_TIDY: dict[str, Any] = {
    "tables": _tables,
    "header": _headers,
    "encoding": _encodings,
    "query": _queries,
    "columns": _columns,
    "keep": _as_list,
    "dislike": _as_list,
    "context": _as_list,
}
