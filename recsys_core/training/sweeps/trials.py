"""One trial, and the pool that runs them in this process."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

import torch

from recsys_core.data.dataset import Dataset
from recsys_core.errors import cause_of
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.models.base.contract import new_model
from recsys_core.models.base.registry import model_named
from recsys_core.store.sweeps import Plan, Trial
from recsys_core.training.capacity import check_job, explaining_memory
from recsys_core.training.loop import Progress, train_epochs

Stop = Callable[[], bool]


def run_trial(
    plan: Plan, trial: Trial, bar: Sequence[float], data: Dataset, device: torch.device, stop: Stop = lambda: False
) -> Trial:
    """The trial with its result. One that is stopped comes back still waiting."""
    model_type, progress, started = model_named(plan.model), Progress(), time.perf_counter()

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
        self.plan, self.data, self.device = plan, data, device

    def submit(self, trial: Trial, bar: Sequence[float]) -> None:
        self.next = trial, bar

    def result(self, stop: Stop) -> Trial | None:
        trial = run_trial(self.plan, *self.next, self.data, self.device, stop)
        return None if trial.status == "waiting" else trial
