"""The Data page's second step: which column plays which role."""

from typing import Any

import streamlit as st

from pages.components.data.origin import TABLES, Origin, header_input, in_page_words, remembered
from pages.components.widgets.text import notice, quiet
from recsys_core import HeedError
from recsys_core.data.parse.columns import propose_columns, role_key
from recsys_core.data.parse.records import Records, counted, interpret
from recsys_core.data.parse.roles import ROLES
from recsys_core.data.read.sources import Source

PREVIEW_ROWS = 5
_LABELS = {
    "user_id": "User",
    "item_id": "Item",
    "timestamp": "Time",
    "rating": "Rating",
    "split": "Train, valid or test",
    "weight": "Weight",
    "name": "Name",
    "title": "Title",
    "text": "Text",
    "friend_id": "Follows",
    "neighbor_id": "Neighbour",
}


def map_columns(origin: Origin, source: Source, reading: dict[str, Any]) -> tuple[Records | None, dict[str, Any]]:
    """The records, if the mapping is settled, and the options that gave them."""
    scope = str(hash((origin.identity, str(reading))))
    chosen: dict[str, str] = remembered("columns", scope, dict)
    proposal = propose_columns(source.tables, chosen)
    unsettled = {name: _unsettled(name, roles) for name, roles in proposal.items()}
    for name, table in source.tables.items():
        with st.container(border=True):
            st.markdown(f"**{TABLES[name]}**")
            quiet(f"{table.label}: {counted(len(table.cells), 'row')}, of which these are the first.")
            st.dataframe(table.cells.head(PREVIEW_ROWS), hide_index=True)
            for column, (role, headers) in zip(st.columns(6), proposal[name].items(), strict=False):
                with column:
                    _picker(scope, chosen, name, role, headers, table.headers)
            for problem in unsettled[name]:
                notice(problem, "warn")
            if name == "interactions":
                context = _extras(origin, source, reading, proposal[name])
    day_first = st.session_state.get(f"order-{scope}")
    options: dict[str, Any] = {"columns": dict(chosen), "context": context, "day_first": day_first}
    records, problem, place = None, "", st.container()
    if not any(unsettled.values()):
        with place:
            try:
                records = remembered("records", (scope, options), lambda: interpret(source, **options))
            except HeedError as error:
                notice(in_page_words(problem := str(error)), "bad")
    if day_first is not None or "--day-first" in problem:
        orders = {True: "Day first: 03/04 is 3 April", False: "Month first: 03/04 is 4 March"}
        st.radio("Order of dates", list(orders), None, orders.__getitem__, key=f"order-{scope}", horizontal=True)
    return records, options


def _unsettled(table: str, roles: dict[str, list[str]]) -> list[str]:
    return [
        f"Choose the column for “{_LABELS[role]}”"
        + (f": it could be {' or '.join(headers)}." if headers else ". No header says which it is.")
        for role, headers in roles.items()
        if len(headers) > 1 or (not headers and ROLES[table][role].required)
    ]


def _picker(scope: str, chosen: dict[str, str], table: str, role: str, fitting: list[str], headers: list[str]) -> None:
    key, required = f"column-{role_key(table, role)}-{scope}", ROLES[table][role].required

    def changed() -> None:
        header = st.session_state[key] or ""
        for other in (role_key(table, one) for one in ROLES[table]):
            if header and chosen.get(other) == header:  # a column has one role, so the older choice gives way
                del chosen[other]
        chosen[role_key(table, role)] = header

    st.session_state[key] = fitting[0] if len(fitting) == 1 else None if fitting or required else ""
    st.selectbox(
        _LABELS[role],
        headers if required else ["", *headers],
        index=None,
        format_func=lambda header: header or "(none)",
        placeholder="Choose a column",
        key=key,
        on_change=changed,
    )


def _extras(origin: Origin, source: Source, reading: dict[str, Any], roles: dict[str, list[str]]) -> list[str]:
    """The header, where the file may have none, and the context columns, which are returned."""
    unaided = propose_columns(source.tables)["interactions"]
    if reading["header"] or not (unaided["user_id"] or unaided["item_id"]):
        quiet("If the file has no header, name its columns here, so that its first row is read as data.")
        header_input(origin)
    taken = {header for role, headers in roles.items() if role != "rating" for header in headers}
    spare = [header for header in source.tables["interactions"].headers if header not in taken]
    if not spare:
        return []
    return st.multiselect(
        "Context",
        spare,
        placeholder="No other columns",
        help="Columns that describe the moment of an event, such as a device or a place. Not every model reads them.",
        key=f"context-{origin.identity}",
        width=480,
    )
