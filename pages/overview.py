"""The chosen run at a glance: the report's first findings, one live explanation, and the next step."""

from typing import Literal

import streamlit as st

from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import glossary, how_it_works
from pages.components.shell import navigation, runs, subject
from pages.components.shell.access import writable
from pages.components.widgets.clickable import word_heatmap
from pages.components.widgets.text import heading, line, notice, page_title, plain_table, quiet, showing_errors
from recsys_core import WhatIf
from recsys_core.api.browsing import BrowsedRun
from recsys_core.api.figures import pieces_of
from recsys_core.api.reporting import caveats, first_findings
from recsys_core.insight.findings import TITLES
from recsys_core.store.library import is_sample, overview_table


def findings(run: BrowsedRun) -> None:
    heading(f"The whole model: {run.name}")
    if warning := caveats(run.stored):
        notice(warning, "warn")
    found = first_findings(run.stored)
    for name, sentence in found.items():
        line(sentence, f"{TITLES[name]}.")
    if not found:
        quiet("There is no report on it yet. One says how accurate it is, what it never shows, and whom it fails.")
    navigation.link("report", "**Open the report**")


def example(run: BrowsedRun) -> None:
    model, user = run.about, run.first_user
    item = run.top_item(user)
    story, picture = st.columns([4, 5], gap="medium")
    with story:
        heading(f"One recommendation: “{run.title(item)}” for user {run.user_name(user)}")
        if not model.kinds:
            line(model.no_evidence)
            navigation.link("recommendations", "**Open this user's list**", user=user, item=item, whatif=None)
            return
        kind, receipt = (*model.attends, *model.kinds)[0], run.explain(user, item)
        line(receipt.reason)
        if kind == run.text_kind:
            words = run.item_words(item, WhatIf(), user)
            word_heatmap("words", words.text, words.tokens, "attention" if kind.attention else "effect")
        verdict(run, kind.but(remark=""))
        navigation.link("recommendations", "**Open this receipt**", user=user, item=item, whatif=None)
    with picture:
        evidence_chart("example", kind, pieces_of(receipt, kind), 6)
    how_it_works(model, kind)


page_title(
    "Why was this recommended?",
    "Attention is where a model looks. Heed also removes each word, friend or past item and measures the effect, "
    "so you can see whether the attention tells the truth.",
)
run = runs.current_run()
samples = {key: one for key, one in runs.usable().items() if is_sample(one) and not one.model_type.baseline}
if is_sample(run.stored):
    with st.container(horizontal=True, vertical_alignment="center"):
        quiet("This run is a sample, from a simulated book club. Each of its models attends to something else.")
        for key, sample in samples.items():
            look: Literal["primary", "secondary"] = "primary" if key == runs.current_key() else "secondary"
            st.button(sample.model_type.title, type=look, on_click=subject.show_run, args=(key,))
for draw in (example, findings):
    with st.container(border=True), showing_errors():
        draw(run)
glossary()

st.subheader("Next", anchor=False)
with st.container(horizontal=True):
    navigation.link("recommendations", "Inspect a user, and try a what-if")
    navigation.link("audit", "Check the attention")
    if writable():
        navigation.link("train", "Train with sliders")
        navigation.link("data", "Bring your own data")

st.subheader("Runs", anchor=False)
quiet("A run is one trained model with its data. Choose one in the sidebar, and every page shows it.")
plain_table(overview_table(runs.library()))
