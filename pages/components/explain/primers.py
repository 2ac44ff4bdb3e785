"""For someone new to all this: the measures, and how each model works."""

from typing import Any

import streamlit as st

from pages.components.shell.text import line, quiet
from recsys_core.explain.receipts import FLAGS
from recsys_core.exports.html import render
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import Kind

_TERMS = {
    "Score.": "The model's number for one user and one item. Lists are sorted by it. Only its order matters, so it can "
    "be negative.",
    "Attention.": "How the model divides 100% among words, neighbours, friends or past items before it blends them. "
    "It shows where the model looks, which need not be what moves the score.",
    "Effect.": "The score minus the score without that one piece, measured by running the model again. Plus means "
    "that the piece raises the score. It is a fact about the model, not about the person.",
    "Share.": "A piece's own term in the sum that makes the score. Only some models have them.",
    "⚑": f"Attention and effect disagree: {'; or '.join(FLAGS.values())}.",
}


def glossary() -> None:
    with st.expander("New here? What score, attention, effect and share mean"):
        for term, meaning in _TERMS.items():
            line(meaning, term)


def how_it_works(model: Model[Any], on_screen: Kind | None = None) -> None:
    if model.stages:
        with st.expander(f"How {model.title} works"):
            quiet(model.lesson)
            st.html(render("stages", stages=model.stages, on_screen=on_screen))
