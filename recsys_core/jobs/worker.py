"""A job's process: it waits its turn, then works. PyTorch is imported only then, so that waiting costs little."""

import os
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from recsys_core import paths
from recsys_core.startup import collect_garbage_rarely
from recsys_core.store.activity import (
    RESUMABLE,
    Mark,
    Task,
    arranging,
    is_busy_elsewhere,
    mark,
    message_within,
    stop_file,
    unmark,
)
from recsys_core.store.files import write_text

POLL = 0.2  # seconds


def join_queue(pid: int) -> None:
    write_text(paths.home() / "queue" / f"{time.time_ns():020}", Mark.of(pid).model_dump_json())


def work(task: Task, folder: Path) -> None:
    with arranging():
        pass  # whoever started this process has now marked the run, and given it a place in the queue
    turn = FileLock(paths.home() / "queue.lock")
    try:
        while not turn.is_locked:
            if task in RESUMABLE and stop_file(folder).exists():
                _withdraw(folder, task)
                return
            if _is_next():
                with suppress(Timeout):
                    turn.acquire(timeout=POLL)
            else:
                time.sleep(POLL)
        from recsys_core.jobs.tasks import WORK

        WORK[task](folder)
    except Exception as error:
        traceback.print_exc()  # to the job's log
        with arranging():
            if folder.is_dir() and not is_busy_elsewhere(folder, task):
                mark(folder, task, error=message_within(folder, error))
                if task in RESUMABLE:  # it may have failed before it could say so itself, as when PyTorch does not load
                    record_status(folder, task, "failed", message_within(folder, error))
    finally:
        turn.release()


def _is_next() -> bool:
    """Whether no living job joined the queue before this one. The places of those that have ended are cleared."""
    for place in sorted((paths.home() / "queue").glob("[!.]*")):
        with suppress(OSError, ValueError):
            holder = Mark.model_validate_json(place.read_bytes())
            if holder.alive:
                return holder.pid in (os.getpid(), os.getppid())  # on Windows, a venv's python is a launcher
            place.unlink()
    return True


def record_status(folder: Path, task: Task, status: str, message: str = "") -> None:
    # Each is imported only if it is needed, so that a training can leave the queue without loading PyTorch.
    if task == "sweep":
        from recsys_core.store.sweeps import StoredSweep

        StoredSweep(folder).update(status=status, message=message)
    else:
        from recsys_core.store.record import update_record

        update_record(folder, status=status, message=message)


def _withdraw(folder: Path, task: Task) -> None:
    with arranging():
        record_status(folder, task, "stopped", "Stopped while it waited its turn.")
        stop_file(folder).unlink(missing_ok=True)
        unmark(folder, task)


if __name__ == "__main__":
    collect_garbage_rarely()
    work(cast(Task, sys.argv[1]), Path(sys.argv[2]))
