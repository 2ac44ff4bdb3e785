"""Hand calculations. `test_equations.py` holds the baselines against dense NumPy."""

import numpy as np
import pytest

from recsys_core.errors import HeedError
from recsys_core.models.baselines import Trending
from recsys_core.models.ops import similarity
from recsys_core.training.loop import Progress, train_epochs
from tests.models.plain import plain_of
from tests.synthetic import N_USERS, dataset, events_from, village
from tests.variants import trained, untrained

DATA = dataset(events_from([[0, 1], [0, 1], [0], [0]]), 4, 2)  # its Gram matrix is [[4, 2], [2, 2]]


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("popularity", {}, [np.log(5), np.log(3)]),
        ("itemknn", {"shrinkage": 1}, [0, 2 / (2 * 2**0.5 + 1)]),
        ("ease", {"penalty": 1}, [0, 2 / (4 + 1)]),
    ],
)
def test_scores_match_a_hand_calculation(name, settings, expected):
    scores = trained(name, DATA, **settings).scorer(DATA.train).scores(np.array([2]))
    assert scores[0].tolist() == pytest.approx(expected)


def test_itemknn_is_the_same_when_fitted_in_blocks(monkeypatch):
    monkeypatch.setattr(similarity, "_BLOCK", 7)
    scorer, users = trained("itemknn", village()).scorer(village().known), np.arange(N_USERS)
    np.testing.assert_allclose(scorer.scores(users), plain_of(scorer).scores(users), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "setting"), [("ease", "penalty"), ("itemknn", "shrinkage"), ("trending", "half_life")]
)
def test_a_setting_left_at_zero_is_chosen_on_valid(name, setting):
    model = untrained(name, village(), **{setting: 0})
    tried = list(train_epochs(model, None, Progress(), 0))
    assert len({row["ndcg@10"] for row in tried}) > 1
    assert model.fitted[setting] == max(tried, key=lambda row: row["ndcg@10"])[setting]


@pytest.mark.parametrize(("clock", "counts"), [("end", [1 / 8 + 1 / 4, 1]), ("own", [1 / 2 + 1, 0])])
def test_trending_halves_an_event_in_each_half_life(clock, counts):
    data = dataset(events_from([[0], [0], [1]]), 3, 2, days=[0, 10, 30])
    scores = trained("trending", data, half_life=10, clock=clock).scorer(data.train).scores(np.array([1]))
    assert scores[0].tolist() == pytest.approx(np.log1p(counts))


def test_trending_is_refused_without_timestamps():
    with pytest.raises(HeedError, match="needs timestamps"):
        Trending.check(Trending.config_type(), DATA)
