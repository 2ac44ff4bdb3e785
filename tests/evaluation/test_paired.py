import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from recsys_core import HeedError
from recsys_core.evaluation.paired import paired_change, paired_difference
from recsys_core.evaluation.protocol import Ranks
from tests.synthetic import dataset

USERS = 400
DATA = dataset([(0, 0, 0)], USERS, 1)


def ranked(ranks, on="valid"):
    return Ranks(on, "full", pd.DataFrame({"user": np.arange(len(ranks)), "item": 0, "rank": ranks}), [], 0)


def some_ranks(seed):
    return np.random.default_rng(seed).integers(2, 21, USERS)


def test_a_run_against_itself_shows_no_difference():
    found = paired_difference(ranked(some_ranks(0)), ranked(some_ranks(0)), DATA)
    assert (found.mean, found.low, found.high, found.verdict) == (0, 0, 0, "no clear difference")


def test_a_planted_difference_is_found_though_the_two_runs_own_intervals_overlap():
    old, new = some_ranks(0), some_ranks(0)
    old[:12], new[:12] = 3, 1  # from a gain of 1/2 to one of 1
    before, after = ranked(old), ranked(new)
    assert after.curve("ndcg")["low"][9] < before.curve("ndcg")["high"][9]
    found = paired_difference(before, after, DATA)
    assert found.verdict == "better" and found.mean == pytest.approx(12 * 0.5 / USERS)
    assert list(found.per_user["user_id"][:12]) == list(DATA.users[:12])
    assert paired_difference(after, before, DATA).verdict == "worse"


def test_runs_that_differ_only_by_luck_are_told_apart_about_one_time_in_twenty():
    pairs = [(ranked(some_ranks(2 * seed)), ranked(some_ranks(2 * seed + 1))) for seed in range(100)]
    alarms = sum(paired_difference(*pair, DATA).verdict != "no clear difference" for pair in pairs)
    assert 1 <= alarms <= 11


@pytest.mark.parametrize("other", [ranked(some_ranks(0)[:-1]), ranked(some_ranks(0), "test")])
def test_figures_on_other_users_or_another_subset_are_not_paired(other):
    with pytest.raises(HeedError, match="cannot be paired"):
        paired_difference(ranked(some_ranks(0)), other, DATA)


@pytest.mark.parametrize(
    ("gainers", "verdict"), [(4, "no clear difference"), (5, "no clear difference"), (6, "better")]
)
def test_a_few_users_who_gain_against_none_count_as_so_many_coin_tosses(gainers, verdict):
    assert paired_change(DATA.users, np.zeros(USERS), 1.0 * (np.arange(USERS) < gainers)).verdict == verdict


def test_a_run_with_no_hits_has_wilsons_interval():
    at_10 = ranked(np.zeros(USERS, int)).curve("recall").iloc[9]
    assert (at_10["low"], at_10["high"]) == pytest.approx(binomtest(0, USERS).proportion_ci(method="wilson"))
