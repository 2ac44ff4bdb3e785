"""One trial, and the pools that run trials: in this process, or as Ray tasks on workers that share no disk."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import torch

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError, cause_of
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.models.base.contract import new_model
from recsys_core.models.registry import model_named
from recsys_core.store.datasets import read_dataset, write_dataset
from recsys_core.store.sweeps import Plan, Trial
from recsys_core.training.cluster import RETRIES, check_version, connected
from recsys_core.training.devices import check_job, explaining_memory, pick_device
from recsys_core.training.loop import Progress, train_epochs
from recsys_core.version import __version__

Stop = Callable[[], bool]


def run_trial(
    plan: Plan, trial: Trial, bar: Sequence[float], data: Dataset, device: torch.device, stop: Stop = lambda: False
) -> Trial:
    """The trial with its result. One that is stopped comes back still waiting."""
    model_type = model_named(plan.model)
    progress = Progress()
    started = time.perf_counter()

    def ended(status: str, **result: object) -> Trial:
        spent = time.perf_counter() - started
        return trial.model_copy(update={"status": status, "curve": progress.curve, "seconds": spent, **result})

    try:
        config = model_type.config_type.checked(plan.base | trial.changes)
        check_job(model_type, config, data, device)
        with explaining_memory(model_type, config, data):
            model = new_model(model_type, config, data, trial.seed, device)
            for row in train_epochs(model, model.optimizer(), progress, trial.seed, stop=stop):
                if row["epoch"] <= len(bar) and max(progress.curve) < bar[row["epoch"] - 1]:
                    return ended("pruned")
            if progress.ending == "stopped":
                return trial
            if progress.ending == "diverged":
                return ended("failed", message="It diverged: the loss or the scores stopped being finite.")
            return ended("finished", valid=rank_held_out(model, "valid").means([10]))
    except Exception as error:  # a plugin may refuse a setting in any way
        return ended("failed", message=cause_of(error))


class Pool(Protocol):
    """Where trials run."""

    @property
    def slots(self) -> int:
        """How many at once."""

    def submit(self, trial: Trial, bar: Sequence[float]) -> None: ...

    def result(self, stop: Stop) -> Trial | None:
        """The next trial to end, or None on a stop."""


class LocalPool:
    """One trial at a time, with every core."""

    slots = 1

    def __init__(self, plan: Plan, data: Dataset, device: torch.device) -> None:
        self.plan = plan
        self.data = data
        self.device = device

    def submit(self, trial: Trial, bar: Sequence[float]) -> None:
        self.next = trial, bar

    def result(self, stop: Stop) -> Trial | None:
        trial = run_trial(self.plan, *self.next, self.data, self.device, stop)
        return None if trial.status == "waiting" else trial


@contextmanager
def ray_pool(address: str, plan: Plan, data: Dataset, device: str) -> Iterator["RayPool"]:
    with connected(address) as ray:
        yield RayPool(ray, plan, data, device)


class RayPool:
    def __init__(self, ray: Any, plan: Plan, data: Dataset, device: str) -> None:
        self.ray = ray
        self.plan = plan.model_dump_json()
        self.running = dict[Any, Trial]()
        has_gpus = ray.cluster_resources().get("GPU", 0) >= 1
        if device not in ("auto", "cpu") and not (device == "cuda" and has_gpus):
            raise HeedError(f"This Ray cluster has no {device} GPU.", "Use {device:auto}.")
        self.unit = "GPU" if has_gpus and device != "cpu" else "CPU"
        self.task = ray.remote(num_cpus=1, num_gpus=int(self.unit == "GPU"), max_retries=RETRIES)(_remote_trial)
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(data, Path(scratch, "data"))
            self.files = ray.put({path.name: path.read_bytes() for path in Path(scratch, "data").iterdir()})

    @property
    def slots(self) -> int:
        return max(int(self.ray.cluster_resources().get(self.unit, 0)), 1)

    def submit(self, trial: Trial, bar: Sequence[float]) -> None:
        device = "cuda" if self.unit == "GPU" else "cpu"
        started = self.task.remote(__version__, self.plan, trial.model_dump_json(), list(bar), self.files, device)
        self.running[started] = trial

    def result(self, stop: Stop) -> Trial | None:
        while not stop():
            for done in self.ray.wait(list(self.running), timeout=1)[0]:
                trial = self.running.pop(done)
                try:
                    return Trial.model_validate_json(self.ray.get(done))
                except self.ray.exceptions.RayTaskError as error:
                    # A trial reports its own failures, so this is the node's set-up, and every trial would meet it.
                    cause = str(error).strip().splitlines()[-1]
                    raise HeedError(f"Every node needs Heed {__version__} installed. One said: {cause}") from error
                except self.ray.exceptions.RayError as error:
                    message = f"Its worker died {RETRIES + 1} times: {type(error).__name__}."
                    return trial.model_copy(update={"status": "failed", "message": message})
        return None


def _remote_trial(version: str, plan: str, trial: str, bar: list[float], files: dict[str, bytes], device: str) -> str:
    check_version(version)
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        data = read_dataset(Path(scratch))
    asked = Plan.model_validate_json(plan), Trial.model_validate_json(trial)
    return run_trial(*asked, bar, data, pick_device(device)).model_dump_json()
