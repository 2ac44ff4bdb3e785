"""Made-up data with about ten times the users and events of `epinions`."""

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset

USERS, ITEMS, EVENTS, FRIENDSHIPS, HUB_FRIENDS = 200_000, 100_000, 5_000_000, 2_000_000, 20_000
JUDGED = 8_000  # users with held-out events: about ten times as many as on `epinions`


def simulated() -> Dataset:
    """Long tails of users, items and words, with no taste to learn. The last user follows `HUB_FRIENDS`."""
    rng = np.random.default_rng(0)

    def skewed(count: int, size: int, power: float) -> np.ndarray:
        return (rng.random(size) ** power * count).astype(np.int64)

    pairs = pd.unique(skewed(USERS, EVENTS * 21 // 20, 1.5) * ITEMS + skewed(ITEMS, EVENTS * 21 // 20, 2))[:EVENTS]
    events = pd.DataFrame({"user": pairs // ITEMS, "item": pairs % ITEMS, "subset": np.int8(Subset.TRAIN)})
    events["timestamp"] = np.datetime64("2020-01-01", "us") + np.arange(EVENTS) * np.timedelta64(20, "s")
    from_end = events[events["user"] % (USERS // JUDGED) == 0].groupby("user").cumcount(ascending=False)
    for place, subset in enumerate((Subset.TEST, Subset.VALID)):
        events.loc[from_end.index[from_end == place], "subset"] = np.int8(subset)
    follows = np.column_stack([skewed(USERS, FRIENDSHIPS, 1.5), skewed(USERS, FRIENDSHIPS, 2)])
    hub = np.column_stack([np.full(HUB_FRIENDS, USERS - 1), rng.permutation(USERS - 1)[:HUB_FRIENDS]])
    social = np.unique(
        np.concatenate([hub, follows[(follows[:, 0] != follows[:, 1]) & (follows[:, 0] < USERS - 1)]]), axis=0
    )
    texts = [" ".join(f"w{word}" for word in row) for row in skewed(10_000, 12 * ITEMS, 3).reshape(ITEMS, -1)]
    table = {"title": "", "text": texts, "category": skewed(30, ITEMS, 1).astype(str)}
    items = pd.DataFrame(table, index=pd.Index([f"{item:06}" for item in range(ITEMS)]))
    users = pd.Index([f"{user:06}" for user in range(USERS)])
    return Dataset("simulated", users, items, events, events[[]], social, social[:0], "given")
