"""What was stored in a released format opens whole, with the same numbers. Never rebuild these fixtures."""

import json
import shutil
from pathlib import Path

import pytest

import recsys_core as heed
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep
from recsys_core.store.zips import verify
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps.running import run_sweep

STORED = Path(__file__).parents[1] / "fixtures" / "format-1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("model", ["gate", "arse", "carca", "popularity", "itemknn", "ease"])
def test_a_version_1_run_opens_with_the_same_scores(model):
    verify(StoredRun(STORED / model))
    run, expected = heed.load_run(STORED / model), EXPECTED[model]
    assert list(run.recommend_all(3)["score"]) == pytest.approx(expected["scores"], abs=1e-4)
    assert list(run.explain("u000", "i000").evidence["effect"]) == pytest.approx(expected["effects"], abs=1e-4)
    assert run.evaluate().metrics["ndcg@10"] == pytest.approx(expected["ndcg@10"])


def test_a_version_1_run_keeps_its_audit_and_a_stopped_one_resumes(tmp_path):
    assert StoredRun(STORED / "gate").audit.kinds.keys() == {"word", "neighbor", "history"}
    run = StoredRun(shutil.copytree(STORED / "arse", tmp_path / "run"))
    assert (run.status, len(run.epochs)) == ("stopped", 2)
    fit_run(run.folder)
    assert (run.status, len(run.epochs)) == ("finished", 3)


def test_a_stopped_version_1_sweep_resumes(tmp_path):
    sweep = StoredSweep(shutil.copytree(STORED / "sweep", tmp_path / "sweep"))
    [first] = sweep.trials
    run_sweep(sweep.folder)
    assert sweep.trials[0] == first and [trial.changes["penalty"] for trial in sweep.trials] == [1, 10]
