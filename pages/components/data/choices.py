"""What a visitor has chosen on the Data page. Streamlit forgets a widget that is not drawn, so choices live here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from pages.components import view
from recsys_core.ingest.roles import ROLES, role_key

T = TypeVar("T")


@dataclass
class Choices:
    """Each lasts as long as the file that it was made for."""

    tables: dict[str, str] = field(default_factory=dict)  # by file or sheet
    encodings: dict[str, str] = field(default_factory=dict)  # by file
    headers: dict[str, str] = field(default_factory=dict)  # by table, as typed
    columns: dict[str, str] = field(default_factory=dict)  # as `load_data` takes them
    events: dict[str, Any] = field(default_factory=dict)  # its other options, which all concern the interactions
    owners: dict[str, set[str]] = field(default_factory=dict)  # the files that each table was last read from
    files: set[str] = field(default_factory=set)  # and sheets, as last read
    identity: Mapping[str, object] = field(default_factory=dict)  # of the files that were last seen

    def keep_files(self, present: Callable[[str], bool]) -> None:
        for by_file in (self.tables, self.encodings):
            for name in [name for name in by_file if not present(name)]:
                del by_file[name]

    def notice_replaced(self, identity: Mapping[str, object]) -> None:
        """Other events under an old name may lack the values that the old filters tested."""
        replaced = {name for name, version in identity.items() if self.identity.get(name, version) != version}
        if replaced - (self.files - self.owners.get("interactions", set())):
            self.events.clear()
        self.identity = identity

    def follow(self, layout: Mapping[str, str]) -> bool:
        """Forget the choices for a table whose files have all gone. Returns whether it must be read again."""
        again = False
        self.files = set(layout)
        for table in ROLES:
            files = {name for name, chosen in layout.items() if chosen == table}
            files = files or self.owners.get(table, set()) & set(layout)  # set aside for now, but not gone
            # With no table of their own, the items' titles come from the interactions.
            files = files or (self.owners["interactions"] if table == "items" else files)
            if self.owners.get(table) and files.isdisjoint(self.owners[table]):
                again |= bool(self.headers.pop(table, None))
                for role in ROLES[table]:
                    self.columns.pop(role_key(table, role), None)
                if table == "interactions":
                    self.events.clear()
            self.owners[table] = files
        return again

    def choose_column(self, key: str, header: str) -> None:
        """A column has one role in its table, so an older choice gives way."""
        for other in [other for other, chosen in self.columns.items() if header and chosen == header]:
            if other.rpartition(".")[0] == key.rpartition(".")[0]:
                del self.columns[other]
        self.columns[key] = header


def choices_for(source: str) -> Choices:
    return st.session_state.setdefault("_data-choices", {}).setdefault(source, Choices())


def bound(store: dict[str, Any], name: str, default: Any = None, scope: str = "choice") -> dict[str, Any]:
    """Arguments that tie a widget to one entry of a dictionary."""
    return view.bound(f"{scope}-{name}", store.get(name, default), lambda value: store.update({name: value}))


def remembered(step: str, key: object, compute: Callable[[], T]) -> T:
    """The last result of each step, kept in the visitor's own session: bounded, and seen by nobody else."""
    slot = f"_data-{step}"
    if st.session_state.get(slot, (None,))[0] != repr(key):
        st.session_state.pop(slot, None)  # first, so that two are never held
        with st.spinner("Reading the data"):
            st.session_state[slot] = (repr(key), compute())
    return st.session_state[slot][1]
