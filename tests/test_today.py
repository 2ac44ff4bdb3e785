"""Lists and receipts read all that is known of a user, unless they are asked for as judged."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.models.registry import MODELS
from recsys_core.store.record import update_record
from tests.fixtures.tiny import finished
from tests.synthetic import N_ITEMS, TEST, UNTOUCHED, village

USER = "u000"
RETURNED = int(village().train.of(0)[-1])  # a like in train, which the user sends back in the test period


def shop():
    dislikes = pd.DataFrame({"user": 0, "item": [RETURNED, UNTOUCHED], "subset": np.int8(TEST), "rating": 1.0})
    return replace(village(), dislikes=dislikes.assign(timestamp=village().events["timestamp"].max()))


def pairs_in(table, data):
    return set(zip(data.users[table["user"]], data.items.index[table["item"]], strict=True))


def listed(run):
    return set(run.recommend_all(N_ITEMS)[["user_id", "item_id"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module", params=MODELS)
def folder(request, tmp_path_factory):
    return finished(tmp_path_factory.mktemp("today") / "run", request.param, shop())


def test_todays_lists_hold_everything_but_what_was_taken_disliked_or_returned(folder):
    run = heed.load_run(folder)
    everything = {(user, item) for user in run.data.user_ids for item in run.data.item_ids}
    assert listed(run) == everything - pairs_in(run.data.events, run.data) - pairs_in(run.data.dislikes, run.data)


def test_todays_receipts_read_the_test_period_and_never_name_a_returned_item(folder):
    run, returned = heed.load_run(folder), village().item_ids[RETURNED]
    latest = village().item_ids[village().today.of(0)[-1]]
    for item in run.recommend(USER, 3)["item_id"]:
        receipt = run.explain(USER, item)
        past = set(receipt.evidence.query("kind == 'history'")["id"])
        assert returned not in past and f"“{village().titles[RETURNED]}”" not in receipt.reason
        assert latest in past or run.model in ("popularity", "trending", "itemknn")


def test_the_lists_as_judged_give_the_test_figures_and_do_not_foresee_a_dislike(folder):
    run = heed.load_run(folder, as_judged=True)
    figures = run.evaluate().per_user.set_index("user_id")["precision@10"]
    assert run.recommend_all(10).groupby("user_id")["hit"].sum()[figures.index].to_numpy() == pytest.approx(
        10 * figures
    )
    assert (USER, village().item_ids[UNTOUCHED]) in listed(run)


def test_a_runs_own_lists_when_adopted_earn_its_own_figures(folder, tmp_path):
    run = heed.load_run(folder, as_judged=True)
    adopted = heed.adopt(run.recommend_all(50), run.data, tmp_path / "adopted")
    assert adopted.evaluate(ks=range(1, 51)).metrics == run.evaluate(ks=range(1, 51)).metrics


def test_a_run_of_format_1_is_judged_without_the_test_periods_dislikes_as_it_was(tmp_path):
    update_record(finished(tmp_path / "run", "popularity", shop()), format=1)
    assert (USER, village().item_ids[UNTOUCHED]) not in listed(heed.load_run(tmp_path / "run", as_judged=True))


def test_an_item_outside_the_past_cannot_be_removed_but_can_be_excluded():
    run = heed.load_run("sample-ease")
    first, *rest = run.recommend("reader-003", 4)["item_id"]
    with pytest.raises(heed.HeedError, match=r"not in this user's past.*--exclude"):
        run.recommend("reader-003", what_if=heed.WhatIf(remove_items=[first]))
    assert list(run.recommend("reader-003", 3, exclude=first)["item_id"]) == rest
    assert first not in set(run.recommend_all(3, exclude=first)["item_id"])
