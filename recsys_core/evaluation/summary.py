"""An evaluation in the user's own ids, and broken down by kind of user and item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K, METRICS, share_interval
from recsys_core.evaluation.paired import Gain
from recsys_core.evaluation.protocol import Ranks

KS = (1, 5, 10, 20, 50)


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: str
    label: str  # the model, with what sets this run of it apart
    on: str
    protocol: str
    users: int
    left_out: int  # users with a held-out item and no history
    metrics: dict[str, float]  # "recall@10", "ndcg@10", ...
    intervals: dict[str, tuple[float, float]]  # 95%, over users
    per_user: pd.DataFrame
    untrained: Gain | None  # always on validation. None for a model that is not trained by steps
    # Where repeats are kept: for "first" and "repeat" purchases apart, the `users` who have any, and their metrics
    apart: dict[str, dict[str, float]] | None = None


def summarize(
    model: str, ranks: Ranks, data: Dataset, ks: Sequence[int] = KS, variant: str = "", untrained: Gain | None = None
) -> Evaluation:
    if not ks or not all(1 <= k <= MAX_K for k in ks):
        raise HeedError(f"Each k must be from 1 to {MAX_K}, not {list(ks)}.")
    curves = {metric: ranks.per_user(metric) for metric in METRICS}
    table = pd.DataFrame({f"{metric}@{k}": curve[:, k - 1] for metric, curve in curves.items() for k in ks})
    lows, highs = share_interval(table.to_numpy()).tolist()
    bounds = dict(zip(table, zip(lows, highs, strict=True), strict=True))
    table.insert(0, "user_id", data.users[ranks.users])
    return Evaluation(
        model,
        model + variant,
        ranks.on,
        ranks.protocol,
        len(table),
        ranks.left_out,
        ranks.means(ks),
        bounds,
        table,
        untrained,
        _apart(ranks, data, ks) if data.keeps_repeats else None,
    )


def _apart(ranks: Ranks, data: Dataset, ks: Sequence[int]) -> dict[str, dict[str, float]]:
    """Both are judged on the one list that the user gets."""
    history = {"valid": data.train, "test": data.known}.get(ranks.on, data.today)
    users, items = (ranks.events[name].to_numpy() for name in ("user", "item"))
    repeated = (history.matrix[users, items] > 0) & (items >= 0)
    found = {}
    for name, chosen in (("first", ~repeated), ("repeat", repeated)):
        if chosen.any():
            some = replace(ranks, events=ranks.events[chosen])
            means = {key: mean for key, mean in some.means(ks).items() if not key.startswith("coverage")}
            found[name] = {"users": len(some.users), **means}
    return found


def by_activity(ranks: Ranks, data: Dataset, metric: str, k: int) -> pd.DataFrame:
    """The metric for users in quarters by the length of their history."""
    history = data.train if ranks.on == "valid" else data.known
    return _in_quarters(history.lengths[ranks.users], ranks.per_user(metric)[:, k - 1])


def by_popularity(ranks: Ranks, data: Dataset, k: int) -> pd.DataFrame:
    """The share of held-out items found in the top k, in quarters by their number of training events."""
    found = ranks.events["rank"].between(1, k).to_numpy(dtype=float)
    return _in_quarters(data.train.popularity[ranks.events["item"]], found)


def quarters_of(sizes: np.ndarray) -> np.ndarray:
    """Each one's quarter, from 0. Equal sizes stay together, so there may be fewer than four."""
    values, counts = np.unique(sizes, return_counts=True)
    below = counts.cumsum()[:-1] / len(sizes)  # at each place where a cut can be made
    cuts = [np.abs(below - share).argmin() for share in (0.25, 0.5, 0.75) if len(below)]
    return np.searchsorted(np.unique(values[cuts]), sizes)


def _in_quarters(sizes: np.ndarray, values: np.ndarray) -> pd.DataFrame:
    """`group` (the range of its sizes), `count`, `mean`, `low`, `high`."""
    quarters = quarters_of(sizes)
    rows = []
    for quarter in np.unique(quarters):
        within, size = values[quarters == quarter], sizes[quarters == quarter]
        label = f"{size.min()}" if size.min() == size.max() else f"{size.min()}–{size.max()}"
        rows.append((label, len(within), within.mean(), *share_interval(within)))
    return pd.DataFrame(rows, columns=["group", "count", "mean", "low", "high"])
