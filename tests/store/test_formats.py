"""What was stored in a released format opens whole, with the same numbers. Never rebuild these fixtures."""

import json
import shutil
from pathlib import Path

import pytest

import recsys_core as heed
from recsys_core.store.reports import read_report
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
    run, expected = heed.load_run(STORED / model, as_judged=True), EXPECTED[model]
    assert list(run.recommend_all(3)["score"]) == pytest.approx(expected["scores"], abs=1e-4)
    assert list(run.explain("u000", "i000").evidence["effect"]) == pytest.approx(expected["effects"], abs=1e-4)
    assert run.evaluate().metrics["ndcg@10"] == pytest.approx(expected["ndcg@10"])


def test_a_version_1_run_keeps_its_audit_and_a_stopped_one_resumes(tmp_path):
    assert StoredRun(STORED / "gate").audit.kinds.keys() == {"word", "neighbor", "history"}
    run = StoredRun(shutil.copytree(STORED / "arse", tmp_path / "run"))
    assert (run.status, run.epochs_done) == ("stopped", 2)
    fit_run(run.folder)
    assert (run.status, run.epochs_done) == ("finished", 3)


def test_a_stopped_version_1_sweep_resumes(tmp_path):
    sweep = StoredSweep(shutil.copytree(STORED / "sweep", tmp_path / "sweep"))
    [first] = sweep.trials
    run_sweep(sweep.folder)
    assert sweep.trials[0] == first and [trial.changes["penalty"] for trial in sweep.trials] == [1, 10]


WITH_DATASET_2 = STORED.with_name("dataset-2")
EXPECTED_2 = json.loads((WITH_DATASET_2 / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED_2)
def test_a_run_with_a_version_2_dataset_scores_and_explains_as_it_did(name):
    verify(StoredRun(WITH_DATASET_2 / name))
    run, expected = heed.load_run(WITH_DATASET_2 / name, as_judged=True), EXPECTED_2[name]
    receipt = run.explain("u000", expected["item"])
    measured = {
        "scores": lambda: run.recommend_all(3)["score"],
        "effects": lambda: receipt.evidence["effect"],
        "shares": lambda: receipt.evidence["share"].fillna(0),
        "scores_under_it": lambda: run.recommend("u000", 30, what_if=heed.WhatIf(**expected["what_if"]))["score"],
        "new_user": lambda: run.recommend(history=["i003", "i007"])["score"],
        "words": lambda: run.words("i000")["effect"].dropna(),
        "draft": lambda: run.words(text="sea king gold")["effect"],
        "reach": lambda: run.reach("i000", ["moon king"])["reach"],
    }
    for what in expected.keys() - {"item", "parts", "what_if", "ndcg@10"}:
        assert list(measured[what]()) == pytest.approx(expected[what], abs=1e-4), what
    assert receipt.parts.set_index("name")["value"].to_dict() == pytest.approx(expected["parts"], abs=1e-4)
    assert run.evaluate().metrics["ndcg@10"] == pytest.approx(expected["ndcg@10"])
    assert (len(run.data.dislikes), run.data.has_weights, run.data.user_names[3]) == (2, True, "Reader 3")


FORMAT_2 = STORED.with_name("format-2")
EXPECTED_TODAY = json.loads((FORMAT_2 / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED_TODAY)
def test_a_version_2_run_lists_and_explains_as_it_did(name):
    verify(StoredRun(FORMAT_2 / name))
    run, expected = heed.load_run(FORMAT_2 / name), EXPECTED_TODAY[name]
    measured = {
        "scores": lambda: run.recommend_all(3)["score"],
        "effects": lambda: run.explain("u000", expected["item"]).evidence["effect"],
        "new_user": lambda: run.recommend(history=["i003", "i007"])["score"],
        "draft": lambda: run.words(text="Kings sailed the seas for gold")["effect"].dropna(),
    }
    for what in expected.keys() - {"item", "lists", "ndcg@10"}:
        assert list(measured[what]()) == pytest.approx(expected[what], abs=1e-4), what
    assert list(run.recommend("u000", 5)["item_id"]) == expected["lists"]
    assert run.evaluate().metrics["ndcg@10"] == pytest.approx(expected["ndcg@10"])


def test_a_version_2_run_keeps_its_audit_its_report_and_its_snapshots():
    run = StoredRun(FORMAT_2 / "trio")
    assert run.audit.kinds["history"].verdict == "exact" and run.audit.untrained
    assert read_report(run).exposure.users == 16
    assert run.snapshots.epochs == [0, 1, 2]
