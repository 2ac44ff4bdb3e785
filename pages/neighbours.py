"""An item's neighbours as a graph, weighted by attention."""

import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import how_it_works
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import run_attending
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import browse_item
from pages.components.widgets.text import notice, page_title
from recsys_core.plots.graphs import ego_graph

MOST_NODES, OUTER_EACH = 14, 3


def page() -> None:
    page_title("Neighbours", "An item borrows from linked or similar items. Attention decides how much from each.")
    run, kind = run_attending(navigation.SHOWS["neighbours"], "neighbours")
    item = browse_item(run)
    what_if = whatif.active(run)
    neighbors = run.neighbors(item, what_if)

    left, right = st.columns([7, 5], gap="medium")
    with left:
        if neighbors.empty:
            notice("This item has no neighbours, so its score rests on its own words and users.")
        else:
            ring = neighbors.head(MOST_NODES)
            outer = run.second_ring(tuple(ring["id"]), OUTER_EACH, what_if)
            cut = f" The {len(ring)} most attended of {len(neighbors)} are drawn." if len(ring) < len(neighbors) else ""
            show(
                "neighbour-graph",
                ego_graph(run.title(item), ring, outer),
                "The chosen item is in the middle, and a thicker line is more attention. Grey dots are the neighbours' "
                f"own neighbours. Click any dot to walk on.{cut}",
                neighbors,
                on_click=lambda clicked: view.put(item=clicked),
            )
        verdict(run, kind)
    with right:
        if len(neighbors):
            evidence_chart("neighbours", kind, neighbors, 12, "the mean score of the item's users")
        whatif.piece_controls(kind, item, run.neighbors(item))
    if run.attended(*navigation.SHOWS["words"]):
        navigation.link("words", "This item's words", item=item)
    how_it_works(run.about, kind)


browse(page)
