import shutil

import pandas as pd
import pytest

from recsys_core import HeedError
from recsys_core.store import library
from recsys_core.store.activity import mark
from recsys_core.store.files import scratch, write_text
from recsys_core.store.record import read_record, update_record
from tests.fixtures.tiny import edited, files_of
from tests.synthetic import village


def test_a_name_and_a_note_are_kept_and_move_nothing(listed):
    library.describe("mine", " ../new\nname ", "Tried on Monday.")
    run = library.list_runs().runs["mine"]
    assert (run.folder, run.record.name, run.record.note) == (listed, "../new name", "Tried on Monday.")
    with pytest.raises(HeedError, match="needs a name"):
        library.describe("mine", " ", "")


def test_a_later_versions_keys_survive_a_rename(listed):
    (listed / "run.json").write_bytes(edited((listed / "run.json").read_bytes(), colour="teal"))
    library.describe("mine", "Other", "")
    assert read_record(listed).colour == "teal"


def test_a_deleted_run_leaves_nothing_and_a_late_write_does_not_bring_it_back(listed):
    library.delete("mine")
    with pytest.raises(HeedError, match="not a run"):
        update_record(listed, name="Late")
    assert list(library.own_runs().iterdir()) == []


@pytest.mark.parametrize("key", ["sample-gate", "..", "../runs/mine", "", "."])
def test_only_a_listed_run_of_ones_own_can_be_changed(listed, monkeypatch, key):
    for writer in ("discard", "update_record"):
        monkeypatch.setattr(library, writer, lambda *_, **__: pytest.fail("it was changed"))
    for change in (library.delete, lambda key: library.describe(key, "Name", "")):
        with pytest.raises(HeedError, match="not one of your runs"):
            change(key)


@pytest.mark.parametrize("task", ["train", "audit"])
def test_a_run_with_a_live_job_is_not_deleted(listed, task):
    mark(listed, task)
    with pytest.raises(HeedError, match="A job is working"):
        library.delete("mine")
    assert "mine" in library.list_runs().runs


def test_a_run_opened_by_path_is_listed_once_and_only_unlisted(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / "elsewhere")
    key = library.add_path(f'"{folder}"')
    assert library.add_path(str(folder)) == key and library.own_folders() == {key: folder}
    library.delete(key)
    assert library.own_folders() == {} and files_of(folder) == files_of(original)


def test_deleting_a_linked_run_leaves_its_target(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / "elsewhere")
    library.own_runs().mkdir(parents=True)
    (library.own_runs() / "link").symlink_to(folder)
    library.delete("link")
    assert list(library.own_runs().iterdir()) == [] and files_of(folder) == files_of(original)


@pytest.mark.parametrize("typed", ["", "no/such/run", "a\0b", "x" * 5000, "~no-such-user/run"], ids=range(5))
def test_a_path_to_nothing_gets_a_message(typed):
    with pytest.raises(HeedError, match=r"There is no folder|cannot use the path"):
        library.add_path(typed)


@pytest.mark.parametrize(
    "file, change, reason",
    [
        ("run.json", lambda content: edited(content, format=7), "format 7, from a newer Heed"),
        ("run.json", lambda content: content[:30], "run.json cannot be read"),
        ("weights.safetensors", lambda content: content[:-30], "weights.safetensors cannot be read"),
    ],
)
def test_an_unreadable_run_is_listed_with_its_reason_while_others_open(listed, home, file, change, reason):
    broken = shutil.copytree(listed, listed.with_name("broken"))
    (broken / file).write_bytes(change((broken / file).read_bytes()))
    found = library.list_runs()
    assert reason in found.unreadable["broken"] and str(home) not in found.unreadable["broken"]
    assert found.runs["mine"].judged
    library.delete("broken")
    assert library.list_runs().unreadable == {}


def test_a_kept_dataset_comes_back_whole_by_its_key_alone():
    key = library.keep_dataset(data := village())
    back = library.dataset_at(library.find_dataset(key))
    assert back.fingerprint == data.fingerprint
    for field in ("events", "context"):
        pd.testing.assert_frame_equal(getattr(back, field), getattr(data, field))
    assert [library.find_dataset(other) for other in (None, "..", f"../datasets/{key}")] == [None] * 3


def test_only_so_many_datasets_are_kept(monkeypatch):
    monkeypatch.setattr(library, "MOST_DATASETS", 2)
    keys = [library.keep_dataset(village()) for _ in range(3)]
    assert [bool(library.find_dataset(key)) for key in keys] == [False, True, True]


def test_a_good_upload_replaces_a_damaged_copy_and_keeps_its_name(original, listed):
    library.describe("mine", "My run", "")
    (listed / "data/events.parquet").write_bytes(b"cut")
    for outcome in ("replaces the damaged copy of “My run”", "here already"):
        shutil.copytree(original, library.own_runs() / "upload")
        key, said = library.keep_one_copy("upload")
        assert (key, list(library.own_folders())) == ("mine", ["mine"]) and outcome in said
        assert library.list_runs().runs["mine"].data.fingerprint == village().fingerprint


def test_a_write_clears_what_a_killed_one_left_and_spares_one_under_way(tmp_path):
    (left := tmp_path / ".lists.csv.0123abcd.draft").write_text("histories")
    (tmp_path / "lists.csv").touch()
    with scratch(tmp_path / "other") as live:
        live.write_text("half")
        write_text(tmp_path / "lists.csv", "whole", new=True)
        assert live.exists() and not left.exists()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"lists.csv": "whole"}
