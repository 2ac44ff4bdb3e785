"""An item's neighbours as a graph, weighted by attention."""

import streamlit as st

from pages.components import navigation, subject, whatif
from pages.components.evidence import evidence_chart, how_it_works, score_line, verdict
from pages.components.navigation import browse
from pages.components.pickers import pick_item_and_user, run_attending
from pages.components.text import notice, page_title
from pages.components.widgets import show
from recsys_core.api.explaining import NEW_USER, starting_point
from recsys_core.api.figures import neighbour_graph
from recsys_core.views.evidence import whose_score


def page() -> None:
    page_title("Neighbours", "The linked or similar items that an item's score draws on, and its attention on each.")
    run, kind = run_attending(navigation.SHOWS["neighbours"], "neighbours")
    item, user = pick_item_and_user(run)
    what_if = whatif.active(run, user)
    start = starting_point(user, what_if, new=NEW_USER)
    neighbors = run.neighbors(item, what_if, user)
    score, audience = run.item_score(item, what_if, user)
    score_line(score, run.item_score(item, start, user)[0], audience, user)

    left, right = st.columns(2, gap="medium")
    with left:
        if neighbors.empty:
            notice("This item has no neighbours, so its score rests on its own words and users.")
        else:
            graph = neighbour_graph(run, kind, item, neighbors, what_if)
            show(*graph._replace(reading=f"{graph.reading} Click any dot to walk on."), on_click=subject.show_item)
    with right:
        if len(neighbors):
            evidence_chart("neighbours", kind, neighbors, 12, whose_score(audience, user))
        whatif.piece_controls(kind, item, run.neighbors(item, start, user))
    verdict(run, kind)
    if run.attended(*navigation.SHOWS["words"]):
        navigation.link("words", "This item's words", item=item)
    how_it_works(run.about, kind)


browse(page)
