"""Receipts: a score's exact parts, and each piece of evidence with its attention, share and effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.ranking import rank_of
from recsys_core.explain.effects import NOISE, leave_one_out, measured, pieces_behind, pieces_behind_each
from recsys_core.explain.lists import open_scores
from recsys_core.explain.names import listing, phrase, piece_id, piece_label, user_id
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit, Evidence, Kind, Piece

FLAGS = {
    "idle": "much attention, next to no effect",
    "contrary": "much attention, yet it lowers the score",
    "overlooked": "little attention, yet a large effect",
}
# "Much" attention is this many times an even split; a "large" and a "next to no" effect are shares of the largest.
_MUCH, _LARGE, _NEXT_TO_NONE = 1.5, 0.5, 0.1


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one user's score for one item is what it is."""

    user_id: str | None  # None for a new user
    item_id: str
    title: str
    score: float
    rank: int  # among the items that the user has not taken
    taken: bool  # it is in the history, so no list shows it
    parts: pd.DataFrame  # `name`, `value`: they sum to the score
    base: float | None  # plus all the shares, it is the score; None for a model with no shares
    evidence: pd.DataFrame  # `kind`, `id`, `label`, `attention`, `share`, `effect`, `flag`; NaN for what is not there
    reason: str


@dataclass(frozen=True, eq=False)
class Contrast:
    """Why one item scores above or below another for the same user."""

    item_id: str
    other_id: str
    gap: float  # the item's score minus the other's
    parts: pd.DataFrame  # `name`, `item`, `other`, `gap`
    evidence: pd.DataFrame  # `kind`, `id`, `label`, `of`, and the effects on `item`, `other` and the `gap`


def explain(scorer: Scorer[Any], user: int, item: int, edit: Edit = NO_EDIT) -> Explanation:
    model, found = scorer.model, scorer.evidence(user, item, edit)
    pieces = [piece for evidence in found for piece in evidence.pieces(item)]
    chosen = np.concatenate([np.empty(0, dtype=bool), *map(measured, found)])
    tried, effects = list(compress(pieces, chosen)), np.full(len(pieces), np.nan)
    parts, by_part = (values[..., 0] for values in leave_one_out(scorer, user, [item], tried, edit))
    effects[chosen] = by_part.sum(1)
    table = _named(scorer, pieces).assign(
        attention=_column(found, "attention"), share=_column(found, "share"), effect=effects, flag=None
    )
    for _, kind in table.groupby("kind"):
        table.loc[kind.index, "flag"] = flags(kind["attention"].to_numpy(), kind["effect"].to_numpy())
    for evidence in found:
        for name, rows in evidence.labels.items():
            weights = iter(evidence.maps[name].T.tolist())
            table[f"attention_by_{name}"] = [
                dict(zip(rows, next(weights), strict=True)) if piece.kind == evidence.kind else None for piece in pieces
            ]
    values = dict(zip(model.parts, parts.tolist(), strict=True))
    return Explanation(
        user_id(scorer.data, user),
        str(scorer.data.items.index[item]),
        str(scorer.data.titles[item]),
        score=float(parts.sum()),
        rank=int(rank_of(open_scores(scorer, user, [edit], keep=item)[0], item)),
        taken=bool(item in scorer.history.of(user) or item in edit.add_items),
        parts=pd.DataFrame({"name": list(values), "value": list(values.values())}),
        base=None
        if model.split_part is None
        else float(sum(v for name, v in values.items() if name != model.split_part)),
        evidence=table,
        reason=_reason(scorer, tried, effects[chosen], parts),
    )


def evidence_of(scorer: Scorer[Any], kind: Kind, user: int, item: int, edit: Edit) -> Evidence:
    """One kind's pieces with their finer maps, in the order of the receipt's rows."""
    return next(evidence for evidence in scorer.evidence(user, item, edit) if evidence.kind == kind)


def reasons(scorer: Scorer[Any], user: int, items: Sequence[int], edit: Edit = NO_EDIT) -> list[str]:
    """A sentence for each item. Evidence that the items share is removed once for all of them."""
    behind = pieces_behind_each(scorer, user, items, edit)
    rows = {piece: row for row, piece in enumerate(dict.fromkeys(piece for pieces in behind for piece in pieces))}
    parts, effects = leave_one_out(scorer, user, items, list(rows), edit)
    return [
        _reason(scorer, pieces, effects[[rows[piece] for piece in pieces], :, column].sum(1), parts[:, column])
        for column, pieces in enumerate(behind)
    ]


def contrast(scorer: Scorer[Any], user: int, item: int, other: int, edit: Edit = NO_EDIT) -> Contrast:
    if item == other:
        raise HeedError("Choose two different items to compare.")
    pieces = list(dict.fromkeys(piece for one in (item, other) for piece in pieces_behind(scorer, user, one, edit)))
    parts, by_part = leave_one_out(scorer, user, [item, other], pieces, edit)
    ids = scorer.data.items.index

    def sides(values: np.ndarray) -> dict[str, np.ndarray]:
        return {"item": values[:, 0], "other": values[:, 1], "gap": values[:, 0] - values[:, 1]}

    owners = [None if piece.of < 0 else ids[piece.of] for piece in pieces]
    evidence = _named(scorer, pieces).assign(of=owners, **sides(by_part.sum(1)))
    named_parts = pd.DataFrame({"name": scorer.model.parts, **sides(parts)})
    return Contrast(str(ids[item]), str(ids[other]), float(named_parts["gap"].sum()), named_parts, evidence)


def flags(attention: np.ndarray, effects: np.ndarray) -> list[str | None]:
    """For the pieces of one kind, a key of `FLAGS` wherever attention and effect disagree."""
    relative = attention * len(attention)  # NaN where there is no attention, which passes no test below
    size = effects / max(np.nanmax(np.abs(effects), initial=0), NOISE / _NEXT_TO_NONE)
    tests = {
        "idle": (relative >= _MUCH) & (np.abs(size) < _NEXT_TO_NONE),
        "contrary": (relative >= _MUCH) & (size <= -_NEXT_TO_NONE),
        "overlooked": (relative <= 1 / _MUCH) & (np.abs(size) >= _LARGE),
    }
    return [next((flag for flag, passed in tests.items() if passed[row]), None) for row in range(len(attention))]


def _reason(scorer: Scorer[Any], pieces: Sequence[Piece], effects: np.ndarray, parts: np.ndarray) -> str:
    strongest = np.argsort(-effects, kind="stable")[:2]
    named = [pieces[row] for row in strongest if effects[row] > max(NOISE, _NEXT_TO_NONE * effects.max())]
    if not named:
        return f"No single piece of evidence raises it; its largest part is {scorer.model.parts[parts.argmax()]}."
    return f"Raised most by {listing([phrase(piece.kind, piece_label(scorer, piece)) for piece in named])}."


def _named(scorer: Scorer[Any], pieces: Sequence[Piece]) -> pd.DataFrame:
    rows = [(piece.kind, piece_id(scorer, piece), piece_label(scorer, piece)) for piece in pieces]
    return pd.DataFrame(rows, columns=["kind", "id", "label"], dtype=str)


def _column(found: Sequence[Evidence], name: str) -> np.ndarray:
    columns = [np.full(len(one.ids), np.nan) if getattr(one, name) is None else getattr(one, name) for one in found]
    return np.concatenate([np.empty(0), *columns])
