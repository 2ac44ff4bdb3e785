"""Driving the app, mostly without a browser."""

from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl

from playwright.sync_api import expect
from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from recsys_core.paths import APP_ROOT

# Each new AppTest would search every installed package for components again, which takes longer than most pages.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


def visit(page, **query):
    """The page as a link with these parameters shows it. An uncaught exception fails the test."""
    app = AppTest.from_file(str(Path(__file__).with_name("script.py")), default_timeout=120)
    app.session_state["only_register"] = True
    app.run().switch_page(str(APP_ROOT / "pages" / f"{page.replace('-', '_')}.py"))
    app.query_params.update(query)
    return rerun(app)


def rerun(app):
    app.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def settle(page):
    """In a browser, wait for the page's script to end."""
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def said(app):
    return unescape(" ".join(element.proto.body for element in app.get("html")))


def errors(app):
    """What the page shows of a `HeedError`. An audit's worst verdict has the same tone, but a lead."""
    return [element.proto.body for element in app.get("html") if 'bad" role="status"><b></b>' in element.proto.body]


def links(app):
    """By label: the page, and the parameters for it."""
    found = (link.proto for link in app.get("page_link"))
    return {link.label: (link.page, dict(parse_qsl(link.query_string))) for link in found}


def charts(app):
    return len(app.get("vega_lite_chart")) + len(app.get("plotly_chart"))
