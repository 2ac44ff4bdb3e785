"""Made-up data with about ten times the users and events of `epinions`."""

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset

SIZES = (200_000, 100_000, 5_000_000, 2_000_000, 20_000)
JUDGED = 25  # one user in so many has held-out events


def simulated(smaller: int = 1) -> Dataset:
    """Long tails of users, items and words, with no taste to learn. The last user is a hub, who follows very many."""
    n_users, n_items, n_events, friendships, hub_friends = (size // smaller for size in SIZES)
    rng = np.random.default_rng(0)

    def skewed(count: int, size: int, power: float) -> np.ndarray:
        return (rng.random(size) ** power * count).astype(np.int64)

    drawn = n_events * 21 // 20
    pairs = pd.unique(skewed(n_users, drawn, 1.5) * n_items + skewed(n_items, drawn, 2))[:n_events]
    events = pd.DataFrame({"user": pairs // n_items, "item": pairs % n_items, "subset": np.int8(Subset.TRAIN)})
    events["timestamp"] = np.datetime64("2020-01-01", "us") + np.arange(len(events)) * np.timedelta64(20, "s")
    from_end = events[events["user"] % JUDGED == 0].groupby("user").cumcount(ascending=False)
    for place, subset in enumerate((Subset.TEST, Subset.VALID)):
        events.loc[from_end.index[from_end == place], "subset"] = np.int8(subset)
    follows = np.column_stack([skewed(n_users, friendships, 1.5), skewed(n_users, friendships, 2)])
    follows = follows[(follows[:, 0] != follows[:, 1]) & (follows[:, 0] < n_users - 1)]
    hub = np.column_stack([np.full(hub_friends, n_users - 1), rng.permutation(n_users - 1)[:hub_friends]])
    social = np.unique(np.concatenate([hub, follows]), axis=0)
    texts = [" ".join(f"w{word}" for word in row) for row in skewed(10_000, 12 * n_items, 3).reshape(n_items, -1)]
    table = {"title": "", "text": texts, "category": skewed(30, n_items, 1).astype(str)}
    items = pd.DataFrame(table, index=pd.Index([f"{item:06}" for item in range(n_items)]))
    users = pd.Index([f"{user:06}" for user in range(n_users)])
    return Dataset("simulated", users, items, events, events[[]], social, social[:0], "given")
