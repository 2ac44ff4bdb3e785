"""The editor's measure: a text's reach, and the drafts kept beside it."""

import json
from collections.abc import Callable
from contextlib import suppress

import pandas as pd
import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import line, notice, quiet
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download
from recsys_core.api.browsing import BrowsedRun
from recsys_core.data.notes import counted
from recsys_core.plots.spec import shorten

_MOST_DRAFTS = 5


def editors_measure(run: BrowsedRun, item: str | None, text: str, retype: Callable[[str], None]) -> None:
    """`text` is the one on screen, and `retype` puts another there. An item of None is a new one."""
    kept = _every_draft().get(item, [])
    k = run.editor.k
    own = None if item is None else run.editor.text_of(item)
    # The click on the button is also what sends a text that was just typed, so its handler would not know that text.
    if st.session_state.get("keep-draft") and text not in (own, *kept) and len(kept) < _MOST_DRAFTS:
        _keep(item, kept := [*kept, text])
    drafts = run.editor.drafts(item, tuple(one for one in dict.fromkeys([*kept, text]) if one != own))
    now = next(drafts[drafts["text"] == text].itertuples())
    was = f", was {drafts['reach'].iloc[0]:,}" * (own not in (None, text))
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            among = f"It is new to {counted(now.users, 'sampled user' if run.editor.sampled else 'user')}."
            line(among, f"Reach: in {now.reach:,} user{'s’' if now.reach != 1 else '’s'} top {k}{was}.")
            full = len(kept) >= _MOST_DRAFTS
            why = f"{_MOST_DRAFTS} drafts are kept already. Drop one first." if full else None
            if st.button("Keep this draft", key="keep-draft", disabled=full, help=why) and text == own:
                st.toast("This is its own text. Change it first, under “Edit its text”.")
            if text in kept:
                st.button("Drop this draft", on_click=_keep, args=(item, [one for one in kept if one != text]))
        if now.warning:
            notice(now.warning, "warn")
        if len(drafts) > 1:
            _side_by_side(drafts, own, text, retype)
            if indifference := run.editor.indifference(item):
                notice(indifference)


def _side_by_side(drafts: pd.DataFrame, own: str | None, text: str, retype: Callable[[str], None]) -> None:
    texts = {str(row): one for row, one in enumerate(drafts["text"])}
    rows = [
        Row(
            str(row),
            "Its own text" if one.text == own else f"Draft {row + (own is None)}",
            shorten(one.text, 240),
            badge="unusual" * bool(one.warning),
            tail=f"reach {one.reach:,}",
            state="chosen" if one.text == text else "",
        )
        for row, one in enumerate(drafts.itertuples())
    ]
    row_list("drafts", "Drafts", rows, lambda row: retype(texts.get(row, text)))
    with st.container(horizontal=True, wrap=False):
        quiet("Click a text to go back to it. A draft that you have not kept is lost when you do.")
        download("drafts", drafts)


def _every_draft() -> dict[str | None, list[str]]:
    """By item. The address holds a list for each: its id, and then its drafts."""
    with suppress(ValueError, TypeError, RecursionError):
        return {item: list(map(str, texts[:_MOST_DRAFTS])) for item, *texts in json.loads(view.get("drafts") or "")}
    return {}


def _keep(item: str | None, texts: list[str]) -> None:
    every = [[whose, *drafts] for whose, drafts in (_every_draft() | {item: texts}).items() if drafts]
    view.put(drafts=json.dumps(every, ensure_ascii=False) if every else None)
