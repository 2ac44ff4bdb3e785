"""Heed's metrics against other libraries', on one set of lists. docs/evaluation.md says how they differ."""

import numpy as np
import pytest
from implicit.evaluation import ranking_metrics_at_k
from scipy import sparse

from recsys_core.evaluation.metrics import by_k

K, N_ITEMS = 5, 20
LISTS = np.array([[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [9, 7, 5, 3, 1], [10, 11, 12, 13, 14]], dtype=np.int32)
HIDDEN = [[1], [5, 8, 19], [1, 3, 7, 15, 16, 17, 18], [0, 2]]


def mean_of(metric):
    hits = np.array([np.isin(listed, hidden) for listed, hidden in zip(LISTS, HIDDEN, strict=True)])
    return by_k(metric, hits, np.array([len(hidden) for hidden in HIDDEN]))[:, K - 1].mean()


class Listed:
    """As much of a model as implicit's evaluation calls."""

    def recommend(self, users, *_, **__):
        return LISTS[users], None


@pytest.mark.parametrize("metric", ["ndcg", "map"])
def test_it_equals_implicits(metric):
    hidden = sparse.csr_matrix([np.isin(np.arange(N_ITEMS), items) for items in HIDDEN], dtype=np.float32)
    theirs = ranking_metrics_at_k(Listed(), sparse.csr_matrix(hidden.shape), hidden, K, show_progress=False)
    assert mean_of(metric) == pytest.approx(theirs[metric])


# What each gave on these lists. RecTools and LensKit need an older pandas than Heed's, so they cannot be called here.
@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        pytest.param("ndcg", 0.448393879546, id="RecTools 0.19.0, NDCG(5, divide_by_achievable=True)"),
        pytest.param("recall", 0.523809523810, id="RecTools 0.19.0, Recall(5)"),
        pytest.param("map", 0.33, id="LensKit 2025.8.1, AveragePrecision(5)"),
    ],
)
def test_it_equals_what_another_library_gave(metric, theirs):
    assert mean_of(metric) == pytest.approx(theirs)
