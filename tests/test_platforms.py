"""Other systems' rules, imposed on this one, and damage that only a checksum can see."""

import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest
import torch

from recsys_core import HeedError
from recsys_core.jobs import queue
from recsys_core.store import files, weights
from recsys_core.store.activity import stop_file, working_on
from recsys_core.store.runs import CHECKPOINT, StoredRun
from recsys_core.testing import village
from recsys_core.training import capacity
from recsys_core.training.devices import available_devices, pick_device
from recsys_core.training.fitting import create_run, fit_run
from tests.fixtures.tiny import finished, queued, scores


def flip_a_bit(path, at):
    content = bytearray(path.read_bytes())
    content[at(content)] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "at", [lambda content: len(content) - 4, lambda content: content.index(b"storm")], ids=["a weight", "a word"]
)
def test_one_flipped_bit_in_the_weights_is_damage(tmp_path, at):
    flip_a_bit(finished(tmp_path / "run") / weights.FILE, at)
    with pytest.raises(HeedError, match=r"checksum is wrong.*damaged"):
        scores(tmp_path / "run")


def test_one_flipped_bit_in_a_checkpoint_is_damage(tmp_path):
    fit_run(folder := queued(tmp_path / "run"), watch=lambda *_: stop_file(folder).touch())
    flip_a_bit(folder / CHECKPOINT, lambda content: len(content) - 4)
    with pytest.raises(HeedError, match="checksum is wrong"):
        fit_run(folder)


def test_the_checksum_takes_tensors_of_any_type_and_shape(tmp_path):
    tensors = {"none": torch.empty(0, 3), "one": torch.tensor(2.0), "mask": torch.eye(3).bool()}
    tensors |= {"half": torch.eye(3).bfloat16(), "column": torch.eye(3)[:1, 0], "turned": torch.rand(2, 3).T}
    weights.write_tensors(tmp_path / "file", tensors, {})
    torch.testing.assert_close(weights.read_tensors(tmp_path / "file"), tensors, rtol=0, atol=0)


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux derives a process's start from the clock")
def test_a_step_of_the_clock_leaves_a_live_job_alive(tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    folder, boot, start = queued(tmp_path / "run"), psutil.boot_time(), psutil.Process().create_time()
    with working_on(folder, "train"):
        monkeypatch.setattr(psutil._pslinux, "boot_time", lambda: boot + 3600)
        assert psutil.Process().create_time() == pytest.approx(start + 3600, abs=2)
        queue.stop(folder)
        assert StoredRun(folder).status == "queued" and stop_file(folder).exists()


def refuse_open_files(monkeypatch, times):
    """As Windows does, when a page has each file open for so many attempts in a row."""
    attempts, replace = Counter(), Path.replace

    def as_on_windows(draft, target):
        attempts[draft] += 1
        if target.is_file() and attempts[draft] <= times:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    return attempts


def test_watching_a_job_cannot_fail_it_on_windows(tmp_path, monkeypatch):
    attempts = refuse_open_files(monkeypatch, 5)
    assert StoredRun(finished(tmp_path / "run")).status == "finished" and max(attempts.values()) == 6


def test_a_file_that_is_never_let_go_gives_a_message(tmp_path, monkeypatch):
    refuse_open_files(monkeypatch, 10**6)
    with pytest.raises(HeedError, match="Access is denied"):
        finished(tmp_path / "run")


def test_a_job_has_a_console_of_its_own_on_windows(tmp_path, monkeypatch):
    def launch(*_, creationflags=0, **__):
        raise OSError(0, f"flags {creationflags:#x}")

    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", launch)
    with pytest.raises(HeedError, match="flags 0x8000200"):
        queue.start(queued(tmp_path / "run"), "train")


def test_any_card_can_be_chosen_and_a_queued_run_remembers_which(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(capacity, "free_bytes", lambda _: 10**12)
    assert available_devices()[:2] == ["cuda", "cuda:1"]
    assert [str(pick_device(name)) for name in ("auto", "cuda:0", "CUDA:1")] == ["cuda", "cuda", "cuda:1"]
    assert create_run(tmp_path / "run", "ease", village(), device="cuda:1").record.device == "cuda:1"
    with pytest.raises(HeedError, match="no cuda:2 GPU"):
        pick_device("cuda:2")
