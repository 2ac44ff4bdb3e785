"""Choosing a user or an item, by name, among any number of them."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from pages.components.shell import view
from pages.components.widgets.text import notice
from recsys_core.api.browsing import BrowsedRun
from recsys_core.explain.choices import matching

_MOST_LISTED = 1200  # past this, the browser is sent only what matches a search
NEW_USER = "(new user)"


def choose(
    label: str, choices: pd.Series, name: str, current: str | None, on_change: Callable[[Any], None] | None, **more: Any
) -> None:
    """A searchable list of `choices` (id -> label)."""
    shown, many = choices, len(choices) > _MOST_LISTED
    row = st.container(horizontal=many, vertical_alignment="bottom", wrap=not many)
    chosen = on_change or (lambda entry: view.put(**{name: entry}))

    def searched() -> None:
        """Show the best match at once, where showing is all that a choice does. The others are in the list."""
        query = st.session_state[f"search-{name}"]
        if current is not None and query.strip() and len(best := matching(choices, query, 1)):
            chosen(best.index[0])

    if many:
        look: dict[str, Any] = {"placeholder": "Type, then Enter", "width": 130}
        query = row.text_input("Search them all", key=f"search-{name}", on_change=searched, **look)
        shown = matching(choices, query, 200)
        if query and shown.empty:
            notice(f"Nothing matches “{query}”.")
        if current is not None and current not in shown.index:
            shown = pd.concat([choices[[current]], shown])
    labels = shown.to_dict()
    row.selectbox(label, list(labels), format_func=labels.__getitem__, **view.bound(name, current, on_change), **more)


def pick_user(run: BrowsedRun, offer_new: bool = False) -> str | None:
    """The user in the URL, or None for a new one. A what-if is one user's, so it ends when the user changes."""
    choices, wanted = run.user_choices, view.get("user")
    if offer_new and "add_items" in run.about.additions:
        choices = pd.concat([pd.Series({NEW_USER: "A new user…"}), choices])
    if wanted not in choices.index:
        if wanted is not None:
            if wanted != NEW_USER:
                notice(f"There is no user “{wanted}” in this run's data. This is another.", "warn")
            view.put(whatif=None)
        view.put(user=(wanted := run.first_user))
    choose("User", choices, "user", wanted, lambda user: view.put(user=user, item=None, whatif=None, versus=None))
    return None if wanted == NEW_USER else wanted


def item_in_url(run: BrowsedRun, default: str, name: str = "item") -> str:
    wanted = view.get(name)
    if wanted is not None and wanted not in run.item_choices.index:
        notice(f"There is no item “{wanted}” in this run's data. This is another.", "warn")
        view.put(**{name: None})
        return default
    return wanted or default


def pick_item(run: BrowsedRun, item: str, label: str = "Item", name: str = "item", **more: Any) -> None:
    if not run.data.items["title"].ne("").any():
        label += " (by id: this data has no titles)"
    choose(label, run.item_choices, name, item, None, **more)


def browse_item(run: BrowsedRun) -> str:
    """The item in the URL, or else the most popular, under a picker."""
    item = item_in_url(run, run.item_choices.index[0])
    pick_item(run, item)
    return item
