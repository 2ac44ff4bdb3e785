"""Judging a model on held-out events or on later ones, for all users or for a seeded sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.rules import NO_RULES, Rules
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K, METRICS, by_k, share_interval
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.rank.ranking import Reading, rank, read_users
from recsys_core.rank.steering import steered

SUBSETS = {"valid": Subset.VALID, "test": Subset.TEST}
PROTOCOLS = ("full", "sampled")
SAMPLED_NEGATIVES = 100
VALID_USERS = 3000  # judged after each epoch, and for a control. The stored evaluation has them all
MOST_SCORES = 10**9  # users x items: past this, lists are made for a sample of the users
_FEWEST_LISTED = 2000


@dataclass(frozen=True, eq=False)
class Ranks:
    """Where the held-out items came. Every metric derives from this."""

    on: str
    protocol: str
    events: pd.DataFrame  # `user`, `item`, and `rank`, which is 0 past MAX_K
    coverage: list[float]  # by k: the share of the catalogue in anyone's list
    left_out: int  # users with a held-out item and no history

    @cached_property
    def users(self) -> np.ndarray:
        return np.unique(self.events["user"])

    def per_user(self, metric: str) -> np.ndarray:
        """User x k."""
        rows = np.searchsorted(self.users, self.events["user"])
        hits = np.zeros((len(self.users), MAX_K + 1), dtype=bool)
        hits[rows, self.events["rank"]] = True
        return by_k(metric, hits[:, 1:], np.bincount(rows))

    def means(self, ks: Sequence[int]) -> dict[str, float]:
        curves = {metric: self.per_user(metric).mean(0) for metric in METRICS} | {"coverage": np.array(self.coverage)}
        return {f"{metric}@{k}": float(curve[k - 1]) for metric, curve in curves.items() for k in ks}

    def curve(self, metric: str) -> pd.DataFrame:
        """`k`, `mean`, and the `low` and `high` of its interval. Coverage, not being a mean, has none."""
        if metric not in self._curves:  # the bootstrap is slow
            self._curves[metric] = self._curve(metric)
        return self._curves[metric]

    @cached_property
    def _curves(self) -> dict[str, pd.DataFrame]:
        return {}

    def _curve(self, metric: str) -> pd.DataFrame:
        if metric == "coverage":
            mean = np.array(self.coverage)
            low, high = np.full((2, MAX_K), np.nan)
        else:
            values = self.per_user(metric)
            mean = values.mean(0)
            low, high = share_interval(values)
        return pd.DataFrame({"k": np.arange(1, MAX_K + 1), "mean": mean, "low": low, "high": high})


def judged_users(data: Dataset, on: str) -> np.ndarray:
    history = data.train if on == "valid" else data.known
    users = np.flatnonzero((np.diff(data.held_out(SUBSETS[on]).indptr) > 0) & (history.lengths > 0))
    if not len(users):
        raise HeedError(
            f"No user has both a history and a {on} event, so there is nothing to judge.", "Try another {split}."
        )
    return users


def rank_held_out(
    model: Model[Any], on: str, protocol: str = "full", most_users: int | None = None, rules: Rules = NO_RULES
) -> Ranks:
    """Rank for each user with a history and a held-out item, or for a fixed sample of `most_users` of them."""
    for option, value, allowed in (("on", on, SUBSETS), ("protocol", protocol, PROTOCOLS)):
        if value not in allowed:
            raise HeedError(f"Heed does not know {value!r}.", f"{{{option}}} must be {' or '.join(allowed)}.")
    if model.lists_only and (on, protocol) != ("test", "full"):
        raise HeedError(
            "Adopted lists are judged on test alone, against the whole catalogue. They leave out the validation "
            "events, which count as seen, and they give no score to the items that they do not list."
        )
    history = model.data.train if on == "valid" else model.data.known
    return rank_with(steered(model.eval().scorer(history), rules), on, protocol, most_users)


def quick_check(scorer: Scorer[Any]) -> Ranks:
    """On validation, for a fixed sample of the users. The scorer reads the training events."""
    return rank_with(scorer, "valid", "full", VALID_USERS)


def rank_with(scorer: Scorer[Any], on: str, protocol: str = "full", most_users: int | None = None) -> Ranks:
    data = scorer.data
    rng = np.random.default_rng(0)
    held_out = data.held_out(SUBSETS[on])
    users = judged_users(data, on)
    left_out = int(np.count_nonzero(np.diff(held_out.indptr))) - len(users)
    if most_users is not None and len(users) > most_users:
        users = np.sort(rng.choice(users, most_users, replace=False))
    placed = place_events(scorer, held_out, users, rng if protocol == "sampled" else None)
    return Ranks(on, protocol, *placed, left_out)


def place_events(
    scorer: Scorer[Any], held_out: sparse.csr_array, users: np.ndarray, sampling: np.random.Generator | None = None
) -> tuple[pd.DataFrame, list[float]]:
    """The `events` and the `coverage` of these users' `Ranks`."""
    data = scorer.data
    owners, judged = held_out[users].nonzero()
    ranks = np.zeros(len(judged), dtype=np.int64)
    done = 0
    first_listed = np.full(data.n_items, MAX_K + 1)
    for block, reading in read_users(scorer, users):
        rows, items = held_out[users[block]].nonzero()
        if sampling is not None:
            reading = reading.among(_with_a_sample(reading, rows, items, sampling))
        top = rank(reading, MAX_K).items
        listed = top >= 0
        np.minimum.at(first_listed, top[listed], listed.nonzero()[1] + 1)
        matches = top[rows] == items[:, None]
        ranks[done : done + len(rows)] = (matches.argmax(1) + 1) * matches.any(1)
        done += len(rows)
    coverage = np.bincount(first_listed, minlength=MAX_K + 2).cumsum()[1:-1] / data.n_items
    return pd.DataFrame({"user": users[owners], "item": judged, "rank": ranks}), coverage.tolist()


def rank_all_held_out(model: Model[Any], rules: Rules = NO_RULES) -> list[Ranks]:
    """On valid and on test, as far as the model and the events allow."""
    data = model.data
    has_test = data.known.lengths[data.held_out(Subset.TEST).nonzero()[0]].any()
    possible = {"valid": not model.lists_only, "test": has_test}
    return [rank_held_out(model, on, rules=rules) for on, can in possible.items() if can]


def _with_a_sample(reading: Reading, rows: np.ndarray, items: np.ndarray, rng: np.random.Generator) -> Tensor:
    """A mask of the held-out items, and for each user a random `SAMPLED_NEGATIVES` of the others that are open."""
    closed = reading.open_scores().isinf()
    closed[rows, items] = True
    lots = torch.from_numpy(rng.random(closed.shape, dtype=np.float32)).to(closed.device)
    drawn = lots.masked_fill_(closed, -1).topk(min(SAMPLED_NEGATIVES, closed.shape[1])).indices
    allowed = torch.zeros_like(closed).scatter_(1, drawn, True)
    allowed[rows, items] = True
    return allowed


def rank_future(scorer: Scorer[Any], later: pd.DataFrame) -> tuple[Ranks, list[str]]:
    """`later` has `user_id` and `item_id`. The warnings count every event that is not judged like a test event."""
    data = scorer.data
    history = scorer.history
    later = later.drop_duplicates(["user_id", "item_id"], keep="last")
    users = data.users.get_indexer(later["user_id"])
    items = data.items.index.get_indexer(later["item_id"])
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


def at_most(count: int, among: np.ndarray) -> np.ndarray:
    return among if len(among) <= count else np.sort(np.random.default_rng(0).choice(among, count, replace=False))


def to_list(users: np.ndarray, n_items: int) -> np.ndarray:
    """Those of the users whose lists are made."""
    return at_most(max(MOST_SCORES // n_items, _FEWEST_LISTED), users)
