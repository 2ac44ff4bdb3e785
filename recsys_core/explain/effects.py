"""Effects: the score minus the score with one piece removed, measured by running the model."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from recsys_core.evaluation.ranking import finite
from recsys_core.models.base.contract import Scorer, to_numpy
from recsys_core.models.base.edits import OF_AN_ITEM, Edit, Evidence, Piece

NOISE = 1e-4  # an effect smaller than this is rounding
# Each friend's effect takes a pass over all the friends. Past the first number, only the second are measured.
MOST_FRIENDS, FRIENDS_MEASURED = 500, 250


def measured(evidence: Evidence) -> np.ndarray:
    """Which pieces get an effect: all, but for a user with very many friends, of whom the most attended."""
    if evidence.kind != "friend" or len(evidence.ids) <= MOST_FRIENDS:
        return np.ones(len(evidence.ids), dtype=bool)
    weights = next((one for one in (evidence.attention, evidence.share) if one is not None), evidence.ids * 0)
    return np.isin(np.arange(len(weights)), np.argsort(-np.abs(weights), kind="stable")[:FRIENDS_MEASURED])


def pieces_behind(scorer: Scorer[Any], user: int, item: int, edit: Edit) -> list[Piece]:
    """Those that are `measured`."""
    found = scorer.evidence(user, item, edit)
    return [piece for evidence in found for piece in compress(evidence.pieces(item), measured(evidence))]


def pieces_behind_each(scorer: Scorer[Any], user: int, items: Sequence[int], edit: Edit) -> list[list[Piece]]:
    """The user's own pieces are found once, unless they are so many that each item has its own choice of them."""
    first = [pieces_behind(scorer, user, item, edit) for item in items[:1]]
    kinds = [piece.kind for pieces in first for piece in pieces]
    if set(scorer.model.kinds) & set(OF_AN_ITEM) or kinds.count("friend") == FRIENDS_MEASURED:
        return first + [pieces_behind(scorer, user, item, edit) for item in items[1:]]
    return first * len(items)


def leave_one_out(
    scorer: Scorer[Any], user: int, items: Sequence[int] | np.ndarray, pieces: Sequence[Piece], edit: Edit
) -> tuple[np.ndarray, np.ndarray]:
    """The score's parts (part x item) and each piece's effect on them (piece x part x item), in one batch."""
    edits = [edit, *(edit.without([piece]) for piece in pieces)]
    parts = finite(to_numpy(scorer.parts(user, edits, np.asarray(items, dtype=np.int64)))).astype(float)
    return parts[0], parts[0] - parts[1:]
