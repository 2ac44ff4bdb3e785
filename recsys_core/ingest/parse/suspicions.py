"""Warnings about what was read as it stands, but may mean something else: damaged ids, and unused columns."""

import re

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, counted, listed, quoted
from recsys_core.ingest.parse.numbers import BLANKS, distinct_numbers, is_blank
from recsys_core.ingest.parse.row_filters import rule_for, tally
from recsys_core.ingest.parse.times import holds_dates
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import REGRET, spelling

_NO_ID = (*BLANKS, "(not set)", "(none)", "(null)", "<na>", "#value!", "undefined", "unknown", "guest", "anonymous")
_YES, _NO = {"1", "1.0", "true", "yes", "y", "t"}, {"0", "0.0", "-1", "-1.0", "false", "no", "n", "f"}
_QUANTITY = "quantit|qty|amount|count$|plays|listens|minute|second|hours|duration|weight|units|played|playtime|menge"
_RATING = "rating|stars|score"
_KIND = "event|action|behavio|status|type|kind|activity|interaction"
# What an event may be called, the surest sign of a like first.
_DEEDS = ("purchase|transaction|buy|bought|order|paid|complete|deliver", "like|fav|cart", "view|click|pv|impression")
_OF_EVENTS = "label$|click|liked|event|action|behavio|status|quantit|qty|menge"
_MOST_KINDS = 30


def doubtful_ids(table: Table, header: str, noun: str, ids: pd.Index, codes: np.ndarray) -> list[Note]:
    """`codes` number the rows' ids. They stay as typed, since only their owner knows what they were."""
    texts, rows = pd.Series(ids), np.bincount(codes)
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
        found.append((cause, "Leave those rows out with {keep}.", {"keep": rule_for(header, "!=", list(missing))}))
    return [Note(cause, way_out, table.label, column=header, offers=offers) for cause, way_out, offers in found]


def unused_column(table: Table, header: str, roles: dict[str, str], of_item: bool) -> Note | None:
    """What a column of the events looks like, and the way to use it.

    One that has a value for each item is an attribute, unless its header says otherwise: a product that was only ever
    returned has one quantity too.
    """
    if of_item and not re.search(f"{_OF_EVENTS}|{REGRET}", spelling(header)):
        return None
    some = table.sample[header]
    some = some[~is_blank(some)]
    for look in (_as_dates, _as_label, _as_amount, _as_kind) if len(some) else ():
        if found := look(table, header, some, roles):
            cause, way_out, offers = found
            return Note(cause, way_out, table.label, column=header, offers=offers)
    return None


def unused_title(table: Table, header: str) -> Note:
    cells = table.sample[header]
    cause = f"it looks like the items' titles, such as {quoted(cells[cells != ''].iloc[0])}, and they have none."
    return Note(
        cause, "Name them by it with {column}.", table.label, column=header, offers={"column": f"items.title={header}"}
    )


_Found = tuple[str, str, dict[str, str]] | None


def _as_dates(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    if not holds_dates(some, day_numbers=True):
        return None
    time = (
        f"{quoted(roles['timestamp'])} is the time"
        if "timestamp" in roles
        else "the order of the rows is taken as time"
    )
    return f"it looks like dates, but {time}.", "Make it the time with {column}.", {"column": f"timestamp={header}"}


def _as_label(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    if not some.str.lower().isin(_YES | _NO).all() or re.search(_QUANTITY, spelling(header)):
        return None
    values = table.cells[header].unique()
    yes, no = ([value for value in values if value.lower() in side] for side in (_YES, _NO))
    if not (yes and no):
        return None
    cause = f"it looks like a label, but every row counts as a like. Its rows are {tally(table.cells[header])}."
    rule = rule_for(header, "!=" if re.search(REGRET, spelling(header)) else "=", yes)
    return cause, "Choose the likes with {keep}.", {"keep": rule}


def _as_amount(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    word, sampled = spelling(header), distinct_numbers(some, table.decimal_comma)
    signed = (sampled < 0).any() and (sampled % 1 == 0).all() and sampled.median() > 0
    if sampled.hasnans or re.search("discount|account", word):
        return None
    if re.search(_RATING, word) and "rating" not in roles and sampled.nunique() > 1:
        cause = f"it looks like ratings, from {sampled.min():g} to {sampled.max():g}, but every row counts as a like."
        return cause, "Make it the rating with {column}.", {"column": f"rating={header}"}
    if not (signed or re.search(_QUANTITY, word)):
        return None
    amounts = distinct_numbers(table.cells[header], table.decimal_comma)
    offers = {"column": f"weight={header}"}
    if below := [
        f"{counted(n, 'row')} {sign}"
        for sign, n in (("below zero", (amounts < 0).sum()), ("of zero", (amounts == 0).sum()))
        if n
    ]:
        cause = f"it looks like a quantity, and its {' and '.join(below)}, such as returns, count as likes."
        return (
            cause,
            "Drop them with {keep}, or weigh each event by it with {column}.",
            {"keep": f"{header}>0"} | offers,
        )
    if "weight" in roles or amounts.nunique() < 2:
        return None
    cause = f"it looks like a quantity, from {amounts.min():g} to {amounts.max():g}, but every event counts the same."
    return cause, "Weigh each event by it with {column}.", offers


def _as_kind(table: Table, header: str, some: pd.Series, roles: dict[str, str]) -> _Found:
    named = re.search(_KIND, spelling(header))
    if some.nunique() > _MOST_KINDS or not (
        named or some.str.fullmatch(r"(?i)\w*(?:" + "|".join((*_DEEDS, REGRET)) + r")\w*").mean() > 0.5
    ):
        return None
    kinds = [kind for kind in table.cells[header].value_counts().index if kind]
    if not 1 < len(kinds) <= _MOST_KINDS:
        return None
    good = [kind for kind in kinds if not re.search(f"{REGRET}|remov|^un", kind.lower())]
    surest = ([kind for kind in good if re.search(deed, kind.lower())] for deed in _DEEDS)
    cause = f"it looks like a kind of event, but every row counts as a like. Its rows are {tally(table.cells[header])}."
    liked = next((found for found in (*surest, good) if 0 < len(found) < len(kinds)), kinds[:1])
    return cause, "Choose the kinds that are likes, as with {keep}.", {"keep": rule_for(header, "=", liked)}
