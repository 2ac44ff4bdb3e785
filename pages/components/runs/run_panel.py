"""What can be done with one run on the Runs page. A control that writes exists only where the server allows it."""

from collections.abc import Callable

import streamlit as st

from pages.components.shell import navigation, runs, view
from pages.components.shell.access import writable
from pages.components.train.job_panel import ending_notice
from pages.components.widgets.text import heading, line, notice, quiet
from recsys_core import HeedError
from recsys_core.exports.commands import run_command
from recsys_core.jobs import queue
from recsys_core.store import managing, zips
from recsys_core.store.activity import ACTIVE
from recsys_core.store.library import is_sample
from recsys_core.store.runs import StoredRun


def run_panel(key: str, run: StoredRun) -> None:
    record, status = run.record, run.status
    heading(record.name)
    quiet(
        f"{run.model_type.title} on {record.dataset}, split {record.split}, seed {record.seed}. "
        f"Made on {record.created:%Y-%m-%d at %H:%M %Z}."
    )
    ending_notice(status, record.message)
    for warning in record.warnings:
        notice(warning)
    if record.note:
        line(record.note, "Note.")
    active = status in ACTIVE
    with st.container(horizontal=True):
        if run.has_weights and st.button("See its recommendations", type="primary"):
            runs.switch_to(key)
            navigation.go("recommendations")
        if writable() and active and st.button("Watch it train", icon=":material/show_chart:"):
            navigation.go("train", job=key)
        if writable() and not active and status != "finished" and st.button("Resume", icon=":material/play_arrow:"):
            queue.start(run.folder, "train")
            navigation.go("train", job=key)
    if run.has_weights:
        st.download_button(
            "Download as a zip, with the interactions",
            lambda: zips.pack(run.folder),
            f"{key}.zip",
            "application/zip",
            on_click="ignore",
            icon=":material/download:",
        )
        quiet("A run holds every user's history. Share it only with people who may see the data.")
    with st.expander("The command that reproduces it", key="command", on_change="rerun") as box:
        if box.open:
            st.code(run_command(key, runs.opened(key).stored), "bash", wrap_lines=True)
    if not writable():
        return
    if is_sample(run):
        quiet("A sample cannot be renamed or deleted.")
        return
    quiet(f"Its folder is {run.folder}")
    _naming(key, run)
    if not active:
        _deleting(key)


def unreadable_panel(key: str, why: str) -> None:
    heading(key)
    notice(why, "bad", "It cannot be opened.")
    if writable():
        _deleting(key)


def adding() -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        # A fresh key empties the uploader, so that a rerun does not add the run again.
        file = st.file_uploader("Upload a run's zip", key=f"run-zip-{st.session_state.get('_runs_added', 0)}")
        if file:
            _add(lambda: managing.add_zip(file, file.name))
    with right, st.form("open-by-path", border=False):
        path = st.text_input("Or open one by its path", placeholder="A folder that heed train wrote, or a zip")
        if st.form_submit_button("Open"):
            _add(lambda: managing.add_path(path))


def _add(add: Callable[[], str]) -> None:
    try:
        with st.spinner("Checking the run"):
            view.put(chosen=add())
    except HeedError as error:
        notice(str(error), "bad")
    else:
        st.session_state["_runs_added"] = st.session_state.get("_runs_added", 0) + 1
        st.rerun()


def _naming(key: str, run: StoredRun) -> None:
    with st.form(f"describe-{key}", border=False):
        name = st.text_input("Name", run.record.name, max_chars=managing.MOST_NAME)
        note = st.text_area("Note", run.record.note, max_chars=managing.MOST_NOTE, height=80)
        if st.form_submit_button("Save name and note"):
            managing.describe(key, name, note)
            st.rerun()


def _deleting(key: str) -> None:
    elsewhere = managing.lives_elsewhere(key)
    if st.session_state.get("_deleting") != key:
        label = "Remove from this list" if elsewhere else "Delete"
        st.button(label, key=f"delete-{key}", icon=":material/delete:", on_click=_ask, args=(key,))
        return
    notice("Its folder stays where it is." if elsewhere else "Its weights and its data go for good.", "warn", "Sure?")
    with st.container(horizontal=True):
        if st.button("Yes, remove it" if elsewhere else "Yes, delete it", key=f"confirm-{key}", type="primary"):
            _ask(None)
            managing.delete(key)
            view.put(chosen=None)
            if view.get("run") == key:
                view.put(run=None, user=None, item=None, whatif=None)
            st.rerun()
        st.button("Keep it", on_click=_ask, args=(None,))


def _ask(key: str | None) -> None:
    st.session_state["_deleting"] = key
