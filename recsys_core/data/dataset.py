"""A dataset: the tables, with the user's ids translated to row numbers once."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys_core.data.notes import FileUse, Note, counted, quoted
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError


class Subset(IntEnum):
    """The side of the split that an event falls on."""

    TRAIN = 0
    VALID = 1
    TEST = 2


@dataclass(frozen=True)
class Report:
    """What the files held as read, before any filter, and what Heed made of it."""

    users: int = 0
    items: int = 0
    interactions: int = 0
    friendships: int = 0
    item_links: int = 0
    start: str | None = None  # ISO, in UTC
    end: str | None = None
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # table -> role -> header in the file
    split_reason: str = ""
    files: list[FileUse] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    options: DataOptions | None = None  # earlier versions did not keep them

    @property
    def warnings(self) -> list[str]:
        """The notes, as the command line words them."""
        return [str(note) for note in self.notes]


@dataclass(frozen=True)
class Histories:
    """Each user's events up to and including one subset, oldest first."""

    starts: np.ndarray  # user + 1; offsets into the two arrays below
    items: np.ndarray
    rows: np.ndarray  # the events' rows in `Dataset.events`
    n_items: int
    damped: np.ndarray | None = None  # each event's weight, if the data has any
    disliked: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))  # (user, item) pairs
    at_end: bool = False  # everyone is ranked at the end of the data, whatever a model's `clock` says
    again: bool = False  # an item may recur in a history, and may be recommended to someone who has taken it
    with_repeats: "Histories | None" = None  # where the data keeps repeats. These then hold each pair's first event

    @property
    def every(self) -> "Histories":
        return self.with_repeats or self

    def span(self, user: int) -> slice:
        """Where a user's events lie. The user one past the last is the new user, who has none."""
        return slice(self.starts[user], self.starts[min(user + 1, len(self.starts) - 1)])

    def of(self, user: int) -> np.ndarray:
        return self.items[self.span(user)]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def users(self) -> np.ndarray:
        """The user of each event."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Users x items, with a one for each event."""
        return self._sparse(np.ones(len(self.items), np.float32), self.users, self.items)

    @cached_property
    def weights(self) -> np.ndarray:
        """How much each event counts: 1 for a typical one, and for all where the data has no weights."""
        return np.ones(len(self.items), np.float32) if self.damped is None else self.damped

    @cached_property
    def weighted(self) -> sparse.csr_array:
        """Users x items, with each event's weight."""
        return self.matrix if self.damped is None else self._sparse(self.damped, self.users, self.items)

    @cached_property
    def seen(self) -> sparse.csr_array:
        """Users x items, with a one for what must not be recommended back: dislikes and, unless `again`, events."""
        if not (len(self.disliked) or self.again):
            return self.matrix
        disliked = self._sparse(np.ones(len(self.disliked), np.float32), *self.disliked.T)
        return disliked if self.again else self.matrix.maximum(disliked)

    def seen_by(self, user: int) -> np.ndarray:
        """One user's row of `seen`, as item numbers. The new user has seen nothing."""
        starts = self.seen.indptr
        return self.seen.indices[starts[user] : starts[min(user + 1, len(starts) - 1)]].astype(np.int64)

    def disliked_by(self, user: int) -> np.ndarray:
        return np.setdiff1d(self.seen_by(user), self.of(user))

    @cached_property
    def popularity(self) -> np.ndarray:
        return np.bincount(self.items, minlength=self.n_items)

    def _sparse(self, values: np.ndarray, users: np.ndarray, items: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values, (users, items)), shape=(len(self.lengths), self.n_items))


def no_dislikes() -> pd.DataFrame:
    types = {"user": np.int64, "item": np.int64, "subset": np.int8, "rating": np.float64}
    return pd.DataFrame({name: np.empty(0, kind) for name, kind in types.items()})


@dataclass(frozen=True, eq=False)
class Dataset:
    """Interactions, items, friendships and item links, checked and split.

    Users and items are numbered in the order of their ids, so that no number depends on the held-out rows. Items that
    are added to a trained run come after the rest.
    """

    name: str
    users: pd.Index  # ids
    items: pd.DataFrame  # indexed by id: `title` and `text` ("" for none), then attributes (float or str)
    # Oldest first: `user`, `item`, `subset`; and `timestamp` (naive UTC), `rating` and `weight` if known. A weight is
    # of its own subset's rows. Where later rows add to it, `total` has the sum, for training on everything.
    events: pd.DataFrame
    context: pd.DataFrame  # one row an event: the columns chosen as context (float or str)
    social: np.ndarray  # (follower, friend) pairs, sorted
    links: np.ndarray  # (item, neighbour) pairs, sorted
    split: str
    report: Report = field(default_factory=Report)
    dislikes: pd.DataFrame = field(default_factory=no_dislikes)  # and returns; each in the subset that made it known
    people: pd.DataFrame | None = None  # one row a user: `name` ("" for none), then attributes (float or str)

    def __repr__(self) -> str:
        size = ", ".join(map(counted, (self.n_users, self.n_items, len(self.events)), ("user", "item", "event")))
        return f"<Dataset {self.name!r}: {size}, split {self.split}>"

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @cached_property
    def user_ids(self) -> list[str]:
        return list(self.users)

    @cached_property
    def item_ids(self) -> list[str]:
        return list(self.items.index)

    @property
    def has_times(self) -> bool:
        return "timestamp" in self.events

    @property
    def has_weights(self) -> bool:
        return "weight" in self.events

    @property
    def keeps_repeats(self) -> bool:
        return self.report.options is not None and self.report.options.repeats == "keep"

    @cached_property
    def user_names(self) -> np.ndarray:
        """What to call each user: their name, or else their id."""
        ids = self.users.to_numpy(dtype=object)
        names = ids if self.people is None else self.people["name"].to_numpy(dtype=object)
        return np.where(names != "", names, ids)

    @property
    def user_attributes(self) -> pd.DataFrame:
        """One row a user, indexed by id. It has no columns unless a table of users gave some."""
        if self.people is None:
            return pd.DataFrame(index=self.users)
        return self.people.drop(columns="name").set_axis(self.users)

    @cached_property
    def titles(self) -> np.ndarray:
        """What to call each item: its title, or else its id."""
        titles = self.items["title"].to_numpy(dtype=object)
        return np.where(titles != "", titles, self.items.index.to_numpy(dtype=object))

    @cached_property
    def texts(self) -> list[str]:
        """What to read of each item: its title and then its text, unless the text begins with the title."""
        return [
            text if text.casefold().startswith(title.casefold()) else f"{title}\n{text}".rstrip("\n")
            for title, text in zip(self.items["title"], self.items["text"], strict=True)
        ]

    @property
    def attributes(self) -> pd.DataFrame:
        return self.items.drop(columns=["title", "text"])

    @cached_property
    def described_late(self) -> np.ndarray:
        """A mask of the items whose details came from held-out rows of the events, which training must not read."""
        uses = (use for file in self.report.files if file.table == "interactions" for use in file.columns.values())
        return (self.train.popularity == 0) & any(use.startswith("items.") for use in uses)

    @cached_property
    def train(self) -> Histories:
        """What a model learns from, and the history behind validation figures."""
        return self._histories(Subset.TRAIN)

    @cached_property
    def known(self) -> Histories:
        """Train and valid together: the history behind test figures."""
        return self._histories(Subset.VALID)

    @cached_property
    def today(self) -> Histories:
        """All that is known of each user: the history behind recommendations and their receipts."""
        return self._histories(Subset.TEST)

    def matrix(self, histories: Sequence[Sequence[str]] | None = None) -> sparse.csr_matrix:
        """For other libraries: users x items, with a one for each training event. Or a row for each history given."""
        if histories is None:
            own = (
                self.train.matrix
            )  # rebuilt from its arrays, which narrows its indices to the 32 bits that most expect
            return sparse.csr_matrix((own.data, own.indices, own.indptr), own.shape, copy=True)
        ids = [str(item) for history in histories for item in history]
        columns = self.items.index.get_indexer(ids)
        for unknown in np.flatnonzero(columns < 0):
            columns[unknown] = self.item_number(ids[unknown])
        offsets = np.cumsum([0, *map(len, histories)])
        return sparse.csr_matrix((np.ones(len(ids), np.float32), columns, offsets), (len(histories), self.n_items))

    def held_out(self, subset: Subset) -> sparse.csr_array:
        """Users x items, with a one for each event of that subset alone."""
        events = self.events[self.events["subset"] == subset]
        events = events.drop_duplicates(["user", "item"]) if self.keeps_repeats else events
        ones = np.ones(len(events), dtype=np.float32)
        return sparse.csr_array((ones, (events["user"], events["item"])), shape=(self.n_users, self.n_items))

    def undivided(self) -> "Dataset":
        """The same data with every event in train."""
        events, dislikes = (table.assign(subset=np.int8(Subset.TRAIN)) for table in (self.events, self.dislikes))
        if "total" in events:
            events = events.assign(weight=events["total"]).drop(columns="total")
        return replace(self, events=events, dislikes=dislikes)

    def without_test(self) -> "Dataset":
        kept = self.events["subset"].to_numpy() != Subset.TEST
        return replace(
            self,
            events=self.events[kept].reset_index(drop=True),
            context=self.context[kept].reset_index(drop=True),
            dislikes=self.dislikes[self.dislikes["subset"] != Subset.TEST].reset_index(drop=True),
        )

    def user_number(self, user_id: str) -> int:
        return _number(self.users, user_id, "user")

    def item_number(self, item_id: str) -> int:
        return _number(self.items.index, item_id, "item")

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two datasets with the same ids, events, dislikes and split, whose figures can be compared."""
        digest = hashlib.sha256("\n".join([*self.users, "", *self.items.index]).encode())
        for mark, table in ((b"", self.events), (b"dislikes", self.dislikes)):
            if len(table):
                digest.update(mark + table[["user", "item", "subset"]].to_numpy(dtype="<i8").tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def digests(self) -> dict[str, str]:
        """One for each thing that the fingerprint leaves out, under the name that a message gives it."""
        both = (self.events, self.dislikes)
        contents = {
            "item titles": [self.items[["title"]]],
            "item texts": [self.items[["text"]]],
            "item attributes": [self.attributes],
            "user names": [pd.DataFrame({"name": self.user_names})],
            "user attributes": [self.user_attributes],
            "friends": [pd.DataFrame(self.social)],
            "item links": [pd.DataFrame(self.links)],
            "times": [table.filter(["timestamp"]) for table in both],
            "ratings": [table.filter(["rating"]) for table in both],
            "weights": [self.events.filter(["weight", "total"])],
            "context": [self.context],
        }
        return {name: _digest(tables) for name, tables in contents.items()}

    @property
    def digest(self) -> str:
        """Equal for two datasets that hold the same in every table, and so train the same models."""
        return hashlib.sha256("".join([self.fingerprint, *self.digests.values()]).encode()).hexdigest()[:16]

    def _histories(self, last: Subset) -> Histories:
        """A dislike or a return cancels its event, from the subset in which it became known."""
        users, items = (self.events[name].to_numpy(dtype=np.int64) for name in ("user", "item"))
        disliked = self.dislikes.loc[self.dislikes["subset"] <= last, ["user", "item"]].to_numpy(dtype=np.int64)
        cancelled = np.isin(users * self.n_items + items, disliked @ [self.n_items, 1])
        rows = np.flatnonzero((self.events["subset"].to_numpy() <= last) & ~cancelled)
        rows = rows[np.argsort(users[rows], kind="stable")]
        damped = self._damped() if self.has_weights else None

        def of(chosen: np.ndarray, **more: Any) -> Histories:
            starts = np.searchsorted(users[chosen], np.arange(self.n_users + 1))
            weights = None if damped is None else damped[chosen]
            return Histories(
                starts, items[chosen], chosen, self.n_items, weights, disliked, last == Subset.TEST, **more
            )

        if not self.keeps_repeats:
            return of(rows)
        firsts = rows[~pd.Index(users[rows] * self.n_items + items[rows]).duplicated()]
        return of(firsts, with_repeats=of(rows, again=True))

    def _damped(self) -> np.ndarray:
        """log2(1 + amount / median), so that the unit does not matter. The median is of training events alone."""
        amounts = self.events["weight"].to_numpy()
        trained = amounts[self.events["subset"].to_numpy() == Subset.TRAIN]
        typical = np.median(trained) if len(trained) else 1.0
        return np.logaddexp2(0, np.log2(amounts) - np.log2(typical)).astype(np.float32)


def _digest(tables: list[pd.DataFrame]) -> str:
    digest = hashlib.sha256()
    for table in filter(len, tables):
        for name in sorted(table.columns):
            digest.update(str(name).encode() + pd.util.hash_array(table[name].to_numpy()).tobytes())
    return digest.hexdigest()[:16]


def _number(ids: pd.Index, wanted: str, noun: str) -> int:
    wanted = str(wanted).strip()
    if wanted not in ids:
        examples = ", ".join(map(quoted, ids[:3]))
        raise HeedError(f"There is no {noun} {quoted(wanted)} in this data. Its {noun} ids look like {examples}.")
    return int(ids.get_loc(wanted))
