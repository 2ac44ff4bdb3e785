"""Inspect a user: their list, the receipt for any item, what-ifs, and a second run."""

from functools import partial

import pandas as pd
import streamlit as st

from pages.components import subject, view, whatif
from pages.components.evidence import glossary, how_it_works
from pages.components.navigation import awaited, browse
from pages.components.pickers import pick_item, pick_user
from pages.components.receipt import full_receipt, headline, this_and_not_that
from pages.components.runs import current_run
from pages.components.second_run import second_list
from pages.components.text import line, notice, page_title
from pages.components.widgets import Row, footnote, row_list
from recsys_core import Run, WhatIf
from recsys_core.api.explaining import is_blank, starting_point
from recsys_core.data.notes import counted
from recsys_core.models.base.evidence import USERS
from recsys_core.views.spec import shorten

_PANELS = {"why": "Receipt", "whatif": "History and what-if", "versus": "Why not another?", "beside": "Second run"}


def listed_rows(entries: pd.DataFrame, held_out: set[str], edited: bool) -> list[Row]:
    rows = []
    for one in entries.itertuples():
        badge = "✓ hit" if one.item_id in held_out else ""
        row = Row(one.item_id, one.title, one.reason, str(one.rank), badge, f"{one.score:.2f}")
        rows.append(row.moved(one.rank_before - one.rank, "=") if edited else row)
    return rows


def about_list(run: Run, top: pd.DataFrame, held_out: set[str]) -> str:
    if top.empty:
        return "The lists have none for this user." if run.about.lists_only else "This user has seen every item."
    if not run.as_judged:
        took = "" if run.about.repeats and run.data.keeps_repeats else "took, "
        return f"This is the list for today. It has nothing that the user {took}disliked or returned."
    if not held_out:
        return "This user has no held-out items to find."
    found = top["item_id"].isin(held_out).sum()
    return f"✓ marks an item that the user went on to take, hidden from the model: {found} of {len(held_out)} found."


def controls(run: Run, user: str | None, what_if: WhatIf) -> None:
    whatif.history_controls(run, user, what_if)
    if run.about.kind_shaped("user", USERS):
        whatif.friend_controls(run, user, what_if)
    if "date" in run.about.additions:
        whatif.date_control(what_if)


def page() -> None:
    page_title("Recommendations", "What the model offers one user, and why. Click an item for its receipt.")
    run = current_run()
    who, what, how_many = st.columns([3, 5, 2], gap="medium", vertical_alignment="bottom")
    with who:
        user = pick_user(run)
    with how_many:
        k = view.slider("List length", "k", 1, 50, 10)
    what_if = whatif.active(run, user)
    if is_blank(user, what_if):
        view.put(item=None, panel="whatif")
        left, right = st.columns([5, 7], gap="medium")
        with left:
            notice("The model knows nothing of this user yet, so there is no list. Add an item that they took.")
        with right:
            controls(run, user, what_if)
        return

    events = run.events(user)
    moves = run.movers(user, k, what_if).assign(reason="")
    held_out = set(events["item_id"][events["held_out"]])
    top = moves[moves["rank"].le(k).fillna(False)]
    if len(top) and not run.about.lists_only:
        top = top.assign(reason=run.reasons(awaited(run.measuring(user, top["item_id"], what_if)), top["item_id"]))
    with what:
        first = next(iter(top["item_id"]), run.item_choices.index[0])
        item = pick_item(run, first, "Item to explain, recommended or not")

    left, right = st.columns([5, 7], gap="medium")
    with left:
        past = events[~events["held_out"] & ~events["disliked"]]
        latest = ", ".join(shorten(title, 40) for title in past["title"].head(3))
        lead = f"{counted(len(past), 'past item')}." if user else "A new user."
        line(f"Latest: {latest}." if len(past) else "", lead)
        listed = partial(row_list, on_click=subject.show_item, opens="opened", chosen=item)
        listed("list", "Recommendations", listed_rows(top, held_out, what_if != starting_point(user, what_if)))
        numbers = top.assign(hit=top["item_id"].isin(held_out)) if run.as_judged else top
        footnote(about_list(run, top, held_out), "recommendations", numbers)
        fell = moves[moves["rank"].gt(k).fillna(False)]
        if len(fell):
            line("", "Fell out of the list")
            listed("fell", "Fell out of the list", listed_rows(fell, held_out, edited=True))

    with right, st.container(key="opened"):
        match view.tabs("panel", _PANELS):
            case "why" | "versus" if run.about.lists_only:
                notice(run.about.no_evidence)
            case "why":
                full_receipt(run, user, item, what_if, k)
            case "whatif":
                if not run.about.lists_only:
                    headline(run, user, item, what_if)
                controls(run, user, what_if)
            case "versus":
                this_and_not_that(run, user, item, what_if, list(top["item_id"]))
            case "beside":
                second_list(run, user, item, what_if, top, k, held_out)
    glossary()
    how_it_works(run.about)


browse(page)
