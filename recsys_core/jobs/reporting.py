"""Measuring a stored run's report beside its baseline, for a job or for a caller who waits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.insight.chance import Chance
from recsys_core.insight.groups import check_columns, columns_of
from recsys_core.insight.report import Baseline, Judged, Report, measure_report
from recsys_core.jobs.shards import map_users
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model
from recsys_core.models.base.registry import REFERENCE
from recsys_core.rank.ranking import rank_users
from recsys_core.store.reports import Request, weights_digest
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import reference_model


def baseline_for(run: StoredRun, request: Request) -> Baseline:
    """It also refuses a request that cannot be met."""
    if not 1 <= request.k <= MAX_K:
        raise HeedError(f"k must be from 1 to {MAX_K}, not {request.k}.")
    if request.by:
        check_columns(request.by, columns_of(run.data), "the items or the users")
    if request.versus is None:
        if run.model_type is REFERENCE:
            return Baseline(name=Chance.title, kind="random")
        return Baseline(name=REFERENCE.title, kind="popularity")
    other = StoredRun(request.versus)
    if other.record.fingerprint != run.record.fingerprint:
        raise HeedError(
            f"“{other.record.name}” has other data or another split than “{run.record.name}”, so it cannot be its "
            "baseline. A diff compares the lists of any two runs."
        )
    return Baseline(name=other.record.name, kind="run", weights=weights_digest(other))


def measured(
    run: StoredRun,
    request: Request,
    progress: Callable[[float], object] = lambda _: None,
    *,
    effects: bool = True,
    ray: str | None = None,
) -> Report:
    baseline, digest, data = baseline_for(run, request), weights_digest(run), run.data
    own, served = Judged(run.judged, run.ranks("test")), run.judged.data
    popularity = reference_model(served).scorer(served.known)
    if request.versus is not None:
        versus = StoredRun(request.versus, run.device)
        other = Judged(versus.judged, versus.ranks("test"))
    else:
        model: Model[Any] = Chance(Config(), data, {}) if baseline.kind == "random" else reference_model(data)
        lists = model.scorer(served.known) if baseline.kind == "random" else popularity
        other = Judged(lists, rank_held_out(model, "test"))

    def own_lists(users: np.ndarray) -> np.ndarray:
        return np.concatenate(list(map_users(run, partial(_listed, k=request.k), users, ray)))

    how: dict[str, Any] = {"effects": effects, "own_lists": own_lists, "progress": progress}
    report = measure_report(data, own, other, baseline, popularity, request.k, request.by, **how)
    return report.model_copy(update={"weights": digest})


def _listed(run: StoredRun, users: np.ndarray, k: int) -> np.ndarray:
    return rank_users(run.judged, users, k).items
