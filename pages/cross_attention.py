"""Which past items each candidate attends to, and how the past items attend to one another."""

import streamlit as st

from pages.components import navigation, view, whatif
from pages.components.evidence import draw_maps, how_it_works, pick_along, verdict
from pages.components.navigation import browse
from pages.components.pickers import pick_user, run_attending
from pages.components.text import notice, page_title, quiet
from pages.components.widgets import show
from recsys_core.views.attention import candidates_figure


def open_receipt(item: str) -> None:
    navigation.later("recommendations", item=item)


def page() -> None:
    purpose = "Each candidate looks back over the user's history. Rows are candidates, and columns past items."
    page_title("Cross-attention", purpose)
    run, kind = run_attending(navigation.SHOWS["cross-attention"], "past items")
    who, when, how_many = st.columns([4, 3, 3], gap="medium")
    with who:
        user = pick_user(run)
    with how_many:
        k = view.slider("Candidates", "k", 1, 30, 10)
    what_if = whatif.active(run, user)
    with when:
        if "date" in run.about.additions:
            whatif.date_control(what_if)
        else:
            quiet("This run does not read dates.")

    maps = run.candidates(kind, user, k, what_if)
    if maps is None:
        notice("There is no history to attend to, or nothing left to recommend. Add items on the Recommendations page.")
        view.stop()

    with st.container(horizontal=True):
        measure = view.tabs("measure", {name: name.capitalize() for name in maps.measures})
        split = {one.declared.axes[0]: one.ticks[0] for one in maps.finer if measure == "attention"}
        places = {axis: pick_along(axis, ticks) for axis, ticks in split.items()}
    figure = candidates_figure(kind, maps, measure, places)
    clicks = "Click a cell for its candidate's receipt, or a name for that item's."
    show(*figure._replace(reading=f"{figure.reading} {clicks}"), on_click=open_receipt)
    verdict(run, kind)
    draw_maps(maps.others, places, ids=maps.piece_ids, on_click=open_receipt)
    navigation.link("recommendations", "This user's recommendations")
    how_it_works(run.about, kind)


browse(page)
