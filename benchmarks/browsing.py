"""The app as a browser sees it: `python -m benchmarks.browsing [memory]`. It needs Chromium."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

import recsys_core as heed
from benchmarks.real import dataset, print_header, print_row, timed, trained
from recsys_core.explain.choices import item_choices
from recsys_core.store.library import own_runs
from recsys_core.store.runs import StoredRun
from tests.app.serving import QUIET, browser_path, serving

CHOICES, VIEWS, MANY = 11, 500, 100_000
VIEWED = [  # (model, data, page, what is chosen)
    ("trio", "movielens", "recommendations", "User"),
    ("gate", "citeulike", "words", "Item"),
    ("arse", "lastfm", "recommendations", "User"),
    ("arse", "lastfm", "friends", "User"),
    ("carca", "movielens", "cross-attention", "User"),
]
# From the key press, until the script has ended, no chart changes any more, and the browser has drawn a frame.
_STOPWATCH = """() => { window.repaint = new Promise((done) => {
  const app = document.querySelector("[data-testid=stApp]");
  let pressed, stillness;
  document.addEventListener("keydown", () => { pressed = performance.now(); }, { capture: true, once: true });
  const watch = new MutationObserver((changes) => {
    const counts = ({ target }) => target === app || target.closest(".vega-embed");
    if (!pressed || app.dataset.testScriptState !== "notRunning" || !changes.some(counts)) return;
    requestAnimationFrame(() => setTimeout(() => {
      const seconds = (performance.now() - pressed) / 1000;
      clearTimeout(stillness);
      stillness = setTimeout(() => { watch.disconnect(); done(seconds); }, 250);
    }));
  });
  watch.observe(app, { attributeFilter: ["data-test-script-state", "d", "transform"], childList: true, subtree: true });
}); }"""


def entered(page: Page, key: str = "Enter") -> float:
    page.evaluate(_STOPWATCH)
    page.keyboard.press(key)
    return float(page.evaluate("window.repaint"))


def opened(page: Page, url: str) -> None:
    page.goto(url)
    page.locator(".vega-embed").first.wait_for()
    page.locator("[data-test-script-state=notRunning]").wait_for()


def choose(page: Page, picker: str, label: str) -> float:
    page.get_by_role("combobox", name=picker).first.fill(label)
    page.get_by_role("option", name=label, exact=True).first.wait_for()
    page.keyboard.press("ArrowDown")
    return entered(page)


def labels(run: StoredRun, picker: str) -> list[str]:
    """Among those that every picker lists before a search."""
    listed = (run.data.users if picker == "User" else item_choices(run.data))[1:150]
    return list(np.random.default_rng(0).permutation(list(listed))[: CHOICES + 2])


def report(what: str, seconds: Sequence[float]) -> None:
    print_row([what, *(f"{value:.2f}" for value in np.percentile(seconds, [50, 95]))])


def many_items() -> None:
    data = dataset("movielens")
    titles = pd.Series([f"Film {number}" for number in range(MANY - data.n_items)])
    more = pd.DataFrame({"title": titles.to_numpy(), "text": ""}, index="z" + titles)
    items = pd.concat([data.items[["title", "text"]], more])
    heed.train("gate", replace(data, items=items), own_runs() / "many", settings={"epochs": 1}, progress=False)


def memory(page: Page, server: Any) -> None:
    """Each view is a user or an item that was not seen before, with a new session every 50."""
    process, sizes, data = psutil.Process(server.pid), [], heed.load_data("sample")
    stops = [("recommendations?run=sample-carca", "User"), ("friends?run=sample-arse", "User")]
    stops += [("recommendations?run=sample-gate", "User"), ("cross-attention?run=sample-carca", "User")]
    for view in range(VIEWS):
        where, picker = stops[view // 50 % len(stops)]
        if view % 50 == 0:
            opened(page, f"{server.url}/{where}")
        choose(page, picker, data.users[view + 10])
        sizes.append(process.memory_info().rss / 1e6)
    print("\nThe server's MB after every 100 views: " + ", ".join(f"{size:.0f}" for size in sizes[99::100]))


def starts(browser: Browser, home: Path) -> None:
    print_header("Work", "Median, s", "95th percentile, s")
    command = [shutil.which("heed", path=Path(sys.executable).parent), "--help"]
    report("`heed --help`", [timed(subprocess.check_output, command)[0] for _ in range(9)])
    seconds = []
    for _ in range(3):
        page, started = browser.new_page(), time.perf_counter()
        with serving(home, threads=None) as server:
            page.goto(server.url)
            page.locator(".word").first.wait_for()
            seconds.append(time.perf_counter() - started)
        page.close()
    report("From `heed app` to the first explanation", seconds)


def repaints(page: Page, server: Any) -> None:
    many_items()
    for model, data, name, picker in VIEWED:
        run = trained(model, data)
        shutil.copytree(run.folder, own_runs() / f"{model}-{data}", dirs_exist_ok=True)
        opened(page, f"{server.url}/{name}?run={model}-{data}")
        seconds = [choose(page, picker, label) for label in labels(run, picker)]
        report(f"Another {picker.lower()} on {name.capitalize()}, {run.model_type.title} on {data}", seconds[2:])
    for number, slider in enumerate(("popularity", "variety")):
        opened(page, f"{server.url}/steer?run=trio-movielens&along={slider}")
        page.get_by_role("slider").nth(number).focus()
        report(
            f"The {slider} slider on Steer, Trio on movielens", [entered(page, "ArrowRight") for _ in range(CHOICES)]
        )
    opened(page, f"{server.url}/words?run=many")
    seconds = []
    for number in range(90_000, 90_000 + CHOICES):
        page.get_by_role("textbox", name="Search").fill(f"film {number}")
        seconds.append(entered(page))
        page.wait_for_url(re.compile(f"item=.*{number}"))
    report(f"Searching {MANY:,} items, and showing the match", seconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ["HEED_HOME"] = home
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET)
        if "memory" not in sys.argv:
            starts(browser, Path(home))
        with serving(Path(home), threads=None) as server:
            (memory if "memory" in sys.argv else repaints)(browser.new_page(), server)


if __name__ == "__main__":
    main()
