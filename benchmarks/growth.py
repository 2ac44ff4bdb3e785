"""How the work grows with the data: `python -m benchmarks.growth`. The times are the processor's, on one thread."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from benchmarks.real import print_header, print_row, wanted
from benchmarks.simulated import simulated
from recsys_core.data.dataset import Dataset, Subset
from recsys_core.explain.receipts import explain
from recsys_core.models.base.contract import Model, new_model
from recsys_core.models.registry import MODELS
from recsys_core.store.runs import CPU
from recsys_core.training.loop import descend

SMALLER = (40, 4)  # than `simulated`, for 125,000 and 1,250,000 events
PASTS = (400, 4000)


def cpu_seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def untrained(name: str, data: Dataset) -> Model[Any]:
    return new_model(MODELS[name], MODELS[name].config_type.resolve(data), data, 0, CPU)


def epoch_seconds(model: Model[Any]) -> float:
    optimizer, losses = model.optimizer(), model.train().epoch(1, np.random.default_rng(0))
    descend(optimizer, next(losses))  # which builds the model's tables
    return cpu_seconds(lambda: [descend(optimizer, loss) for loss in losses])


def receipt_seconds(past: int) -> float:
    """For a user with few friends, who is given so many events from all through the calendar."""
    data = simulated(20)
    user, events = data.n_users - 2, data.events.copy()
    others = events[~events["item"].isin(events["item"][events["user"] == user]) & (events["subset"] == Subset.TRAIN)]
    events.loc[others.sample(frac=1, random_state=0).drop_duplicates("item").index[:past], "user"] = user
    model = untrained("arse", replace(data, events=events)).eval()
    scorer = model.scorer(model.data.known)
    return min(cpu_seconds(explain, scorer, user, 0) for _ in range(3))


def print_growth(label: str, seconds: list[float]) -> None:
    print_row([label, *(f"{one:.2f}" for one in seconds), f"{seconds[1] / seconds[0]:.0f}"])


def main() -> None:
    torch.set_num_threads(1)
    print_header("Work", "Small, s", "Ten times as large, s", "Times")
    if wanted("arse", "receipt"):
        print_growth("ARSE's receipt", list(map(receipt_seconds, PASTS)))
    for name in (name for name in ("trio", "gate", "arse", "carca") if wanted(name, "epoch")):
        seconds = [epoch_seconds(untrained(name, simulated(smaller))) for smaller in SMALLER]
        print_growth(f"An epoch of {MODELS[name].title}", seconds)


if __name__ == "__main__":
    main()
