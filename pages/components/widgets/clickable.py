"""The widgets that Streamlit lacks: a list of buttons, a text whose words can be clicked, and clickable charts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import streamlit as st

from pages.components.shell.text import quiet
from recsys_core.paths import APP_ROOT
from recsys_core.plots.colours import ATTENTION, LOWERS, RAISES, faded

_MOST_CHARACTERS = 12_000
_DEEPEST = 0.72
_MARKUP = {
    "rows": '<div class="rows" role="group"></div>',
    "heatmap": '<p class="heatmap" dir="auto"></p>',
    "picks": "<span></span>",
    "map": '<div class="map" role="img" aria-label="A map of the catalogue"></div>',
}


@dataclass(frozen=True)
class Row:
    id: str
    title: str
    detail: str = ""
    lead: str = ""
    badge: str = ""
    tail: str = ""
    trend: Literal["", "up", "down"] = ""
    state: Literal["", "chosen", "struck"] = ""


def row_list(
    key: str,
    label: str,
    rows: Sequence[Row],
    on_click: Callable[[str], None],
    height: int | None = None,
    opens: str | None = None,
) -> None:
    """`opens` is the key of the container that shows a clicked row. Where that lies below, a click scrolls to it."""
    data = {"label": label, "rows": [asdict(row) for row in rows], "height": height, "opens": opens}
    _mount("rows", key, data, on_click)


def word_heatmap(
    key: str,
    text: str,
    tokens: pd.DataFrame,
    by: str,
    on_click: Callable[[str], None] | None = None,
    framed: Sequence[str] = (),
) -> None:
    """The original text, with each word that the model reads shaded by a column of its `tokens`."""
    tokens = tokens[tokens["effect"].notna() | tokens["removed"]]
    peak = max(np.nan_to_num(tokens[by].abs().max()), 1e-9)
    words = {}
    for token in tokens.itertuples():
        value = np.nan_to_num(getattr(token, by))
        colour = ATTENTION if by == "attention" else RAISES if value >= 0 else LOWERS
        weight = "" if np.isnan(token.attention) else f"attention {token.attention:.1%}, "
        states = {"removed": token.removed, "lowers": value < 0, "framed": token.spelling in framed}
        words[token.spelling, token.start, token.end] = {
            "colour": faded(colour, _DEEPEST * abs(value) / peak),
            "state": " ".join(state for state, holds in states.items() if holds),
            "tip": "removed" if token.removed else f"{weight}effect {token.effect:+.3f}",
        }
    _text(key, text, words, on_click)


def shaded_words(key: str, text: str, attention: pd.Series, peak: float) -> None:
    """`attention` is by each word's spelling, start and end. `peak` gets the deepest shade."""
    words = {
        word: {
            "colour": faded(ATTENTION, _DEEPEST * min(weight / peak, 1)),
            "state": "",
            "tip": f"attention {weight:.1%}",
        }
        for word, weight in attention.items()
    }
    _text(key, text, words, None)


def _text(key: str, text: str, words: Mapping[Any, dict[str, str]], on_click: Callable[[str], None] | None) -> None:
    spans = list[dict[str, str]]()
    done = 0
    for (spelling, start, end), look in words.items():
        if end <= _MOST_CHARACTERS:
            spans += [{"text": text[done:start]}, {"text": text[start:end], "term": spelling, **look}]
            done = end
    spans.append({"text": text[done:_MOST_CHARACTERS]})
    _mount("heatmap", key, {"spans": spans, "clickable": on_click is not None}, on_click)
    if len(text) > _MOST_CHARACTERS:
        quiet(f"The first {_MOST_CHARACTERS:,} of {len(text):,} characters are shown.")


def chart_clicks(key: str, labels: Mapping[str, str], on_click: Callable[[str], None]) -> None:
    """In a chart's container. `on_click` gets a mark's `pick`, or what `labels` has for an axis label."""
    _mount("picks", f"clicks-{key}", {"labels": list(labels.items())}, on_click)


def plotly_map(key: str, figure: dict[str, Any], of: str, on_click: Callable[[str], None]) -> None:
    """It keeps its zoom for as long as it is `of` the same thing. `st.plotly_chart` starts afresh at every change."""
    _mount("map", key, {**figure, "of": of}, on_click)


def _mount(name: str, key: str, data: dict[str, Any], on_click: Callable[[str], None] | None) -> None:
    def clicked() -> None:
        if on_click and isinstance(value := st.session_state[key].get("clicked"), str):
            on_click(value)

    component = st.components.v2.component(
        f"heed_{name}",
        html=_MARKUP[name],
        css=_asset(f"{name}.css"),
        js=_asset(f"{name}.js"),
        isolate_styles=name != "map",
    )
    component(key=key, data=data, on_clicked_change=clicked)


@cache
def _asset(name: str) -> str:
    return (APP_ROOT / "assets" / name).read_text(encoding="utf-8")
