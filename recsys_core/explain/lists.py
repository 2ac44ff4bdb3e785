"""Recommendation lists, as stored or under an edit."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.ranking import best_items, best_of_each, finite, rank_of, unseen_scores
from recsys_core.explain.naming import user_id
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit


def open_scores(scorer: Scorer[Any], user: int, edits: list[Edit], keep: int | None = None) -> np.ndarray:
    """Edit x item, at -inf on what the user has seen, even where an edit removes it. `keep` is spared."""
    return close_taken(scorer.scores_under(user, edits), scorer, user, edits, keep)


def close_taken(scores: np.ndarray, scorer: Scorer[Any], user: int, edits: list[Edit], keep: int | None) -> np.ndarray:
    for row, edit in zip(scores if scorer.model.lists_only else finite(scores), edits, strict=True):
        taken = np.append(scorer.history.seen_by(user), np.array(edit.add_items, dtype=np.int64))
        row[taken[taken != keep]] = -np.inf
    return scores


def recommend(scorer: Scorer[Any], user: int, k: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    scores = open_scores(scorer, user, [edit])[0]
    items = best_items(scores, checked_k(k), scorer.precedence)
    return _table(scorer, [user_id(scorer.data, user)], items[None], scores[items][None])


def top_items(scorer: Scorer[Any], user: int, k: int, edit: Edit = NO_EDIT) -> np.ndarray:
    return best_items(open_scores(scorer, user, [edit])[0], checked_k(k), scorer.precedence)


def ranks_under(scorer: Scorer[Any], user: int, item: int, edits: list[Edit]) -> list[int]:
    """The item's place in the user's list under each edit, were it not taken."""
    return rank_of(open_scores(scorer, user, edits, keep=item), item, scorer.precedence).tolist()


def recommend_all(scorer: Scorer[Any], k: int) -> pd.DataFrame:
    return _table(scorer, list(scorer.data.users), *top_of_each(scorer, np.arange(scorer.data.n_users), k))


def top_of_each(scorer: Scorer[Any], users: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Items and scores, as user x rank. A short list is padded with item -1, at -inf.

    Lists go into arrays made up front: small ones kept from each block stop the heap reusing its scores' memory.
    """
    k = min(checked_k(k), scorer.data.n_items)
    items, scores = np.full((len(users), k), -1), np.full((len(users), k), -np.inf)
    lists = (one for _, block in unseen_scores(scorer, users) for one in best_of_each(block, k, scorer.precedence))
    for row, (top, best) in enumerate(lists):
        items[row, : len(top)], scores[row, : len(top)] = top, best
    return items, scores


def movers(scorer: Scorer[Any], user: int, k: int, edit: Edit, start: Edit = NO_EDIT) -> pd.DataFrame:
    """Every item in the top k before or after the edit, with both ranks and scores. An added item has no `rank`."""
    before, after = open_scores(scorer, user, [start, edit])
    items = pd.unique(
        np.concatenate([best_items(scores, checked_k(k), scorer.precedence) for scores in (after, before)])
    )
    table = pd.DataFrame({"item_id": scorer.data.items.index[items], "title": scorer.data.titles[items]})
    for suffix, scores in (("", after), ("_before", before)):
        table[f"rank{suffix}"] = pd.array([rank_of(scores, item, scorer.precedence) for item in items], dtype="Int64")
        table[f"score{suffix}"] = scores[items]
        table.loc[np.isinf(scores[items]), [f"rank{suffix}", f"score{suffix}"]] = None
    return table


def is_filler(scorer: Scorer[Any], scores: np.ndarray) -> np.ndarray:
    """A score of exactly 0 is a sum over nothing: the model knows nothing, and popularity sets the order."""
    return (scores == 0) & (not scorer.model.lists_only)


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
            "filler": is_filler(scorer, scores[rows, places]),
        }
    )
