"""What can be done with one run on the Runs page. A control that writes exists only where the server allows it."""

import time
from collections.abc import Callable

import streamlit as st

from pages.components.runs.new_items import add_items, added_items
from pages.components.shell import navigation, runs, subject, view
from pages.components.shell.access import writable
from pages.components.shell.text import heading, line, notice, quiet, showing_errors
from pages.components.train.job_panel import TO_THE_TOP, ending_notice
from recsys_core import HeedError
from recsys_core.exports.commands import run_command
from recsys_core.ingest.read.archives import plain_name
from recsys_core.jobs import queue
from recsys_core.store import managing, zips
from recsys_core.store.activity import ACTIVE
from recsys_core.store.library import is_sample, own_folders
from recsys_core.store.record import read_record
from recsys_core.store.runs import StoredRun


def run_panel(key: str, run: StoredRun) -> None:
    record, status = run.record, run.status
    heading(record.name)
    quiet(
        f"{run.title} on {record.dataset}, split {record.split}, seed {record.seed}. "
        f"Made on {record.created:%Y-%m-%d at %H:%M %Z}."
    )
    ending_notice(status, record.message)
    for warning in record.warnings:
        notice(warning)
    if record.note:
        line(record.note, "Note.")
    added_items(run)
    active = status in ACTIVE
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.has_weights:
            navigation.link("recommendations", "**See its recommendations**", **subject.of_run(key))
        if writable() and status != "finished":
            navigation.link("train", "Watch it train" if active else "See how it trained", job=key)
        if writable() and not active and status != "finished" and st.button("Resume", icon=":material/play_arrow:"):
            queue.start(run.folder, "train")
            st.rerun()
    if run.has_weights:
        if warning := zips.too_large(run.folder):
            notice(warning, "warn")
        st.download_button(
            "Download as a zip, with the interactions",
            lambda: _packed(run),
            plain_name(f"{record.name}.zip".replace("/", "_")),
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
    if run.has_weights and not active:
        with st.expander("Add items, with no training", key="add-items", on_change="rerun") as box:
            if box.open and (grown := add_items(key)):
                view.put(chosen=grown)
                _announce("The items are in a new run.")
    if is_sample(run):
        quiet("A sample cannot be renamed or deleted.")
        return
    quiet(f"Its folder is {run.folder}")
    _naming(key, run)
    if not active:
        _deleting(key)


def why_unreadable(key: str) -> str:
    folder = own_folders().get(key)
    gone = "Its folder has been moved or deleted. If it was moved, open it again by its new path."
    return gone if folder and not folder.exists() else runs.library().unreadable[key]


def unreadable_panel(key: str) -> None:
    heading(key)
    notice(why_unreadable(key), "bad", "It cannot be opened.")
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
            key, outcome = managing.keep_one_copy(add())
    except HeedError as error:
        notice(str(error), "bad")
        return
    view.put(chosen=key)
    st.session_state["_runs_added"] = st.session_state.get("_runs_added", 0) + 1
    _announce(outcome)


def _announce(what: str) -> None:
    st.session_state["_news"] = what
    st.rerun()


def news() -> None:
    """What the last click did. Its place is kept, so that nothing below it is drawn anew."""
    with st.container():
        if what := st.session_state.pop("_news", None):
            notice(what, "good")
            view.script(f"{TO_THE_TOP} // {time.monotonic()}")


def _packed(run: StoredRun) -> bytes:
    read_record(run.folder)  # another tab may have deleted it, and the zip would be empty
    return zips.pack(run.folder)


def _naming(key: str, run: StoredRun) -> None:
    stored = (run.record.name, run.record.note)
    state = st.session_state
    if f"name-{key}" not in state:
        state.update({f"name-{key}": stored[0], f"note-{key}": stored[1], "_described": stored})
    with st.form(f"describe-{key}", border=False), showing_errors():
        name = st.text_input("Name", max_chars=managing.MOST_NAME, key=f"name-{key}")
        note = st.text_area("Note", max_chars=managing.MOST_NOTE, height=80, key=f"note-{key}")
        if not st.form_submit_button("Save name and note"):
            return
        seen = state["_described"]
        state["_described"] = stored
        if seen != stored:
            notice("Its name or note was changed elsewhere, to what stands above. Save again to replace it.", "warn")
            return
        managing.describe(key, name, note)
        state["_described"] = run.record.name, run.record.note
        _announce("The name and the note are saved.")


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
            name = runs.labels().get(key, key)
            managing.delete(key)
            view.put(chosen=None)
            if view.get("run") == key:
                view.put(run=None, user=None, item=None, whatif=None)
            _announce(f"“{name}” is {'off the list' if elsewhere else 'deleted'}.")
        st.button("Keep it", on_click=_ask, args=(None,))


def _ask(key: str | None) -> None:
    st.session_state["_deleting"] = key
