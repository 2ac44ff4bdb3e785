"""Keep runs: name, download, upload, resume and delete them. A control that writes exists only where it may."""

import time
from collections.abc import Callable
from contextlib import suppress

import pandas as pd
import streamlit as st

from pages.components import navigation, runs, subject, view
from pages.components.jobs import ending_notice, resume_button
from pages.components.text import command, heading, line, notice, page_title, plain_table, quiet, showing_errors
from pages.components.view import writable
from pages.components.widgets import Row, caption, row_list
from recsys_core import HeedError
from recsys_core.ingest.read.archives import on_disk, plain_name
from recsys_core.insight.new_items import check_takes_new_items, in_words
from recsys_core.store import library, zips
from recsys_core.store.activity import ACTIVE
from recsys_core.store.record import read_record
from recsys_core.store.runs import StoredRun
from recsys_core.views.commands import run_command

_MOST_ROWS = 10
_HEADERS = {"title": "Item", "words": "Words read", "reach": "Users reached"}


def run_panel(key: str, run: StoredRun) -> None:
    record = run.record
    status = run.status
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
    added_items(run.added)
    active = status in ACTIVE
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.has_weights:
            navigation.link("recommendations", "**See its recommendations**", **subject.of_run(key))
        if writable() and status != "finished":
            navigation.link("train", "Watch it train" if active else "See how it trained", job=key)
            if not active:
                resume_button(key, run.folder, "train")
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
            command(run_command(key, runs.opened(key).stored))
    if not writable():
        return
    if run.has_weights and not active:
        with st.expander("Add items, with no training", key="add-items", on_change="rerun") as box:
            if box.open:
                add_items(key)
    if library.is_sample(run):
        quiet("A sample cannot be renamed or deleted.")
        return
    quiet(f"Its folder is {run.folder}")
    _naming(key, run)
    if not active:
        _deleting(key)


def why_unreadable(key: str) -> str:
    folder = library.own_folders().get(key)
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
            _add(lambda: library.add_zip(file, file.name))
    with right, st.form("open-by-path", border=False):
        path = st.text_input("Or open one by its path", placeholder="A folder that heed train wrote, or a zip")
        if st.form_submit_button("Open"):
            _add(lambda: library.add_path(path))


def _add(add: Callable[[], str]) -> None:
    try:
        with st.spinner("Checking the run"):
            key, outcome = library.keep_one_copy(add())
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
            view.to_the_top(time.monotonic())


def _packed(run: StoredRun) -> bytes:
    read_record(run.folder)  # another tab may have deleted it, and the zip would be empty
    return zips.pack(run.folder)


def _naming(key: str, run: StoredRun) -> None:
    stored = (run.record.name, run.record.note)
    state = st.session_state
    if f"name-{key}" not in state:
        state.update({f"name-{key}": stored[0], f"note-{key}": stored[1], "_described": stored})
    with st.form(f"describe-{key}", border=False), showing_errors():
        name = st.text_input("Name", max_chars=library.MOST_NAME, key=f"name-{key}")
        note = st.text_area("Note", max_chars=library.MOST_NOTE, height=80, key=f"note-{key}")
        if not st.form_submit_button("Save name and note"):
            return
        seen = state["_described"]
        state["_described"] = stored
        if seen != stored:
            notice("Its name or note was changed elsewhere, to what stands above. Save again to replace it.", "warn")
            return
        library.describe(key, name, note)
        state["_described"] = run.record.name, run.record.note
        _announce("The name and the note are saved.")


def _deleting(key: str) -> None:
    elsewhere = library.lives_elsewhere(key)
    if st.session_state.get("_deleting") != key:
        label = "Remove from this list" if elsewhere else "Delete"
        st.button(label, key=f"delete-{key}", icon=":material/delete:", on_click=_ask, args=(key,))
        return
    notice("Its folder stays where it is." if elsewhere else "Its weights and its data go for good.", "warn", "Sure?")
    with st.container(horizontal=True):
        if st.button("Yes, remove it" if elsewhere else "Yes, delete it", key=f"confirm-{key}", type="primary"):
            _ask(None)
            name = runs.labels().get(key, key)
            library.delete(key)
            view.put(chosen=None)
            if view.get("run") == key:
                view.put(run=None, user=None, item=None, whatif=None)
            _announce(f"“{name}” is {'off the list' if elsewhere else 'deleted'}.")
        st.button("Keep it", on_click=_ask, args=(None,))


def _ask(key: str | None) -> None:
    st.session_state["_deleting"] = key


def added_items(added: pd.DataFrame | None) -> None:
    if added is not None:
        caption(in_words(added), "", "added-items", added)
        plain_table(added.nlargest(_MOST_ROWS, "reach")[list(_HEADERS)].rename(columns=_HEADERS))


def add_items(key: str) -> None:
    state = st.session_state
    run = runs.opened(key)
    try:
        check_takes_new_items(run.about)
        quiet(
            "Give a table like the data's own table of items. You get a new run that also ranks them, from their words "
            "and attributes. A known id changes that item."
        )
        uploads = state.get("_item_uploads", 0)
        if file := st.file_uploader("New or changed items", key=f"items-{key}-{uploads}"):
            state["_item_uploads"] = uploads + 1  # a fresh key empties the uploader, so no rerun adds them again
            with st.spinner("Ranking them"), on_disk([file]) as (path,):
                view.put(chosen=run.add_items(path).path.name)
            _announce("The items are in a new run.")
    except HeedError as error:
        notice(str(error), "bad")


def listed_row(key: str, run: StoredRun) -> Row:
    record = runs.records()[key]
    status = run.status if record.status in ACTIVE else record.status
    badge = "" if status == "finished" else status
    ndcg = f"{record.valid['ndcg@10']:.4f}" if "ndcg@10" in record.valid else ""
    return Row(key, record.name, f"{run.title} on {record.dataset}", badge=badge, tail=ndcg)


@st.fragment(run_every=2)
def watch(keys: set[str], statuses: dict[StoredRun, str]) -> None:
    """A job may end, and another tab may add or delete a run."""
    with suppress(HeedError):  # one has just gone
        if set(library.own_folders()) == keys and all(run.status == status for run, status in statuses.items()):
            return
    st.rerun()


page_title("Runs", "A run is one trained model with its data. Click one to name, download, resume or delete it.")
listed = runs.library()
news()
active = {run: run.status for key, run in listed.runs.items() if runs.records()[key].status in ACTIVE}
watch(set(library.own_folders()), active)
keys = [*listed.runs, *listed.unreadable]
if keys:
    chosen = view.one_of("chosen", keys, view.get("run") if view.get("run") in keys else None)
    view.put(chosen=chosen)  # or a run that someone adds meanwhile would take its place under the buttons
    left, right = st.columns([5, 6], gap="medium")
    with left:
        rows = [Row(key, key, why_unreadable(key), badge="unreadable") for key in listed.unreadable]
        rows += [listed_row(key, run) for key, run in listed.runs.items()]
        row_list("runs", "Runs", rows, lambda clicked: view.put(chosen=clicked), 560, "opened", chosen)
        quiet("The figure is NDCG@10 on validation. It compares runs on the same data and split alone.")
    with right, st.container(border=True, key="opened"):
        if chosen in listed.runs:
            run_panel(chosen, listed.runs[chosen])
        else:
            unreadable_panel(chosen)

if writable():
    st.subheader("Add a run", anchor=False)
    adding()
else:
    quiet("Others can reach this server, so it is read-only: runs cannot be added, renamed or deleted.")
