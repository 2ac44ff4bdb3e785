"""A recommendation's reason in a sentence or two, as it could be shown to its user.

It leads with the part of the score that lifts the item furthest above a typical candidate. A part that is large for
every item, such as a user's bias, ranks nothing higher, and so is never a reason.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recsys_core.data.text import words_of
from recsys_core.explain.effects import NOISE, Measured
from recsys_core.explain.lists import is_filler
from recsys_core.explain.naming import labels_of, listing, phrase
from recsys_core.explain.past import is_low
from recsys_core.models.base.contract import ItemReader, Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import ITEMS, USERS, WORDS, Piece
from recsys_core.models.ops.transfer import to_numpy

_CANDIDATES = 512  # evenly spread over the catalogue; their mean is the typical one
_NOTABLE = 0.1  # of a part's lift: a piece that moves it less does not explain it
_RUNNER_UP = 1 / 3  # of the first, for a second part or piece to be named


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
    model, lifts = scorer.model, measured.parts - typical
    if measured.waiting:
        return f"Measuring the effects for its reason: {measured.waiting:,} to go."
    if is_filler(scorer, measured.parts.sum()):
        return "The model knows nothing that links it to this user. Popular items fill the list."
    if not (model.kinds or model.causes):
        return model.no_evidence
    if lifts.sum() <= NOISE:
        return "It scores no higher than a typical item does for this user."
    said: list[Piece] = []
    leading = [part for part in np.argsort(-lifts, kind="stable")[:2] if lifts[part] >= _RUNNER_UP * lifts.max()]
    clauses = []
    for part in leading:
        pieces = _drivers(scorer, measured, part, lifts[part], said)[: 3 - len(leading)]
        cause = model.causes.get(model.parts[part], f"of its {model.parts[part]}, to which no single piece adds much")
        if pieces:
            clauses.append(_clause(scorer, measured, pieces, edit))
        elif not _drivers(scorer, measured, part, lifts[part], ()):  # or else its cause has just been named
            clauses.append(cause)
        said += pieces
    return f"Because {clauses[0]}." if len(clauses) == 1 else f"Mostly because {clauses[0]}. Also because {clauses[1]}."


def _drivers(scorer: Scorer[Any], measured: Measured, part: int, lift: float, said: Sequence[Piece]) -> list[Piece]:
    """The pieces that raise this part most, and the whole score with it. No item is named twice."""
    model = scorer.model
    effects = np.where(measured.effects > NOISE, measured.by_part[:, part], 0)
    floor = max(NOISE, _NOTABLE * lift * (len(model.parts) > 1 and model.parts[part] not in model.share_parts))
    # The words of its title say only what the item is called.
    title = model.vocabularies.get(WORDS, ()) and set(words_of(scorer.data.items["title"].iloc[measured.item]))
    taken, found = {(model.kind_named(piece.kind).labels, piece.id) for piece in said}, list[int]()
    for row in np.argsort(-effects, kind="stable")[: np.count_nonzero(effects > floor)]:
        piece = measured.pieces[row]
        labels = model.kind_named(piece.kind).labels
        if len(found) == 2 or (found and effects[row] < _RUNNER_UP * effects[found[0]]):
            break
        if (labels, piece.id) not in taken and not (labels == WORDS and model.vocabularies[WORDS][piece.id] in title):
            taken.add((labels, piece.id))
            found.append(row)
    return [measured.pieces[row] for row in found]


def _clause(scorer: Scorer[Any], measured: Measured, pieces: Sequence[Piece], edit: Edit) -> str:
    """Pieces that begin alike share their beginning: you took “A” and “B”."""
    told: dict[str, list[str]] = {}
    for piece in pieces:
        opening, rest = _told(scorer, measured, piece, edit)
        told.setdefault(opening, []).append(rest)
    return ", and because ".join(f"{opening} {listing(rests)}" for opening, rests in told.items())


def _told(scorer: Scorer[Any], measured: Measured, piece: Piece, edit: Edit) -> tuple[str, str]:
    model, past = scorer.model, edit.history(scorer.history.of(measured.user))
    kind = model.kind_named(piece.kind)
    [label] = labels_of(model, kind, [piece.id])
    if kind.labels == ITEMS and piece.id in past:
        rating = _fact(scorer, measured.user, piece.id, "rating")
        notes = [f"a close {kind.noun}"] * (kind.owner == "item")
        notes += [f"though you rated it low, at {rating:g}"] * is_low(scorer.data, rating)
        return "you took", f"“{label}”" + f" ({', '.join(notes)})" * bool(notes)
    if kind.shape == ("item", ITEMS):
        return "it is like", f"“{label}”"
    if kind.labels == USERS:
        return (
            f"your {kind.noun}",
            f"{label}{_in_common(scorer, piece.id, past)} {_deed(scorer, piece.id, measured.item)}",
        )
    if kind.shape == ("item", WORDS) and isinstance(scorer, ItemReader):
        count = np.isin(past, scorer.leaning_on(piece.id)[0]).sum()
        return "it mentions", f"“{label}”" + f" (as {count:,} of your items {'does' if count == 1 else 'do'})" * bool(
            count
        )
    return "of", phrase(model, piece)


def _in_common(scorer: Scorer[Any], other: int, past: np.ndarray) -> str:
    """Who another user is, by the rarest item that both took."""
    shared = np.intersect1d(scorer.history.of(other), past)
    if not len(shared):
        return ""
    rarest = scorer.data.titles[shared[scorer.history.popularity[shared].argmin()]]
    return f", who shares “{rarest}”{f' and {len(shared) - 1:,} more' * (len(shared) > 1)} with you,"


def _deed(scorer: Scorer[Any], other: int, item: int) -> str:
    if item not in scorer.history.of(other):
        return "takes items like it"
    when = f" in {_fact(scorer, other, item, 'timestamp'):%B %Y}" if scorer.data.has_times else ""
    rating = _fact(scorer, other, item, "rating")
    return f"took it{when}" + f" (but rated it low, at {rating:g})" * is_low(scorer.data, rating)


def _fact(scorer: Scorer[Any], user: int, item: int, column: str) -> Any:
    """Of the event in which the user took the item, or NaN."""
    history, events = scorer.history, scorer.data.events
    rows = history.rows[history.span(user)][history.of(user) == item]
    return events[column].iloc[rows[0]] if len(rows) and column in events else np.nan
