"""The real datasets, from the folder in `HEED_REAL_DATA`, and runs on them that the benchmarks share."""

import multiprocessing
import os
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import recsys_core as heed
from benchmarks.simulated import simulated
from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import rank_with
from recsys_core.models.base.config import spelled
from recsys_core.models.base.contract import new_model
from recsys_core.models.base.evidence import Kind
from recsys_core.store.runs import CPU, StoredRun

RUNS = Path("runs")  # delete it to train afresh
SEEDS = (0, 1, 2)
PUBLISHED = {"movielens": "ml-latest-small", "lastfm": "hetrec2011-lastfm-2k"}  # folders in raw/
_SECONDS = "cpu-seconds"
AUDITED = [
    ("trio", "citeulike"),
    ("trio", "movielens"),
    ("trio", "lastfm"),
    ("trio", "beauty"),
    ("gate", "citeulike"),
    ("gate", "movielens"),
    ("arse", "lastfm"),
    ("carca", "movielens"),
]


@cache
def dataset(name: str) -> Dataset:
    """A folder's name, or "name+split" for another split than its own, or "sample", or "simulated"."""
    if name == "simulated":
        return simulated()
    if name == "sample":
        return heed.load_data(name)
    folder, _, split = name.partition("+")
    return heed.load_data(real_data() / folder, split=split or None)


def real_data() -> Path:
    if "HEED_REAL_DATA" not in os.environ:
        sys.exit("Set HEED_REAL_DATA to the folder of datasets that docs/benchmarks.md describes.")
    return Path(os.environ["HEED_REAL_DATA"])


def published(name: str) -> Path:
    """MovieLens or Last.fm, as it was downloaded."""
    return real_data() / "raw" / PUBLISHED[name]


def trained(
    model: str, data: str, settings: Mapping[str, Any] | None = None, seed: int = 0, preset: str | None = None
) -> StoredRun:
    """The run with these settings, trained now unless it is already in `RUNS`."""
    folder = RUNS / "-".join([model, data, *filter(None, [preset]), *spelled(settings or {}), str(seed)])
    if not (folder / _SECONDS).exists():
        shutil.rmtree(folder, ignore_errors=True)  # one that was cut short could not be timed
        loaded, started = dataset(data), time.process_time()
        heed.train(model, loaded, folder, settings=settings, preset=preset, seed=seed, device="cpu", progress=False)
        (folder / _SECONDS).write_text(str(time.process_time() - started))
    return StoredRun(folder)


def cpu_seconds(*runs: StoredRun) -> str:
    """The mean of their whole trainings, with the evaluations."""
    return f"{np.mean([float((run.folder / _SECONDS).read_text()) for run in runs]):.0f}"


def per_user(runs: Iterable[StoredRun], metric: str = "ndcg") -> np.ndarray:
    """Seed x user, at 10 on test."""
    return np.array([run.ranks("test").per_user(metric)[:, 9] for run in runs])


def control_per_user(runs: Iterable[StoredRun], kind: Kind | None = None) -> np.ndarray:
    """Seed x user, NDCG@10 on test: of each run's untrained model, or else of the run with this attention uniform."""

    def judged(run: StoredRun) -> np.ndarray:
        if kind is None:
            scorer = new_model(run.model_type, run.config, run.data, run.record.seed, CPU).eval().scorer(run.data.known)
        else:
            scorer = run.judged.with_uniform(kind) or sys.exit(f"{kind.name} cannot be made uniform.")
        return rank_with(scorer, "test").per_user("ndcg")[:, 9]

    return np.array([judged(run) for run in runs])


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def alone(work: Callable[..., None], *arguments: Any) -> None:
    """In a process of its own, which has no memory left over from other work."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"{arguments} ended with status {process.exitcode}.")


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def wanted(model: str, data: str) -> bool:
    """Arguments such as `gate`, `beauty` or `gate-citeulike` narrow a benchmark down."""
    return len(sys.argv) == 1 or bool({model, data, f"{model}-{data}"} & set(sys.argv[1:]))


def as_code(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"`{setting}`" for setting in spelled(settings))


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(names)
    print("|" + "---|" * len(names))
