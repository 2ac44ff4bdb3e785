import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load, save

import recsys_core as heed
from recsys_core import HeedError
from recsys_core.cli import main
from recsys_core.store import library, weights, zips
from recsys_core.store.activity import mark, stop_file
from tests.fixtures.tiny import edited, files_of, scores, zipped

WEIGHTS = "weights.safetensors"


def test_a_zip_holds_the_run_and_none_of_its_job_files(listed, original):
    mark(listed, "train")
    for litter in (stop_file(listed), listed / ".train.log", listed / ".record.lock", listed / "private.txt"):
        litter.touch()
    with zipfile.ZipFile(io.BytesIO(zips.pack(listed))) as archive:
        assert sorted(archive.namelist()) == sorted(f"mine/{name}" for name in files_of(original))


def test_an_uploaded_run_scores_the_same_and_never_replaces_another(listed):
    keys = [library.add_zip(io.BytesIO(zips.pack(listed)), "mine.zip") for _ in range(2)]
    assert set(library.own_folders()) == {"mine", *keys} and keys[0] != keys[1]
    np.testing.assert_array_equal(scores(library.own_runs() / keys[0]), scores(listed))


def test_an_upload_keeps_only_a_runs_files_and_its_name_chooses_no_folder(original):
    files = files_of(original)
    hostile = {"run.json": edited(files["run.json"], name="../../x", status="running"), "extra.pkl": b"", ".stop": b""}
    key = library.add_zip(io.BytesIO(zipped(files | hostile)), "../y.zip")
    run = library.list_runs().runs[key]
    assert run.folder.parent == library.own_runs() and key.startswith("x-")
    assert files_of(run.folder).keys() == files.keys() and not stop_file(run.folder).exists()
    assert run.status == "interrupted"


def test_a_zip_opens_in_python_and_in_the_commands(original, tmp_path, capsys):
    (path := tmp_path / "mine.zip").write_bytes(zips.pack(original))
    expected = heed.load_run(original).recommend("u003", 3)
    pd.testing.assert_frame_equal(heed.load_run(path).recommend("u003", 3), expected)
    assert library.dataset_at(path).fingerprint == library.dataset_at(original).fingerprint
    with pytest.raises(SystemExit) as ended:
        main(["recommend", str(path), "--user", "u003", "-k", "3", "--json"])
    assert ended.value.code == 0
    assert [row["item_id"] for row in json.loads(capsys.readouterr().out)] == list(expected["item_id"])


def test_a_zip_of_tables_is_still_data_and_a_cut_off_zip_is_named(original, tmp_path):
    (path := tmp_path / "shop.zip").write_bytes(zipped({"interactions.csv": "user,item\na,x\nb,y\n"}))
    assert list(library.dataset_at(path).users) == ["a", "b"]
    path.write_bytes(zips.pack(original)[:5000])
    with pytest.raises(HeedError, match="cut off"):
        heed.load_run(path)


class Trap:
    """Unpickling it would make a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["model.pt", "model.PKL"])
def test_a_pickle_is_refused_and_never_run(tmp_path, original, name):
    (path := tmp_path / name).write_bytes(trap := pickle.dumps(Trap(tmp_path / "ran")))
    for offer in (heed.load_run, lambda path: library.add_path(str(path)), lambda path: library.add_zip(path, name)):
        with pytest.raises(HeedError, match="looks like a pickle"):
            offer(path)
    with pytest.raises(HeedError, match=r"weights\.safetensors cannot be read"):
        library.add_zip(io.BytesIO(zipped(files_of(original) | {WEIGHTS: trap})), "run.zip")
    assert not (tmp_path / "ran").exists()


def table(change):
    return lambda content: change(pd.read_parquet(io.BytesIO(content))).to_parquet()


def tensors(change):
    def rewrite(content):
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        unchecked = {"heed": header["__metadata__"]["heed"]}  # or the checksum would refuse it first
        return save({name: change(value) for name, value in load(content).items()}, unchecked)

    return rewrite


def ranks_of_strangers(content):
    return edited(content, events={"user": [9999], "item": [0], "rank": [1]})


DAMAGE = {
    "cut-off weights": (WEIGHTS, lambda content: content[:-9], "weights.safetensors cannot be read"),
    "no weights": (WEIGHTS, None, "holds no weights"),
    "NaN weights": (WEIGHTS, tensors(lambda one: one * torch.nan if one.is_floating_point() else one), "not finite"),
    "stray indices": (WEIGHTS, tensors(lambda one: one if one.is_floating_point() else one + 99), "is not there"),
    "no record": ("run.json", None, "holds no run.json"),
    "cut-off record": ("run.json", lambda content: content[:40], "run.json cannot be read"),
    "a list for a record": ("run.json", lambda _: b"[]", "run.json cannot be read"),
    "newer run": ("run.json", lambda content: edited(content, format=99), "format 99, from a newer Heed"),
    "unknown model": ("run.json", lambda content: edited(content, model="bert"), "no model 'bert'"),
    "absurd config": ("run.json", lambda content: edited(content, config={"width": 10**9}), "width must be"),
    "newer data": ("data/dataset.json", lambda content: edited(content, format=99), "format 99, from a newer Heed"),
    "no events": ("data/events.parquet", None, "events.parquet cannot be read: it is missing"),
    "cut-off items": ("data/items.parquet", lambda content: content[:-20], "items.parquet cannot be read"),
    "numbers for titles": ("data/items.parquet", table(lambda items: items.assign(title=1)), "is not text"),
    "words for times": ("data/events.parquet", table(lambda events: events.assign(timestamp="x")), "is not a time"),
    "unknown user": ("data/events.parquet", table(lambda events: events.assign(user=99)), "is not there"),
    "other events": ("data/events.parquet", table(lambda events: events[1:]), "other data"),
    "odd history": ("history.json", lambda _: b'[{"x": 1}]', "history.json cannot be read"),
    "odd evaluation": ("evaluation-test.json", ranks_of_strangers, "is not there"),
}


@pytest.mark.parametrize("file, change, reason", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_upload_is_refused_with_the_reason_and_leaves_nothing(original, home, file, change, reason):
    files = files_of(original)
    content = files.pop(file)
    with pytest.raises(HeedError, match=reason) as refusal:
        library.add_zip(io.BytesIO(zipped(files | ({file: change(content)} if change else {}))), "run.zip")
    assert str(home) not in str(refusal.value)
    assert list(library.own_runs().iterdir()) == []


def test_wrong_shapes_are_refused_before_a_tensor_is_allocated(original, monkeypatch):
    files, devices = files_of(original), []
    config = json.loads(files["run.json"])["config"] | {"width": 512, "outer_width": 1024}
    monkeypatch.setattr(weights, "read_tensors", lambda path: pytest.fail("the weights were read"))
    watch = torch.nn.modules.module.register_module_parameter_registration_hook
    with watch(lambda _, __, value: devices.append(value.device.type)), pytest.raises(HeedError, match="does not fit"):
        library.add_zip(io.BytesIO(zipped(files | {"run.json": edited(files["run.json"], config=config)})), "run.zip")
    assert set(devices) == {"meta"}


def test_a_member_cannot_leave_the_upload(original, tmp_path):
    with pytest.raises(HeedError, match="points outside"):
        library.add_zip(io.BytesIO(zipped(files_of(original) | {"../../../escaped": b""})), "run.zip")
    assert not list(tmp_path.rglob("escaped"))
