"""The sidebar's choice of run."""

import streamlit as st

from pages.components.shell import runs, subject, view
from pages.components.shell.text import notice, quiet

_AS_JUDGED = (
    "Lists and receipts read all that is known of a user. Switch this on to hide the test period, as the metrics do, "
    "and to see which of the hidden items each list found."
)


def run_picker() -> None:
    listed = runs.refresh_library()
    usable = runs.usable()
    key = view.get("run")
    if not usable:
        return
    if key not in usable:
        if key is not None:
            why = listed.unreadable.get(key) or ("It has no weights yet." if key in listed.runs else "It is not here.")
            notice(f"The run “{key}” cannot be shown. {why} This is another run.", "warn")
            view.put(user=None, item=None, whatif=None)
        key = next(iter(usable))
        view.put(run=key)
    run = usable[key]
    with st.sidebar:
        st.selectbox("Run", **view.among("run", runs.labels_of(usable), key, subject.show_run))
        status = "" if run.status == "finished" else f" It is {run.status}: these are its best weights so far."
        quiet(f"{run.title} on {run.record.dataset}. {run.model_type.summary}{status}")
        view.switch("As judged", "judged", help=_AS_JUDGED)
