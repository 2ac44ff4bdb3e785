"""On a page about an item: whose score it is, one user's or the mean over the item's own users."""

import streamlit as st

from pages.components.shell.text import line
from pages.components.widgets.pickers import item_in_url, pick_item, pick_listener
from recsys_core import WhatIf
from recsys_core.api.browsing import NEW_USER, BrowsedRun, starting_point


def item_and_listener(run: BrowsedRun) -> tuple[str, str | None]:
    """The item in the URL, or else the most popular, and the user, under their pickers."""
    what, who = st.columns([6, 4], gap="medium")
    with what:
        pick_item(run, item := item_in_url(run, run.item_choices.index[0]))
    with who:
        return item, pick_listener(run)


def start_for(user: str | None, what_if: WhatIf) -> WhatIf:
    return starting_point(None, what_if) if user == NEW_USER else WhatIf()


def score_line(score: float, before: float, audience: str, user: str | None) -> None:
    whose = "This is for the chosen user." if user else f"This is the mean over {audience}."
    line(whose, f"Score {score:.3f}{f' (was {before:.3f})' * (score != before)}.")
