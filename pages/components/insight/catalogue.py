"""Words across the catalogue: those that help and those that hurt, each leading to its items."""

from typing import Any, Literal

import pandas as pd
import streamlit as st

from pages.components.explain.evidence import verdict
from pages.components.insight.sections import finding
from pages.components.shell import view
from pages.components.shell.text import line, notice, quiet
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download, show
from recsys_core.api.browsing import BrowsedRun
from recsys_core.insight.catalogue import FEWEST_ITEMS, MOST_ITEMS, extremes, in_words, measurable
from recsys_core.insight.groups import MOST_VALUES, values_of
from recsys_core.models.base.evidence import Kind
from recsys_core.plots.findings import words_chart

_AT_FIRST = 500  # items, so that the page comes in seconds
_DRAWN = 10
_LISTED = 200
_WHOLE = "(all items)"


def catalogue(run: BrowsedRun, kind: Kind) -> None:
    columns = list(run.data.attributes)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = view.one_of("by", [_WHOLE, *columns])
        if columns:
            chosen = view.bound("by", column, lambda by: view.put(by=by, group=None, word=None))
            st.selectbox("Within", [_WHOLE, *columns], width=220, **chosen)
        beside = st.container(width=320)
    most = _measured(run)
    by = None if column == _WHOLE else column
    group = None
    table = run.editor.words(most, by)
    table = table[~table["word"].str.isdecimal()]  # years would lead, in a run that reads them
    if by and (groups := list(values_of(run.data.attributes[by]))):
        group = view.one_of("group", groups)
        beside.selectbox("Value", groups, **view.bound("group", group, lambda one: view.put(group=one, word=None)))
        if len(groups) == MOST_VALUES:
            quiet(f"The column's {MOST_VALUES} commonest values are offered.")
        table = table[table["group"] == group]
    if table.empty:
        notice(f"No word stands in {FEWEST_ITEMS} or more of these items, so none has a mean to give.")
        return

    finding(in_words(table))
    left, right = st.columns([7, 5], gap="medium")
    with left:
        reading = (
            "Each word's mean effect on the score of an item that has it, for the item's own users, with its 95% "
            "interval. Click a dot for its items."
        )
        show("catalogue", words_chart(extremes(table, _DRAWN)), reading, table, lambda word: view.put(word=word))
        verdict(run, kind.but(remark=""))
    with right:
        side = view.tabs("side", {"helps": "Help most", "hurts": "Hurt most"}, lambda to: view.put(side=to, word=None))
        listed = (table[table["effect"] > 0] if side == "helps" else table[table["effect"] < 0][::-1]).head(_LISTED)
        word = view.one_of("word", [*listed["word"], *table["word"]])
        rows = [_row(one, word) for one in listed.itertuples()]
        row_list("catalogue", "Words", rows, lambda word: view.put(word=word), 300)
        if rows or view.get("word") == word:
            _items(run.editor.items_behind(most, word, by, group), word)
        else:
            quiet(f"On average, no word here {side}.")


def _measured(run: BrowsedRun) -> int:
    """Read the items, with progress, and return how many were asked for."""
    most = MOST_ITEMS if view.get("whole") else _AT_FIRST
    items, texts = measurable(run.data, most)
    bar = st.empty()
    for step, done in enumerate(run.editor.measure(most)):
        if step % 25 == 0:
            bar.progress(done, f"Removing each word of {len(items):,} items, one at a time.")
    bar.empty()
    if len(items) < texts:
        with st.container(horizontal=True, vertical_alignment="center"):
            quiet(f"This is from a random sample of {len(items):,} of the {texts:,} items that have a text.")
            if most < MOST_ITEMS:
                st.button(f"Read {min(texts, MOST_ITEMS):,} of them", on_click=view.put, kwargs={"whole": "1"})
    return most


def _row(one: Any, chosen: str) -> Row:
    attention = "" if pd.isna(one.attention) else f", with {one.attention:.1%} of their attention"
    detail = f"In {one.items:,} items{attention}. Interval {one.low:+.3f} to {one.high:+.3f}."
    trend: Literal["", "up", "down"] = "up" if one.low > 0 else "down" if one.high < 0 else ""
    state: Literal["", "chosen"] = "chosen" if one.word == chosen else ""
    return Row(one.word, one.word, detail, tail=f"{one.effect:+.3f}", trend=trend, state=state)


def _items(found: pd.DataFrame, word: str) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        line("Click one to read it.", f"The effect of “{word}” on each item.")
        download("items-behind-word", found)
    rows = [Row(one.item_id, one.title, tail=f"{one.effect:+.3f}") for one in found.head(_LISTED).itertuples()]
    row_list("behind", "Items with the word", rows, _read, 240)


def _read(item: str) -> None:
    """For everyone and as it is written, which is how its effect here was measured."""
    view.put(item=item, mode="item", shade="effect", user=None, whatif=None)
