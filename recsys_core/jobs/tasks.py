"""What each kind of job does in its folder."""

from collections.abc import Callable
from pathlib import Path

from recsys_core.explain.audit.deletion import audit
from recsys_core.jobs.reporting import measured
from recsys_core.store.activity import Task, mark, working_on
from recsys_core.store.reports import read_request, write_report
from recsys_core.store.runs import StoredRun, write_audit
from recsys_core.training.devices import app_device
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps.running import run_sweep


def _audit(folder: Path) -> None:
    run = StoredRun(folder, app_device())
    with working_on(folder, "audit"):
        found = audit(run.judged, progress=lambda done: mark(folder, "audit", done=done), untrained=run.training_gain)
        write_audit(folder, found)


def _report(folder: Path) -> None:
    run = StoredRun(folder, app_device())
    with working_on(folder, "report"):
        found = measured(run, read_request(folder), lambda done: mark(folder, "report", done=done))
        write_report(folder, found)


WORK: dict[Task, Callable[[Path], None]] = {"train": fit_run, "sweep": run_sweep, "audit": _audit, "report": _report}
