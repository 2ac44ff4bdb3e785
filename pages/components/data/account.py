"""What became of each file, column and row, and one click for each thing that could be read better."""

import pandas as pd
import streamlit as st

from pages.components.data.choices import Choices
from pages.components.text import line, notice, plain_table
from pages.components.wording import ROLES, TABLES, as_control
from recsys_core.data.dataset import Report
from recsys_core.data.notes import Note


def advice(report: Report, choices: Choices) -> None:
    """The warnings that offer a way out. A button's label is Markdown, so it never holds the user's words."""
    for number, note in enumerate(filter(_buttons, report.notes)):
        notice(note.worded(as_control), "warn")
        with st.container(horizontal=True):
            for option, label in _buttons(note).items():
                arguments = (choices, option, note.offers[option])
                st.button(label, key=f"offer-{number}-{option}", on_click=_accept, args=arguments)


def remarks(report: Report) -> None:
    if not report.notes:
        line("Every row was read as it stands.")
    if plain := [note for note in report.notes if not _buttons(note) and "dislike" not in note.options]:
        line("", "Dropped, merged or worth knowing.")
        for note in plain:
            notice(note.worded(as_control))


def files(report: Report) -> None:
    rows = [
        (file.name, TABLES.get(file.table, "Not read"), f"{file.rows:,}" if file.table else "", file.used, file.unused)
        for file in report.files
    ]
    plain_table(pd.DataFrame(rows, columns=["File", "Read as", "Rows", "Columns used", "Not used"]))


def _buttons(note: Note) -> dict[str, str]:
    labels: dict[str, str] = {}
    for option, value in note.offers.items():
        match option:
            case "keep":
                labels[option] = "Apply this filter"
            case "column":
                labels[option] = f"Use it as “{ROLES[value.partition('=')[0].rpartition('.')[2]]}”"
            case "encoding":
                labels[option] = f"Read it as {value.rpartition('=')[2]}"
    return labels


def _accept(choices: Choices, option: str, value: str) -> None:
    file, _, setting = value.rpartition("=")
    match option:
        case "keep":
            choices.events["keep"] = list(dict.fromkeys([*choices.events.get("keep", []), value]))
        case "column":
            choices.choose_column(*value.split("=", 1))
        case "encoding":
            choices.encodings[file] = setting
