"""The pages, and links between them. A page's name is its URL, which never changes."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pages.components.shell import view
from recsys_core.api.browsing import BrowsedRun
from recsys_core.models.base.evidence import ITEMS, USERS, WORDS, Kind, Owner
from recsys_core.paths import APP_ROOT

SECTIONS = {
    "": {"overview": ("Overview", "home"), "recommendations": ("Recommendations", "receipt_long")},
    "Attention": {
        "words": ("Words", "match_word"),
        "neighbours": ("Neighbours", "hub"),
        "friends": ("Friends", "group"),
        "cross-attention": ("Cross-attention", "grid_on"),
    },
    "Check": {
        "audit": ("Audit", "fact_check"),
        "curves": ("Curves", "show_chart"),
        "compare": ("Compare", "compare_arrows"),
    },
    "Make": {"data": ("Data", "upload_file"), "train": ("Train", "tune"), "runs": ("Runs", "inventory_2")},
}
PAGES = {name: look for section in SECTIONS.values() for name, look in section.items()}
# Which page shows what: the attention of any model over evidence of this shape.
SHOWS: dict[str, tuple[Owner, str]] = {
    "words": ("item", WORDS),
    "neighbours": ("item", ITEMS),
    "friends": ("user", USERS),
    "cross-attention": ("user", ITEMS),
}


def page(name: str) -> StreamlitPage:
    title, icon = PAGES[name]
    path = APP_ROOT / "pages" / f"{name.replace('-', '_')}.py"
    return st.Page(path, title=title, icon=f":material/{icon}:", url_path=name, default=name == "overview")


def page_for(run: BrowsedRun, kind: Kind) -> str | None:
    return next((name for name, shape in SHOWS.items() if kind.shape == shape and run.attended(*shape) == kind), None)


def menu() -> StreamlitPage:
    return st.navigation({title: [page(name) for name in names] for title, names in SECTIONS.items()}, expanded=True)


def link(name: str, label: str, **changes: str | None) -> None:
    """A link to a page that keeps the view, but for these changes. `label` is Markdown: no users' text."""
    st.page_link(page(name), label=label, query_params=view.carried(**changes))


def later(name: str, **changes: str | None) -> None:
    """For a click handler, which may not switch pages. `go_if_asked` then does."""
    st.session_state["_going"] = name, changes


def go_if_asked(**more: str | None) -> None:
    if asked := st.session_state.pop("_going", None):
        go(asked[0], **asked[1], **more)


def go(name: str, **changes: str | None) -> None:
    """Only for a page that does not poll. A poll on its way would take the visitor back; a `link` stops the polling."""
    st.switch_page(page(name), query_params=view.carried(**changes))
