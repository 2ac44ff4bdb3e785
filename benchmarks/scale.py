"""Time and peak memory on `epinions`, and on simulated data ten times its size: `python -m benchmarks.scale`."""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import recsys_core as heed
from benchmarks.real import dataset, peak_gigabytes, print_header, print_row, timed, wanted
from recsys_core.data.dataset import Dataset, Subset
from recsys_core.store.runs import StoredRun
from recsys_core.training.capacity import needed_bytes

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


def measure(model: str, name: str) -> None:
    data = simulated() if name == "simulated" else dataset(name)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        run = heed.train(model, data, folder, settings={"epochs": 1}, device="cpu", progress=False)
        stored, trained_in = StoredRun(folder), peak_gigabytes()
        anyone = data.users[np.random.default_rng(0).permutation(data.n_users)[0]]
        run.recommend(data.users[0])  # opens it
        everyone = f"{timed(run.recommend_all)[0]:.0f}"
        hub = data.users[np.bincount(data.social[:, 0]).argmax()]
        explained = [timed(run.explain, user, data.items.index[0])[0] for user in (anyone, hub)]
        print_row(
            [
                stored.model_type.title,
                name,
                f"{run.epochs['train_seconds'][0]:.1f}",
                everyone,
                "{:.2f} / {:.2f}".format(*explained),
                f"{needed_bytes(stored.model_type, stored.config, data) / 1e9:.1f}",
                f"{trained_in:.1f}",
                f"{peak_gigabytes():.1f}",
            ]
        )


def main() -> None:
    times = "Epoch, s", "`recommend --all`, s", "Explanation, s"
    print_header("Model", "Data", *times, "Estimate, GB", "Peak in training, GB", "Peak, GB")
    for name in ("epinions", "simulated"):
        for model in filter(lambda model: wanted(model, name), ("gate", "arse", "carca")):
            alone = multiprocessing.get_context("spawn").Process(target=measure, args=(model, name))  # for its own peak
            alone.start()
            alone.join()
            if alone.exitcode:
                raise SystemExit(f"{model} on {name} ended with status {alone.exitcode}.")


if __name__ == "__main__":
    main()
