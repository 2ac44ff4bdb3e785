"""Warnings about what was read as it stands, but may mean something else: damaged ids, and unused columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, counted, listed, quoted
from recsys_core.ingest.parse.columns import could_be_time
from recsys_core.ingest.parse.details import describes_item
from recsys_core.ingest.parse.events import item_header
from recsys_core.ingest.parse.numbers import BLANKS, distinct_numbers, is_blank
from recsys_core.ingest.parse.row_filters import rules_for
from recsys_core.ingest.parse.times import holds_dates
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import NEGATIVE, NO, RETURN, YES, spelling

_NO_ID = (*BLANKS, "(not set)", "(none)", "(null)", "<na>", "#value!", "undefined", "unknown", "guest", "anonymous")
_QUANTITY = "quantit|qty|amount|count$|plays|listens|minute|second|hours|duration|weight|units|played|playtime"
_RATING = "rating|stars|score"
_EVENT_TYPE = "event|action|behavio|status|type|kind|activity|interaction|状态|行为"
_ACTION = (
    f"purchase|transaction|buy|bought|order|paid|complete|deliver|like|fav|cart|view|click|pv|impression|{NEGATIVE}"
)
_OF_EVENTS = f"label$|click|liked|event|action|behavio|status|quantit|qty|{NEGATIVE}"
_MOST_VALUES = 30


def doubtful_ids(table: Table, header: str, noun: str, ids: pd.Index, codes: np.ndarray) -> list[Note]:
    """`codes` number the rows' ids. They stay as typed, since only their owner knows what they were."""
    texts = pd.Series(ids)
    rows = np.bincount(codes)
    broken = texts[texts.str.contains("\n", regex=False)]
    if len(broken):
        cells = table.cells[header][codes == broken.index[0]]
        raise table.fault(cells, "runs over several lines, so a quote is left open.", "Double each quote in a cell.")
    notes = []
    rounded = texts[texts.str.fullmatch(r"\d(?:[.,]\d+)?[eE]\+\d+")]
    if len(rounded):
        cause = (
            f"{counted(rows[rounded.index].sum(), 'row')} with ids in scientific notation, such as "
            f"{quoted(rounded.iloc[0])}. A spreadsheet has rounded them, so different {noun}s are merged."
        )
        notes.append(Note(cause, "Export the file again, with this column as text."))
    numbers = texts[texts.str.fullmatch(r"\d+(?:\.0+)?")]
    plain = numbers.str.replace(r"\.0+$", "", regex=True).str.lstrip("0")
    repeated = plain[plain.duplicated()]
    if len(repeated):
        first, second = numbers[plain == repeated.iloc[0]].iloc[:2]
        cause = (
            f"{counted(len(repeated), 'id')} may be another written differently, such as {quoted(first)} beside "
            f"{quoted(second)}. They are read as different {noun}s."
        )
        notes.append(Note(cause, "If they are the same, write them the same way."))
    missing = texts[texts.str.lower().isin(_NO_ID)]
    if len(missing):
        cause = (
            f"the {noun} {listed(map(quoted, missing), 5)} "
            f"({rows[missing.index].sum():,} of {counted(len(codes), 'row')}) "
            "looks like a missing value, but is read as an id."
        )
        [rule] = rules_for(header, list(missing), passing=False)
        notes.append(Note(cause, "Leave those rows out with {keep}.", offers={"keep": rule}))
    return [replace(note, file=table.label, column=header) for note in notes]


def is_of_events(header: str) -> bool:
    """Such a column is no attribute, though it has one value an item: some product was only ever returned."""
    return bool(re.search(_OF_EVENTS, spelling(header)))


def unused_column(table: Table, header: str, roles: dict[str, str]) -> Note | None:
    """What a column of the events looks like, and the way to use it."""
    if is_blank(table.sample[header]).all():
        return None
    note = _as_dates(table, header, roles) or _as_amount(table, header, roles) or _as_choices(table, header)
    if note is None or (not is_of_events(header) and describes_item(table, item_header(roles), header)):
        return None
    return replace(note, file=table.label, column=header)


def open_columns(table: Table, roles: dict[str, str]) -> dict[str, dict[str | None, int]]:
    """The values of each column that may tell a like from a return or a look. Only its owner knows which is which."""
    notes = {header: unused_column(table, header, roles) for header in table.headers if header not in roles.values()}
    return {header: _value_counts(table, header) for header, note in notes.items() if note and not note.offers}


def _value_counts(table: Table, header: str) -> dict[str | None, int]:
    """Rows by value, with "" for a blank. Dates and the like are too many to list, and stand together under None."""
    cells = table.cells[header]
    counts = cells.mask(is_blank(cells), "").value_counts()
    if len(counts) <= _MOST_VALUES and not holds_dates(table.sample[header]):
        return dict(counts.items())
    return {"": counts.get("", 0), None: len(cells) - counts.get("", 0)}


def _as_dates(table: Table, header: str, roles: dict[str, str]) -> Note | None:
    if "timestamp" in roles or not could_be_time(table, header, day_numbers=True):
        return None
    cause = "it looks like dates, but the order of the rows is taken as time."
    return Note(cause, "If it says when each event was, use {column}.", offers={"column": f"timestamp={header}"})


def _as_amount(table: Table, header: str, roles: dict[str, str]) -> Note | None:
    cells = table.sample[header]
    word = spelling(header)
    numbers = distinct_numbers(cells[~is_blank(cells)], table.decimal_comma)
    if numbers.hasnans or numbers.nunique() < 2 or re.search(f"discount|account|{NEGATIVE}", word):
        return None
    span = f"from {numbers.min():g} to {numbers.max():g}"
    if re.search(_RATING, word) and "rating" not in roles:
        cause = f"it looks like ratings, {span}, but every row counts as a like."
        return Note(cause, "Make it the rating with {column}.", offers={"column": f"rating={header}"})
    named = re.search(_QUANTITY, word)
    whole = (numbers % 1 == 0).all() and numbers.max() > 1
    if numbers.min() < 0 < numbers.median() and (named or whole) and "quantity" not in roles:
        below = (distinct_numbers(table.cells[header], table.decimal_comma) < 0).sum()
        cause = f"it has {counted(below, 'row')} below zero, which count as likes."
        return Note(cause, "If those are returns, use {column}.", offers={"column": f"quantity={header}"})
    if named and numbers.min() >= 0 and "weight" not in roles:
        cause = f"it looks like an amount, {span}, but every event counts the same."
        return Note(cause, "Weigh each event by it with {column}.", offers={"column": f"weight={header}"})
    return None


def _as_choices(table: Table, header: str) -> Note | None:
    if not _is_open(table, header):
        return None
    names = {"": "empty", None: "filled"}
    counts = _value_counts(table, header)
    shown = (f"{names.get(value) or quoted(str(value), 30)} ({rows:,})" for value, rows in counts.items())
    cause = f"every row counts as a like, whatever this says. Its rows are {listed(shown, 8)}."
    return Note(
        cause, "Name those that were returned or disliked with {dislike}, or the only ones to read with {keep}."
    )


def _is_open(table: Table, header: str) -> bool:
    cells = table.sample[header]
    word = spelling(header)
    if re.search(NEGATIVE, word):
        return table.cells[header].nunique() > 1
    values = cells[~is_blank(cells)].str.lower()
    if not 0 < values.nunique() <= _MOST_VALUES or re.search(_QUANTITY, word):
        return False
    looks = re.search(_EVENT_TYPE, word) or values.isin(YES | NO).all() or values.str.contains(RETURN).any()
    looks = looks or values.str.fullmatch(rf"\w*(?:{_ACTION})\w*").mean() > 0.5
    return bool(looks) and table.cells[header].nunique() > 1
