"""A model from an installed package, treated like one of Heed's own."""

import ast
import json
from typing import ClassVar

import numpy as np
import pytest

import recsys_core as heed
from recsys_core import HeedError, WhatIf
from recsys_core.cli import main
from recsys_core.models.registry import model_named
from recsys_core.paths import APP_ROOT
from recsys_core.store import library
from recsys_core.testing import ModelTests, village
from recsys_core.training.sweeps.planning import make_plan
from recsys_core.training.sweeps.running import create_sweep, run_sweep

USER = "reader-003"


class TestSasRec(ModelTests):
    settings: ClassVar = {"width": 8, "averaging": 0.5}

    @pytest.fixture(autouse=True)
    def _installed(self, sasrec):
        type(self).model = model_named("sasrec")


def genres_in(run):
    return set(run.data.items["genres"].str.split("|").explode())


@pytest.fixture
def run(sasrec, sasrec_run):
    return heed.load_run(sasrec_run)


def test_the_package_uses_nothing_of_heed_but_its_plugin_module():
    tree = ast.parse((APP_ROOT / "tests/plugins/sasrec/heed_sasrec.py").read_text(encoding="utf-8"))
    used = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name for name in used if name.startswith("recsys_core")} == {"recsys_core.plugin"}


def test_its_own_kind_of_evidence_has_effects_that_a_what_if_repeats(run):
    top = run.recommend(USER).iloc[0]
    receipt = run.explain(USER, top["item_id"])
    genres = receipt.evidence.query("kind == 'genre'")
    assert run.kinds == {"history": "past item", "genre": "genre"}
    assert len(genres) > 1 and set(genres["id"]) <= genres_in(run)
    assert receipt.base + genres["share"].sum() == pytest.approx(top["score"], abs=1e-4)
    cause = genres.sort_values("effect", key=abs).iloc[-1]
    without = run.explain(USER, top["item_id"], what_if=WhatIf(remove=[("genre", cause["id"])]))
    assert abs(cause["effect"]) > 1e-3 and without.score == pytest.approx(receipt.score - cause["effect"], abs=1e-4)
    assert cause["id"] not in set(without.evidence["id"])
    assert cause["id"] in run.explain_html(USER, top["item_id"])


def test_a_counterfactual_on_its_own_kind_drops_the_item(run):
    last = {user: run.recommend(user)["item_id"].iloc[-1] for user in run.data.user_ids[:10]}
    found = {user: run.counterfactual(user, item, kind="genre") for user, item in last.items()}
    dropped = {user: one.what_if for user, one in found.items() if one.found}
    assert dropped
    for user, what_if in dropped.items():
        assert {kind for kind, _ in what_if.remove} == {"genre"} and not what_if.remove_items
        assert last[user] not in set(run.recommend(user, what_if=what_if)["item_id"])


def test_its_maps_come_with_their_declared_axes(run):
    facets, causal = (run.attention(name, user=USER) for name in ("facets", "causal"))
    assert list(facets.index) == ["facet 1", "facet 2"] and set(facets.columns) <= genres_in(run)
    assert causal.index.names == ["head", "past item"]
    first_head = causal.loc["head 1"].to_numpy()
    assert not np.triu(first_head, 1).any() and first_head.sum(1) == pytest.approx(1)


def test_the_audit_judges_both_of_its_kinds(run, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["audit", str(run.path), "--pairs", "30", "--json"])
    assert set(json.loads(capsys.readouterr().out)["kinds"]) == {"history", "genre"}
    assert run.audit(30).kinds["genre"].verdict in ("faithful", "partly faithful", "no better than random")


def test_a_search_covers_settings_with_no_bounds_and_goes_on_past_the_models_own_errors(sasrec, tmp_path):
    plan = make_plan("sasrec", village(), {"epochs": 1}, search=["width", "heads", "dropout"], trials=9)
    sweep = create_sweep(tmp_path / "sweep", plan, village())
    run_sweep(sweep.folder)
    tried = [plan.base | trial.changes for trial in sweep.trials]
    assert sweep.status == "finished" and {one["heads"] for one in tried} == {1, 2, 4}
    assert len({one["width"] for one in tried}) > 5 and all(0 < one["dropout"] < 1 for one in tried)
    failed = [trial.status == "failed" for trial in sweep.trials]
    assert any(failed) and failed == [one["width"] % one["heads"] > 0 for one in tried]
    assert "divisible by num_heads" in sweep.trials[failed.index(True)].message
    assert heed.load_run(sweep.folder / "best").model == "sasrec"


def test_without_the_package_its_run_says_what_to_install_and_the_others_open(run, restart):
    key = library.open_by_path(run.path)
    expected = run.evaluate().metrics
    restart()
    listed = library.list_runs()
    assert list(listed.unreadable) == [key] and "heed-sasrec" in listed.unreadable[key]
    assert "damaged" not in listed.unreadable[key]
    with pytest.raises(HeedError, match=r"'heed-sasrec'.*Install"):
        heed.load_run(run.path).recommend(USER)
    assert heed.load_run(run.path).evaluate().metrics == expected
    assert len(heed.load_run("sample-ease").recommend(USER)) == 10
