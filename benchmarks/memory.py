"""The memory estimate beside what training really adds to its process: `python -m benchmarks.memory`."""

import multiprocessing
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

import recsys_core as heed
from benchmarks.real import as_code, dataset, print_header, print_row, wanted
from recsys_core.data.dataset import Dataset
from recsys_core.store.runs import CPU, StoredRun
from recsys_core.training.capacity import needed_bytes

CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("gate", "lastfm", {}),
    ("gate", "movielens", {}),
    ("gate", "citeulike", {}),
    ("gate", "epinions", {"outer_width": 1024, "batch_size": 4096}),
    ("arse", "lastfm", {}),
    ("arse", "ciao", {}),
    ("arse", "epinions", {"width": 256}),
    ("arse", "ciao", {"through_time": True}),
    ("carca", "movielens", {}),
    ("carca", "beauty", {}),
    ("carca", "ciao", {"width": 256}),
    ("carca", "movielens", {"batch_size": 8192, "heads": 4}),
    ("itemknn", "epinions", {}),
    ("ease", "ciao", {}),
]
COLUMNS = "Estimate, GB", "Measured, GB", "Ratio"


def trained_once(model: str, data: Dataset, folder: Path, settings: Mapping[str, Any]) -> tuple[heed.Run, list[str]]:
    """A run of one epoch, and the cells for `COLUMNS`. The data and PyTorch are in memory before it starts."""
    process, ended = psutil.Process(), Event()
    train, sizes = heed.train, [process.memory_info().rss]

    def watch() -> None:
        while not ended.wait(0.005):
            sizes.append(process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    brief = {"epochs": 1} if model in ("gate", "arse", "carca") else {}
    run = train(model, data, folder, settings={**brief, **settings}, device="cpu", progress=False)
    ended.set()
    stored, added = StoredRun(folder), max(sizes) - sizes[0]
    estimate = needed_bytes(stored.model_type, stored.config, data, CPU)
    return run, [f"{estimate / 1e9:.2f}", f"{added / 1e9:.2f}", f"{estimate / added:.2f}"]


def alone(work: Callable[..., None], *arguments: Any) -> None:
    """In a process of its own, which has no memory left over from other work."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"{arguments} ended with status {process.exitcode}.")


def measure(model: str, name: str, settings: Mapping[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run, cells = trained_once(model, dataset(name), Path(scratch, "run"), settings)
        print_row([StoredRun(run.path).model_type.title, name, as_code(settings), *cells])


def main() -> None:
    print_header("Model", "Data", "Settings", *COLUMNS)
    for model, name, settings in CASES:
        if wanted(model, name):
            alone(measure, model, name, settings)


if __name__ == "__main__":
    main()
