"""The what-if in the URL, and the controls that change it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from pages.components.shell import view
from pages.components.shell.runs import computed
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.pickers import choose
from pages.components.widgets.text import notice, quiet
from recsys_core import HeedError
from recsys_core.explain.choices import item_choices, user_choices
from recsys_core.explain.lists import events_of
from recsys_core.explain.whatif import WhatIf, described, from_json, to_edit, to_json, toggled
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.store.runs import StoredRun

_MOST_ROWS = 200


def current() -> WhatIf:
    text = view.get("whatif")
    return from_json(text) if text else WhatIf()


def apply(what_if: WhatIf) -> None:
    view.put(whatif=to_json(what_if) if what_if else None)


def change(**fields: Any) -> None:
    apply(replace(current(), **fields))


def toggler(field: str, of: str | None = None) -> Callable[[str], None]:
    """A click handler that puts an id in that field of the what-if, or takes it out."""
    return lambda clicked: apply(toggled(current(), field, clicked if of is None else (of, clicked)))


def active_edit(run: StoredRun, user: int | None = None) -> Edit:
    """The edit to explain under, shown in a banner with a way to undo it."""
    slot = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    try:
        what_if = current()
        edit = to_edit(what_if, run.scorer, user)
    except HeedError as error:
        with slot:
            notice(f"The what-if in this link is left out. {error}", "warn")
        apply(WhatIf())
        return NO_EDIT
    if what_if:
        with slot:
            notice(described(what_if, run.data), "warn", "What if:")
            st.button("Reset", icon=":material/undo:", on_click=apply, args=(WhatIf(),))
    return edit


def history_controls(run: StoredRun, user: int) -> None:
    what_if, events = current(), computed(run, events_of, user)
    past = events[~events["held_out"]]
    _add("Add an item", computed(run, item_choices), "add_items", set(past["item_id"]))
    added = [
        Row(item, run.data.titles[run.data.item_number(item)], badge="added", tail="take back")
        for item in reversed(what_if.add_items)
    ]
    removable, gone = "history" in run.model.kinds, set(what_if.remove_items)
    rows = [
        Row(
            event.item_id,
            event.title,
            tail=f"{event.when:%Y-%m-%d}" if run.data.has_times else "",
            state="struck" if event.item_id in gone else "",
        )
        for event in past.head(_MOST_ROWS).itertuples()
    ]
    if not added + rows:
        quiet("No history yet. Add a few items, oldest first.")
        return
    cut = f" The newest {_MOST_ROWS} of {len(past):,} are listed." if len(past) > _MOST_ROWS else ""
    quiet(
        "Newest first. "
        f"{'Click one to remove it, or to put it back.' if removable else 'This model does not read them.'}{cut}"
    )
    row_list(
        "history", "History", added + rows, _undo_or_toggle("add_items", "remove_items" if removable else None), 290
    )


def friend_controls(run: StoredRun, user: int) -> None:
    what_if, social = current(), run.data.social
    friends = list(run.data.users[social[social[:, 0] == user, 1]])
    _add("Add a friend", computed(run, user_choices), "add_friends", {*friends, view.get("user")})
    rows = [Row(friend, friend, badge="added", tail="take back") for friend in reversed(what_if.add_friends)]
    rows += [
        Row(friend, friend, state="struck" if friend in what_if.mute_friends else "") for friend in friends[:_MOST_ROWS]
    ]
    cut = f" The first {_MOST_ROWS} of {len(friends):,} are listed." if len(friends) > _MOST_ROWS else ""
    quiet(f"Click a friend to mute them, or to hear them again.{cut}" if rows else "This user follows nobody.")
    if rows:
        row_list("friends", "Friends", rows, _undo_or_toggle("add_friends", "mute_friends"), 220)


def neighbor_controls(run: StoredRun, item: int, neighbors: list[tuple[str, str]]) -> None:
    """`neighbors` are the item's own, as (id, title)."""
    of, muted = run.data.items.index[item], current().mute_neighbors
    rows = [Row(near, title, state="struck" if (of, near) in muted else "") for near, title in neighbors]
    if rows:
        quiet("Click a neighbour to mute it, or to bring it back.")
        row_list("neighbours", "Neighbours", rows, toggler("mute_neighbors", of), 260)


def date_control(edit: Edit) -> None:
    def chosen(day: date | None) -> None:
        change(date=day.isoformat() if day else None)

    limits = date(1900, 1, 1), date(2199, 12, 31)
    day = None if edit.date is None else min(max(date.fromisoformat(str(edit.date)[:10]), limits[0]), limits[1])
    explained = "The date on which the candidates are offered. Left empty, it is that of the user's last event."
    st.date_input(
        "Ask on another date", None, *limits, format="YYYY-MM-DD", help=explained, **view.bound("date", day, chosen)
    )


def _add(label: str, choices: Any, field: str, had: set[Any]) -> None:
    def chosen(entry: str | None) -> None:
        if entry in had:
            st.toast("This user has that one already.")
        elif entry is not None:
            change(**{field: (*getattr(current(), field), entry)})

    choose(label, choices, field, None, chosen, index=None, placeholder="Type to search")


def _undo_or_toggle(additions: str, removals: str | None) -> Callable[[str], None]:
    def clicked(entry: str) -> None:
        what_if = current()
        if entry in getattr(what_if, additions):
            if removals and entry in getattr(what_if, removals):
                what_if = toggled(what_if, removals, entry)
            apply(toggled(what_if, additions, entry))
        elif removals:
            apply(toggled(what_if, removals, entry))

    return clicked
