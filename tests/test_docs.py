"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
import sys

import pandas as pd
import pytest
from typer.main import get_command

import recsys_core as heed
from recsys_core import cli, plugin
from recsys_core.paths import APP_ROOT, SAMPLE_TABLES
from recsys_core.store.library import own_runs
from scripts import settings_page
from tests.app.driving import charts, errors, visit

PAGES = {path.name: path for path in (APP_ROOT / "README.md", *sorted((APP_ROOT / "docs").glob("*.md")))}


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL)


def commands(name):
    lines = (shlex.split(line, comments=True) for block in blocks(name, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["heed"]]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty folder but for the files that the examples take as given."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEED_HOME", str(tmp_path / "home"))
    shutil.copytree(SAMPLE_TABLES, "shop")
    shutil.copytree(SAMPLE_TABLES, "movielens")
    (tmp_path / "export.csv").write_text("Kunde;Artikel;Date\na;x;03/04/2021\na;y;04/04/2021\n")


@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_the_commands_run(name):
    for words in commands(name):
        if words[0] == "app" or "--ray" in words:  # these have tests of their own, so here they need only parse
            assert get_command(cli.app).commands[words[0]].make_context(words[0], words[1:]).params
            continue
        with pytest.raises(SystemExit) as ended:
            cli.main(words)
        assert ended.value.code == 0, words


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python") and name != "plugins.md"])
def test_the_python_runs(name):
    given = {"orders": pd.read_csv("shop/interactions.csv").assign(rating=5), "products": pd.read_csv("shop/items.csv")}
    for block in blocks(name, "python"):
        exec(block, given)
    assert given.keys() & {"run", "data"}


@pytest.fixture
def toy(tmp_path, restart):
    """The file that the page on plugins tells its reader to save."""
    (tmp_path / "my_models.py").write_text(blocks("plugins.md", "python")[0])
    yield tmp_path
    sys.modules.pop("my_models", None)


def test_the_toy_model_passes_the_suite_as_the_page_runs_it(toy, restart):
    restart(toy)
    exec(blocks("plugins.md", "python")[1], defined := {})
    tests = [getattr(defined["TestEcho"](), name) for name in dir(defined["TestEcho"]) if name.startswith("test_")]
    assert len(tests) > 15
    for test in tests:
        test()


def test_every_public_name_for_plugins_is_explained():
    reference = PAGES["plugins.md"].read_text(encoding="utf-8")
    assert [name for name in plugin.__all__ if not re.search(rf"`{name}[`(]", reference)] == []


def test_the_toy_model_trains_explains_and_audits_with_no_other_change(toy):
    for line in blocks("plugins.md", "console")[0].splitlines():
        with pytest.raises(SystemExit) as ended:
            cli.main(shlex.split(line)[1:])
        assert ended.value.code == 0, line
    shutil.copytree("mine", own_runs() / "echo")
    run = heed.load_run("echo")
    assert run.evaluate().metrics["ndcg@10"] > heed.load_run("sample-popularity").evaluate().metrics["ndcg@10"]

    top = run.recommend("reader-003").iloc[0]
    receipt = run.explain("reader-003", top["item_id"])
    assert receipt.base + receipt.evidence["share"].sum() == pytest.approx(top["score"], abs=1e-4)
    cause = receipt.evidence.nlargest(1, "effect").iloc[0]
    without = run.explain("reader-003", top["item_id"], what_if=heed.WhatIf(remove_items=[cause["id"]]))
    assert without.score == pytest.approx(receipt.score - cause["effect"], abs=1e-4)
    assert run.audit(20).kinds["history"].verdict == "faithful"
    for page in ("recommendations", "cross-attention", "audit", "curves"):
        app = visit(page, run="echo", evidence="history")
        assert charts(app) and not errors(app)


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(name):
    text = re.sub(r"```.*?```", "", PAGES[name].read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = PAGES[name].parent / file if file else PAGES[name]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_the_settings_page_is_what_the_configs_say():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page(), "Run python -m scripts.settings_page"
