"""Judging a run's lists, as they stand, on what happened after it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import Ranks, place_events
from recsys_core.models.base.contract import Scorer


def rank_future(scorer: Scorer[Any], later: pd.DataFrame) -> tuple[Ranks, list[str]]:
    """`later` has `user_id` and `item_id`. The warnings count every event that is not judged like a test event."""
    data = scorer.data
    history = scorer.history
    later = later.drop_duplicates(["user_id", "item_id"], keep="last")
    users, items = data.users.get_indexer(later["user_id"]), data.items.index.get_indexer(later["item_id"])
    known = (users >= 0) & (history.lengths[users] > 0)
    keys = np.where(known & (items >= 0), users * data.n_items + items, -1)
    dated = data.has_times and "timestamp" in later
    seen = (data.today.every if dated else data.today).seen.tocoo()  # only a date tells a repeat from an old event
    old = np.isin(keys, seen.row * np.int64(data.n_items) + seen.col)
    if dated:
        old |= (later["timestamp"] <= data.events["timestamp"].max()).to_numpy()
    judged = known & ~old
    if not (judged & (items >= 0)).any():
        raise HeedError(
            f"None of these {len(later):,} events can be judged: {(~known).sum():,} are by users that the run has no "
            f"history for, {old.sum():,} are not after its data, and {judged.sum():,} are of items that it lacks. Its "
            f"ids look like {data.users[0]!r} for a user, and {data.items.index[0]!r} for an item."
        )
    found = judged & (items >= 0)
    new = judged & (items < 0)
    held_out = sparse.csr_array((np.ones(found.sum()), (users[found], items[found])), (data.n_users, data.n_items))
    events, coverage = place_events(scorer, held_out, np.unique(users[judged]))
    events = pd.concat([events, pd.DataFrame({"user": users[new], "item": -1, "rank": 0})], ignore_index=True)
    counts = {
        "Events left out, since they are not after the run's last, or are in its data already": old.sum(),
        "Events of items that the run does not have, which count as misses": new.sum(),
    }
    warnings = [f"{what}: {count:,}." for what, count in counts.items() if count]
    return Ranks("future", "full", events, coverage, later["user_id"][~known].nunique()), warnings
