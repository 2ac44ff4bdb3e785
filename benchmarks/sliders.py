"""Which settings change a result: `python -m benchmarks.sliders [MODEL]`. It needs no real data.

Each setting is moved alone, to either side of its default, in short trainings on the book club.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import recsys_core as heed
from benchmarks.real import print_header, print_row, wanted
from recsys_core.data.dataset import Dataset
from recsys_core.models.registry import MODELS
from recsys_core.paths import SAMPLE_TABLES
from recsys_core.store.runs import CPU
from recsys_core.store.sweeps import Plan, Trial
from recsys_core.training.loop import WATCHED
from recsys_core.training.sweeps.planning import values_around
from recsys_core.training.sweeps.trials import run_trial

# The epochs, and one in how many readers. With fewer readers, GATE's seeds differ more than its settings do.
SIZES = {"trio": (4, 4), "gate": (30, 1), "arse": (12, 4), "carca": (4, 4)}
SEEDS = 4


def club(step: int) -> Dataset:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(SAMPLE_TABLES, Path(scratch, "club"))
        events = pd.read_csv(folder / "interactions.csv", dtype=str)
        kept = events["user_id"].isin(events["user_id"].unique()[::step])
        events[kept].to_csv(folder / "interactions.csv", index=False)
        return heed.load_data(folder).without_test()


def study(model: str, epochs: int, data: Dataset) -> None:
    config = MODELS[model].config_type
    base = config.resolve(data, {"epochs": epochs}).model_dump()

    def ndcg(seed: int = 0, **changes: Any) -> float:
        trial = run_trial(Plan(model=model, base=base), Trial(number=0, changes=changes, seed=seed), [], data, CPU)
        return trial.valid.get(WATCHED, np.nan)

    seeds = [ndcg(seed) for seed in range(SEEDS)]
    ranges = {}
    for name, setting in config.settings().items():
        if name not in ("epochs", "patience", "language", "text_encoder"):
            values = {config.value_of(name, one) for one in values_around(setting, base[name])} - {base[name]}
            found = [seeds[0], *(ndcg(**{name: value}) for value in values)]
            ranges[name] = np.nanmax(found) - np.nanmin(found)
    ordered = sorted(ranges.items(), key=lambda pair: -pair[1])
    named = ", ".join(f"`{name}` {moved:.3f}" for name, moved in ordered if moved > np.ptp(seeds))
    print_row([MODELS[model].title, f"{seeds[0]:.3f}", f"{np.ptp(seeds):.3f}", named])


def main() -> None:
    print_header("Model", "Validation NDCG@10", f"Its range over {SEEDS} seeds", "The settings with a wider range")
    for model, (epochs, step) in SIZES.items():
        if wanted(model, "sample"):
            study(model, epochs, club(step))


if __name__ == "__main__":
    main()
