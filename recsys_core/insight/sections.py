"""What a report holds, as numbers and tables."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.paired import Gain, paired_difference
from recsys_core.evaluation.protocol import Ranks
from recsys_core.explain.verdicts import Verdict
from recsys_core.insight import checks, segments
from recsys_core.insight.drivers import Drivers
from recsys_core.insight.exposure import Exposure
from recsys_core.insight.results import Maybe, Result, Rows

TRUST_ROWS = Rows(
    subject=str, verdict=Verdict, attention=Maybe, effect=Maybe, random=Maybe, gain=Maybe, low=Maybe, high=Maybe
)
_SEGMENTS = segments.ROWS
_CHECKS = checks.ROWS


class Paired(Result):
    value: float
    baseline: float
    low: float  # 95%, of the value minus the baseline's
    high: float
    verdict: Literal["better", "worse", "no clear difference"]


class Accuracy(Result):
    users: int
    left_out: int  # users with a test event and no history
    recall: Paired
    ndcg: Paired
    hit_rate: Paired
    by_k: Annotated[pd.DataFrame, Rows(k=int, baseline=bool, mean=float, low=float, high=float)]  # recall


def accuracy(ranks: Ranks, baseline: Ranks, data: Dataset, k: int) -> Accuracy:
    def paired(metric: str) -> Paired:
        change = paired_difference(baseline, ranks, data, metric, k)
        means = {"value": change.per_user["after"].mean(), "baseline": change.per_user["before"].mean()}
        return Paired.model_validate({**means, "low": change.low, "high": change.high, "verdict": change.verdict})

    curves = [one.curve("recall").head(k).assign(baseline=other) for one, other in ((ranks, False), (baseline, True))]
    return Accuracy(
        users=len(ranks.users),
        left_out=ranks.left_out,
        recall=paired("recall"),
        ndcg=paired("ndcg"),
        hit_rate=paired("hit_rate"),
        by_k=pd.concat(curves),
    )


class Baseline(Result):
    name: str
    kind: Literal["popularity", "random", "run"]
    weights: str = ""  # a run's digest


class Sections(Result):
    k: int = Field(ge=1, le=MAX_K)
    by: list[str]
    baseline: Baseline
    weights: str = ""  # the digest of those that were measured
    accuracy: Accuracy
    exposure: Exposure
    segments: Annotated[pd.DataFrame, _SEGMENTS]
    unchecked: dict[str, list[str]] | None = None  # by column: values in no segment. None in earlier versions' reports
    drivers: Drivers | None  # adopted lists have none
    # These three are filled in whenever a report is read. A model with no attention has no trust to report.
    untrained: Gain | None = None
    trust: Annotated[pd.DataFrame, TRUST_ROWS] | None = None
    checks: Annotated[pd.DataFrame, _CHECKS] = Field(default=[], validate_default=True)

    @property
    def passed(self) -> bool:
        return bool(self.checks["passed"].all())

    @property
    def figures(self) -> dict[str, Any]:
        """Those that a requirement can name. Empty lists have no spread, so they meet no requirement on it."""
        ndcg = self.accuracy.ndcg
        more = {"weak_segments": self.segments["weak"].sum(), "gain": ndcg.value - ndcg.baseline, "gain_low": ndcg.low}
        undefined = () if self.exposure.slots else ("gini", "head_slots", "novelty", "similarity", "variety", "popular")
        return dict(self.exposure) | more | dict.fromkeys(undefined, np.nan)

    @property
    def receipts(self) -> list[tuple[str, str]]:
        """The (user, item) pairs that its findings lead to."""
        tables = [self.exposure.over_exposed, self.exposure.popular_never_shown, self.segments[self.segments["weak"]]]
        tables += [self.drivers.pieces] if self.drivers else []
        return list(dict.fromkeys(pair for one in tables for pair in zip(one["user_id"], one["item_id"], strict=True)))
