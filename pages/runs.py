"""Keep runs: name, download, upload, resume and delete them."""

from contextlib import suppress

import streamlit as st

from pages.components.runs.run_panel import adding, news, run_panel, unreadable_panel, why_unreadable
from pages.components.shell import runs, view
from pages.components.shell.access import writable
from pages.components.shell.text import page_title, quiet
from pages.components.widgets.clickable import Row, row_list
from recsys_core import HeedError
from recsys_core.store.activity import ACTIVE
from recsys_core.store.library import own_folders
from recsys_core.store.runs import StoredRun


def listed_row(key: str, run: StoredRun, chosen: str) -> Row:
    record = runs.records()[key]
    status = run.status if record.status in ACTIVE else record.status
    return Row(
        key,
        record.name,
        detail=f"{run.title} on {record.dataset}",
        badge="" if status == "finished" else status,
        tail=f"{record.valid['ndcg@10']:.4f}" if "ndcg@10" in record.valid else "",
        state="chosen" if key == chosen else "",
    )


@st.fragment(run_every=2)
def watch(keys: set[str], statuses: dict[StoredRun, str]) -> None:
    """A job may end, and another tab may add or delete a run."""
    with suppress(HeedError):  # one has just gone
        if set(own_folders()) == keys and all(run.status == status for run, status in statuses.items()):
            return
    st.rerun()


page_title("Runs", "A run is one trained model with its data. Click one to name, download, resume or delete it.")
listed = runs.library()
news()
active = {run: run.status for key, run in listed.runs.items() if runs.records()[key].status in ACTIVE}
watch(set(own_folders()), active)
keys = [*listed.runs, *listed.unreadable]
if keys:
    chosen = view.one_of("chosen", keys, view.get("run") if view.get("run") in keys else None)
    view.put(chosen=chosen)  # or a run that someone adds meanwhile would take its place under the buttons
    left, right = st.columns([5, 6], gap="medium")
    with left:
        rows = [
            Row(key, key, detail=why_unreadable(key), badge="unreadable", state="chosen" if key == chosen else "")
            for key in listed.unreadable
        ]
        rows += [listed_row(key, run, chosen) for key, run in listed.runs.items()]
        row_list("runs", "Runs", rows, lambda clicked: view.put(chosen=clicked), 560, "opened")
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
