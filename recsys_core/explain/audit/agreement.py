"""How far two runs of one model agree: on their lists, their attention and their effects."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.explain.audit.deletion import mean_of, sample_pairs, tau
from recsys_core.explain.receipts import Explanation, explain
from recsys_core.models.base.contract import Scorer

PAIRS = 30


def side_by_side(first: Explanation, second: Explanation) -> pd.DataFrame:
    """The pieces that both explanations have, with `attention` and `effect`, and the same ending in `_other`."""
    columns = ["kind", "id", "label", "attention", "effect"]
    return first.evidence[[*columns, "rating", "date"]].merge(
        second.evidence[columns], on=columns[:3], suffixes=("", "_other")
    )


def agreement(first: Scorer[Any], second: Scorer[Any], pairs: int = PAIRS) -> pd.DataFrame:
    """For each kind with attention in both: mean Kendall's tau between the runs, and how often the top piece is one."""
    if first.data.fingerprint != second.data.fingerprint:
        raise HeedError("These runs were trained on different data or splits, so they cannot be compared.")
    kinds = [kind.name for kind in first.model.attends if kind in second.model.attends]
    found: dict[str, list[pd.DataFrame]] = {kind: [] for kind in kinds}
    for user, item in sample_pairs(first, pairs, np.random.default_rng(0)) if kinds else []:
        for kind, both in side_by_side(explain(first, user, item), explain(second, user, item)).groupby("kind"):
            if kind in found and len(both) >= 2:
                found[kind].append(both)
    rows = [
        {
            "kind": kind,
            "pairs": len(tables),
            "attention_tau": mean_of([tau(both["attention"], both["attention_other"]) for both in tables]),
            "effect_tau": mean_of([tau(both["effect"], both["effect_other"]) for both in tables]),
            "same_top": mean_of([both["attention"].argmax() == both["attention_other"].argmax() for both in tables]),
            "same_top_by_chance": mean_of([1 / len(both) for both in tables]),
        }
        for kind, tables in found.items()
    ]
    return pd.DataFrame(
        rows, columns=["kind", "pairs", "attention_tau", "effect_tau", "same_top", "same_top_by_chance"]
    )
