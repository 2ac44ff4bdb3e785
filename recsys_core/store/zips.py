"""A run as one zip, and the checks on a run that comes from elsewhere."""

import atexit
import io
import shutil
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import IO

import numpy as np
import torch
from pydantic import BaseModel, TypeAdapter

from recsys_core.data import limits
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import SUBSETS
from recsys_core.ingest.read import archives
from recsys_core.store import datasets, record, reports, weights
from recsys_core.store.files import reading
from recsys_core.store.runs import (
    ADDED,
    AUDIT,
    CHECKPOINT,
    DATA,
    EPOCHS,
    SNAPSHOTS,
    UNSTEERED,
    UNTRAINED,
    StoredRun,
    ranks_file,
    read_ranks,
)

# All that belongs to a run. Locks, marks and logs belong to one machine, and never travel.
FILES = (
    *(record.FILE, weights.FILE, CHECKPOINT, EPOCHS, SNAPSHOTS, AUDIT, ADDED, reports.FILE),
    *(ranks_file(Path(), on).name for on in (*SUBSETS, UNTRAINED, UNSTEERED)),
    *(f"{DATA}/{name}" for name in datasets.FILES),
)


class _Epoch(BaseModel):
    epoch: int
    loss: float | None


def pack(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for name in FILES:
            with suppress(FileNotFoundError):  # not every run has every file
                archive.write(folder / name, f"{folder.name}/{name}")
    return packed.getvalue()


def too_large(folder: Path) -> str:
    """What to say before a run is packed, if Heed would then refuse its zip. "" if it would not."""
    size = sum((folder / name).stat().st_size for name in FILES if (folder / name).is_file())
    if size <= limits.FILE_BYTES.most:
        return ""
    return (
        f"This run takes {size / 1e9:.1f} GB, and Heed opens no zip over {limits.FILE_BYTES.most / 1e9:g} GB. "
        "To use it elsewhere, unpack the zip there and open the folder by its path."
    )


def holds_run(path: Path) -> bool:
    """Whether this is the zip of a run, and not one of tables."""
    if path.suffix.lower() == ".zip":
        with suppress(*archives.DAMAGE), zipfile.ZipFile(path) as archive:
            return any(PureWindowsPath(name).name == record.FILE for name in archive.namelist())
    return False


def unpack(archive: Path | IO[bytes], name: str, scratch: Path) -> StoredRun:
    """The run in a zip, opened in full under the empty folder `scratch`. `name` is what messages call the zip."""
    record.refuse_pickle(name)
    found = archives.unpack(archive, scratch / "unpacked")
    folder = scratch / "run"
    if not record.is_run(found):
        raise HeedError(f"{name} is not a run: it holds no {record.FILE}. Give a zip from the Runs page.")
    (folder / DATA).mkdir(parents=True)
    for file in FILES:
        if (found / file).is_file():
            (found / file).rename(folder / file)
    try:
        run = StoredRun(folder)
        if not run.has_weights:  # its config would then be checked against nothing
            raise HeedError(f"It holds no {weights.FILE}. Let it train, and download it again.")
        verify(run)
    except HeedError as error:
        raise HeedError(f"{name} is refused. {error}") from error
    return run


def unpacked(path: Path) -> Path:
    """The folder of a zipped run, which lasts as long as this process."""
    facts = path.stat()
    limits.FILE_BYTES.check(facts.st_size, path.name)
    return _unpacked(path.resolve(), facts.st_mtime_ns, facts.st_size)


@cache
def _unpacked(path: Path, changed: int, size: int) -> Path:
    scratch = tempfile.mkdtemp(prefix="heed-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return unpack(path, path.name, Path(scratch)).folder


def verify(run: StoredRun) -> None:
    """Read every file and score a user, so that damage shows now and not later on some page."""
    data = run.data
    _ = run.config
    with reading(run.folder / record.FILE):
        if data.fingerprint != run.record.fingerprint:
            raise ValueError("it describes other data than the run holds")
    with reading(run.folder / EPOCHS):
        TypeAdapter(list[_Epoch]).validate_python(run.epochs.to_dict("records"))
    for on in (*SUBSETS, UNTRAINED, UNSTEERED):
        with reading(ranks_file(run.folder, on)):
            if ranks := read_ranks(run.folder, on):
                limits.check_numbers(ranks.events["user"].to_numpy(), 0, data.n_users)
                limits.check_numbers(ranks.events["item"].to_numpy(), 0, data.n_items)
    with reading(ranks_file(run.folder, UNTRAINED)):
        _ = read_ranks(run.folder, UNTRAINED) and run.has_weights and run.training_gain
    _ = run.audit, run.snapshots
    reports.verify_report(run)
    if (run.folder / CHECKPOINT).exists():
        weights.read_about(run.folder / CHECKPOINT)
    if run.has_weights or run.record.status == "finished":
        with reading(run.folder / weights.FILE), torch.no_grad():
            if not (run.judged.scores(np.zeros(1, dtype=np.int64)).isfinite().all() or run.model.bars_items):
                raise ValueError("its scores are not finite")
