"""What changed between two runs' lists: for whom, and for which items."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from pages.components.insight.sections import finding
from pages.components.shell.subject import show_item, show_user
from pages.components.shell.text import line, quiet
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download
from recsys_core.api.browsing import BrowsedRun
from recsys_core.data.notes import counted
from recsys_core.insight.diff import Diff

_MOST_ROWS = 30
_HEIGHT = 250


def changes(found: Diff) -> None:
    finding(str(found))
    people, gained, lost = st.columns(3, gap="medium")
    with people:
        users = found.changed_users
        rows = [
            Row(one.user_id, one.name, tail=f"{one.overlap:.0%} stays") for one in users.head(_MOST_ROWS).itertuples()
        ]
        _listed("changed-users", f"{counted(len(users), 'list')} changed", users, rows, show_user)
    for column, side, table in ((gained, "gained", found.gained), (lost, "lost", found.lost)):
        with column:
            _items(side, table)
    quiet("The largest change comes first. An item's figures are the lists that it is in. Click a row to see it below.")


def both_lists(before: BrowsedRun, after: BrowsedRun, user: str, item: str, k: int) -> None:
    lists = {name: run.recommend(user, k) for name, run in (("Before", before), ("After", after))}
    for (name, own), other, column in zip(
        lists.items(), reversed(lists.values()), st.columns(2, gap="medium"), strict=True
    ):
        ranks = dict(zip(other["item_id"], other["rank"], strict=True))
        there, absent = ("now", "left") if name == "Before" else ("was", "new")
        rows = [
            Row(
                one.item_id,
                one.title,
                lead=str(one.rank),
                tail=f"{there} {ranks[one.item_id]}" if one.item_id in ranks else absent,
                trend="" if one.item_id in ranks else "down" if name == "Before" else "up",
                state="chosen" if one.item_id == item else "",
            )
            for one in own.itertuples()
        ]
        with column:
            line("" if rows else "This run has no list for the user.", name)
            row_list(f"list-{name}", f"The list {name.lower()}", rows, show_item)


def _items(side: str, table: pd.DataFrame) -> None:
    shown = table.head(_MOST_ROWS)
    users = dict(zip(shown["item_id"], shown["user_id"], strict=True))
    rows = [Row(one.item_id, one.title, tail=f"{one.before:,} → {one.after:,}") for one in shown.itertuples()]
    heading = f"{counted(len(table), 'item')} {side}"
    _listed(f"items-{side}", heading, table, rows, lambda item: show_user(users.get(item), item))


def _listed(key: str, heading: str, table: pd.DataFrame, rows: list[Row], on_click: Callable[[str], None]) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        line("", heading)
        download(key, table)
    if rows:
        row_list(key, heading, rows, on_click, _HEIGHT, "opened")
