"""Whom a user listens to, and what that does to a score."""

import streamlit as st

from pages.components import navigation, subject, view, whatif
from pages.components.evidence import draw_maps, evidence_chart, how_it_works, verdict
from pages.components.navigation import browse
from pages.components.pickers import pick_item, pick_user, run_attending
from pages.components.receipt import headline
from pages.components.text import notice, page_title
from pages.components.widgets import show
from recsys_core.api.explaining import is_blank
from recsys_core.views.attention import graph_figure
from recsys_core.views.evidence import pieces_of


def page() -> None:
    page_title("Friends", "How much a user listens to each friend, and what that does to one item's score.")
    run, kind = run_attending(navigation.SHOWS["friends"], "friends")
    who, what = st.columns([3, 7], gap="medium")
    with who:
        user = pick_user(run)
    what_if = whatif.active(run, user)
    if is_blank(user, what_if):
        view.put(item=None)
        notice("The model knows nothing of this user yet. Add a friend for them to listen to.")
        whatif.friend_controls(run, user, what_if)
        return
    with what:
        item = pick_item(run, run.item_attending_most(kind, user, what_if))

    receipt = headline(run, user, item, what_if)
    friends = pieces_of(receipt, kind)
    left, right = st.columns(2, gap="medium")
    with left:
        if friends.empty:
            notice("This user listens to nobody, so their score rests on what they took themselves.")
        else:
            graph = graph_figure(kind, run.user_name(user), friends)
            show(*graph._replace(reading=f"{graph.reading} Click a dot to visit them."), on_click=subject.show_user)
    with right:
        if len(friends):
            evidence_chart("friends", kind, friends, 8)
        whatif.friend_controls(run, user, what_if)
    verdict(run, kind)
    draw_maps(run.declared_maps(kind, user, item, what_if), columns=2)
    navigation.link("recommendations", "This user's recommendations")
    how_it_works(run.about, kind)


browse(page)
