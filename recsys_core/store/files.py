"""Writes that happen whole or not at all, and reads that say what is wrong."""

import errno
import os
import shutil
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError
from safetensors import SafetensorError

from recsys_core.errors import HeedError

_DAMAGE = (OSError, ValueError, LookupError, TypeError, RecursionError, SafetensorError, zipfile.BadZipFile)
_PAUSES = [0.01 * 1.3**attempt for attempt in range(22)]  # 10 seconds in all, for a large file that is being read


@contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """Yield a hidden path beside another, and remove whatever is there at the end.

    It is locked while it is in use, so that the next write in that folder can clear it if this process is killed.
    """
    draft = beside.with_name(f".{beside.name[:40]}.{uuid.uuid4().hex[:8]}.draft")  # a name has at most 255 bytes
    beside.parent.mkdir(parents=True, exist_ok=True)
    for stale in beside.parent.glob(".*.draft"):
        with suppress(OSError), _holding(stale):  # one that is still being written times out
            pass
    with _holding(draft):
        yield draft


@contextmanager
def _holding(draft: Path) -> Iterator[None]:
    lock = FileLock(f"{draft}.lock", timeout=0)
    lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):  # the first error is the one to report
            _remove(draft)
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


@contextmanager
def atomically(target: Path, *, new: bool = False) -> Iterator[Path]:
    """Yield a hidden path beside `target` to write a file or a folder at. It then takes the target's place.

    A folder never replaces one that holds anything, and nor does a `new` file, even one that came meanwhile.
    """
    try:
        with scratch(target) as draft:
            yield draft
            if draft.is_file():
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
            if new or draft.is_dir():
                refuse_existing(target)
            if draft.is_dir() and target.exists():
                (target.rmdir if target.is_dir() else target.unlink)()
            _replace(draft, target)
    except (OSError, SafetensorError) as error:
        if getattr(error, "errno", None) == errno.ENOTEMPTY:
            raise _taken(target) from error
        raise HeedError(f"Cannot write {target}: {getattr(error, 'strerror', None) or error}.") from error


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses to replace a file that is open, and a page that watches a job keeps opening its files."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def write_text(target: Path, text: str, *, new: bool = False) -> None:
    with atomically(target, new=new) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def refuse_existing(target: Path) -> None:
    """An empty file or folder holds nothing to lose, and may be what a killed command left."""
    if not target.exists() or (target.is_file() and not target.stat().st_size):
        return
    if not target.is_dir() or any(target.iterdir()):
        raise _taken(target)


def _taken(target: Path) -> HeedError:
    return HeedError(f"{target} already exists, and Heed overwrites nothing. Choose another name.")


def discard(folder: Path) -> None:
    """Delete a folder. It is hidden first, so that nobody sees half of it."""
    try:
        with scratch(folder) as hidden:
            folder.rename(hidden)
    except OSError as error:
        raise HeedError(f"Cannot delete {folder}: {error.strerror}.") from error


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink()


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turn whatever a missing, cut-off or altered file raises into one message."""
    try:
        yield path
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or str(error).replace(str(path), path.name)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        elif isinstance(error, FileNotFoundError):
            cause = "it is missing"
        raise HeedError(
            f"{label(path)} cannot be read: {cause.rstrip('.')}. The run is damaged or cut off; copy it again."
        ) from error


def label(path: Path) -> str:
    """A stored file, from its run's folder down. Visitors read these messages, so they never say where that is."""
    return "/".join(path.parts[-3 if path.parent.name == "data" else -2 :]).lstrip("/")
