"""Printing. Users' text stays text: no markup, and no control characters for a terminal to obey."""

import io
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_in_utf8() -> None:
    """Redirected output would otherwise be in the system's encoding, which on Windows lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(text: str) -> None:
    typer.echo(_inert(text))


def warn(text: str, label: str = "Warning") -> None:
    print(_inert(f"{label}: {text}" if label else text), file=sys.stderr)


def print_json(value: Any) -> None:
    from recsys_core.views.tables import as_json

    say(as_json(value))


def print_table(table: "pd.DataFrame") -> None:
    from pandas.api.types import is_numeric_dtype
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from recsys_core.views.tables import plain

    shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
    console = Console(highlight=False)
    for name, column in table.items():
        shown.add_column(
            Text(_inert(str(name))), justify="right" if is_numeric_dtype(column) else "left", overflow="fold"
        )
    for row in plain(table):
        cells = (
            "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row.values()
        )
        shown.add_row(*(Text(_inert(cell)) for cell in cells))
    (console if console.is_terminal else Console(width=240)).print(shown)


def check_new_table(path: Path | None) -> None:
    """Refuse before the work, not after it."""
    from recsys_core.errors import HeedError
    from recsys_core.store.files import refuse_existing

    if path is not None:
        refuse_existing(path)
        if path.suffix.lower() not in (".csv", ".json", ".parquet"):
            raise HeedError(f"{path} must end in .csv, .json or .parquet.")


def write_table(table: "pd.DataFrame", path: Path) -> None:
    from recsys_core.store.files import atomically, write_text
    from recsys_core.views.tables import as_csv, as_json

    if path.suffix.lower() == ".parquet":
        with atomically(path, new=True) as draft:
            table.to_parquet(draft, index=False)
    else:
        write_text(path, as_csv(table) if path.suffix.lower() == ".csv" else as_json(table), new=True)
    warn(f"Wrote {len(table):,} rows to {path}.", "")
