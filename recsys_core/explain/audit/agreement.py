"""How far two runs of one model agree: on their lists, their attention and their effects."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.explain.audit.deletion import mean_of, sample_pairs, tau
from recsys_core.explain.effects import effects_table, measure
from recsys_core.models.base.contract import Scorer

PAIRS = 30


def side_by_side(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The pieces in both tables of evidence. The second's `attention` and `effect` end in `_other`."""
    columns = ["kind", "id", "label", "attention", "effect"]
    return first.filter([*columns, "rating", "date"]).merge(second[columns], on=columns[:3], suffixes=("", "_other"))


def agreement(first: Scorer[Any], second: Scorer[Any], pairs: int = PAIRS) -> pd.DataFrame:
    """For each attention that both have: mean Kendall's tau between the runs, and how often the top piece is one."""
    if first.data.fingerprint != second.data.fingerprint:
        raise HeedError("These runs were trained on different data or splits, so they cannot be compared.")
    kinds = {kind.name for kind in second.model.attends}
    found: dict[str, list[pd.DataFrame]] = {kind.name: [] for kind in first.model.attends if kind.name in kinds}
    for user, item in sample_pairs(first, pairs, np.random.default_rng(0)) if found else []:
        both = side_by_side(*(effects_table(one, measure(one, user, [item])) for one in (first, second)))
        offered = both.dropna(subset=["attention", "attention_other"])
        for kind, tables in found.items():
            own = offered[offered["kind"] == kind]
            if len(own) >= 2 and own[["attention", "attention_other"]].any().all():  # or there is no top piece
                tables.append(own)
    rows = [
        (
            kind,
            len(tables),
            *(mean_of([tau(one[name], one[f"{name}_other"]) for one in tables]) for name in ("attention", "effect")),
            mean_of([one["attention"].argmax() == one["attention_other"].argmax() for one in tables]),
            mean_of([1 / len(one) for one in tables]),
        )
        for kind, tables in found.items()
    ]
    return pd.DataFrame(
        rows, columns=["kind", "pairs", "attention_tau", "effect_tau", "same_top", "same_top_by_chance"]
    )
