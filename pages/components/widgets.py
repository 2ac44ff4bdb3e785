"""The widgets that Streamlit lacks: rows, words and charts that can be clicked, and the buttons that save them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import streamlit as st

from pages.components import view
from pages.components.text import line, quiet
from recsys_core.paths import APP_ROOT
from recsys_core.views.saving import Format, picture
from recsys_core.views.spec import ATTENTION, FITTED, LOWERS, RAISES, Figure, Spec, faded, shorten
from recsys_core.views.tables import as_csv

_MOST_CHARACTERS = 12_000
_DEEPEST = 0.72
_MARKUP = {
    "rows": '<div class="rows" role="group"></div>',
    "heatmap": '<p class="heatmap" dir="auto"></p>',
    "picks": "<span></span>",
    "map": '<div class="map" role="img" aria-label="A map of the catalogue"></div>',
}
_AS_SVG = {"embedOptions": {"renderer": "svg"}}  # Streamlit would put a large chart on a canvas
_SAVE: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:"}


@dataclass(frozen=True)
class Row:
    id: str
    title: str
    detail: str = ""
    lead: str = ""
    badge: str = ""
    tail: str = ""
    trend: Literal["", "up", "down"] = ""
    struck: bool = False

    def moved(self, rose: int, unmoved: str) -> "Row":
        """With the number of places that it rose by as its tail."""
        if rose > 0:
            return replace(self, tail=f"▲ {rose:,}", trend="up")
        return replace(self, tail=f"▼ {-rose:,}", trend="down") if rose else replace(self, tail=unmoved)


def row_list(
    key: str,
    label: str,
    rows: Sequence[Row],
    on_click: Callable[[str], None],
    height: int | None = None,
    opens: str | None = None,
    chosen: str | None = None,
) -> None:
    """`opens` is the key of the container that shows a clicked row. Where that lies below, a click scrolls to it."""
    sent = [asdict(row) | {"state": "chosen" if row.id == chosen else "struck" if row.struck else ""} for row in rows]
    if sent:
        _mount("rows", key, {"label": label, "rows": sent, "height": height, "opens": opens}, on_click)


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


def plotly_map(key: str, figure: dict[str, Any], of: str, on_click: Callable[[str], None]) -> None:
    """It keeps its zoom for as long as it is `of` the same thing. `st.plotly_chart` starts afresh at every change."""
    _mount("map", key, {**figure, "of": of}, on_click)


def _mount(name: str, key: str, data: dict[str, Any], on_click: Callable[[str], None] | None) -> None:
    def clicked() -> None:
        value = st.session_state[key].get("clicked")
        if on_click and isinstance(value, str):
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


def show(
    name: str, chart: Spec, reading: str, numbers: pd.DataFrame, on_click: Callable[[str], None] | None = None
) -> None:
    """Takes a `Figure`'s fields. `on_click` gets what the chart's table says that a click picks."""
    draw(name, chart, reading, on_click)
    title = " · ".join(f"{what.capitalize()}: {shorten(label, 50)}" for what, label in view.about().items())
    with st.container(horizontal=True, wrap=False):
        quiet(reading)
        with st.popover("Save", key=f"save-{name}", **_SAVE), st.container(horizontal=True):
            for form in get_args(Format):
                file_button(form.upper(), partial(_titled_picture, chart, title, form), f"{name}.{form}")
            download(name, numbers)


def show_pair(figures: Iterable[Figure]) -> None:
    for figure, column in zip(figures, st.columns(2, gap="medium"), strict=False):
        with column:
            show(*figure)


def _titled_picture(chart: Spec, title: str, form: Format) -> bytes:
    return picture(
        chart._replace(spec=chart.spec | {"title": {"text": title, "anchor": "start", "fontSize": 12}}), form
    )


def draw(name: str, chart: Spec, reading: str, on_click: Callable[[str], None] | None = None) -> None:
    """`on_click` gets a mark's `pick`, or what the table has for an axis label."""
    key = f"chart-{name}"
    with st.container(key=f"{'pick' if on_click else 'frame'}{'-wide' if chart.wide else ''}-{key}"):
        spec = {"autosize": FITTED, "usermeta": _AS_SVG, **chart.spec}
        st.vega_lite_chart(chart.data, spec, width="stretch", key=key, alt=reading or None)
        if on_click:
            sides = [side for side in ("row", "column") if f"{side}_pick" in chart.data]
            pairs = (pair for side in sides for pair in zip(chart.data[side], chart.data[f"{side}_pick"], strict=True))
            _mount("picks", f"clicks-{name}", {"labels": list(dict(pairs).items())}, on_click)


def for_excel(numbers: pd.DataFrame) -> bytes:
    return as_csv(numbers).encode("utf-8-sig")


def download(name: str, numbers: pd.DataFrame) -> None:
    file_button("CSV", lambda: for_excel(numbers), f"{name}.csv")


def footnote(text: str, name: str, numbers: pd.DataFrame) -> None:
    """Under a list: how to read it, and its numbers."""
    with st.container(horizontal=True, wrap=False):
        quiet(text)
        download(name, numbers)


def caption(text: str, lead: str, name: str, numbers: pd.DataFrame) -> None:
    """Over a list: what it is, and its numbers."""
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        line(text, lead)
        download(name, numbers)


def file_button(label: str, make: Callable[[], str | bytes], file: str) -> None:
    """The file is made only when it is asked for. Its name gains the run, the user and the item that it is about."""
    stem, _, ending = file.rpartition(".")
    subject = [word for label in view.about().values() for word in re.findall(r"\w+", label[:30])]
    named = f"{'-'.join([stem, *subject])}.{ending}"
    st.download_button(label, make, named, key=f"download-{file}", on_click="ignore", **_SAVE)
