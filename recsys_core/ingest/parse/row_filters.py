"""`--keep` and `--dislike`: the rows that pass a test on one column."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from recsys_core.data.notes import Note, Refusal, counted, listed, quoted, with_commas
from recsys_core.data.options import DataOptions
from recsys_core.data.rules import COMPARISONS
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header
from recsys_core.ingest.parse.numbers import distinct_numbers, is_blank, is_filled, to_numbers
from recsys_core.ingest.parse.times import holds_dates, is_timeless, to_times
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import RETURN, YES

_SIGN = r"\s*(!=|>=|<=|==?|>|<)\s*(.*)"


def keep_rows(table: Table, rules: list[str], day_first: bool | None, notes: list[Note]) -> Table:
    """The rows that pass every test."""
    kept = pd.Series(True, table.cells.index)
    for rule in rules:
        kept = _narrowed(table, kept, rule, day_first, notes)
    return replace(table, cells=table.cells[kept]) if rules else table


def sort_rows(
    table: Table, roles: dict[str, str], options: DataOptions, notes: list[Note]
) -> tuple[Table, pd.DataFrame, dict[str, str]]:
    """The rows that matter; whether each is `aside`, and `flagged`, as in `Records`; and the tested columns' uses.

    A row that `keep` drops is no event. It stays aside if it may say that its item was disliked or returned.
    """
    cells, uses = table.cells, {}
    kept, flagged, later = (pd.Series(value, cells.index) for value in (True, False, False))
    for rule in options.keep:
        header, sign, _ = _parsed(table, rule, "keep")
        before, kept = kept, _narrowed(table, kept, rule, options.day_first, notes)
        uses[header] = "filter"
        flagged |= ~kept & _says_returned(cells[header])
        if header == roles.get("timestamp") and sign in ("<", "<="):
            later |= before & ~kept  # the data ends before these, so nothing is known of them
    for rule in options.dislike:
        uses[_parsed(table, rule, "dislike")[0]] = "dislike"
        flagged |= _passes(table, rule, "dislike", options.day_first, notes)
    marks = pd.DataFrame({"aside": ~kept, "flagged": flagged} if flagged.any() else {"aside": ~kept})
    if not kept.all():
        matters = kept | (~later & (flagged | bool(roles.keys() & {"rating", "quantity", "weight"})))
        table, marks = replace(table, cells=cells[matters]), marks[matters]
    return table, marks, uses


def _narrowed(table: Table, kept: pd.Series, rule: str, day_first: bool | None, notes: list[Note]) -> pd.Series:
    """Each test sees only the rows that passed those before it, so that one can clear the way for the next."""
    left = replace(table, cells=table.cells[kept])
    passed = _passes(left, rule, "keep", day_first, notes)
    if not passed.any():
        cause = f"No row of {table.label} passes {quoted(rule)}. The column holds {tally(left.cells[passed.name])}."
        raise Refusal(cause, "Change {keep}.", table.label)
    if dropped := int((~passed).sum()):
        cause = f"dropped {counted(dropped, 'row')} that did not pass {quoted(rule)}."
        notes.append(Note(cause, file=table.label, rows=dropped))
    return passed.reindex(kept.index, fill_value=False)


def _passes(table: Table, rule: str, option: str, day_first: bool | None, notes: list[Note]) -> pd.Series:
    header, sign, value = _parsed(table, rule, option)
    cells = table.cells[header]
    if sign in COMPARISONS:
        return COMPARISONS[sign](*_comparable(table, cells, value, option, day_first)).rename(header)
    return (_among(table, cells, value, option, notes) != (sign == "!=")).rename(header)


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
    named, signs = [value for value in values if value is not None], ("=", "!=") if passing else ("!=", "=")
    rules = [f"{header}{signs[0]}{with_commas(named) if any(named) else ''}"] if named else []
    return [*rules, f"{header}{signs[1]}"] if None in values else rules


def tally(cells: pd.Series) -> str:
    """A column's commonest values, with their counts."""
    return listed((f"{quoted(value, 30)} ({rows:,})" for value, rows in cells.value_counts().items()), 8)


def _parsed(table: Table, rule: str, option: str) -> tuple[str, str, str]:
    # A header may hold a sign of its own, so the table's headers are tried first.
    starts = "|".join(map(re.escape, sorted(table.headers, key=len, reverse=True)))
    if not (found := re.fullmatch(f"(?s)({starts}|.+?){_SIGN}", rule.strip())):
        way_out = f"Write it like {{{option}:status=a,b}} or {{{option}:days>0}}. In a shell, > needs the quotes."
        raise HeedError(f"{quoted(rule)} is not a test on a column.", way_out)
    return find_header(table, found[1], option), found[2], found[3]


def _among(table: Table, cells: pd.Series, values: str, option: str, notes: list[Note]) -> pd.Series:
    def plain(texts: pd.Series) -> pd.Series:
        return texts.str.strip().str.lower().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)

    wanted = pd.Series(next(csv.reader(values.splitlines(), skipinitialspace=True), [""]), dtype="str")
    codes, distinct = pd.factorize(cells)
    present = pd.Series(distinct)
    if (wanted == "").any():  # nothing stands for every way of writing it
        wanted, present = (texts.mask(is_blank(texts), "") for texts in (wanted, present))
    if len(absent := wanted[~plain(wanted).isin(plain(present))]):
        cause = f"no row has {listed(map(quoted, absent), 5)}. It holds {tally(cells)}."
        notes.append(Note(cause, f"Check {{{option}}}.", table.label, column=str(cells.name)))
    return pd.Series(plain(present).isin(plain(wanted)).to_numpy()[codes], cells.index)


def _comparable(
    table: Table, cells: pd.Series, value: str, option: str, day_first: bool | None
) -> tuple[pd.Series, Any]:
    """The column and the value, both as numbers or both as times. An empty cell passes no comparison."""
    given = pd.Series([value], dtype="str", name="")
    bound = to_numbers(given, table.decimal_comma and "," in value).iloc[0]  # a typed point is a decimal one
    if pd.notna(bound) and not (holds_dates(cells) and to_numbers(cells.iloc[:100], False).isna().all()):
        values, kind = distinct_numbers(cells, table.decimal_comma), "a number"
    elif re.match(r"\d{4}(-|$)", value) and pd.notna(bound := pd.to_datetime(value, utc=True, errors="coerce")):
        cells = cells.mask(is_timeless(cells), "")
        values, kind, bound = to_times(table, cells, day_first, []), "a time", bound.tz_localize(None)
    else:
        raise HeedError(f"{quoted(value)} is not a number, or a date like 2021-12-25.", f"Change {{{option}}}.")
    if (unread := is_filled(cells, values.isna())).any():
        raise table.fault(cells[unread], f"is not {kind}.", f"Correct it, or change {{{option}}}.")
    return values, bound
