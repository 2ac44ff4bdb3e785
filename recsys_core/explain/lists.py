"""Recommendation lists, as stored or under an edit."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.errors import HeedError
from recsys_core.evaluation.ranking import best_items, best_of_each, finite, rank_of, unseen_scores
from recsys_core.explain.names import user_id
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit


def open_scores(scorer: Scorer[Any], user: int, edits: list[Edit], keep: int | None = None) -> np.ndarray:
    """Edit x item, at -inf on what the user has taken, even where an edit removes it. `keep` is spared."""
    return close_taken(scorer.scores_under(user, edits), scorer, user, edits, keep)


def close_taken(scores: np.ndarray, scorer: Scorer[Any], user: int, edits: list[Edit], keep: int | None) -> np.ndarray:
    for row, edit in zip(finite(scores), edits, strict=True):
        taken = np.append(scorer.history.of(user), np.array(edit.add_items, dtype=np.int64))
        row[taken[taken != keep]] = -np.inf
    return scores


def recommend(scorer: Scorer[Any], user: int, k: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    scores = open_scores(scorer, user, [edit])[0]
    items = best_items(scores, checked_k(k))
    return _table(scorer, [user_id(scorer.data, user)], items[None], scores[items][None])


def top_item(scorer: Scorer[Any], user: int, edit: Edit = NO_EDIT) -> int:
    return int(open_scores(scorer, user, [edit])[0].argmax())


def recommend_all(scorer: Scorer[Any], k: int) -> pd.DataFrame:
    """Lists go into arrays made up front: small ones kept from each block stop the heap reusing its scores' memory."""
    data, k = scorer.data, min(checked_k(k), scorer.data.n_items)
    items, scores = np.zeros((data.n_users, k), dtype=np.int64), np.full((data.n_users, k), -np.inf)
    for users, block in unseen_scores(scorer, np.arange(data.n_users)):
        for user, (top, best) in zip(users, best_of_each(block, k), strict=True):
            items[user, : len(top)], scores[user, : len(top)] = top, best
    return _table(scorer, list(data.users), items, scores)


def movers(scorer: Scorer[Any], user: int, k: int, edit: Edit) -> pd.DataFrame:
    """Every item in the top k before or after the edit, with both ranks and scores. An added item has no `rank`."""
    before, after = open_scores(scorer, user, [NO_EDIT, edit])
    items = pd.unique(np.concatenate([best_items(after, checked_k(k)), best_items(before, k)]))
    table = pd.DataFrame({"item_id": scorer.data.items.index[items], "title": scorer.data.titles[items]})
    for suffix, scores in (("", after), ("_before", before)):
        table[f"rank{suffix}"] = pd.array([rank_of(scores, item) for item in items], dtype="Int64")
        table[f"score{suffix}"] = scores[items]
        table.loc[np.isinf(scores[items]), [f"rank{suffix}", f"score{suffix}"]] = None
    return table


def events_of(scorer: Scorer[Any], user: int) -> pd.DataFrame:
    """A user's events, newest first. `held_out` marks those that the model was not shown."""
    data = scorer.data
    events = data.events[data.events["user"] == user].iloc[::-1]
    table = pd.DataFrame({"item_id": data.items.index[events["item"]], "title": data.titles[events["item"]]})
    if data.has_times:
        table["when"] = events["timestamp"].to_numpy()
    return table.assign(held_out=events["subset"].to_numpy() == Subset.TEST)


def checked_k(k: int) -> int:
    if k < 1:
        raise HeedError(f"k must be 1 or more, not {k}.")
    return k


def _table(scorer: Scorer[Any], users: list[Any], items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """From items and scores that are user x rank. A short list is padded with scores of -inf."""
    rows, places = np.nonzero(scores > -np.inf)
    listed = items[rows, places]
    return pd.DataFrame(
        {
            "user_id": np.array(users, dtype=object)[rows],
            "item_id": scorer.data.items.index[listed],
            "rank": places + 1,
            "score": scores[rows, places].astype(float),
            "title": scorer.data.titles[listed],
        }
    )
