"""The pages where a visitor goes from one user or item to the next, and where each click must be quick."""

from collections.abc import Callable

import streamlit as st

from pages.components.shell import navigation, runs, view
from pages.components.shell.text import showing_errors
from recsys_core.api.browsing import PATIENCE
from recsys_core.explain.effects import Measuring


def browse(draw: Callable[[], None]) -> None:
    """Draw a page so that a click in it spares the menu and the sidebar, unless it changes what they show."""

    def sidebar() -> object:
        return view.get("run"), list(runs.usable())

    shown = sidebar()
    fresh = [True]

    @st.fragment
    def page() -> None:
        if whole_app := bool(fresh):  # which has just done all this
            fresh.clear()
        else:
            view.begin()
            navigation.go_if_asked()
            runs.refresh_library()
            if sidebar() != shown:
                st.rerun()
        st.session_state["_awaited"] = []
        with showing_errors():
            draw()
        view.publish()
        if unfinished := [one for one in st.session_state.pop("_awaited") if one.waiting]:
            with showing_errors():
                unfinished[0].advance(PATIENCE)
                st.empty()  # Streamlit ends this run here if the visitor has gone elsewhere meanwhile
                view.begin()  # the browser may not have drawn the controls yet, so they must be set again
                st.rerun(scope="app" if whole_app else "fragment")

    page()


def awaited(measuring: Measuring) -> Measuring:
    """Once the page is drawn, go on with these effects, and draw it again as they come."""
    st.session_state["_awaited"].append(measuring)
    return measuring
