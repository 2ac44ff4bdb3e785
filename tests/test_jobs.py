import errno
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from recsys_core import HeedError
from recsys_core.jobs import queue, tasks, worker
from recsys_core.store import library
from recsys_core.store.activity import is_active, mark_of, stop_file
from recsys_core.store.runs import StoredRun
from recsys_core.training import fitting
from recsys_core.training.fitting import fit_run
from tests.app.driving import said, visit
from tests.fixtures.tiny import files_of, finished, queued, wait_until
from tests.synthetic import village


@pytest.fixture(autouse=True)
def _own_queue(tmp_path, monkeypatch, launched):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))


@pytest.fixture
def busy(tmp_path):
    """Another job has the machine."""
    with FileLock(tmp_path / "queue.lock"):
        yield


def test_jobs_take_turns_in_order_and_a_stopped_one_keeps_its_weights(tmp_path, launched):
    first = StoredRun(queued(tmp_path / "first", epochs=2000))
    queue.start(first.folder, "train")
    key = queue.submit("popularity", village(), name="Second")
    second = library.list_runs().runs[key]
    wait_until(lambda: len(first.epochs) >= 20)
    assert (first.status, second.status, second.has_weights) == ("running", "queued", False)
    queue.stop(first.folder)
    assert [process.wait() for process in launched] == [0, 0]
    assert (first.status, second.status) == ("stopped", "finished") and first.judged
    assert (first.folder / "run.json").stat().st_mtime_ns < second.version


def test_a_job_waits_while_another_has_the_machine(tmp_path, busy, monkeypatch):
    folder, looks = queued(tmp_path / "run"), iter([False, False, True])
    monkeypatch.setattr(worker, "stop_file", lambda _: tmp_path if next(looks, True) else tmp_path / "nothing")
    monkeypatch.setattr(worker, "_withdraw", lambda *_: None)
    worker.work("train", folder)
    assert next(looks, None) is None and not StoredRun(folder).has_weights


def test_a_dead_job_shows_as_interrupted_and_holds_up_no_other(tmp_path, busy, launched):
    run = StoredRun(queued(tmp_path / "run"))
    queue.start(run.folder, "train")
    assert run.status == "queued" and not worker._is_next()
    launched[0].kill()
    launched[0].wait()
    assert run.status == "interrupted" and worker._is_next()
    queue.start(run.folder, "train")
    assert run.status == "queued" and len(launched) == 2


def test_a_job_stopped_in_the_queue_leaves_it_and_can_be_resumed(tmp_path, busy, launched):
    run = StoredRun(queued(tmp_path / "run"))
    queue.start(run.folder, "train")
    queue.stop(run.folder)
    launched[0].wait()
    assert run.status == "stopped" and not stop_file(run.folder).exists()
    fit_run(run.folder)
    assert run.status == "finished"


def test_two_tabs_that_resume_at_once_start_one_job(tmp_path, busy, launched):
    folder = queued(tmp_path / "run")
    with ThreadPoolExecutor(4) as tabs:
        list(tabs.map(queue.start, [folder] * 4, ["train"] * 4))
    assert [process.pid for process in launched] == [mark_of(folder, "train").pid]


def test_a_stale_resume_or_stop_leaves_a_finished_run_alone(tmp_path, launched):
    before = files_of(folder := finished(tmp_path / "run"))
    queue.start(folder, "train")
    queue.stop(folder)
    assert files_of(folder) == before and launched == [] and not stop_file(folder).exists()


def test_resuming_a_deleted_run_does_not_bring_its_folder_back(tmp_path):
    with pytest.raises(HeedError, match="not a run"):
        queue.start(tmp_path / "gone", "train")
    assert not (tmp_path / "gone").exists()


def test_a_job_that_cannot_start_is_not_queued_for_ever(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(subprocess, "Popen", refuse)
    folder = queued(tmp_path / "run")
    with pytest.raises(HeedError, match="Cannot allocate memory"):
        queue.start(folder, "train")
    assert StoredRun(folder).status == "interrupted"


def test_a_failed_audit_leaves_its_reason(tmp_path):
    folder = finished(tmp_path / "run")
    (folder / "weights.safetensors").write_bytes(b"")
    worker.work("audit", folder)
    assert "weights.safetensors cannot be read" in mark_of(folder, "audit").error and not is_active(folder, "audit")


def test_a_training_that_fails_before_it_begins_shows_why(tmp_path, monkeypatch):
    def unloadable(_):
        raise ImportError("DLL load failed")

    monkeypatch.setitem(tasks.WORK, "train", unloadable)
    worker.work("train", folder := queued(tmp_path / "run"))
    assert (StoredRun(folder).status, StoredRun(folder).record.message) == ("failed", "ImportError: DLL load failed")


def test_a_training_that_fails_on_any_error_shows_why(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "new_model", lambda *_: 1 / 0)
    worker.work("train", folder := queued(tmp_path / "run"))
    shown = said(visit("train", job=library.open_by_path(folder)))
    assert "Failed." in shown and "ZeroDivisionError: division by zero" in shown


def test_several_models_start_and_are_listed_in_the_order_given(monkeypatch):
    started, models = [], ["gate", "carca", "popularity"]
    monkeypatch.setattr(queue, "start", lambda folder, _: started.append(folder.name))
    keys = queue.submit_all(models, village())
    listed = library.list_runs().runs
    assert keys == started == list(listed)[:3] and [listed[key].model_type.name for key in keys] == models
