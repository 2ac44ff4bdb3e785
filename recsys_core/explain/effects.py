"""Effects: the score minus the score with one piece removed, measured by running the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from operator import itemgetter
from threading import Lock
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd

from recsys_core.explain.naming import named, user_id
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Evidence, Piece
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import finite

NOISE = 1e-4  # an effect smaller than this is rounding
_ITEMS_AT_ONCE = 50  # of one user: every piece of any of them is tried on all of them
_FEWEST = 8  # pieces in a batch. The first such batch shows how many more there is time for


@dataclass(frozen=True, eq=False)
class Measured:
    """One user's score for one item, with all its evidence and each piece's effect."""

    user: int
    item: int
    parts: np.ndarray
    evidence: list[Evidence]
    pieces: list[Piece]  # those of `evidence`, in its order
    by_part: np.ndarray  # piece x part: the effects, which are NaN past a kind's budget
    waiting: int  # pieces that have yet to be measured. Their effects are NaN too

    @property
    def effects(self) -> np.ndarray:
        return self.by_part.sum(1)

    def column(self, name: str) -> np.ndarray:
        """Each piece's "attention", "personal" or "share", or NaN."""
        values = (getattr(one, name) for one in self.evidence)
        filled = [
            np.full(len(one.ids), np.nan) if v is None else v for one, v in zip(self.evidence, values, strict=True)
        ]
        return np.concatenate([np.empty(0), *filled])


class Measuring:
    """One user's effects on some items, which can be measured a few at a time, the most attended first.

    Evidence that the items share is removed once for all of them. Nothing is ranked.
    """

    def __init__(self, scorer: Scorer[Any], user: int, items: Sequence[int], edit: Edit) -> None:
        self.scorer = scorer
        self.user = user
        self.items = list(items)
        self.edit = edit
        self._found = scorer.evidence_of_each(user, items, edit)
        self._tried = [_tried(evidence, item) for evidence, item in zip(self._found, items, strict=True)]
        in_turn = sorted((pair for tried in self._tried for pair in tried.items()), key=itemgetter(1))
        self._rows = {piece: row for row, piece in enumerate(dict.fromkeys(piece for piece, _ in in_turn))}
        self._parts = np.empty(0)
        # Piece x part x item. The spare last row is for the pieces that are not tried.
        self._effects = np.full((len(self._rows) + 1, len(scorer.model.parts), len(items)), np.nan)
        self._lock = Lock()
        self._seconds_each = 0.0
        self.done = 0

    @property
    def waiting(self) -> int:
        return len(self._rows) - self.done

    def advance(self, seconds: float | None = None) -> Self:
        """Measure for about this long, or all that is left in one batch."""
        with self._lock:
            pieces = list(self._rows)
            end = perf_counter() + (seconds or 0)
            while self.waiting or not len(self._parts):
                started = perf_counter()
                fitting = int((end - started) / self._seconds_each) if self._seconds_each else 0
                batch = pieces[self.done :][: None if seconds is None else max(fitting, _FEWEST)]
                self._parts, effects = leave_one_out(self.scorer, self.user, self.items, batch, self.edit)
                self._effects[self.done : self.done + len(batch)] = effects
                self._seconds_each = (perf_counter() - started) / (len(batch) + 1)
                self.done = self.done + len(batch)
                if perf_counter() >= end:
                    break
        return self

    def of(self, item: int) -> Measured:
        column = self.items.index(item)
        waiting = self.waiting
        evidence, tried = self._found[column], self._tried[column]
        pieces = [piece for one in evidence for piece in one.pieces(item)]
        by_part = self._effects[[self._rows[piece] if piece in tried else -1 for piece in pieces], :, column]
        return Measured(self.user, item, self._parts[:, column], evidence, pieces, by_part, waiting)


def measure(scorer: Scorer[Any], user: int, items: Sequence[int], edit: Edit = NO_EDIT) -> list[Measured]:
    return list(map(Measuring(scorer, user, items, edit).advance().of, items)) if len(items) else []


def measure_pairs(scorer: Scorer[Any], pairs: Iterable[tuple[int, int]]) -> list[Measured]:
    """For each distinct (user, item), in the order given."""
    wanted = list(dict.fromkeys(pairs))
    by_user = dict[int, list[int]]()
    for user, item in wanted:
        by_user.setdefault(user, []).append(item)
    found = {
        (user, one.item): one
        for user, items in by_user.items()
        for first in range(0, len(items), _ITEMS_AT_ONCE)
        for one in measure(scorer, user, items[first : first + _ITEMS_AT_ONCE])
    }
    return [found[pair] for pair in wanted]


def effects_table(scorer: Scorer[Any], measured: Sequence[Measured]) -> pd.DataFrame:
    """One row for each piece of each pair: `user_id`, `item_id`, `kind`, `id`, `label`, and its numbers."""
    data = scorer.data
    sizes = [len(one.pieces) for one in measured]
    pairs = [(user_id(data, one.user), data.items.index[one.item]) for one in measured]
    table = pd.DataFrame(np.repeat(np.array(pairs, object).reshape(-1, 2), sizes, 0), columns=["user_id", "item_id"])
    numbers = {name: [one.column(name) for one in measured] for name in ("attention", "personal", "share")}
    numbers["effect"] = [one.effects for one in measured]
    return table.join(named(scorer.model, [piece for one in measured for piece in one.pieces])).assign(
        **{name: np.concatenate([np.empty(0), *columns]) for name, columns in numbers.items()}
    )


def within_budget(evidence: Evidence) -> np.ndarray:
    """Which pieces get an effect: all, unless there are more than its kind allows, and then the most attended."""
    budget = evidence.kind.budget
    count = len(evidence.ids)
    return _places(evidence) < (count if budget is None or count <= budget[0] else budget[1])


def pieces_behind(scorer: Scorer[Any], user: int, item: int, edit: Edit) -> list[Piece]:
    """Those that get an effect."""
    return list(_tried(scorer.evidence(user, item, edit), item))


def leave_one_out(
    scorer: Scorer[Any], user: int, items: Sequence[int] | np.ndarray, pieces: Sequence[Piece], edit: Edit
) -> tuple[np.ndarray, np.ndarray]:
    """The score's parts (part x item) and each piece's effect on them (piece x part x item), in one batch."""
    edits = [edit, *(edit.without([piece]) for piece in pieces)]
    parts = finite(to_numpy(scorer.parts(user, edits, np.asarray(items, dtype=np.int64)))).astype(float)
    return parts[0], parts[0] - parts[1:]


def _places(evidence: Evidence) -> np.ndarray:
    """Each piece's place in its kind, from 0 for the leader in attention or in a count or, with neither, in share."""
    attended = [one for one in (evidence.attention, evidence.personal) if one is not None]
    weights = (
        np.nan_to_num(attended).max(0) if attended else evidence.ids * 0 if evidence.share is None else evidence.share
    )
    return np.argsort(np.argsort(-np.abs(weights), kind="stable"))


def _tried(found: Sequence[Evidence], item: int) -> dict[Piece, int]:
    """The pieces that get an effect, with their places."""
    placed = (compress(zip(one.pieces(item), _places(one).tolist(), strict=True), within_budget(one)) for one in found)
    return dict(chain.from_iterable(placed))
