"""Choosing a user or an item, by name, among any number of them."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from pages.components.shell import subject, view
from pages.components.shell.text import notice
from recsys_core.api.browsing import NEW_USER, BrowsedRun
from recsys_core.explain.choices import matching

_MOST_LISTED = 1200  # past this, the browser is sent only what matches a search
_EVERYONE = "(everyone)"


def choose(
    label: str, choices: pd.Series, name: str, current: str | None, on_change: Callable[[Any], None] | None, **more: Any
) -> None:
    """A searchable list of `choices` (id -> label)."""
    shown = choices
    many = len(choices) > _MOST_LISTED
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
    row.selectbox(label, **view.among(name, shown.to_dict(), current, on_change), **more)
    if name in ("user", "item") and current not in (None, _EVERYONE):
        view.about(**{name: choices[current]})


def pick_user(run: BrowsedRun) -> str | None:
    """For a page about a user: the one in the URL, or None for a new one."""
    choices = _with_new_user(run)
    view.put(user=(user := _user_in_url(choices, "This is another.") or run.first_user))
    choose("User", choices, "user", user, subject.show_user)
    return None if user == NEW_USER else user


def pick_listener(run: BrowsedRun) -> str | None:
    """For a page about an item: the user in the URL, who may be `NEW_USER`, or None for everyone."""
    users = _with_new_user(run) if view.get("user") == NEW_USER else run.user_choices
    user = _user_in_url(users, "This is for everyone.")

    def chosen(one: str) -> None:
        subject.show_user(None if one == _EVERYONE else one, view.get("item"))

    choose("User", pd.concat([pd.Series({_EVERYONE: "Everyone"}), users]), "user", user or _EVERYONE, chosen)
    return user


def _with_new_user(run: BrowsedRun) -> pd.Series:
    new = "add_items" in run.about.additions
    return pd.concat([pd.Series({NEW_USER: "A new user…"}), run.user_choices]) if new else run.user_choices


def _user_in_url(choices: pd.Series, instead: str) -> str | None:
    if (wanted := view.get("user")) is None or wanted in choices.index:
        return wanted
    why = "This run takes no new user." if wanted == NEW_USER else f"There is no user “{wanted}” in this run's data."
    notice(f"{why} {instead}", "warn")
    view.put(user=None, whatif=None)
    return None


def item_in_url(run: BrowsedRun, default: str, name: str = "item") -> str:
    """A default is pinned there too, or a what-if that reorders the list would swap it."""
    wanted = view.get(name)
    if wanted is not None and wanted not in run.item_choices.index:
        notice(f"There is no item “{wanted}” in this run's data. This is another.", "warn")
        wanted = None
    view.put(**{name: wanted or default})
    return wanted or default


def pick_item(run: BrowsedRun, item: str, label: str = "Item", name: str = "item") -> None:
    hint = None if run.data.items["title"].ne("").any() else "This data has no titles, so items are shown by id."
    choose(label, run.item_choices, name, item, subject.show_item if name == "item" else None, help=hint)
