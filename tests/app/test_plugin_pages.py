"""The pages, with a model from an installed package."""

import os
import re
import shutil
from typing import Annotated
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

import recsys_core as heed
from recsys_core.plugin import described
from recsys_core.store import library
from recsys_core.store.runs import StoredRun
from recsys_core.training.fitting import fit_run
from tests.app.driving import control, errors, menu, press, rerun, said, settle, visit
from tests.app.serving import serving


@pytest.fixture
def server(site, sasrec_run, tmp_path):
    shutil.copytree(sasrec_run, tmp_path / "runs" / "sasrec")
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    with patch.dict(os.environ, PYTHONPATH=path), serving(tmp_path) as running:
        yield running


@pytest.mark.browser
def test_its_maps_are_drawn_and_its_own_evidence_can_be_clicked_off(page, sasrec, sasrec_run):
    run = heed.load_run(sasrec_run)
    item = run.recommend("reader-003")["item_id"][0]
    receipt, facets = run.explain("reader-003", item), run.attention("facets", user="reader-003", item=item)
    genre = receipt.evidence.query("kind == 'genre'").sort_values("effect", key=abs).iloc[-1]

    page.goto("/recommendations?run=sasrec&user=reader-003&evidence=genre")
    expect(page.get_by_text("Genres by facet")).to_be_visible()
    drawn = page.locator("[class*=-chart-facets]")
    for label in (*facets.index, *facets.columns, f"{facets.to_numpy().max():.0%}"):
        expect(drawn).to_contain_text(label)
    settle(page)
    page.get_by_role("group", name="Genres").get_by_role("button", name=genre["label"]).click()
    score = page.get_by_text(re.compile(r"^Score -?\d"))
    expect(score).to_contain_text("(was")
    shown = float(re.match(r"Score (\S+),", score.inner_text())[1])
    assert abs(genre["effect"]) > 2e-3 and shown == pytest.approx(receipt.score - genre["effect"], abs=1e-3)

    menu(page, "Cross-attention")
    expect(page.locator("[class*=-chart-causal] .vega-embed svg").first).to_be_visible()
    expect(page.get_by_text("No item sees a later one.")).to_be_visible()
    expect(page.get_by_test_id("stException")).to_have_count(0)


@pytest.fixture
def started(sasrec, started):
    return started


def test_its_plain_settings_get_controls_that_reach_the_run(started):
    app = visit("train", model="sasrec", more="1")
    assert control(app, "width").value == 32 and control(app, "dropout").value == 0.1
    control(app, "width").set_value(16)
    control(app, "heads").set_value(4)
    next(button for button in rerun(app).button if button.label == "Start training").click()
    rerun(app)
    assert (StoredRun(started[0]).config.width, StoredRun(started[0]).config.heads) == (16, 4)


def test_a_setting_that_the_model_refuses_is_a_message_on_the_page(started):
    app = visit("train", model="sasrec")
    control(app, "width").set_value(5)
    press(rerun(app), "Start training")
    with pytest.raises(AssertionError):
        fit_run(started[0])
    assert "divisible by num_heads" in said(rerun(app))


def test_narrow_fixed_and_textual_settings_get_controls_too(sasrec, started):
    class Odd(sasrec.SasRecConfig):
        noise: Annotated[float, described("Narrow.", 0, 0.001)] = 0.0002
        layers: Annotated[int, described("Fixed.", 1, 1)] = 1
        shift: int = -3
        label: str = "plain"

    heed.register(type("Odd", (sasrec.SasRec,), {"name": "odd", "config_type": Odd}))
    app = visit("train", model="odd", more="1")
    assert not errors(app) and (control(app, "noise").step, control(app, "shift").value) == (0.0001, -3)


@pytest.mark.parametrize("page", ["audit", "curves", "compare", "runs", "words", "steer"])
def test_every_other_page_opens_with_its_run(sasrec, sasrec_run, page):
    app = visit(page, run=library.open_by_path(sasrec_run))
    assert not errors(app) and said(app)


def test_without_the_package_the_runs_page_says_what_to_install(sasrec, sasrec_run, restart):
    key = library.open_by_path(sasrec_run)
    restart()
    assert "heed-sasrec" in said(visit("runs", chosen=key))
    assert "Score " in said(visit("recommendations", run=key))
