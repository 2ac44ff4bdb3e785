"""The Data page's second step: which file is which table, and how each is read."""

from functools import partial
from typing import Any

import streamlit as st

from pages.components import view
from pages.components.data.choices import Choices, bound, remembered
from pages.components.data.origin import Origin
from pages.components.text import line, notice
from pages.components.wording import CONTROLS, TABLES, as_control
from recsys_core import HeedError
from recsys_core.data.options import DataOptions
from recsys_core.ingest.roles import ROLES
from recsys_core.ingest.sources import Source, read_source, survey_source

_ENCODINGS = ["cp1252", "gb18030", "big5", "cp932", "cp949", "cp1251", "latin-1", "utf-16-le", "utf-8"]
_SELDOM = ("item_list", "time_of_day", "split", "weight", "quantity", "order_id")


def read(origin: Origin) -> tuple[Source | None, dict[str, Any]]:
    """The tables, and the options that they were read with. An option is offered when the files call for it."""
    choices = origin.choices
    if choices.identity != origin.identity and (choices.tables or choices.encodings):
        with origin.opened() as files:
            choices.keep_files(survey_source(files).__contains__)
    choices.notice_replaced(origin.identity)
    typed = {
        table: [name.strip() for name in names.split(",")] for table, names in choices.headers.items() if names.strip()
    }
    options = {
        "query": origin.queries,
        "tables": dict(choices.tables),
        "header": {"" if table == "interactions" else table: names for table, names in typed.items()},
        "encoding": {file: name for file, name in choices.encodings.items() if name},
    }
    # The ids that were chosen help to tell which file is which table.
    ids = {role: header for role, header in choices.columns.items() if role in ("user_id", "item_id")}
    told = DataOptions.of(**options, columns=ids if len(choices.files) > 1 else {})
    source, error, layout = remembered("source", (origin.identity, told), partial(_attempt, origin, told))
    if layout and choices.follow(layout):
        st.rerun()
    if len(source.choices if source else layout) > 1:
        _file_pickers(choices, {name: layout.get(name, "") for name in (source.choices if source else layout)})
    if error:
        notice(error.worded(as_control), "bad")
    said = source.warnings if source else []
    asking = [one.file for one in (error, *said) if one and one.file and "encoding" in one.options]
    _encoding_pickers(choices, sorted({*choices.encodings, *asking}))
    if error:
        faulty = layout.get(error.file or "") or "interactions"
        for table in dict.fromkeys([*typed, *([faulty] if "header" in error.options else [])]):
            line("", TABLES[table])
            header_input(choices, table)
    return source, options


def header_input(choices: Choices, table: str) -> None:
    st.text_input(
        CONTROLS["header"],
        placeholder=",".join(role for role in ROLES.get(table, ()) if role not in _SELDOM),
        help="Only if the first row is data: a name for every column, in order.",
        width=480,
        **bound(choices.headers, table, "", "header"),
    )


def _attempt(origin: Origin, options: DataOptions) -> tuple[Source | None, HeedError | None, dict[str, str]]:
    """The tables or the reason why not, and in either case the table that each file stands for."""
    with origin.opened() as files:
        try:
            source = read_source(files, options)
        except HeedError as error:
            return None, error.with_traceback(None), survey_source(files, options)
    return source, None, {use.name: use.table for use in source.files}


def _file_pickers(choices: Choices, layout: dict[str, str]) -> None:
    def choose(table: str, names: list[str]) -> None:
        if table != "interactions" and any(layout[name] != table for name in names):
            names = [name for name in names if layout[name] != table or name in choices.tables]  # a guess gives way
        choices.tables |= {name: "" for name in layout if layout[name] == table} | dict.fromkeys(names, table)

    places = [*st.columns(4), *st.columns(4)]
    for place, (table, title) in zip(places, TABLES.items(), strict=True):
        current = [name for name in layout if layout[name] == table]
        place.multiselect(
            title, list(layout), placeholder="No file", **view.bound(f"files-{table}", current, partial(choose, table))
        )


def _encoding_pickers(choices: Choices, files: list[str]) -> None:
    with st.container(horizontal=True):
        for file in files:
            with st.container(border=True, width=300, gap="xsmall"):
                line("", file)
                st.selectbox(
                    CONTROLS["encoding"],
                    list(dict.fromkeys([*_ENCODINGS, *filter(None, [choices.encodings.get(file)])])),
                    index=None,
                    placeholder="Choose or type one",
                    accept_new_options=True,
                    **bound(choices.encodings, file, scope="encoding"),
                )
