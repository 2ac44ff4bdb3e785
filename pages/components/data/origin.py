"""The Data page's first step: where the data comes from, and reading it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from pages.components.shell import view
from pages.components.train.data_picker import stamp_of
from pages.components.widgets.text import notice, quiet
from recsys_core import HeedError
from recsys_core.data.known.importing import OFFERS, import_data
from recsys_core.data.read.sources import Source, read_source
from recsys_core.data.read.uploads import plain_name, propose_tables, read_uploads
from recsys_core.store.prepared import download_folder

T = TypeVar("T")
TABLES = {
    "interactions": "Interactions",
    "items": "Items",
    "users": "Users",
    "social": "Friends",
    "item_links": "Item links",
}

# The core's messages name command-line options. Here, each is a control.
_CONTROLS = {
    r"Add --day-first or --month-first": "Choose the order of dates",
    r"--day-first or --month-first": "the order of dates",
    r"with --column (\S+)=(HEADER)?(\.?)": r"in the picker for \1.",
    r"with --header": "under “Column names”, such as",
    r"(with|try) --encoding": "under “Encoding”",
    r"(?<=Leave out )--header; .*": "the column names, and use the pickers.",
    r"--header": "“Column names”",
    r"--encoding": "Encoding",
    r"--column": "the columns",
    r"--min-rating": "“Minimum rating”",
    r"--core": "“k-core”",
    r"--split": "split",
}


@dataclass(frozen=True)
class Origin:
    identity: str  # changes with the files, and so resets every choice that was made for them
    read: Callable[..., Source]  # takes `header` and `encoding`
    argument: str  # what a command would call it
    remark: str = ""  # what to do before that command


def in_page_words(message: str) -> str:
    for flag, control in _CONTROLS.items():
        message = re.sub(flag, control, message)
    return message.replace(", such as.", ".")


def remembered(step: str, key: object, compute: Callable[[], T]) -> T:
    """The last result of each step, kept in the visitor's own session: bounded, and seen by nobody else."""
    slot = f"_data-{step}"
    if st.session_state.get(slot, (None,))[0] != key:
        st.session_state.pop(slot, None)  # first, so that two are never held
        with st.spinner("Reading the data"):
            st.session_state[slot] = (key, compute())
    return st.session_state[slot][1]


def pick_origin() -> Origin | None:
    ways = {"upload": "Upload", "path": "A path on this machine", "public": "A public dataset", "sample": "The sample"}
    match view.tabs("from", ways):
        case "upload":
            return _uploaded()
        case "path":
            path = (view.get("path") or "").strip().strip('"')
            st.text_input("Path", placeholder="A file, a folder or a zip", **view.bound("path", path))
            return _at(path) if path else None
        case "public":
            return _public()
    return _at("sample")


def read(origin: Origin) -> tuple[Source | None, dict[str, Any]]:
    """The tables, and the options that they were read with. An option is offered when the files call for it."""
    encoding = st.session_state.get(f"encoding-{origin.identity}")
    typed = st.session_state.get(f"header-{origin.identity}") or ""
    options: dict[str, Any] = {
        "encoding": encoding,
        "header": [name.strip() for name in typed.split(",")] if typed.strip() else None,
    }
    source, problem, place = None, "", st.container()
    try:
        reader = partial(origin.read, header=options["header"], encoding=encoding or "utf-8")
        with place:
            source = remembered("source", (origin.identity, options), reader)
    except HeedError as error:
        problem = str(error)
        with place:
            notice(in_page_words(problem), "bad")
    if encoding or "--encoding" in problem:
        st.selectbox(
            "Encoding",
            ["cp1252", "latin-1", "utf-16", "utf-8", "shift_jis", "gb18030"],
            index=None,
            placeholder="Excel on Windows writes cp1252",
            accept_new_options=True,
            key=f"encoding-{origin.identity}",
            width=320,
        )
    if source is None and (typed or "--header" in problem):
        header_input(origin)
    return source, options


def header_input(origin: Origin) -> None:
    st.text_input(
        "Column names",
        placeholder="user_id,item_id,rating,timestamp",
        help="Only if the first row of the interactions is data: a name for every column, in order.",
        key=f"header-{origin.identity}",
        width=480,
    )


def _at(path: str) -> Origin:
    return Origin(str(hash((path, stamp_of(path)))), partial(read_source, path), path)


def _uploaded() -> Origin | None:
    files = st.file_uploader("Tables (CSV, TSV, Parquet or xlsx), or a zip of them", accept_multiple_files=True)
    if not files:
        quiet(
            "One table is enough: a row for each time that a user took an item. A table of items adds titles and "
            "words to explain with, and one of who follows whom adds friends. MovieLens, Last.fm, citeulike-a, "
            "Amazon reviews and RecBole files are read as downloaded."
        )
        st.code("user_id,item_id,timestamp\nu1,book-12,2021-12-25\nu1,book-7,2022-01-03", None)
        return None
    identity, names = str(hash(tuple(file.file_id for file in files))), [plain_name(file.name) for file in files]
    tables = propose_tables(files)
    if tables is not None and len(files) > 1:
        picked = {
            table: column.selectbox(
                f"{title} file",
                ["", *names],
                index=["", *names].index(tables.get(table, "")),
                format_func=lambda name: name or "(none)",
                key=f"file-{table}-{identity}",
            )
            for column, (table, title) in zip(st.columns(len(TABLES)), TABLES.items(), strict=True)
        }
        tables = {table: name for table, name in picked.items() if name}
    reader, identity = partial(read_uploads, files, tables), str(hash((identity, str(tables))))
    if len(files) == 1:
        return Origin(identity, reader, names[0])
    renames = [f"{name} as {table}.{name.partition('.')[2]}" for table, name in (tables or {}).items()]
    return Origin(identity, reader, "data", f"First put these in a folder, data: {', '.join(renames or names)}.")


def _public() -> Origin | None:
    name = view.one_of("public", list(OFFERS))
    st.selectbox("Dataset", list(OFFERS), format_func=lambda one: OFFERS[one][0], **view.bound("public", name))
    notice(OFFERS[name][1], lead="Licence.")
    folder = download_folder(name)
    if not folder.is_dir():
        if not st.button("Download from GroupLens", type="primary", icon=":material/download:"):
            return None
        with st.spinner("Downloading"):
            import_data(name, folder)
        st.rerun()
    if (licence := folder / "LICENCE.txt").is_file():
        st.expander("The licence in full").text(licence.read_text("utf-8"))
    return _at(str(folder))
