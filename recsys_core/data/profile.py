"""A dataset at a glance: its subsets, its activity over time and its long tail."""

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.splits import judged_users

SUBSET_NAMES = [subset.name.lower() for subset in Subset]
MOST_POINTS = 200  # on the long tail
_PERIODS = {"h": 1 / 24, "D": 1, "W": 7, "M": 30, "Q": 91, "Y": 365}  # and their days
_MOST_PERIODS = 120


def subsets_table(data: Dataset) -> pd.DataFrame:
    """Each subset's events, and the users that it trains on or can judge."""
    users = data.events["user"].to_numpy()
    subsets = data.events["subset"].to_numpy()
    events = np.bincount(subsets, minlength=len(Subset))
    judged = [judged_users(users, subsets, subset) for subset in (Subset.VALID, Subset.TEST)]
    counts = [np.count_nonzero(data.train.lengths), *judged]
    return pd.DataFrame({"subset": SUBSET_NAMES, "events": events, "share": events / events.sum(), "users": counts})


def activity(data: Dataset) -> pd.DataFrame:
    """Events by subset from `start` to `end`, in the shortest calendar periods that a chart can show."""
    times = data.events["timestamp"]
    days = (times.max() - times.min()) / pd.Timedelta(days=1)
    unit = next((unit for unit, length in _PERIODS.items() if days / length <= _MOST_PERIODS), "Y")
    counts = data.events.groupby([times.dt.to_period(unit), "subset"]).size()
    periods = counts.index.get_level_values(0)
    subsets = counts.index.get_level_values(1)
    return pd.DataFrame(
        {
            "start": periods.start_time,
            "end": (periods + 1).start_time,
            "subset": np.array(SUBSET_NAMES)[subsets],
            "events": counts.to_numpy(),
        }
    )


def long_tail(data: Dataset) -> pd.DataFrame:
    """The events of the item at each `rank` of popularity, and the `share` of all events down to that rank."""
    counts = np.sort(np.bincount(data.events["item"], minlength=data.n_items))[::-1]
    ranks = np.arange(1, len(counts) + 1)
    shares = counts.cumsum() / counts.sum()
    table = pd.DataFrame({"rank": ranks, "events": counts, "share": shares})
    if len(table) <= MOST_POINTS:
        return table
    half = np.searchsorted(shares, 0.5)  # kept, since readers are told where half of the events lie
    return table.iloc[np.union1d(np.geomspace(1, len(table), MOST_POINTS).round().astype(int) - 1, [half])]
