"""The long pieces of work on a stored run: its report, its published lists, and what each kind of job does."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.explain.audit import audit
from recsys_core.explain.customers import Voice, with_reasons
from recsys_core.insight.report import Judged, Report, measure_report
from recsys_core.insight.sections import Baseline
from recsys_core.insight.segments import check_columns, columns_of
from recsys_core.jobs.shards import map_users
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model
from recsys_core.models.baselines import Chance
from recsys_core.models.registry import REFERENCE
from recsys_core.rank.ranking import rank_users
from recsys_core.rank.reordering import gave_way
from recsys_core.rank.steering import steered
from recsys_core.store.activity import Task, mark, working_on
from recsys_core.store.reports import Request, read_request, weights_digest, write_report
from recsys_core.store.runs import StoredRun, write_audit
from recsys_core.training.baselines import reference_model
from recsys_core.training.devices import app_device
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps.running import run_sweep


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
    baseline = baseline_for(run, request)
    digest = weights_digest(run)
    data = run.data
    own = Judged(run.judged, run.ranks("test"))
    served = run.judged.data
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


def batches(
    run: StoredRun, k: int, voice: Voice, broken: Counter[str], ray: str | None = None
) -> Iterator[pd.DataFrame]:
    """`broken` gains the quotas that gave way, each with its number of lists."""
    for table, counts in map_users(run, partial(_shard, k=k, voice=voice), np.arange(run.data.n_users), ray):
        broken.update(counts)
        yield table
    # Not every model can answer for nobody, so a stranger gets the most popular items that the rules allow.
    data = run.data.undivided()
    stranger = np.array([run.data.n_users])
    popular = steered(reference_model(data).scorer(data.today), run.record.rules)
    yield with_reasons(popular, stranger, rank_users(popular, stranger, k), voice)


def _shard(run: StoredRun, users: np.ndarray, k: int, voice: Voice) -> tuple[pd.DataFrame, dict[str, int]]:
    lists = rank_users(run.today, users, k)
    steering = run.today.steering
    return with_reasons(run.today, users, lists, voice), gave_way(lists.items, steering) if steering else {}


def _audit(folder: Path) -> None:
    run = StoredRun(folder, app_device())
    with working_on(folder, "audit"):
        found = audit(run.judged, progress=lambda done: mark(folder, "audit", done=done), untrained=run.training_gain)
        write_audit(folder, found)


def _report(folder: Path) -> None:
    run = StoredRun(folder, app_device())
    with working_on(folder, "report"):
        found = measured(run, read_request(folder), lambda done: mark(folder, "report", done=done))
        write_report(folder, found)


WORK: dict[Task, Callable[[Path], None]] = {"train": fit_run, "sweep": run_sweep, "audit": _audit, "report": _report}
