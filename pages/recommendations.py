"""Inspect a user: their list, the receipt for any item, what-ifs, and a second run."""

import pandas as pd
import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.primers import glossary, how_it_works
from pages.components.explain.receipt import full_receipt, headline, this_and_not_that
from pages.components.explain.second_run import second_list
from pages.components.shell import view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import computed, current_run
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download
from pages.components.widgets.pickers import item_in_url, pick_item, pick_user
from pages.components.widgets.text import line, page_title, quiet
from recsys_core.explain import lists, receipts
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.plots.spec import shorten


def listed_row(entry: pd.Series, reason: str, chosen: str, held_out: set[str], edited: bool) -> Row:
    rose = entry["rank_before"] - entry["rank"]
    move = f"▲ {rose:,}" if rose > 0 else f"▼ {-rose:,}" if rose < 0 else "="
    return Row(
        entry["item_id"],
        entry["title"],
        detail=reason,
        lead=str(entry["rank"]),
        badge="✓ hit" * (entry["item_id"] in held_out),
        tail=move if edited else f"{entry['score']:.2f}",
        trend="up" if rose > 0 else "down" if rose < 0 else "",
        state="chosen" if entry["item_id"] == chosen else "",
    )


def page() -> None:
    page_title("Recommendations", "What the model offers one user, and why. Click an item for its receipt.")
    run = current_run()
    who, what, how_many = st.columns([3, 5, 2], gap="medium")
    with who:
        user = pick_user(run, offer_new=True)
    with how_many:
        k = view.slider("List length", "k", 1, 50, 10)
    edit = whatif.active_edit(run, user)

    events, moves = computed(run, lists.events_of, user), computed(run, lists.movers, user, k, edit)
    held_out = set(events.loc[events["held_out"], "item_id"]) if run.model.data is run.data else set()
    top = moves[moves["rank"].le(k).fillna(False)]
    items = tuple(run.data.item_number(item) for item in top["item_id"])
    item = item_in_url(run, items[0] if items else 0)
    view.put(item=run.data.items.index[item] if user < run.data.n_users or view.get("item") else None)
    with what:
        pick_item(run, item, "Item to explain, recommended or not")

    left, right = st.columns([5, 7], gap="medium")
    with left:
        past = events[~events["item_id"].isin(held_out)]
        latest = ", ".join(shorten(title, 40) for title in past["title"].head(3))
        line(
            f"Latest: {latest}." if len(past) else "",
            f"{len(past):,} past items." if user < run.data.n_users else "A new user.",
        )
        reasons = computed(run, receipts.reasons, user, items, edit)
        chosen = run.data.items.index[item]
        rows = [
            listed_row(entry, reason, chosen, held_out, edit != NO_EDIT)
            for (_, entry), reason in zip(top.iterrows(), reasons, strict=True)
        ]
        if rows:
            row_list("list", "Recommendations", rows, lambda clicked: view.put(item=clicked))
        with st.container(horizontal=True, wrap=False):
            hits = (
                "✓ marks an item that the user went on to take, hidden from the model: "
                f"{top['item_id'].isin(held_out).sum()} of {len(held_out)} found."
            )
            hits = hits if held_out else "This user has no held-out items to find."
            quiet(hits if rows else "This user has taken every item.")
            download("recommendations", top.assign(reason=reasons, hit=top["item_id"].isin(held_out)))
        fell = moves[moves["rank"].gt(k).fillna(False)]
        if len(fell):
            line("", "Fell out of the list")
            rows = [listed_row(entry, "", chosen, held_out, True) for _, entry in fell.iterrows()]
            row_list("fell", "Fell out of the list", rows, lambda clicked: view.put(item=clicked))

    with right:
        panels = {
            "why": "Receipt",
            "whatif": "History and what-if",
            "versus": "Why not another?",
            "beside": "Second run",
        }
        if user == run.data.n_users and view.get("panel") is None:
            view.put(panel="whatif")
        match view.tabs("panel", panels):
            case "why":
                full_receipt(run, user, item, edit, k)
            case "whatif":
                headline(run, user, item, edit)
                whatif.history_controls(run, user)
                if "add_friends" in run.model.accepts:
                    whatif.friend_controls(run, user)
                if "date" in run.model.accepts:
                    whatif.date_control(edit)
                quiet(run.model.remarks.get("history", ""))
            case "versus":
                this_and_not_that(run, user, item, edit, list(items))
            case "beside":
                second_list(run, user, item, edit, top, k, held_out)
    glossary()
    how_it_works(run.model_type)


browse(page)
