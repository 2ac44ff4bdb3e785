"""The app as a browser sees it: `python -m benchmarks.browsing [clicks] [map] [start] [memory]`. It needs Chromium.

A page's work does not depend on how long its run trained, so these runs are short.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright

import recsys_core as heed
from benchmarks.real import RUNS, dataset, print_header, print_row, timed, trained
from recsys_core.explain.naming import item_choices
from recsys_core.store.library import own_runs
from recsys_core.store.runs import StoredRun
from tests.app.serving import QUIET, Server, browser_path, serving

CHOICES, VIEWS, SHORT = 9, 500, {"epochs": 2}
VIEWED = [  # (model, data, page, what is chosen)
    ("trio", "lastfm", "recommendations", "User"),
    ("trio", "lastfm", "words", "Item"),
    ("trio", "lastfm", "neighbours", "Item"),
    ("trio", "lastfm", "friends", "User"),
    ("trio", "lastfm", "cross-attention", "User"),
    ("gate", "citeulike", "words", "Item"),
    ("arse", "lastfm", "recommendations", "User"),
    ("carca", "movielens", "cross-attention", "User"),
]
CLICKED = [  # (what, the address, the buttons), with Trio on lastfm
    ("A row of the list", "recommendations?", "[aria-label=Recommendations] .row"),
    ("A past item, to remove it", "recommendations?panel=whatif", "[aria-label=History] .row"),
    ("A word, to remove it", "words?", "button.word"),
]
# From the click or the key, until the script has ended, no chart changes any more, and a frame is drawn.
_STOPWATCH = """() => { window.repaint = new Promise((done, failed) => {
  const app = document.querySelector("[data-testid=stApp]");
  let pressed, stillness;
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => { pressed ??= performance.now(); }, true);
  setTimeout(failed, 30000, "Nothing was drawn.");
  const watch = new MutationObserver((changes) => {
    const counts = ({ target }) => target === app || target.closest(".vega-embed, .map");
    if (!pressed || app.dataset.testScriptState !== "notRunning" || !changes.some(counts)) return;
    clearTimeout(stillness);
    requestAnimationFrame(() => setTimeout(() => {
      const seconds = (performance.now() - pressed) / 1000;
      clearTimeout(stillness);
      stillness = setTimeout(() => { watch.disconnect(); done(seconds); }, 250);
    }));
  });
  const attributeFilter = ["data-test-script-state", "data-drawn", "d", "transform"];
  watch.observe(app, { attributeFilter, childList: true, subtree: true });
}); }"""
_NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def repaint(page: Page, act: Callable[[], None]) -> float:
    page.evaluate(_STOPWATCH)
    act()
    return float(page.evaluate("window.repaint"))


def opened(page: Page, url: str, awaited: str = "h1") -> None:
    page.goto(url)
    page.locator(awaited).first.wait_for()
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.wait_for_timeout(500)


def choose(page: Page, picker: str, label: str) -> float:
    page.get_by_role("combobox", name=picker).first.fill(label)
    return repaint(page, page.get_by_role("option", name=label, exact=True).first.click)


def labels(run: StoredRun, picker: str) -> list[str]:
    """Among those that every picker lists before a search."""
    listed = (run.data.users if picker == "User" else item_choices(run.data))[1:150]
    return list(np.random.default_rng(0).permutation(list(listed))[: CHOICES + 1])


def report(what: str, seconds: Sequence[float]) -> None:
    print_row([what, f"{np.median(seconds):.2f}", f"{max(seconds):.2f}"])


def listed(run: StoredRun) -> str:
    """Its key in the app, which has a copy."""
    shutil.copytree(run.folder, own_runs() / run.folder.name.replace("=", ""), dirs_exist_ok=True)
    return run.folder.name.replace("=", "")


def with_items(count: int) -> StoredRun:
    """GATE on citeulike, with more items. Each has a title of words drawn from the real ones, and so its own code."""
    if not (folder := RUNS / f"gate-citeulike-{count}-items").exists():
        data = dataset("citeulike")
        words = np.random.default_rng(0).choice(" ".join(data.titles).split(), (count - data.n_items, 6))
        titles = [f"{' '.join(drawn)} {number}" for number, drawn in enumerate(words)]
        more = pd.DataFrame({"title": titles, "text": titles}, [f"z{number}" for number in range(len(titles))])
        items = pd.concat([data.items[["title", "text"]], more])
        heed.train("gate", replace(data, items=items), folder, settings=SHORT, progress=False)
    return StoredRun(folder)


def clicks(page: Page, server: Server) -> None:
    for model, data, name, picker in VIEWED:
        run = trained(model, data, SHORT)
        opened(page, f"{server.url}/{name}?run={listed(run)}")
        seconds = [choose(page, picker, label) for label in labels(run, picker)]
        report(f"Another {picker.lower()} on {name.capitalize()}, {run.model_type.title} on {data}", seconds[1:])
    key = listed(trained("trio", "lastfm", SHORT))
    for what, address, query in CLICKED:
        opened(page, f"{server.url}/{address}&run={key}", query)
        buttons = [page.locator(query).nth(at % 3 + 1) for at in range(CHOICES)]
        report(f"{what}, Trio on lastfm", [repaint(page, button.click) for button in buttons])
    for number, slider in enumerate(("popularity", "variety")):
        opened(page, f"{server.url}/steer?run={key}&along={slider}", ".vega-embed")
        nudge = partial(page.get_by_role("slider").nth(number).press, "ArrowRight")
        report(f"The {slider} slider on Steer, Trio on lastfm", [repaint(page, nudge) for _ in range(CHOICES)])


def maps(page: Page, server: Server) -> None:
    for count in (20_000, 100_000):
        run = with_items(count)
        url = f"{server.url}/map?run={listed(run)}"
        report(f"The map of {count:,} items, the first time", [timed(opened, page, url, ".map[data-drawn]")[0]])
        report("Another user on it", [choose(page, "User", label) for label in labels(run, "User")[:6]][1:])
        page.locator(".map").hover(position={"x": 5, "y": 100})
        page.mouse.down()
        report("One frame of panning it", [timed(_pan, page, 400 + 20 * step)[0] for step in range(CHOICES)])
        page.mouse.up()


def _pan(page: Page, x: int) -> None:
    page.mouse.move(x, 400)
    page.evaluate(_NEXT_FRAME)


def memory(page: Page, server: Server) -> None:
    """Each view is a user or an item that was not seen before, with a new session every 50."""
    process, sizes, data = psutil.Process(server.pid), [], heed.load_data("sample")
    stops = ["recommendations?run=sample-carca", "friends?run=sample-arse"]
    stops += ["recommendations?run=sample-gate", "cross-attention?run=sample-carca"]
    for view in range(VIEWS):
        if view % 50 == 0:
            opened(page, f"{server.url}/{stops[view // 50 % len(stops)]}")
        choose(page, "User", data.users[view + 10])
        sizes.append(process.memory_info().rss / 1e6)
    print("\nThe server's MB after every 100 views: " + ", ".join(f"{size:.0f}" for size in sizes[99::100]))


def start(page: Page, server: Server) -> None:
    command = [shutil.which("heed", path=Path(sys.executable).parent), "--help"]
    report("`heed --help`", [timed(subprocess.check_output, command)[0] for _ in range(CHOICES)])
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        with serving(server.home, threads=None) as another:
            page.goto(another.url)
            page.locator(".word").first.wait_for()
            seconds.append(time.perf_counter() - started)
    report("From `heed app` to the first explanation", seconds)


def main() -> None:
    parts = {"clicks": clicks, "map": maps, "start": start, "memory": memory}
    print_header("Work", "Median, s", "Slowest, s")
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ["HEED_HOME"] = home
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET)
        with serving(Path(home), threads=None) as server:
            for name in sys.argv[1:] or ("clicks", "map", "start"):
                page = browser.new_page()
                page.set_default_timeout(300_000)
                parts[name](page, server)


if __name__ == "__main__":
    main()
