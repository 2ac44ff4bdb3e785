"""Whom a user listens to: lastingly, and slice by slice."""

import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.maps import MOST_ATTENDED, draw_maps
from pages.components.explain.primers import how_it_works
from pages.components.explain.receipt import parts_chart, pieces_of
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import run_attending
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import item_in_url, pick_item, pick_user
from pages.components.widgets.text import notice, page_title
from recsys_core.plots.graphs import ego_graph
from recsys_core.plots.shortening import leading


def page() -> None:
    page_title("Friends", "How much a user listens to each friend, and what that does to one item's score.")
    run, kind = run_attending(navigation.SHOWS["friends"], "friends")
    who, what = st.columns([3, 7], gap="medium")
    with who:
        user = pick_user(run, offer_new=True)
    what_if = whatif.active(run, user)
    with what:
        item = item_in_url(run, run.top_item(user, what_if))
        pick_item(run, item)

    receipt = run.explain(user, item, what_if=what_if)
    friends = pieces_of(receipt, kind)
    shown = leading(friends["attention"].to_numpy(), MOST_ATTENDED)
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
                ego_graph(run.user_name(user), friends.iloc[shown].sort_values("attention", ascending=False)),
                f"The user is in the middle, and a thicker line is more attention. Click a friend to visit them.{cut}",
                friends[["id", "attention"]],
                on_click=lambda friend: view.put(user=friend, item=None, whatif=None),
            )
    with right:
        parts_chart(run, receipt.parts.rename(columns={"name": "label"}))
        if len(friends):
            evidence_chart("friends", kind, friends, 8)
    verdict(run, kind)
    draw_maps(run.maps(kind, user, item, what_if), columns=2)
    st.subheader("What if", anchor=False)
    whatif.friend_controls(run, user)
    navigation.link("recommendations", "This user's recommendations")
    how_it_works(run.about, kind)


browse(page)
