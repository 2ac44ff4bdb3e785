"""From files or DataFrames to a `Dataset`, in three steps that a page can also take one at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data import splits
from recsys_core.data.dataset import Dataset, Subset, no_dislikes
from recsys_core.data.notes import NOT_USED, FileUse, Note, counted, tallied
from recsys_core.data.options import DEFAULTS, DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest import opinions
from recsys_core.ingest.parse.details import with_details, with_tags
from recsys_core.ingest.records import Records, interpret
from recsys_core.ingest.sources import Input, Inputs, read_source


def load_data(
    source: Inputs,
    *,
    items: Input | None = None,
    users: Input | None = None,
    social: Input | None = None,
    item_links: Input | None = None,
    name: str | None = None,
    **options: Any,
) -> Dataset:
    """Read, check, filter and split a dataset. Its `report` says what Heed made of the files.

    Args:
        source: A folder of tables or in a known format, a zip of one, an interactions file or DataFrame,
            a list of files, or "sample".
        items: The items table, as a file or DataFrame. It replaces the folder's.
        users: The same, for users' names and attributes.
        social: The same, for who follows whom.
        item_links: The same, for items' neighbours.
        name: What to call the dataset, instead of the name of its file or folder.
        options: The fields of `DataOptions`, such as `split="last"`, `columns={"user_id": "Kunde"}` or
            `keep=["event=cart,purchase"]`. docs/data.md explains each.

    Raises:
        HeedError: For bad input, with the place and the way out.
    """
    chosen = DataOptions.of(**options)
    sides = {"items": items, "users": users, "social": social, "item_links": item_links}
    records = interpret(read_source(source, chosen, sides, name), chosen)
    return prepare(records, chosen)


def prepare(records: Records, options: DataOptions = DEFAULTS) -> Dataset:
    """The last step, quick enough to repeat as a control moves: split, and then merge, weigh and cancel."""
    notes = list(records.report.notes)
    rows = records.events
    if options.core is not None:
        rows = _core(rows, options.core, notes)
    if options.repeats not in (None, "merge", "keep"):
        raise HeedError(f"Heed does not know {options.repeats!r}.", "{repeats} must be merge or keep.")
    log = splits.Log(rows, ~rows["aside"].to_numpy(), repeats=options.repeats == "keep")
    subsets, split, reason = splits.divide(log, options.split, options.seed)
    below = opinions.threshold(log, subsets, options, notes)
    liked, disliked = opinions.settle(log, subsets, below, options.min_rating, notes)
    catalogue = records.items
    attributes: list[str] = []
    if records.details is not None:
        catalogue, attributes = with_details(catalogue, records.details, log, subsets, notes)
    if records.tags is not None:
        catalogue = with_tags(catalogue, records.tags, rows[log.counted & (subsets == Subset.TRAIN)], notes)

    users = np.bincount(rows["user"], minlength=len(records.users)) > 0
    items = np.bincount(rows["item"], minlength=len(records.items)) > 0
    if not options.core:
        items |= records.listed
    social, links = _among(records.social, users), _among(records.links, items)
    orphans = {
        "listed item": (records.listed & ~items).sum(),
        "listed user": (records.listed_users & ~users).sum(),
        "friendship": len(records.social) - len(social),
        "item link": len(records.links) - len(links),
    }
    if lost := [counted(count, noun) for noun, count in orphans.items() if count]:
        cause = f"With the users and items that the filters dropped went {', '.join(lost)}."
        notes.append(Note(cause, rows=int(sum(orphans.values()))))

    def table_of(chosen: np.ndarray) -> pd.DataFrame:
        ids = {"user": _places(users)[log.column("user")[chosen]], "item": _places(items)[log.column("item")[chosen]]}
        facts = {name: log.column(name)[chosen] for name in ("timestamp", "rating") if name in rows}
        return pd.DataFrame({**ids, "subset": subsets[chosen], **facts}, copy=False)

    events = table_of(liked)
    if "weight" in rows:
        events = events.assign(**opinions.weights(log, subsets, liked))
    dislikes = no_dislikes()
    if disliked.any():
        dislikes = table_of(disliked).reindex(columns=dislikes.columns.union(rows.filter(["timestamp"]).columns, False))
    # Data too small for any split can still be inspected, so only a split that was asked for is refused.
    if problem := splits.shortfall(events, split):
        if options.split is not None:
            raise problem
        notes.append(Note.of(problem))
    notes += _ties(events, split) + _newcomers(events)
    report = replace(
        records.report,
        split_reason=reason,
        files=[_with_attributes(file, attributes) for file in records.report.files],
        notes=notes,
        options=replace(options, dislike_below=below),  # so that newer rows are held to the same scale
    )
    return Dataset(
        name=records.name,
        users=records.users[users],
        items=catalogue[items],
        events=events,
        context=records.context.reindex(rows.index[liked]).reset_index(drop=True),
        social=social,
        links=links,
        split=split,
        report=report,
        dislikes=dislikes,
        people=None if records.people is None else records.people[users].reset_index(drop=True),
    )


def _core(rows: pd.DataFrame, core: int, notes: list[Note]) -> pd.DataFrame:
    """Like a split, this counts who took what, whatever they made of it.

    Dropping a user can take an item below the bar, and the reverse, so it repeats until nothing changes.
    """
    if core < 0:
        raise HeedError(f"{core} is not a number of events.", "{core} must be 0 or more.")
    firsts = rows[splits.first_rows(rows["pair"].to_numpy(), ~rows["aside"].to_numpy())]
    users, items = firsts["user"].to_numpy(), firsts["item"].to_numpy()
    while True:
        kept = (np.bincount(users)[users] >= core) & (np.bincount(items)[items] >= core)
        if kept.all():
            break
        users, items = users[kept], items[kept]
    if not len(users):
        raise HeedError(f"Nothing is left: too few users share {counted(core, 'item')}.", "Lower {core}.")
    left = np.isin(rows["user"], users) & np.isin(rows["item"], items)
    notes += tallied((~left & ~rows["aside"]).sum(), "Dropped", "row", f"of users or items with fewer than {core}.")
    return rows[left]


def _with_attributes(file: FileUse, attributes: list[str]) -> FileUse:
    if file.table != "interactions":
        return file
    found = {header: "items.attribute" for header in attributes if file.columns.get(header) == NOT_USED}
    return replace(file, columns=file.columns | found)


def _places(kept: np.ndarray) -> np.ndarray:
    """The new number of each user or item that is kept."""
    return np.cumsum(kept, dtype=np.int64) - 1


def _among(pairs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return _places(kept)[pairs[kept[pairs].all(axis=1)]]


def _ties(events: pd.DataFrame, split: str) -> list[Note]:
    if split != "last-event" or "timestamp" not in events:
        return []
    times = events["timestamp"]
    crowded = events[(times == times.shift(1)) | (times == times.shift(-1))]
    share = crowded.duplicated(["user", "timestamp"], keep=False).sum() / len(events)
    cause = f"{share:.0%} of events share their time with another of the same user. Row order says which is last."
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
