"""Runs that share their data and split, side by side: their ranks, curves, differences and leaderboard."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from recsys_core.data.notes import counted
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import METRICS
from recsys_core.evaluation.paired import Difference, Gain, paired_difference
from recsys_core.evaluation.protocol import Ranks
from recsys_core.explain.verdicts import subject_of
from recsys_core.models.base.contract import NeuralModel
from recsys_core.models.registry import REFERENCE, trainable_models
from recsys_core.store.record import Record
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import reference_ranks

NAMES = METRICS | {"coverage": "Coverage"}


def unfinished(run: StoredRun, record: Record) -> str:
    """How far a run that has not finished came, and nothing for one that has."""
    if record.status == "finished":
        return ""
    most = record.config.get("epochs")
    return run.status + f" at epoch {run.epochs_done} of {most}" * bool(most)


def shown_name(run: StoredRun, record: Record) -> str:
    """Wherever runs stand side by side, one that is not Heed's usual training, or was cut short, says so."""
    name = f"{record.name} · {run.title}" if run.variant and run.title not in record.name else record.name
    return f"{name} ({how})" if (how := unfinished(run, record)) else name


def distinct(names: Mapping[str, str]) -> dict[str, str]:
    """By key. A name that several have gains the end of its key."""
    counts = Counter(names.values())
    return {key: name if counts[name] == 1 else f"{name} ({key[-6:]})" for key, name in names.items()}


def refuse_mixed(runs: Iterable[StoredRun], what: str) -> None:
    if len({run.record.fingerprint for run in runs}) > 1:
        raise HeedError(f"These runs have different data or splits, so they cannot share {what}.")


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


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["series"]).reset_index("series").reset_index(drop=True)


def epochs_of(runs: Mapping[str, StoredRun]) -> pd.DataFrame | None:
    """`series`, `epoch`, `loss`, `recall`, `ndcg` on valid. A run with no epochs lies flat across them."""
    stepped = {name: _from_epoch_zero(run) for name, run in runs.items() if issubclass(run.model_type, NeuralModel)}
    if not (tables := {name: table for name, table in stepped.items() if len(table)}):
        return None
    span = [0, max(table["epoch"].max() for table in tables.values())]
    for name, ranks in ranks_of(runs, "valid", "full").items():
        tables.setdefault(name, pd.DataFrame({"epoch": span, **ranks.means([10])}))
    table = stacked(tables).rename(columns={"recall@10": "recall", "ndcg@10": "ndcg"})
    return table[["series", "epoch", "loss", "recall", "ndcg"]]


def data_of(run: StoredRun) -> str:
    """In a sentence: its events, their dates, and how many of them it learned from."""
    own = run.model_type.name in trainable_models()
    learned = f" It learned from {len(run.model.data.train.every.rows):,}." if own else ""
    return f"{_events_of(run)}.{learned}"


def _events_of(run: StoredRun) -> str:
    data = run.data
    dates = ""
    if data.has_times:
        dates = f" from {data.events['timestamp'].min():%Y-%m-%d} to {data.events['timestamp'].max():%Y-%m-%d}"
    return f"{counted(len(data.events), 'event')} of {data.name}{dates}, with the split “{data.split}”"


def settings_apart(before: StoredRun, after: StoredRun) -> pd.DataFrame:
    """`Setting`, `Before` and `After`, for all that differs. Two models share no settings, so those are left out."""

    def facts(run: StoredRun) -> dict[str, object]:
        record = run.record
        named = run.model_type.name not in trainable_models()  # all that tells two outside systems apart
        return {
            "model": f"{run.title}: {record.name}" if named else run.title,
            "data": "" if before.record.fingerprint == after.record.fingerprint else _events_of(run),
            "rules": "; ".join(f"{name}: {value}" for name, value in record.rules.given.items()) or "none",
            "seed": record.seed,
        }

    old, new = facts(before), facts(after)
    if before.model_type is after.model_type and not after.model_type.lists_only:
        old = old | before.config.model_dump()
        new = new | after.config.model_dump()
    rows = [(name, str(old[name]), str(new[name])) for name in old if old[name] != new[name]]
    return pd.DataFrame(rows, columns=["Setting", "Before", "After"])


def leaderboard(
    ranks: Mapping[str, Ranks], runs: Mapping[str, StoredRun], metrics: Sequence[str], k: int
) -> pd.DataFrame:
    """A row for each name in `ranks`, best first by the last metric. A name with no run was not trained as one."""
    refuse_mixed(runs.values(), "a leaderboard")
    rows = []
    for name, ranked in ranks.items():
        means = ranked.means([k])
        run = runs.get(name)
        sampled = " (sampled)" * (ranked.protocol == "sampled")
        row = {"Run": name, **{f"{NAMES[metric]}@{k}{sampled}": means[f"{metric}@{k}"] for metric in metrics}}
        if metrics[-1] in METRICS:
            row["95% interval"] = "{low:.4f} to {high:.4f}".format(**ranked.curve(metrics[-1]).iloc[k - 1])
        row["Judged on"] = "validation" if ranked.on == "valid" else ranked.on
        rows.append(row | {"Seconds": round(run.record.seconds) if run else 0, "Audit": _verdicts(run) if run else ""})
    table = pd.DataFrame(rows)
    return table.sort_values(table.columns[len(metrics)], ascending=False, kind="stable", ignore_index=True)


def _verdicts(run: StoredRun) -> str:
    audit = run.audit
    kinds = run.model_type.kinds
    if audit is None:
        return "not audited" if any(kind.attention for kind in kinds) else ""
    found = (finding for finding in audit.kinds.values() if finding.verdict != "no attention")
    return "; ".join(f"{one.part or subject_of(one, kinds).lower()}: {one.verdict}" for one in found)
