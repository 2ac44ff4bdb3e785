"""Training a run, and opening one."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from recsys_core import paths
from recsys_core.api.public import Run
from recsys_core.data.dataset import Dataset
from recsys_core.progress import print_line, progress_bar
from recsys_core.store import library
from recsys_core.store.record import is_run
from recsys_core.store.runs import StoredRun, refuse_taken
from recsys_core.training.devices import pick_device
from recsys_core.training.fitting import check_same_job, create_run, fit_run

PathLike = str | os.PathLike[str]
Data: TypeAlias = Dataset | pd.DataFrame | PathLike


def load_run(path: PathLike, *, device: str = "cpu", as_judged: bool = False) -> Run:
    """Open a run's folder. "sample-trio", "sample-gate" and the like name the built-in runs.

    Its lists and receipts read all that is known of a user. `as_judged` hides the test period, as the metrics do.
    """
    return Run(StoredRun(library.folder_named(path), pick_device(device)), as_judged)


def train(
    model: str,
    data: Data,
    out: PathLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    device: str = "auto",
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Train a model into the new folder `out`, or else into the app's own list of runs.

    `data` is a dataset, anything that `load_data` takes, or another run's folder, for its data as it was split.
    The seed is 0 unless given. With `resume`, a run already at `out` goes on from its last epoch.
    """
    folder = library.own_runs() / library.new_key(model) if out is None else paths.usable(out)
    resuming = resume and is_run(folder)
    pick_device(device)
    if not resuming:
        refuse_taken(folder)
    dataset = library.dataset_at(data)
    if resuming:
        check_same_job(StoredRun(folder), model, dataset, settings, preset, seed)
    else:
        create_run(folder, model, dataset, settings, preset=preset, seed=seed or 0, device=device)
    with progress_bar(f"Training {model}", progress, StoredRun(folder).record.warnings) as show:
        fit_run(
            folder,
            device,
            lambda row, most: show(row["epoch"], most, _summary(row)),
            partial(print_line, shown=progress),
        )
    return load_run(folder)


def _summary(row: Mapping[str, Any]) -> str:
    step = f"solution {row['epoch']}" if row["loss"] is None else f"epoch {row['epoch']}, loss {row['loss']:.4g}"
    valid = f", valid NDCG@10 {row['ndcg@10']:.4f}" if "ndcg@10" in row else ", on every event"
    return step + valid
