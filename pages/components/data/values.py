"""Columns that may tell a like from a return or a mere look: each value with its count, for the visitor to tick."""

import streamlit as st

from pages.components.data.choices import Choices, bound
from pages.components.text import line, quiet
from recsys_core.data.notes import counted
from recsys_core.ingest.parse.row_filters import rules_for

Counts = dict[str | None, int]
_MEANINGS = {"dislike": "Returned or disliked", "keep": "Leave out"}
_NAMES = {"": "(empty)", None: "(any value)"}


def tick_values(choices: Choices, columns: dict[str, Counts]) -> dict[str, list[str]]:
    """The tests for `dislike` and `keep` that the ticks stand for."""
    tests: dict[str, list[str]] = {option: [] for option in _MEANINGS}
    ticks = choices.events.setdefault("ticks", {})
    for header, counts in columns.items():
        with st.container(border=True):
            line("Heed cannot know what these values mean. A row is a like unless you tick its value.", f"{header}.")
            for value, rows in counts.items():
                name, count, *boxes = st.columns([3, 2, 3, 3], vertical_alignment="center")
                with name:
                    line(_NAMES.get(value) or str(value))
                with count:
                    quiet(counted(rows, "row"))
                for box, (option, label) in zip(boxes, _MEANINGS.items(), strict=True):
                    box.checkbox(label, **bound(ticks, repr((header, value, option)), False, "tick"))
        for option, found in tests.items():
            ticked = [value for value in counts if ticks.get(repr((header, value, option)))]
            found += rules_for(header, ticked, passing=option == "dislike")
    return tests
