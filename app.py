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

ASSETS = APP_ROOT / "assets"
# PyTorch takes seconds to import. The server listens first, so that the browser can load its own part meanwhile.
_importing = Thread(target=import_module, args=["pages.components.pickers"], daemon=True)


@asynccontextmanager
async def _starting(_: st.App) -> AsyncIterator[None]:
    _importing.start()
    yield


def _plotly(_: Request) -> FileResponse:
    """The map draws with the copy that Plotly's package holds, so that nothing is fetched from elsewhere."""
    return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))


def main() -> None:
    if _importing.is_alive():
        _importing.join()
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
    name, menu = page.url_path or "overview", st.sidebar.container(key="menu", gap=None)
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
