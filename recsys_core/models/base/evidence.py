"""The kinds of evidence that a model declares, and the evidence behind one score.

Receipts, what-ifs, the audit and the pages know a kind only through its declaration.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from recsys_core.data.text import WORDS

Owner = Literal["user", "item"]
ITEMS = "items"
USERS = "users"
PIECES = "pieces"  # an axis that runs over the pieces themselves, as in self-attention


@dataclass(frozen=True)
class Map:
    """Finer weights than the one attention of each piece: by head, by layer or by time."""

    name: str
    title: str
    axes: tuple[str, ...] = ()  # a noun for each axis but the last, which runs over the pieces and sums to 1
    reading: str = ""  # how to read its picture
    in_receipt: bool = False  # for a map of one axis: each piece's row of a receipt gains `attention_by_NAME`


@dataclass(frozen=True)
class Gauge:
    """One number from 0 to 1 about a kind of evidence as a whole, such as how far a gate lets it in."""

    name: str
    title: str
    reading: str = ""


@dataclass(frozen=True)
class Kind:
    """A kind of evidence. Each of its pieces can be removed, so each has an effect."""

    name: str  # in JSON
    noun: str  # one piece, in a sentence
    labels: str  # what its pieces number: ITEMS, USERS, or one of the model's vocabularies
    owner: Owner = "user"  # whose input the pieces are: the user's, or the scored item's
    attention: bool = False
    logits: tuple[str, ...] = ()  # the weights that make its attention uniform when they are 0, as their names begin
    logit_terms: tuple[str, ...] = ()  # the names in its evidence's `logit`
    logit_reading: str = ""
    exact: bool = False  # whether a piece's attention is its share of one part, by construction
    maps: tuple[Map, ...] = ()
    gauges: tuple[Gauge, ...] = ()
    remark: str = ""  # what a reader must know to read it rightly
    phrase: str = "the {noun} “{label}”"
    plural: str = ""  # if it is not the noun with an s
    in_order: bool = False  # whether the pieces come oldest first
    what_if: str | None = None  # the field of `WhatIf` that removes a piece, if it has one of its own
    budget: tuple[int, int] | None = None  # past the first number of pieces, only the second number get an effect
    in_counterfactuals: bool = True  # off for what could not have been otherwise, such as a film's genre
    in_reasons: bool = True  # off for what moves every item's score much alike, such as the date

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    @property
    def nouns(self) -> str:
        return self.plural or f"{self.noun}s"

    @property
    def shape(self) -> tuple[Owner, str]:
        """What a page asks for: an item's words, say, or a user's other users."""
        return self.owner, self.labels

    def phrased(self, label: str) -> str:
        return self.phrase.format(noun=self.noun, label=label)


PAST_ITEMS = Kind("history", "past item", ITEMS, phrase="past item “{label}”", in_order=True, what_if="remove_items")
FRIENDS = Kind("friend", "friend", USERS, phrase="friend {label}", what_if="mute_friends")
TEXT = Kind("word", "word", WORDS, "item", what_if="remove_words")
NEIGHBORS = Kind("neighbor", "neighbour", ITEMS, "item", phrase="its neighbour “{label}”", what_if="mute_neighbors")
ATTRIBUTES = Kind("attribute", "attribute", "attribute labels", "item", phrase="its {label}", in_counterfactuals=False)
TEXT_IN_GATE = Gauge(
    "text",
    "Text's part of the gate",
    "The gate mixes what describes the item with what was learned from its users. Near 0%, the words hardly matter.",
)


def merging(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An item that recurs is one piece. The distinct ids, in the order of their last places, and piece x place."""
    distinct = pd.unique(ids[::-1])[::-1]
    return distinct, (distinct[:, None] == ids).astype(np.float32)


class Piece(NamedTuple):
    """One piece of evidence: the user's, or else that `of` an item."""

    kind: str
    id: int
    of: int = -1


@dataclass(frozen=True)
class Evidence:
    """All the pieces of one kind behind a score. What the model does not have is None."""

    kind: Kind
    ids: np.ndarray
    attention: np.ndarray | None = None  # NaN for a piece that the attention was not offered
    share: np.ndarray | None = None
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)  # by the names that its kind declares
    ticks: Mapping[str, Sequence[str]] = field(default_factory=dict)  # names along a map's axis, if not numbers
    gauges: Mapping[str, float] = field(default_factory=dict)
    counts: np.ndarray | None = None  # how often each piece occurs, if not once
    logit: Mapping[str, np.ndarray] = field(default_factory=dict)  # by name: the terms of the attention's logit
    personal: np.ndarray | None = None  # each piece's fraction of a counted part, which only stored runs have

    @property
    def offered(self) -> np.ndarray:
        """Which pieces its attention, if it has any, could choose among."""
        return np.ones(len(self.ids), dtype=bool) if self.attention is None else ~np.isnan(self.attention)

    def pieces(self, item: int) -> list[Piece]:
        of = item if self.kind.owner == "item" else -1
        return [Piece(self.kind.name, number, of) for number in self.ids.tolist()]


@dataclass(frozen=True)
class Probe:
    """One thing for the audit to check: a kind of evidence, its weights, and what they should move."""

    name: str
    kind: Kind
    part: str | None = None  # None is the whole score
    weights: Map | None = None  # a map with no further axis, if they are not the attention

    def weights_in(self, evidence: Evidence) -> np.ndarray | None:
        return evidence.attention if self.weights is None else evidence.maps.get(self.weights.name)
