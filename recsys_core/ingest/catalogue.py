"""What the rows of events and of tags add to the items. It is worked out after the split, from rows that train."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.data.notes import Note, counted
from recsys_core.data.splits import Log
from recsys_core.ingest.parse import joined, sides
from recsys_core.ingest.records import Records

_MOST_TAGS = 30


def catalogue_of(records: Records, log: Log, subsets: np.ndarray, notes: list[Note]) -> tuple[pd.DataFrame, list[str]]:
    """The items, and the headers of the events that turned out to be their attributes."""
    items = records.items
    attributes: list[str] = []
    if records.details is not None:
        details, attributes = _details(records, records.details, log, subsets, notes)
        items = items.assign(**sides.in_order(details, "item", items.index)[details.columns])
    if records.tags is not None:
        items = _with_tags(items, records.tags, log.rows[log.counted & (subsets == Subset.TRAIN)], notes)
    return items, attributes


def _details(
    records: Records, details: joined.Details, log: Log, subsets: np.ndarray, notes: list[Note]
) -> tuple[pd.DataFrame, list[str]]:
    """An item with no training row is new to the model, and has only its own first subset to describe it."""
    items = log.column("item")
    labels = log.rows.index
    earliest = np.full(len(records.items), Subset.TEST, np.int8)
    np.minimum.at(earliest, items[log.counted], subsets[log.counted])
    train, describing = (
        replace(details.table, cells=details.table.cells.loc[labels[log.counted & chosen]])
        for chosen in (subsets == Subset.TRAIN, subsets == earliest[items])
    )
    telling = train if (earliest == Subset.TRAIN).sum() > 1 else describing  # one item shows nothing
    attributes = [header for header in details.spare if joined.describes_item(telling, details.item, header)]
    table = joined.by_item(describing, details.item, [*details.words.values(), *attributes], notes)
    ids = pd.Index(table.cells[details.item])
    return sides.described(table, details.words | {"item_id": details.item}, "item", ids, notes), attributes


def _with_tags(items: pd.DataFrame, tags: pd.DataFrame, train: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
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
