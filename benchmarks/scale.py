"""Time and peak memory on `epinions`, and on simulated data ten times its size: `python -m benchmarks.scale`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.memory import COLUMNS, alone, trained_once
from benchmarks.real import dataset, print_header, print_row, timed, wanted
from recsys_core import WhatIf
from recsys_core.api.browsing import BrowsedRun
from recsys_core.data.dataset import Dataset, Subset
from recsys_core.explain.lists import top_of_each
from recsys_core.models.arse.model import Arse
from recsys_core.store.runs import StoredRun

USERS, ITEMS, EVENTS, FRIENDSHIPS, HUB_FRIENDS = 200_000, 100_000, 5_000_000, 2_000_000, 20_000
JUDGED = 8_000  # users with held-out events: about ten times as many as on `epinions`
SAMPLED = 2_000  # users whose exact lists a shortlist is held against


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


def measure(model: str, name: str) -> None:
    data = simulated() if name == "simulated" else dataset(name)
    with tempfile.TemporaryDirectory() as scratch:
        run, memory = trained_once(model, data, Path(scratch, "run"), {})
        browsed, item = BrowsedRun(StoredRun(run.path)), data.items.index[0]
        scorer, some = browsed.stored.scorer, np.random.default_rng(1).permutation(data.n_users)[:SAMPLED]
        seconds, lists = timed(browsed.recommend_all)
        everyone = f"{seconds:.0f}"
        if lists.attrs["note"]:
            in_full, (exact, _) = timed(top_of_each, scorer, some, 10)
            listed = data.items.index.get_indexer(lists["item_id"]).reshape(-1, 10)[some]
            kept = np.mean([np.isin(*pair) for pair in zip(exact, listed, strict=True)])
            everyone += f", against {in_full * data.n_users / SAMPLED:.0f} in full, keeping {kept:.1%}"
        anyone, hub = data.users[some[0]], data.users[np.bincount(data.social[:, 0]).argmax()]
        receipts = [timed(browsed.explain, anyone, item), timed(browsed.receipt, hub, item, WhatIf())]
        receipts.append(timed(browsed.explain, hub, item))
        epoch = f"{run.epochs['train_seconds'][0]:.1f}"
        if isinstance(scorer.model, Arse):
            epoch += f", for {len(scorer.model.batches.pairs):,} pairs"
        cells = epoch, everyone, *(f"{seconds:.2f}" for seconds, _ in receipts)
        print_row([scorer.model.title, name, *cells, *memory])


def main() -> None:
    receipts = "A receipt, s", "The hub's first, s", "The hub's whole, s"
    print_header("Model", "Data", "Epoch, s", "`recommend --all`, s", *receipts, *COLUMNS)
    for name in ("epinions", "simulated"):
        for model in filter(lambda model: wanted(model, name), ("gate", "arse", "carca")):
            alone(measure, model, name)


if __name__ == "__main__":
    main()
