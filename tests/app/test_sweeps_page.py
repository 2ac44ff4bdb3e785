"""Sweeps and comparisons, as the pages start and show them."""

import re
import shlex

import pytest

import recsys_core as heed
from recsys_core.cli import main
from recsys_core.models.registry import MODELS
from recsys_core.store import library
from recsys_core.store.record import update_record
from recsys_core.store.sweeps import StoredSweep, list_sweeps, own_sweeps
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps import running
from tests.app.driving import charts, click, errors, given, links, press, rerun, said, tables, visit
from tests.fixtures.tiny import finished, planned


@pytest.mark.parametrize("setting", ["rho", "d_a"])
def test_the_papers_two_curves_are_one_click_each(started, setting):
    press(visit("train", model="gate", way="sensitivity"), f"Sensitivity to `{setting}`")
    assert StoredSweep(started[0]).plan.vary == {setting: list(MODELS["gate"].config_type.studies[setting])}


@pytest.mark.parametrize(("model", "way"), [("arse", "ablation"), ("carca", "search"), ("ease", "sensitivity")])
def test_the_command_on_the_page_makes_the_plan_that_the_button_does(started, tmp_path, monkeypatch, model, way):
    app = visit("train", model=model, way=way)
    command = shlex.split(app.code[0].value)
    press(app, "Start ")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "run_sweep", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
    with pytest.raises(SystemExit):
        main(command[1:])
    assert StoredSweep(tmp_path / "new-sweep").plan == StoredSweep(started[0]).plan


@pytest.mark.parametrize(
    ("asked", "drawn"),
    [({"vary": {"rho": [2, 9], "fusion": ["gate", "concat"]}}, 1), ({"ablate": True}, 1), ({"trials": 9}, 2)],
)
def test_a_finished_sweep_is_drawn_and_can_be_deleted(started, asked, drawn):
    running.run_sweep(planned(own_sweeps() / "mine", **asked).folder)
    app = visit("train", sweep="mine", model="popularity")
    assert charts(app) == drawn and not errors(app) and "Best on validation" in said(app)
    assert "See its recommendations" in links(press(app, "Open the winner"))
    press(app, "Yes, delete this sweep")
    assert list_sweeps() == ({}, {}) and len(library.own_folders()) == 1


def test_compare_opens_on_the_run_that_this_one_started_from(started):
    for key, rho in (("first", 5), ("other", 2), ("changed", 50)):
        finished(library.own_runs() / key, rho=rho)
    update_record(library.own_runs() / "changed", started_from="first")
    app, listed = visit("compare", run="changed"), library.list_runs().runs
    old, new = (listed[key].record.valid["ndcg@10"] for key in ("first", "changed"))
    assert f"from {old:.4f} to {new:.4f}" in said(app) and charts(app) == 4
    assert re.findall(r"<td[^>]*>([^<]*)", said(app)) == ["rho", "5.0", "50.0"]


@pytest.mark.parametrize("other", ["sample-carca", "sample-popularity"])
def test_runs_of_two_models_can_be_compared(other):
    app = visit("compare", run="sample-ease", other=other, on="test")
    assert "gained" in said(app) and not errors(app)


def test_a_user_who_gained_leads_to_both_of_their_lists():
    app = visit("compare", run="sample-carca", other="sample-ease")
    user = given(app, "gained")["rows"][1]["id"]
    click(app, "gained", user)
    for name, run in (("Before", "sample-ease"), ("After", "sample-carca")):
        listed = [row["id"] for row in given(app, f"list-{name}")["rows"]]
        assert listed == list(heed.load_run(run).recommend(user)["item_id"])


def test_a_sensitivity_curve_is_run_and_one_of_its_points_opened(started):
    finished(library.own_runs() / "tiny")
    app = visit("train", run="tiny", way="sensitivity", seeds="1")
    app.text_input[0].set_value("4, 12, 36")
    press(rerun(app), "Start 3 trials")
    running.run_sweep(sweep := started[0])
    click(rerun(app), f"clicks-sweep-{sweep.name}", tables(app)[0]["pick"][0])
    fit_run(run := started[1])
    assert library.StoredRun(run).config.rho == 4
    assert library.StoredRun(run).record.valid == StoredSweep(sweep).trials[0].valid
