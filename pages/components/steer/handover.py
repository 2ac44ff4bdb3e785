"""Saving the rules as a run, its figures on test, and its published table."""

import io
from functools import partial

import streamlit as st

from pages.components.shell import navigation, runs, subject, view
from pages.components.shell.access import writable
from pages.components.shell.text import line, quiet
from pages.components.widgets.figures import file_button
from recsys_core.api import publishing
from recsys_core.api.browsing import BrowsedRun
from recsys_core.api.comparing import change_between
from recsys_core.data.notes import command_line
from recsys_core.data.rules import Rules
from recsys_core.explain.customers import Voice
from recsys_core.exports.publishing import write_csv

_LANGUAGES = {"en": "English", "zh": "Chinese"}


def save(run: BrowsedRun, rules: Rules) -> None:
    if not writable():
        quiet("This server is read-only, so these rules cannot be saved. The address in your browser keeps them.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usual = f"{run.name.removesuffix(', steered')}, steered"
        name = st.text_input("Name", placeholder=usual, max_chars=60, **view.bound("name", view.get("name") or ""))
        if st.button("Save as a run", type="primary", icon=":material/save:"):
            with st.spinner("Judging it on every user"):
                key = run.saved_with(rules, name.strip() or usual)
            runs.refresh_library()
            view.put(**subject.of_run(key), rules=None, name=None)
            st.rerun()
    quiet("A saved run is judged on test, and works on every page. It can then be published.")


def hand_over(run: BrowsedRun) -> None:
    record = run.stored.record
    before = runs.same_data(run.stored).get(record.started_from or "")
    if before and record.rules != before.record.rules and run.about.data is run.data:
        change = change_between(before, run.stored, "test")
        line(f"NDCG@10 changed by {change}.", f"On test, against “{before.record.name}”: {change.verdict}.")
        navigation.link("report", "Report on this run")
    if not writable():
        return
    st.subheader("Publish", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        language = view.tabs("language", _LANGUAGES)
        verb = st.text_input("What customers did", placeholder="bought", **view.bound("verb", view.get("verb") or ""))
        voice = Voice(language, verb.strip() or None)
        file_button("Every user's list, as CSV", partial(_as_csv, run, voice), "lists.csv")
    quiet("Each item comes with a reason that its customer could read. For many users, or a database, use the command.")
    words = ["heed", "publish", runs.current_key(), "--to", "lists.sqlite", "--language", language]
    st.code(command_line([*words, *["--verb", verb.strip()] * bool(voice.verb)]), "bash", wrap_lines=True)


def _as_csv(run: BrowsedRun, voice: Voice) -> bytes:
    (file := io.BytesIO()).write("\ufeff".encode())  # Excel needs the mark
    publishing.publish(run.stored, partial(write_csv, file=file), 10, voice)
    return file.getvalue()
