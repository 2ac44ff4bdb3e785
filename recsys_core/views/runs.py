"""Runs in words and tables: their names, their data, what sets two apart, and their leaderboard."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from recsys_core.data.notes import counted
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import METRICS
from recsys_core.evaluation.protocol import Ranks
from recsys_core.explain.verdicts import subject_of
from recsys_core.models.base.contract import NeuralModel
from recsys_core.models.registry import trainable_models
from recsys_core.store.record import Record
from recsys_core.store.runs import StoredRun

NAMES = METRICS | {"coverage": "Coverage"}
_FORMS = {"Accuracy (NDCG@10)": ".4f", "The head's share": ".1%", "Variety": ".2f", "Items shown": ",.0f"}


def unfinished(run: StoredRun, record: Record) -> str:
    """How far a run that has not finished came, and nothing for one that has."""
    if record.status == "finished":
        return ""
    most = record.config.get("epochs")
    return f"{run.status} at epoch {run.epochs_done} of {most}" if most else run.status


def shown_name(run: StoredRun, record: Record) -> str:
    """Wherever runs stand side by side, one that is not Heed's usual training, or was cut short, says so."""
    name = f"{record.name} · {run.title}" if run.variant and run.title not in record.name else record.name
    how = unfinished(run, record)
    return f"{name} ({how})" if how else name


def distinct(names: Mapping[str, str]) -> dict[str, str]:
    """By key. A name that several have gains the end of its key."""
    counts = Counter(names.values())
    return {key: name if counts[name] == 1 else f"{name} ({key[-6:]})" for key, name in names.items()}


def caveats(run: StoredRun) -> str:
    """What a reader must know of the run before any finding."""
    if run.status != "finished":
        return f"The run is {run.status}: these are its best weights so far."
    if run.record.ends_undivided:
        return "It was trained again on every event, so its accuracy and segments are from before that."
    return ""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def training_progress(run: StoredRun) -> tuple[float, str]:
    """The share that is done, and what it is doing."""
    epochs = run.epochs_done
    most = run.record.config.get("epochs")
    step = "epoch" if issubclass(run.model_type, NeuralModel) else "solution"
    doing = f"Training: {counted(epochs, step)} done" if epochs else "Training: preparing"
    if most and epochs:
        doing += f", at most {duration(run.record.seconds / epochs * (most - epochs))} left"
    return min(epochs / most, 1.0) if most else 0.0, "Waiting to start" if run.status == "queued" else doing


def refuse_mixed(runs: Iterable[StoredRun], what: str) -> None:
    if len({run.record.fingerprint for run in runs}) > 1:
        raise HeedError(f"These runs have different data or splits, so they cannot share {what}.")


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


def if_sampled(ranks: Ranks) -> str:
    """What follows the name of a metric."""
    return " (sampled)" if ranks.protocol == "sampled" else ""


def left_out(users: int) -> str:
    return f" Users with no history are left out: {users:,}." if users else ""


def leaderboard(
    ranks: Mapping[str, Ranks], runs: Mapping[str, StoredRun], metrics: Sequence[str], k: int
) -> pd.DataFrame:
    """A row for each name in `ranks`, best first by the last metric. A name with no run was not trained as one."""
    refuse_mixed(runs.values(), "a leaderboard")
    rows = []
    for name, ranked in ranks.items():
        means = ranked.means([k])
        run = runs.get(name)
        row = {
            "Run": name,
            **{f"{NAMES[metric]}@{k}{if_sampled(ranked)}": means[f"{metric}@{k}"] for metric in metrics},
        }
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


def costs_in_words(costs: pd.DataFrame) -> pd.DataFrame:
    """Of `Costs.table`."""
    rows = []
    for one in costs.itertuples():
        form = _FORMS[one.measure]
        interval = "" if pd.isna(one.low) else f" ({one.low:+{form}} to {one.high:+{form}})"
        rows.append((one.measure, f"{one.before:{form}}", f"{one.after:{form}}", f"{one.change:+{form}}{interval}"))
    return pd.DataFrame(rows, columns=["", "With no rules", "With these", "Change (95% interval)"])
