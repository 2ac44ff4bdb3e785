"""A dataset: the four tables, with the user's ids translated to row numbers once."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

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
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Histories:
    """Each user's events up to and including one subset, oldest first."""

    starts: np.ndarray  # user + 1; offsets into the two arrays below
    items: np.ndarray
    rows: np.ndarray  # the events' rows in `Dataset.events`
    n_items: int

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
        ones = np.ones(len(self.items), dtype=np.float32)
        return sparse.csr_array((ones, (self.users, self.items)), shape=(len(self.lengths), self.n_items))

    @cached_property
    def popularity(self) -> np.ndarray:
        return np.bincount(self.items, minlength=self.n_items)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Interactions, items, friendships and item links, checked and split.

    Users and items are numbered in the order of their ids, so that no number depends on the held-out rows.
    """

    name: str
    users: pd.Index  # ids
    items: pd.DataFrame  # indexed by id: `title` and `text` ("" for none), then attributes (float or str)
    events: pd.DataFrame  # oldest first: `user`, `item`, `subset`; `timestamp` (naive UTC) and `rating` if known
    context: pd.DataFrame  # one row an event: the columns chosen as context (float or str)
    social: np.ndarray  # (follower, friend) pairs, sorted
    links: np.ndarray  # (item, neighbour) pairs, sorted
    split: str
    report: Report = field(default_factory=Report)

    def __repr__(self) -> str:
        size = f"{self.n_users:,} users, {self.n_items:,} items, {len(self.events):,} events"
        return f"<Dataset {self.name!r}: {size}, split {self.split}>"

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def user_ids(self) -> list[str]:
        return list(self.users)

    @property
    def item_ids(self) -> list[str]:
        return list(self.items.index)

    @property
    def has_times(self) -> bool:
        return "timestamp" in self.events

    @cached_property
    def titles(self) -> np.ndarray:
        """What to call each item: its title, or else its id."""
        titles = self.items["title"].to_numpy(dtype=object)
        return np.where(titles != "", titles, self.items.index.to_numpy(dtype=object))

    @cached_property
    def texts(self) -> list[str]:
        """What to read of each item: its text, or else its title."""
        return [text or title for text, title in zip(self.items["text"], self.items["title"], strict=True)]

    @property
    def attributes(self) -> pd.DataFrame:
        return self.items.drop(columns=["title", "text"])

    @cached_property
    def train(self) -> Histories:
        return self._histories(Subset.TRAIN)

    @cached_property
    def known(self) -> Histories:
        """Train and valid together: the history behind test figures, recommendations and explanations."""
        return self._histories(Subset.VALID)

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
        ones = np.ones(len(events), dtype=np.float32)
        return sparse.csr_array((ones, (events["user"], events["item"])), shape=(self.n_users, self.n_items))

    def undivided(self) -> "Dataset":
        """The same data with every event in train."""
        return replace(self, events=self.events.assign(subset=np.int8(Subset.TRAIN)))

    def without_test(self) -> "Dataset":
        return self._only(self.events["subset"].to_numpy() != Subset.TEST)

    def of_users(self, kept: np.ndarray, name: str) -> "Dataset":
        """The users that a mask keeps, with their events and the friendships among them. Every item stays."""
        numbers, data = np.cumsum(kept) - 1, self._only(kept[self.events["user"]])
        events = data.events.assign(user=numbers[data.events["user"]])
        social = numbers[self.social[kept[self.social].all(axis=1)]]
        return replace(data, name=name, users=self.users[kept], events=events, social=social)

    def user_number(self, user_id: str) -> int:
        return _number(self.users, user_id, "user")

    def item_number(self, item_id: str) -> int:
        return _number(self.items.index, item_id, "item")

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two datasets with the same ids, events and split, whose figures can be compared."""
        digest = hashlib.sha256("\n".join([*self.users, "", *self.items.index]).encode())
        digest.update(self.events[["user", "item", "subset"]].to_numpy(dtype="<i8").tobytes())
        return digest.hexdigest()[:16]

    def _only(self, rows: np.ndarray) -> "Dataset":
        events, context = (table[rows].reset_index(drop=True) for table in (self.events, self.context))
        return replace(self, events=events, context=context)

    def _histories(self, last: Subset) -> Histories:
        users = self.events["user"].to_numpy()
        rows = np.flatnonzero(self.events["subset"].to_numpy() <= last)
        rows = rows[np.argsort(users[rows], kind="stable")]
        starts = np.searchsorted(users[rows], np.arange(self.n_users + 1))
        return Histories(starts, self.events["item"].to_numpy(dtype=np.int64)[rows], rows, self.n_items)


def _number(ids: pd.Index, wanted: str, noun: str) -> int:
    wanted = str(wanted).strip()
    if wanted not in ids:
        examples = ", ".join(map(repr, ids[:3]))
        raise HeedError(f"There is no {noun} {wanted!r} in this data. Its {noun} ids look like {examples}.")
    return int(ids.get_loc(wanted))
