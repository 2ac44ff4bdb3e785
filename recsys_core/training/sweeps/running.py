"""Running a sweep in its folder. Each trial is stored as it ends, so a kill loses only those under way."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.models.counted.settings import NO_NEW_COUNTS
from recsys_core.models.registry import model_named
from recsys_core.store.activity import is_busy_elsewhere, stop_file, stoppable
from recsys_core.store.datasets import write_dataset
from recsys_core.store.files import atomically, refuse_existing
from recsys_core.store.library import own_runs
from recsys_core.store.record import is_run
from recsys_core.store.runs import DATA
from recsys_core.store.sweeps import Plan, StoredSweep, SweepRecord, Trial, is_sweep, own_sweeps, write_sweep_record
from recsys_core.training.devices import pick_device
from recsys_core.training.fitting import check_same_contents, create_run, fit_run, refuse_unjudgeable
from recsys_core.training.sweeps.planning import MOST_TRIALS, planned_trials
from recsys_core.training.sweeps.results import winner
from recsys_core.training.sweeps.trials import LocalPool, Pool, ray_pool

BEST = "best"


def create_sweep(folder: Path, plan: Plan, data: Dataset, name: str | None = None) -> StoredSweep:
    refuse_taken(folder)
    model_type = model_named(plan.model)
    model_type.check(model_type.config_type.checked(plan.base), data)
    refuse_unjudgeable(data)
    record = SweepRecord(
        name=name or folder.resolve().name,
        plan=plan,
        dataset=data.name,
        fingerprint=data.fingerprint,
        created=datetime.now(UTC),
    )
    with atomically(folder.resolve()) as draft:
        draft.mkdir()
        write_dataset(data, draft / DATA)
        write_sweep_record(draft, record)
    return StoredSweep(folder)


def refuse_taken(folder: Path) -> None:
    if is_sweep(folder):
        raise HeedError(f"{folder} already holds a sweep.", "Choose another {out}, or add {resume} to go on with it.")
    refuse_existing(folder)


def check_same_sweep(sweep: StoredSweep, plan: Plan, data: Dataset) -> None:
    asked = plan.model_copy(update={"variants": sweep.plan.variants})  # a model's ablations may have grown since
    if (asked, data.fingerprint) != (sweep.plan, sweep.record.fingerprint):
        raise HeedError(
            f"{sweep.folder} was started with other data or options.",
            "Resume it as it was started, or choose another {out}.",
        )
    check_same_contents(sweep.folder, sweep.data, data)


def run_sweep(
    folder: Path, device: str = "auto", ray: str | None = None, watch: Callable[[Trial], object] = lambda _: None
) -> None:
    """Run the trials that are left, then train the winner as an ordinary run. A finished sweep is left alone."""
    sweep = StoredSweep(folder)
    stop = stop_file(folder)
    with stoppable(folder, "sweep", sweep.update):
        if sweep.record.status == "finished":
            return
        refuse_counted(sweep)
        sweep.update(status="running", message="")
        with _pool(sweep, device, ray) as pool:
            _run_trials(sweep, pool, watch)
        if not stop.exists():
            _train_winner(sweep, "auto" if ray and device != "cpu" else device)
        sweep.update(status="stopped" if stop.exists() else "finished")


def run_folder(sweep: StoredSweep, trial: Trial) -> Path:
    """Where a trial goes when it is trained as a run: in the app's list, if the sweep is the app's."""
    if sweep.folder.resolve().parent == own_sweeps():
        return own_runs() / f"{sweep.folder.name}-{trial.number}"
    return sweep.folder / BEST


def as_run(sweep: StoredSweep, trial: Trial, device: str = "auto") -> Path:
    """The run with this trial's settings and seed, created and queued unless it is there."""
    folder = run_folder(sweep, trial)
    record = sweep.record
    if not is_run(folder):
        refuse_counted(sweep)
        name = f"{sweep.model_type.title}, {trial.label or f'trial {trial.number} of a search'}, on {record.dataset}"
        settings = sweep.plan.base | trial.changes
        create_run(folder, sweep.plan.model, sweep.data, settings, seed=trial.seed, device=device, name=name)
    return folder


def refuse_counted(sweep: StoredSweep) -> None:
    if sweep.model_type.counted:
        raise HeedError(f"This sweep can be read, but can train no more. {NO_NEW_COUNTS}", "Start a new sweep.")


def _pool(sweep: StoredSweep, device: str, ray: str | None) -> AbstractContextManager[Pool]:
    data = sweep.data.without_test()  # so that no trial could see it
    if ray:
        return ray_pool(ray, sweep.plan, data, device)
    return nullcontext(LocalPool(sweep.plan, data, pick_device(device)))


def _run_trials(sweep: StoredSweep, pool: Pool, watch: Callable[[Trial], object]) -> None:
    from recsys_core.training.sweeps import search  # Optuna is slow to import, and every job imports this file

    plan = sweep.plan
    ended = sweep.trials
    running = 0
    began = time.monotonic() - sweep.record.seconds
    planned = planned_trials(plan)
    done = {trial.number for trial in ended}
    numbers = (number for number in count() if number not in done)
    while True:
        in_time = plan.minutes is None or not ended or time.monotonic() - began < 60 * plan.minutes
        while in_time and running < pool.slots and len(ended) + running < (plan.size or MOST_TRIALS):
            number = next(numbers)
            running += 1
            if plan.is_search:  # trial 0 is never pruned, even when a resumed sweep comes to it late
                pool.submit(search.propose(plan, number, ended), search.pruning_bar(ended) if number else [])
            else:
                pool.submit(planned[number], [])
        trial = pool.result(stop_file(sweep.folder).exists) if running else None
        if trial is None:
            return
        sweep.add(trial)
        sweep.update(seconds=time.monotonic() - began)
        ended.append(trial)
        running -= 1
        watch(trial)


def _train_winner(sweep: StoredSweep, device: str) -> None:
    trials = sweep.trials
    best = winner(sweep.plan, trials)
    if best is None:
        raise HeedError(f"No trial finished. The first said: {trials[0].message}")
    folder = as_run(sweep, best, device)

    def pass_on_a_stop(*_: object) -> None:
        if stop_file(sweep.folder).exists():
            stop_file(folder).touch()

    if not is_busy_elsewhere(folder, "train"):  # someone may have opened that point already
        fit_run(folder, device, pass_on_a_stop)
