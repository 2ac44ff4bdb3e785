import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from recsys_core.evaluation.metrics import wilson_interval
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.insight.segments import segments, values_of
from tests.insight.planted import EACH, clubs
from tests.variants import trained


def searched(data, by=(), change=lambda events: None):
    ranks = rank_held_out(trained("ease", data, penalty=30), "test")
    change(ranks.events)
    return segments(ranks, ranks, data, 10, by).table


def test_the_report_names_the_segment_that_was_made_noise(run):
    report = run.report()
    [weak] = report.segments[report.segments["weak"]].itertuples()
    assert weak.label == "users with no friends" and weak.label in report.findings["segments"]
    recalls = run.evaluate().per_user["recall@10"]
    alone = ~np.isin(np.arange(run.data.n_users), run.data.social[:, 0])
    assert (weak.users, weak.recall, weak.others) == pytest.approx((alone.sum(), *recalls.groupby(~alone).mean()))
    assert alone[run.data.user_number(weak.user_id)] and run.explain(weak.user_id, weak.item_id).rank > 10


@pytest.mark.parametrize(
    ("noisy", "label"),
    [
        (lambda length, friends, plan: length == 6, "users with 6 past items"),
        (lambda length, friends, plan: plan == "trial", "users with plan “trial”"),
    ],
)
def test_noise_is_found_by_history_length_and_by_a_column_of_the_users(noisy, label):
    assert list(searched(clubs(noisy=noisy), ["plan"]).query("weak")["label"]) == [label]


def test_a_genre_that_is_never_found_is_named_with_its_users():
    def miss_it(events):
        events.loc[events["item"] < EACH, "rank"] = 0

    weak = searched(clubs(), ["genre"], miss_it).query("weak")
    assert set(weak["label"]) == {"items with genre “g0”", "users who favour genre “g0”"}


def test_with_no_weak_segment_none_is_named_in_19_of_20_seeds():
    tables = [searched(clubs(seed, users=300), ["genre", "plan"]) for seed in range(20)]
    assert min(map(len, tables)) >= 28
    assert sum(not table["weak"].any() for table in tables) >= 19


@pytest.mark.parametrize("hits", [0, 7])
def test_the_interval_of_single_events_is_wilsons(hits):
    expected = binomtest(hits, 40).proportion_ci(method="wilson")
    assert wilson_interval((np.arange(40) < hits).astype(float)) == pytest.approx(tuple(expected))


def test_a_column_is_cut_into_its_listed_values_or_its_quarters():
    assert {value: list(mask) for value, mask in values_of(pd.Series(["a|b", "", "b"])).items()} == {
        "b": [True, False, True],
        "a": [True, False, False],
    }
    assert list(values_of(pd.Series([np.nan, *range(1990, 1998)]))) == [f"{y} to {y + 1}" for y in range(1990, 1998, 2)]
