"""What newer records take over from an earlier dataset."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import Log
from recsys_core.errors import HeedError
from recsys_core.ingest.catalogue import catalogue_of
from recsys_core.ingest.parse.records import Records, pair_numbers
from recsys_core.ingest.parse.sides import in_order

SIDES = ("items", "users", "social", "item_links")


def with_sides_of(old: Dataset, new: Records, tables: Collection[str]) -> Records:
    """These tables gain the earlier rows. A newer table's row takes the place of an earlier one with its id."""
    if "items" in tables:
        log = Log(new.events, ~new.events["aside"].to_numpy())
        described, _ = catalogue_of(replace(new, tags=None), log, np.zeros(len(new.events), np.int8), [])
        items = in_order(_first_of(described[new.listed], old.items, described), "item", described.index)
        new = replace(new, items=items, listed=new.listed | items.index.isin(old.items.index), details=None, tags=None)
    if "users" in tables and old.people is not None:
        listed = [] if new.people is None else [new.people.set_axis(new.users)[new.listed_users]]
        new = replace(new, people=in_order(_first_of(*listed, old.people.set_axis(old.users)), "user", new.users))
    if "social" in tables:
        new = replace(new, social=_joined(new.social, new.users.get_indexer(old.users)[old.social]))
    if "item_links" in tables:
        new = replace(new, links=_joined(new.links, new.items.index.get_indexer(old.items.index)[old.links]))
    return new


def with_events_of(old: Dataset, new: Records) -> Records:
    """The earlier events and dislikes become rows again, to be split afresh with the newer ones."""
    if old.has_times != ("timestamp" in new.events):
        dated, undated = ("run's", "newer") if old.has_times else ("newer", "run's")
        raise HeedError(f"The {dated} data has times and the {undated} has none.", "Check {column:timestamp=HEADER}.")
    liked = old.undivided().events.assign(subset=old.events["subset"], aside=False, flagged=False, quantity=1.0)
    disliked = old.dislikes.assign(aside=True, flagged=True, quantity=0.0, weight=0.0)
    earlier = pd.concat([liked, disliked]).assign(order=-1)
    earlier["user"] = new.users.get_indexer(old.users)[earlier["user"]]
    earlier["item"] = new.items.index.get_indexer(old.items.index)[earlier["item"]]
    # Labels below the newer rows', so that each row keeps its context.
    earlier.index = pd.RangeIndex(-len(earlier), 0) + min(new.events.index.min(), 0)
    rows = new.events.assign(flagged=new.events.get("flagged", False))
    columns = rows.columns.union(liked.filter(["rating"]).columns, sort=False)
    events = pd.concat([earlier, rows])[columns]
    events["pair"] = pair_numbers(events, len(new.items))
    if old.has_times:
        # Where two exports overlap, a row must not add its amount twice.
        known = events["pair"].isin(events["pair"].iloc[: len(earlier)]) & ~events["flagged"]
        again = known & (events["timestamp"] <= earlier["timestamp"].max()) & events.index.isin(rows.index)
        events = events[~again].sort_values("timestamp", kind="stable")
    context = pd.concat([old.context.set_axis(earlier.index[: len(liked)]), new.context])
    return replace(new, events=events, context=context.fillna(dict.fromkeys(context.select_dtypes("str"), "")))


def _first_of(*tables: pd.DataFrame) -> pd.DataFrame:
    """Each id's first row. A column that is numbers in one table and text in another becomes text."""
    both = pd.concat([table for table in tables if len(table)])
    both = both.astype(dict.fromkeys(both.columns[both.dtypes == np.dtype(object)], "str"))
    return both[~both.index.duplicated()]


def _joined(pairs: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([pairs, earlier[(earlier >= 0).all(axis=1)]]), axis=0)
