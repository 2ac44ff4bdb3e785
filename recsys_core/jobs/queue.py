"""Starting and stopping jobs. Each has a process of its own and waits its turn, so that no reload can lose it."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from recsys_core import paths
from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.jobs import worker
from recsys_core.models.registry import model_named
from recsys_core.store.activity import RESUMABLE, Task, arranging, is_active, is_busy_elsewhere, mark, stop_file, unmark
from recsys_core.store.library import new_key, own_runs
from recsys_core.store.record import read_record
from recsys_core.store.sweeps import Plan, StoredSweep, own_sweeps
from recsys_core.training.fitting import create_run
from recsys_core.training.sweeps.running import create_sweep


def submit(model: str, data: Dataset, settings: Mapping[str, Any] | None = None, *, name: str, **options: Any) -> str:
    """Create a run in the app's own list, and queue its training. Returns its key."""
    key = new_key(name)
    start(create_run(own_runs() / key, model, data, settings, name=name, **options).folder, "train")
    return key


def submit_all(models: Sequence[str], data: Dataset) -> list[str]:
    """Queue a run of each model with its defaults. They train, and are listed, in this order."""
    keys: list[str] = []
    with ExitStack() as starts:
        for model in reversed(models):  # lists put the newest run first
            name = f"{model_named(model).title} on {data.name}"
            keys.insert(0, new_key(name))
            starts.callback(start, create_run(own_runs() / keys[0], model, data, name=name).folder, "train")
    return keys


def submit_sweep(plan: Plan, data: Dataset, name: str) -> str:
    key = new_key(name)
    start(create_sweep(own_sweeps() / key, plan, data, name).folder, "sweep")
    return key


def start(folder: Path, task: Task) -> None:
    """Queue the task and return at once. The job outlives the app."""
    try:
        with arranging():
            # The button may be in a tab that has not heard that the run has started, or finished.
            status = (StoredSweep(folder).record if task == "sweep" else read_record(folder)).status
            if is_busy_elsewhere(folder, task) or (status == "finished" and task in RESUMABLE):
                return
            mark(folder, task)  # so that it never shows as interrupted while its process starts
            if task in RESUMABLE:
                stop_file(folder).unlink(missing_ok=True)
                worker.record_status(folder, task, "queued")
            _launch(folder, task)
    except HeedError:
        if not is_busy_elsewhere(folder, task):
            unmark(folder, task)  # or it would show as queued for as long as this process lives
        raise


def stop(folder: Path) -> None:
    """Ask a training or a sweep to stop after its current step. It keeps what it has, and can be resumed."""
    with arranging():
        if any(is_active(folder, task) for task in RESUMABLE):
            stop_file(folder).touch()


def _launch(folder: Path, task: Task) -> None:
    # -P keeps the working folder off the import path.
    command = [sys.executable, "-P", "-m", worker.__name__, task, str(folder.resolve())]
    # Windows has no sessions. There, a job gets a hidden console of its own, or it would die with the app's.
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    apart: dict[str, Any] = {"start_new_session": True, "creationflags": flags}
    with (folder / f".{task}.log").open("wb") as log:
        job = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=_environment(), **apart)
    try:
        mark(folder, task, pid=job.pid)
        worker.join_queue(job.pid)
    except HeedError:
        job.kill()
        job.wait()
        raise
    threading.Thread(target=job.wait, daemon=True).start()


def _environment() -> dict[str, str]:
    """The job imports the same Heed and the same plugins as this process, installed or not."""
    here = str(Path(paths.__file__).resolve().parents[1])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [here, *sys.path]))}
