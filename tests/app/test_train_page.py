"""The Train page holds what is typed, starts a job once, and says what each slider does."""

import numpy as np
import pytest

import recsys_core as heed
from recsys_core.models.registry import MODELS
from recsys_core.store.library import own_runs
from recsys_core.store.record import update_record
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep, own_sweeps
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps.running import run_sweep
from tests.app.driving import click, control, errors, given, press, reloaded, rerun, said, tables, visit
from tests.fixtures.tiny import finished, planned, queued

pytestmark = pytest.mark.usefixtures("started")


def curves(app):
    return [table[table["role"] == "point"] for table in tables(app) if "now" in set(table.get("role", ()))]


def test_the_name_the_seed_and_the_sliders_outlast_a_move_a_clash_and_a_reload(started):
    app = visit("train", run="sample-carca")
    app.text_input[0].set_value("Mine")
    rerun(app).number_input[0].set_value(7)
    control(rerun(app), "dropout").set_value(0.5)
    control(rerun(app), "heads").set_value(3)
    assert "must divide width" in errors(rerun(app))[0]
    control(app, "heads").set_value(4)
    press(reloaded(rerun(app)), "Start training")
    record = StoredRun(started[0]).record
    assert (record.name, record.seed, record.config["dropout"], record.config["heads"]) == ("Mine", 7, 0.5, 4)


@pytest.mark.parametrize("changes", ["{", "[1]", '{"rho":-1,"nothing":2}', '{"rho":[]}'])
def test_settings_in_a_link_that_cannot_be_are_left_out(changes):
    app = visit("train", run="sample-gate", set=changes, seed="-4", way="run")
    assert control(app, "rho").value == heed.load_run("sample-gate").settings["rho"] and not errors(app)


def test_another_setting_stays_set_and_in_sight_when_the_one_to_vary_changes(started):
    app = visit("train", run="sample-gate", way="sensitivity", more="1")
    control(app, "dropout").set_value(0.2)
    rerun(app).multiselect[0].set_value(["d_a", "width"])
    assert control(rerun(app), "dropout").value == 0.2 and not any(box.slider for box in app.expander)
    press(app, " trials")
    plan = StoredSweep(started[0]).plan
    assert (plan.base["dropout"], list(plan.vary)) == (0.2, ["d_a", "width"])


@pytest.mark.parametrize(("way", "label"), [("run", "Start training"), ("sensitivity", " trials")])
def test_a_second_click_starts_no_second_job(started, way, label):
    first, second = (visit("train", run="sample-ease", way=way) for _ in range(2))
    press(press(first, label), label)
    assert press(second, label).query_params == first.query_params and len(started) == 1


def test_an_emptied_list_of_values_gets_a_message_in_the_pages_words():
    app = visit("train", run="sample-ease", way="sensitivity")
    app.text_input[0].set_value("")
    [message] = errors(rerun(app))
    assert "penalty has no values to try" in message and "--" not in message


def test_an_ablation_puts_back_the_part_that_its_run_lacks(started):
    finished(own_runs() / "no-friends", "arse", social="off")
    app = visit("train", run="no-friends", way="ablation")
    assert "puts it back: social=attention" in said(app)
    press(app, " trials")
    plan = StoredSweep(started[0]).plan
    social = {label: (plan.base | changes)["social"] for label, changes in plan.variants.items()}
    assert (social["whole model"], social["static alone"], social["no friends"]) == ("attention", "attention", "off")


def test_the_papers_settings_are_ablated_as_they_are(started):
    press(visit("train", model="carca", start="paper", way="ablation"), " trials")
    variants = StoredSweep(started[0]).plan.variants
    assert variants["whole model"] == {} and "no context" in variants and "no order" not in variants


def test_from_the_menu_what_did_not_finish_is_listed_and_a_failed_run_lends_its_settings():
    update_record(finished(own_runs() / "cut"), status="running")
    update_record(queued(own_runs() / "wild", learning_rate=1.0), status="failed", message="Training diverged.")
    app = visit("train", run="sample-ease")
    rows = {row["title"]: row for row in given(app, "ended")["rows"]}
    assert {title: row["badge"] for title, row in rows.items()} == {"cut": "interrupted", "wild": "failed"}
    assert "Training diverged." in said(click(app, "ended", rows["wild"]["id"]))
    assert control(press(app, "Change its settings"), "learning_rate").value == 1.0
    assert app.selectbox(key="url-data").value == "run"


def test_a_sensitivity_curve_rises_along_its_axis_however_it_was_typed():
    run_sweep(planned(own_sweeps() / "mine", vary={"rho": [50, 5, 20]}).folder)
    app = visit("train", sweep="mine", model="popularity")
    assert list(tables(app)[0]["label"]) == ["5", "20", "50"]
    assert '"domain": ["5", "20", "50"]' in app.get("vega_lite_chart")[0].proto.spec


def test_moving_a_slider_builds_and_trains_no_model(monkeypatch):
    monkeypatch.setattr(MODELS["gate"], "__init__", lambda *_: pytest.fail("a model was built"))
    app = visit("train", run="sample-gate", more="1")
    control(app, "epochs").set_value(2)
    assert "epochs=2" in rerun(app).code[0].value


def test_one_click_measures_a_setting_and_its_curve_then_has_those_trials_alone(started):
    finished(own_runs() / "elsewhere", rho=300, dropout=0.1)
    finished(own_runs() / "mine")
    app = visit("train", run="mine")
    assert curves(app) == []
    app.button(key="try-rho").click()
    rerun(app)
    run_sweep(started[0])
    trials = {trial.changes["rho"]: trial.valid["ndcg@10"] for trial in StoredSweep(started[0]).trials}
    [points] = curves(app := visit("train", run="mine", more="1"))
    assert len(trials) == 3 and dict(zip(map(float, points["value"]), points["ndcg"], strict=True)) == trials
    control(app, "dropout").set_value(0.6)
    assert f"Tried with dropout={heed.load_run('mine').settings['dropout']}." in said(rerun(app))


def test_a_changed_run_says_how_many_lists_changed_and_what_it_could_have_detected(started):
    app = visit("train", run="sample-ease")
    control(app, "penalty").set_value(10.0)
    press(rerun(app), "Start training")
    fit_run(started[0])
    before, after = heed.load_run("sample-ease"), heed.load_run(started[0])
    lists = [run.recommend_all().groupby("user_id")["item_id"].agg(frozenset) for run in (before, after)]
    gains = after.evaluate("valid").per_user["ndcg@10"] - before.evaluate("valid").per_user["ndcg@10"]
    assert f"changed for {(lists[0] != lists[1]).sum()} of {len(lists[0])} users" in said(rerun(app))
    assert f"less than {(1.96 + 0.84) * gains.std() / np.sqrt(len(gains)):.4f}" in said(app)
