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
        yield playwright.chromium.launch(executable_path=browser_path(), args=QUIET)


@pytest.fixture
def new_page(browser, server):
    """Opens a fresh browser, whose addresses are relative to the app. Asking for anything elsewhere fails the test."""
    contexts, outside = [], []

    def opened():
        contexts.append(context := browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 1100}))
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(STILL)
        context.on("request", lambda request: outside.append(request.url))
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()
    assert [url for url in outside if not url.startswith((server.url, "blob:", "data:", "file:"))] == []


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
