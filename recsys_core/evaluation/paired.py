"""Whether a run really ranks better than another, or than a control: each user's difference, and its interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from pydantic import BaseModel, ConfigDict

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import interval
from recsys_core.evaluation.protocol import Ranks, quick_check
from recsys_core.models.base.contract import Model, new_model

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


class Gain(BaseModel):
    """In NDCG@10 on validation, user by user."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    ndcg: float  # the control's
    gain: float
    low: float  # 95%, by bootstrap over users
    high: float

    @property
    def clear(self) -> bool:
        return self.low > 0

    def __str__(self) -> str:
        return f"{self.gain:+.4f} ({self.low:+.4f} to {self.high:+.4f})"


def gain_over(control: Ranks, own: Ranks) -> Gain:
    """Over the control's users, who may be a sample of the run's."""
    before = control.per_user("ndcg")[:, 9]
    after = own.per_user("ndcg")[np.isin(own.users, control.users), 9]
    change = paired_change(control.users, before, after)
    return Gain(ndcg=before.mean(), gain=change.mean, low=change.low, high=change.high)


def rank_untrained(model: Model[Any], seed: int) -> Ranks:
    """The model as training found it. A stored run's counts took no training, so it has those already."""
    blank = new_model(type(model), model.config, model.data, seed, model.device, model)
    for empty, stored in zip(blank.buffers(), model.buffers(), strict=True) if model.counted else ():
        empty.copy_(stored)
    return quick_check(blank.eval().scorer(model.data.train))


def what_training_added(found: Gain) -> str:
    figures = f"validation NDCG@10 went from {found.ndcg:.4f} untrained to {found.ndcg + found.gain:.4f}"
    if found.clear:
        return f"Training helped: {figures}, a gain of {found}."
    harm = "made it worse" if found.high < 0 else "added nothing that chance could not"
    return f"Training {harm}: {figures}, a change of {found}. Do not take its attention for something learned."


def what_attention_adds(found: Gain) -> str:
    verb = "adds accuracy" if found.clear else "costs accuracy" if found.high < 0 else "adds no clear accuracy"
    return f"It {verb} over uniform weights: {found} in validation NDCG@10."
