"""A joined export, which repeats an item's title, text and attributes on each row of its events."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, counted, quoted
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, spelling

# How closely a column must follow the item. Titles are amended, and now and then overwritten with a remark.
_FOR_WORDS = 0.6
_FOR_ATTRIBUTES = 0.95
_LONGEST_TITLE = 80  # characters, in the median
_ENDINGS = {"title": ("title", "name"), "text": ("description",)}
_OF_PEOPLE = "user|customer|member|billing|shipping|first|last|review"


@dataclass(frozen=True, eq=False)
class Details:
    """The columns of the events that describe their items, or may."""

    table: Table
    item: str  # the header of the ids
    words: dict[str, str]  # the headers of the title and the text
    spare: list[str]


def propose_words(
    table: Table, item: str | None, spare: list[str], chosen: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """The title and the text among the events' spare columns. A short description with no title is the title."""
    found: dict[str, list[str]] = {}
    for role in _ENDINGS:
        fitting = [header for header in spare if item and _holds_words(table, item, header, role)]
        # A track's name says more than its artist's.
        found[role] = sorted(fitting, key=lambda header: -table.sample[header].nunique())[:1]
    if not found["title"] and found["text"] and "title" not in chosen:
        lengths = table.sample[found["text"][0]].str.len()
        if lengths[lengths > 0].median() <= _LONGEST_TITLE:
            found = {"title": found["text"], "text": []}
    return found | dict(chosen)


def _holds_words(table: Table, item: str, header: str, role: str) -> bool:
    word = spelling(header)
    known = ROLES["items"][role]
    if re.match(_OF_PEOPLE, word) or not (word in known.words or word.endswith(_ENDINGS[role])):
        return False
    if word in {spelling(item).removesuffix("id") + ending for ending in _ENDINGS[role]}:  # as product_name is
        return True
    follows = dependence(table, item, header)
    return word in known.spellings if np.isnan(follows) else follows >= _FOR_WORDS


def describes_item(table: Table, item: str, header: str) -> bool:
    return dependence(table, item, header) >= _FOR_ATTRIBUTES


def dependence(table: Table, item: str, header: str) -> float:
    """1 if each item has one value, and 0 if the item says nothing of it. NaN if too few items come twice to tell."""
    pairs = table.sample.loc[table.sample[header] != "", [item, header]]
    commonest = pairs.value_counts().groupby(level=0).max()
    repeats = len(pairs) - len(commonest)
    if repeats < 3:
        return np.nan if len(pairs) else 0.0
    by_chance = 1 - pairs[header].value_counts(normalize=True).iloc[0]
    return 1 - (len(pairs) - commonest.sum()) / repeats / by_chance if by_chance else 0.0


def by_item(table: Table, item: str, headers: list[str], notes: list[Note]) -> Table:
    """A table with one row an item, which holds its commonest value in each of these columns."""
    cells = table.cells[[item]].drop_duplicates()
    for header in headers:
        pairs = pd.DataFrame({"item": table.cells[item], "value": table.cells[header]})
        counts = pairs[pairs["value"] != ""].value_counts(sort=False).sort_values(ascending=False, kind="stable")
        values = counts.index.to_frame(index=False).set_index("item")["value"]
        again = values.index.duplicated()
        cells[header] = values[~again].reindex(cells[item]).fillna("").set_axis(cells.index)
        torn = values.index[again].unique()
        if len(torn):
            some = f"{counted(len(torn), 'item')}, such as {quoted(torn[0])},"
            cause = f"{some} had several values. The commonest is used."
            notes.append(Note(cause, file=table.label, column=header))
    return replace(table, cells=cells)
