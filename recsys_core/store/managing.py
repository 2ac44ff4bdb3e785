"""Changing the list of runs: adding one, naming one, deleting one."""

from contextlib import suppress
from pathlib import Path
from typing import IO

from recsys_core import paths
from recsys_core.errors import HeedError
from recsys_core.store import library, zips
from recsys_core.store.activity import TASKS, arranging, is_active
from recsys_core.store.files import discard, scratch
from recsys_core.store.record import read_record, update_record
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep

MOST_NAME = 100  # characters
MOST_NOTE = 2000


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
