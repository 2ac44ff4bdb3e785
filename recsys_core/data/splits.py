"""Which events are train, valid and test. Every function takes events oldest first."""

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.data.notes import quoted
from recsys_core.errors import HeedError

SPLITS = ("given", "temporal", "last", "random", "items", "none")
HELD_OUT_SHARE = 0.1  # for valid, and again for test
TRAIN_SHARE = 1 - 2 * HELD_OUT_SHARE
ENOUGH_USERS = 200  # to judge on, for a temporal split to be the default


def divide(events: pd.DataFrame, split: str | None, seed: int) -> tuple[np.ndarray, str, str]:
    """Each event's subset, the name of the split, and a sentence or two on which it is and why."""
    if split is not None and split not in SPLITS:
        raise HeedError(f"There is no split {quoted(split)}.", f"Give {{split}} one of {', '.join(SPLITS)}.")
    if seed < 0:
        raise HeedError(f"{seed} cannot be a seed.", "{split_seed} must be 0 or more.")
    name, why = _choose(events) if split in (None, "none") else (str(split), "as asked")
    subsets, how = _SPLITTERS[name](events, np.random.default_rng(seed))
    reason = f"Split {name}, {why}: {how}."
    if split == "none":
        return (
            subsets,
            "none",
            f"Split none: training uses every event, once a split has set its length. {reason}",
        )
    return subsets, name, reason


def place_dislikes(dislikes: pd.DataFrame, events: pd.DataFrame, subsets: np.ndarray, split: str) -> np.ndarray:
    """The subset of each dislike, which follows the likes round it. Both tables are indexed by their place in time."""
    if dislikes.empty:
        return np.empty(0, np.int8)
    match _choose(events)[0] if split == "none" else split:
        case "given":
            placed = dislikes["subset"]
        case "temporal":
            likes, others = (table.get("timestamp", table.index).to_numpy() for table in (events, dislikes))
            placed = pd.Series(np.append(Subset.TRAIN, subsets)[np.searchsorted(likes, others, "right")])
        case "last":
            both = pd.concat([events[["user"]].assign(subset=subsets), dislikes[["user"]]]).sort_index()
            placed = both.groupby("user")["subset"].ffill()[dislikes.index]
        case "items":
            placed = dislikes["item"].map(pd.Series(subsets).groupby(events["item"].to_numpy()).first())
        case _:  # a random split claims nothing about time
            return np.zeros(len(dislikes), np.int8)
    return placed.fillna(Subset.TRAIN).to_numpy(dtype=np.int8)


def judged_users(users: np.ndarray, subsets: np.ndarray, subset: Subset) -> int:
    """How many users have both an event in this subset and a history before it."""
    return int(np.isin(pd.unique(users[subsets == subset]), users[subsets < subset]).sum())


def shortfall(events: pd.DataFrame, split: str) -> HeedError | None:
    """The refusal, if these subsets leave nothing to train on or nobody to judge."""
    users, subsets = events["user"].to_numpy(), events["subset"].to_numpy()
    way_out = "Choose another {split}, filter less, or bring users with longer histories."
    if not (subsets == Subset.TRAIN).any():
        return HeedError(f"The split ({split}) leaves nothing in train.", way_out)
    for subset in (Subset.TEST, Subset.VALID):
        if not judged_users(users, subsets, subset):
            return HeedError(f"The split ({split}) leaves nobody to judge in {subset.name.lower()}.", way_out)
    return None


def _choose(events: pd.DataFrame) -> tuple[str, str]:
    if "subset" in events:
        return "given", "because the data has a split column"
    if "timestamp" not in events:
        return "last", "because the data has no times"
    subsets = _time_cut(events["timestamp"].to_numpy())
    users = min(judged_users(events["user"].to_numpy(), subsets, subset) for subset in (Subset.VALID, Subset.TEST))
    if users >= ENOUGH_USERS:
        return "temporal", f"because a cut in time leaves at least {users:,} users to judge"
    return (
        "last",
        f"because a cut in time would leave only {users} of the {ENOUGH_USERS} users needed to judge",
    )


def _given(events: pd.DataFrame, _: np.random.Generator) -> tuple[np.ndarray, str]:
    if "subset" not in events:
        raise HeedError("A given split needs a split column of train, valid and test.", "Add one, or change {split}.")
    subsets = events["subset"].to_numpy(copy=True)
    if (subsets == Subset.VALID).any():
        return subsets, "the column says which events are train, valid and test"
    train = np.flatnonzero(subsets == Subset.TRAIN)
    later, total = _places(events["user"].to_numpy()[train])
    subsets[train[(later == 0) & (total > 1)]] = Subset.VALID
    return subsets, "the column has no valid rows, so each user's last train event is valid"


def _temporal(events: pd.DataFrame, _: np.random.Generator) -> tuple[np.ndarray, str]:
    if "timestamp" not in events:
        return _time_cut(np.arange(len(events))), "with no times, the last rows are test and those before valid"
    subsets = _time_cut(events["timestamp"].to_numpy())
    starts = events["timestamp"].groupby(subsets).first()
    return subsets, ", ".join(
        f"{Subset(subset).name.lower()} from {at:%Y-%m-%d %H:%M}" for subset, at in starts.items()
    )


def _last(events: pd.DataFrame, _: np.random.Generator) -> tuple[np.ndarray, str]:
    later, total = _places(events["user"].to_numpy())
    how = "each user's last event is test and the one before is valid, for users with three or more"
    return _tail(later, np.where(total >= 3, 1, 0)), how


def _random(events: pd.DataFrame, random: np.random.Generator) -> tuple[np.ndarray, str]:
    order = random.permutation(len(events))
    later, total = _places(events["user"].to_numpy()[order])
    subsets = np.empty(len(events), np.int8)
    subsets[order] = _tail(later, _held_out(total))
    return subsets, f"a random {HELD_OUT_SHARE:.0%} of each user's events are test, and as many valid"


def _items(events: pd.DataFrame, random: np.random.Generator) -> tuple[np.ndarray, str]:
    codes, items = pd.factorize(events["item"], sort=True)
    subsets = _tail(random.permutation(len(items)), _held_out(np.array(len(items))))
    return subsets[codes], f"a random {HELD_OUT_SHARE:.0%} of the items are test, and as many valid"


def _time_cut(times: np.ndarray) -> np.ndarray:
    """Cut where the time changes, as near as possible to the wanted shares."""
    subsets = np.zeros(len(times), np.int8)
    changes = np.flatnonzero(times[1:] != times[:-1]) + 1
    if len(changes) >= 2:
        test = 1 + np.abs(changes[1:] - (1 - HELD_OUT_SHARE) * len(times)).argmin()
        valid = np.abs(changes[:test] - TRAIN_SHARE * len(times)).argmin()
        subsets[changes[valid] :] = Subset.VALID
        subsets[changes[test] :] = Subset.TEST
    return subsets


def _places(users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each event, how many of its user's events come later, and how many there are in all."""
    later = pd.Series(users).groupby(users).cumcount(ascending=False).to_numpy()
    return later, np.bincount(users)[users]


def _held_out(total: np.ndarray) -> np.ndarray:
    return np.where(total >= 3, np.maximum(1, np.round(total * HELD_OUT_SHARE)), 0)


def _tail(later: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The last `size` are test, and the `size` before them valid."""
    return np.select([later < size, later < 2 * size], [Subset.TEST, Subset.VALID], Subset.TRAIN).astype(np.int8)


_SPLITTERS = {"given": _given, "temporal": _temporal, "last": _last, "random": _random, "items": _items}
