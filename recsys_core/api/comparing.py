"""Runs side by side: their ranks, their epochs, and what changed from one to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from recsys_core.api.run import Run
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K, METRICS
from recsys_core.evaluation.paired import Difference, Gain, paired_difference
from recsys_core.evaluation.protocol import Ranks
from recsys_core.insight.diff import Diff, diff_lists
from recsys_core.models.base.contract import NeuralModel
from recsys_core.models.registry import REFERENCE
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import reference_ranks
from recsys_core.views.curves import stacked
from recsys_core.views.notebook import cell
from recsys_core.views.runs import settings_apart, unfinished


def are_twins(run: StoredRun, other: StoredRun) -> bool:
    """Whether two runs differ in their seed and in nothing else, so that what they disagree on is luck."""
    first = run.record
    second = other.record
    alike = (first.model, first.fingerprint, first.status) == (second.model, second.fingerprint, second.status)
    return alike and first.status == "finished" and first.seed != second.seed and run.config == other.config


def can_be_judged(run: StoredRun, on: str, protocol: str = "full") -> bool:
    return not run.model_type.lists_only or (on, protocol) == ("test", "full")


def ranks_of(runs: Mapping[str, StoredRun], on: str, protocol: str) -> dict[str, Ranks]:
    """By name, for those that can be judged so, with the reference baseline always among them."""
    ranks = {name: stored_ranks(run, on, protocol) for name, run in runs.items() if can_be_judged(run, on, protocol)}
    if not any(run.model_type is REFERENCE for run in runs.values()):
        ranks.setdefault(REFERENCE.title, _reference(next(iter(runs.values())).folder, on, protocol))
    return ranks


def stored_ranks(run: StoredRun, on: str, protocol: str = "full") -> Ranks:
    return _ranks(run.folder, run.version, on, protocol)


@lru_cache(maxsize=64)
def _ranks(folder: Path, version: int, on: str, protocol: str) -> Ranks:
    return StoredRun(folder).ranks(on, protocol)


def training_gain(run: StoredRun) -> Gain | None:
    return _untrained(run.folder, run.version)[1]


@lru_cache(maxsize=64)
def _untrained(folder: Path, version: int) -> tuple[Ranks | None, Gain | None]:
    run = StoredRun(folder)
    return run.untrained, run.training_gain


def _from_epoch_zero(run: StoredRun) -> pd.DataFrame:
    epochs = run.epochs
    untrained = _untrained(run.folder, run.version)[0] if len(epochs) and epochs["epoch"].min() else None
    return pd.concat([pd.DataFrame([{"epoch": 0, **untrained.means([10])}]), epochs]) if untrained else epochs


@lru_cache(maxsize=8)
def _reference(folder: Path, on: str, protocol: str) -> Ranks:
    return reference_ranks(StoredRun(folder).data, on, protocol)


def change_between(before: StoredRun, after: StoredRun, on: str) -> Difference:
    return _change(after.folder, *(stored_ranks(run, on) for run in (before, after)))


def detectable(change: Difference) -> float:
    """The smallest real difference that so many users would show as clear, four times in five."""
    return 2.8 * float(change.per_user["change"].sem())


@lru_cache(maxsize=8)
def _change(folder: Path, before: Ranks, after: Ranks) -> Difference:
    return paired_difference(before, after, StoredRun(folder).data)


def epochs_of(runs: Mapping[str, StoredRun]) -> pd.DataFrame | None:
    """`series`, `epoch`, `loss`, `recall`, `ndcg` on valid. A run with no epochs lies flat across them."""
    stepped = {name: _from_epoch_zero(run) for name, run in runs.items() if issubclass(run.model_type, NeuralModel)}
    tables = {name: table for name, table in stepped.items() if len(table)}
    if not tables:
        return None
    span = [0, max(table["epoch"].max() for table in tables.values())]
    for name, ranks in ranks_of(runs, "valid", "full").items():
        tables.setdefault(name, pd.DataFrame({"epoch": span, **ranks.means([10])}))
    table = stacked(tables).rename(columns={"recall@10": "recall", "ndcg@10": "ndcg"})
    return table[["series", "epoch", "loss", "recall", "ndcg"]]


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
    pair = (a.stored, b.stored)
    lists = diff(a, b, k)
    on = on or ("valid" if all(can_be_judged(run, "valid") for run in pair) else "test")
    states = [(run.record.name, unfinished(run, run.record)) for run in pair]
    said = [f"“{name}” is {state}." for name, state in states if state]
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


def diff(old: Run, new: Run, k: int = 10) -> Diff:
    """How every user's top k changed. Users and items are matched by id, so the runs need no shared data or split."""
    if not (isinstance(old, Run) and isinstance(new, Run)):
        raise HeedError("diff takes two runs. Open each with load_run.")
    return diff_lists(old._lister, new._lister, k)


remembered_diff = lru_cache(maxsize=2)(diff)  # for the pages, whose runs are opened anew when their weights change
