"""Inspect a user: their list, the receipt for any item, what-ifs, and a second run."""

import pandas as pd
import streamlit as st

from pages.components import subject, view, whatif
from pages.components.evidence import glossary, how_it_works
from pages.components.navigation import awaited, browse
from pages.components.pickers import item_in_url, pick_item, pick_user
from pages.components.receipt import full_receipt, headline, this_and_not_that
from pages.components.runs import current_run
from pages.components.second_run import second_list
from pages.components.text import line, notice, page_title, quiet
from pages.components.widgets import Row, download, row_list
from recsys_core import Run, WhatIf
from recsys_core.api.explaining import is_blank, starting_point
from recsys_core.data.notes import counted
from recsys_core.models.base.evidence import USERS
from recsys_core.views.spec import shorten


def listed_row(entry: pd.Series, chosen: str, held_out: set[str], edited: bool) -> Row:
    rose = entry["rank_before"] - entry["rank"] if edited else 0
    move = f"▲ {rose:,}" if rose > 0 else f"▼ {-rose:,}" if rose < 0 else "="
    return Row(
        entry["item_id"],
        entry["title"],
        detail=entry["reason"],
        lead=str(entry["rank"]),
        badge="✓ hit" * (entry["item_id"] in held_out),
        tail=move if edited else f"{entry['score']:.2f}",
        trend="up" if rose > 0 else "down" if rose < 0 else "",
        state="chosen" if entry["item_id"] == chosen else "",
    )


def footnote(run: Run, top: pd.DataFrame, held_out: set[str]) -> str:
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
    item = item_in_url(run, next(iter(top["item_id"]), run.item_choices.index[0]))
    with what:
        pick_item(run, item, "Item to explain, recommended or not")

    left, right = st.columns([5, 7], gap="medium")
    with left:
        past = events[~events["held_out"] & ~events["disliked"]]
        latest = ", ".join(shorten(title, 40) for title in past["title"].head(3))
        line(
            f"Latest: {latest}." if len(past) else "", f"{counted(len(past), 'past item')}." if user else "A new user."
        )
        rows = [
            listed_row(entry, item, held_out, what_if != starting_point(user, what_if)) for _, entry in top.iterrows()
        ]
        if rows:
            row_list("list", "Recommendations", rows, subject.show_item, opens="opened")
        with st.container(horizontal=True, wrap=False):
            quiet(footnote(run, top, held_out))
            download("recommendations", top.assign(hit=top["item_id"].isin(held_out)) if run.as_judged else top)
        fell = moves[moves["rank"].gt(k).fillna(False)]
        if len(fell):
            line("", "Fell out of the list")
            rows = [listed_row(entry, item, held_out, True) for _, entry in fell.iterrows()]
            row_list("fell", "Fell out of the list", rows, subject.show_item, opens="opened")

    with right, st.container(key="opened"):
        panels = {
            "why": "Receipt",
            "whatif": "History and what-if",
            "versus": "Why not another?",
            "beside": "Second run",
        }
        match view.tabs("panel", panels):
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
