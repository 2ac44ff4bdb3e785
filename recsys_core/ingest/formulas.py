"""The one rule for CSV. A cell that a spreadsheet would run is written after an apostrophe, which reading takes off."""

import csv
from functools import partial

import pandas as pd

_FORMULA = r"'*\s*[=+@-]"  # with any apostrophes of its own, so that those come back too
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


def as_csv(table: pd.DataFrame, separator: str = ",") -> str:
    """Nothing in it runs in a spreadsheet, and a plain number stays as it is."""
    safe = pd.DataFrame({place: _escaped(column) for place, (_, column) in enumerate(table.items())})
    safe.columns = _escaped(pd.Series(table.columns))
    write = partial(safe.to_csv, sep=separator, index=False, lineterminator="\n")
    written = write()
    # Python may leave a carriage return unquoted, and what follows it would start a row.
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in written else written


def unescaped(cells: pd.Series) -> pd.Series:
    if not cells.str.startswith("'").any():
        return cells
    return cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True)


def _escaped(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind != "O":
        return cells
    text = cells.astype("str")
    live = text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)
    return text.mask(live, "'" + text) if live.any() else cells
