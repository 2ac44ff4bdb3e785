"""A recommendation's reason in a sentence, as it could be shown to its user.

It leads with the piece that has the largest measured effect. Where most of the item's lead over a typical candidate is
in a part that no piece moves, such as its popularity, the reason says that too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recsys_core.explain.effects import NOISE, Measured
from recsys_core.explain.lists import is_filler
from recsys_core.explain.naming import is_low, labels_of, listing, phrase
from recsys_core.models.base.contract import ItemReader, Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import ITEMS, USERS, WORDS, Piece
from recsys_core.models.ops.devices import to_numpy

_CANDIDATES = 512  # evenly spread over the catalogue; their mean is the typical one
RUNNER_UP = 1 / 3  # of the largest effect, for a second piece to be named
_TRIFLE = 0.01  # of the item's lead: a piece that adds less is no reason


def typical_parts(scorer: Scorer[Any], user: int, edit: Edit) -> np.ndarray:
    """Each part's mean over items that this user has not seen."""
    spread = np.unique(np.linspace(0, scorer.data.n_items - 1, _CANDIDATES).astype(np.int64))
    unseen = np.setdiff1d(spread, scorer.history.seen_by(user))
    return to_numpy(scorer.parts(user, [edit], unseen if len(unseen) else spread)[0].mean(-1)).astype(float)


def reasons_for(scorer: Scorer[Any], measured: Sequence[Measured], edit: Edit = NO_EDIT) -> list[str]:
    """For some items of one user."""
    typical = typical_parts(scorer, measured[0].user, edit)
    return [reason_for(scorer, one, typical, edit) for one in measured]


def reason_for(scorer: Scorer[Any], measured: Measured, typical: np.ndarray, edit: Edit) -> str:
    model = scorer.model
    lifts = measured.parts - typical
    if measured.waiting:
        return f"Measuring the effects for its reason: {measured.waiting:,} to go."
    if is_filler(scorer, measured.parts.sum()):
        return "The model knows nothing that links it to this user. Popular items fill the list."
    if not (model.kinds or model.causes):
        return model.no_evidence
    if lifts.sum() <= NOISE:
        return "It scores no higher than a typical item does for this user."

    def cause(part: int) -> str:
        return model.causes.get(model.parts[part], f"of its {model.parts[part]}, to which no single piece adds much")

    pieces = _strongest(scorer, measured, max(NOISE, _TRIFLE * lifts.sum()))
    if not pieces:
        return f"Because {cause(int(lifts.argmax()))}."
    reason = f"Because {_clause(scorer, measured, pieces, edit)}"
    unmoved = lifts * (np.nan_to_num(np.abs(measured.by_part)).max(0) <= NOISE)
    if unmoved.sum() > lifts.sum() / 2:
        return f"{reason}, and above all because {cause(int(unmoved.argmax()))}."
    return f"{reason}."


def _strongest(scorer: Scorer[Any], measured: Measured, floor: float) -> list[Piece]:
    """The piece with the largest effect, and the next if it comes near.

    No item is named twice, and none that the user disliked or returned is named at all.
    """
    disliked = {(ITEMS, item) for item in scorer.history.disliked_by(measured.user).tolist()}
    effects = np.nan_to_num(measured.effects)
    found = dict[tuple[str, int], Piece]()
    for row in np.argsort(-effects, kind="stable"):
        piece = measured.pieces[row]
        if len(found) == 2 or effects[row] <= floor:
            break
        kind = scorer.model.kind_named(piece.kind)
        if kind.in_reasons and (kind.labels, piece.id) not in disliked:
            found.setdefault((kind.labels, piece.id), piece)
            floor = max(floor, RUNNER_UP * effects[row])
    return list(found.values())


def _clause(scorer: Scorer[Any], measured: Measured, pieces: Sequence[Piece], edit: Edit) -> str:
    """Pieces that begin alike share their beginning: you took “A” and “B”."""
    told: dict[str, list[str]] = {}
    for piece in pieces:
        opening, rest = _told(scorer, measured, piece, edit)
        told.setdefault(opening, []).append(rest)
    return ", and because ".join(f"{opening} {listing(rests)}" for opening, rests in told.items())


def _told(scorer: Scorer[Any], measured: Measured, piece: Piece, edit: Edit) -> tuple[str, str]:
    model = scorer.model
    past = edit.history(scorer.history.of(measured.user))
    kind = model.kind_named(piece.kind)
    [label] = labels_of(model, kind, [piece.id])
    if kind.labels == ITEMS and piece.id in past:
        if piece.id == measured.item:
            return "you have taken it", "before"
        return "you took", f"“{label}”{_if_low(scorer, measured.user, piece.id, 'though you')}"
    if kind.shape == ("item", ITEMS):
        return "it is like", f"“{label}”"
    if kind.labels == USERS:
        return f"your {kind.noun} {label}", _deed(scorer, piece.id, measured.item)
    if kind.shape == ("item", WORDS) and isinstance(scorer, ItemReader):
        count = np.isin(past, scorer.leaning_on(piece.id)[0]).sum()
        shared = f" (as {count:,} of your items {'does' if count == 1 else 'do'})" if count else ""
        return "it mentions", f"“{label}”{shared}"
    return "of", phrase(model, piece)


def _deed(scorer: Scorer[Any], other: int, item: int) -> str:
    if item not in scorer.history.of(other):
        return "takes items like it"
    when = f" in {_fact(scorer, other, item, 'timestamp'):%B %Y}" if scorer.data.has_times else ""
    return f"took it{when}{_if_low(scorer, other, item, 'but')}"


def _if_low(scorer: Scorer[Any], user: int, item: int, opening: str) -> str:
    rating = _fact(scorer, user, item, "rating")
    return f" ({opening} rated it low, at {rating:g})" if is_low(scorer.data, rating) else ""


def _fact(scorer: Scorer[Any], user: int, item: int, column: str) -> Any:
    """Of the event in which the user took the item, or NaN."""
    history = scorer.history
    events = scorer.data.events
    rows = history.rows[history.span(user)][history.of(user) == item]
    return events[column].iloc[rows[-1]] if len(rows) and column in events else np.nan
