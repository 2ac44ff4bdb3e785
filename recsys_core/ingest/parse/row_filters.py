"""`--keep` and `--dislike`: the rows that pass a test on one column."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from recsys_core.data.notes import Note, counted, listed, quoted, with_commas
from recsys_core.data.options import DataOptions
from recsys_core.data.rules import COMPARISONS, Condition
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header
from recsys_core.ingest.parse.numbers import is_blank, is_filled, strict_numbers, to_numbers
from recsys_core.ingest.parse.times import holds_dates, is_timeless, to_times
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import RETURN, YES


def mark_rows(
    table: Table, roles: dict[str, str], options: DataOptions, notes: list[Note]
) -> tuple[Table, pd.DataFrame, dict[str, str]]:
    """The rows that matter; whether each is `aside`, and `flagged`, as in `Records`; and the tested columns' uses.

    A row that `keep` drops is no event. It stays aside if it may say that its item was disliked or returned.
    """
    cells = table.cells
    uses = {}
    kept = pd.Series(True, cells.index)
    flagged = pd.Series(False, cells.index)
    too_late = pd.Series(False, cells.index)  # the data ends before these, so nothing is known of them
    for rule in options.keep:
        header, sign, _ = _parsed(table, rule, "keep")
        passed = _narrowed(table, kept, rule, options.day_first, notes)
        if header == roles.get("timestamp") and sign in ("<", "<="):
            too_late |= kept & ~passed
        flagged |= ~passed & _says_returned(cells[header])
        uses[header] = "filter"
        kept = passed
    for rule in options.dislike:
        uses[_parsed(table, rule, "dislike").column] = "dislike"
        flagged |= _passes(table, rule, "dislike", options.day_first, notes)
    marks = pd.DataFrame({"aside": ~kept})
    if flagged.any():
        marks["flagged"] = flagged
    if kept.all():
        return table, marks, uses
    has_amounts = bool(roles.keys() & {"rating", "quantity", "weight"})
    matters = kept | (~too_late & (flagged | has_amounts))
    return replace(table, cells=cells[matters]), marks[matters], uses


def _narrowed(table: Table, kept: pd.Series, rule: str, day_first: bool | None, notes: list[Note]) -> pd.Series:
    """Each test sees only the rows that passed those before it, so that one can clear the way for the next."""
    left = replace(table, cells=table.cells[kept])
    passed = _passes(left, rule, "keep", day_first, notes)
    if not passed.any():
        cause = f"No row of {table.label} passes {quoted(rule)}. The column holds {_tally(left.cells[passed.name])}."
        raise HeedError(cause, "Change {keep}.", table.label)
    if dropped := int((~passed).sum()):
        cause = f"dropped {counted(dropped, 'row')} that did not pass {quoted(rule)}."
        notes.append(Note(cause, file=table.label, rows=dropped))
    return passed.reindex(kept.index, fill_value=False)


def _passes(table: Table, rule: str, option: str, day_first: bool | None, notes: list[Note]) -> pd.Series:
    condition = _parsed(table, rule, option)
    cells = table.cells[condition.column]
    if condition.sign in COMPARISONS:
        passed = COMPARISONS[condition.sign](*_comparable(table, cells, condition.value, option, day_first))
    else:
        passed = _among(table, cells, condition.values, option, notes) != (condition.sign == "!=")
    return passed.rename(condition.column)


def _says_returned(cells: pd.Series) -> pd.Series:
    """Whether each cell says so in a word, or is a yes, a count or a date under a header that does."""
    codes, distinct = pd.factorize(cells)
    words = pd.Series(distinct).str.lower()
    said = words.str.contains(RETURN) & ~words.str.contains(r"^(?:no|not|non|nicht|kein\w*)[ _-]|^un|^[未无無]")
    if re.search(RETURN, str(cells.name).lower()):
        said |= words.isin(YES) | words.str.match(r"[^a-z]*[1-9]")
    return pd.Series(said.to_numpy()[codes], cells.index)


def rules_for(header: str, values: Sequence[str | None], passing: bool) -> list[str]:
    """Tests that pass the rows with one of these values, or else the others. None stands for any value but a blank."""
    sign, opposite = ("=", "!=") if passing else ("!=", "=")
    named = [value for value in values if value is not None]
    rules = []
    if named:
        rules.append(header + sign + (with_commas(named) if any(named) else ""))
    if None in values:
        rules.append(header + opposite)
    return rules


def _tally(cells: pd.Series) -> str:
    """A column's commonest values, with their counts."""
    return listed((f"{quoted(value, 30)} ({rows:,})" for value, rows in cells.value_counts().items()), 8)


def _parsed(table: Table, rule: str, option: str) -> Condition:
    condition = Condition.parse(rule, option, table.headers)
    return condition._replace(column=find_header(table, condition.column, option))


def _among(table: Table, cells: pd.Series, values: list[str], option: str, notes: list[Note]) -> pd.Series:
    def plain(texts: pd.Series) -> pd.Series:
        return texts.str.strip().str.lower().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)

    wanted = pd.Series(values, dtype="str")
    codes, distinct = pd.factorize(cells)
    present = pd.Series(distinct)
    if (wanted == "").any():  # nothing stands for every way of writing it
        wanted, present = (texts.mask(is_blank(texts), "") for texts in (wanted, present))
    absent = wanted[~plain(wanted).isin(plain(present))]
    if len(absent):
        cause = f"no row has {listed(map(quoted, absent), 5)}. It holds {_tally(cells)}."
        notes.append(Note(cause, f"Check {{{option}}}.", table.label, column=str(cells.name)))
    return pd.Series(plain(present).isin(plain(wanted)).to_numpy()[codes], cells.index)


def _comparable(
    table: Table, cells: pd.Series, value: str, option: str, day_first: bool | None
) -> tuple[pd.Series, Any]:
    """The column and the value, both as numbers or both as times. An empty cell passes no comparison."""
    decimal_comma = table.decimal_comma and "," in value  # a typed point is a decimal one
    number = to_numbers(pd.Series([value], dtype="str"), decimal_comma).iloc[0]
    time = pd.to_datetime(value, utc=True, errors="coerce") if re.match(r"\d{4}(-|$)", value) else pd.NaT
    if pd.notna(number) and not (holds_dates(cells) and to_numbers(cells.iloc[:100], False).isna().all()):
        return strict_numbers(table, cells, f"Correct it, or change {{{option}}}."), number
    if pd.isna(time):
        raise HeedError(f"{quoted(value)} is not a number, or a date like 2021-12-25.", f"Change {{{option}}}.")
    cells = cells.mask(is_timeless(cells), "")
    times = to_times(table, cells, day_first, [])
    unread = is_filled(cells, times.isna())
    if unread.any():
        raise table.fault(cells[unread], "is not a time.", f"Correct it, or change {{{option}}}.")
    return times, time.tz_localize(None)
