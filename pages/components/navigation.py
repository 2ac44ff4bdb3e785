"""The pages, and links between them. A page's name is its URL, which never changes."""

from collections.abc import Callable, Sequence

import streamlit as st

from pages.components import runs, view
from pages.components.text import showing_errors
from recsys_core import Run
from recsys_core.api.explaining import PATIENCE
from recsys_core.data.text import WORDS
from recsys_core.explain.effects import Measuring
from recsys_core.models.base.evidence import ITEMS, USERS, Kind, Owner
from recsys_core.paths import APP_ROOT

PAGES = {
    "overview": ("Overview", "home"),
    "report": ("Report", "summarize"),
    "recommendations": ("Recommendations", "receipt_long"),
    "steer": ("Steer", "alt_route"),
    "words": ("Words", "match_word"),
    "neighbours": ("Neighbours", "hub"),
    "friends": ("Friends", "group"),
    "cross-attention": ("Cross-attention", "grid_on"),
    "learning": ("Learning", "model_training"),
    "map": ("Map", "map"),
    "audit": ("Audit", "fact_check"),
    "curves": ("Curves", "show_chart"),
    "compare": ("Compare", "compare_arrows"),
    "data": ("Data", "upload_file"),
    "train": ("Train", "tune"),
    "runs": ("Runs", "inventory_2"),
}
# Each group is one entry of the menu, and its pages are tabs above the page.
GROUPS = {
    ("Attention", "visibility"): ("words", "neighbours", "friends", "cross-attention", "learning"),
    ("Compare runs", "compare_arrows"): ("curves", "compare"),
}
MENU = {
    "": ("overview",),
    "See why": ("recommendations", "words", "map"),
    "Check it": ("audit", "report", "curves"),
    "Change it": ("data", "train"),
    "Hand it over": ("steer", "runs"),
}
# Which page shows what: the attention of any model over evidence of this shape.
SHOWS: dict[str, tuple[Owner, str]] = {
    "words": ("item", WORDS),
    "neighbours": ("item", ITEMS),
    "friends": ("user", USERS),
    "cross-attention": ("user", ITEMS),
}


def page(name: str) -> st.Page:
    title, icon = PAGES[name]
    path = APP_ROOT / "pages" / f"{name.replace('-', '_')}.py"
    return st.Page(path, title=title, icon=f":material/{icon}:", url_path=name, default=name == "overview")


def page_for(run: Run, kind: Kind) -> str | None:
    return next((name for name, shape in SHOWS.items() if kind.shape == shape and run.attended(*shape) == kind), None)


def current() -> st.Page:
    return st.navigation([page(name) for name in PAGES], position="hidden")


def menu(shown: str, kinds: Sequence[Kind]) -> None:
    """A group opens at the page on show, or else at the first that has something to show of these kinds."""
    attended = {kind.shape for kind in kinds if kind.attention}
    for step, entries in MENU.items():
        if step:
            st.html(f'<p class="heed-step">{step}</p>')
        for name in entries:
            (title, icon), names = next((one for one in GROUPS.items() if name in one[1]), (PAGES[name], (name,)))
            fitting = (one for one in names if one not in SHOWS or SHOWS[one] in attended)
            st.page_link(page(shown if shown in names else next(fitting)), label=title, icon=f":material/{icon}:")


def tabs(shown: str) -> None:
    for names in (names for names in GROUPS.values() if shown in names):
        with st.container(horizontal=True, gap="xsmall", key="tabs"):
            for name in names:
                st.page_link(page(name))


def link(name: str, label: str, **changes: str | None) -> None:
    """A link to a page that keeps the view, but for these changes. `label` is Markdown: no users' text."""
    st.page_link(page(name), label=label, query_params=view.carried(**changes))


def later(name: str, **changes: str | None) -> None:
    """For a click handler, which may not switch pages. `go_if_asked` then does."""
    st.session_state["_going"] = name, changes


def go_if_asked() -> None:
    if asked := st.session_state.pop("_going", None):
        go(asked[0], **asked[1])


def go(name: str, **changes: str | None) -> None:
    """Only for a page that does not poll. A poll on its way would take the visitor back; a `link` stops the polling."""
    st.switch_page(page(name), query_params=view.carried(**changes))


def browse(draw: Callable[[], None]) -> None:
    """Draw a page so that a click in it spares the menu and the sidebar, unless it changes what they show."""

    def sidebar() -> object:
        return view.get("run"), list(runs.usable())

    shown = sidebar()
    first = True

    @st.fragment
    def fragment() -> None:
        nonlocal first
        whole_app = first
        first = False
        if not whole_app:  # which has just done all this
            view.begin()
            go_if_asked()
            runs.refresh_library()
            if sidebar() != shown:
                st.rerun()
        st.session_state["_awaited"] = []
        with showing_errors():
            draw()
        view.publish()
        unfinished = [one for one in st.session_state.pop("_awaited") if one.waiting]
        if unfinished:
            with showing_errors():
                unfinished[0].advance(PATIENCE)
                st.empty()  # Streamlit ends this run here if the visitor has gone elsewhere meanwhile
                view.begin()  # the browser may not have drawn the controls yet, so they must be set again
                st.rerun(scope="app" if whole_app else "fragment")

    fragment()


def awaited(measuring: Measuring) -> Measuring:
    """Once the page is drawn, go on with these effects, and draw it again as they come."""
    st.session_state["_awaited"].append(measuring)
    return measuring
