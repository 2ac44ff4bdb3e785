"""An item's neighbours as a graph, weighted by attention."""

import streamlit as st

from pages.components import navigation, subject, whatif
from pages.components.evidence import evidence_chart, how_it_works, verdict
from pages.components.navigation import browse
from pages.components.pickers import item_and_listener, run_attending, score_line, start_for
from pages.components.text import notice, page_title
from pages.components.widgets import show
from recsys_core.api.figures import neighbour_graph
from recsys_core.views.evidence import whose_score


def page() -> None:
    page_title("Neighbours", "The linked or similar items that an item's score draws on, and its attention on each.")
    run, kind = run_attending(navigation.SHOWS["neighbours"], "neighbours")
    item, user = item_and_listener(run)
    what_if = whatif.active(run, user)
    start = start_for(user, what_if)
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
