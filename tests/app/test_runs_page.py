import shutil
from dataclasses import replace

import pytest
import streamlit as st

from recsys_core import HeedError
from recsys_core.data import limits
from recsys_core.jobs import queue
from recsys_core.store import library, zips
from recsys_core.store.activity import mark
from recsys_core.store.record import read_record, update_record
from tests.app.driving import errors, links, rerun, said, visit
from tests.fixtures.tiny import finished


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("original") / "mine")


@pytest.fixture(autouse=True)
def mine(original, tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path / "home"))
    return shutil.copytree(original, library.own_runs() / "mine")


def labels(app):
    return [button.label for button in app.button]


def press(app, label):
    app.button[labels(app).index(label)].click()
    return rerun(app)


def test_a_run_is_named_and_its_name_is_shown_as_typed(mine):
    app = visit("runs", chosen="mine")
    app.text_input[0].set_value("![a](b) <b>")
    app.text_area[0].set_value("*x*")
    press(app, "Save name and note")
    assert (read_record(mine).name, read_record(mine).note) == ("![a](b) <b>", "*x*")
    assert "![a](b) <b>" in said(app) and not any("![a]" in one.value for one in app.markdown)
    assert "interactions" in app.download_button[0].label


def test_a_run_too_large_to_open_as_a_zip_says_so_before_the_download(mine, monkeypatch):
    assert "unpack the zip" not in said(visit("runs", chosen="mine"))
    monkeypatch.setattr(limits, "FILE_BYTES", replace(limits.FILE_BYTES, most=len(zips.pack(mine)) // 2))
    assert "unpack the zip" in said(visit("runs", chosen="mine"))


def test_deleting_takes_a_confirmation(mine):
    app = press(press(visit("runs", chosen="mine"), "Delete"), "Keep it")
    assert mine.exists() and "Yes, delete it" not in labels(app)
    press(press(app, "Delete"), "Yes, delete it")
    assert not mine.exists() and "cannot be shown" not in said(app) and "“mine” is deleted." in said(app)


def test_a_sample_and_an_active_run_offer_no_deletion(mine):
    update_record(mine, status="running")
    mark(mine, "train")
    assert "Delete" not in labels(visit("runs", chosen="sample-gate")) + labels(visit("runs", chosen="mine"))


def test_an_interrupted_run_is_resumed(mine, monkeypatch):
    started = []
    monkeypatch.setattr(queue, "start", lambda *job: started.append(job))
    update_record(mine, status="running")
    app = visit("runs", chosen="mine")
    assert "Interrupted." in said(app)
    assert links(press(app, "Resume"))["See how it trained"][1]["job"] == "mine" and started == [(mine, "train")]


def test_an_unreadable_run_shows_its_reason_and_can_be_deleted(mine):
    (mine / "weights.safetensors").write_bytes(b"cut")
    app = visit("runs", chosen="mine")
    assert "mine/weights.safetensors cannot be read" in said(app)
    press(press(app, "Delete"), "Yes, delete it")
    assert not mine.exists()


def test_an_upload_is_refused_with_its_reason_or_added_once(mine):
    packed = zips.pack(mine)
    shutil.rmtree(mine)
    app = visit("runs")
    app.file_uploader[0].set_value(("model.pt", b"\x80", "application/octet-stream"))
    assert "looks like a pickle" in errors(rerun(app))[0]
    for news in ("“mine” is added.", "That run is here already"):
        app.file_uploader[0].set_value(("mine.zip", packed, "application/zip"))
        assert news in said(rerun(app))
        [key] = library.own_folders()
        assert rerun(app).query_params["chosen"] == key and errors(app) == []


def test_a_run_opened_by_path_is_only_taken_off_the_list(original, mine):
    update_record(mine, seed=1)  # or the two would be one run
    app = visit("runs")
    app.text_input[-1].set_value(str(original))
    press(app, "Open")
    assert original in library.own_folders().values()
    press(press(app, "Remove from this list"), "Yes, remove it")
    assert list(library.own_folders()) == ["mine"] and read_record(original)


def test_it_opens_on_the_sidebars_run():
    assert visit("runs", run="sample-ease").query_params["chosen"] == "sample-ease"


def test_a_name_given_in_another_tab_is_not_replaced_unsaid(mine):
    first, second = (visit("runs", chosen="mine") for _ in range(2))
    for app, name in ((first, "First"), (second, "Second")):
        app.text_input[0].set_value(name)
        press(app, "Save name and note")
    assert read_record(mine).name == "First" and "changed elsewhere" in said(second)
    press(second, "Save name and note")
    assert read_record(mine).name == "Second"


def test_a_blank_name_is_refused_and_the_rest_of_the_page_stays():
    app = visit("runs", chosen="mine")
    app.text_input[0].set_value(" ")
    assert "needs a name" in errors(press(app, "Save name and note"))[0] and {"Delete", "Open"} <= set(labels(app))


def test_a_run_that_has_since_been_deleted_gives_no_empty_zip(mine, monkeypatch):
    offered = []
    monkeypatch.setattr(st, "download_button", lambda _, make, *more, **options: offered.append(make))
    visit("runs", chosen="mine")
    shutil.rmtree(mine)
    with pytest.raises(HeedError):
        offered[0]()


def test_a_folder_that_was_moved_is_said_to_be(mine, tmp_path):
    key = library.open_by_path(mine.rename(tmp_path / "here"))
    (tmp_path / "here").rename(tmp_path / "there")
    assert "moved or deleted" in said(app := visit("runs", chosen=key)) and "run.json" not in said(app)


def test_items_are_added_once_as_a_new_run_that_says_whom_they_reach():
    def opened(key):
        app = visit("runs", chosen=key)
        app.session_state["add-items"] = True
        return rerun(app)

    assert "was not trained to rank an item" in errors(opened("sample-carca"))[0]
    app = opened("sample-shop")
    app.session_state["add-items"] = True
    app.file_uploader[0].upload("new.csv", "商品编号,商品名称\nP100,<b>手冲咖啡壶\n".encode())
    rerun(rerun(app))
    (grown,) = (run for run in library.list_runs().runs.values() if run.added is not None)
    assert app.query_params["chosen"] == grown.folder.name and list(grown.added["item_id"]) == ["P100"]
    assert "Items added: 1." in said(app)
