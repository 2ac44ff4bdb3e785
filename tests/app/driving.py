"""Driving the app, mostly without a browser."""

import re
from contextlib import chdir
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl

import pyarrow as pa
import streamlit as st
import streamlit.config
from playwright.sync_api import expect
from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from pages.components import widgets
from pages.components.navigation import GROUPS
from recsys_core.paths import APP_ROOT

# Each new AppTest would search every installed package for components again, which takes longer than most pages.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)

# Streamlit reads its settings once, from the working folder. Were that a test's own, every page would be read-only.
with chdir(APP_ROOT):
    streamlit.config.get_config_options(force_reparse=True)


def _noting(mount):
    """AppTest cannot see into a component, so each one's data and handler are noted as it is drawn."""

    def noted(name, key, data, on_click):
        st.session_state["mounted"][key] = data, on_click
        mount(name, key, data, on_click)

    return noted


widgets._mount = _noting(widgets._mount)


def visit(page, **query):
    """The page as a link with these parameters shows it. An uncaught exception fails the test."""
    app = AppTest.from_file(str(Path(__file__).with_name("script.py")), default_timeout=120)
    app.session_state["only_register"] = True
    app.run().switch_page(str(APP_ROOT / "pages" / f"{page.replace('-', '_')}.py"))
    app.query_params.update(query)
    app.session_state["_watched"] = True  # or only a browser would see the address filled in
    return rerun(app)


def rerun(app):
    app.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def by_menu(app, page):
    app.switch_page(str(APP_ROOT / "pages" / f"{page.replace('-', '_')}.py")).query_params.clear()
    return rerun(app)


def reloaded(app):
    return visit(app.session_state["_page"] or "overview", **app.query_params)


def press(app, label):
    next(button for button in app.button if label in button.label).click()
    return rerun(app)


def click(app, key, picked):
    """On a row, a word or a chart's mark."""
    app.session_state["clicked"] = {key: picked}
    return rerun(app)


def given(app, key):
    """What a list, a shaded text or a clickable chart was given to show."""
    return app.session_state["mounted"][key][0]


def control(app, name):
    """The slider or switch of a setting."""
    every = (*app.slider, *app.select_slider, *app.toggle, *app.button_group)
    return next(one for one in every if one.label.endswith(f"`{name}`"))


def score(app):
    return float(re.search(r"Score (-?\d+\.\d+)", said(app))[1])


def tables(app):
    """Those of the charts."""
    sent = (chart.proto.data.data for chart in app.get("vega_lite_chart"))
    return [pa.ipc.open_stream(table).read_pandas() for table in sent]


def settle(page):
    """In a browser, wait for the page's script to end."""
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def menu(page, name):
    """By the sidebar and, for a page of a group, by its tab."""
    group = next((title for (title, _), names in GROUPS.items() if name.lower() in names), name)
    page.locator(".st-key-menu").get_by_role("link", name=re.compile(f"{group}$")).click()
    if group != name:
        tab = page.locator(".st-key-tabs").get_by_role("link", name=re.compile(f"{name}$"))
        expect(tab).to_be_visible()
        settle(page)
        if not page.get_by_role("heading", name=name, level=1).count():
            tab.click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def said(app):
    bodies = (element.proto.body for element in app.get("html"))
    return unescape(" ".join(body for body in bodies if "<script>" not in body and not body.startswith("<style>")))


def errors(app):
    """What the page shows of a `HeedError`. An audit's worst verdict has the same tone, but a lead."""
    return [element.proto.body for element in app.get("html") if 'bad" role="status"><b></b>' in element.proto.body]


def links(app):
    """By label: the page, and the parameters for it."""
    found = (link.proto for link in app.get("page_link"))
    return {link.label: (link.page, dict(parse_qsl(link.query_string))) for link in found}


def charts(app):
    return len(app.get("vega_lite_chart"))


def rerun_late(app, meanwhile):
    """As a browser that sends its controls by their labels, before it has heard what happened `meanwhile`."""
    sent = app._tree.get_widget_states()
    meanwhile()
    rerun(app)._run(sent)
    assert not app.exception, app.exception[0].message
    return app


def cells(app):
    """Of the page's HTML tables: each row's texts."""
    rows = re.findall(r"<tr>(.*?)</tr>", said(app), re.DOTALL)
    found = ([re.sub("<.*?>", "", cell) for cell in re.findall("<td.*?>(.*?)</td>", row)] for row in rows)
    return list(filter(None, found))
