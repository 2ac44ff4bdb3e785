import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import wilson_interval
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.evaluation.summary import by_activity, by_popularity, summarize
from recsys_core.explain.audit import audit
from recsys_core.explain.counterfactuals import counterfactual
from recsys_core.explain.lists import recommend, recommend_all
from recsys_core.explain.receipts import contrast, explain
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Scorer
from recsys_core.models.baselines import Popularity
from tests.synthetic import dataset, events_from, village
from tests.variants import scrambled


class Fixed(Popularity):
    """Gives every user the same chosen scores."""

    def __init__(self, data, scores):
        super().__init__(Config(), data, {})
        self.given = torch.tensor(scores, dtype=torch.float32)

    def scorer(self, history):
        scorer = super().scorer(history)
        scorer.scores = lambda users: self.given.repeat(len(users), 1)
        return scorer


def descending(data):
    """Item 0 is best, then item 1, and so on."""
    return Fixed(data, -np.arange(data.n_items))


# On test, user 0 finds their one item at rank 2, and user 1 two of their three, at ranks 1 and 4.
# User 2 has no history, and user 3 nothing held out.
DATA = dataset(events_from([[0], [1], [], [1, 0]], [[2], [], [], []], [[3], [0, 4, 79], [5], []]), 4, 80)


def test_held_out_items_are_ranked_among_all_that_the_user_has_not_taken():
    ranks = rank_held_out(descending(DATA), "test")
    assert ranks.events.to_numpy().tolist() == [[0, 3, 2], [1, 0, 1], [1, 4, 4], [1, 79, 0]]


def test_on_valid_the_history_is_train_alone():
    assert rank_held_out(descending(DATA), "valid").events.to_numpy().tolist() == [[0, 2, 2]]


def test_the_summary_is_a_mean_over_users_and_counts_those_left_out():
    found = summarize("fixed", rank_held_out(descending(DATA), "test"), DATA, ks=[10])
    assert (found.users, found.left_out) == (2, 1)
    assert list(found.per_user["user_id"]) == ["u000", "u001"]
    assert list(found.per_user["ndcg@10"]) == pytest.approx([0.6309, 0.6714], abs=5e-5)
    assert list(found.per_user["recall@10"]) == pytest.approx([1, 0.6667], abs=5e-5)
    assert found.metrics["ndcg@10"] == pytest.approx(0.6511, abs=1e-4)
    assert found.intervals["recall@10"] == pytest.approx(wilson_interval(np.array([1, 2 / 3])))


def test_coverage_is_the_share_of_the_catalogue_in_anyones_list():
    # The lists are 1, 3, 4, 5, ... and 0, 2, 3, 4, ...
    coverage = rank_held_out(descending(DATA), "test").coverage
    assert [coverage[k - 1] * 80 for k in (1, 2, 3, 50)] == pytest.approx([2, 4, 5, 52])


def test_groups_by_activity_and_popularity_hold_their_own_means():
    ranks = rank_held_out(descending(DATA), "test")
    activity, popularity = by_activity(ranks, DATA, "recall", 10), by_popularity(ranks, DATA, 3)
    assert activity[["group", "count", "mean"]].to_numpy().tolist() == [["1", 1, 2 / 3], ["2", 1, 1]]
    assert popularity[["group", "count", "mean"]].to_numpy().tolist() == [["0", 3, 1 / 3], ["2", 1, 1]]


def test_ranks_do_not_depend_on_the_blocks_that_users_are_scored_in(monkeypatch):
    model = scrambled("ease", village())
    whole = rank_held_out(model, "test")
    monkeypatch.setattr(Scorer, "block_scores", 100)
    in_blocks = rank_held_out(model, "test")
    assert in_blocks.events.equals(whole.events)
    assert in_blocks.coverage == whole.coverage


def test_a_sample_of_users_is_the_same_each_time_and_leaves_nobody_else_counted_as_left_out():
    first, second = (rank_held_out(descending(village()), "test", most_users=5) for _ in range(2))
    assert (len(first.users), first.left_out) == (5, 1)
    assert first.events.equals(second.events)


@pytest.mark.parametrize("protocol", ["full", "sampled"])
@pytest.mark.parametrize("score", [0, 1, -1, 1e-40, 1e-20, 1e30, -1e30])
def test_a_held_out_item_that_ties_is_judged_where_the_list_has_it(score, protocol):
    # Item 9 is the most popular after the 5 that everyone has, and the rest follow in their order.
    data = dataset(events_from([[5], [5], [5], [5, 9]], test=[[0], [4], [9]]), 4, 10)
    model = Fixed(data, [score] * 10)
    assert list(rank_held_out(model, "test", protocol).events["rank"]) == [2, 6, 1]
    listed = recommend_all(model.scorer(data.known), 10).set_index(["user_id", "item_id"])["rank"]
    assert [listed["u000", "i000"], listed["u001", "i004"], listed["u002", "i009"]] == [2, 6, 1]


def test_a_held_out_item_that_leads_by_a_millionth_keeps_its_lead():
    data = dataset(events_from([[3]], test=[[1]]), 1, 4)
    scores = [1, 1.000001, 1, 0]
    assert list(rank_held_out(Fixed(data, scores), "test").events["rank"]) == [1]


@pytest.mark.parametrize("protocol", ["full", "sampled"])
@pytest.mark.parametrize("score", [np.nan, np.inf, -np.inf])
def test_one_score_that_is_not_finite_is_an_error(score, protocol):
    with pytest.raises(HeedError, match="not finite"):
        rank_held_out(Fixed(DATA, [*range(79), score]), "test", protocol)


@pytest.mark.parametrize(
    "ask",
    [
        lambda scorer: recommend(scorer, 0, 5),
        lambda scorer: recommend_all(scorer, 5),
        lambda scorer: explain(scorer, 0, 29),
        lambda scorer: contrast(scorer, 0, 29, 28),
        lambda scorer: counterfactual(scorer, 0, 29, 5),
        audit,
    ],
    ids=["recommend", "recommend all", "explain", "contrast", "counterfactual", "audit"],
)
def test_nothing_is_ranked_or_explained_from_a_nan(ask):
    model = scrambled("ease", village())
    model.weights[:, 29] = np.nan
    with pytest.raises(HeedError, match="not finite"):
        ask(model.scorer(village().known))


def test_the_sampled_protocol_ranks_against_a_hundred_seeded_unseen_items():
    # 200 of the 1,000 open items score higher, so 20 of 100 do on average. The 100 taken would score higher still.
    data = dataset(events_from([range(100)] * 200, test=[[300]] * 200), 200, 1101)
    first, second = (rank_held_out(descending(data), "test", "sampled") for _ in range(2))
    assert first.protocol == "sampled"
    assert first.events["rank"].mean() == pytest.approx(21, abs=0.8)
    assert first.events["rank"].std() == pytest.approx(3.8, abs=0.6)
    assert first.events.equals(second.events)


def test_with_fewer_than_a_hundred_open_items_the_sampled_protocol_is_the_full_one():
    sampled, full = (rank_held_out(descending(DATA), "test", protocol) for protocol in ("sampled", "full"))
    assert sampled.events.equals(full.events)


def test_mistaken_options_and_an_empty_subset_get_a_message():
    model = descending(DATA)
    with pytest.raises(HeedError, match="--on must be valid or test"):
        rank_held_out(model, "train")
    with pytest.raises(HeedError, match="--protocol must be full or sampled"):
        rank_held_out(model, "test", "quick")
    with pytest.raises(HeedError, match="from 1 to 50"):
        summarize("fixed", rank_held_out(model, "test"), DATA, ks=[51])
    with pytest.raises(HeedError, match="nothing to judge"):
        rank_held_out(descending(DATA.undivided()), "test")


def test_small_blocks_give_the_same_results_and_leave_no_array_behind(monkeypatch):
    data, alive = village(), []
    model = scrambled("ease", data)
    scorer, whole = model.scorer(data.known), rank_held_out(model, "test").events
    one_by_one = pd.concat([recommend(scorer, user, 5) for user in range(data.n_users)], ignore_index=True)
    scores, arrays = type(scorer).scores, [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]

    def watched(*arguments):
        alive.append(len(tracemalloc.take_snapshot().filter_traces(arrays).traces))
        return scores(*arguments)

    monkeypatch.setattr(Scorer, "block_scores", 3 * data.n_items)
    monkeypatch.setattr(type(scorer), "scores", watched)
    for work, expected in (
        (lambda: recommend_all(scorer, 5), one_by_one),
        (lambda: rank_held_out(model, "test").events, whole),
    ):
        alive.clear()
        tracemalloc.start()
        try:
            pd.testing.assert_frame_equal(work(), expected, atol=1e-5)
        finally:
            tracemalloc.stop()
        assert len(alive) > 3 and max(alive[2:]) <= alive[1]


def test_a_k_far_past_the_catalogue_lists_every_open_item():
    data = village()
    table = recommend_all(scrambled("ease", data).scorer(data.known), 10**12)
    assert len(table) == data.n_users * data.n_items - data.known.matrix.nnz
