import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.evaluation import protocol
from recsys_core.insight.findings import methods, percent
from tests.insight.planted import clubs


@pytest.fixture(scope="module")
def club():
    run = heed.load_run("sample-ease", as_judged=True)
    return run, run.report(), run.recommend_all(10)


def training_events(run):
    events = run.data.events.query("subset == 0")
    return pd.Series(run.data.items.index[events["item"]]).value_counts().reindex(run.data.item_ids, fill_value=0)


def test_each_figure_equals_pandas_on_every_users_list(club):
    run, report, lists = club
    found, events = report.exposure, training_events(run)
    slots = lists["item_id"].value_counts().reindex(events.index, fill_value=0)
    head = events.sort_values(ascending=False, kind="stable").index[: math.ceil(len(events) / 100)]
    gaps = np.abs(slots.to_numpy()[:, None] - slots.to_numpy())
    sets = lists.groupby("user_id")["item_id"].agg(set)
    popular = heed.load_run("sample-popularity", as_judged=True).recommend_all(10)
    expected = {
        "shown": (slots > 0).sum(),
        "never_shown": (slots == 0).sum(),
        "gini": gaps.mean() / 2 / slots.mean(),
        "head_slots": lists["item_id"].isin(head).mean(),
        "head_events": events[head].sum() / events.sum(),
        "novelty": -np.log2(events[lists["item_id"]].clip(lower=1) / len(sets)).mean(),
        "similarity": np.mean([len(one & other) / 10 for one, other in combinations(sets, 2)]),
        "popular": len(lists.merge(popular, on=["user_id", "item_id"])) / len(lists),
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)
    assert found.baseline.shown == popular["item_id"].nunique() and not found.sampled
    assert found.bands[["events", "slots", "baseline"]].sum().tolist() == pytest.approx([1, 1, 1])


def test_the_named_items_are_the_most_over_exposed_and_the_most_popular_unseen(club):
    run, report, lists = club
    events, over = training_events(run), report.exposure.over_exposed
    slots = lists["item_id"].value_counts().reindex(events.index, fill_value=0)
    assert list(over["item_id"]) == list((slots / slots.sum() - events / events.sum()).nlargest(10).index)
    assert len(over.merge(lists, on=["user_id", "item_id"])) == 10
    hidden = events[(slots == 0) & (events > 0)].nlargest(10)
    assert list(report.exposure.popular_never_shown["item_id"]) == list(hidden.index)


def test_popularity_is_called_wholly_driven_by_popularity_and_stands_beside_chance(tmp_path):
    report = heed.train("popularity", clubs(users=120), tmp_path / "run", progress=False).report()
    assert report.exposure.popular == 1 and "wholly driven by popularity" in report.findings["drivers"]
    assert "recommending at random" in report.findings["accuracy"]


def test_a_large_run_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "MOST_SCORES", 1)
    monkeypatch.setattr(protocol, "_FEWEST_LISTED", 12)
    report = heed.train("popularity", clubs(users=60), tmp_path / "run", progress=False).report()
    assert (report.exposure.sampled, report.exposure.slots, report.accuracy.users) == (True, 120, 60)
    assert "none of the 12 users sampled" in report.findings["exposure"]
    assert "random sample of 12 users" in methods(report)["exposure"]


@pytest.mark.parametrize(
    ("share", "said"), [(0, "0%"), (0.0004, "0.04%"), (0.052, "5.2%"), (0.52, "52%"), (0.9991, "99.9%"), (1, "100%")]
)
def test_a_share_is_never_rounded_to_nothing_or_to_all(share, said):
    assert percent(share) == said
