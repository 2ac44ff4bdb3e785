"""What less popularity costs, and how long publishing takes: `python -m benchmarks.steering [costs|publishing]`."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import recsys_core as heed
from benchmarks.real import alone, peak_gigabytes, print_header, print_row, timed, trained
from recsys_core.api.run import Run
from recsys_core.data.dataset import Dataset
from recsys_core.data.rules import NO_RULES
from recsys_core.store import weights
from recsys_core.store.runs import new_run

SETTINGS = np.arange(0.1, 2.05, 0.1).round(1).tolist()


def costs(scratch: Path) -> None:
    """The least setting that halves the head's share on validation, judged on test."""
    run = Run(trained("trio", "movielens"))
    shares = (run.costs.table(NO_RULES.plus({"popularity": one})).iloc[1] for one in SETTINGS)
    setting = next(one for one, head in zip(SETTINGS, shares, strict=True) if head["after"] <= head["before"] / 2)
    print_header("`--popularity`", "Test NDCG@10", "Change (95% interval)", "The head's share", "Items shown")
    for value, one in ((0, run), (setting, run.steer(scratch / "steered", popularity=setting))):
        report = one.report(versus=run)
        ndcg, exposure = report.accuracy.ndcg, report.exposure
        change = f"{ndcg.value - ndcg.baseline:+.4f} ({ndcg.low:+.4f} to {ndcg.high:+.4f})" if value else ""
        print_row([value, f"{ndcg.value:.4f}", change, f"{exposure.head_slots:.1%}", f"{exposure.shown:,}"])


def multiplied(data: Dataset, times: int) -> Dataset:
    """Each user, with their events and their friends, so many times over."""
    shifts = np.arange(times) * data.n_users
    events = pd.concat(data.events.assign(user=data.events["user"] + shift) for shift in shifts)
    events = events.sort_values("timestamp", kind="stable", ignore_index=True)
    users = pd.Index([f"{copy}-{user}" for copy in range(times) for user in data.users], name=data.users.name)
    social = np.concatenate([data.social + shift for shift in shifts])
    return replace(data, users=users, events=events, context=events[[]], social=social)


def copy_for(times: int, folder: Path) -> None:
    """Trio has no weights for a user, so the same ones serve more users."""
    run = trained("trio", "epinions")
    facts = {"name": "copy", "seed": 0, "device": "cpu", "status": "finished"}
    with new_run(folder, run.model_type, run.config, multiplied(run.data, times), **facts) as draft:
        (draft / weights.FILE).write_bytes((run.folder / weights.FILE).read_bytes())


def publish(folder: Path) -> None:
    run = heed.load_run(folder)
    seconds, rows = timed(run.publish, folder.with_suffix(".parquet"))
    print_row(
        [f"{run.data.n_users:,}", f"{run.data.n_items:,}", f"{rows:,}", f"{seconds:.0f}", f"{peak_gigabytes():.1f}"]
    )


def publishing(scratch: Path) -> None:
    print_header("Users", "Items", "Rows", "Seconds", "Peak GB")
    for times in (1, 10):
        alone(copy_for, times, scratch / str(times))
        alone(publish, scratch / str(times))


if __name__ == "__main__":
    for part in (costs, publishing):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
