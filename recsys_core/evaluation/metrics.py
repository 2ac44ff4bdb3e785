"""Ranking metrics. Each is per user first; every mean is a mean of such a table."""

from statistics import NormalDist

import numpy as np

MAX_K = 50
METRICS = {
    "recall": "Recall",
    "ndcg": "NDCG",
    "hit_rate": "Hit rate",
    "precision": "Precision",
    "mrr": "MRR",
    "map": "MAP",
}
_RESAMPLES = 1000
_FEWEST_TO_RESAMPLE = 10  # values that are not 0, and values that are not 1


def by_k(metric: str, hits: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """User x k, from `hits` (user x rank: a held-out item stands there) and each user's number of them."""
    ranks = np.arange(1, hits.shape[1] + 1)
    found = hits.cumsum(1)
    held_out = held_out[:, None]
    match metric:
        case "recall":
            return found / held_out
        case "ndcg":
            gains = 1 / np.log2(ranks + 1)
            return (hits * gains).cumsum(1) / gains.cumsum()[np.minimum(ranks, held_out) - 1]
        case "hit_rate":
            return (found > 0).astype(float)
        case "precision":
            return found / ranks
        case "mrr":
            return np.maximum.accumulate(hits / ranks, axis=1)
        case "map":
            return (hits * found / ranks).cumsum(1) / np.minimum(ranks, held_out)
    raise KeyError(metric)


def interval(values: np.ndarray) -> np.ndarray:
    """The seeded 95% bootstrap interval of the mean over the first axis, as (low, high) x the other axes."""
    rng = np.random.default_rng(0)
    count = len(values)
    means = []
    for _ in range(_RESAMPLES // 50):
        drawn = rng.integers(count, size=(50, count)) + count * np.arange(50)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=50 * count).reshape(50, count)
        means.append(weights @ values / count)
    return np.quantile(np.concatenate(means), [0.025, 0.975], axis=0)


def share_interval(shares: np.ndarray) -> np.ndarray:
    """As `interval`, for values from 0 to 1. With hardly any hits, or misses, a bootstrap is too sure of itself."""
    at_edge = np.minimum((shares > 0).sum(0), (shares < 1).sum(0)) < _FEWEST_TO_RESAMPLE
    return np.where(at_edge, wilson_interval(shares), interval(shares))


def wilson_interval(shares: np.ndarray) -> np.ndarray:
    """Wilson's 95% interval of the mean over the first axis, for as many coin tosses as would vary this much."""
    mean = shares.mean(0)
    variance = shares.var(0)
    z = NormalDist().inv_cdf(0.975)
    tosses = len(shares) * np.where(variance > 1e-12, mean * (1 - mean) / np.maximum(variance, 1e-12), 1)
    centre = mean + z**2 / (2 * tosses)
    half = z * np.sqrt(mean * (1 - mean) / tosses + z**2 / (4 * tosses**2))
    return (np.stack([centre - half, centre + half]) / (1 + z**2 / tosses)).clip(0, 1).round(12)
