"""The what-if in the URL, and the controls that change it."""

from collections.abc import Callable, Container
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import pandas as pd
import streamlit as st

from pages.components import view
from pages.components.pickers import choose
from pages.components.text import notice, quiet
from pages.components.widgets import Row, row_list
from recsys_core import HeedError, Run
from recsys_core.api.explaining import NEW_USER
from recsys_core.explain.naming import notes
from recsys_core.explain.whatif import WhatIf, described, from_json, removal, to_json, toggled
from recsys_core.models.base.evidence import ITEMS, USERS, Kind

_MOST_ROWS = 200


def current() -> WhatIf:
    text = view.get("whatif")
    return from_json(text) if text else WhatIf()


def apply(what_if: WhatIf) -> None:
    view.put(whatif=to_json(what_if) if what_if else None)


def change(**fields: Any) -> None:
    apply(replace(current(), **fields))


def toggler(kind: Kind, item: str | None = None) -> Callable[[str], None]:
    """A click handler that removes the piece with that id, or puts it back."""
    return lambda clicked: apply(toggled(current(), *removal(kind, clicked, item)))


def restore(kind: Kind, item: str) -> None:
    """Put back all of an item's pieces of this kind."""
    field, blank = removal(kind, "", item)
    change(**{field: [entry for entry in getattr(current(), field) if entry[:-1] != blank[:-1]]})


def active(run: Run, user: str | None = None) -> WhatIf:
    """The what-if to explain under, shown in a banner with a way to undo it.

    What this run cannot take stays in the URL, for a run that can.
    """
    slot = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    try:
        asked = current()
    except HeedError as error:
        with slot:
            notice(f"The what-if in this link is left out. {error}", "warn")
        asked = WhatIf()
        apply(asked)
    what_if, why_not = run.fitted(asked, None if user == NEW_USER else user)
    if asked:
        said = [described(what_if, run.data)] if what_if else []
        if why_not:
            said.append(f"{'The rest' if what_if else 'It'} is left out here. {why_not}")
        with slot:
            notice(" ".join(said), "warn", "What if:")
            st.button("Reset", icon=":material/undo:", on_click=apply, args=(WhatIf(),))
    return what_if


def history_controls(run: Run, user: str | None, what_if: WhatIf) -> None:
    events = run.events(user)
    past = events[~events["held_out"]]
    kind = run.about.kind_shaped("user", ITEMS)
    if "add_items" in run.about.additions:
        _add("Add an item", run.item_choices, "add_items", set(past["item_id"][~past["disliked"]]))
    added = [Row(item, run.title(item), badge="added", tail="take back") for item in reversed(what_if.add_items)]
    listed = past.head(_MOST_ROWS)
    disliked = set(past["item_id"][past["disliked"]])
    badges = listed["disliked"].map({True: "disliked", False: ""})
    rows = [
        Row(one.item_id, one.title, badge=badge, tail=note, struck=_is_removed(kind, one.item_id))
        for one, badge, note in zip(listed.itertuples(), badges, notes(listed), strict=True)
    ]
    if not added + rows:
        quiet("No history yet. Add a few items, oldest first.")
        return
    cut = f" The newest {_MOST_ROWS} of {len(past):,} are listed." if len(past) > _MOST_ROWS else ""
    how = "Click one to remove it, or to put it back." if kind else "This model does not read them."
    if disliked:
        how += " A disliked item is only kept out of the list."
    quiet(f"Newest first. {how}{cut}")
    row_list("history", "History", added + rows, _undo_or_toggle("add_items", kind, disliked), 290)
    if kind and kind.remark:
        quiet(kind.remark)


def friend_controls(run: Run, user: str | None, what_if: WhatIf) -> None:
    friends = run.friends(user)
    kind = run.about.kind_shaped("user", USERS)
    if "add_friends" in run.about.additions:
        _add("Add a friend", run.user_choices, "add_friends", {*friends, user})
    rows = [Row(one, run.user_name(one), badge="added", tail="take back") for one in reversed(what_if.add_friends)]
    rows += [Row(friend, run.user_name(friend), struck=_is_removed(kind, friend)) for friend in friends[:_MOST_ROWS]]
    cut = f" The first {_MOST_ROWS} of {len(friends):,} are listed." if len(friends) > _MOST_ROWS else ""
    quiet(f"Click a friend to mute them, or to hear them again.{cut}" if rows else "This user follows nobody.")
    row_list("friends", "Friends", rows, _undo_or_toggle("add_friends", kind), 220)


def piece_controls(kind: Kind, item: str, pieces: pd.DataFrame) -> None:
    """`pieces` has the `id` and `label` of all that there are before any what-if."""
    rows = [
        Row(one.id, one.label, struck=_is_removed(kind, one.id, item)) for one in pieces.head(_MOST_ROWS).itertuples()
    ]
    if rows:
        quiet(f"Click any {kind.noun} to remove it, or to bring it back.")
        row_list(f"pieces-{kind.name}", kind.nouns.capitalize(), rows, toggler(kind, item), 260)


def date_control(what_if: WhatIf) -> None:
    def chosen(day: date | None) -> None:
        change(date=day.isoformat() if day else None)

    limits = date(1900, 1, 1), date(2199, 12, 31)
    day = min(max(datetime.fromisoformat(what_if.date.strip()).date(), limits[0]), limits[1]) if what_if.date else None
    explained = "The date on which the candidates are offered. Left empty, the run chooses it from the data."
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


def _is_removed(kind: Kind | None, piece: str, item: str | None = None) -> bool:
    if kind is None:
        return False
    field, entry = removal(kind, piece, item)
    return entry in getattr(current(), field)


def _undo_or_toggle(additions: str, kind: Kind | None, unread: Container[str] = ()) -> Callable[[str], None]:
    def clicked(entry: str) -> None:
        added = entry in getattr(current(), additions)
        if kind and (_is_removed(kind, entry) or not (added or entry in unread)):
            toggler(kind)(entry)
        if added:
            apply(toggled(current(), additions, entry))

    return clicked
