"""An item's neighbours as a graph, weighted by attention."""

import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import how_it_works
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import computed, current_run
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import browse_item
from pages.components.widgets.text import notice, page_title, quiet
from recsys_core.explain.items import item_neighbors, second_ring
from recsys_core.plots.graphs import ego_graph

MOST_NODES, OUTER_EACH = 14, 3
AS_NODES = {"item_id": "id", "title": "label"}


def page() -> None:
    page_title("Neighbours", "An item borrows from linked or similar items. Attention decides how much from each.")
    run = current_run(needs="neighbor")
    item = browse_item(run)
    edit = whatif.active_edit(run)
    neighbors = computed(run, item_neighbors, item, edit).rename(columns=AS_NODES)

    left, right = st.columns([7, 5], gap="medium")
    with left:
        if neighbors.empty:
            notice("This item has no neighbours, so its score rests on its own words and users.")
        else:
            ring = neighbors.head(MOST_NODES)
            outer = computed(run, second_ring, tuple(map(run.data.item_number, ring["id"])), OUTER_EACH, edit)
            cut = f" The {len(ring)} most attended of {len(neighbors)} are drawn." if len(ring) < len(neighbors) else ""
            show(
                "neighbour-graph",
                ego_graph(run.data.titles[item], ring, outer.rename(columns=AS_NODES)),
                "The chosen item is in the middle, and a thicker line is more attention. Grey dots are the neighbours' "
                f"own neighbours. Click any dot to walk on.{cut}",
                neighbors,
                on_click=lambda clicked: view.put(item=clicked),
            )
        verdict(run, "neighbor")
        quiet(run.model.remarks.get("neighbor", ""))
    with right:
        if len(neighbors):
            evidence_chart("neighbours", "neighbor", neighbors, 12, "the mean score of the item's users")
        own = computed(run, item_neighbors, item)
        whatif.neighbor_controls(run, item, list(zip(own["item_id"], own["title"], strict=True)))
    if "word" in run.model.attends:
        navigation.link("words", "This item's words", item=run.data.items.index[item])
    how_it_works(run.model_type, "neighbor")


browse(page)
