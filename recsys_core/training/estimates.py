"""How long a training will take, from timing a few of its steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from time import perf_counter
from typing import Any

import torch

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError, cause_of
from recsys_core.evaluation.protocol import judged_users, rank_held_out
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model
from recsys_core.models.ops.seeding import seeded
from recsys_core.training.capacity import check_job, explaining_memory
from recsys_core.training.devices import every_core
from recsys_core.training.loop import VALID_USERS, descend, new_model

_STEPS, _USERS = 5, 300


@dataclass(frozen=True)
class Estimate:
    setup: float  # seconds
    epoch: float
    epochs: int  # the most
    patience: int

    @property
    def span(self) -> tuple[float, float]:
        """Seconds if it stops as early as it can, and if it never does."""
        return self.setup + self.epoch * min(self.patience + 1, self.epochs), self.setup + self.epoch * self.epochs


def estimate(model_type: type[Model[Any]], config: Config, data: Dataset, device: torch.device) -> Estimate | None:
    """For a model that trains by steps. None if it does not say how many it takes."""
    check_job(model_type, config, data, device)
    with _naming(model_type), explaining_memory(model_type, config, data), every_core():
        started = perf_counter()
        model = new_model(model_type, config, data, 0, device)
        optimizer, ticks = model.optimizer(), [perf_counter()]
        with seeded(0, 1) as rng:
            for loss in islice(model.train().epoch(1, rng), _STEPS):
                descend(optimizer, loss).item()  # waits for a GPU
                ticks.append(perf_counter())
        judged = min(len(judged_users(data, "valid")), VALID_USERS)
        model.eval().scorer(data.train)
        ready = perf_counter()
        rank_held_out(model, "valid", most_users=_USERS)
    if type(model).steps is Model.steps:
        return None
    # What an epoch does once is in its first step, and what a validation does once is in making its scorer.
    scorer, first = ready - ticks[-1], ticks[1] - ticks[0]
    step = (ticks[-1] - ticks[1]) / max(len(ticks) - 2, 1)
    ranking = max(perf_counter() - ready - scorer, 0) * judged / min(judged, _USERS)
    epoch = first + step * (max(model.steps, len(ticks) - 1) - 1) + scorer + ranking
    return Estimate(ticks[0] - started, epoch, model.epochs, model.patience)


@contextmanager
def _naming(model_type: type[Model[Any]]) -> Iterator[None]:
    """A plugin may refuse a setting in any way."""
    try:
        yield
    except HeedError:
        raise
    except Exception as error:
        raise HeedError(f"{model_type.title} cannot train with these settings. {cause_of(error)}") from error


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
