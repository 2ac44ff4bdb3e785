"""The memory estimate beside what training really adds to its process: `python -m benchmarks.memory`."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

import recsys_core as heed
from benchmarks.real import alone, as_code, dataset, print_header, print_row, wanted
from recsys_core.store.runs import CPU, StoredRun
from recsys_core.training.capacity import needed_bytes

CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("trio", "movielens", {}),
    ("trio", "citeulike", {}),
    ("trio", "epinions", {}),
    ("gate", "lastfm", {}),
    ("gate", "movielens", {}),
    ("gate", "citeulike", {}),
    ("gate", "epinions", {"outer_width": 1024, "batch_size": 4096}),
    ("gate", "simulated", {}),
    ("arse", "lastfm", {}),
    ("arse", "ciao", {}),
    ("arse", "epinions", {"width": 256}),
    ("arse", "ciao", {"through_time": True}),
    ("arse", "simulated", {}),
    ("carca", "movielens", {}),
    ("carca", "beauty", {}),
    ("carca", "ciao", {"width": 256}),
    ("carca", "movielens", {"batch_size": 8192, "heads": 4}),
    ("carca", "simulated", {}),
    ("itemknn", "epinions", {}),
    ("ease", "ciao", {}),
]


def measure(model: str, name: str, settings: Mapping[str, Any]) -> None:
    """Over a run of one epoch. The data and PyTorch are in memory before it starts."""
    data, train, process, ended = dataset(name), heed.train, psutil.Process(), Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not ended.wait(0.005):
            sizes.append(process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    brief = {"epochs": 1} if model in ("trio", "gate", "arse", "carca") else {}
    with tempfile.TemporaryDirectory() as scratch:
        run = train(model, data, Path(scratch, "run"), settings={**brief, **settings}, device="cpu", progress=False)
        ended.set()
        stored, added = StoredRun(run.path), max(sizes) - sizes[0]
        estimate = needed_bytes(stored.model_type, stored.config, data, CPU)
        figures = (f"{figure:.2f}" for figure in (estimate / 1e9, added / 1e9, estimate / added))
        print_row([stored.model_type.title, name, as_code(settings), *figures])


def main() -> None:
    print_header("Model", "Data", "Settings", "Estimate, GB", "Measured, GB", "Ratio")
    for model, name, settings in CASES:
        if wanted(model, name):
            alone(measure, model, name, settings)


if __name__ == "__main__":
    main()
