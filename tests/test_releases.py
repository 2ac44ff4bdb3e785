"""The public surface of release 0.1.0. Entries are only ever added: a program that uses one must keep working."""

import inspect
import json
from dataclasses import fields

import pytest
from typer.main import get_command

import recsys_core as heed
from pages.components.navigation import PAGES
from recsys_core import cli
from tests.app.driving import said, visit

DATA = "--split --split-seed --min-rating --core --context --column --header --encoding --day-first --month-first"
WHAT_IF = "--history --friends --without --mute --date"
FLAGS = {
    "app": "--port --host --allow-writes",
    "inspect": f"data --json {DATA}",
    "import": "source --out",
    "train": f"model --data --out --set --preset --seed --device --resume {DATA}",
    "evaluate": "runs --on --protocol -k --per-user --json",
    "recommend": f"run --user --all -k --out --device --json {WHAT_IF}",
    "explain": f"run --item --user --versus --counterfactual -k --html --json {WHAT_IF}",
    "words": "run --item --text --user --json",
    "audit": "run --pairs --seed --json",
    "sweep": "model --data --out --vary --ablate --trials --minutes --search --set --preset --seed --seeds --device "
    f"--ray --resume --json {DATA}",
}
# Those before the star may be given by position, so their order holds too.
CALLS = {
    "load_data": "source * items social item_links name split seed min_rating core context columns header encoding "
    "day_first",
    "train": "model data out * settings preset seed device resume progress",
    "load_run": "path * device",
    "WhatIf": "* remove_items add_items mute_friends add_friends remove_words mute_neighbors texts date",
    "Run.evaluate": "self on * protocol ks",
    "Run.recommend": "self user k * history what_if",
    "Run.recommend_all": "self k *",
    "Run.explain": "self user item * what_if",
    "Run.explain_html": "self user item * what_if",
    "Run.contrast": "self user item other * what_if",
    "Run.counterfactual": "self user item k * kind what_if",
    "Run.words": "self item * text user",
    "Run.audit": "self pairs * seed progress",
}
PIECE = "kind id label attention share effect flag"
JSON = {  # by the path to an object, where * is any entry of a list or an object
    "inspect sample": {"": "users items interactions friendships item_links start end models warnings"},
    "evaluate sample-ease": {"*": "run model on protocol users left_out metrics intervals", "*.metrics": "ndcg@10"},
    "recommend sample-ease --user reader-003": {"*": "user_id item_id rank score title"},
    "explain sample-arse --user reader-003 --item book-042": {
        "": "user_id item_id score rank reason parts base evidence",
        "parts.*": "name value",
        "evidence.*": f"{PIECE} attention_by_slice",
    },
    "words sample-gate --item book-042": {"*": "position word attention effect start end"},
    "audit sample-gate": {
        "": "pairs kinds",
        "kinds": "word neighbor history",
        "kinds.*": "verdict kendall_tau distance_from_uniform deletion",
        "kinds.*.deletion": "attention share effect recency random",
    },
    "sweep ease --data sample --out sweep --vary penalty=50": {
        "": "trials winner run importance",
        "trials.*": "number changes seed status valid",
    },
}
ADDRESSES = "overview recommendations words neighbours friends cross-attention audit curves compare data train runs"


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_keeps_its_flags(name):
    parameters = get_command(cli.app).commands[name].params
    assert set(FLAGS[name].split()) <= {flag for one in parameters for flag in (*one.opts, *one.secondary_opts)}
    assert {one.opts[0] for one in parameters if one.required} <= set(FLAGS[name].split())


@pytest.mark.parametrize("name", CALLS)
def test_a_call_keeps_its_arguments(name):
    owner, _, method = name.partition(".")
    signature = inspect.signature(getattr(getattr(heed, owner), method) if method else getattr(heed, owner))
    by_position, by_name = (names.split() for names in CALLS[name].split("*"))
    assert list(signature.parameters)[: len(by_position)] == by_position
    signature.bind(*by_position, **dict.fromkeys(by_name))


@pytest.mark.parametrize("line", JSON)
def test_json_keeps_its_keys(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        cli.main([*line.split(), "--json"])
    printed = json.loads(capsys.readouterr().out)
    for path, keys in JSON[line].items():
        found = [printed]
        for step in filter(None, path.split(".")):
            entries = ([*one.values()] if isinstance(one, dict) else one for one in found)
            found = [entry for some in entries for entry in some] if step == "*" else [one[step] for one in found]
        assert found and all(set(keys.split()) <= one.keys() for one in found), path


def test_results_keep_their_attributes():
    run, user, item = heed.load_run("sample-gate"), "reader-003", "book-042"
    assert issubclass(heed.HeedError, Exception) and str(heed.HeedError("Why.")) == "Why."
    assert (run.path.name, run.model) == ("gate", "gate") and run.settings["rho"] and "ndcg@10" in run.epochs
    assert heed.load_data("sample").report.warnings == []
    for result, names in [
        (run.evaluate(), "metrics intervals users left_out per_user"),
        (run.explain(user, item), "user_id item_id score rank reason parts base evidence"),
        (run.contrast(user, item, "book-007"), "gap parts evidence"),
        (run.counterfactual(user, item, kind="word"), "found sentence evidence rank what_if"),
    ]:
        assert set(names.split()) <= {field.name for field in fields(result)}
    assert set(PIECE.split()) <= set(run.explain(user, item).evidence)
    assert {"word", "neighbor", "history"} <= set(run.explain(user, item).evidence["kind"])


def test_the_pages_keep_their_addresses_and_parameters():
    assert set(ADDRESSES.split()) <= PAGES.keys()
    what_if = {"add_items": ["book-007"]}
    receipt = heed.load_run("sample-ease").explain("reader-017", "book-042", what_if=heed.WhatIf(**what_if))
    app = visit("recommendations", run="sample-ease", user="reader-017", item="book-042", whatif=json.dumps(what_if))
    assert f"Score {receipt.score:.3f}, rank {receipt.rank} (was" in said(app)
