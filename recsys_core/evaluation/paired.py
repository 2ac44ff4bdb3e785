"""Whether one run really ranks better than another: the difference for each user, and its interval."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import interval
from recsys_core.evaluation.protocol import Ranks

_FEW = 50  # users whose figure changed: a bootstrap of fewer is too sure of itself


@dataclass(frozen=True, eq=False)
class Difference:
    """After minus before. Pairing takes out how hard each user is, which is most of either run's own interval."""

    mean: float
    low: float  # 95%, by bootstrap over users
    high: float
    per_user: pd.DataFrame  # `user_id`, `before`, `after`, `change`; the largest gain first

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "no clear difference"

    def __str__(self) -> str:
        return f"{self.mean:+.4f} ({self.low:+.4f} to {self.high:+.4f})"


def paired_difference(before: Ranks, after: Ranks, data: Dataset, metric: str = "ndcg", k: int = 10) -> Difference:
    if (before.on, before.protocol) != (after.on, after.protocol) or not np.array_equal(before.users, after.users):
        raise HeedError("These runs were not judged on the same users, so they cannot be paired.")
    old, new = (ranks.per_user(metric)[:, k - 1] for ranks in (before, after))
    return paired_change(data.users[after.users], old, new)


def paired_change(users: pd.Index | pd.Series | np.ndarray, old: np.ndarray, new: np.ndarray) -> Difference:
    table = pd.DataFrame({"user_id": users, "before": old, "after": new, "change": new - old})
    low, high = interval(new - old).tolist()
    if _could_be_chance((new - old)[new != old]):
        low = min(low, 0.0)
        high = max(high, 0.0)
    return Difference(float((new - old).mean()), low, high, table.sort_values("change", ascending=False, kind="stable"))


def _could_be_chance(changes: np.ndarray) -> bool:
    """Whether a few users' changes fail the test that flips their signs. Under six can never pass it."""
    if not 6 <= len(changes) < _FEW:
        return len(changes) < 6
    return bool(scipy.stats.permutation_test((changes,), np.mean, permutation_type="samples", rng=0).pvalue > 0.05)
