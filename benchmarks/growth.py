"""How the work grows with the data: `python -m benchmarks.growth`. The times are the processor's, on one thread."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks.real import print_header, print_row, wanted
from benchmarks.simulated import simulated
from recsys_core.explain.receipts import explain
from recsys_core.models.base.contract import Model, new_model
from recsys_core.models.base.edits import Edit
from recsys_core.models.registry import MODELS
from recsys_core.store.runs import CPU
from recsys_core.training.loop import descend

SMALLER = (40, 4)  # than `simulated`, for 125,000 and 1,250,000 events
PASTS = (400, 4000)


def cpu_seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def untrained(name: str, smaller: int) -> Model[Any]:
    data = simulated(smaller)
    return new_model(MODELS[name], MODELS[name].config_type.resolve(data), data, 0, CPU)


def epoch_seconds(model: Model[Any]) -> float:
    optimizer, losses = model.optimizer(), model.train().epoch(1, np.random.default_rng(0))
    descend(optimizer, next(losses))  # which builds the model's tables
    return cpu_seconds(lambda: [descend(optimizer, loss) for loss in losses])


def receipt_seconds(model: Model[Any]) -> list[float]:
    """For a user with few friends, whose past is filled up to each length."""
    scorer, user = model.eval().scorer(model.data.known), model.data.n_users - 2
    others = np.setdiff1d(np.arange(1, model.data.n_items), scorer.history.of(user))
    edits = [Edit(add_items=tuple(others[: count - len(scorer.history.of(user))].tolist())) for count in PASTS]
    return [min(cpu_seconds(explain, scorer, user, 0, edit) for _ in range(3)) for edit in edits]


def print_growth(label: str, seconds: list[float]) -> None:
    print_row([label, *(f"{one:.2f}" for one in seconds), f"{seconds[1] / seconds[0]:.0f}"])


def main() -> None:
    torch.set_num_threads(1)
    print_header("Work", "Small, s", "Ten times as large, s", "Times")
    if wanted("arse", "receipt"):
        print_growth("ARSE's receipt", receipt_seconds(untrained("arse", 20)))
    for name in (name for name in ("trio", "gate", "arse", "carca") if wanted(name, "epoch")):
        seconds = [epoch_seconds(untrained(name, smaller)) for smaller in SMALLER]
        print_growth(f"An epoch of {MODELS[name].title}", seconds)


if __name__ == "__main__":
    main()
