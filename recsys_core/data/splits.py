"""Which rows are train, valid and test.

Rows come oldest first, before any is merged or cancelled. A split looks only at who took what, and when: at the first
row of each user and item. So no repeat, rating, amount or return can move it. Where repeats are kept, each counts as a
first row does.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.data.notes import quoted
from recsys_core.errors import HeedError

SPLITS = ("given", "temporal", "last", "last-event", "random", "items", "none")
HELD_OUT_SHARE = 0.1  # for valid, and again for test
ENOUGH_USERS = 200  # to judge on, for a temporal split to be the default
_BEFORE_ALL = np.iinfo(np.int64).min
_AFTER_ALL = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Log:
    rows: pd.DataFrame  # `user`, `item`, `pair`; and `timestamp`, `order` and `subset` if known
    counted: np.ndarray  # the rows that have a say in the split. The others only fall on some side of it
    repeats: bool = False  # whether a pair's later rows are events of their own

    @cached_property
    def occasions(self) -> np.ndarray:
        """Rows with one number make one event: those of a pair or, if repeats are kept, of a pair at one moment."""
        if not self.repeats:
            return self.column("pair")
        moment = self.rows.columns.intersection(["timestamp", "order", "subset"]).tolist()
        if moment in ([], ["subset"]):
            return np.arange(len(self.rows))
        return self.rows.groupby(["pair", *moment], sort=False).ngroup().to_numpy()

    @cached_property
    def firsts(self) -> np.ndarray:
        return first_rows(self.occasions, self.counted)

    @cached_property
    def times(self) -> np.ndarray:
        return self.column("timestamp").view(np.int64) if "timestamp" in self.rows else np.arange(len(self.rows))

    @cached_property
    def moments(self) -> np.ndarray:
        """The times, with each line of an order at the time of its first. A repeat or a return keeps its own."""
        if "order" not in self.rows:
            return self.times
        starts = pd.Series(self.times).groupby([self.column("user"), self.column("order")]).transform("min")
        return np.where(self.firsts & (self.column("order") >= 0), starts, self.times)

    def column(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy()


def first_rows(pairs: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether each row is the first of its pair, of those that a mask holds."""
    rows = np.flatnonzero(among)
    first = np.full(pairs.max() + 1, len(pairs))
    np.minimum.at(first, pairs[rows], rows)
    found = np.zeros(len(pairs) + 1, bool)
    found[first] = True
    return found[:-1]


def divide(log: Log, split: str | None, seed: int) -> tuple[np.ndarray, str, str]:
    """Each row's subset, the name of the split, and a sentence or two on which it is and why."""
    if split is not None and split not in SPLITS:
        raise HeedError(f"There is no split {quoted(split)}.", f"Give {{split}} one of {', '.join(SPLITS)}.")
    if seed < 0:
        raise HeedError(f"{seed} cannot be a seed.", "{split_seed} must be 0 or more.")
    name, why = _choose(log) if split in (None, "none") else (str(split), "as asked")
    subsets, how = _SPLITTERS[name](log, np.random.default_rng(seed))
    reason = f"Split {name}, {why}: {how}."
    if split == "none":
        return subsets, "none", f"Split none: training uses every event, once a split has set its length. {reason}"
    return subsets, name, reason


def judged_users(users: np.ndarray, subsets: np.ndarray, subset: Subset) -> int:
    """How many users have both an event in this subset and a history before it."""
    return int(np.isin(pd.unique(users[subsets == subset]), users[subsets < subset]).sum())


def shortfall(events: pd.DataFrame, split: str) -> HeedError | None:
    """The refusal, if these subsets leave nothing to train on or nobody to judge."""
    users, subsets = events["user"].to_numpy(), events["subset"].to_numpy()
    way_out = "Choose another {split}, filter less, or bring users with longer histories."
    if split == "last":
        way_out += " To hold out single events, even from one order, use {split:last-event}."
    if not (subsets == Subset.TRAIN).any():
        return HeedError(f"The split ({split}) leaves nothing in train.", way_out)
    for subset in (Subset.TEST, Subset.VALID):
        if not judged_users(users, subsets, subset):
            return HeedError(f"The split ({split}) leaves nobody to judge in {subset.name.lower()}.", way_out)
    return None


def _choose(log: Log) -> tuple[str, str]:
    if "subset" in log.rows:
        return "given", "because the data has a split column"
    if "timestamp" not in log.rows:
        return "last", "because the data has no times"
    users = log.column("user")[log.firsts]
    subsets = _time_cut(log)[log.firsts]
    judged = min(judged_users(users, subsets, subset) for subset in (Subset.VALID, Subset.TEST))
    if judged >= ENOUGH_USERS:
        return "temporal", f"because a cut in time leaves at least {judged:,} users to judge"
    return "last", f"because a cut in time would leave only {judged} of the {ENOUGH_USERS} users needed to judge"


def _given(log: Log, _: np.random.Generator) -> tuple[np.ndarray, str]:
    if "subset" not in log.rows:
        raise HeedError("A given split needs a split column of train, valid and test.", "Add one, or change {split}.")
    subsets = log.column("subset").copy()
    if (subsets[log.counted] == Subset.VALID).any():
        return subsets, "the column says which events are train, valid and test"
    train = subsets == Subset.TRAIN
    firsts = first_rows(log.occasions, train & log.counted)
    subsets[train] = _last_moments(log.column("user"), log.moments, firsts, 1)[train]
    return subsets, "the column has no valid rows, so each user's last moment in train is valid"


def _temporal(log: Log, _: np.random.Generator) -> tuple[np.ndarray, str]:
    subsets = _time_cut(log)
    if "timestamp" not in log.rows:
        return subsets, "with no times, the last rows are test and those before valid"
    starts = log.rows["timestamp"][log.firsts].groupby(subsets[log.firsts]).first()
    said = (f"{Subset(subset).name.lower()} from {at:%Y-%m-%d %H:%M}" for subset, at in starts.items())
    return subsets, ", ".join(said)


def _last(log: Log, _: np.random.Generator) -> tuple[np.ndarray, str]:
    how = "each user's last order or moment is test and the one before is valid, for users with three or more"
    return _last_moments(log.column("user"), log.moments, log.firsts, 2), how


def _last_event(log: Log, _: np.random.Generator) -> tuple[np.ndarray, str]:
    how = "each user's last event is test and the one before is valid, for users with three or more"
    return _last_moments(log.column("user"), np.arange(len(log.rows)), log.firsts, 2), how


def _random(log: Log, random: np.random.Generator) -> tuple[np.ndarray, str]:
    shuffled = random.permutation(np.flatnonzero(log.firsts))
    users = log.column("user")[shuffled]
    pairs = log.occasions
    later = pd.Series(users).groupby(users).cumcount(ascending=False).to_numpy()
    of_pairs = np.zeros(pairs.max() + 1, np.int8)
    of_pairs[pairs[shuffled]] = _tail(later, np.bincount(users)[users])
    return of_pairs[pairs], f"a random {HELD_OUT_SHARE:.0%} of each user's events are test, and as many valid"


def _items(log: Log, random: np.random.Generator) -> tuple[np.ndarray, str]:
    items = log.column("item")
    taken = np.unique(items[log.firsts])
    of_items = np.zeros(items.max() + 1, np.int8)
    of_items[taken] = _tail(random.permutation(len(taken)), np.array(len(taken)))
    return of_items[items], f"a random {HELD_OUT_SHARE:.0%} of the items are test, and as many valid"


def _time_cut(log: Log) -> np.ndarray:
    """Cut where the time changes, as near as possible to the wanted shares."""
    times = log.times[log.firsts]
    changes = np.flatnonzero(times[1:] != times[:-1]) + 1
    if len(changes) < 2:
        return np.zeros(len(log.rows), np.int8)
    test = 1 + np.abs(changes[1:] - (1 - HELD_OUT_SHARE) * len(times)).argmin()
    valid = np.abs(changes[:test] - (1 - 2 * HELD_OUT_SHARE) * len(times)).argmin()
    return np.searchsorted(times[changes[[valid, test]]], log.times, "right").astype(np.int8)


def _last_moments(users: np.ndarray, moments: np.ndarray, firsts: np.ndarray, count: int) -> np.ndarray:
    """How many of its user's last `count` moments each row has reached. It is 0 for a user who has no earlier one."""
    start = np.full(users.max() + 1, _AFTER_ALL)
    starts = []
    for _ in range(count + 1):
        earlier = firsts & (moments < start[users])
        start = np.full(len(start), _BEFORE_ALL)
        np.maximum.at(start, users[earlier], moments[earlier])
        starts.append(start)
    reached = sum(moments >= start[users] for start in starts[:-1])
    return np.where(starts[-1][users] > _BEFORE_ALL, reached, 0).astype(np.int8)


def _tail(later: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The last tenth are test, and the tenth before them valid. `later` counts those that come after each."""
    size = np.where(total >= 3, np.maximum(1, np.round(total * HELD_OUT_SHARE)), 0)
    return np.select([later < size, later < 2 * size], [Subset.TEST, Subset.VALID], Subset.TRAIN)


_SPLITTERS = {
    "given": _given,
    "temporal": _temporal,
    "last": _last,
    "last-event": _last_event,
    "random": _random,
    "items": _items,
}
