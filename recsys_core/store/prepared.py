"""Data that the app keeps under `HEED_HOME`: prepared datasets on their way to training, and public downloads."""

import json
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from recsys_core import paths
from recsys_core.data.dataset import Dataset
from recsys_core.store.datasets import write_dataset
from recsys_core.store.files import atomically, discard

MOST_DATASETS = 20  # every run has its own copy, so dropping an old one loses no result


def keep_dataset(data: Dataset) -> str:
    """Returns a key that cannot be guessed. No page shows the keys, so only its holder opens the data."""
    key, older = f"{data.fingerprint}-{uuid.uuid4().hex}", list(_kept().values())
    with atomically(paths.home() / "datasets" / key) as draft:
        write_dataset(data, draft)
    for folder in older[MOST_DATASETS - 1 :]:
        discard(folder)
    return key


def find_dataset(key: str | None) -> Path | None:
    return _kept().get(key or "")


def list_datasets() -> dict[Path, str]:
    """Each folder, newest first, with its data's name and when it was prepared."""
    described = {}
    for folder in _kept().values():
        name = "Unreadable data"
        with suppress(OSError, ValueError, LookupError):
            name = json.loads((folder / "dataset.json").read_bytes())["name"]
        described[folder] = (
            f"{name}, prepared {datetime.fromtimestamp(folder.stat().st_mtime).astimezone():%Y-%m-%d %H:%M}"
        )
    return described


def forget_datasets(fingerprint: str) -> None:
    """Delete the copies of data whose last run has gone."""
    for key, folder in _kept().items():
        if key.startswith(f"{fingerprint}-"):
            discard(folder)


def download_folder(name: str) -> Path:
    """Where one of `importing.DOWNLOADS` goes."""
    return paths.home() / "downloads" / name


def _kept() -> dict[str, Path]:
    folders = sorted((paths.home() / "datasets").glob("[!.]*"), key=lambda folder: -folder.stat().st_mtime_ns)
    return {folder.name: folder for folder in folders}
