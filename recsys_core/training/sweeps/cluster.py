"""Trials as Ray tasks. Ray schedules them, and runs one again if its worker dies. No disk is shared."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recsys_core import __version__
from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.store.datasets import read_dataset, write_dataset
from recsys_core.store.sweeps import Plan, Trial
from recsys_core.training.cluster import RETRIES, check_version, connected
from recsys_core.training.devices import pick_device
from recsys_core.training.sweeps.trials import Stop, run_trial


@contextmanager
def ray_pool(address: str, plan: Plan, data: Dataset, device: str) -> Iterator["RayPool"]:
    with connected(address) as ray:
        yield RayPool(ray, plan, data, device)


class RayPool:
    def __init__(self, ray: Any, plan: Plan, data: Dataset, device: str) -> None:
        self.ray, self.plan, self.running = ray, plan.model_dump_json(), dict[Any, Trial]()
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
