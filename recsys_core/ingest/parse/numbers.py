"""Columns of text as numbers, with a decimal point or a decimal comma."""

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note
from recsys_core.ingest.read.tables import Table

# What programs write for no value. These never apply to ids, where NA may be Namibia.
BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n")
_GAPS = " '’"  # between thousands, in either notation


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(BLANKS)


def is_filled(cells: pd.Series, among: pd.Series) -> pd.Series:
    """Which of some cells are not blank. It is cheap if they are few."""
    found = among.copy()
    if among.any():
        found[among] = ~is_blank(cells[among])
    return found


def plain_forms(cells: pd.Series) -> pd.Series:
    """Full-width digits and no-break spaces as their ordinary kin."""
    return cells if cells.str.isascii().all() else cells.str.normalize("NFKC")


def to_numbers(cells: pd.Series, decimal_comma: bool) -> pd.Series:
    """Floats, with NaN for a cell that is not a number.

    The notation that reads more of the column is used; `decimal_comma` settles a column of 1,234 or 1.234 alone.
    """
    cells = plain_forms(cells).str.replace("−", "-").str.strip("$€£¥% ")
    if not any(cells.str.contains(mark, regex=False).any() for mark in (",." if decimal_comma else ",")):
        return _read(cells, ".", ",")
    point, comma = _read(cells, ".", ","), _read(cells, ",", ".")
    if comma.count() > point.count() or (comma.count() == point.count() and decimal_comma):
        return comma.fillna(point)
    return point.fillna(comma)


def distinct_numbers(cells: pd.Series, decimal_comma: bool) -> pd.Series:
    """`to_numbers` for a long column with few values."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(to_numbers(pd.Series(distinct), decimal_comma).to_numpy()[codes], cells.index)


def strict_numbers(table: Table, cells: pd.Series, way_out: str) -> pd.Series:
    """Floats, with NaN for a blank. Anything else is refused."""
    numbers = distinct_numbers(cells, table.decimal_comma)
    unread = is_filled(cells, numbers.isna())
    if unread.any():
        raise table.fault(cells[unread], "is not a number.", way_out)
    return numbers


def quantities(cells: pd.Series, decimal_comma: bool) -> pd.Series:
    """Tills and ledgers write a return as 1- or (1) too, and some put a unit after the number."""
    codes, distinct = pd.factorize(cells)
    plain = plain_forms(pd.Series(distinct)).str.replace(r" ?\pL+\.?$", "", regex=True)
    plain = plain.str.replace(r"^(?:\((.+)\)|(.+)-|[▲△–](.+))$", r"-\1\2\3", regex=True)
    return pd.Series(to_numbers(plain, decimal_comma).to_numpy()[codes], cells.index)


def doubtful_points(table: Table, cells: pd.Series) -> list[Note]:
    """A file with semicolons most likely has decimal commas, so its 1.200 is over a thousand. But it need not have."""
    dotted = cells[cells.str.contains(".", regex=False)] if table.decimal_comma else cells[:0]
    if dotted.empty or distinct_numbers(cells, True).equals(distinct_numbers(cells, False)):
        return []
    doubt = table.fault(dotted, "is read with its point between thousands, as the file has semicolons.")
    return [Note.of(doubt, "If it is a decimal point, save the file with commas between its cells.")]


def typed(table: Table, cells: pd.Series, notes: list[Note]) -> pd.Series:
    """Floats if every cell with a value is a number, or else the text as it is."""
    if cells.name in table.texts:
        return cells
    numbers = to_numbers(cells, table.decimal_comma)
    words = cells[numbers.isna() & ~is_blank(cells)]
    if 0 < 5 * len(words) < numbers.count():
        notes.append(Note.of(table.fault(words, "is not a number."), "So the whole column is read as categories."))
    if not (numbers.count() and words.empty):
        return cells
    notes += doubtful_points(table, cells)
    return numbers


def _read(cells: pd.Series, decimal: str, thousands: str) -> pd.Series:
    gap = f"[{thousands}{_GAPS}]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+)"
    number = rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    plain = cells.where(cells.str.fullmatch(number)).str.replace(gap, "", regex=True).str.replace(decimal, ".")
    values = plain.astype("float64[pyarrow]").astype("float64")
    return values.where(np.isfinite(values))
