"""How much of what users went on to take a run finds, beside a baseline, user by user."""

from typing import Annotated, Literal

import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.paired import paired_difference
from recsys_core.evaluation.protocol import Ranks
from recsys_core.insight.results import Result, Rows

Verdict = Literal["better", "worse", "no clear difference"]


class Paired(Result):
    value: float
    baseline: float
    low: float  # 95%, of the value minus the baseline's
    high: float
    verdict: Verdict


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
