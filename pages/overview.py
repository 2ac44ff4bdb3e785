"""The three main jobs, each model with its picture, and the chosen run at a glance."""

import streamlit as st

from pages.components import navigation, runs, subject
from pages.components.evidence import glossary
from pages.components.text import bar_table, heading, line, notice, page_title, quiet, showing_errors
from pages.components.view import writable
from pages.components.widgets import draw, word_heatmap
from recsys_core import Run, WhatIf
from recsys_core.api.reporting import first_findings
from recsys_core.store.library import is_sample
from recsys_core.views.attention import candidates_figure, graph_figure
from recsys_core.views.evidence import pieces_of, strongest_table
from recsys_core.views.runs import caveats


def picture(run: Run, user: str) -> tuple[str, str]:
    """Draw what sets this model apart. Returns the page that has more of it, and the item that it is of."""
    kinds = run.about.attends
    item = run.top_item(user)
    page = navigation.page_for(run, kinds[0]) if len({kind.owner for kind in kinds}) == 1 else None
    match page:
        case "words":
            item = run.item_choices.index[0]
            quiet(f"The words of “{run.title(item)}”. Deeper violet is more attention.")
            words = run.item_words(item, WhatIf(), user)
            word_heatmap("words", words.text, words.tokens, "attention")
        case "friends":
            graph = graph_figure(kinds[0], run.user_name(user), pieces_of(run.explain(user, item), kinds[0]))
            quiet(f"One user among their friends. {graph.reading}")
            draw(*graph[:3])
        case "cross-attention" if maps := run.candidates(kinds[0], user, 5, WhatIf()):
            quiet("Each row is a candidate, with its attention on one user's latest items.")
            draw(*candidates_figure(kinds[0], maps, "attention", {}, newest=7)[:3])
        case _:
            quiet(f"Why user {run.user_name(user)} is offered “{run.title(item)}”.")
            bar_table(strongest_table(run.about.kinds, run.explain(user, item), 3)[0])
    return page or "recommendations", item


def model_card(key: str) -> None:
    run = runs.opened(key)
    heading(run.about.title)
    line(run.about.summary)
    page, item = picture(run, run.first_user)
    shown = subject.of_run(key) | {"user": run.first_user, "item": item, "whatif": None}
    navigation.link(page, f"Try {run.about.title} on the {navigation.PAGES[page][0]} page", **shown)


def findings(run: Run) -> None:
    if warning := caveats(run.stored):
        notice(warning, "warn")
    found = first_findings(run.stored)
    for title, sentence in found.items():
        line(sentence, f"{title}.")
    if not found:
        quiet("There is no report on it yet. One says how accurate it is, what it never shows, and whom it fails.")
    navigation.link("report", "Open the report")


page_title(
    "Why was this recommended?",
    "Attention is the weight that a model gives to a word, a friend or a past item. Heed also removes each one and "
    "measures the effect, so you can see whether the attention tells the truth.",
)
with st.container(horizontal=True, key="jobs"):
    navigation.link("words", "**Browse words**")
    navigation.link("recommendations", "**Inspect a user**")
    if writable():
        navigation.link("train", "**Move a slider**")
        navigation.link("data", "Bring your own data")

by_model: dict[str, str] = {}
for key, run in runs.usable().items():
    if is_sample(run) and not run.model_type.baseline:
        by_model.setdefault(run.model_type.name, key)
samples = list(by_model.values())
st.subheader("Heed's own model, and the three papers that it draws on", anchor=False)
quiet("Each picture is of a model that was trained on a simulated book club.")
for first in range(0, len(samples), 2):
    for key, column in zip(samples[first:], st.columns(2, border=True), strict=False):
        with column, showing_errors():
            model_card(key)
glossary()

st.subheader("The run in the sidebar", anchor=False)
quiet(f"A run is one trained model with its data. Every other page shows “{runs.labels()[runs.current_key()]}”.")
findings(runs.current_run())
