"""Data that the app keeps under `HEED_HOME`: prepared datasets on their way to training, and public downloads."""

import uuid
from pathlib import Path

from recsys_core import paths
from recsys_core.data.dataset import Dataset
from recsys_core.store.datasets import write_dataset
from recsys_core.store.files import atomically, discard

MOST_DATASETS = 20  # every run has its own copy, so dropping an old one loses no result


def keep_dataset(data: Dataset) -> str:
    """Returns a key that cannot be guessed. No page lists the keys, so only its holder finds the data."""
    key = uuid.uuid4().hex
    older = sorted(_kept().values(), key=lambda folder: folder.stat().st_mtime_ns, reverse=True)
    with atomically(paths.home() / "datasets" / key) as draft:
        write_dataset(data, draft)
    for folder in older[MOST_DATASETS - 1 :]:
        discard(folder)
    return key


def find_dataset(key: str | None) -> Path | None:
    return _kept().get(key or "")


def download_folder(name: str) -> Path:
    """Where one of `importing.DOWNLOADS` goes."""
    return paths.home() / "downloads" / name


def _kept() -> dict[str, Path]:
    return {folder.name: folder for folder in (paths.home() / "datasets").glob("[!.]*")}
