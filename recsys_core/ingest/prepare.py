"""The last step of loading, quick enough to repeat as a slider moves: filter, merge repeats and split."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data import splits
from recsys_core.data.dataset import Dataset, Subset, no_dislikes
from recsys_core.data.notes import Note, counted, tallied
from recsys_core.data.options import DEFAULTS, DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest import opinions
from recsys_core.ingest.parse.records import Records, pair_keys

_EVENT_COLUMNS = ["user", "item", "subset", "timestamp", "rating", "weight"]
_DISLIKE_COLUMNS = ["user", "item", "subset", "rating", "timestamp"]


def prepare(records: Records, options: DataOptions = DEFAULTS) -> Dataset:
    split, core = options.split, options.core
    notes = list(records.report.notes)
    events, dislikes = opinions.likes_and_dislikes(records.events, options.min_rating, options.dislike_below, notes)
    if "weight" in events:
        events = opinions.add_amounts(events, notes)
    events = _merge_repeats(events, "subset" in events and split in (None, "given", "none"), notes)
    if core is not None:
        events = _core(events, core, notes)

    users = np.bincount(events["user"], minlength=len(records.users)) > 0
    items = np.bincount(events["item"], minlength=len(records.items)) > 0
    if not core:
        items |= records.listed
        users[dislikes["user"]] = items[dislikes["item"]] = True
    kept = users[dislikes["user"]] & items[dislikes["item"]]
    dislikes, social, links = dislikes[kept], _among(records.social, users), _among(records.links, items)
    orphans = {
        "dislike": (~kept).sum(),
        "listed item": (records.listed & ~items).sum(),
        "listed user": (records.listed_users & ~users).sum(),
        "friendship": len(records.social) - len(social),
        "item link": len(records.links) - len(links),
    }
    if lost := [counted(count, noun) for noun, count in orphans.items() if count]:
        cause = f"With the users and items that the filters dropped went {', '.join(lost)}."
        notes.append(Note(cause, rows=int(sum(orphans.values()))))

    subsets, name, reason = splits.divide(events, split, options.seed)
    dislikes = dislikes.assign(subset=splits.place_dislikes(dislikes, events, subsets, name))
    events, dislikes = (
        table.assign(user=_places(users)[table["user"]], item=_places(items)[table["item"]])
        for table in (events.assign(subset=subsets), dislikes)
    )
    # Data too small for any split can still be inspected, so only a split that was asked for is refused.
    if problem := splits.shortfall(events, name):
        if split is not None:
            raise problem
        notes.append(Note.of(problem))
    notes += _ties(events) + _newcomers(events)

    return Dataset(
        name=records.name,
        users=records.users[users],
        items=records.items[items],
        events=events.filter(_EVENT_COLUMNS).reset_index(drop=True),
        context=records.context.loc[events.index].reset_index(drop=True),
        social=social,
        links=links,
        split=name,
        report=replace(records.report, split_reason=reason, notes=notes, options=options),
        dislikes=dislikes.filter(_DISLIKE_COLUMNS).reset_index(drop=True) if len(dislikes) else no_dislikes(),
        people=None if records.people is None else records.people[users].reset_index(drop=True),
    )


def _merge_repeats(events: pd.DataFrame, by_subset: bool, notes: list[Note]) -> pd.DataFrame:
    ranked = events.sort_values("subset", kind="stable") if by_subset else events
    repeats = pair_keys(ranked).duplicated().sort_index()
    kept = "in its earliest subset" if by_subset else "at its first time"
    notes += tallied(repeats.sum(), "Merged", "repeat", f"of a user and item: a pair counts once, {kept}.")
    return events[~repeats] if repeats.any() else events


def _core(events: pd.DataFrame, core: int, notes: list[Note]) -> pd.DataFrame:
    """Dropping a user can take an item below the bar, and the reverse, so repeat until nothing changes."""
    if core < 0:
        raise HeedError(f"{core} is not a number of events.", "{core} must be 0 or more.")
    rows, users, items = np.arange(len(events)), events["user"].to_numpy(), events["item"].to_numpy()
    while not (kept := (np.bincount(users)[users] >= core) & (np.bincount(items)[items] >= core)).all():
        rows, users, items = rows[kept], users[kept], items[kept]
    if not len(rows):
        raise HeedError(f"Nothing is left: too few users share {counted(core, 'item')}.", "Lower {core}.")
    notes += tallied(len(events) - len(rows), "Dropped", "event", f"of users or items with fewer than {core}.")
    return events.iloc[rows]


def _places(kept: np.ndarray) -> np.ndarray:
    """The new number of each user or item that is kept."""
    return np.cumsum(kept, dtype=np.int64) - 1


def _among(pairs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return _places(kept)[pairs[kept[pairs].all(axis=1)]]


def _ties(events: pd.DataFrame) -> list[Note]:
    if "timestamp" not in events:
        return []
    times = events["timestamp"]
    crowded = events[(times == times.shift(1)) | (times == times.shift(-1))]
    share = crowded.duplicated(["user", "timestamp"], keep=False).sum() / len(events)
    cause = f"{share:.0%} of events share their time with another of the same user. Row order decides."
    return [Note(cause)] if share >= 0.01 else []


def _newcomers(events: pd.DataFrame) -> list[Note]:
    policies = {
        "user": "With no history, they are left out of the test figures.",
        "item": "They stay in the catalogue, and count as held-out items like any other.",
    }
    known = events["subset"].to_numpy() < Subset.TEST
    notes = []
    for noun, policy in policies.items():
        numbers = events[noun].to_numpy()
        if count := np.count_nonzero(np.bincount(numbers)) - np.count_nonzero(np.bincount(numbers[known])):
            notes.append(Note(f"Seen only in test: {counted(int(count), noun)}. {policy}"))
    return notes
