"""Long evidence made readable: the strongest pieces, with the rest summed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.explain.past import with_notes
from recsys_core.explain.receipts import Explanation
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import USERS


def strongest(table: pd.DataFrame, by: Sequence[str], most: int) -> pd.DataFrame:
    """The rows that lead in any of the columns `by`, in the order of the first, then one row for all the others."""
    by = [name for name in by if table[name].notna().any()]
    places = table[by].abs().rank(ascending=False, method="first").min(axis=1)
    kept = table.loc[places.sort_values(kind="stable").index[: most + (len(table) == most + 1)]]
    rest = table.drop(kept.index)
    kept = kept.sort_values(by[0], ascending=False, kind="stable") if by else kept
    if rest.empty:
        return kept
    summed = rest.select_dtypes("float").sum(min_count=1)
    return pd.concat([kept, pd.DataFrame([{"label": f"{len(rest):,} others, summed", **summed}])], ignore_index=True)


def waterfall(explanation: Explanation, model: Model[Any], most: int) -> pd.DataFrame:
    """`label` and `value` of terms that sum to the score: the parts. If just one has shares, it opens into them."""
    parts = explanation.parts[["name", "value"]].rename(columns={"name": "label"})
    pieces = explanation.evidence.dropna(subset="share")
    people = {kind.name: f"{kind.noun} " for kind in model.kinds if kind.labels == USERS}  # a bare id says little
    labels = [people.get(kind, "") + label for kind, label in zip(pieces["kind"], pieces["label"], strict=True)]
    shares = pd.DataFrame({"label": with_notes(labels, pieces), "value": pieces["share"]})
    if shares.empty or len(model.share_parts) > 1:
        return parts
    whole = parts[~parts["label"].isin(model.share_parts)]
    return pd.concat([whole, strongest(shares, ["value"], most)], ignore_index=True)


def strongest_pieces(explanation: Explanation, most: int, each_kind: bool = False) -> pd.DataFrame:
    """By the size of their effects. With `each_kind`, the one of each kind that raises the score most is among them."""
    pieces = explanation.evidence.sort_values(["effect", "attention"], key=abs, ascending=False)
    raising = pieces[pieces["effect"] > 0].drop_duplicates("kind").index if each_kind else []
    return pieces[(np.arange(len(pieces)) < most) | pieces.index.isin(raising)]


def leading(weights: np.ndarray, most: int) -> np.ndarray:
    """The places of the largest weights, in their own order."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])
