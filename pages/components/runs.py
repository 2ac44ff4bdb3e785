"""The listed runs, and the one on screen."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import streamlit as st

from pages.components import view
from pages.components.view import writable
from recsys_core import HeedError, Run
from recsys_core.api.comparing import are_twins
from recsys_core.models.base.evidence import Kind
from recsys_core.store.activity import ACTIVE
from recsys_core.store.library import Library, list_runs
from recsys_core.store.record import Record
from recsys_core.store.runs import StoredRun
from recsys_core.training.devices import app_device
from recsys_core.views.runs import distinct, shown_name


@dataclass
class _Listing:
    """What one rerun knows of the runs. Each fact is read from the disk once."""

    library: Library

    @cached_property
    def records(self) -> dict[str, Record]:
        return {key: run.record for key, run in self.library.runs.items()}

    @cached_property
    def usable(self) -> dict[str, StoredRun]:
        return {key: run for key, run in self.library.runs.items() if run.has_weights}

    @cached_property
    def labels(self) -> dict[str, str]:
        return distinct({key: shown_name(run, self.records[key]) for key, run in self.library.runs.items()})


def refresh_library() -> Library:
    st.session_state["_library"] = _Listing(list_runs())
    return library()


def library() -> Library:
    """As listed at the start of this rerun. Its runs are cheap handles: `opened` gives one that keeps its model."""
    return st.session_state["_library"].library


def records() -> dict[str, Record]:
    return st.session_state["_library"].records


def usable() -> dict[str, StoredRun]:
    return st.session_state["_library"].usable


def active() -> dict[str, StoredRun]:
    """Those that are queued or training. The record is asked first, since that needs no look at a process."""
    return {key: run for key, run in library().runs.items() if records()[key].status in ACTIVE and run.status in ACTIVE}


def labels() -> dict[str, str]:
    """A distinct name for each run."""
    return st.session_state["_library"].labels


def labels_of(keys: Iterable[str]) -> dict[str, str]:
    return {key: labels()[key] for key in keys}


def opened(key: str) -> Run:
    run = library().runs[key]
    return _opened(run.folder, run.version)[bool(view.get("judged"))]


@lru_cache(maxsize=8)
def _opened(folder: Path, version: int) -> tuple[Run, Run]:
    """As of today, and as judged. They share one model."""
    stored = StoredRun(folder, app_device())
    return Run(stored, shared=True), Run(stored, as_judged=True, shared=True)


def with_way_to_train(lack: str) -> str:
    return f"{lack} Make one on the Train page." if writable() else lack


def current_key() -> str:
    key = view.get("run")
    if key not in usable():
        raise HeedError(with_way_to_train("There is no trained run yet."))
    return str(key)


def current_run() -> Run:
    view.about(run=labels()[current_key()])
    return opened(current_key())


def declared_kinds() -> tuple[Kind, ...]:
    """Those that the chosen run's model can have. It opens no weights."""
    run = usable().get(view.get("run") or "")
    return run.model_type.kinds if run else ()


def same_data(run: StoredRun) -> dict[str, StoredRun]:
    """The runs whose figures can be compared with this one's, itself among them."""
    fingerprint = run.record.fingerprint
    known = records()
    return {key: other for key, other in usable().items() if known[key].fingerprint == fingerprint}


def rivals(run: StoredRun) -> dict[str, StoredRun]:
    return {key: other for key, other in same_data(run).items() if other.folder != run.folder}


def others(run: StoredRun) -> dict[str, StoredRun]:
    """Every other usable run, with its rivals first."""
    return {key: other for key, other in (same_data(run) | usable()).items() if other.folder != run.folder}


def twins(run: StoredRun) -> list[str]:
    """The keys of the runs that differ from this one in their seed alone."""
    return [key for key, other in same_data(run).items() if are_twins(run, other)]
