"""Adding items to a run on the Runs page, and whom they reach."""

import streamlit as st

from pages.components.shell import runs
from pages.components.shell.text import line, notice, plain_table, quiet
from pages.components.widgets.figures import download
from recsys_core import HeedError
from recsys_core.ingest.read.archives import on_disk
from recsys_core.insight.newcomers import check_takes_new_items, in_words
from recsys_core.store.runs import StoredRun

_MOST_ROWS = 10
_HEADERS = {"title": "Item", "words": "Words read", "reach": "Users reached"}


def added_items(run: StoredRun) -> None:
    if (added := run.added) is None:
        return
    with st.container(horizontal=True, wrap=False):
        line(in_words(added))
        download("added-items", added)
    plain_table(added.nlargest(_MOST_ROWS, "reach")[list(_HEADERS)].rename(columns=_HEADERS))


def add_items(key: str) -> str | None:
    """The key of the new run, once a file has been given."""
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
                return run.add_items(path).path.name
    except HeedError as error:
        notice(str(error), "bad")
    return None
