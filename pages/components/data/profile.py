"""The Data page's fourth step: filters and split, and what they leave."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import streamlit as st

from pages.components.data import account
from pages.components.data.choices import Choices, bound
from pages.components.text import line, quiet
from pages.components.widgets import show
from pages.components.wording import CONTROLS, SPLITS, as_control
from recsys_core import HeedError
from recsys_core.data import profile
from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import counted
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
        return cls(
            data, profile.subsets_table(data), activity, profile.long_tail(data), *fitness(data, as_control), unfit
        )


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
        account.remarks(read)
    account.files(read)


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
