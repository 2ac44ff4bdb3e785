"""A job that adds a result to a trained run: its button, its progress, and why it cannot start."""

from collections.abc import Callable

import streamlit as st

from pages.components.shell.access import writable
from pages.components.shell.text import notice
from recsys_core.store.activity import ACTIVE, Task, is_active, mark_of
from recsys_core.store.runs import StoredRun


@st.fragment(run_every=1)
def _progress(run: StoredRun, task: Task) -> None:
    mark = mark_of(run.folder, task)
    if mark is None or not is_active(run.folder, task):
        st.rerun()
    st.progress(mark.done, f"{'Measuring' if mark.done else 'Waiting to start'}. You can reload or leave this page.")


def offer_job(run: StoredRun, task: Task, lead: str, what: str, button: str, start: Callable[[], None]) -> None:
    if is_active(run.folder, task):
        _progress(run, task)
        return
    if mark := mark_of(run.folder, task):
        notice(mark.error or f"The last {task} was interrupted.", "warn")
    if not writable():
        notice(f"This server is read-only, so it cannot start one. Its owner can, with heed {task}.", lead=lead)
    elif run.status in ACTIVE:
        notice("It can start when training has ended.", lead=lead)
    else:
        notice(what, lead=lead)
        if st.button(button, type="primary"):
            start()
            st.rerun()
