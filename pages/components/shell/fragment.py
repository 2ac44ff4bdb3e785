"""The pages where a visitor goes from one user or item to the next, and where each click must be quick."""

from collections.abc import Callable

import streamlit as st

from pages.components.shell import navigation, runs, view
from pages.components.widgets.text import showing_errors


def browse(draw: Callable[[], None]) -> None:
    """Draw a page so that a click in it spares the menu and the sidebar, unless it changes what they show."""

    def sidebar() -> object:
        return view.get("run"), list(runs.usable())

    shown, fresh = sidebar(), [True]

    @st.fragment
    def page() -> None:
        if fresh:  # the whole app is running, and has just done all this
            fresh.clear()
        else:
            view.begin()
            navigation.go_if_asked()
            runs.refresh_library()
            if sidebar() != shown:
                st.rerun()
        with showing_errors():
            draw()
        view.publish()

    page()
