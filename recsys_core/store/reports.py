"""A run's stored report, which names the weights that it measured, and what a job is asked to measure."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict
from safetensors import safe_open

from recsys_core.insight.report import Report
from recsys_core.store import weights
from recsys_core.store.files import reading, write_text
from recsys_core.store.runs import StoredRun

FILE = "report.json"
_REQUEST = ".report.request"


class Request(BaseModel):
    model_config = ConfigDict(frozen=True)
    k: int = 10
    by: tuple[str, ...] = ()
    versus: Path | None = None


def is_weightless(run: StoredRun) -> bool:
    if not run.has_weights:
        return False
    with reading(run.folder / weights.FILE) as path, safe_open(path, "pt") as file:
        return not file.keys()


def weights_digest(run: StoredRun) -> str:
    """Of their contents and any rules, since a copy changes a file's times. A wrapped function's name holds its own."""
    rules = f" {hashlib.sha256(repr(run.record.rules).encode()).hexdigest()[:8]}" if run.record.rules else ""
    if is_weightless(run):
        return run.record.model + rules
    return _digest(run.folder / weights.FILE, run.version) + rules if run.has_weights else ""


@lru_cache(maxsize=64)
def _digest(path: Path, version: int) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_report(run: StoredRun) -> Report | None:
    """None if there is none, or if the weights have changed since."""
    with reading(run.folder / FILE) as path:
        report = Report.model_validate_json(path.read_bytes()) if path.exists() else None
    return report if report and report.weights == weights_digest(run) else None


def write_report(folder: Path, report: Report) -> None:
    write_text(folder / FILE, report.model_dump_json(exclude={"findings", "untrained", "trust", "checks"}))


def verify_report(run: StoredRun) -> None:
    with reading(run.folder / FILE):
        report = read_report(run)
        for user, item in report.receipts if report else ():
            if user not in run.data.users or item not in run.data.items.index:
                raise ValueError("it names a user or an item that the run does not have")


def write_request(folder: Path, request: Request) -> None:
    write_text(folder / _REQUEST, request.model_dump_json())


def read_request(folder: Path) -> Request:
    with suppress(OSError, ValueError):
        return Request.model_validate_json((folder / _REQUEST).read_bytes())
    return Request()
