"""Evidence, and changes to it. Users, items and words are numbers here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

Kind = Literal["word", "neighbor", "friend", "history"]
# What a model may accept: the removal of each kind of evidence, and these.
Change = Literal[Kind, "add_items", "add_friends", "text", "date"]

OF_AN_ITEM: tuple[Kind, ...] = ("word", "neighbor")


class Piece(NamedTuple):
    """One piece of evidence. Words and neighbours are those `of` an item; the rest are the user's."""

    kind: Kind
    id: int
    of: int = -1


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
        return [piece.id for piece in self.removed if piece.kind == kind and piece.of == of]

    def owners(self, kind: Kind) -> set[int]:
        """The items that lose a word, or a neighbour."""
        return {piece.of for piece in self.removed if piece.kind == kind}

    def history(self, items: np.ndarray) -> np.ndarray:
        """What becomes of these past items: those kept, in order, then those added."""
        return _edited(items, self.add_items, self.removed_ids("history"))

    def friends(self, friends: np.ndarray) -> np.ndarray:
        return _edited(friends, self.add_friends, self.removed_ids("friend"))

    @property
    def changes(self) -> set[Change]:
        made: dict[Change, object] = {
            "add_items": self.add_items,
            "add_friends": self.add_friends,
            "text": self.texts,
            "date": self.date is not None,
        }
        return {piece.kind for piece in self.removed} | {change for change, used in made.items() if used}


NO_EDIT = Edit()


def _edited(ids: np.ndarray, added: tuple[int, ...], removed: list[int]) -> np.ndarray:
    if added:
        ids = np.array(list(dict.fromkeys([*ids.tolist(), *added])), dtype=np.int64)
    return leaving_out(ids, removed)


def leaving_out(ids: np.ndarray, removed: list[int]) -> np.ndarray:
    return ids[not_among(ids, removed)] if removed else ids


def not_among(ids: np.ndarray, removed: list[int]) -> np.ndarray:
    # The usual case, a leave-one-out effect, is worth the short cut.
    return ids != removed[0] if len(removed) == 1 else ~np.isin(ids, removed)


@dataclass(frozen=True)
class Evidence:
    """All the pieces of one kind behind a score. What the model does not have is None."""

    kind: Kind
    ids: np.ndarray  # past items come oldest first
    attention: np.ndarray | None = None
    share: np.ndarray | None = None
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)  # finer weights; the last axis is the piece
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # names for a map's rows, if not numbers

    def pieces(self, item: int) -> list[Piece]:
        of = item if self.kind in OF_AN_ITEM else -1
        return [Piece(self.kind, number, of) for number in self.ids.tolist()]


@dataclass(frozen=True)
class Probe:
    """One thing for the audit to check: a kind of evidence, its weights, and what they should move."""

    name: str
    kind: Kind
    part: str | None = None  # None is the whole score
    weights: str | None = None  # a key of `Evidence.maps`; None is `Evidence.attention`
