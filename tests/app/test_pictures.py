"""Every chart of the pages, as it is saved."""

import json

import pytest

from pages.components import widgets
from recsys_core.store.sweeps import own_sweeps
from recsys_core.training.sweeps.running import run_sweep
from recsys_core.views.saving import picture
from tests.app.driving import visit
from tests.fixtures.tiny import planned

USER = "reader-003"
# The texts that reach outside the picture, and for each key its number of painted parts.
LOOK = """() => {
  const frame = document.documentElement.getBoundingClientRect();
  const all = (query) => [...document.querySelectorAll(query)];
  const outside = ({ left, right, top, bottom }) =>
    left < frame.left || right > frame.right || top < frame.top || bottom > frame.bottom;
  const painted = (path) => !(path.getAttribute("fill") ?? "").startsWith("url(")
    || document.querySelector(path.getAttribute("fill").slice(4, -1) + " stop");
  return {
    cut: all("text").filter((text) => outside(text.getBoundingClientRect()) || text.textContent.includes("…"))
      .map((text) => text.textContent),
    marks: all(".role-mark > *").length,
    key: all(".role-legend-symbol path, .role-legend-gradient path").filter(painted).length,
  };
}"""


@pytest.mark.browser
def test_every_saved_svg_opens_offline_with_its_key_and_whole_labels(browser, started, tmp_path, monkeypatch):
    drawn, draw = {}, widgets.draw
    monkeypatch.setattr(
        widgets, "draw", lambda name, chart, *more: (drawn.update({name: chart}), draw(name, chart, *more))
    )
    asked = {"curve": {"vary": {"rho": [2, 9]}}, "grid": {"vary": {"rho": [2], "d_a": [1, 2]}}, "search": {"trials": 2}}
    for key, plan in asked.items():
        run_sweep(planned(own_sweeps() / key, settings={"epochs": 1}, **plan).folder)
        visit("train", sweep=key, model="popularity")
    pages = {
        "gate": "words neighbours audit curves report",
        "arse": "friends",
        "carca": "cross-attention recommendations",
    }
    for model, names in pages.items():
        for name in names.split():
            visit(name, run=f"sample-{model}", user=USER)
    assert {"neighbour-graph", "friend-graph", "cross-attention", "self", "slice", "sweep-grid"} < drawn.keys()
    with browser.new_context(offline=True) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        for name, chart in drawn.items():
            (file := tmp_path / f"{name}.svg").write_bytes(picture(chart))
            page.goto(file.as_uri())
            found = page.evaluate(LOOK)
            assert (found["cut"], requests.pop(), requests) == ([], file.as_uri(), []), name
            assert found["marks"], name
            assert bool(found["key"]) == ('"legend": {' in json.dumps(chart.spec)), name
