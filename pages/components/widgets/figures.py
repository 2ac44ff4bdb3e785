"""Every chart comes with a reading in plain words, its picture and its numbers."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import quiet
from pages.components.widgets.clickable import chart_clicks
from recsys_core.exports.text import as_csv
from recsys_core.plots.saving import Format, picture
from recsys_core.plots.spec import Spec, shorten

_AS_SVG = {"embedOptions": {"renderer": "svg"}}  # Streamlit would put a large chart on a canvas
_SAVE: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:"}


def show(
    name: str, chart: Any, reading: str, numbers: pd.DataFrame, on_click: Callable[[str], None] | None = None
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


def _titled_picture(chart: Any, title: str, form: Format) -> bytes:
    heading = {"text": title, "anchor": "start", "fontSize": 12}
    if isinstance(chart, Spec):
        return picture(chart._replace(spec=chart.spec | {"title": heading}), form)
    return picture(chart.properties(title=heading), form)


def draw(name: str, chart: Any, reading: str, on_click: Callable[[str], None] | None = None) -> None:
    key = f"chart-{name}"
    is_spec = isinstance(chart, Spec)
    with st.container(key=f"{'pick' if on_click else 'frame'}{'-wide' * (is_spec and chart.wide)}-{key}"):
        if is_spec:
            st.vega_lite_chart(
                chart.data, chart.spec | {"usermeta": _AS_SVG}, width="stretch", key=key, alt=reading or None
            )
        else:
            st.altair_chart(chart.properties(usermeta=_AS_SVG), width="stretch", key=key, alt=reading or None)
        if on_click:
            sides = [side for side in ("row", "column") if is_spec and f"{side}_pick" in chart.data]
            pairs = (pair for side in sides for pair in zip(chart.data[side], chart.data[f"{side}_pick"], strict=True))
            chart_clicks(name, dict(pairs), on_click)


def download(name: str, numbers: pd.DataFrame) -> None:
    file_button("CSV", lambda: as_csv(numbers).encode("utf-8-sig"), f"{name}.csv")  # Excel needs the mark


def file_button(label: str, make: Callable[[], str | bytes], file: str) -> None:
    """The file is made only when it is asked for. Its name gains the run, the user and the item that it is about."""
    stem, _, ending = file.rpartition(".")
    subject = [word for label in view.about().values() for word in re.findall(r"\w+", label[:30])]
    named = f"{'-'.join([stem, *subject])}.{ending}"
    st.download_button(label, make, named, key=f"download-{file}", on_click="ignore", **_SAVE)
