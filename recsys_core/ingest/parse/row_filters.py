"""`--keep`: the rows that pass a test on one column."""

import csv
import operator
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from recsys_core.data.notes import Note, Refusal, counted, listed, quoted, with_commas
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header
from recsys_core.ingest.parse.numbers import is_blank, strict_numbers, to_numbers
from recsys_core.ingest.parse.times import holds_dates, to_times
from recsys_core.ingest.read.tables import Table

_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_SIGN = r"\s*(!=|>=|<=|==?|>|<)\s*(.*)"


def keep_rows(table: Table, rule: str, day_first: bool | None, notes: list[Note]) -> tuple[Table, str]:
    """The rows that pass, and the header that was tested."""
    header, sign, value = _parsed(table, rule)
    cells = table.cells[header]
    if sign in _COMPARISONS:
        passed = _COMPARISONS[sign](*_comparable(table, cells, value, day_first))
    else:
        passed = _among(table, cells, value, notes) != (sign == "!=")
    if not passed.any():
        cause = f"No row of {table.label} passes {quoted(rule)}. The column holds {tally(cells)}."
        raise Refusal(cause, "Change {keep}.", table.label)
    if dropped := int((~passed).sum()):
        notes.append(
            Note(f"dropped {counted(dropped, 'row')} that did not pass {quoted(rule)}.", file=table.label, rows=dropped)
        )
    return replace(table, cells=table.cells[passed]), header


def rule_for(header: str, sign: str, values: list[str]) -> str:
    """A rule as `keep_rows` reads it."""
    return f"{header}{sign}{with_commas(values)}"


def tally(cells: pd.Series) -> str:
    """A column's commonest values, with their counts."""
    return listed((f"{quoted(value, 30)} ({rows:,})" for value, rows in cells.value_counts().items()), 8)


def _parsed(table: Table, rule: str) -> tuple[str, str, str]:
    # A header may hold a sign of its own, so the table's headers are tried first.
    starts = "|".join(map(re.escape, sorted(table.headers, key=len, reverse=True)))
    if not (found := re.fullmatch(f"(?s)({starts}|.+?){_SIGN}", rule.strip())):
        way_out = "Write it like {keep:event=cart,purchase} or {keep:Quantity>0}. In a shell, > needs the quotes."
        raise HeedError(f"{quoted(rule)} is not a test on a column.", way_out)
    return find_header(table, found[1], "keep"), found[2], found[3]


def _among(table: Table, cells: pd.Series, values: str, notes: list[Note]) -> pd.Series:
    def plain(texts: pd.Series) -> pd.Series:
        return texts.str.strip().str.lower().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)

    wanted = pd.Series(next(csv.reader(values.splitlines(), skipinitialspace=True), [""]), dtype="str")
    codes, distinct = pd.factorize(cells)
    present = plain(pd.Series(distinct))
    if len(absent := wanted[~plain(wanted).isin(present)]):
        cause = f"no row has {listed(map(quoted, absent), 5)}. It holds {tally(cells)}."
        notes.append(Note(cause, "Check {keep}.", table.label, column=str(cells.name)))
    return pd.Series(present.isin(plain(wanted)).to_numpy()[codes], cells.index)


def _comparable(table: Table, cells: pd.Series, value: str, day_first: bool | None) -> tuple[pd.Series, Any]:
    """The column and the value, both as numbers or both as times. An empty cell passes no comparison."""
    given = pd.Series([value], dtype="str", name="")
    number = to_numbers(given, table.decimal_comma and "," in given.iloc[0]).iloc[0]  # a typed point is a decimal one
    if pd.notna(number) and not (holds_dates(cells) and to_numbers(cells.iloc[:100], False).isna().all()):
        return strict_numbers(table, cells, "Correct it, or change {keep}."), number
    if not re.match(r"\d{4}(-|$)", value) or pd.isna(moment := pd.to_datetime(value, utc=True, errors="coerce")):
        raise HeedError(f"{quoted(value)} is not a number, or a date like 2021-12-25.", "Change {keep}.")
    times = to_times(table, cells[~is_blank(cells)], day_first, []).reindex(cells.index)
    return times, moment.tz_localize(None)
