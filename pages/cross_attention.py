"""Which past items each candidate attends to, and how the past items attend to one another."""

import numpy as np
import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import verdict
from pages.components.explain.primers import how_it_works
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import computed, current_run
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import pick_user
from pages.components.widgets.text import notice, page_title, quiet
from recsys_core.explain.candidates import candidate_maps
from recsys_core.plots.heatmaps import as_numbers, heatmap

MOST_PAST = 30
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
    run = current_run(needs="history")
    who, when, how_many = st.columns([4, 3, 3], gap="medium")
    with who:
        user = pick_user(run, offer_new=True)
    with how_many:
        k = view.slider("Candidates", "k", 1, 30, 10)
    edit = whatif.active_edit(run, user)
    with when:
        if "date" in run.model.accepts:
            whatif.date_control(edit)
        else:
            quiet("This run does not read dates.")

    maps = computed(run, candidate_maps, user, k, edit)
    if maps is None:
        notice("There is no history to attend to, or nothing left to recommend. Add items on the Recommendations page.")
        view.stop()

    blocks, heads = len(maps.self_attention), len(maps.attention)
    with st.container(horizontal=True):
        measure = view.tabs(
            "measure", {name: name.capitalize() for name in READINGS if getattr(maps, name) is not None}
        )
        head = "all"
        if heads > 1:
            head = view.tabs(
                "head", {"all": "Mean of heads", **{str(one): f"Head {one}" for one in range(1, heads + 1)}}
            )
    of_heads = slice(None) if head == "all" else slice(int(head) - 1, int(head))
    values = maps.attention[of_heads].mean(0) if measure == "attention" else getattr(maps, measure)
    recent, older = slice(None, -MOST_PAST - 1, -1), len(maps.past) - MOST_PAST
    drawn, columns = values[:, recent], maps.past[recent]
    if older > 0:
        drawn, columns = np.column_stack([drawn, values[:, :older].sum(1)]), [*columns, f"{older} older, summed"]
    show(
        "cross-attention",
        heatmap(drawn, maps.candidates, columns, measure),
        f"{READINGS[measure]} The newest past item is on the left.",
        as_numbers(values, maps.candidates, maps.past, ("candidate", "past item", measure)),
    )
    verdict(run, "history")
    quiet(run.model.remarks.get("history", ""))

    if blocks:
        st.subheader("Self-attention", anchor=False)
        block = view.tabs("block", {str(one): f"Block {one}" for one in range(1, blocks + 1)}) if blocks > 1 else "1"
        mixing = maps.self_attention[int(block) - 1, of_heads].mean(0)
        mixing = np.where(np.tri(len(mixing), dtype=bool), mixing, np.nan)
        cut = f" The newest {MOST_PAST} of {len(maps.past)} are drawn." if older > 0 else ""
        show(
            "self-attention",
            heatmap(mixing[recent, recent], maps.past[recent], maps.past[recent]),
            f"Before any candidate looks, each past item (a row) mixes in itself and the older ones.{cut}",
            as_numbers(mixing, maps.past, maps.past, ("past item", "attends to", "attention")).dropna(),
        )
    navigation.link("recommendations", "This user's recommendations")
    how_it_works(run.model_type, "history")


browse(page)
