"""Whom a user listens to: lastingly, and slice by slice."""

import pandas as pd
import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import how_it_works
from pages.components.explain.receipt import parts_chart
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import computed, current_run
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import item_in_url, pick_item, pick_user
from pages.components.widgets.text import notice, page_title, quiet
from recsys_core.explain import lists, receipts
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.graphs import ego_graph
from recsys_core.plots.heatmaps import as_numbers, heatmap
from recsys_core.plots.shortening import leading, strongest

MOST_FRIENDS = 16


def page() -> None:
    page_title("Friends", "How much a user listens to each friend, and what that does to one item's score.")
    run = current_run(needs="friend")
    who, what = st.columns([3, 7], gap="medium")
    with who:
        user = pick_user(run, offer_new=True)
    edit = whatif.active_edit(run, user)
    with what:
        item = item_in_url(run, computed(run, lists.top_item, user, edit))
        pick_item(run, item)

    receipt = computed(run, receipts.explain, user, item, edit)
    friends = receipt.evidence[receipt.evidence["kind"] == "friend"]
    found = computed(run, receipts.evidence_of, "friend", user, item, edit)
    shown = leading(friends["attention"].to_numpy(), MOST_FRIENDS)
    cut = f" The {len(shown)} most attended of {len(friends):,} are drawn." if len(shown) < len(friends) else ""

    left, right = st.columns(2, gap="medium")
    with left:
        if friends.empty:
            notice(
                "This user listens to nobody, so their score rests on their own taste and history. Add a friend below."
            )
        else:
            show(
                "ego-graph",
                ego_graph(
                    receipt.user_id or "A new user", friends.iloc[shown].sort_values("attention", ascending=False)
                ),
                f"The user is in the middle, and a thicker line is more attention. Click a friend to visit them.{cut}",
                friends[["id", "attention"]],
                on_click=lambda friend: view.put(user=friend, item=None, whatif=None),
            )
    with right:
        parts_chart(run, receipt.parts.rename(columns={"name": "label"}))
        if len(friends):
            evidence_chart("friends", "friend", friends, 8)
    verdict(run, "friend")
    quiet(run.model.remarks.get("friend", ""))

    left, right = st.columns(2, gap="medium")
    if len(friends) and "slice" in found.maps:
        with left:
            st.subheader("Friends over time", anchor=False)
            by_slice, slices = found.maps["slice"].T, list(found.labels["slice"])
            show(
                "friends-by-time",
                heatmap(by_slice[shown], list(friends["label"].iloc[shown]), slices),
                "Dynamic attention in each slice of time. The last column is computed, but has "
                f"not acted on any score.{cut}",
                as_numbers(by_slice, list(friends["label"]), slices, ("friend", "slice", "attention")),
            )
    with right:
        if len(friends) and "dynamic" in found.maps and found.share is not None:
            st.subheader("Static beside dynamic", anchor=False)
            both = pd.DataFrame(
                {
                    "label": friends["label"],
                    "static": friends["attention"],
                    "dynamic": found.maps["dynamic"].astype(float),
                }
            )
            chart = columns_chart(
                strongest(both, ["static", "dynamic"], 8), {"static": "Static", "dynamic": "Dynamic"}, {}
            )
            show("static-dynamic", chart, "Lasting attention, beside that of the latest slice that has acted.", both)
        st.subheader("What if", anchor=False)
        whatif.friend_controls(run, user)
    navigation.link("recommendations", "This user's recommendations")
    how_it_works(run.model_type, "friend")


browse(page)
