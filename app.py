"""Heed's navigation, and the sidebar that picks the run. Start it with `heed app` or `streamlit run app.py`."""

import streamlit as st

from pages.components.shell import navigation, runs, view
from pages.components.shell.sidebar import run_picker
from pages.components.widgets.text import showing_errors
from recsys_core.paths import APP_ROOT
from recsys_core.training.devices import spare_half_the_cores

ASSETS = APP_ROOT / "assets"


def main() -> None:
    spare_half_the_cores()
    st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide")
    page = navigation.current()
    st.set_page_config(page_title=f"{page.title} · Heed")
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="large")
    st.html(ASSETS / "app.css")
    view.arrive(page.url_path)
    name, menu = page.url_path or "overview", st.sidebar.container(key="menu", gap=None)
    navigation.tabs(name)
    with showing_errors():
        run_picker()
    with menu:
        navigation.menu(name, runs.declared_kinds())
    with showing_errors():
        page.run()
    view.publish()


# Without `st.App`, a cold link to a page would run that file from `pages/` alone, and skip all of the above.
app = st.App(main)
