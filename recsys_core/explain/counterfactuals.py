"""Counterfactuals: a few pieces without which an item drops out of the top k."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.ranking import best_items, rank_of
from recsys_core.explain.effects import pieces_behind
from recsys_core.explain.lists import checked_k, open_scores
from recsys_core.explain.names import listing, phrase, piece_id, piece_label
from recsys_core.explain.whatif import WhatIf, removing, to_edit
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit, Piece

MOST_PIECES = 12
_SHORTLIST = 24  # pieces tried again in each round, by how they did alone
_SPARE_RIVALS = 64


@dataclass(frozen=True, eq=False)
class Counterfactual:
    found: bool
    sentence: str
    evidence: pd.DataFrame  # `kind`, `id`, `label`: no one of them is spare
    rank_before: int
    rank: int | None  # without them, from ranking the whole catalogue again
    what_if: WhatIf  # the what-if that it started from, with them removed


def counterfactual(
    scorer: Scorer[Any], user: int, item: int, k: int, what_if: WhatIf | None = None, kind: str | None = None
) -> Counterfactual:
    """Search greedily, among one kind of evidence or all, then prune."""
    if kind is not None and kind not in scorer.model.kinds:
        raise HeedError(
            f"This run has no evidence of kind {kind!r}. It has: {', '.join(scorer.model.kinds) or 'none'}."
        )
    edit = to_edit(what_if, scorer, user)
    before = _ranks(scorer, user, item, [edit])[0]
    pieces = [piece for piece in pieces_behind(scorer, user, item, edit) if kind in (None, piece.kind)]
    chosen = _search(scorer, user, item, k, edit, pieces) if before <= checked_k(k) else []
    chosen = _prune(scorer, user, item, k, edit, chosen)

    rows = [(piece.kind, piece_id(scorer, piece), piece_label(scorer, piece)) for piece in chosen]
    rank = _ranks(scorer, user, item, [edit.without(chosen)])[0] if chosen else None
    if chosen:
        without = listing([phrase(of_kind, label) for of_kind, _, label in rows])
        sentence = f"Without {without}, it would fall from rank {before} to {rank}, out of the top {k}."
    elif before > k:
        sentence = f"It is not in the top {k} to begin with: its rank is {before}."
    else:
        sentence = f"None found: it stayed in the top {k} in a search of up to {MOST_PIECES} removals."
    evidence = pd.DataFrame(rows, columns=["kind", "id", "label"], dtype=str)
    return Counterfactual(bool(chosen), sentence, evidence, before, rank, removing(what_if or WhatIf(), scorer, chosen))


def _search(scorer: Scorer[Any], user: int, item: int, k: int, edit: Edit, pieces: list[Piece]) -> list[Piece]:
    """Remove whichever piece most narrows the lead over the k-th rival, until the lead is gone."""
    chosen: list[Piece] = []
    while True:
        scores = open_scores(scorer, user, [edit.without(chosen)], keep=item)[0]
        if rank_of(scores, item) > k:
            return chosen
        scores[item] = -np.inf
        rivals = best_items(scores, k + _SPARE_RIVALS)
        if not pieces or len(chosen) == MOST_PIECES or len(rivals) < k:
            return []
        trials = scorer.scores_under(
            user, [edit.without([*chosen, piece]) for piece in pieces], np.append(item, rivals)
        )
        leads = trials[:, 0] - np.partition(trials[:, 1:], -k)[:, -k]
        best, *pieces = (pieces[row] for row in np.argsort(leads, kind="stable")[:_SHORTLIST])
        chosen.append(best)


def _prune(scorer: Scorer[Any], user: int, item: int, k: int, edit: Edit, chosen: list[Piece]) -> list[Piece]:
    while len(chosen) > 1:
        smaller = [[piece for piece in chosen if piece != spare] for spare in chosen]
        ranks = _ranks(scorer, user, item, [edit.without(pieces) for pieces in smaller])
        if max(ranks) <= k:
            break
        chosen = smaller[int(np.argmax(ranks))]
    return chosen


def _ranks(scorer: Scorer[Any], user: int, item: int, edits: Sequence[Edit]) -> list[int]:
    return rank_of(open_scores(scorer, user, list(edits), keep=item), item).tolist()
