"""Recommendation lists, as stored or under an edit, and what any rules did to them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.notes import counted
from recsys_core.data.rules import Steering
from recsys_core.explain.naming import listing, user_id
from recsys_core.models.base.contract import Scorer, Shortlister
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import Lists, Score, checked_k, rank, rank_of, rank_users, read
from recsys_core.rank.reordering import gave_way
from recsys_core.rank.steering import under

_MANY_PAIRS = 10**9
_CHECKED_USERS = 500
_KEPT = 0.994  # on the checked users, so that 99% holds for all


def recommend(scorer: Scorer[Any], user: int, k: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    return _table(scorer, [user_id(scorer.data, user)], rank(read(scorer, user, [edit]), k))


def top_items(scorer: Scorer[Any], user: int, k: int, edit: Edit = NO_EDIT) -> np.ndarray:
    return rank(read(scorer, user, [edit]), k).of(0)


def ranks_under(scorer: Scorer[Any], user: int, item: int, edits: list[Edit]) -> list[int]:
    """The item's place in the user's list under each edit, were it not taken."""
    return rank_of(read(scorer, user, edits), [item])[:, 0].tolist()


def recommend_all(scorer: Scorer[Any], k: int) -> pd.DataFrame:
    """Where the lists come from a shortlist, `attrs["note"]` says so."""
    score, note = _shortlist(scorer, checked_k(k))
    lists = rank_users(scorer, np.arange(scorer.data.n_users), k, score)
    table = _table(scorer, list(scorer.data.users), lists)
    table.attrs["note"] = note
    return table


def _shortlist(scorer: Scorer[Any], k: int) -> tuple[Score | None, str]:
    """The shortest that keeps enough of some users' exact lists, if the work is large enough to need one."""
    data = scorer.data
    if not isinstance(scorer, Shortlister) or data.n_users * data.n_items < _MANY_PAIRS:
        return None, ""
    users = np.random.default_rng(0).permutation(data.n_users)[:_CHECKED_USERS]
    exact = rank_users(scorer, users, k).items
    for count in (data.n_items // share for share in (96, 48, 24, 12, 6) if data.n_items // share > k):
        score = partial(scorer.shortlisted, count=count)
        kept = np.mean(
            [np.isin(*lists) for lists in zip(exact, rank_users(scorer, users, k, score).items, strict=True)]
        )
        if kept >= _KEPT:
            return score, (
                f"To save time, each list comes from a shortlist of {count:,} items. For {len(users)} random users, "
                f"that kept {kept:.1%} of the exact top {k}. The scores are exact."
            )
    return None, ""


def movers(scorer: Scorer[Any], user: int, k: int, edit: Edit, start: Edit = NO_EDIT) -> pd.DataFrame:
    """Every item in the top k before or after the edit, with both ranks and scores. An added item has no `rank`."""
    reading = read(scorer, user, [edit, start])
    lists = rank(reading, k)
    items = pd.unique(np.concatenate([lists.of(0), lists.of(1)]))
    table = pd.DataFrame({"item_id": scorer.data.items.index[items], "title": scorer.data.titles[items]})
    both = zip(("", "_before"), rank_of(reading, items), to_numpy(reading.open_scores()[:, items]), strict=True)
    for suffix, ranks, scores in both:
        table[f"rank{suffix}"] = pd.array(ranks, dtype="Int64")
        table[f"score{suffix}"] = scores
        table.loc[np.isinf(scores), [f"rank{suffix}", f"score{suffix}"]] = None
    return table


def with_hits(table: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """`hit` marks an item that the user went on to take in the test period."""
    test = data.events[data.events["subset"] == Subset.TEST]
    taken = pd.MultiIndex.from_arrays([data.users[test["user"]], data.items.index[test["item"]]])
    return table.assign(hit=pd.MultiIndex.from_frame(table[["user_id", "item_id"]]).isin(taken))


def is_filler(scorer: Scorer[Any], scores: np.ndarray) -> np.ndarray:
    """A score of exactly 0 is a sum over nothing: the model knows nothing, and popularity sets the order."""
    return (scores == 0) & (not scorer.model.lists_only)


def _table(scorer: Scorer[Any], users: list[Any], lists: Lists) -> pd.DataFrame:
    items, scores = lists
    rows, places = np.nonzero(scores > -np.inf)
    listed = items[rows, places]
    steering = scorer.steering or Steering()
    own = scores[rows, places] - sum(added[listed].astype(np.float32) for added in steering.offsets.values())
    table = pd.DataFrame(
        {
            "user_id": np.array(users, dtype=object)[rows],
            "item_id": scorer.data.items.index[listed],
            "rank": places + 1,
            "score": scores[rows, places].astype(float),
            "title": scorer.data.titles[listed],
            "filler": is_filler(scorer, own),
        }
    )
    table.attrs["gave_way"] = giving_way(gave_way(items, steering))
    return table


def rule_parts(scorer: Scorer[Any], items: list[int]) -> dict[str, np.ndarray]:
    """The parts that rules add to these items' scores."""
    offsets = scorer.steering.offsets if scorer.steering else {}
    return {f"rule: {name}": added[items] for name, added in offsets.items() if added[items].any()}


def by_rules(scorer: Scorer[Any], user: int, item: int, edit: Edit) -> str:
    """The rules that bar the item, or else those without which it would stand elsewhere. "" if none does either."""
    if (steering := scorer.steering) is None:
        return ""
    if barring := [name for name, barred in steering.bars.items() if barred[item]]:
        return f"No list shows “{scorer.data.titles[item]}”, by {_named(barring)}."
    reading = read(scorer, user, [edit])

    def place(ranker: Scorer[Any]) -> int:
        return int(rank_of(replace(reading, scorer=ranker), [item])[0, 0])

    before, after = place(scorer.unsteered), place(scorer)
    if before == after:
        return ""
    moving = [name for name in steering.names if place(under(scorer, steering.without(name))) != after]
    move = f"from {_ordinal(before)} to {_ordinal(after)}"
    return f"“{scorer.data.titles[item]}” went {move}, by {_named(moving or steering.names)}."


def giving_way(broken: Mapping[str, int]) -> list[str]:
    return [
        f"The rule “{name}” gave way in {counted(count, 'list')}, where it could not be met."
        for name, count in broken.items()
    ]


def _named(names: list[str]) -> str:
    noun = "rules" if len(names) > 1 else "rule"
    return f"the {noun} {listing([f'“{name}”' for name in names])}"


def _ordinal(place: int) -> str:
    ending = "th" if 10 < place % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place:,}{ending}"
