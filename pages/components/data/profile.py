"""The Data page's fourth step: filters and split, what they leave, and what became of each file, column and row."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import streamlit as st

from pages.components.data.choices import Choices, bound
from pages.components.text import line, notice, plain_table, quiet
from pages.components.widgets import show
from pages.components.wording import CONTROLS, ROLES, SPLITS, TABLES, as_control
from recsys_core import HeedError
from recsys_core.data import profile
from recsys_core.data.dataset import Dataset, Report
from recsys_core.data.notes import Note, counted
from recsys_core.data.options import DataOptions
from recsys_core.data.splits import shortfall
from recsys_core.ingest.load import prepare
from recsys_core.ingest.records import Records
from recsys_core.models.registry import model_named
from recsys_core.training.devices import fitness
from recsys_core.views.lines import activity_chart, tail_chart


@dataclass(frozen=True, eq=False)
class Prepared:
    """A dataset with all that the page says of it, worked out once."""

    data: Dataset
    subsets: pd.DataFrame
    activity: pd.DataFrame | None
    tail: pd.DataFrame
    trainable: list[str]
    notes: dict[str, list[str]]
    unfit: HeedError | None  # why nothing can be trained

    @classmethod
    def of(cls, records: Records, options: DataOptions) -> Self:
        data = prepare(records, options)
        activity = profile.activity(data) if data.has_times else None
        unfit = shortfall(data.events, data.split)
        trainable, notes = fitness(data, as_control)
        return cls(data, profile.subsets_table(data), activity, profile.long_tail(data), trainable, notes, unfit)


def pick_filters(choices: Choices, records: Records) -> dict[str, Any]:
    """The options of `prepare` that are set."""
    made = choices.events
    options: dict[str, Any] = {}

    def number(option: str, placeholder: str, explained: str, **kind: Any) -> None:
        options[option] = st.number_input(
            CONTROLS[option],
            value=None,
            placeholder=placeholder,
            help=explained,
            width=190,
            **kind,
            **bound(made, option),
        )

    with st.container(horizontal=True):
        if "rating" in records.events:
            explained = "A row rated lower is no like, and its item is never recommended back. 0 counts every row."
            usual = "None" if "subset" in records.events else "The scale's middle"
            number("dislike_below", usual, explained, step=0.5, format="%g")
            explained = "A row is a like only if it is rated this or higher, so one with no rating is dropped."
            number("min_rating", "Any", explained, step=0.5, format="%g")
        number("core", "Keep all", "Keep the users and items that have at least this many events.", min_value=1)
        splits = {"": "Let Heed choose"} | {
            name: SPLITS[name] for name in SPLITS if name != "given" or "subset" in records.events
        }
        if made.get("split") not in splits:
            made["split"] = ""
        explained = "Which events are hidden from training, to judge the models on."
        split = st.selectbox(
            CONTROLS["split"],
            list(splits),
            format_func=splits.__getitem__,
            help=explained,
            width=280,
            **bound(made, "split"),
        )
        options["split"] = split or None
        explained = "Keep each repeat as an event, so that Trio and CARCA can recommend an item again."
        again = st.toggle("Customers buy again", help=explained, **bound(made, "repeats", False))
        options["repeats"] = "keep" if again else None
        if split in ("random", "items"):
            options["seed"] = st.number_input(CONTROLS["split_seed"], 0, width=130, **bound(made, "seed", 0))
    return {name: value for name, value in options.items() if value is not None}


def counts(prepared: Prepared) -> None:
    data = prepared.data
    read = prepared.data.report
    sizes = {
        "Users": (data.n_users, read.users),
        "Items": (data.n_items, read.items),
        "Events": (len(data.events), read.interactions - len(data.dislikes)),
        **({"Dislikes and returns": (len(data.dislikes), 0)} if len(data.dislikes) else {}),
        "Friendships": (len(data.social), read.friendships),
        "Item links": (len(data.links), read.item_links),
    }
    for column, (label, (kept, before)) in zip(st.columns(len(sizes)), sizes.items(), strict=True):
        column.metric(label, f"{kept:,}", f"{kept - before:,} filtered out" if kept < before else None, "off")
    left, right = st.columns(2, gap="medium")
    with left:
        line(read.split_reason)
        columns: dict[str, Any] = {
            "subset": "Subset",
            "events": st.column_config.NumberColumn("Events", format="localized"),
            "share": st.column_config.NumberColumn("Share", format="percent"),
            "users": st.column_config.NumberColumn("Users trained on, or judged", format="localized"),
        }
        st.dataframe(prepared.subsets, hide_index=True, column_config=columns)
    with right:
        _remarks(read)
    _files(read)


def charts(prepared: Prepared) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        if prepared.activity is None:
            quiet("With no time column there is no activity to draw, and the order of the rows is taken as time.")
        else:
            reading = "Events over time, by their subset. A gap or a spike may be a fault in the export."
            show("activity", activity_chart(prepared.activity), reading, prepared.activity)
    with right:
        tail = prepared.tail
        items = prepared.data.n_items
        half = tail.loc[tail["share"] >= 0.5, "rank"].iloc[0]
        reading = f"The long tail: half of all events go to the {half:,} most popular of {counted(items, 'item')}."
        show("long-tail", tail_chart(tail), reading, tail)


def models(prepared: Prepared) -> None:
    for name, lacks in prepared.notes.items():
        model_type = model_named(name)
        notes = " ".join(lacks)
        if name in prepared.trainable:
            line(f"{model_type.summary} {notes}", f"✓ {model_type.title}.")
        else:
            line(notes, f"✗ {model_type.title} cannot train.")


def advice(report: Report, choices: Choices) -> None:
    """The warnings that offer a way out. A button's label is Markdown, so it never holds the user's words."""
    for number, note in enumerate(filter(_buttons, report.notes)):
        notice(note.worded(as_control), "warn")
        with st.container(horizontal=True):
            for option, label in _buttons(note).items():
                arguments = (choices, option, note.offers[option])
                st.button(label, key=f"offer-{number}-{option}", on_click=_accept, args=arguments)


def _remarks(report: Report) -> None:
    if not report.notes:
        line("Every row was read as it stands.")
    if plain := [note for note in report.notes if not _buttons(note) and "dislike" not in note.options]:
        line("", "Dropped, merged or worth knowing.")
        for note in plain:
            notice(note.worded(as_control))


def _files(report: Report) -> None:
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
