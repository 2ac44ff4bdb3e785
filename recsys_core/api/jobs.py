"""The jobs that the pages start. A double click, or the same click in two tabs, starts one."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.jobs import queue
from recsys_core.models.base.config import Setting
from recsys_core.models.registry import ModelType, trainable_models
from recsys_core.store.activity import is_active
from recsys_core.store.library import own_runs
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import Plan, Settings, StoredSweep, Trial, own_sweeps
from recsys_core.training.fitting import MAX_SEED
from recsys_core.training.sweeps.planning import make_plan, values_around
from recsys_core.training.sweeps.running import as_run

Keys = TypeVar("Keys", str, list[str])
_STARTED = dict[str, Any]()
_LOCK = threading.Lock()


def once(submit: Callable[..., Keys], *arguments: Any, **options: Any) -> Keys:
    """What `submit` returns. While a job that it started with these arguments is active, it is not called again."""
    plain = [one.digest if isinstance(one, Dataset) else one for one in arguments]
    request = repr((submit.__name__, plain, options))
    with _LOCK:
        for ended in [one for one, keys in _STARTED.items() if not _active(keys)]:
            del _STARTED[ended]
        if request not in _STARTED:
            _STARTED[request] = submit(*arguments, **options)
        return _STARTED[request]


def _active(keys: str | list[str]) -> bool:
    each = [keys] if isinstance(keys, str) else keys
    return any(is_active(own_runs() / key, "train") or is_active(own_sweeps() / key, "sweep") for key in each)


def next_seed(run: StoredRun) -> int | None:
    """For a run that Heed can train again."""
    record = run.record
    can = record.status == "finished" and record.model in trainable_models()
    return (record.seed + 1) % (MAX_SEED + 1) if can else None


def submit_twin(run: StoredRun, key: str) -> str:
    """The same run with its next seed. Returns its key."""
    record = run.record
    seed = next_seed(run)
    name = f"{record.name[:80]}, seed {seed}"
    return once(queue.submit, record.model, run.data, run.config.model_dump(), name=name, seed=seed, started_from=key)


def submit_trial(sweep: StoredSweep, trial: Trial) -> str:
    """As a run. Returns its key."""
    folder = as_run(sweep, trial)
    queue.start(folder, "train")
    return folder.name


def plan_around(setting: Setting, model: ModelType, data: Dataset, now: Settings, seed: int) -> Plan:
    """A sweep of one setting, over its value and a few around it."""
    name = setting.name
    values = [now[name]]
    for value in values_around(setting, now[name]):
        with suppress(HeedError):  # it clashes with another setting
            values.append(getattr(model.config_type.checked(now | {name: value}), name))
    return make_plan(model.name, data, now, vary={name: values}, seed=seed)
