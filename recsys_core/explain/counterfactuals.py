"""Counterfactuals: a few pieces without which an item drops out of the top k."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.explain.effects import pieces_behind
from recsys_core.explain.lists import ranks_under
from recsys_core.explain.naming import listing, named, phrase
from recsys_core.explain.whatif import WhatIf, removing, to_edit
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Piece
from recsys_core.rank.ranking import checked_k, rank, rank_of, read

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
    usual = {one.name for one in scorer.model.kinds if one.in_counterfactuals}
    wanted = usual if kind is None else {scorer.model.kind_named(kind).name}
    edit = to_edit(what_if, scorer.model, user)
    before = ranks_under(scorer, user, item, [edit])[0]
    pieces = [piece for piece in pieces_behind(scorer, user, item, edit) if piece.kind in wanted]
    chosen = _search(scorer, user, item, k, edit, pieces) if before <= checked_k(k) else []
    chosen = _prune(scorer, user, item, k, edit, chosen)

    after = ranks_under(scorer, user, item, [edit.without(chosen)])[0] if chosen else None
    if chosen:
        without = listing([phrase(scorer.model, piece) for piece in chosen])
        sentence = f"Without {without}, it would fall from rank {before} to {after}, out of the top {k}."
    elif before <= k and not wanted:
        sentence = f"None found. {scorer.model.no_evidence}"
    elif before > k:
        sentence = f"It is not in the top {k} to begin with: its rank is {before}."
    else:
        sentence = f"None found: it stayed in the top {k} in a search of up to {MOST_PIECES} removals."
    evidence = named(scorer.model, chosen)
    without_them = removing(what_if or WhatIf(), scorer.model, chosen)
    return Counterfactual(bool(chosen), sentence, evidence, before, after, without_them)


def _search(scorer: Scorer[Any], user: int, item: int, k: int, edit: Edit, pieces: list[Piece]) -> list[Piece]:
    """Remove whichever piece most narrows the lead over the k-th rival, until the lead is gone."""
    chosen: list[Piece] = []
    while True:
        reading = read(scorer, user, [edit.without(chosen)])
        if rank_of(reading, [item])[0, 0] > k:
            return chosen
        listed = rank(reading, k + _SPARE_RIVALS + 1).of(0)
        rivals = listed[listed != item]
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
        ranks = ranks_under(scorer, user, item, [edit.without(pieces) for pieces in smaller])
        if max(ranks) <= k:
            break
        chosen = smaller[int(np.argmax(ranks))]
    return chosen
