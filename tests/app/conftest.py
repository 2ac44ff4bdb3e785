import os

import pytest
from playwright.sync_api import expect, sync_playwright

from recsys_core.jobs import queue
from recsys_core.store.activity import mark
from tests.app.serving import PATIENCE, QUIET, browser_path, serving

expect.set_options(timeout=PATIENCE * 1000)
# With no GPU, drawing the frames of spinners and fades takes as long as all the rest.
STILL = """const still = new CSSStyleSheet();
still.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important }");
document.adoptedStyleSheets.push(still);"""


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    if browser_path() is None:
        assert not os.environ.get("CI"), "CI must have a browser"
        pytest.skip("No Chromium on PATH, and HEED_BROWSER is not set")
    with sync_playwright() as playwright:
        brief = "--js-flags=--max-opt=1"  # no tab lives long enough to repay the optimising compiler
        yield playwright.chromium.launch(executable_path=browser_path(), args=[*QUIET, brief])


@pytest.fixture(scope="session")
def context(browser, server):
    """One for all the tests, so that the browser fetches and compiles the app's code once. A tab is a visitor."""
    with browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 1100}) as shared:
        shared.set_default_timeout(PATIENCE * 1000)
        shared.add_init_script(STILL)
        yield shared


@pytest.fixture
def new_page(context, server):
    """Opens a tab, whose addresses are relative to the app. Asking for anything elsewhere fails the test."""
    asked = []

    def opened():
        page = context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        return page

    yield opened
    for page in context.pages:
        page.close()
    assert [url for url in asked if not url.startswith((server.url, "blob:", "data:", "file:"))] == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def started(tmp_path, monkeypatch):
    """An empty home, and the folders whose jobs the pages start. Each then shows as queued, but never runs."""
    folders = []
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    monkeypatch.setattr(queue, "start", lambda folder, task: (folders.append(folder), mark(folder, task)))
    return folders
