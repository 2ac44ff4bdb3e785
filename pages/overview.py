"""What Heed is: a live explanation from each model, the runs, and the next step."""

import streamlit as st

from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import glossary, how_it_works
from pages.components.shell import navigation, runs
from pages.components.widgets.clickable import word_heatmap
from pages.components.widgets.text import heading, line, page_title, plain_table, quiet
from recsys_core.explain import lists, receipts
from recsys_core.explain.choices import first_user
from recsys_core.explain.items import item_words
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.store.library import is_sample, overview_table


def example(key: str) -> None:
    run = runs.opened(key)
    kind, user_id = run.model.attends[0], runs.computed(run, first_user)
    user = run.data.user_number(user_id)
    item = run.data.item_number(runs.computed(run, lists.recommend, user, 1)["item_id"].iloc[0])
    receipt = runs.computed(run, receipts.explain, user, item)
    card = st.container(border=True)
    story, picture = card.columns([4, 5], gap="medium")
    with story:
        heading(f"{run.model_type.title}: {run.model_type.summary[0].lower()}{run.model_type.summary[1:]}")
        line(receipt.reason, f"Its top book for {user_id} is {receipt.title}.")
        if kind == "word":
            word_heatmap(f"words-{key}", runs.computed(run, item_words, item, NO_EDIT, user))
        verdict(run, kind)
        navigation.link(
            "recommendations", "**Open this receipt**", run=key, user=user_id, item=receipt.item_id, whatif=None
        )
    with picture:
        evidence_chart(f"example-{key}", kind, receipt.evidence[receipt.evidence["kind"] == kind], 6)
    with card:
        how_it_works(run.model_type, kind)


page_title(
    "Why was this recommended?",
    "Attention is where a model looks. Heed also removes each word, friend or past item and measures the effect, "
    "so you can see whether the attention tells the truth. These examples are live, from a simulated book club.",
)
glossary()
for key, run in runs.usable().items():
    if is_sample(run) and run.model_type.can_attend:
        example(key)

st.subheader("Next", anchor=False)
with st.container(horizontal=True):
    navigation.link("recommendations", "Inspect a user, and try a what-if")
    navigation.link("audit", "Check the attention")
    navigation.link("train", "Train with sliders")
    navigation.link("data", "Bring your own data")

st.subheader("Runs", anchor=False)
quiet("A run is one trained model with its data. Choose one in the sidebar, and every page shows it.")
plain_table(overview_table(runs.library()))
