"""Which items fill the lists. A slot is one place in one user's top k; lists are user x rank, padded with -1."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.insight.results import RECEIPT, Result, Rows
from recsys_core.insight.segments import labelled
from recsys_core.rank.steering import tastes

BANDS = (1, 5, 20, 50, 100)  # per cent of the catalogue, most popular first. The first is the head
_NAMED = 10
_GROUPS = Rows(column=str, value=str, items=int, events=float, slots=float)  # the last two are shares of all


class Spread(Result):
    """How one system's slots are spread over the catalogue."""

    shown: int
    never_shown: int
    gini: float  # of slots over all items: 0 if each has as many, and near 1 if one has them all
    head_slots: float
    novelty: float  # the mean over slots of -log2 of the share of users who took the item, in bits
    similarity: float  # the share of a list that two different users have in common, over all pairs
    variety: float | None = None  # how unlike two items of a list are, by who takes them. Earlier reports have none
    popular: float  # the share of slots whose item is also among the k most popular that the user has not seen


class Exposure(Spread):
    users: int  # whose lists were counted
    sampled: bool
    slots: int
    head_items: int
    head_events: float
    events_gini: float
    events_novelty: float
    baseline: Spread
    bands: Annotated[pd.DataFrame, Rows(first=int, last=int, events=float, slots=float, baseline=float)]
    over_exposed: Annotated[pd.DataFrame, Rows(title=str, lists=int, events=int, expected=float, **RECEIPT)]
    popular_never_shown: Annotated[pd.DataFrame, Rows(title=str, events=int, place=int, **RECEIPT)]
    # Every value of the item columns that were asked for. The one that is shown least for its events comes first.
    groups: Annotated[pd.DataFrame, _GROUPS] = Field(default=[], validate_default=True)


def exposure(
    data: Dataset,
    users: np.ndarray,
    lists: np.ndarray,
    baseline: np.ndarray,
    most_popular: np.ndarray,
    by: Sequence[str] = (),
) -> Exposure:
    """From the same users' lists by the run, by its baseline and by popularity."""
    events = data.train.popularity
    slots = slots_of(lists, data.n_items)
    order = _by_popularity(data)
    ends = np.unique([-(-data.n_items * percent // 100) for percent in BANDS])
    starts = np.append(0, ends[:-1])
    counted = {"events": events, "slots": slots, "baseline": slots_of(baseline, data.n_items)}
    bands = pd.DataFrame({name: np.add.reduceat(_shares(one)[order], starts) for name, one in counted.items()})

    expected = _shares(events) * slots.sum()
    over = np.argsort(expected - slots, kind="stable")[:_NAMED]
    over = over[slots[over] >= expected[over] + 1]
    hidden = np.flatnonzero((slots[order] == 0) & (events[order] > 0))[:_NAMED]
    return Exposure(
        **dict(_spread(data, lists, most_popular)),
        users=len(users),
        sampled=len(users) < data.n_users,
        slots=slots.sum(),
        head_items=ends[0],
        head_events=bands["events"].iloc[0],
        events_gini=gini(events),
        events_novelty=_novelty(data, events),
        baseline=_spread(data, baseline, most_popular),
        bands=bands.assign(first=starts + 1, last=ends),
        over_exposed=_named(data, over, [users[highest_in(lists, item)] for item in over]).assign(
            lists=slots[over], expected=expected[over]
        ),
        popular_never_shown=_named(data, order[hidden], [_passed_over(data, item) for item in order[hidden]]).assign(
            place=hidden + 1
        ),
        groups=_by_value(data, by, slots),
    )


def _by_value(data: Dataset, by: Sequence[str], slots: np.ndarray) -> pd.DataFrame:
    """They are ordered by shortfall over spread, so that neither a huge value nor a tiny one leads by size alone."""
    each = pd.DataFrame({"items": 1, "events": _shares(data.train.popularity), "slots": _shares(slots)})
    values = {column: labelled(data.attributes[column]) for column in by if column in data.attributes}
    if not values:
        return pd.DataFrame(columns=list(_GROUPS.columns))
    sums = {column: each.loc[found.index].groupby(found.to_numpy()).sum() for column, found in values.items()}
    table = pd.concat(sums, names=["column", "value"]).reset_index()
    return table.iloc[np.argsort(np.sqrt(table["slots"]) - np.sqrt(table["events"]), kind="stable")]


def slots_of(lists: np.ndarray, n_items: int) -> np.ndarray:
    return np.bincount(lists[lists >= 0], minlength=n_items)


def also_in(lists: np.ndarray, others: np.ndarray) -> np.ndarray:
    """User x rank: whether the slot's item is in the same user's other list."""
    stride = max(lists.max(initial=0), others.max(initial=0)) + 2
    rows = stride * np.arange(len(lists))[:, None]
    return np.isin(lists + rows, others + rows) & (lists >= 0)


def highest_in(lists: np.ndarray, item: int) -> int:
    """The row of the list in which the item stands highest."""
    return int(np.argmax(np.equal(lists.T, item)) % len(lists))


def variety_of(lists: np.ndarray, data: Dataset) -> np.ndarray:
    """For each list, 1 less the mean likeness of its pairs of items. It is 0 for a list with no pair."""
    counts = (lists >= 0).sum(1)
    vectors = tastes(data)[lists] * (lists >= 0)[..., None]
    likeness = np.square(vectors.sum(1)).sum(1) - np.square(vectors).sum((1, 2))
    return np.where(counts > 1, 1 - likeness / (counts * (counts - 1)).clip(min=1), 0)


def head_of(data: Dataset) -> np.ndarray:
    return _by_popularity(data)[: -(-data.n_items * BANDS[0] // 100)]


def gini(counts: np.ndarray) -> float:
    return float(_shares(np.sort(counts)) @ (2 * np.arange(len(counts)) + 1 - len(counts)) / len(counts))


def _spread(data: Dataset, lists: np.ndarray, most_popular: np.ndarray) -> Spread:
    slots = slots_of(lists, data.n_items)
    listed = int((lists[:, 0] >= 0).sum())
    total = max(slots.sum(), 1)
    head = head_of(data)
    return Spread(
        shown=int(np.count_nonzero(slots)),
        never_shown=int((slots == 0).sum()),
        gini=gini(slots),
        head_slots=slots[head].sum() / total,
        novelty=_novelty(data, slots),
        similarity=(slots * (slots - 1)).sum() / (total * max(listed - 1, 1)),
        variety=variety_of(lists, data).sum() / max(listed, 1),
        popular=also_in(lists, most_popular).sum() / total,
    )


def _novelty(data: Dataset, counts: np.ndarray) -> float:
    """An item that nobody took counts as taken once."""
    return float(_shares(counts) @ np.log2(data.n_users / data.train.popularity.clip(1)))


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / max(counts.sum(), 1)


def _by_popularity(data: Dataset) -> np.ndarray:
    return np.argsort(-data.train.popularity, kind="stable")


def _passed_over(data: Dataset, item: int) -> int:
    """A user to ask "why not?" for: one who went on to take the item, or else one who could have been shown it."""
    later = data.events["user"][(data.events["item"] == item) & (data.events["subset"] == Subset.TEST)]
    could = (data.known.lengths > 0) & (data.known.seen[:, [item]].toarray()[:, 0] == 0)
    return int(next((user for user in later if could[user]), could.argmax()))


def _named(data: Dataset, items: np.ndarray, users: list[Any]) -> pd.DataFrame:
    ids = {"user_id": data.users[np.array(users, dtype=int)], "item_id": data.items.index[items]}
    return pd.DataFrame({"title": data.titles[items], "events": data.train.popularity[items], **ids})
