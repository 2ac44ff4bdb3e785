"""The app's lists of runs, prepared datasets and downloads under `HEED_HOME`, and the changes made to them."""

import json
import os
import re
import unicodedata
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from recsys_core import paths
from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from recsys_core.models.registry import BUILT_IN, load_plugins
from recsys_core.store import library, weights, zips
from recsys_core.store.activity import TASKS, arranging, is_active
from recsys_core.store.datasets import is_dataset, read_dataset, write_dataset
from recsys_core.store.files import atomically, discard, scratch, write_text
from recsys_core.store.record import is_run, read_record, update_record
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep
from recsys_core.store.zips import holds_run, unpacked, verify

SAMPLE_PREFIX = "sample-"
MOST_DATASETS = 20  # every run has its own copy, so dropping an old one loses no result
MOST_NAME = 100  # characters
MOST_NOTE = 2000


@dataclass(frozen=True)
class Library:
    """A key is safe in a URL, and is only ever looked up, never turned into a path."""

    runs: dict[str, StoredRun]  # the user's, newest first, then the samples
    unreadable: dict[str, str]  # key -> why


def own_runs() -> Path:
    return paths.home() / "runs"


def shortcuts() -> Path:
    """One small file for each run that lives elsewhere and was opened by its path."""
    return paths.home() / "opened"


def list_runs() -> Library:
    runs = {}
    unreadable = {}
    for key, folder in all_folders().items():
        try:
            runs[key] = _glanced_at(folder)
        except HeedError as error:
            unreadable[key] = str(error).replace(str(folder), folder.name)
    order = sorted(runs, key=lambda key: 0 if is_sample(runs[key]) else -runs[key].record.created.timestamp())
    return Library({key: runs[key] for key in order}, unreadable)


def all_folders() -> dict[str, Path]:
    load_plugins()  # first, since one may wrap a function, which adds a run
    names = [*(model.name for model in BUILT_IN), "shop"]  # the book club's runs, and Trio on the Chinese shop
    samples = {SAMPLE_PREFIX + name: paths.SAMPLE_RUNS / name for name in names}
    return own_folders() | {key: folder for key, folder in samples.items() if is_run(folder)}


def own_folders() -> dict[str, Path]:
    """Key -> folder for every run but the samples, readable or not."""
    own = {path.name: path for path in own_runs().glob("[!.]*") if path.is_dir()}
    elsewhere = (path for path in shortcuts().glob("[!.]*") if path.is_file())
    return own | {path.name: Path(path.read_text("utf-8", errors="replace")) for path in elsewhere}


def _glanced_at(folder: Path) -> StoredRun:
    """The record and the weights' header are enough to notice most damage, and cost next to nothing."""
    run = StoredRun(folder)
    _ = run.config
    if run.has_weights or run.record.status == "finished":
        weights.read_about(folder / weights.FILE)
    return run


def folder_named(name: str | os.PathLike[str]) -> Path:
    """A path or, where there is nothing at it, the key of a listed run, such as "sample-gate".

    A run's zip gives a copy, unpacked for as long as this process lives.
    """
    folder = paths.usable(name)
    if holds_run(folder):
        return unpacked(folder)
    return folder if folder.exists() else all_folders().get(str(name), folder)


def is_stored(source: Any) -> bool:
    """Whether this names a run or a stored dataset, whose data is read and split already."""
    if not isinstance(source, str | os.PathLike):
        return False
    folder = folder_named(source)
    return is_run(folder) or is_dataset(folder)


def dataset_at(source: Any, **options: Any) -> Dataset:
    """What `load_data` makes of the source; or, for a run or a stored dataset, its data just as it was split."""
    if isinstance(source, Dataset):
        return source
    if not is_stored(source):
        return load_data(source, **options)
    folder = folder_named(source)
    if options:
        what = "a run" if is_run(folder) else "a stored dataset"
        raise HeedError(f"{source} is {what}, whose data is already read and split.", "Leave out the data options.")
    return StoredRun(folder).data if is_run(folder) else read_dataset(folder)


def is_sample(run: StoredRun) -> bool:
    return run.folder.resolve().parent == paths.SAMPLE_RUNS


def key_of(run: StoredRun) -> str:
    """By which another run says that it started from this one."""
    name = run.folder.resolve().name
    return SAMPLE_PREFIX + name if is_sample(run) else name


def new_key(name: str, ending: str = "") -> str:
    """Made of a name's plain letters and digits alone. With no `ending` it is unique, so two tabs never meet."""
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    slug = "-".join(re.findall(r"[a-z0-9]+", bare.lower()))[:40].strip("-")
    return f"{slug or 'run'}-{ending or uuid.uuid4().hex[:6]}"


def open_by_path(folder: Path) -> str:
    """List a run that lives elsewhere, without copying it. Returns its key."""
    folder = paths.usable(folder).resolve()
    key = new_key(read_record(folder).name)
    for known, run in list_runs().runs.items():
        if run.folder.resolve() == folder:
            return known
    verify(StoredRun(folder))
    write_text(shortcuts() / key, str(folder))
    return key


def keep_dataset(data: Dataset) -> str:
    """Returns a key that cannot be guessed. No page shows the keys, so only its holder opens the data."""
    key = f"{data.fingerprint}-{uuid.uuid4().hex}"
    older = list(_kept().values())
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


def add_zip(archive: Path | IO[bytes], name: str) -> str:
    """Copy a zipped run into the list, once it has been seen to open. Returns its key."""
    try:
        with scratch(library.own_runs() / "upload") as folder:
            folder.mkdir()
            run = zips.unpack(archive, name, folder)
            key = library.new_key(run.record.name)
            run.folder.rename(library.own_runs() / key)
    except OSError as error:
        raise HeedError(f"Cannot keep {name}: {error.strerror or error}.") from error
    return key


def add_path(typed: str) -> str:
    """List the run at a path: a folder stays where it is, and a zip is copied. Returns its key."""
    path = paths.usable(typed.strip().strip('"'))
    if not typed.strip() or not path.exists():
        raise HeedError(f"There is no folder or zip {typed!r} on this machine.")
    return add_zip(path, path.name) if zips.holds_run(path) else library.open_by_path(path)


def keep_one_copy(key: str) -> tuple[str, str]:
    """After a run is added: the key to show, and what became of it. A good upload replaces a damaged copy."""
    folders = library.all_folders()
    record = read_record(folders[key])
    for twin, folder in folders.items():
        with suppress(HeedError):  # a record that cannot be read is nobody's twin
            old = read_record(folder)
            named = {"name": old.name, "note": old.note}
            if twin != key and record.model_copy(update=named) == old:
                break
    else:
        return key, f"“{record.name}” is added."
    if _is_whole(folder):
        delete(key)
        return twin, f"That run is here already, as “{old.name}”."
    if lives_elsewhere(key):
        return key, f"“{record.name}” is added, beside its damaged copy."
    delete(twin)
    update_record(folders[key].rename(library.own_runs() / twin), **named)
    return twin, f"It replaces the damaged copy of “{old.name}”."


def _is_whole(folder: Path) -> bool:
    with suppress(HeedError):
        zips.verify(StoredRun(folder))
        return True
    return False


def describe(key: str, name: str, note: str) -> None:
    """A name is only ever shown: the run's key and folder stay."""
    name = " ".join(name.split())
    note = note.strip()
    if not 0 < len(name) <= MOST_NAME or len(note) > MOST_NOTE:
        raise HeedError(f"A run needs a name of up to {MOST_NAME} characters, and its note may have {MOST_NOTE:,}.")
    update_record(_own(key), name=name, note=note)


def lives_elsewhere(key: str) -> bool:
    return _own(key) != library.own_runs() / key


def delete(key: str) -> None:
    """Delete a run, readable or not. One that was opened by its path only leaves the list."""
    with arranging():
        folder = _own(key)
        if any(is_active(folder, task) for task in TASKS):
            raise HeedError("A job is working on this run. Stop it, or let it end, and then delete the run.")
        if lives_elsewhere(key):
            (library.shortcuts() / key).unlink()
        else:
            _forget_prepared(key)
            discard(folder)


def delete_sweep(sweep: StoredSweep) -> None:
    """The runs that came of it stay."""
    with arranging():
        if is_active(sweep.folder, "sweep"):
            raise HeedError("This sweep is running. Stop it, and then delete it.")
        discard(sweep.folder)


def _forget_prepared(key: str) -> None:
    """The Data page's copy of a run's data goes with the last run that was trained on it."""
    prints = {
        other: run.record.fingerprint for other, run in library.list_runs().runs.items() if not library.is_sample(run)
    }
    own = prints.pop(key, None)
    if own and own not in prints.values():
        library.forget_datasets(own)


def _own(key: str) -> Path:
    folder = library.own_folders().get(key)
    if folder is None:
        raise HeedError(f"{key!r} is not one of your runs. It is gone, or it is a sample, which cannot be changed.")
    return folder
