"""Evidence on screen: attention beside effect, a model's maps, the audit's verdicts, and what the terms mean."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from pages.components import view
from pages.components.text import heading, line, notices, quiet
from pages.components.widgets import show, word_heatmap
from recsys_core import Run
from recsys_core.explain.items import ItemWords
from recsys_core.explain.maps import LabelledMap
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import Kind
from recsys_core.views.attention import Places, map_figure
from recsys_core.views.audit import verdicts_on
from recsys_core.views.evidence import TERMS, evidence_figure
from recsys_core.views.html import render

_SHADES = {
    "attention": ("Attention", "Deeper violet is more attention."),
    "effect": ("Effect", "Blue raises the score; orange, dotted, lowers it."),
}


def evidence_chart(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> None:
    if pieces.empty:
        nothing_to_read(kind)
    else:
        show(*evidence_figure(name, kind, pieces, most, effect_on))


def nothing_to_read(kind: Kind) -> None:
    quiet(f"There are no {kind.nouns} here for the model to read.")


def shaded_text(
    key: str, kind: Kind, words: ItemWords, on_click: Callable[[str], None], framed: Sequence[str] = ()
) -> None:
    """An item's text, shaded by the measure that the visitor chooses."""
    shades = {name: label for name, (label, _) in _SHADES.items() if kind.attention or name != "attention"}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="heed-quiet">Shade by</p>', width="content")
        by = view.tabs("shade", shades)
    word_heatmap(key, words.text, words.tokens, by, on_click, framed)
    quiet(f"{_SHADES[by][1]} Pale words are not read. Click a word to remove it, or to put it back.")


def verdict(run: Run, kind: Kind) -> None:
    """What the audit says of each attention on this kind of evidence, and what else a reader must know of it."""
    notices(verdicts_on(run.stored, kind))
    if kind.remark:
        quiet(kind.remark)


def score_line(score: float, before: float, audience: str, user: str | None) -> None:
    whose = "This is for the chosen user." if user else f"This is the mean over {audience}."
    line(whose, f"Score {score:.3f}." if score == before else f"Score {score:.3f} (was {before:.3f}).")


def pick_along(axis: str, ticks: Sequence[str]) -> int | None:
    """A place along an axis, or None for the mean over it."""
    tabs = {"all": f"Mean of {axis}s", **{str(at): f"{axis.capitalize()} {at}" for at in range(1, len(ticks) + 1)}}
    chosen = view.tabs(axis, tabs) if len(ticks) > 1 else "all"
    return None if chosen == "all" else int(chosen) - 1


def draw_maps(
    maps: Sequence[LabelledMap],
    places: Places | None = None,
    columns: int = 1,
    ids: Sequence[str] = (),
    on_click: Callable[[str], None] | None = None,
) -> None:
    """`places` has the axes whose tabs the page has drawn already. `on_click` gets one of the pieces' `ids`."""
    chosen = dict(places or {})
    drawn = [one for one in maps if one.values.size]
    for first in range(0, len(drawn), columns):
        for found, column in zip(drawn[first : first + columns], st.columns(columns, gap="medium"), strict=False):
            with column:
                heading(found.declared.title)
                axes = zip(found.declared.axes[:-1], found.ticks, strict=False)
                with st.container(horizontal=True):
                    chosen |= {axis: pick_along(axis, ticks) for axis, ticks in axes if axis not in chosen}
                show(*map_figure(found, chosen, ids), on_click=on_click)


def glossary() -> None:
    with st.expander("New here? What score, attention, effect and share mean"):
        for term, meaning in TERMS.items():
            line(meaning, term)


def how_it_works(model: Model[Any], on_screen: Kind | None = None) -> None:
    if model.stages:
        with st.expander(f"How {model.title} works"):
            quiet(model.lesson)
            st.html(render("stages", stages=model.stages, on_screen=on_screen))
