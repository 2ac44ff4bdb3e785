"""Creating runs and sweeps in the app's own list, and queueing them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.jobs import queue
from recsys_core.models.base.registry import model_named
from recsys_core.store.library import new_key, own_runs
from recsys_core.store.sweeps import Plan, own_sweeps
from recsys_core.training.fitting import create_run
from recsys_core.training.sweeps.running import create_sweep


def submit(model: str, data: Dataset, settings: Mapping[str, Any] | None = None, *, name: str, **options: Any) -> str:
    """Create a run in the app's own list, and queue its training. Returns its key."""
    key = new_key(name)
    queue.start(create_run(own_runs() / key, model, data, settings, name=name, **options).folder, "train")
    return key


def submit_all(models: Sequence[str], data: Dataset) -> list[str]:
    """Queue a run of each model with its defaults. They train, and are listed, in this order."""
    keys: list[str] = []
    with ExitStack() as starts:
        for model in reversed(models):  # lists put the newest run first
            name = f"{model_named(model).title} on {data.name}"
            keys.insert(0, new_key(name))
            starts.callback(queue.start, create_run(own_runs() / keys[0], model, data, name=name).folder, "train")
    return keys


def submit_sweep(plan: Plan, data: Dataset, name: str) -> str:
    key = new_key(name)
    queue.start(create_sweep(own_sweeps() / key, plan, data, name).folder, "sweep")
    return key
