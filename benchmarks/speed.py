"""Where the time of an epoch goes: `python -m benchmarks.speed`."""

import re
from collections import Counter
from statistics import median
from typing import Any

import numpy as np
import torch

from benchmarks.real import as_code, dataset, print_header, print_row, timed, wanted
from recsys_core.models.base.contract import new_model
from recsys_core.models.registry import MODELS
from recsys_core.store.runs import CPU
from recsys_core.training.loop import Progress, descend, train_epochs

CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("trio", "citeulike", {}),
    ("trio", "beauty", {}),
    ("gate", "citeulike", {}),
    ("gate", "citeulike", MODELS["gate"].config_type.presets["paper"]),
    ("arse", "ciao", {}),
    ("arse", "ciao", {"through_time": True}),
    ("carca", "beauty", {}),
]
# PyTorch's operations, each under the first pattern that its name has.
OPERATIONS = {
    "Matrix products": r"::(add|b|badd)?mm_?$",
    "Gathers and scatters": "embedding|index|scatter|gather|sort|unique",
    "Adam": "adam",
    "Element by element": "aten::",
}
REST = "Batches and Python"
REPEATS = 3


def measure(name: str, data: str, settings: dict[str, Any]) -> None:
    model_type, rng = MODELS[name], np.random.default_rng(0)
    model = new_model(model_type, model_type.config_type.resolve(dataset(data), settings), dataset(data), 0, CPU)
    optimizer, spent = model.optimizer(), Counter[str]()

    def epoch() -> None:
        for loss in model.train().epoch(1, rng):
            descend(optimizer, loss)

    epoch()  # which builds the model's tables
    seconds = median(timed(epoch)[0] for _ in range(REPEATS))
    with torch.profiler.profile() as profile:
        profiled = timed(epoch)[0]
    for event in profile.key_averages():
        group = next((group for group, pattern in OPERATIONS.items() if re.search(pattern, event.key)), REST)
        spent[group] += event.self_cpu_time_total / 1e6
    shares = [spent[group] / profiled for group in OPERATIONS]
    cells = [f"{share:.0%}" for share in (*shares, 1 - sum(shares))]
    label = "The paper's" if settings == model_type.config_type.presets.get("paper") else as_code(settings)
    print_row([model_type.title, data, label, f"{seconds:.2f}", f"{1 / shares[0]:.1f}", *cells])


def against_output_products(data: str) -> None:
    """GATE's preset, with its validation, beside the three items x users products that its loss cannot do without."""
    gate = MODELS["gate"]
    config = gate.config_type.resolve(dataset(data), {"epochs": 1 + REPEATS}, "paper")
    model = new_model(gate, config, dataset(data), 0, CPU)
    epochs = [row["seconds"] for row in train_epochs(model, model.optimizer(), Progress(), 0)]
    sizes = dict(config)
    hidden = torch.randn(int(np.count_nonzero(model.data.train.popularity)), sizes["outer_width"])
    tastes = torch.randn(model.data.n_users, sizes["outer_width"])

    def products() -> None:
        for block in hidden.split(sizes["batch_size"]):
            logits = block @ tastes.T
            _ = logits @ tastes, logits.T @ block

    bare = median(timed(products)[0] for _ in range(REPEATS))
    whole = median(epochs[1:])
    print(f"\nGATE's preset with validation: {whole:.2f} s an epoch, {whole / bare:.1f} times its output products.")


def main() -> None:
    print_header("Model", "Data", "Settings", "Epoch, s", "Multiple", *OPERATIONS, REST)
    for name, data, settings in CASES:
        if wanted(name, data):
            measure(name, data, settings)
    if wanted("gate", "preset"):
        against_output_products("citeulike")


if __name__ == "__main__":
    main()
