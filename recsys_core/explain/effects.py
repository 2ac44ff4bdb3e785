"""Effects: the score minus the score with one piece removed, measured by running the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.evaluation.ranking import finite
from recsys_core.explain.naming import named, user_id
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Evidence, Piece
from recsys_core.models.ops.transfer import to_numpy

NOISE = 1e-4  # an effect smaller than this is rounding
_ITEMS_AT_ONCE = 50  # of one user: every piece of any of them is tried on all of them


@dataclass(frozen=True, eq=False)
class Measured:
    """One user's score for one item, with all its evidence and each piece's effect."""

    user: int
    item: int
    parts: np.ndarray
    evidence: list[Evidence]
    pieces: list[Piece]  # those of `evidence`, in its order
    by_part: np.ndarray  # piece x part: the effects, which are NaN past a kind's budget

    @property
    def effects(self) -> np.ndarray:
        return self.by_part.sum(1)

    def column(self, name: str) -> np.ndarray:
        """Each piece's "attention", "personal" attention or "share", or NaN."""
        values = (getattr(one, name) for one in self.evidence)
        filled = [
            np.full(len(one.ids), np.nan) if v is None else v for one, v in zip(self.evidence, values, strict=True)
        ]
        return np.concatenate([np.empty(0), *filled])


def measure(scorer: Scorer[Any], user: int, items: Sequence[int], edit: Edit = NO_EDIT) -> list[Measured]:
    """Evidence that the items share is removed once for all of them. Nothing is ranked."""
    if not len(items):
        return []
    found = scorer.evidence_of_each(user, items, edit)
    tried = [_tried(evidence, item) for evidence, item in zip(found, items, strict=True)]
    rows = {piece: row for row, piece in enumerate(dict.fromkeys(piece for pieces in tried for piece in pieces))}
    parts, effects = leave_one_out(scorer, user, items, list(rows), edit)
    effects = np.concatenate([effects, np.full((1, *parts.shape), np.nan)])  # row -1 is for the pieces not tried
    measured = []
    for column, (item, evidence, own) in enumerate(zip(items, found, map(set, tried), strict=True)):
        pieces = [piece for one in evidence for piece in one.pieces(item)]
        by_part = effects[[rows[piece] if piece in own else -1 for piece in pieces], :, column]
        measured.append(Measured(user, item, parts[:, column], evidence, pieces, by_part))
    return measured


def measure_pairs(scorer: Scorer[Any], pairs: Iterable[tuple[int, int]]) -> list[Measured]:
    """For each distinct (user, item), in the order given."""
    wanted, by_user = list(dict.fromkeys(pairs)), dict[int, list[int]]()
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
    data, sizes = scorer.data, [len(one.pieces) for one in measured]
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
    if budget is None or len(evidence.ids) <= budget[0]:
        return np.ones(len(evidence.ids), dtype=bool)
    weights = next((one for one in (evidence.attention, evidence.share) if one is not None), evidence.ids * 0)
    return np.isin(np.arange(len(weights)), np.argsort(-np.abs(weights), kind="stable")[: budget[1]])


def pieces_behind(scorer: Scorer[Any], user: int, item: int, edit: Edit) -> list[Piece]:
    """Those that get an effect."""
    return _tried(scorer.evidence(user, item, edit), item)


def leave_one_out(
    scorer: Scorer[Any], user: int, items: Sequence[int] | np.ndarray, pieces: Sequence[Piece], edit: Edit
) -> tuple[np.ndarray, np.ndarray]:
    """The score's parts (part x item) and each piece's effect on them (piece x part x item), in one batch."""
    edits = [edit, *(edit.without([piece]) for piece in pieces)]
    parts = finite(to_numpy(scorer.parts(user, edits, np.asarray(items, dtype=np.int64)))).astype(float)
    return parts[0], parts[0] - parts[1:]


def _tried(found: Sequence[Evidence], item: int) -> list[Piece]:
    return [piece for evidence in found for piece in compress(evidence.pieces(item), within_budget(evidence))]
