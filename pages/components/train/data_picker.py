"""Choosing the data to train on."""

from functools import lru_cache
from pathlib import Path

import streamlit as st

from pages.components.shell import navigation, view
from pages.components.shell.access import require_writable
from pages.components.shell.text import notice, quiet
from pages.components.shell.wording import as_control
from recsys_core import HeedError
from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import Note, counted
from recsys_core.store.library import dataset_at, find_dataset, is_sample
from recsys_core.store.runs import StoredRun


def pick_data(current: StoredRun | None, key: str | None) -> tuple[Dataset | None, str]:
    """The dataset, and what `--data` would name it. `current` is the run to start from, with its `key`."""
    require_writable()
    sources = {"sample": "The book club (simulated)", "path": "A folder or file on this machine"}
    if current and not is_sample(current):
        sources = {"run": f"This run's data: {current.record.dataset}", **sources}
    prepared = find_dataset(view.get("prepared"))
    if prepared:
        sources = {"prepared": f"From the Data page: {_loaded(str(prepared)).name}", **sources}
    elif view.get("prepared"):
        notice("The data from the Data page is no longer kept. Prepare it again there.", "warn")
    chosen = view.one_of("data", list(sources))
    st.selectbox("Data", **view.among("data", sources, chosen))
    if current and chosen == "run":
        return _described(current.data), str(key)
    if chosen == "prepared":
        return _described(_loaded(str(prepared))), str(prepared)
    source = "sample"
    if chosen == "path":
        source = (view.get("path") or "").strip().strip('"')
        st.text_input("Path", placeholder="A folder with interactions.csv", **view.bound("path", source))
        navigation.link("data", "To upload, map columns or filter, use the Data page")
    try:
        with st.spinner("Reading the data"):
            return (_described(_loaded(source, *stamps_of(source).items())) if source else None), source
    except HeedError as error:
        notice(_elsewhere(error), "bad")
        return None, source


def _described(data: Dataset) -> Dataset:
    sizes = counted(data.n_users, "user"), counted(data.n_items, "item"), counted(len(data.events), "event")
    quiet(f"{', '.join(sizes)}. {data.report.split_reason}")
    if data.report.notes:
        with st.expander(f"Notes on the data ({len(data.report.notes)})"):
            for note in data.report.notes:
                quiet(_elsewhere(note))
    return data


def _elsewhere(message: HeedError | Note) -> str:
    return message.worded(as_control) + (" That is set on the Data page." if message.options else "")


@lru_cache(maxsize=2)
def _loaded(source: str, *stamps: object) -> Dataset:
    return dataset_at(source)


def stamps_of(source: str) -> dict[str, float]:
    """When it, and each file in it, was last changed."""
    try:
        path = Path(source).expanduser()
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return {source: 0.0} | {one.name: one.stat().st_mtime for one in files}
    except (OSError, ValueError, RuntimeError):
        return {source: 0.0}  # reading it will say what is wrong
