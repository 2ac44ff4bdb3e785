import errno
import os
import random
import signal
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

from recsys_core import HeedError
from recsys_core.models.base.contract import new_model
from recsys_core.models.registry import MODELS
from recsys_core.store import weights
from recsys_core.store.activity import stop_file, working_on
from recsys_core.store.record import update_record
from recsys_core.store.runs import CHECKPOINT, StoredRun
from recsys_core.store.zips import verify
from recsys_core.training import fitting
from recsys_core.training.fitting import fit_run
from recsys_core.training.loop import Progress, train_epochs
from tests.fixtures import killing
from tests.fixtures.tiny import files_of, finished, queued, scores
from tests.synthetic import village
from tests.variants import NEURAL


def outcome(folder):
    """All that must be the same for two runs, however often one was interrupted."""
    run = StoredRun(folder)
    tensors = weights.read_tensors(folder / weights.FILE)
    history = run.epochs.drop(columns=["seconds", "train_seconds"]).fillna(-1).to_dict("list")
    return {name: value.tolist() for name, value in tensors.items()}, history, run.record.valid, run.status


def at_epoch(number, act):
    return lambda row, _: row["epoch"] == number and act()


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_run_gives_the_scores_of_the_model_that_was_trained(tmp_path, name):
    folder = finished(tmp_path / "run", name)
    model = new_model(MODELS[name], StoredRun(folder).config, village(), 0, torch.device("cpu"))
    list(train_epochs(model, model.optimizer(), Progress(), 0))
    expected = model.requires_grad_(False).scorer(village().known).scores(np.arange(village().n_users))
    np.testing.assert_array_equal(scores(folder), expected.numpy())
    assert StoredRun(folder).status == "finished" and not (folder / CHECKPOINT).exists()


@pytest.mark.parametrize(("name", "averaging"), [("trio", 0), *((name, 0.7) for name in NEURAL)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, name, averaging):
    unbroken = finished(tmp_path / "unbroken", name, epochs=5, averaging=averaging)
    folder = queued(tmp_path / "broken", name, epochs=5, averaging=averaging)
    with pytest.raises(KeyboardInterrupt):
        fit_run(folder, watch=at_epoch(1, interrupt))
    assert StoredRun(folder).status == "interrupted"
    fit_run(folder, watch=at_epoch(3, stop_file(folder).touch))
    assert (StoredRun(folder).status, StoredRun(folder).epochs_done) == ("stopped", 3)
    fit_run(folder)
    assert outcome(folder) == outcome(unbroken)


def test_stop_keeps_the_best_weights_and_not_the_last(tmp_path):
    judged = StoredRun(finished(tmp_path / "long", epochs=15, learning_rate=0.1)).epochs["ndcg@10"].to_numpy()[1:]
    last = 1 + int(np.flatnonzero(judged < np.maximum.accumulate(judged))[0])
    best = 1 + int(judged[:last].argmax())
    folder = queued(tmp_path / "stopped", epochs=50, learning_rate=0.1)
    fit_run(folder, watch=at_epoch(last, stop_file(folder).touch))
    run = StoredRun(folder)
    assert (run.status, run.record.best_epoch, run.epochs_done) == ("stopped", best, last)
    np.testing.assert_array_equal(scores(folder), scores(finished(tmp_path / "best", epochs=best, learning_rate=0.1)))


def test_a_stop_meant_for_a_dead_process_does_not_stop_the_resumed_one(tmp_path):
    folder = queued(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        fit_run(folder, watch=at_epoch(1, interrupt))
    stop_file(folder).touch()
    fit_run(folder)
    assert StoredRun(folder).status == "finished"


@killing.forks
def test_training_killed_at_8_random_moments_leaves_8_runs_that_open_and_resume(tmp_path):
    settings, chance, reached = {"epochs": 4, "averaging": 0.5}, random.Random(0), set()
    for name in NEURAL:
        unbroken = outcome(finished(tmp_path / name, name, **settings))
        # A first training imports and caches, so the calls are counted in a second.
        calls = killing.fit(queued(tmp_path / f"{name}-counted", name, **settings))
        for number in range(2):
            run = StoredRun(queued(tmp_path / f"{name}-{number}", name, **settings))
            assert killing.in_a_fork(partial(killing.fit, run.folder, chance.randrange(calls))) == signal.SIGKILL
            assert (run.record.status, run.status) == ("running", "interrupted")
            verify(run)
            reached.add(run.epochs_done)
            fit_run(run.folder)
            assert outcome(run.folder) == unbroken and not list(run.folder.glob(".*.draft"))
    assert len(reached) >= 3


def fill_disk(patch, after):
    """Let so many files be written. Every later one is cut short with ENOSPC."""
    written = count()

    def filling(write, place):
        def wrapped(*arguments, **options):
            if next(written) < after:
                return write(*arguments, **options)
            Path(arguments[place]).write_bytes(b"{")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        return wrapped

    patch.setattr(Path, "write_text", filling(Path.write_text, 0))
    patch.setattr(weights, "save_file", filling(weights.save_file, 1))


def test_a_disk_that_fills_at_any_write_leaves_a_run_that_resumes(tmp_path):
    unbroken = outcome(finished(tmp_path / "unbroken"))
    for after in count():
        folder = queued(tmp_path / str(after))
        with pytest.MonkeyPatch.context() as patch:
            fill_disk(patch, after)
            try:
                fit_run(folder)
                break
            except HeedError as error:
                assert "No space left" in str(error)
        verify(run := StoredRun(folder))
        assert run.status == "interrupted" and not list(folder.glob(".*.draft"))
        fit_run(folder)
        assert outcome(folder) == unbroken
    assert after > 10


def test_a_disk_that_fills_while_a_run_is_made_leaves_nothing(tmp_path, monkeypatch):
    fill_disk(monkeypatch, 1)
    with pytest.raises(HeedError, match="No space left"):
        queued(tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def test_a_failure_is_recorded_without_the_runs_place(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(weights, "save_file", full)
    with pytest.raises(HeedError):
        finished(tmp_path / "run")
    record = StoredRun(tmp_path / "run").record
    assert (record.status, record.message) == ("failed", "Cannot write weights.safetensors: No space left on device.")


def diverge_at(monkeypatch, epoch):
    sound = MODELS["gate"].epoch

    def spoilt(model, number, rng):
        return (loss * (torch.nan if number >= epoch else 1) for loss in sound(model, number, rng))

    monkeypatch.setattr(MODELS["gate"], "epoch", spoilt)


def test_a_diverging_run_says_so_and_keeps_its_best_earlier_weights(tmp_path, monkeypatch):
    expected = scores(finished(tmp_path / "short", epochs=2))
    diverge_at(monkeypatch, 3)
    folder = finished(tmp_path / "run", epochs=9)
    assert "diverged" in StoredRun(folder).record.message
    np.testing.assert_array_equal(scores(folder), expected)


def test_a_run_that_diverges_at_once_fails_with_the_cause(tmp_path, monkeypatch):
    diverge_at(monkeypatch, 1)
    with pytest.raises(HeedError, match="Lower learning_rate"):
        finished(tmp_path / "run")
    run = StoredRun(tmp_path / "run")
    assert run.status == "failed" and not run.has_weights


def test_split_none_counts_every_event_and_keeps_the_figures_from_before(tmp_path):
    run = StoredRun(finished(tmp_path / "none", "popularity", replace(village(), split="none")))
    assert run.model.counts.tolist() == np.bincount(village().events["item"], minlength=village().n_items).tolist()
    assert run.record.valid == StoredRun(finished(tmp_path / "given", "popularity")).record.valid
    with pytest.raises(HeedError, match="nothing is held out"):
        run.ranks("test", "sampled")


def test_split_none_resumes_from_an_interruption_of_its_second_training(tmp_path):
    data = replace(village(), split="none")
    unbroken, folder = finished(tmp_path / "unbroken", data=data), queued(tmp_path / "run", data=data)
    with pytest.raises(KeyboardInterrupt):
        fit_run(folder, watch=lambda row, _: "ndcg@10" in row or interrupt())
    assert not np.array_equal(scores(folder), scores(unbroken))
    fit_run(folder)
    assert outcome(folder) == outcome(unbroken)


def test_nothing_is_overwritten(tmp_path):
    folder = finished(tmp_path / "run")
    (tmp_path / "notes.txt").write_text("mine")
    before = files_of(tmp_path)
    for taken in (folder, tmp_path / "notes.txt", tmp_path):
        with pytest.raises(HeedError, match="already"):
            queued(taken, "ease")
    fit_run(folder)
    assert files_of(tmp_path) == before


def test_a_folder_that_is_taken_after_the_check_is_not_overwritten(tmp_path, monkeypatch):
    before = files_of(folder := queued(tmp_path / "run"))
    monkeypatch.setattr(fitting, "refuse_taken", lambda _: None)
    with pytest.raises(HeedError, match="already exists, and Heed overwrites nothing"):
        queued(folder, "ease")
    assert files_of(folder) == before


def test_a_run_is_trained_by_one_process_at_a_time(tmp_path):
    folder = queued(tmp_path / "run")
    with working_on(folder, "train"), pytest.raises(HeedError, match="already working"):
        fit_run(folder)


def test_a_run_from_a_gpu_resumes_where_there_is_none(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "available_devices", lambda: ["cpu"])
    update_record(folder := queued(tmp_path / "run"), device="cuda")
    fit_run(folder)
    assert StoredRun(folder).status == "finished"


@pytest.mark.parametrize("name", ["0/exp_avg", "model/user_bias"])
def test_a_checkpoint_of_the_wrong_shape_is_refused(tmp_path, name):
    folder = queued(tmp_path / "run")
    fit_run(folder, watch=at_epoch(1, stop_file(folder).touch))
    path = folder / CHECKPOINT
    weights.write_tensors(path, weights.read_tensors(path) | {name: torch.zeros(1)}, weights.read_about(path))
    with pytest.raises(HeedError, match="do not fit"):
        fit_run(folder)
