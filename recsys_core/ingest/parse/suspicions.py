"""Warnings about what was read as it stands, but may mean something else: damaged ids, and unused columns."""

import re

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, counted, listed, quoted
from recsys_core.ingest.parse.columns import could_be_time
from recsys_core.ingest.parse.events import item_header
from recsys_core.ingest.parse.joined import describes_item
from recsys_core.ingest.parse.numbers import BLANKS, distinct_numbers, is_blank
from recsys_core.ingest.parse.row_filters import rules_for
from recsys_core.ingest.parse.times import holds_dates
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import NO, REGRET, RETURN, YES, spelling

_NO_ID = (*BLANKS, "(not set)", "(none)", "(null)", "<na>", "#value!", "undefined", "unknown", "guest", "anonymous")
_QUANTITY = "quantit|qty|amount|count$|plays|listens|minute|second|hours|duration|weight|units|played|playtime"
_RATING = "rating|stars|score"
_KIND = "event|action|behavio|status|type|kind|activity|interaction|状态|行为"
_DEED = f"purchase|transaction|buy|bought|order|paid|complete|deliver|like|fav|cart|view|click|pv|impression|{REGRET}"
_OF_EVENTS = f"label$|click|liked|event|action|behavio|status|quantit|qty|{REGRET}"
_MOST_KINDS = 30


def doubtful_ids(table: Table, header: str, noun: str, ids: pd.Index, codes: np.ndarray) -> list[Note]:
    """`codes` number the rows' ids. They stay as typed, since only their owner knows what they were."""
    texts, rows = pd.Series(ids), np.bincount(codes)
    if len(broken := texts[texts.str.contains("\n", regex=False)]):
        cells = table.cells[header][codes == broken.index[0]]
        raise table.fault(cells, "runs over several lines, so a quote is left open.", "Double each quote in a cell.")
    found: list[tuple[str, str, dict[str, str]]] = []
    if len(rounded := texts[texts.str.fullmatch(r"\d(?:[.,]\d+)?[eE]\+\d+")]):
        cause = (
            f"{counted(rows[rounded.index].sum(), 'row')} with ids in scientific notation, such as "
            f"{quoted(rounded.iloc[0])}. A spreadsheet has rounded them, so different {noun}s are merged."
        )
        found.append((cause, "Export the file again, with this column as text.", {}))
    numbers = texts[texts.str.fullmatch(r"\d+(?:\.0+)?")]
    plain = numbers.str.replace(r"\.0+$", "", regex=True).str.lstrip("0")
    if (again := plain.duplicated()).any():
        first, second = numbers[plain == plain[again].iloc[0]].iloc[:2]
        cause = (
            f"{counted(again.sum(), 'id')} may be another written differently, such as {quoted(first)} beside "
            f"{quoted(second)}. They are read as different {noun}s."
        )
        found.append((cause, "If they are the same, write them the same way.", {}))
    if len(missing := texts[texts.str.lower().isin(_NO_ID)]):
        cause = (
            f"the {noun} {listed(map(quoted, missing), 5)} "
            f"({rows[missing.index].sum():,} of {counted(len(codes), 'row')}) "
            "looks like a missing value, but is read as an id."
        )
        [rule] = rules_for(header, list(missing), passing=False)
        found.append((cause, "Leave those rows out with {keep}.", {"keep": rule}))
    return [Note(cause, way_out, table.label, column=header, offers=offers) for cause, way_out, offers in found]


def is_of_events(header: str) -> bool:
    """Such a column is no attribute, though it has one value an item: some product was only ever returned."""
    return bool(re.search(_OF_EVENTS, spelling(header)))


def unused_column(table: Table, header: str, roles: dict[str, str]) -> Note | None:
    """What a column of the events looks like, and the way to use it."""
    some = table.sample[header]
    some = some[~is_blank(some)]
    for look in (_as_dates, _as_amount, _as_kind) if len(some) else ():
        if found := look(table, header, some, roles):
            if not is_of_events(header) and describes_item(table, item_header(roles), header):
                return None
            cause, way_out, offers = found
            return Note(cause, way_out, table.label, column=header, offers=offers)
    return None


def open_columns(table: Table, roles: dict[str, str]) -> dict[str, dict[str | None, int]]:
    """The values of each column that may tell a like from a return or a look. Only its owner knows which is which."""
    notes = {header: unused_column(table, header, roles) for header in table.headers if header not in roles.values()}
    return {header: _value_counts(table, header) for header, note in notes.items() if note and not note.offers}


def _value_counts(table: Table, header: str) -> dict[str | None, int]:
    """Rows by value, with "" for a blank. Dates and the like are too many to list, and stand together under None."""
    cells = table.cells[header]
    counts = cells.mask(is_blank(cells), "").value_counts()
    if len(counts) <= _MOST_KINDS and not holds_dates(table.sample[header]):
        return dict(counts.items())
    return {"": counts.get("", 0), None: len(cells) - counts.get("", 0)}


def unused_title(table: Table, header: str) -> Note:
    cells = table.sample[header]
    cause = f"it looks like the items' titles, such as {quoted(cells[cells != ''].iloc[0])}, and they have none."
    return Note(
        cause, "Name them by it with {column}.", table.label, column=header, offers={"column": f"items.title={header}"}
    )


_Found = tuple[str, str, dict[str, str]] | None


def _as_dates(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    if "timestamp" in roles or not could_be_time(table, header, day_numbers=True):
        return None
    cause = "it looks like dates, but the order of the rows is taken as time."
    return cause, "If it says when each event was, use {column}.", {"column": f"timestamp={header}"}


def _as_amount(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    word, numbers = spelling(header), distinct_numbers(some, table.decimal_comma)
    if numbers.hasnans or numbers.nunique() < 2 or re.search(f"discount|account|{REGRET}", word):
        return None
    span = f"from {numbers.min():g} to {numbers.max():g}"
    if re.search(_RATING, word) and "rating" not in roles:
        cause = f"it looks like ratings, {span}, but every row counts as a like."
        return cause, "Make it the rating with {column}.", {"column": f"rating={header}"}
    named, whole = re.search(_QUANTITY, word), (numbers % 1 == 0).all() and numbers.max() > 1
    if numbers.min() < 0 < numbers.median() and (named or whole) and "quantity" not in roles:
        below = (distinct_numbers(table.cells[header], table.decimal_comma) < 0).sum()
        cause = f"it has {counted(below, 'row')} below zero, which count as likes."
        return cause, "If those are returns, use {column}.", {"column": f"quantity={header}"}
    if named and numbers.min() >= 0 and "weight" not in roles:
        cause = f"it looks like an amount, {span}, but every event counts the same."
        return cause, "Weigh each event by it with {column}.", {"column": f"weight={header}"}
    return None


def _as_kind(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    if not _is_open(table, header):
        return None
    names = {"": "empty", None: "filled"}
    counts = (
        f"{names.get(value) or quoted(str(value), 30)} ({rows:,})"
        for value, rows in _value_counts(table, header).items()
    )
    cause = f"every row counts as a like, whatever this says. Its rows are {listed(counts, 8)}."
    return cause, "Name those that were returned or disliked with {dislike}, or the only ones to read with {keep}.", {}


def _is_open(table: Table, header: str) -> bool:
    cells, word = table.sample[header], spelling(header)
    if re.search(REGRET, word):
        return table.cells[header].nunique() > 1
    values = cells[~is_blank(cells)].str.lower()
    if not 0 < values.nunique() <= _MOST_KINDS or re.search(_QUANTITY, word):
        return False
    looks = re.search(_KIND, word) or values.isin(YES | NO).all() or values.str.contains(RETURN).any()
    looks = looks or values.str.fullmatch(rf"\w*(?:{_DEED})\w*").mean() > 0.5
    return bool(looks) and table.cells[header].nunique() > 1
