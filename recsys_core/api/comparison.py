"""Two runs in one object: what the Compare page shows."""

from dataclasses import dataclass

import pandas as pd

from recsys_core.api.comparing import can_be_judged, settings_apart, unfinished
from recsys_core.api.public import Run
from recsys_core.api.updating import diff
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K, METRICS
from recsys_core.evaluation.paired import paired_difference
from recsys_core.insight.diff import Diff
from recsys_core.views.html import cell


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    on: str
    summary: str
    settings: pd.DataFrame  # `Setting`, `Before`, `After`, for all that differs
    # These two are empty for runs with other data or splits. By metric: `before`, `after`, their paired `change`, the
    # `low` and `high` of its 95% interval, and a `verdict`. By user: their NDCG `before` and `after`, and its `change`.
    metrics: pd.DataFrame
    per_user: pd.DataFrame
    lists: Diff

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return cell("Before and after", [self.summary, self.metrics.reset_index(), self.settings])


def compare(a: Run, b: Run, k: int = 10, *, on: str | None = None) -> Comparison:
    """What changed from `a` to `b`. It is judged on validation, unless `on` says test or a run has only that."""
    if not (isinstance(a, Run) and isinstance(b, Run)):
        raise HeedError("compare takes two runs. Open each with load_run.")
    if not 1 <= k <= MAX_K:
        raise HeedError(f"k must be from 1 to {MAX_K}, not {k}.")
    pair = (a._stored, b._stored)
    lists = diff(a, b, k)
    on = on or ("valid" if all(can_be_judged(run, "valid") for run in pair) else "test")
    said = [f"“{run.record.name}” is {how}." for run in pair if (how := unfinished(run, run.record))]
    rows = {}
    per_user = pd.DataFrame(columns=["user_id", "before", "after", "change"])
    if pair[0].record.fingerprint == pair[1].record.fingerprint:
        ranks = [run.ranks(on) for run in pair]
        found = {metric: paired_difference(ranks[0], ranks[1], b.data, metric, k) for metric in METRICS}
        for metric, one in found.items():
            means = one.per_user[["before", "after"]].mean()
            rows[f"{metric}@{k}"] = (*means, one.mean, one.low, one.high, one.verdict)
        per_user = found["ndcg"].per_user.reset_index(drop=True)
        said.append(f"On {on}, NDCG@{k} changed by {found['ndcg']}: {found['ndcg'].verdict}.")
    else:
        said.append("These runs have other data or splits, so their accuracy cannot be compared.")
    metrics = pd.DataFrame.from_dict(rows, "index", columns=["before", "after", "change", "low", "high", "verdict"])
    summary = " ".join([*said, str(lists)])
    return Comparison(on, summary, settings_apart(*pair), metrics.rename_axis("metric"), per_user, lists)
