"""The Data page's third step: which column plays which role, and which rows count."""

from functools import partial
from typing import Any

import streamlit as st

from pages.components import view, wording
from pages.components.data.choices import Choices, bound, remembered
from pages.components.data.origin import Origin
from pages.components.data.reading import header_input
from pages.components.text import line, notice, quiet
from pages.components.wording import CONTROLS, NO_COLUMN, TABLES, as_control
from recsys_core import HeedError
from recsys_core.data.notes import counted
from recsys_core.data.options import DataOptions
from recsys_core.ingest.parse.columns import Proposal, headers_for, is_unsettled, propose_columns
from recsys_core.ingest.parse.row_filters import rules_for
from recsys_core.ingest.parse.suspicions import open_columns
from recsys_core.ingest.records import Records, interpret
from recsys_core.ingest.roles import ROLES, known_headers, role_key
from recsys_core.ingest.sources import Source

PREVIEW_ROWS = 5
_TESTS = {
    "keep": ("All. Or type a test", "A row must pass every test: `event=cart,purchase` or `date>=2024-01-01`."),
    "dislike": ("Type a test", "A row that passes a test, such as `returned=yes`, cancels its purchase."),
}
_HELP = {
    "item_list": "A column in which each cell lists several items, in order.",
    "time_of_day": "If the time's own column holds only the day.",
    "quantity": "A negative one is a return, which cancels its purchase.",
    "order_id": "The lines of one order are held out together.",
    "weight": "Plays, quantities or minutes. An event with more counts for more, though not in proportion.",
}
_MEANINGS = {"dislike": "Returned or disliked", "keep": "Leave out"}
_NAMES = {"": "(empty)", None: "(any value)"}


def map_columns(origin: Origin, source: Source, reading: dict[str, Any]) -> tuple[Records | None, dict[str, Any]]:
    """The records, if the mapping is settled, and the options that gave them."""
    choices = origin.choices
    tables = source.tables
    possible = {role_key(name, role): headers_for(tables, name, role) for name in ROLES for role in ROLES[name]}
    chosen = {key: one for key, one in choices.columns.items() if possible[key] and one in ("", *possible[key])}
    proposal = remembered("proposal", (origin.identity, reading, chosen), partial(propose_columns, tables, chosen))
    unsettled = {name: _unsettled(name, roles) for name, roles in proposal.items()}
    options: dict[str, Any] = {"columns": chosen, "day_first": choices.events.get("day_first")}
    for name, table in tables.items():
        with st.container(border=True):
            st.markdown(f"**{TABLES[name]}**")
            quiet(f"{table.label}: {counted(len(table.cells), 'row')}, of which these are the first.")
            st.dataframe(table.cells.head(PREVIEW_ROWS), hide_index=True)
            with st.container(horizontal=True):
                for owner in [name, *(["items"] if name == "interactions" and "items" not in tables else [])]:
                    for role in proposal[owner]:
                        _picker(choices, owner, role, proposal[owner], possible[role_key(owner, role)])
            for problem in unsettled[name]:
                notice(problem, "warn")
            if choices.headers.get(name) or not known_headers(table.headers):
                quiet("If the file has no header, name its columns here, so that its first row is read as data.")
                header_input(choices, name)
            if name == "interactions":
                options |= _extras(choices, table.headers, proposal[name])
    if not unsettled["interactions"]:
        roles = {role: headers[0] for role, headers in proposal["interactions"].items() if headers}
        asking = partial(open_columns, tables["interactions"], roles)
        doubtful = remembered("values", (origin.identity, reading, roles), asking)
        for option, tests in _tick_values(choices, doubtful).items():
            options[option] += tests
    place = st.container()  # which keeps the radio below in one place, whatever is said above it
    records = None
    wanted = []
    if not any(unsettled.values()):
        with place:
            try:
                typing = partial(interpret, source, DataOptions.of(**options))
                records = remembered("records", (origin.identity, reading, options), typing)
            except HeedError as error:
                notice(error.worded(as_control), "bad")
                wanted = error.options
    if options["day_first"] is not None or "day_first" in wanted:
        st.radio(
            "Order of dates",
            [True, False],
            None,
            lambda day_first: CONTROLS["day_first" if day_first else "month_first"],
            captions=["03/04 is 3 April", "03/04 is 4 March"],
            horizontal=True,
            **bound(choices.events, "day_first"),
        )
    return records, options


def _unsettled(table: str, roles: Proposal) -> list[str]:
    return [
        f"Choose the column for “{wording.ROLES[role]}”"
        + (f": it could be {' or '.join(headers)}." if headers else ". No header says which it is.")
        for role, headers in roles.items()
        if is_unsettled(table, role, roles)
    ]


def _picker(choices: Choices, table: str, role: str, proposal: Proposal, headers: list[str]) -> None:
    key = role_key(table, role)
    fitting = proposal[role]
    required = is_unsettled(table, role, proposal | {role: []})
    value = fitting[0] if len(fitting) == 1 else None if fitting or required else ""
    st.selectbox(
        wording.ROLES[role],
        headers if required else ["", *headers],
        index=None,
        format_func=lambda header: header or NO_COLUMN,
        placeholder="Choose a column",
        help=_HELP.get(role),
        width=164,
        **view.bound(f"column-{key}", value, lambda header: choices.choose_column(key, header or "")),
    )


def _extras(choices: Choices, headers: list[str], roles: Proposal) -> dict[str, list[str]]:
    """The tests that rows must pass, and the context columns."""
    taken = {
        header for role, fitting in roles.items() if role not in ("rating", "weight", "quantity") for header in fitting
    }
    spare = [header for header in headers if header not in taken]
    tests = {option: list(choices.events.setdefault(option, [])) for option in _TESTS}
    context = choices.events["context"] = [one for one in choices.events.get("context", []) if one in spare]
    *places, right = st.columns(3)
    for place, (option, (placeholder, explained)) in zip(places, _TESTS.items(), strict=True):
        place.multiselect(
            CONTROLS[option],
            tests[option],
            placeholder=placeholder,
            accept_new_options=True,
            help=explained,
            **bound(choices.events, option),
        )
    if spare:
        right.multiselect(
            CONTROLS["context"],
            spare,
            placeholder="No other columns",
            help="Columns about the moment of an event, such as a device or a place. Not every model reads them.",
            **bound(choices.events, "context"),
        )
    return tests | {"context": list(context)}


def _tick_values(choices: Choices, columns: dict[str, dict[str | None, int]]) -> dict[str, list[str]]:
    """Values that may tell a like from a return or a mere look. Gives the tests that the ticked ones stand for."""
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
