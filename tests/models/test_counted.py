"""Stored runs whose scores have counted parts. `tests/store/test_formats.py` holds the scores that they had."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import recsys_core as heed
from recsys_core.api.training import update
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps.running import as_run, run_sweep
from tests.explain.test_effects import plain_parts, random_edit
from tests.models.plain.counted import PlainCountedArse, PlainCountedGate
from tests.synthetic import FRIENDLESS, HEAVY, N_ITEMS, NEW_USER, village

STORED = Path(__file__).parents[1] / "fixtures" / "dataset-2"


@pytest.mark.parametrize(("name", "transcription"), [("gate", PlainCountedGate), ("arse", PlainCountedArse)])
def test_the_counted_parts_match_their_equations_under_any_edits(name, transcription):
    model, rng = StoredRun(STORED / name).model.double(), np.random.default_rng(0)
    scorer, plain = model.scorer(model.data.known), transcription(model, model.data.known)
    for user in (HEAVY, 3, FRIENDLESS, NEW_USER):
        edits, items = [NO_EDIT, *(random_edit(scorer, user, rng) for _ in range(3))], rng.permutation(N_ITEMS)[:20]
        for edit, parts in zip(edits, scorer.parts(user, edits, items), strict=True):
            np.testing.assert_allclose(parts, plain_parts(plain, user, edit)[:, items], atol=1e-4)


def test_a_label_tells_counts_the_papers_preset_and_heeds_training_apart(tmp_path):
    def label(name, preset=None, **settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        return heed.train(
            name, village(), folder, settings={"epochs": 1, **settings}, preset=preset, progress=False
        ).label

    assert [heed.load_run(STORED / name).evaluate().label for name in ("gate", "arse")] == [
        "gate + counts",
        "arse + counts",
    ]
    assert [label(name, "paper") for name in ("gate", "arse", "carca")] == [
        "gate (paper)",
        "arse (paper)",
        "carca (paper)",
    ]
    assert [label("gate"), label("gate", "paper", rho=3)] == ["gate", "gate (paper, adjusted)"]
    assert heed.load_run(STORED / "gate-paper").label == "gate"  # it holds the counts' settings, all switched off


@pytest.mark.parametrize(
    ("name", "audited"), [("gate", "word neighbor history"), ("arse", "friend friend_dynamic history")]
)
def test_counts_get_no_verdict_and_the_untrained_control_has_them_already(tmp_path, name, audited):
    run = heed.load_run(shutil.copytree(STORED / name, tmp_path / "run"))
    assert any("personal" in one for one in json.loads((run.path / "audit.json").read_text())["kinds"])
    assert list(StoredRun(run.path).audit.kinds) == list(run.audit(12).kinds) == audited.split()
    assert not StoredRun(run.path).audit.untrained.clear and len(run.report().trust) == 2
    page = run.explain_html("u000", "i003").partition("<details>")[0]
    assert "a count, not attention" in page and "ersonal" not in page
    blank = heed.train(name, run.data, tmp_path / "blank", settings={"epochs": 1}, progress=False)
    assert run.evaluate().untrained.ndcg != blank.evaluate().untrained.ndcg


@pytest.mark.parametrize(("name", "dropped"), [("gate", "taken_weight=1.5"), ("arse", "item_bias=trending")])
def test_update_trains_todays_model_and_says_what_it_dropped(tmp_path, capsys, name, dropped):
    old = heed.load_run(STORED / name)
    new = update(old, str(old.path), tmp_path / "new", {})
    assert (new.label, new.settings["width"]) == (name, 6) and "similar_items" not in new.settings
    assert dropped in capsys.readouterr().err


def test_a_stopped_run_trains_its_network_on_and_keeps_its_counts(tmp_path):
    before, folder = StoredRun(STORED / "arse").model, shutil.copytree(STORED / "arse", tmp_path / "run")
    fit_run(folder)
    run = StoredRun(folder)
    assert (run.status, run.epochs_done, run.label) == ("finished", 3, "arse + counts")
    assert run.model.similar.strengths.equal(before.similar.strengths)


def test_what_would_need_new_counts_is_refused_and_stays_readable(tmp_path):
    folder = shutil.copytree(STORED / "arse", tmp_path / "run")
    (folder / "checkpoint.safetensors").unlink()
    sweep = StoredSweep(shutil.copytree(STORED / "sweep", tmp_path / "sweep"))
    for work in (lambda: fit_run(folder), lambda: run_sweep(sweep.folder), lambda: as_run(sweep, sweep.trials[0])):
        with pytest.raises(heed.HeedError, match="no longer trains"):
            work()
    assert [trial.changes for trial in sweep.trials] == [{"taken_weight": 1}]
    assert len(heed.load_run(folder).recommend("u000")) == 10
