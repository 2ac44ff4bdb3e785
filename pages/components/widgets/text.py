"""Text that may hold a user's words. Most of Streamlit renders Markdown, which these never do."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Literal

import pandas as pd
import streamlit as st

from recsys_core import HeedError

Tone = Literal["info", "good", "warn", "bad"]


def heading(text: str) -> None:
    st.html(f'<p class="heed-heading" role="heading" aria-level="2" dir="auto">{escape(text)}</p>')


def line(text: str, lead: str = "") -> None:
    st.html(f'<p class="heed-text"><b>{escape(lead)}</b> {escape(text)}</p>')


def quiet(text: str) -> None:
    st.html(f'<p class="heed-quiet">{escape(text)}</p>')


def notice(text: str, tone: Tone = "info", lead: str = "") -> None:
    st.html(f'<p class="heed-notice {tone}" role="status"><b>{escape(lead)}</b> {escape(text)}</p>')


def plain_table(rows: pd.DataFrame) -> None:
    """A small table that wraps its text, where `st.dataframe` would cut it off."""

    def cell(value: object) -> str:
        if isinstance(value, float | int):
            return (
                f'<td class="number">{"" if pd.isna(value) else f"{value:.4f}" if isinstance(value, float) else value}'
            )
        return f'<td dir="auto">{escape(str(value or ""))}'

    head = "".join(f"<th>{escape(name)}" for name in rows)
    body = "".join(f"<tr>{''.join(map(cell, row))}" for row in rows.itertuples(index=False))
    st.html(f'<div class="heed-table" tabindex="0"><table><tr>{head}{body}</table></div>')


@contextmanager
def showing_errors() -> Iterator[None]:
    """A fragment runs without `app.main` around it, so it needs this too."""
    try:
        yield
    except HeedError as error:
        notice(str(error), "bad")


def page_title(title: str, purpose: str) -> None:
    st.title(title, anchor=False)
    quiet(purpose)
