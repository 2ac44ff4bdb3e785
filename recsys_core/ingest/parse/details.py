"""What other rows say of an item: the details that a joined export repeats beside each event, and users' tags.

They are worked out after the split, from rows that train.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.data.notes import Note, counted, quoted
from recsys_core.data.splits import Log
from recsys_core.ingest.parse import sides
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, spelling

# How closely a column must follow the item. Titles are amended, and now and then overwritten with a remark.
_FOR_WORDS = 0.6
_FOR_ATTRIBUTES = 0.95
_LONGEST_TITLE = 80  # characters, in the median
_ENDINGS = {"title": ("title", "name"), "text": ("description",)}
_MOST_TAGS = 30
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
    follows = _dependence(table, item, header)
    return word in known.spellings if np.isnan(follows) else follows >= _FOR_WORDS


def describes_item(table: Table, item: str, header: str) -> bool:
    return _dependence(table, item, header) >= _FOR_ATTRIBUTES


def _dependence(table: Table, item: str, header: str) -> float:
    """1 if each item has one value, and 0 if the item says nothing of it. NaN if too few items come twice to tell."""
    pairs = table.sample.loc[table.sample[header] != "", [item, header]]
    commonest = pairs.value_counts().groupby(level=0).max()
    repeats = len(pairs) - len(commonest)
    if repeats < 3:
        return np.nan if len(pairs) else 0.0
    by_chance = 1 - pairs[header].value_counts(normalize=True).iloc[0]
    return 1 - (len(pairs) - commonest.sum()) / repeats / by_chance if by_chance else 0.0


def with_details(
    items: pd.DataFrame, details: Details, log: Log, subsets: np.ndarray, notes: list[Note]
) -> tuple[pd.DataFrame, list[str]]:
    """The items, and the headers of the events that turned out to be their attributes.

    An item with no training row is new to the model, and has only its own first subset to describe it.
    """
    taken = log.column("item")
    earliest = np.full(len(items), Subset.TEST, np.int8)
    np.minimum.at(earliest, taken[log.counted], subsets[log.counted])
    train, describing = (
        replace(details.table, cells=details.table.cells.loc[log.rows.index[log.counted & chosen]])
        for chosen in (subsets == Subset.TRAIN, subsets == earliest[taken])
    )
    telling = train if (earliest == Subset.TRAIN).sum() > 1 else describing  # one item shows nothing
    attributes = [header for header in details.spare if describes_item(telling, details.item, header)]
    table = _by_item(describing, details.item, [*details.words.values(), *attributes], notes)
    ids = pd.Index(table.cells[details.item])
    found = sides.described(table, details.words | {"item_id": details.item}, "item", ids, notes)
    return items.assign(**sides.in_order(found, "item", items.index)[found.columns]), attributes


def _by_item(table: Table, item: str, headers: list[str], notes: list[Note]) -> Table:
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


def with_tags(items: pd.DataFrame, tags: pd.DataFrame, train: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """A tag counts if its user has the item in train, and gave it no later than their last training row."""
    early = tags.merge(train[["user", "item"]].drop_duplicates())
    if "timestamp" in early and "timestamp" in train:
        early = early[early["timestamp"] <= train.groupby("user")["timestamp"].max().reindex(early["user"]).to_numpy()]
    counts = early.groupby(["item", "tag"]).size().sort_values(ascending=False, kind="stable")
    kept = counts.groupby("item").head(_MOST_TAGS)
    words = kept.reset_index().groupby("item")["tag"].agg(", ".join).reindex(range(len(items)))
    words = words.astype("str").set_axis(items.index)
    lead = items["text"].where(items["text"] != "", items["title"])
    cause = f"An item's text holds up to {_MOST_TAGS} tags, of those given with training events"
    notes.append(Note(f"{cause}, which leaves out {counted(len(tags) - kept.sum(), 'tagging')}."))
    return items.assign(text=(lead + ", " + words).str.removeprefix(", ").fillna(items["text"]))
