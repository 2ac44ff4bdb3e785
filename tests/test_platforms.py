"""Other systems' rules, imposed on this one, and faults that only stress brings out."""

import errno
import io
import os
import re
import runpy
import shlex
import shutil
import sys
import uuid
from collections import Counter
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch

from recsys_core import HeedError, load_data, load_run, train
from recsys_core.cli import main
from recsys_core.data.options import DataOptions
from recsys_core.hosting import APP_DEVICE
from recsys_core.jobs import queue
from recsys_core.jobs.tasks import WORK
from recsys_core.models.ops.devices import room_on, scoring
from recsys_core.models.registry import MODELS
from recsys_core.store import files, library, weights
from recsys_core.store.activity import stop_file, working_on
from recsys_core.store.runs import CHECKPOINT, StoredRun
from recsys_core.testing import village
from recsys_core.training import devices
from recsys_core.training.devices import available_devices, pick_device
from recsys_core.training.fitting import create_run, fit_run
from recsys_core.training.sweeps.planning import make_plan
from recsys_core.views.commands import commands, sweep_command, train_command
from tests.app.driving import errors, visit
from tests.fixtures.tiny import finished, queued, scores


def heed(line):
    with pytest.raises(SystemExit) as ended:
        main(line.split())
    return ended.value.code


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("original") / "run")


@pytest.fixture
def run(original, tmp_path, monkeypatch):
    """As `run` in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEED_HOME", str(tmp_path / "home"))
    return shutil.copytree(original, tmp_path / "run")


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


@pytest.fixture
def cards(monkeypatch):
    """Two CUDA cards, whose tensors stay on the CPU. One that is put in the returned set has no kernels."""
    unsupported, ones = set(), torch.ones

    def on_a_card(*shape, device=None, **options):
        if str(device) in unsupported:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it.")
        return ones(*shape, device=None if str(device).startswith("cuda") else device, **options)

    monkeypatch.setattr(torch, "ones", on_a_card)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (10**9, 8 * 10**9))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 6 * 10**9)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 2 * 10**9)
    return unsupported


def test_any_card_can_be_chosen_and_a_queued_run_remembers_which(tmp_path, cards):
    assert available_devices() == ["cuda", "cuda:1", "cpu"]
    assert [str(pick_device(name)) for name in ("auto", "cuda:0", "CUDA:1")] == ["cuda", "cuda", "cuda:1"]
    assert create_run(tmp_path / "run", "ease", village(), device="cuda:1").record.device == "cuda:1"
    with pytest.raises(HeedError, match="no cuda:2 GPU"):
        pick_device("cuda:2")


def test_a_card_that_the_build_has_no_kernels_for_is_passed_over_or_refused_with_the_cause(cards):
    cards.add("cuda")
    assert str(pick_device("auto")) == "cuda:1"
    cards.add("cuda:1")
    assert str(pick_device("auto")) == "cpu"
    with pytest.raises(HeedError, match=r"no kernel image is available for execution on the device\. Install a build"):
        pick_device("cuda:1")


def test_a_build_without_cuda_is_told_from_a_machine_without_a_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for built, said in ((False, "has no CUDA"), (True, "on this machine")):
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda built=built: built)
        with pytest.raises(HeedError, match=said):
            pick_device("cuda")


def test_queueing_a_run_and_listing_what_fits_touch_no_card(tmp_path, cards, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", None)
    cards.update({"cuda", "cuda:1"})
    assert create_run(tmp_path / "run", "ease", village(), device="auto").record.device == "auto"
    assert devices.fitness(village())[0] == list(MODELS)


def test_blocks_follow_a_cards_free_memory_and_auto_falls_back_from_a_full_one(tmp_path, cards, monkeypatch):
    assert room_on(torch.device("cuda")) == 4
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (1000 - 4 * 10**9, 0))
    run = create_run(tmp_path / "run", "ease", village())
    with pytest.raises(HeedError, match="free on the GPU"):
        fit_run(run.folder, "cuda")
    fit_run(run.folder)
    assert (run.status, run.record.device) == ("finished", "cpu") and "trains on the CPU" in run.record.warnings[0]


@pytest.mark.parametrize("model", MODELS)
def test_a_callers_autocast_and_tf32_change_no_weight_and_no_receipt(model, tmp_path, request):
    def receipt(name):
        return load_run(finished(tmp_path / name, model)).explain("u000", "i003")

    plain = receipt("plain")
    products = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, products, "fp32_precision", products.fp32_precision))
    products.fp32_precision = "tf32"
    with torch.autocast("cpu"):
        cast = receipt("cast")
        with scoring():
            assert products.fp32_precision == "ieee"
    assert (cast.score, products.fp32_precision) == (plain.score, "tf32")
    assert cast.evidence.equals(plain.evidence)


@pytest.fixture
def moves(monkeypatch, cards):
    """The devices that the run's model is sent to. It stays where it is."""
    devices = []
    monkeypatch.setattr(MODELS["gate"], "to", lambda model, device: devices.append(str(device)) or model)
    return devices


@pytest.mark.parametrize(
    "line",
    [
        "recommend run --user u000",
        "explain run --user u000 --item i001",
        "words run --item i001",
        "audit run --pairs 2",
        "report run",
        "diff run run",
        "evaluate run --protocol sampled",
    ],
    ids=lambda line: line.split()[0],
)
def test_a_command_that_scores_takes_a_device(run, moves, line):
    assert heed(f"{line} --device cuda:1") == 0 and set(moves) == {"cuda:1"}


def test_the_apps_device_reaches_its_pages_and_their_jobs(run, moves, monkeypatch):
    key = library.open_by_path(run)
    moves.clear()
    monkeypatch.setattr(runpy, "run_module", lambda *_, **__: None)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setenv(APP_DEVICE, "")
    assert heed("app --device cuda:1") == 0
    for ask in (lambda: visit("recommendations", run=key), *(partial(WORK[job], run) for job in ("audit", "report"))):
        ask()
        assert set(moves) == {"cuda:1"}
        moves.clear()


def test_the_idle_cache_of_a_card_counts_as_free(cards):
    assert devices.free_bytes(torch.device("cuda")) == (1 + 6 - 2) * 10**9


@pytest.mark.parametrize(
    ("listing", "files"),
    [
        (
            "0::/job/step",
            {"job/memory.max": "1000", "job/memory.current": "900", "job/step/memory.max": "max"}
            | {"job/memory.stat": "anon 600\nactive_file 100\ninactive_file 200"},
        ),
        (
            "4:memory:/docker/hidden\n3:cpu,cpuacct:/",
            {"memory/memory.limit_in_bytes": "1000", "memory/memory.usage_in_bytes": "900"}
            | {"memory/memory.stat": "total_active_file 100\ntotal_inactive_file 200"},
        ),
    ],
    ids=["a batch job, version 2", "a container, version 1"],
)
def test_in_a_container_the_free_memory_is_the_containers(tmp_path, monkeypatch, listing, files):
    monkeypatch.setattr(devices, "_ROOT", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=5000))
    assert devices.free_bytes(torch.device("cpu")) == 5000
    for name, text in ({"proc/self/cgroup": listing} | {f"sys/fs/cgroup/{one}": files[one] for one in files}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert devices.free_bytes(torch.device("cpu")) == 1000 - 900 + 100 + 200


@pytest.fixture(params=["closed/x.csv", "closed", "x" * 300, "~no-such-user/x.csv"], ids=lambda path: path[:13])
def unusable(request, tmp_path, monkeypatch):
    """Tests may run as root, whom no folder is closed to, so the rule is imposed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "closed").mkdir()
    stat = os.stat

    def guarded(path, **options):
        if f"closed{os.sep}" in str(path):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return stat(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", guarded)
        yield request.param
    assert [path.name for path in tmp_path.rglob("*")] == ["closed"]


def test_a_path_that_cannot_be_used_gets_one_message_wherever_it_is_given(unusable, capsys):
    for line in (
        "inspect {}",
        "import {} --out new",
        "import sample --out {}",
        "train ease --data {} --out new",
        "train ease --data sample --out {} --resume",
        "sweep ease --data sample --trials 1 --out {}",
        "update sample-ease --data sample --out {}",
        "recommend {} --all",
        "recommend sample-ease --all --out {}",
        "evaluate sample-ease --future {}",
        "report sample-ease --html {}",
        "export sample-ease --out {}",
        "adopt {} --data sample --out new",
    ):
        assert heed(line.format(unusable)) == 2, line
        [message] = capsys.readouterr().err.splitlines()
        assert message.startswith("Error: Heed cannot use the path") and len(message) < 300, line
    for call in (load_data, load_run, partial(train, "ease", "sample")):
        with pytest.raises(HeedError, match="cannot use the path"):
            call(unusable)
    assert "cannot use the path" in errors(visit("train", data="path", path=unusable))[0]


def test_the_longest_name_and_one_that_starts_with_a_tilde_can_be_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"x" * 250 + ".csv", "~lists.csv"}
    assert {heed(f"recommend sample-ease --user reader-003 --out {name}") for name in names} == {0}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert heed(f"recommend sample-ease --user reader-003 --out new/{'x' * 300}.csv") == 2


@pytest.mark.parametrize(
    ("line", "theirs"),
    [
        ("recommend run --user u000 --out out.csv", "out.csv"),
        ("recommend run --user u000 --out out.parquet", "out.parquet"),
        ("explain run --user u000 --item i001 --html out.html", "out.html"),
        ("export run --out out", "out/interactions.csv"),
        ("train popularity --data run --out out", "out/run.json"),
    ],
)
def test_of_two_commands_with_one_out_the_later_is_refused(run, monkeypatch, capsys, line, theirs):
    def other_command_ends():
        Path(theirs).parent.mkdir(exist_ok=True)
        Path(theirs).write_text("theirs")
        return uuid.uuid4()

    # A draft is named when this command has checked its --out, and has done its work.
    monkeypatch.setattr(files, "uuid", SimpleNamespace(uuid4=other_command_ends))
    assert heed(line) == 2 and Path(theirs).read_text() == "theirs"
    said = capsys.readouterr().err
    assert "already exists" in said and "Wrote" not in said and not list(Path().glob(".*"))


def test_redirected_output_is_utf_8_where_the_systems_encoding_is_not(tmp_path, monkeypatch):
    (tmp_path / "Łódź.csv").write_text("user,item,Ł\na,x,1\n,x,1\n", "utf-8")
    streams = {name: io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for name in ("stdout", "stderr")}
    for name, stream in streams.items():
        monkeypatch.setattr(sys, name, stream)
    monkeypatch.chdir(tmp_path)
    assert heed("inspect Łódź.csv") == 0
    assert all("Łódź.csv: " in stream.buffer.getvalue().decode("utf-8") for stream in streams.values())


def split_as_on_windows(line):
    """The C runtime's rules. Outside double quotes, cmd.exe would act on some characters first."""
    words, quoting = [""], False
    for slashes, quotes, other in re.findall(r'(\\*)("+)|(.)', line):
        if other:
            assert quoting or other not in "&|<>^"
            words = [*words, ""] if other == " " and not quoting else [*words[:-1], words[-1] + other]
            continue
        words[-1] += "\\" * (len(slashes) // 2) + '"' * (len(slashes) % 2)
        left = len(quotes) - len(slashes) % 2
        while left:
            doubled = quoting and left > 1
            words[-1], quoting, left = words[-1] + '"' * doubled, doubled or not quoting, left - 1 - doubled
    return words


@pytest.mark.parametrize("source", ["My data.csv", "C:\\Ann's data\\", "R&D", 'a "b" c', "$5 > $4", "Łódź"])
@pytest.mark.parametrize(("system", "split"), [("nt", split_as_on_windows), ("posix", shlex.split)])
def test_a_shown_command_keeps_its_words_in_the_systems_shell(monkeypatch, source, system, split):
    monkeypatch.setattr("recsys_core.errors.os", SimpleNamespace(name=system))
    data, config = village(), MODELS["ease"].config_type
    plan = make_plan("ease", data, {}, trials=2)
    for line in (
        train_command("ease", config.resolve(data), data, source, 0),
        sweep_command(plan, data, source),
        commands(source, DataOptions(), ["ease"]).splitlines()[1],
    ):
        words = split(line)
        assert words[words.index("--data") + 1] == source
