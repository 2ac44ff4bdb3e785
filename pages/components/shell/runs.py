"""The listed runs, and the one on screen."""

from functools import lru_cache
from pathlib import Path
from typing import NoReturn

import streamlit as st

from pages.components.shell import view
from pages.components.widgets.text import notice
from recsys_core import HeedError
from recsys_core.api.browsing import BrowsedRun
from recsys_core.models.base.evidence import Kind, Owner
from recsys_core.store.library import Library, list_runs
from recsys_core.store.runs import StoredRun
from recsys_core.training.devices import app_device


def refresh_library() -> Library:
    st.session_state["_library"] = list_runs()
    return library()


def library() -> Library:
    """As listed at the start of this rerun. Its runs are cheap handles: `opened` gives one that keeps its model."""
    return st.session_state["_library"]


def usable() -> dict[str, StoredRun]:
    return {key: run for key, run in library().runs.items() if run.has_weights}


def opened(key: str) -> BrowsedRun:
    run = library().runs[key]
    return _opened(run.folder, run.version)


@lru_cache(maxsize=6)
def _opened(folder: Path, version: int) -> BrowsedRun:
    return BrowsedRun(StoredRun(folder, app_device()))


def current_key() -> str:
    key = view.get("run")
    if key not in usable():
        raise HeedError("There is no trained run yet. Make one on the Train page.")
    return str(key)


def current_run() -> BrowsedRun:
    return opened(current_key())


def declared_kinds() -> tuple[Kind, ...]:
    """Those that the chosen run's model can have. It opens no weights."""
    run = usable().get(view.get("run") or "")
    return run.model_type.kinds if run else ()


def run_attending(shape: tuple[Owner, str], over: str) -> tuple[BrowsedRun, Kind]:
    """The run in the URL, and its evidence of this shape. If it has no such attention, say so and offer another."""
    run = current_run()
    return run, run.attended(*shape) or _offer_another(run, shape, over)


def _offer_another(run: BrowsedRun, shape: tuple[Owner, str], over: str) -> NoReturn:
    def could(other: StoredRun) -> bool:
        return any(kind.attention and kind.shape == shape for kind in other.model_type.kinds)

    why = "was trained without" if could(run.stored) else "is of a model that has no"
    notice(f"This page shows attention over {over}. “{run.name}” {why} such attention.")
    for key, other in (same_data(run.stored) | usable()).items():
        if could(other) and opened(key).attended(*shape):
            st.button(f"Switch to {other.model_type.title}", type="primary", on_click=switch_to, args=(key,))
            name, dataset = other.record.name, other.record.dataset
            st.text(name if dataset in name else f"{name}, on {dataset}")
            break
    view.stop()


def same_data(run: StoredRun) -> dict[str, StoredRun]:
    """The runs whose figures can be compared with this one's, itself among them."""
    fingerprint = run.record.fingerprint
    return {key: other for key, other in usable().items() if other.record.fingerprint == fingerprint}


def labels() -> dict[str, str]:
    """A distinct name for each run."""
    names = {key: run.record.name for key, run in library().runs.items()}
    taken = list(names.values())
    return {key: name if taken.count(name) == 1 else f"{name} ({key[-6:]})" for key, name in names.items()}


def view_of(key: str) -> dict[str, str | None]:
    """A user and an item mean nothing in other data, and another model may not accept the what-if."""
    before = usable().get(view.get("run") or "")
    dropped = () if before and key in same_data(before) else ("user", "item")
    return {"run": key, **dict.fromkeys(("whatif", "other", "versus", *dropped))}


def switch_to(key: str) -> None:
    view.put(**view_of(key))
