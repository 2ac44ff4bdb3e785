"""Which past items each candidate attends to, and how the past items attend to one another."""

import numpy as np
import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import verdict
from pages.components.explain.maps import MOST_NEWEST, Picks, draw_maps, pick_along, picked
from pages.components.explain.primers import how_it_works
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import run_attending
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import pick_user
from pages.components.widgets.text import notice, page_title, quiet
from recsys_core.plots.heatmaps import as_numbers, heatmap

READINGS = {
    "attention": "Each row sums to 100%: where that candidate looks in the history.",
    "share": (
        "Each row's shares add up to what the history gives that candidate's score. Blue raises "
        "it, and orange lowers it."
    ),
    "effect": "How far each candidate's score falls without that past item. Blue raises it, and orange lowers it.",
}


def page() -> None:
    page_title(
        "Cross-attention",
        "Each candidate looks back over the user's history. Rows are candidates, and columns past items.",
    )
    run, kind = run_attending(navigation.SHOWS["cross-attention"], "past items")
    who, when, how_many = st.columns([4, 3, 3], gap="medium")
    with who:
        user = pick_user(run, offer_new=True)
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

    picks: Picks = {}
    with st.container(horizontal=True):
        measure = view.tabs("measure", {name: name.capitalize() for name in maps.measures})
        values = maps.measures[measure]
        for finer in maps.finer if measure == "attention" else ():
            pick_along(axis := finer.declared.axes[0], finer.ticks[0], picks)
            values = values if picks[axis] is None else picked(finer.values, picks[axis])
    recent, older = slice(None, -MOST_NEWEST - 1, -1), len(maps.pieces) - MOST_NEWEST
    drawn, columns = values[:, recent], maps.pieces[recent]
    if older > 0:
        drawn, columns = np.column_stack([drawn, np.nansum(values[:, :older], 1)]), [*columns, f"{older} older, summed"]
    show(
        "cross-attention",
        heatmap(drawn, maps.candidates, columns, measure),
        f"{READINGS[measure]} The newest past item is on the left.",
        as_numbers(values, maps.candidates, maps.pieces, ("candidate", kind.noun, measure)),
    )
    verdict(run, kind)
    draw_maps(maps.others, picks)
    navigation.link("recommendations", "This user's recommendations")
    how_it_works(run.about, kind)


browse(page)
