import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from playwright.sync_api import expect

import recsys_core as heed
from recsys_core.models import registry
from recsys_core.paths import APP_ROOT
from recsys_core.store import library
from tests.app.driving import charts, errors, said, visit
from tests.app.serving import serving
from tests.synthetic import N_ITEMS, dataset, events_from, village

WEIGHTS = np.random.default_rng(0).normal(size=(N_ITEMS, N_ITEMS))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    monkeypatch.setattr(registry, "TRAINED_ELSEWHERE", dict(registry.TRAINED_ELSEWHERE))
    monkeypatch.chdir(tmp_path)


def linear(users, histories):
    return village().matrix(histories) @ WEIGHTS


def test_a_linear_functions_effects_are_its_weights_and_a_counterfactual_holds():
    run, past = heed.wrap(linear, village()), village().today.of(0)
    top = run.recommend("u000", 3)
    item = village().item_number(top["item_id"][0])
    receipt = run.explain("u000", top["item_id"][0])
    assert (receipt.score, receipt.rank) == (pytest.approx(WEIGHTS[past, item].sum()), 1)
    np.testing.assert_allclose(receipt.evidence["effect"], WEIGHTS[past, item])
    found = run.counterfactual("u000", receipt.item_id, 3)
    assert found.found and receipt.item_id not in list(run.recommend("u000", 3, what_if=found.what_if)["item_id"])
    assert run.recommend(history=["i003"], k=1)["score"][0] == pytest.approx(np.delete(WEIGHTS[3], 3).max())
    assert run.audit(12).kinds["history"].verdict == "no attention"


def test_it_is_given_ids_with_the_history_of_each_protocol_and_none_for_a_new_user():
    asked = set()

    def spy(users, histories):
        asked.update(zip(users, map(tuple, histories), strict=True))
        return torch.tensor(linear(users, histories), requires_grad=True)

    heed.wrap(spy, data := village()).recommend(history=["i007", "i002"])
    train, known = (tuple(data.items.index[history.of(1)]) for history in (data.train, data.known))
    assert {("u001", train), ("u001", known), (None, ("i007", "i002"))} <= asked
    assert {item for user, history in asked if user == "u001" for item in history} == set(known)


def broken(users, histories):
    raise KeyError(users[0])


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda users, histories: linear(users, histories).T[:5], r"an array of shape \(5, \d+\).*data.item_ids"),
        (lambda users, histories: None, "returned a NoneType"),
        (lambda users, histories: [["a"] * N_ITEMS] * len(users), "ids or other text, not scores"),
        (lambda users, histories: linear(users, histories) * np.nan, "NaN for user 'u000' and item 'i000'"),
        (lambda users, histories: linear(users, histories) + np.inf, "inf for user 'u000'"),
        (lambda users, histories: pd.DataFrame(linear(users, histories)).add_prefix("x"), "not distinct item ids"),
        (lambda users, histories: pd.DataFrame(linear(users, histories)).add_prefix("x", 0), "not the users"),
        (lambda users, histories: np.random.default_rng().random((len(users), N_ITEMS)), "same thing twice"),
        (broken, "The function broken .* raised KeyError: 'u000'"),
    ],
)
def test_a_fault_in_the_function_gets_a_message_that_names_it_and_leaves_no_run(score, message):
    with pytest.raises(heed.HeedError, match=message) as error:
        heed.wrap(score, village(), name="Mine")
    assert "“Mine”" in str(error.value) and library.own_folders() == {}


def labelled(users, histories):
    return pd.DataFrame(linear(users, histories), index=users, columns=village().item_ids)


@pytest.mark.parametrize(
    "score",
    [
        lambda *asked: labelled(*asked).iloc[:, ::-1].assign(discontinued=9.0),
        lambda *asked: labelled(*asked).sort_index(ascending=False, kind="stable"),
        lambda *asked: [row.sort_values() for _, row in labelled(*asked).iterrows()],
        lambda *asked: labelled(*asked).iloc[:, ::-1].to_dict("records"),
        lambda *asked: pd.DataFrame(linear(*asked)),
        lambda *asked: list(torch.tensor(linear(*asked), requires_grad=True)),
    ],
    ids=["columns", "rows", "sorted series", "dicts", "no labels", "tensors"],
)
def test_scores_are_read_by_their_labels_in_any_container(score):
    plain, run = heed.wrap(linear, village()), heed.wrap(score, village())
    assert run.evaluate().metrics == plain.evaluate().metrics
    pd.testing.assert_frame_equal(run.explain("u001", "i003").evidence, plain.explain("u001", "i003").evidence)


def test_ranked_numeric_ids_are_not_taken_for_scores():
    data = dataset(events_from([[0], [1]], [[1], [2]], [[3], [3]]), 2, 4)
    data = replace(data, items=data.items.set_axis(["10", "11", "12", "13"]))
    with pytest.raises(heed.HeedError, match="ids, not scores"):
        heed.wrap(lambda users, _: [[12, 10, 13, 11]] * len(users), data)


@pytest.mark.parametrize("never", [-1e9, np.finfo(np.float32).min, -np.inf])
def test_barring_most_items_hides_no_effect(never):
    barred = np.arange(N_ITEMS) % 3 > 0
    run = heed.wrap(lambda *asked: np.where(barred, never, linear(*asked)), village())
    top = run.recommend("u000", N_ITEMS)["item_id"]
    effects = WEIGHTS[village().today.of(0), village().item_number(top[0])]
    np.testing.assert_allclose(run.explain("u000", top[0]).evidence["effect"], effects)
    assert not run.warnings and run.report().findings
    assert run.explain("u000", top[0]).reason.startswith("Because you took")
    assert not barred[village().items.index.get_indexer(top)].any()
    with pytest.raises(heed.HeedError, match="never recommends"):
        run.explain("u000", "i001")


def test_a_function_that_ignores_the_history_is_said_to_and_shows_no_effects():
    run = heed.wrap(lambda users, _: WEIGHTS[[int(user[1:]) for user in users]], village(), name="Lookup")
    receipt = run.explain("u000", "i003")
    assert receipt.evidence.empty and "ignores the history" in receipt.reason == run.warnings[0]
    with pytest.raises(heed.HeedError, match="ignores the history"):
        run.recommend("u000", what_if=heed.WhatIf(remove_items=["i003"]))
    app = visit("recommendations", run=run.path.name)
    assert "ignores the history" in said(app) and not charts(app) and not errors(app)


def test_the_same_function_finds_its_run_and_another_of_the_same_name_gets_its_own():
    first, again = (heed.wrap(linear, village(), name="Mine") for _ in range(2))
    before = first.evaluate().metrics
    other = heed.wrap(lambda *asked: -linear(*asked), village(), name="Mine")
    assert first.path == again.path != other.path
    assert heed.load_run(first.path).evaluate().metrics == before != other.evaluate().metrics
    assert first.explain("u000", "i003").score == -other.explain("u000", "i003").score


def test_without_its_function_a_run_says_how_to_load_it_and_keeps_its_figures():
    run = heed.wrap(linear, village(), name="Mine")
    del registry.TRAINED_ELSEWHERE[run.model]
    listed = library.list_runs()
    assert "--plugin" in listed.unreadable[run.path.name] and "sample-gate" in listed.runs
    assert heed.load_run(run.path).evaluate().metrics == run.evaluate().metrics


@pytest.mark.browser
@pytest.mark.skipif("HEED_REAL_DATA" not in os.environ, reason="HEED_REAL_DATA is not set")
def test_the_manuals_als_gives_receipts_in_the_app_and_its_adopted_lists_score_the_same(tmp_path, browser, monkeypatch):
    [source] = re.findall(r"```python\n(.*?)```", (APP_ROOT / "docs/own-model.md").read_text("utf-8"), re.DOTALL)
    assert len(list(filter(None, source.splitlines()))) <= 10
    (tmp_path / "movielens").symlink_to(Path(os.environ["HEED_REAL_DATA"], "movielens"))
    (tmp_path / "als.py").write_text(source)
    with serving(tmp_path, heed=(sys.executable, "-m", "recsys_core.cli", "--plugin", "als.py")) as server:
        exec(source, made := {})
        run, data, als = made["run"], made["data"], made["als"]
        [key] = library.own_folders()  # the server's own training made the same run
        top = run.recommend("51", 1).iloc[0]
        receipt = run.explain("51", top["item_id"])
        cause = receipt.evidence.nlargest(1, "effect").iloc[0]
        with browser.new_page() as page:
            page.goto(f"{server.url}/recommendations?run={key}&user=51")
            expect(page.locator(".heed-heading").first).to_have_text(top["title"])
            expect(page.get_by_text(f"Score {receipt.score:.3f}, rank 1.")).to_be_visible()
            expect(page.locator(".heed-bars")).to_contain_text(f"{cause['effect']:+.3f}")

    # The library's own lists, by its own ranking.
    seen = data.matrix([[data.item_ids[item] for item in data.known.of(user)] for user in range(data.n_users)])
    items, scores = als.recommend(np.arange(data.n_users), seen, N=10, recalculate_user=True)
    lists = {"user_id": np.repeat(data.user_ids, 10), "item_id": np.array(data.item_ids)[items.ravel()]}
    adopted = heed.adopt(pd.DataFrame({**lists, "score": scores.ravel()}), data)
    assert adopted.evaluate().metrics["ndcg@10"] == pytest.approx(run.evaluate().metrics["ndcg@10"], abs=1e-9)
    assert run.evaluate().metrics["ndcg@10"] > 0.03  # Popularity has 0.019
