"""Receipts: a score's exact parts, and each piece of evidence with its attention, share and effect."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.explain.effects import NOISE, Measured, effects_table, leave_one_out, measure, pieces_behind
from recsys_core.explain.lists import by_rules, ranks_under, rule_parts
from recsys_core.explain.maps import labelled_maps
from recsys_core.explain.naming import named, user_id, when_taken
from recsys_core.explain.reasons import reason_for, typical_parts
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit

FLAGS = {
    "idle": "much attention, next to no effect",
    "contrary": "much attention, yet it lowers the score",
    "overlooked": "little attention, yet a large effect",
}
# "Much" attention is this many times an even split; a "large" and a "next to no" effect are shares of the largest.
_MUCH = 1.5
_LARGE = 0.5
_NEXT_TO_NONE = 0.1


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one user's score for one item is what it is."""

    user_id: str | None  # None for a new user
    item_id: str
    title: str
    score: float
    rank: int  # among the items that the user has not taken
    taken: bool  # it is in the history, or was disliked or returned, so no list shows it
    parts: pd.DataFrame  # `name`; `value`, which sum to the score; `lift`, over the part's value for a typical item
    base: float | None  # plus all the shares, it is the score; None for a model with no shares
    # `kind`, `id`, `label`, `attention`, `personal`, `share`, `effect`, `flag`, `rating`, `date`, where it has them;
    # then the terms of the attention's logit, where the model gives those
    evidence: pd.DataFrame
    reason: str
    rules: str = ""  # what any rules did to it


@dataclass(frozen=True, eq=False)
class Contrast:
    """Why one item scores above or below another for the same user."""

    item_id: str
    other_id: str
    gap: float  # the item's score minus the other's
    parts: pd.DataFrame  # `name`, `item`, `other`, `gap`
    evidence: pd.DataFrame  # `kind`, `id`, `label`, `of`, and the effects on `item`, `other` and the `gap`
    rules: str = ""  # what any rules did to the other


def explain(scorer: Scorer[Any], user: int, item: int, edit: Edit = NO_EDIT) -> Explanation:
    return receipt_of(scorer, measure(scorer, user, [item], edit)[0], edit)


def receipt_of(scorer: Scorer[Any], measured: Measured, edit: Edit) -> Explanation:
    model = scorer.model
    user = measured.user
    item = measured.item
    _refuse_barred(scorer, user, [item], edit)
    table = effects_table(scorer, [measured]).drop(columns=["user_id", "item_id"]).assign(flag=None)
    table = table.join(when_taken(scorer, user, measured.pieces))
    for name, rows in table.dropna(subset="attention").groupby("kind"):
        if not model.kind_named(str(name)).exact:
            table.loc[rows.index, "flag"] = flags(rows["attention"].to_numpy(), rows["effect"].to_numpy())
    for name in dict.fromkeys(name for evidence in measured.evidence for name in evidence.logit):
        table[name] = np.concatenate([one.logit.get(name, np.full(len(one.ids), np.nan)) for one in measured.evidence])
    for found in (one for evidence in measured.evidence for one in labelled_maps(model, evidence)):
        if found.declared.in_receipt:
            weights = (dict(zip(found.ticks[0], piece, strict=True)) for piece in found.values.T.tolist())
            table[f"attention_by_{found.declared.name}"] = [
                next(weights) if kind == found.kind.name else None for kind in table["kind"]
            ]
    typical = typical_parts(scorer, user, edit)
    added = {name: float(value) for name, [value] in rule_parts(scorer, [item]).items()}
    values = np.append(measured.parts, list(added.values()))
    lifts = values - np.pad(typical, (0, len(added)))
    parts = pd.DataFrame({"name": [*model.parts, *added], "value": values, "lift": lifts})
    return Explanation(
        user_id(scorer.data, user),
        str(scorer.data.items.index[item]),
        str(scorer.data.titles[item]),
        score=float(values.sum()),
        rank=ranks_under(scorer, user, item, [edit])[0],
        taken=bool(item in scorer.history.seen_by(user) or (item in edit.add_items and not scorer.history.again)),
        parts=parts,
        base=float(parts["value"][~parts["name"].isin(model.share_parts)].sum()) if model.share_parts else None,
        evidence=table,
        reason=reason_for(scorer, measured, typical, edit),
        rules=by_rules(scorer, user, item, edit),
    )


def contrast(scorer: Scorer[Any], user: int, item: int, other: int, edit: Edit = NO_EDIT) -> Contrast:
    if item == other:
        raise HeedError("Choose two different items to compare.")
    _refuse_barred(scorer, user, [item, other], edit)
    pieces = list(dict.fromkeys(piece for one in (item, other) for piece in pieces_behind(scorer, user, one, edit)))
    parts, by_part = leave_one_out(scorer, user, [item, other], pieces, edit)
    ids = scorer.data.items.index

    def sides(values: np.ndarray) -> dict[str, np.ndarray]:
        return {"item": values[:, 0], "other": values[:, 1], "gap": values[:, 0] - values[:, 1]}

    owners = [None if piece.of < 0 else ids[piece.of] for piece in pieces]
    evidence = named(scorer.model, pieces).assign(of=owners, **sides(by_part.sum(1)))
    evidence = evidence.join(when_taken(scorer, user, pieces))
    added = rule_parts(scorer, [item, other])
    named_parts = pd.DataFrame({"name": [*scorer.model.parts, *added], **sides(np.vstack([parts, *added.values()]))})
    rules = by_rules(scorer, user, other, edit)
    return Contrast(str(ids[item]), str(ids[other]), float(named_parts["gap"].sum()), named_parts, evidence, rules)


def _refuse_barred(scorer: Scorer[Any], user: int, items: list[int], edit: Edit) -> None:
    if scorer.model.bars_items:
        for item in np.compress(scorer.totals(user, [edit])[0, items].isneginf().tolist(), items):
            raise HeedError(
                f"The model never recommends “{scorer.data.titles[item]}” to this user, so it has no score to explain."
            )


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
