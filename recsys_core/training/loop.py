"""The one training loop: seeded, stopped early on validation, and exact when resumed."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from recsys_core.evaluation.protocol import Ranks, quick_check
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.ops.devices import seeded
from recsys_core.rank.ranking import NotFiniteError

WATCHED = "ndcg@10"
Weights = dict[str, Tensor]
Observer = Callable[[Scorer[Any], int], object]  # is shown the scorer that validation judged, and its epoch


@dataclass
class Progress:
    """How far training has come: all that a checkpoint needs besides the model and its optimizer."""

    epochs: list[dict[str, Any]] = field(default_factory=list)  # one row an epoch, which may begin with epoch 0
    best_epoch: int = 0
    best: Weights = field(default_factory=dict)
    averaged: Weights = field(default_factory=dict)
    ending: str = ""  # why it ended: "converged", "epochs", "stopped" or "diverged"

    @property
    def curve(self) -> list[float]:
        """What early stopping watches, from epoch 1. The untrained weights are never kept."""
        return [row[WATCHED] for row in self.epochs if row["epoch"]]


def start_curve(model: Model[Any], progress: Progress, observe: Observer = lambda *_: None) -> Ranks:
    """Judge the untrained model, as epoch 0."""
    scorer = model.eval().scorer(model.data.train)
    ranks = quick_check(scorer)
    observe(scorer, 0)
    progress.epochs.append({"epoch": 0, "loss": None, **ranks.means([10]), "train_seconds": 0.0, "seconds": 0.0})
    return ranks


def train_epochs(
    model: Model[Any],
    optimizer: torch.optim.Optimizer | None,
    progress: Progress,
    seed: int,
    *,
    stop: Callable[[], bool] = lambda: False,
    exactly: range | None = None,
    observe: Observer = lambda *_: None,
) -> Iterator[dict[str, Any]]:
    """Train on from `progress`, and yield each epoch's row. Afterwards the model holds the best weights.

    With `exactly`, those epochs are run with no validation, and the last counts as the best.
    """
    last = model.epochs if exactly is None else exactly[-1]
    first = progress.epochs[-1]["epoch"] + 1 if progress.epochs else 1 if exactly is None else exactly[0]
    progress.ending = "epochs"
    for number in range(first, last + 1):
        if exactly is None and number - progress.best_epoch > model.patience:
            progress.ending = "converged"
            break
        started = time.perf_counter()
        try:
            loss = _epoch(model, optimizer, seed, number, stop)
            trained = time.perf_counter()
            with _averaged(model, progress, number):
                metrics = {} if exactly else _validated(model, number, observe)
                if exactly or metrics[WATCHED] > max(progress.curve, default=-1):
                    progress.best_epoch = number
                    progress.best.clear()  # first, so that two copies are never held
                    progress.best.update({name: value.clone() for name, value in model.state_dict().items()})
        except (NotFiniteError, _StoppedError) as error:
            progress.ending = "stopped" if isinstance(error, _StoppedError) else "diverged"
            break
        times = {"train_seconds": trained - started, "seconds": time.perf_counter() - started}
        progress.epochs.append({"epoch": number, "loss": loss, **metrics, **times, **model.fitted})
        yield progress.epochs[-1]
    if progress.best:
        model.load_state_dict(progress.best)
    model.eval()


def _validated(model: Model[Any], number: int, observe: Observer) -> dict[str, float]:
    scorer = model.eval().scorer(model.data.train)
    metrics = quick_check(scorer).means([10])
    observe(scorer, number)
    return metrics


def descend(optimizer: torch.optim.Optimizer | None, loss: Tensor) -> Tensor:
    """Take one step. Returns the loss, without its graph."""
    assert optimizer is not None
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


class _StoppedError(Exception):
    """The user asked to stop. The unfinished epoch is dropped."""


def _epoch(
    model: Model[Any], optimizer: torch.optim.Optimizer | None, seed: int, number: int, stop: Callable[[], bool]
) -> float | None:
    """The mean loss of a step, or None for a model that takes none."""
    losses = []
    if stop():
        raise _StoppedError
    with seeded(seed, number, model.device) as rng:
        for loss in model.train().epoch(number, rng):
            losses.append(descend(optimizer, loss))
            if stop():
                raise _StoppedError
    if not losses:
        return None
    mean = float(torch.stack(losses).mean())
    if not math.isfinite(mean):
        raise NotFiniteError
    return mean


def averageable(model: Model[Any]) -> Weights:
    """The parameters, and the running statistics that a BatchNorm has gathered under them."""
    statistics = (pair for pair in model.named_buffers() if pair[0].endswith(("running_mean", "running_var")))
    return dict([*model.named_parameters(), *statistics])


@contextmanager
def _averaged(model: Model[Any], progress: Progress, number: int) -> Iterator[None]:
    """Bring the running average of the weights up to date, and lend it to the model."""
    if not model.averaging:
        yield
        return
    parameters = averageable(model)
    own = {name: value.data for name, value in parameters.items()}
    # Early on, each epoch weighs as much as its number, which keeps the first from lingering.
    step = max(1 - model.averaging, 2 / (number + 1))
    for name, value in parameters.items():
        value.data = progress.averaged.setdefault(name, own[name].clone()).lerp_(own[name], step)
    try:
        yield
    finally:
        for name, value in parameters.items():
            value.data = own[name]
