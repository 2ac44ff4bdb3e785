"""Text that may hold a user's words. Most of Streamlit renders Markdown, which these never do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape

import pandas as pd
import streamlit as st

from pages.components.wording import as_control
from recsys_core import HeedError
from recsys_core.views.audit import Notice, Tone
from recsys_core.views.html import render


def heading(text: str) -> None:
    st.html(f'<p class="heed-heading" role="heading" aria-level="2" dir="auto">{escape(text)}</p>')


def line(text: str, lead: str = "") -> None:
    st.html(f'<p class="heed-text"><b>{escape(lead)}</b> {escape(text)}</p>')


def finding(sentence: str) -> None:
    st.html(f'<p class="heed-finding">{escape(sentence)}</p>')


def quiet(text: str) -> None:
    st.html(f'<p class="heed-quiet">{escape(text)}</p>')


def notice(text: str, tone: Tone = "info", lead: str = "") -> None:
    st.html(f'<p class="heed-notice {tone}" role="status"><b>{escape(lead)}</b> {escape(text)}</p>')


def notices(each: Iterable[Notice]) -> None:
    for one in each:
        notice(*one)


def command(text: str) -> None:
    st.code(text, "bash", wrap_lines=True)


def plain_table(rows: pd.DataFrame) -> None:
    """A small table that wraps its text, where `st.dataframe` would cut it off."""
    st.html(render("table", rows=rows))


def bar_table(rows: pd.DataFrame, peak: float | None = None) -> None:
    """Each number has a bar, which is full at `peak`, or else at its column's largest."""
    st.html(render("bars", rows=rows, peak=peak))


@contextmanager
def showing_errors() -> Iterator[None]:
    """A fragment runs without `app.main` around it, so it needs this too."""
    try:
        yield
    except HeedError as error:
        notice(error.worded(as_control), "bad")


def page_title(title: str, purpose: str) -> None:
    st.title(title, anchor=False)
    quiet(purpose)
