"""The address is only ever patched: nothing here listens on it."""

import os
import runpy
import shutil
import sys

import pytest
import streamlit as st

from pages.components.navigation import PAGES
from recsys_core.cli import main
from recsys_core.hosting import ALLOW_WRITES, may_write
from recsys_core.jobs import queue
from recsys_core.paths import APP_ROOT
from recsys_core.store import library
from recsys_core.store.record import update_record
from tests.app.driving import rerun, said, visit
from tests.fixtures.tiny import files_of, finished
from tests.synthetic import village


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("original") / "mine")


@pytest.fixture(autouse=True)
def mine(original, tmp_path, monkeypatch):
    """An interrupted run, which a writable app would offer to resume, audit, rename and delete."""
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    monkeypatch.delenv(ALLOW_WRITES, raising=False)
    monkeypatch.setattr(queue, "start", lambda *_: pytest.fail("a job was started"))
    update_record(folder := shutil.copytree(original, library.own_runs() / "mine"), status="running")
    return folder


def share(monkeypatch):
    option = st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: "0.0.0.0" if name == "server.address" else option(name))


def everything(node):
    """All that the page sent."""
    return str(getattr(node, "proto", "")) + "".join(map(everything, getattr(node, "children", {}).values()))


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "localhost"])
def test_a_loopback_address_may_write(address):
    assert may_write(address)


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.1", "localhost.example.org"])
def test_any_other_address_may_write_only_when_told_to(address, monkeypatch):
    assert not may_write(address)
    monkeypatch.setenv(ALLOW_WRITES, "1")
    assert may_write(address)


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Forwarded-For": "127.0.0.1"},
        {"x-forwarded-proto": "https"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Real-IP": "192.0.2.1"},
        {"Via": "1.1 proxy"},
        {"Host": "heed.example.org"},
        {"Origin": "https://heed.example.org"},
        {"Origin": "null"},
        {"Host": "[oops"},
    ],
    ids=str,
)
def test_a_forwarded_request_may_write_only_when_told_to(headers, monkeypatch):
    own = {"Host": "[::1]:8501", "Origin": "http://localhost:8501", "User-Agent": "Chromium"}
    assert may_write("127.0.0.1", own) and not may_write("127.0.0.1", own | headers)
    monkeypatch.setenv(ALLOW_WRITES, "1")
    assert may_write("127.0.0.1", own | headers)


def started(line, monkeypatch):
    """Streamlit's options, by name, for `heed app` with these flags. No server starts."""
    monkeypatch.setattr(runpy, "run_module", lambda *_, **__: None)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with pytest.raises(SystemExit):
        main(["app", *line.split()])
    options = {}
    for name, _, value in (option.partition("=") for option in sys.argv[3:]):
        options.setdefault(name.rpartition(".")[2], []).append(value)
    return options


@pytest.mark.parametrize(
    ("line", "owner", "visitor"),
    [
        ("", True, False),
        ("--read-only", False, False),
        ("--allow-writes", True, True),
        ("--public-host heed.example.org", False, False),
        ("--public-host heed.example.org --allow-writes", True, True),
    ],
)
def test_the_flags_say_who_may_write(line, owner, visitor, monkeypatch):
    assert ("maxUploadSize" not in started(line, monkeypatch)) == owner
    assert (may_write("127.0.0.1"), may_write("127.0.0.1", {"Via": "1.1 proxy"})) == (owner, visitor)
    assert bool(visit("data").file_uploader) == owner


@pytest.mark.parametrize(
    ("line", "opened", "names"),
    [
        ("--host 0.0.0.0", "localhost", ["*"]),
        ("--host ::", "localhost", ["*"]),
        ("--host 192.0.2.1", "192.0.2.1", ["*"]),
        ("--host ::1", "[::1]", ["127.0.0.1", "localhost", "::1"]),
        (
            "--public-host https://Heed.example.org:8443/",
            "127.0.0.1",
            ["127.0.0.1", "localhost", "::1", "heed.example.org"],
        ),
    ],
)
def test_the_app_prints_an_address_that_a_browser_opens_and_answers_to_its_names(line, opened, names, monkeypatch):
    options = started(line, monkeypatch)
    assert (options["serverAddress"], options["allowedHosts"]) == ([opened], names)


@pytest.mark.parametrize("line", ["--read-only --allow-writes", "--public-host https://", "--device abacus"])
def test_flags_that_cannot_be_met_start_nothing(line, monkeypatch, capsys):
    assert started(line, monkeypatch) == {} and capsys.readouterr().err.startswith("Error:")


@pytest.mark.parametrize("page", ["data", "train"])
def test_no_path_or_prepared_data_is_read_whatever_the_link_says(page, tmp_path, monkeypatch):
    (tmp_path / "secret.csv").write_text("user,item\na,x\nb,y\nc,z\n")
    link = {"from": "path", "data": "path", "path": str(tmp_path / "secret.csv")}
    link["prepared"] = library.keep_dataset(village())
    assert "leaves nobody to judge" in said(visit(page, **link))
    share(monkeypatch)
    app = visit(page, **link)
    assert "read-only" in said(app) and "leaves nobody to judge" not in said(app)
    assert not (app.main.button or app.main.text_input or app.main.file_uploader or app.main.selectbox)


@pytest.mark.parametrize("clicks", [["Resume"], ["Save name and note"], ["Delete", "Yes, delete it"], ["Open"]])
def test_the_server_ignores_a_click_on_a_control_that_it_no_longer_offers(clicks, mine, original, monkeypatch):
    app, before = visit("runs", chosen="mine"), files_of(mine)
    for label in clicks:
        app.text_input[0].set_value("Renamed")
        app.text_input[-1].set_value(str(original))
        if label == clicks[-1]:
            share(monkeypatch)
        next(button for button in app.button if button.label == label).click()
        rerun(app)
    assert files_of(mine) == before and list(library.own_folders()) == ["mine"]
    assert not app.button and not app.file_uploader


@pytest.mark.parametrize("page", PAGES)
def test_no_page_shows_a_server_path_or_offers_a_job(page, tmp_path, monkeypatch):
    share(monkeypatch)
    app = visit(page, run="mine", chosen="mine")
    sent = everything(app.main) + everything(app.sidebar)
    assert app.title[0].value in sent and str(tmp_path) not in sent and str(APP_ROOT) not in sent
    assert not [one.label for one in app.button if one.label.startswith(("Run the", "Train", "Start", "Resume"))]


@pytest.mark.parametrize("file", ["run.json", "weights.safetensors", "data/events.parquet", "data/dataset.json"])
@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"{")], ids=["gone", "cut"]
)
def test_a_damaged_run_is_explained_without_its_place(file, damage, mine, tmp_path, monkeypatch):
    update_record(mine, status="finished")
    damage(mine / file)
    share(monkeypatch)
    shown = said(visit("neighbours", run="mine"))
    assert file in shown and str(tmp_path) not in shown
