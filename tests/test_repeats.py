"""A grocer's, where each customer buys two staples of their own again and again, and other things once."""

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from tests.app.driving import errors, visit
from tests.fixtures.tiny import finished

USERS, WEEKS = 40, 10


def rows():
    rng, found = np.random.default_rng(0), []
    for user in range(USERS):
        staples, others = rng.permutation(12)[:2], 12 + rng.permutation(60)
        for week in range(WEEKS):
            found += [(user, item, week) for item in (*[staples[week % 2]] * 2, others[week])]
    table = pd.DataFrame(found, columns=["user_id", "item_id", "timestamp"]).assign(quantity=1)
    table["timestamp"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(7 * table["timestamp"], "D")
    return pd.concat([table, table[:1].assign(quantity=-100, timestamp=table["timestamp"].max())])


@pytest.fixture(scope="module")
def data():
    return heed.load_data(rows(), repeats="keep", split="last")


@pytest.fixture(scope="module", params=["trio", "carca", "buy-again"])
def run(request, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeats") / "runs" / "grocer"
    settings = {"epochs": 10} if request.param == "trio" else {}
    return heed.train(request.param, data, folder, settings=settings, device="cpu", progress=False)


def test_each_moments_purchase_is_an_event_and_the_default_merges_them(data):
    assert len(data.events) == 2 * USERS * WEEKS and data.events["subset"].value_counts()[2] == 2 * USERS
    assert len(heed.load_data(rows()).events) == USERS * (WEEKS + 2)
    with pytest.raises(heed.HeedError, match="--repeats keep"):
        heed.train("buy-again", heed.load_data(rows()), "unused")


def test_staples_are_recommended_again_and_judged_apart_from_first_purchases(run):
    found = run.evaluate(ks=[4])
    first, repeat = (found.apart[kind]["recall@4"] for kind in ("first", "repeat"))
    assert repeat > 0.8 and first < 0.2 and found.metrics["recall@4"] == pytest.approx((first + repeat) / 2)
    assert str(rows()["item_id"].iloc[0]) not in set(run.recommend("0", 72)["item_id"])


def test_an_item_that_recurs_is_one_piece_whose_effect_is_that_of_removing_it(run, tmp_path, monkeypatch):
    top = run.recommend("1").iloc[0]
    receipt = run.explain("1", top["item_id"])
    past = receipt.evidence.query("kind == 'history'").set_index("id")
    without = run.explain("1", top["item_id"], what_if=heed.WhatIf(remove_items=[top["item_id"]]))
    assert past.index.is_unique and not receipt.taken and receipt.score == pytest.approx(top["score"], abs=1e-4)
    assert past["effect"][top["item_id"]] == pytest.approx(receipt.score - without.score, abs=1e-4)
    assert receipt.base + past["share"].sum() == pytest.approx(receipt.score, abs=1e-4)
    run.publish(tmp_path / "lists.csv", 1, verb="bought")
    if run.model != "carca":  # whose attention may as well credit the item that came before
        assert receipt.reason.startswith("Because you have taken it before")
        assert pd.read_csv(tmp_path / "lists.csv")["reason"][1].startswith("Because you bought it before")
    monkeypatch.setenv("HEED_HOME", str(run.path.parents[1]))
    for page, query in (("recommendations", {"panel": "whatif", "judged": "1"}), ("cross-attention", {})):
        assert not errors(visit(page, run="grocer", user="1", **query))


def test_other_models_learn_from_first_purchases_and_recommend_only_new_items(data, tmp_path):
    run = heed.load_run(finished(tmp_path / "ease", "ease", data))
    assert run.evaluate().apart["repeat"]["recall@50"] == 0
    assert run.explain("1", "30").evidence["id"].is_unique and data.matrix().max() == 1
