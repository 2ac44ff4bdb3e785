"""Changes to a model's input, and a user's weighted past under them. Users, items and words are numbers here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Histories
from recsys_core.models.base.evidence import PAST_ITEMS, Kind, Piece
from recsys_core.models.ops.bags import from_lists

Addition = Literal["add_items", "add_friends", "texts", "date"]  # each is a field of `Edit` and of `WhatIf`


@dataclass(frozen=True)
class Edit:
    """A change to one user's input. Additions come first, so an added piece can be removed like any other."""

    removed: frozenset[Piece] = frozenset()
    add_items: tuple[int, ...] = ()
    add_friends: tuple[int, ...] = ()
    texts: tuple[tuple[int, str], ...] = ()  # (item, the text that replaces its own)
    date: np.datetime64 | None = None

    def without(self, pieces: Iterable[Piece]) -> "Edit":
        return replace(self, removed=self.removed.union(pieces))

    @cached_property
    def _removed_by_owner(self) -> dict[tuple[str, int], list[int]]:
        grouped: dict[tuple[str, int], list[int]] = {}
        for piece in self.removed:
            grouped.setdefault((piece.kind, piece.of), []).append(piece.id)
        return grouped

    def removed_ids(self, kind: Kind, of: int = -1) -> list[int]:
        return self._removed_by_owner.get((kind.name, of), [])

    def owners(self, kind: Kind) -> set[int]:
        """The items that lose a piece of this kind, or -1 for the user."""
        return {of for name, of in self._removed_by_owner if name == kind.name}

    @property
    def changed_items(self) -> set[int]:
        """Those that lose a piece of their own, or get another text."""
        return {piece.of for piece in self.removed if piece.of >= 0}.union(item for item, _ in self.texts)

    def kept(self, kind: Kind, ids: np.ndarray, of: int = -1, added: tuple[int, ...] = ()) -> np.ndarray:
        """What becomes of these pieces: those kept, in order, then those added. `of` is the item that owns them."""
        if added:
            ids = np.array(list(dict.fromkeys([*ids.tolist(), *added])), dtype=np.int64)
        removed = self.removed_ids(kind, of)
        return ids[not_among(ids, removed)] if removed else ids

    def history(self, items: np.ndarray) -> np.ndarray:
        """What becomes of these past items."""
        return self.kept(PAST_ITEMS, items, added=self.add_items)


NO_EDIT = Edit()


class Request(NamedTuple):
    """Whose list is wanted. A what-if is another request."""

    user: int
    edit: Edit = NO_EDIT


def not_among(ids: np.ndarray, removed: list[int]) -> np.ndarray:
    # The usual case, a leave-one-out effect, is worth the short cut.
    return ids != removed[0] if len(removed) == 1 else ~np.isin(ids, removed)


def weights_by_item(history: Histories, user: int, weights: np.ndarray, added: float = 1.0) -> np.ndarray:
    """What each item weighs, should this user have it. `weights` has one for each event of the history."""
    by_item = np.full(history.n_items, added, dtype=weights.dtype)
    by_item[history.of(user)] = weights[history.span(user)]
    return by_item


class Pasts(NamedTuple):
    """Edits x items, as `mix @ rows`. Trying each of n past items in turn then takes n entries, not n squared."""

    mix: sparse.csr_array
    rows: sparse.csr_array

    def as_shares(self) -> "Pasts":
        totals = self.mix @ self.rows.astype(float).sum(1)
        return Pasts((self.mix / np.where(totals > 0, totals, 1)[:, None]).tocsr(), self.rows)


def factored_pasts(history: Histories, user: int, edits: Sequence[Edit], by_item: np.ndarray) -> Pasts:
    """The user's past under each edit. An edit that takes one item from the first is the first, less that item."""
    first = edits[0]
    rows = [edits[0].history(history.of(user))]
    gone = set(first.removed_ids(PAST_ITEMS))
    # Taking away an item that outweighs all the others would leave mostly rounding.
    light = set(rows[0][by_item[rows[0]] <= by_item[rows[0]].sum() / 2].tolist())
    entries = []
    for number, edit in enumerate(edits):
        own = set(edit.removed_ids(PAST_ITEMS))
        further = list(own - gone)
        if edit.add_items == first.add_items and gone <= own and len(further) <= 1 and light.issuperset(further):
            entries += [(number, 0, 1), (number, len(rows), -1)]
            rows.append(np.array(further, dtype=np.int64))
        else:
            entries.append((number, len(rows), 1))
            rows.append(edit.history(history.of(user)))
    table = from_lists(rows, history.n_items)
    numbers, columns, signs = np.array(entries).T
    table.data = by_item[table.indices]
    return Pasts(sparse.csr_array((signs.astype(float), (numbers, columns)), (len(edits), len(rows))), table)
