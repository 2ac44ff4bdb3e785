"""The Data page's first step: where the data comes from."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from pages.components import view
from pages.components.data.choices import Choices, choices_for
from pages.components.pickers import stamps_of
from pages.components.text import line, notice, quiet
from recsys_core import HeedError
from recsys_core.ingest.importing import OFFERS, import_data
from recsys_core.ingest.read.archives import on_disk, plain_name
from recsys_core.ingest.read.databases import is_url, with_password, without_password
from recsys_core.ingest.sources import Inputs
from recsys_core.store.files import discard
from recsys_core.store.library import download_folder, list_datasets

_WAYS = {
    "upload": "Upload",
    "path": "A path on this machine",
    "database": "A database",
    "public": "A public dataset",
    "sample": "The sample",
}
_QUERIES = {
    "interactions": ("Query", "SELECT user_id, item_id, created_at FROM purchases"),
    "items": ("Query for the items", "Optional"),
    "users": ("Query for the users", "Optional"),
}


@dataclass(frozen=True)
class Origin:
    identity: Mapping[str, object]  # by name, something that changes with each file
    opened: Callable[[], AbstractContextManager[Inputs]]
    choices: Choices
    argument: str  # what a command would call it
    remark: str = ""  # what to do before that command
    queries: dict[str, str] = field(default_factory=dict)  # by table, for a database


def pick_origin() -> Origin | None:
    match view.tabs("from", _WAYS):
        case "upload":
            return _uploaded()
        case "path":
            path = (view.get("path") or "").strip().strip('"')
            if is_url(path):  # it may hold a password, which must not stay in the page's address
                view.put(path=None)
                path = ""
                notice("For a URL, choose “A database” above.", "warn")
            st.text_input("Path", placeholder="A file, a folder or a zip", **view.bound("path", path))
            return _at(path) if path else None
        case "database":
            return _database()
        case "public":
            return _public()
    return _at("sample")


def kept_datasets() -> None:
    if kept := list_datasets():
        with st.expander(f"Prepared data on this machine ({len(kept)})"):
            quiet("Each is kept until the last run that was trained on it is deleted. A run has a copy of its own.")
            for folder, description in kept.items():
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.button(
                        "Delete",
                        key=f"delete-{hash(folder)}",
                        on_click=discard,
                        args=(folder,),
                        icon=":material/delete:",
                    )
                    line(description)


def _at(path: str) -> Origin:
    return Origin(stamps_of(path), partial(nullcontext, path), choices_for(path), path)


def _uploaded() -> Origin | None:
    """The uploader comes back empty from another page, so the files are held apart from it."""
    held = st.session_state.setdefault("_data-uploads", {})

    def let_go(ids: set[str]) -> None:
        gone = {plain_name(held.pop(one).name) for one in ids if one in held}
        choices_for("").keep_files(lambda label: label.partition(":")[0] not in gone)

    def changed() -> None:
        now = st.session_state["uploader"] or []
        names = {file.name for file in now}
        ids = {file.file_id for file in now}
        replaced = {one for one, file in held.items() if file.name in names}
        let_go((st.session_state.get("_data-in-uploader", set()) | replaced) - ids)

    label = "Tables (CSV, JSON, Parquet, xlsx or SQLite), or a zip of them"
    now = {
        file.file_id: file
        for file in st.file_uploader(label, accept_multiple_files=True, key="uploader", on_change=changed) or []
    }
    st.session_state["_data-in-uploader"] = set(now)
    held |= now
    for one in [one for one in held if one not in now]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Remove", key=f"remove-{one}", on_click=let_go, args=({one},), icon=":material/close:")
            line(f"{held[one].name}, uploaded earlier")
    if not held:
        for step in ("source", "values", "records", "prepared"):
            st.session_state.pop(f"_data-{step}", None)
        st.session_state.get("_data-choices", {}).pop("", None)
        quiet(
            "One table is enough: a row for each time that a user took an item. Files with the same header are read "
            "as one table. A table of items adds titles and words to explain with, one of users adds their names, "
            "and one of who follows whom adds friends. MovieLens, Last.fm, citeulike-a, Amazon reviews and RecBole "
            "files are read as downloaded."
        )
        st.code("user_id,item_id,timestamp\nu1,book-12,2021-12-25\nu1,book-7,2022-01-03", None)
        return None
    names = [plain_name(file.name) for file in held.values()]
    opened = partial(on_disk, list(held.values()))
    versions = dict(zip(names, held, strict=True))
    if len(names) == 1:
        return Origin(versions, opened, choices_for(""), names[0])
    unzipped = ", unzipped" if any(name.lower().endswith(".zip") for name in names) else ""
    return Origin(versions, opened, choices_for(""), "data", f"First put the files in a folder called data{unzipped}.")


def _database() -> Origin | None:
    """What is typed stays in the visitor's own session, and never goes into the page's address."""
    state = st.session_state
    asked = state.setdefault("_data-database", {})

    def submitted() -> None:
        asked.update({name: state[f"database-{name}"].strip() for name in ("address", *_QUERIES)}, at=time.time())
        with suppress(HeedError):  # reading says why
            asked["address"], asked["password"] = without_password(asked["address"], state["database-password"])
        for name in ("address", "password"):
            state[f"database-{name}"] = asked.get(name, "")

    for name in ("address", "password", *_QUERIES):  # a widget comes back empty from another page
        state.setdefault(f"database-{name}", asked.get(name, ""))
    with st.form("database"):
        left, right = st.columns([3, 1])
        example = "postgresql://USER@HOST/DATABASE, or the path of an SQLite file"
        left.text_input("Address", key="database-address", placeholder=example)
        right.text_input("Password", key="database-password", type="password", autocomplete="off")
        for place, (table, (label, example)) in zip([st.container(), *st.columns(2)], _QUERIES.items(), strict=True):
            place.text_area(label, key=f"database-{table}", placeholder=example)
        st.form_submit_button("Read", type="primary", icon=":material/database:", on_click=submitted)
    if not (address := asked.get("address")):
        quiet("Heed only reads. A run keeps the queries, and never the password.")
        return None
    password = asked.get("password", "")
    queries = {table: asked[table] for table in _QUERIES if asked[table]}
    remark = "Give the password in the URL or, for PostgreSQL, in PGPASSWORD." if password else ""
    opened = partial(nullcontext, with_password(address, password))
    return Origin({str(asked["at"]): address}, opened, choices_for(address), address, remark, queries)


def _public() -> Origin | None:
    name = view.one_of("public", list(OFFERS))
    st.selectbox("Dataset", **view.among("public", {one: title for one, (title, _) in OFFERS.items()}, name))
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
