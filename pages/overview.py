"""What Heed is: a live explanation from each model, the runs, and the next step."""

import streamlit as st

from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import glossary, how_it_works
from pages.components.explain.receipt import pieces_of
from pages.components.shell import navigation, runs
from pages.components.widgets.clickable import word_heatmap
from pages.components.widgets.text import heading, line, page_title, plain_table, quiet
from recsys_core.store.library import is_sample, overview_table


def example(key: str) -> None:
    run = runs.opened(key)
    model, user = run.about, run.first_user
    kind, receipt = model.attends[0], run.explain(user, run.top_item(user))
    card = st.container(border=True)
    story, picture = card.columns([4, 5], gap="medium")
    with story:
        heading(f"{model.title}: {model.summary[0].lower()}{model.summary[1:]}")
        line(receipt.reason, f"Its top book for {user} is {receipt.title}.")
        if kind == run.text_kind:
            word_heatmap(f"words-{key}", run.words_for(user, receipt.item_id))
        verdict(run, kind.but(remark=""))
        navigation.link(
            "recommendations", "**Open this receipt**", run=key, user=user, item=receipt.item_id, whatif=None
        )
    with picture:
        evidence_chart(f"example-{key}", kind, pieces_of(receipt, kind), 6)
    with card:
        how_it_works(model, kind)


page_title(
    "Why was this recommended?",
    "Attention is where a model looks. Heed also removes each word, friend or past item and measures the effect, "
    "so you can see whether the attention tells the truth. These examples are live, from a simulated book club.",
)
glossary()
for key, run in runs.usable().items():
    if is_sample(run) and not run.model_type.baseline:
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
