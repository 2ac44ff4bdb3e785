"""The run on screen, and bounded caches of runs and of what is computed from them."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import streamlit as st

from pages.components.shell import view
from pages.components.widgets.text import notice
from recsys_core import HeedError
from recsys_core.explain.names import NOUNS
from recsys_core.models.base.edits import Kind
from recsys_core.store.library import Library, list_runs
from recsys_core.store.runs import StoredRun

T = TypeVar("T")


def refresh_library() -> Library:
    st.session_state["_library"] = list_runs()
    return library()


def library() -> Library:
    """As listed at the start of this rerun. Its runs are cheap handles: `opened` gives one that keeps its model."""
    return st.session_state["_library"]


def usable() -> dict[str, StoredRun]:
    return {key: run for key, run in library().runs.items() if run.has_weights}


def opened(key: str) -> StoredRun:
    run = library().runs[key]
    return _opened(run.folder, run.version)


@lru_cache(maxsize=6)
def _opened(folder: Path, version: int) -> StoredRun:
    return StoredRun(folder)


def computed(run: StoredRun, function: Callable[..., T], *arguments: Hashable) -> T:
    """`function(run.scorer, *arguments)`, remembered. All visitors share the result, so it is never changed."""
    return _computed(run.folder, run.version, function, arguments)


@lru_cache(maxsize=256)
def _computed(folder: Path, version: int, function: Callable[..., Any], arguments: tuple[Hashable, ...]) -> Any:
    return function(_opened(folder, version).scorer, *arguments)


def current_key() -> str:
    key = view.get("run")
    if key not in usable():
        raise HeedError("There is no trained run yet. Make one on the Train page.")
    return str(key)


def current_run(needs: Kind | None = None) -> StoredRun:
    """The run in the URL. If it has no attention of the kind that the page needs, say why and offer one that has."""
    run = opened(current_key())
    if needs and not (needs in run.model_type.can_attend and needs in run.model.attends):
        _offer_another(run, needs)
    return run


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


def _offer_another(run: StoredRun, needs: Kind) -> NoReturn:
    why = "was trained without" if needs in run.model_type.can_attend else "is of a model that has no"
    notice(f"This page shows attention over {NOUNS[needs]}s. “{run.record.name}” {why} such attention.")
    for key, other in (same_data(run) | usable()).items():
        if needs in other.model_type.can_attend and needs in opened(key).model.attends:
            st.button(f"Switch to {other.model_type.title}", type="primary", on_click=switch_to, args=(key,))
            name, dataset = other.record.name, other.record.dataset
            st.text(name if dataset in name else f"{name}, on {dataset}")
            break
    view.stop()
