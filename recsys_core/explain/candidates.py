"""A user's top candidates against their past items, for a model whose candidates attend to the history."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys_core.evaluation.ranking import best_items
from recsys_core.explain.effects import leave_one_out
from recsys_core.explain.lists import open_scores
from recsys_core.explain.receipts import evidence_of
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit


@dataclass(frozen=True, eq=False)
class CandidateMaps:
    candidates: list[str]
    past: list[str]  # oldest first
    attention: np.ndarray  # head x candidate x past item
    share: np.ndarray | None  # candidate x past item
    effect: np.ndarray
    self_attention: np.ndarray  # block x head x past item x past item


def candidate_maps(scorer: Scorer[Any], user: int, k: int, edit: Edit) -> CandidateMaps | None:
    """None where there is no candidate or no past item."""
    items = best_items(open_scores(scorer, user, [edit])[0], k)
    found = [evidence_of(scorer, "history", user, item, edit) for item in items.tolist()]
    if not found or not len(found[0].ids):
        return None
    titles = scorer.data.titles
    return CandidateMaps(
        candidates=[f"{rank}. {title}" for rank, title in enumerate(titles[items], 1)],
        past=list(titles[found[0].ids]),
        attention=np.stack([np.atleast_2d(one.maps.get("head", np.asarray(one.attention))) for one in found], 1),
        share=None if found[0].share is None else np.array([one.share for one in found]),
        effect=leave_one_out(scorer, user, items, found[0].pieces(items[0]), edit)[1].sum(1).T,
        self_attention=found[0].maps.get("self", np.empty((0, 0, 0, 0))),
    )
