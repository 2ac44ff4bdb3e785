"""The pages, with a model from an installed package."""

from typing import Annotated

import pytest

import recsys_core as heed
from recsys_core.plugin import described
from recsys_core.store import library
from recsys_core.store.runs import StoredRun
from recsys_core.training.fitting import fit_run
from tests.app.driving import by_menu, charts, click, control, errors, press, rerun, said, score, tables, visit


def test_its_maps_are_drawn_and_its_own_evidence_can_be_clicked_off(sasrec, sasrec_run):
    run = heed.load_run(sasrec_run)
    item = run.recommend("reader-003")["item_id"][0]
    receipt, facets = run.explain("reader-003", item), run.attention("facets", user="reader-003", item=item)
    genre = receipt.evidence.query("kind == 'genre'").sort_values("effect", key=abs).iloc[-1]

    app = visit("recommendations", run=library.open_by_path(sasrec_run), user="reader-003", evidence="genre")
    drawn = tables(app)[-1].pivot(index="column_name", columns="row_name", values="value")
    assert "Genres by facet" in said(app)
    assert drawn.loc[facets.index, facets.columns].to_numpy() == pytest.approx(facets.to_numpy())
    shown = score(click(app, "pieces-genre", genre["id"]))
    assert abs(genre["effect"]) > 2e-3 and shown == pytest.approx(receipt.score - genre["effect"], abs=1e-3)
    assert "No item sees a later one." in said(by_menu(app, "cross-attention")) and charts(app) == 2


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


@pytest.mark.parametrize("page", ["audit", "curves", "compare", "runs", "words", "steer", "map", "learning"])
def test_every_other_page_opens_with_its_run(sasrec, sasrec_run, page):
    app = visit(page, run=library.open_by_path(sasrec_run))
    assert not errors(app) and said(app)


def test_without_the_package_the_runs_page_says_what_to_install(sasrec, sasrec_run, restart):
    key = library.open_by_path(sasrec_run)
    restart()
    assert "heed-sasrec" in said(visit("runs", chosen=key))
    assert "Score " in said(visit("recommendations", run=key))
