"""The last step of loading, quick enough to repeat as a slider moves: filter, merge repeats and split."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data import splits
from recsys_core.data.dataset import Dataset, Subset, no_dislikes
from recsys_core.data.parse.records import Records, counted, pair_keys
from recsys_core.errors import HeedError

_DISLIKE_COLUMNS = ["user", "item", "subset", "rating", "timestamp"]


def prepare(
    records: Records,
    *,
    split: str | None = None,
    seed: int = 0,
    min_rating: float | None = None,
    dislike_below: float | None = None,
    core: int | None = None,
) -> Dataset:
    warnings = list(records.report.warnings)
    events, dislikes = _part_dislikes(records.events, dislike_below, warnings)
    events = _liked(events, min_rating, dislike_below, warnings)
    if "weight" in events:
        events = _add_amounts(events, warnings)
    events = _merge_repeats(events, "subset" in events and split in (None, "given", "none"), warnings)
    if core is not None:
        events = _core(events, core, warnings)

    users = np.bincount(events["user"], minlength=len(records.users)) > 0
    items = np.bincount(events["item"], minlength=len(records.items)) > 0
    if core:
        dislikes = _dislikes_among(dislikes, users, items, warnings)
    else:
        items |= records.listed
        users[dislikes["user"]] = items[dislikes["item"]] = True
    subsets, name, reason = splits.divide(events, split, seed)
    dislikes = dislikes.assign(subset=splits.place_dislikes(dislikes, events, subsets, name))
    events, dislikes = (
        table.assign(user=_places(users)[table["user"]], item=_places(items)[table["item"]])
        for table in (events.assign(subset=subsets), dislikes)
    )
    # Data too small for any split can still be inspected, so only a split that was asked for is refused.
    if problem := splits.shortfall(events, name):
        if split is not None:
            raise HeedError(problem)
        warnings.append(problem)
    warnings += _ties(events) + _newcomers(events)

    return Dataset(
        name=records.name,
        users=records.users[users],
        items=records.items[items],
        events=events.filter(["user", "item", "subset", "timestamp", "rating", "weight"]).reset_index(drop=True),
        dislikes=dislikes.filter(_DISLIKE_COLUMNS).reset_index(drop=True) if len(dislikes) else no_dislikes(),
        people=None if records.people is None else records.people[users].reset_index(drop=True),
        context=records.context.loc[events.index].reset_index(drop=True),
        social=_among(records.social, users),
        links=_among(records.links, items),
        split=name,
        report=replace(records.report, split_reason=reason, warnings=warnings),
    )


def _part_dislikes(rows: pd.DataFrame, below: float | None, warnings: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The likes and the dislikes. People change their minds, so a pair is whichever its latest rating says."""
    if below is None:
        return rows, rows[:0]
    if "rating" not in rows:
        raise HeedError("Dislikes need a rating column.", "Choose one with {column:rating=HEADER}.")
    keys, low = pair_keys(rows), rows["rating"] < below
    latest = ~keys[rows["rating"].notna()].duplicated(keep="last").reindex(rows.index, fill_value=True)
    dislikes = rows[latest & low]
    likes = rows[~low & ~keys.isin(keys[dislikes.index])]
    if likes.empty:
        raise HeedError(f"Nothing is left to learn from: every rating is below {below:g}.", "Lower {dislike_below}.")
    warnings.append(
        f"Set aside {counted(len(dislikes), 'row')} rated below {below:g} as dislikes, "
        "which are not learned from, judged or recommended back."
    )
    if merged := len(rows) - len(likes) - len(dislikes):
        warnings.append(f"Merged {counted(merged, 'row')} of pairs that were once disliked: the latest rating decides.")
    return likes, dislikes


def _dislikes_among(dislikes: pd.DataFrame, users: np.ndarray, items: np.ndarray, warnings: list[str]) -> pd.DataFrame:
    kept = users[dislikes["user"]] & items[dislikes["item"]]
    if not kept.all():
        warnings.append(f"Dropped {counted((~kept).sum(), 'dislike')} of users or items with too few likes.")
    return dislikes[kept]


def _add_amounts(events: pd.DataFrame, warnings: list[str]) -> pd.DataFrame:
    """Give each row its pair's total. A return cancels a purchase, and is never the event itself."""
    if blank := events["weight"].isna().sum():
        warnings.append(f"An empty weight counts as 1, in {counted(blank, 'row')}.")
    amounts, keys = events["weight"].fillna(1.0), pair_keys(events)
    totals = amounts.groupby(keys).transform("sum").clip(upper=np.finfo(float).max / 2)
    cancelled = ~(totals > 1e-9 * amounts.abs().groupby(keys).transform("max"))  # 0.1 + 0.2 - 0.3 is not quite 0
    if cancelled.all():
        raise HeedError("Nothing is left: no weight is above zero.", "Check {column:weight=HEADER}.")
    if cancelled.any():
        warnings.append(f"Dropped {counted(cancelled.sum(), 'row')} of pairs whose weights add up to zero or less.")
    if (returns := ~cancelled & (amounts <= 0)).any():
        warnings.append(
            f"Merged {counted(returns.sum(), 'row')} with a weight of zero or less into their pair's total."
        )
    return events.assign(weight=totals)[~cancelled & ~returns]


def _liked(
    events: pd.DataFrame, min_rating: float | None, dislike_below: float | None, warnings: list[str]
) -> pd.DataFrame:
    if "rating" not in events:
        if min_rating is not None:
            raise HeedError("--min-rating needs a rating column. Choose one with --column rating=HEADER.")
        return events
    span = f"from {events['rating'].min():g} to {events['rating'].max():g}"
    if min_rating is None:
        if dislike_below is None:
            warnings.append(f"Every row counts as a like, whatever its rating ({span}), unless --min-rating is set.")
        return events
    liked = events[events["rating"] >= min_rating]
    if liked.empty:
        raise HeedError(f"Nothing is left after --min-rating {min_rating:g}: ratings run {span}. Lower it.")
    if dropped := len(events) - len(liked):
        warnings.append(f"--min-rating {min_rating:g} dropped {counted(dropped, 'row')}.")
    return liked


def _merge_repeats(events: pd.DataFrame, by_subset: bool, warnings: list[str]) -> pd.DataFrame:
    ranked = events.sort_values("subset", kind="stable") if by_subset else events
    repeats = pair_keys(ranked).duplicated().sort_index()
    if not repeats.any():
        return events
    kept = "in its earliest subset" if by_subset else "at its first time"
    warnings.append(f"Merged {counted(repeats.sum(), 'repeat')} of a user and item: a pair counts once, {kept}.")
    return events[~repeats]


def _core(events: pd.DataFrame, core: int, warnings: list[str]) -> pd.DataFrame:
    """Dropping a user can take an item below the bar, and the reverse, so repeat until nothing changes."""
    if core < 0:
        raise HeedError(f"--core must be 0 or more, not {core}.")
    rows, users, items = np.arange(len(events)), events["user"].to_numpy(), events["item"].to_numpy()
    while not (kept := (np.bincount(users)[users] >= core) & (np.bincount(items)[items] >= core)).all():
        rows, users, items = rows[kept], users[kept], items[kept]
    if not len(rows):
        raise HeedError(f"Nothing is left after --core {core}: too few users share that many items. Lower it.")
    if dropped := len(events) - len(rows):
        warnings.append(f"--core {core} dropped {counted(dropped, 'event')}.")
    return events.iloc[rows]


def _places(kept: np.ndarray) -> np.ndarray:
    """The new number of each user or item that is kept."""
    return np.cumsum(kept, dtype=np.int64) - 1


def _among(pairs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return _places(kept)[pairs[kept[pairs].all(axis=1)]]


def _ties(events: pd.DataFrame) -> list[str]:
    if "timestamp" not in events:
        return []
    times = events["timestamp"]
    crowded = events[(times == times.shift(1)) | (times == times.shift(-1))]
    share = crowded.duplicated(["user", "timestamp"], keep=False).sum() / len(events)
    message = f"{share:.0%} of events share their time with another of the same user. Row order decides."
    return [message] if share >= 0.01 else []


def _newcomers(events: pd.DataFrame) -> list[str]:
    policies = {
        "user": "With no history, they are left out of the test figures.",
        "item": "They stay in the catalogue, and count as held-out items like any other.",
    }
    known = events["subset"].to_numpy() < Subset.TEST
    return [
        f"Seen only in test: {counted(count, noun)}. {policy}"
        for noun, policy in policies.items()
        if (count := events[noun].nunique() - events[noun][known].nunique())
    ]
