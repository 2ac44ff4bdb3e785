"""The run for a page that shows one kind of attention, or else why the chosen run has none."""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st

from pages.components.shell import runs, subject, view
from pages.components.shell.text import notice
from recsys_core.api.browsing import BrowsedRun
from recsys_core.models.base.evidence import USERS, WORDS, Kind, Owner
from recsys_core.store.runs import StoredRun


def run_attending(shape: tuple[Owner, str], over: str) -> tuple[BrowsedRun, Kind]:
    """The run in the URL, and its evidence of this shape. If it has no such attention, say so and offer another."""
    run = runs.current_run()
    return run, run.attended(*shape) or _say_why_not(run, shape, over)


def _say_why_not(run: BrowsedRun, shape: tuple[Owner, str], over: str) -> NoReturn:
    def could(other: StoredRun) -> bool:
        return any(
            kind.attention and kind.shape == shape for kind in (*other.model_type.kinds, *other.model_type.item_kinds)
        )

    why = "was trained without" if could(run.stored) else "is of a model that has no"
    why = f"“{run.name}” {why} such attention."
    if shape[1] == WORDS and not any(run.data.texts):
        why = "No item in this data has a text or a title, so no model can read any."
    elif shape[1] == USERS and not len(run.data.social):
        why = "This data has no table of friends, so no model can listen to any."
    notice(f"This page shows attention over {over}. {why}")
    offer_another(run, lambda key: could(runs.usable()[key]) and runs.opened(key).attended(*shape))


def offer_another(run: BrowsedRun, fits: Callable[[str], object]) -> NoReturn:
    """End the page with a button for the first other run that has what it needs."""
    for key, other in (runs.same_data(run.stored) | runs.usable()).items():
        if other.folder != run.path and fits(key):
            st.button(f"Switch to {other.title}", type="primary", on_click=subject.show_run, args=(key,))
            name, dataset = other.record.name, other.record.dataset
            st.text(name if dataset in name else f"{name}, on {dataset}")
            break
    view.stop()
