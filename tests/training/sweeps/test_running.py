import json
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest

from recsys_core import HeedError
from recsys_core.cli import main
from recsys_core.data.dataset import Subset
from recsys_core.store.activity import stop_file
from recsys_core.store.datasets import write_dataset
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep, Trial
from recsys_core.training.sweeps import results, trials
from recsys_core.training.sweeps.running import run_sweep
from tests.fixtures import killing
from tests.fixtures.tiny import finished, outcomes, planned
from tests.synthetic import village
from tests.variants import NEURAL


@pytest.mark.parametrize("model", NEURAL)
def test_a_trial_scores_as_an_ordinary_run_does_and_the_winner_becomes_one(tmp_path, model):
    sweep = planned(tmp_path / "sweep", model, vary={"width": ["4", "8"]})
    run_sweep(sweep.folder)
    alone = [StoredRun(finished(tmp_path / str(width), model, width=width)).record.valid for width in (4, 8)]
    assert [trial.valid for trial in sweep.trials] == alone
    best = StoredRun(sweep.folder / "best")
    assert best.record.valid == max(alone, key=lambda valid: valid["ndcg@10"])
    assert (sweep.status, best.status, best.ranks("test").on) == ("finished", "finished", "test")


def test_no_trial_is_given_a_test_event(tmp_path, monkeypatch):
    seen, new_model = [], trials.new_model

    def spy(model_type, config, data, *rest):
        seen.append(set(data.events["subset"]))
        return new_model(model_type, config, data, *rest)

    monkeypatch.setattr(trials, "new_model", spy)
    run_sweep(planned(tmp_path / "sweep", trials=2).folder)
    assert seen == [{Subset.TRAIN, Subset.VALID}] * 2


def test_a_trial_that_diverges_is_recorded_as_failed_and_the_sweep_goes_on(tmp_path):
    # AdamW multiplies each weight by 1 - learning_rate * weight_decay, here -9, at every step.
    settings = {"learning_rate": 1, "epochs": 30}
    sweep = planned(tmp_path / "sweep", "arse", settings, vary={"weight_decay": [10, 0]})
    run_sweep(sweep.folder)
    assert [trial.status for trial in sweep.trials] == ["failed", "finished"] and "diverged" in sweep.trials[0].message
    assert StoredRun(sweep.folder / "best").config.weight_decay == 0


def test_a_sweep_in_which_every_trial_fails_says_why(tmp_path):
    sweep = planned(tmp_path / "sweep", "arse", {"learning_rate": 1, "epochs": 30}, vary={"weight_decay": [10]})
    with pytest.raises(HeedError, match=r"No trial finished.*diverged"):
        run_sweep(sweep.folder)
    assert sweep.status == "failed"


@killing.forks
def test_a_killed_search_resumes_with_no_trial_lost_or_repeated(tmp_path):
    unbroken, sweep = (planned(tmp_path / name, settings={"epochs": 6}, trials=12) for name in ("whole", "killed"))

    def kill_a_later_trial(trial):
        if trial.number == 3:
            trials.rank_held_out = lambda *_: killing.kill_self()

    assert killing.in_a_fork(lambda: run_sweep(sweep.folder, watch=kill_a_later_trial)) == signal.SIGKILL
    before, again = sweep.trials, []
    assert sweep.status == "interrupted" and 4 <= len(before) < 12
    run_sweep(sweep.folder, watch=lambda trial: again.append(trial.number))
    assert sweep.trials[: len(before)] == before and again == list(range(len(before), 12))
    run_sweep(unbroken.folder)
    assert outcomes(sweep) == outcomes(unbroken)
    assert {"finished", "pruned"} <= {trial.status for trial in sweep.trials}
    assert StoredRun(sweep.folder / "best").record.valid["ndcg@10"] >= sweep.trials[0].valid["ndcg@10"]


def test_a_stop_keeps_the_ended_trials_and_trains_no_winner(tmp_path):
    sweep = planned(tmp_path / "sweep", ablate=True)
    run_sweep(sweep.folder, watch=lambda trial: trial.number == 1 and stop_file(sweep.folder).touch())
    assert (sweep.status, len(sweep.trials), (sweep.folder / "best").exists()) == ("stopped", 2, False)
    run_sweep(sweep.folder)
    assert [trial.label for trial in sweep.trials] == ["whole model", *sweep.model_type.config_type.ablations]


def test_a_budget_in_minutes_counts_earlier_sittings(tmp_path):
    sweep = planned(tmp_path / "sweep", minutes=60)
    run_sweep(sweep.folder, watch=lambda trial: trial.number == 1 and stop_file(sweep.folder).touch())
    sweep.update(seconds=3601)
    run_sweep(sweep.folder)
    assert (sweep.status, len(sweep.trials)) == ("finished", 2)


def test_the_winner_over_seeds_has_the_best_mean_and_not_the_luckiest_seed(tmp_path):
    plan = planned(tmp_path / "sweep", vary={"rho": [1, 2]}, seeds=2).plan
    scores = [("rho=1", 0.9), ("rho=2", 0.6), ("rho=1", 0.1), ("rho=2", 0.5)]
    ended = [
        Trial(number=number, label=label, changes={}, seed=number // 2, status="finished", valid={"ndcg@10": score})
        for number, (label, score) in enumerate(scores)
    ]
    assert results.winner(plan, ended).number == 1
    spread = results.variants_table(plan, ended)[["mean", "low", "high"]]
    np.testing.assert_allclose(spread, [[0.5, 0.1, 0.9], [0.55, 0.5, 0.6]])


def heed_sweep(tmp_path, capsys, line):
    if not (tmp_path / "data").exists():
        write_dataset(replace(village(), name="village"), tmp_path / "data")
    with pytest.raises(SystemExit) as ended:
        main(["sweep", *line.split(), "--data", str(tmp_path / "data"), "--out", str(tmp_path / "out")])
    return ended.value.code, *capsys.readouterr()


def test_the_command_runs_a_grid_and_refuses_to_overwrite_it_or_resume_it_otherwise(tmp_path, capsys):
    code, out, _ = heed_sweep(tmp_path, capsys, "ease --vary penalty=1,10,10.0 --json")
    found = json.loads(out)
    assert code == 0 and [trial["changes"] for trial in found["trials"]] == [{"penalty": 1}, {"penalty": 10}]
    assert StoredRun(tmp_path / "out/best").record.config == found["trials"][found["winner"]]["changes"]
    assert "already holds a sweep" in heed_sweep(tmp_path, capsys, "ease --vary penalty=1,10")[2]
    assert "other data or options" in heed_sweep(tmp_path, capsys, "ease --vary penalty=5 --resume")[2]
    code, out, err = heed_sweep(tmp_path, capsys, "ease --vary penalty=1,10 --resume")
    assert (code, err) == (0, "") and "penalty=10" in out and len(StoredSweep(tmp_path / "out").trials) == 2


def test_the_command_searches_among_given_values_and_reports_importance(tmp_path, capsys):
    code, out, _ = heed_sweep(tmp_path, capsys, "itemknn --vary neighbors=1,3,20 --search shrinkage --trials 10")
    tried = StoredSweep(tmp_path / "out").trials
    assert code == 0 and "Importance: " in out
    assert tried[0].changes == {} and {trial.changes["neighbors"] for trial in tried[1:]} <= {1, 3, 20}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gate", "budget with --trials or --minutes"),
        ("gate --vary rho=0,5", "rho must be a number from 1 to 500"),
        ("gate --vary roh=5", "Did you mean rho"),
        ("gate --vary rho=", "has no values"),
        ("gate --search roh --trials 3", "Did you mean rho"),
        ("gate --trials 0", "--trials must be"),
        ("gate --minutes nan", "--minutes must be"),
        ("gate --trials 3 --seeds 2", "a search takes only one"),
        ("gate --ablate --trials 3", "study of its own"),
        ("gate --vary rho=1,2 --seeds 600", "the limit is 1,000"),
        ("carca --vary heads=1,3", "must divide width"),
        ("popularity --trials 3", "no settings to search"),
        ("ease --ablate", "no parts to take out"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, capsys, line, message):
    code, _, err = heed_sweep(tmp_path, capsys, line)
    assert code == 2 and message in err and not (tmp_path / "out").exists()


def test_settings_that_fit_only_together_can_be_varied(tmp_path):
    plan = planned(tmp_path / "sweep", "carca", {"width": 6}, vary={"heads": ["2", "3"]}).plan
    assert list(plan.variants.values()) == [{"heads": 2}, {"heads": 3}]


def test_without_the_extra_the_message_says_how_to_install_ray(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    code, _, err = heed_sweep(tmp_path, capsys, "gate --trials 2 --ray local")
    assert code == 2 and "pip install '.[ray]'" in err and not (tmp_path / "out").exists()
