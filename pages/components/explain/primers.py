"""For someone new to all this: the three measures, and how each model works."""

from html import escape
from typing import Any

import streamlit as st

from pages.components.widgets.text import line, quiet
from recsys_core.explain.receipts import FLAGS
from recsys_core.models.base.contract import Model
from recsys_core.models.base.edits import Kind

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


def how_it_works(kind: type[Model[Any]], on_screen: Kind | None = None) -> None:
    """The model's stages from left to right. Its attention is marked, and above all the one on screen."""
    if not kind.stages:
        return

    def box(text: str, attends: Kind | None) -> str:
        here = attends is not None and attends == on_screen
        mark = "The attention on this page" if here else "Attention" if attends else ""
        return f'<p class="{"here" if here else "attends" if attends else ""}"><b>{mark}</b>{escape(text)}</p>'

    columns = ("".join(box(*step) for step in stage) for stage in kind.stages)
    with st.expander(f"How {kind.title} works"):
        quiet(kind.lesson)
        st.html(f'<ol class="heed-flow">{"".join(f"<li>{column}</li>" for column in columns)}</ol>')
