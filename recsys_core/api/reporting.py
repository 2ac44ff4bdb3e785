"""A run's report: the stored one where it answers the request, and a fresh one otherwise."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from recsys_core.errors import HeedError
from recsys_core.insight import checks
from recsys_core.insight.findings import TITLES
from recsys_core.insight.report import Report, trust_in
from recsys_core.jobs import queue
from recsys_core.jobs.tasks import baseline_for, measured
from recsys_core.progress import progress_bar
from recsys_core.store import library, reports
from recsys_core.store.activity import ACTIVE, is_active
from recsys_core.store.reports import Request
from recsys_core.store.runs import StoredRun
from recsys_core.training.devices import app_device
from recsys_core.views.runs import caveats

_QUICK = 5 * 10**6  # users x items: up to here, a page can wait for every user's list


def request_for(k: int, by: str | Sequence[str], versus: Any) -> Request:
    try:
        columns = tuple(dict.fromkeys([by] if isinstance(by, str) else by))
        return Request(k=k, by=columns, versus=None if versus is None else versus.path.resolve())
    except (AttributeError, TypeError, ValueError):
        raise HeedError("A report takes a whole number for k, columns' names for by, and a run for versus.") from None


def report_of(
    run: StoredRun, request: Request, require: str | Sequence[str] = (), progress: bool = False, ray: str | None = None
) -> Report:
    requirements = [checks.parse(str(text)) for text in ([require] if isinstance(require, str) else require)]
    report = _stored_for(run, request)
    if report is None:
        with progress_bar("Measuring", progress) as show:
            report = measured(run, request, lambda done: show(done, 1, ""), ray=ray)
        if not library.is_sample(run) and run.status not in ACTIVE:
            with suppress(HeedError):  # a read-only run can still be reported on
                reports.write_report(run.folder, report)
    return completed(run, report, requirements)


def completed(run: StoredRun, report: Report, requirements: Sequence[checks.Requirement] = ()) -> Report:
    """With what training added, the audit as it is now, and the checks."""
    found = checks.checked(requirements, report.figures, run.ranks("test")) if requirements else report.checks[:0]
    trust = trust_in(run.audit, run.model.kinds)
    return report.model_copy(update={"untrained": run.training_gain, "trust": trust, "checks": found})


def report_html(run: StoredRun, report: Report) -> str:
    from recsys_core.views.report import report_page

    record = run.record
    about = f"{run.title} on {record.dataset}, trained on {record.created:%Y-%m-%d} with seed {record.seed}."
    return report_page(report, run.judged, record.name, f"{about} {caveats(run)}".strip())


def last_report(run: StoredRun) -> tuple[Report | None, str]:
    """The stored report, or else why there is none."""
    try:
        report = reports.read_report(run)
    except HeedError:
        return None, "The stored report cannot be read."
    stale = (run.folder / reports.FILE).exists()
    return report, "" if report else "The weights have changed since the last report." if stale else "No report yet."


def sample_report(run: StoredRun, request: Request) -> Report:
    """A sample's folder is never written to, so any report but the one that it ships with stays in memory."""
    return _stored_for(run, request) or _in_memory(run.folder, run.version, request, True)


def first_findings(run: StoredRun) -> dict[str, str]:
    """By title: the stored report's or, if the run is small, those that need no effects."""
    report = last_report(run)[0]
    if report:
        return {TITLES[name]: finding for name, finding in completed(run, report).findings.items()}
    if run.status in ACTIVE or run.data.n_users * run.data.n_items > _QUICK:
        return {}
    findings = completed(run, _in_memory(run.folder, run.version, Request(), False)).findings
    return {TITLES[name]: findings[name] for name in ("accuracy", "exposure", "segments")}


def submit_report(run: StoredRun, request: Request) -> None:
    baseline_for(run, request)
    if not is_active(run.folder, "report"):  # a second click must not change what the first is measuring
        reports.write_request(run.folder, request)
        queue.start(run.folder, "report")


def answers(report: Report, run: StoredRun, request: Request) -> bool:
    """A report of an earlier version does not: its verdicts may differ, and it lacks some tables."""
    asked = (report.k, tuple(report.by), report.baseline) == (request.k, request.by, baseline_for(run, request))
    return asked and report.exposure.variety is not None


def _stored_for(run: StoredRun, request: Request) -> Report | None:
    """A wrapped function has no weights to tell whether it has changed, so it is measured afresh each time."""
    baseline_for(run, request)
    if any(reports.is_weightless(one) for one in (run, StoredRun(request.versus or run.folder))):
        return None
    report = last_report(run)[0]
    return report if report and answers(report, run, request) else None


@lru_cache(maxsize=16)
def _in_memory(folder: Path, version: int, request: Request, effects: bool) -> Report:
    return measured(StoredRun(folder, app_device()), request, effects=effects)
