"""Recommendation lists, as stored or under an edit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.ranking import Score, best_items, best_of_each, finite, rank_of, unseen_scores
from recsys_core.explain.naming import user_id
from recsys_core.models.base.contract import Scorer, Shortlister
from recsys_core.models.base.edits import NO_EDIT, Edit

_MANY_PAIRS, _CHECKED_USERS = 10**9, 500
_KEPT = 0.994  # on the checked users, so that 99% holds for all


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
    """Where the lists come from a shortlist, `attrs["note"]` says so."""
    score, note = _shortlist(scorer, checked_k(k))
    table = _table(scorer, list(scorer.data.users), *top_of_each(scorer, np.arange(scorer.data.n_users), k, score))
    table.attrs["note"] = note
    return table


def _shortlist(scorer: Scorer[Any], k: int) -> tuple[Score | None, str]:
    """The shortest that keeps enough of some users' exact lists, if the work is large enough to need one."""
    data = scorer.data
    if not isinstance(scorer, Shortlister) or data.n_users * data.n_items < _MANY_PAIRS:
        return None, ""
    users = np.random.default_rng(0).permutation(data.n_users)[:_CHECKED_USERS]
    exact = top_of_each(scorer, users, k)[0]
    for count in (data.n_items // share for share in (96, 48, 24, 12, 6) if data.n_items // share > k):
        score = partial(scorer.shortlisted, count=count)
        kept = np.mean([np.isin(*lists) for lists in zip(exact, top_of_each(scorer, users, k, score)[0], strict=True)])
        if kept >= _KEPT:
            return score, (
                f"To save time, each list comes from a shortlist of {count:,} items. For {len(users)} random users, "
                f"that kept {kept:.1%} of the exact top {k}. The scores are exact."
            )
    return None, ""


def top_of_each(
    scorer: Scorer[Any], users: np.ndarray, k: int, score: Score | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Items and scores, as user x rank. A short list is padded with item -1, at -inf."""
    k = min(checked_k(k), scorer.data.n_items)
    items, scores = np.full((len(users), k), -1), np.full((len(users), k), -np.inf)
    lists = (
        one for _, block in unseen_scores(scorer, users, score) for one in best_of_each(block, k, scorer.precedence)
    )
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
