"""Changes to a model's input. Users, items and words are numbers here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from recsys_core.models.base.evidence import PAST_ITEMS, Kind, Piece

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

    def removed_ids(self, kind: Kind, of: int = -1) -> list[int]:
        return [piece.id for piece in self.removed if piece.kind == kind.name and piece.of == of]

    def owners(self, kind: Kind) -> set[int]:
        """The items that lose a piece of this kind, or -1 for the user."""
        return {piece.of for piece in self.removed if piece.kind == kind.name}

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
