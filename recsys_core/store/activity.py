"""Which process is working on a run or a sweep. A mark whose process is gone shows that the work was interrupted."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Self, get_args

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel

from recsys_core import paths
from recsys_core.errors import HeedError, cause_of
from recsys_core.store.files import write_text

Task = Literal["train", "audit", "report", "sweep"]
TASKS: tuple[Task, ...] = get_args(Task)
RESUMABLE: tuple[Task, ...] = ("train", "sweep")  # these keep a status; the others only add a result to a run
ACTIVE = ("queued", "running")


class Mark(BaseModel):
    pid: int
    born: float  # the process's start, since ids are reused
    done: float = 0.0  # from 0 to 1
    error: str = ""

    @classmethod
    def of(cls, pid: int, done: float = 0.0, error: str = "") -> Self:
        return cls(pid=pid, born=_born(psutil.Process(pid)), done=done, error=error)

    @property
    def alive(self) -> bool:
        with suppress(psutil.Error, ValueError, OverflowError):
            process = psutil.Process(self.pid)
            return abs(_born(process) - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        return False


def _born(process: psutil.Process) -> float:
    """Linux reports a start that moves whenever the clock is set, so there it is counted from the boot."""
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def mark(folder: Path, task: Task, *, pid: int | None = None, done: float = 0.0, error: str = "") -> None:
    write_text(folder / f".{task}.job", Mark.of(pid or os.getpid(), done, error).model_dump_json())


def unmark(folder: Path, task: Task) -> None:
    (folder / f".{task}.job").unlink(missing_ok=True)


def mark_of(folder: Path, task: Task) -> Mark | None:
    with suppress(OSError, ValueError):
        return Mark.model_validate_json((folder / f".{task}.job").read_bytes())
    return None


def is_active(folder: Path, task: Task) -> bool:
    found = mark_of(folder, task)
    return found is not None and found.alive and not found.error


def shown_status(folder: Path, task: Task, recorded: Callable[[], str]) -> str:
    """The recorded status, or "interrupted" when the process that should be at work is gone."""
    active = is_active(folder, task)  # first: a job writes its last status before it leaves
    status = recorded()
    return "interrupted" if status in ACTIVE and not active else status


def is_busy_elsewhere(folder: Path, task: Task) -> bool:
    found = mark_of(folder, task)
    return found is not None and found.pid != os.getpid() and found.alive and not found.error


@contextmanager
def working_on(folder: Path, task: Task) -> Iterator[None]:
    """Hold the task against any other process, and mark it as this one's."""
    lock = FileLock(folder / f".{task}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise HeedError(f"Another process is already working on {folder}. Wait for it, or stop it.") from None
    except OSError as error:
        raise HeedError(f"Cannot write in {folder}: {error.strerror}.") from error
    try:
        mark(folder, task)
        yield
    finally:
        unmark(folder, task)
        lock.release()


@contextmanager
def stoppable(folder: Path, task: Task, record: Callable[..., None]) -> Iterator[None]:
    """`working_on` a training or a sweep. If it fails, `record` is given the `status` and the `message`."""
    abandoned = not is_active(folder, task)
    with working_on(folder, task):
        if abandoned:  # a request to stop was meant for a process that is gone
            stop_file(folder).unlink(missing_ok=True)
        try:
            yield
        except Exception as error:
            with suppress(HeedError, OSError):  # on a full disk this fails too, and the job shows as interrupted
                record(status="failed", message=message_within(folder, error))
            raise
        finally:
            stop_file(folder).unlink(missing_ok=True)


def message_within(folder: Path, error: Exception) -> str:
    """To be kept in the folder, which may move or be shared."""
    return cause_of(error).replace(f"{folder}{os.sep}", "")


@contextmanager
def arranging() -> Iterator[None]:
    """Held while a job is started or withdrawn, or a run is deleted, so that two of these never cross."""
    try:
        with FileLock(paths.home() / "jobs.lock"):
            yield
    except OSError as error:
        raise HeedError(f"Cannot start or change a job: {error.strerror or error}.") from error


def stop_file(folder: Path) -> Path:
    """Training stops, and keeps its best weights, when this appears."""
    return folder / ".stop"
