"""Heed's navigation, and the sidebar that picks the run. Start it with `heed app` or `streamlit run app.py`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.resources import files
from threading import Thread

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

from recsys_core.paths import APP_ROOT
from recsys_core.startup import nothing_collected

ASSETS = APP_ROOT / "assets"


def _import_the_pages() -> None:
    with nothing_collected():
        import_module("pages.components.pickers")


# PyTorch takes seconds to import. The server listens first, so that the browser can load its own part meanwhile.
_importing = Thread(target=_import_the_pages, daemon=True)


@asynccontextmanager
async def _starting(_: st.App) -> AsyncIterator[None]:
    _importing.start()
    yield


def _plotly(_: Request) -> FileResponse:
    """The map draws with the copy that Plotly's package holds, so that nothing is fetched from elsewhere."""
    return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))


def _await_the_imports() -> None:
    """The browser loads its code for a text or a chart only on meeting the first, so it gets one of each meanwhile."""
    slot = st.empty()
    if _importing.is_alive():
        with slot.container():
            st.html("<p>Heed is starting…</p>")
            st.vega_lite_chart(
                {"data": {"sequence": {"start": 0, "stop": 0}}, "mark": "point", "view": {"stroke": None}}
            )
        _importing.join()
        slot.empty()


def main() -> None:
    _await_the_imports()
    from pages.components import navigation, runs, subject, view
    from pages.components.pickers import run_picker
    from pages.components.text import showing_errors
    from recsys_core.training.devices import spare_half_the_cores

    spare_half_the_cores()
    st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide")
    page = navigation.current()
    st.set_page_config(page_title=f"{page.title} · Heed")
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="large")
    st.html(ASSETS / "app.css")
    came = view.arrive(page.url_path)
    navigation.go_if_asked()
    view.script((ASSETS / "history.js").read_text(encoding="utf-8"))
    name = page.url_path or "overview"
    menu = st.sidebar.container(key="menu", gap=None)
    navigation.tabs(name)
    with showing_errors():
        run_picker()
        if came:
            subject.recall(name)
    with menu:
        navigation.menu(name, runs.declared_kinds())
    with showing_errors():
        page.run()
    view.publish()


# Without `st.App`, a cold link to a page would run that file from `pages/` alone, and skip all of the above.
app = st.App(main, lifespan=_starting, routes=[Route("/{base:path}plotly.min.js", _plotly)])
