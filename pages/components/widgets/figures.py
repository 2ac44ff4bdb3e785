"""Every chart comes with a reading in plain words, and its numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.components.widgets.clickable import svg_button
from pages.components.widgets.text import quiet
from recsys_core.exports.text import as_csv
from recsys_core.plots.findings import PICKED
from recsys_core.plots.spec import Spec

_AS_SVG = {"embedOptions": {"renderer": "svg"}}  # Streamlit would put a large chart on a canvas
_PLOTLY = {
    "displaylogo": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg"},
}


def show(
    name: str, chart: Any, reading: str, numbers: pd.DataFrame, on_click: Callable[[str], None] | None = None
) -> None:
    """A `Spec` or an Altair chart, or a Plotly figure. `on_click` gets a point's `label`, or its `customdata`."""
    key = f"chart-{name}"
    frame = f"{'wide' if isinstance(chart, Spec) and chart.wide else 'frame'}-{name}"
    box = st.container(key=frame)
    if isinstance(chart, Spec):
        box.vega_lite_chart(chart.data, chart.spec | {"usermeta": _AS_SVG}, width="stretch", key=key, alt=reading)
    elif not isinstance(chart, go.Figure) or on_click is None:
        picking = {"on_select": partial(_picked, key, on_click)} if on_click else {}
        box.altair_chart(chart.properties(usermeta=_AS_SVG), width="stretch", key=key, alt=reading, **picking)  # type: ignore[call-overload]
    else:
        with box:
            _clickable(key, chart, reading, on_click)
    with st.container(horizontal=True, wrap=False):
        quiet(reading)
        svg_button(frame, f"{name}.svg")
        download(name, numbers)


def _picked(key: str, on_click: Callable[[str], None]) -> None:
    for point in st.session_state[key].selection.get(PICKED, ()):
        on_click(str(point["label"]))


def _clickable(name: str, chart: go.Figure, reading: str, on_click: Callable[[str], None]) -> None:
    # A fresh key after each click, or the old selection would dim the next picture.
    key = f"{name}-{st.session_state.get('_clicks', 0)}"

    def clicked() -> None:
        st.session_state["_clicks"] = st.session_state.get("_clicks", 0) + 1
        for point in st.session_state[key].selection.points:
            if point.get("customdata"):
                on_click(point["customdata"][0])

    chart.update_traces(textfont_color="#c4cbd4" if st.context.theme.type == "dark" else "#4a5361")
    st.plotly_chart(chart, key=key, config=_PLOTLY, on_select=clicked, selection_mode="points", alt=reading)


def download(name: str, numbers: pd.DataFrame) -> None:
    st.download_button(
        "CSV",
        lambda: as_csv(numbers).encode("utf-8-sig"),  # with the mark, Excel reads it as UTF-8
        f"{name}.csv",
        "text/csv",
        key=f"download-{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
