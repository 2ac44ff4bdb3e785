"""Small made-up datasets, built without the file readers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset

TRAIN, VALID, TEST = Subset
START = np.datetime64("2019-03-01", "us")
Pairs = Iterable[tuple[int, int]]
Lists = Sequence[Sequence[int]]


def dataset(
    events: Sequence[tuple[int, int, int]],
    n_users: int,
    n_items: int,
    *,
    days: Sequence[int] | None = None,
    items: Mapping[str, Any] | None = None,
    context: Mapping[str, Any] | None = None,
    social: Pairs = (),
    links: Pairs = (),
) -> Dataset:
    """`events` are (user, item, subset), in time order unless `days` dates them. Ids are `u000` and `i000`."""
    table = pd.DataFrame(np.array(events, dtype=np.int64), columns=["user", "item", "subset"]).astype(
        {"subset": np.int8}
    )
    order = table.index
    if days is not None:
        table["timestamp"] = START + np.array(days).astype("timedelta64[D]")
        order = np.argsort(days, kind="stable")
    return Dataset(
        name="synthetic",
        users=pd.Index([f"u{user:03}" for user in range(n_users)]),
        items=pd.DataFrame(
            {"title": "", "text": "", **(items or {})}, index=[f"i{item:03}" for item in range(n_items)]
        ),
        events=table.loc[order].reset_index(drop=True),
        context=pd.DataFrame(context or {}, index=table.index).loc[order].reset_index(drop=True),
        social=_pairs(social),
        links=_pairs(links),
        split="given",
    )


def events_from(train: Lists, valid: Lists = (), test: Lists = ()) -> list[tuple[int, int, int]]:
    """Events from one list of items a user, for each subset."""
    return [
        (user, item, subset)
        for subset, histories in zip(Subset, (train, valid, test), strict=True)
        for user, history in enumerate(histories)
        for item in history
    ]


def _pairs(pairs: Pairs) -> np.ndarray:
    return np.array(sorted({(a, b) for a, b in pairs if a != b}), dtype=np.int64).reshape(-1, 2)


N_USERS = 16
N_ITEMS = 30
WORDS = ["sea", "ship", "storm", "war", "love", "ghost", "king", "moon", "gold", "river", "snow", "clock"]
# Users and items of `village` that are awkward on purpose.
HEAVY = 0
FRIENDLESS = 12
ONE_EVENT = 13
VALID_ONLY = 14
TEST_ONLY = 15
NEW_USER = N_USERS
WORDY = 0
WORDLESS = 1
UNLINKED = 2
UNTOUCHED = 29
NEW_ITEM = N_ITEMS


@cache
def village(*, dated: bool = True, linked: bool = True, bare: bool = False) -> Dataset:
    """Noise in all four tables. Its social graph has cycles of length 2, 3 and 4 through `HEAVY`."""
    rng = np.random.default_rng(0)
    events = []
    days = []
    for user in range(N_USERS):
        special = {HEAVY: (14, 2, 2), ONE_EVENT: (1, 0, 1), VALID_ONLY: (0, 2, 1), TEST_ONLY: (0, 0, 2)}
        counts = special.get(user, (int(rng.integers(3, 9)), 1, 2))
        subsets = np.repeat(list(Subset), counts)
        taken = rng.choice(UNTOUCHED, len(subsets), replace=False)
        events += [(user, item, subset) for item, subset in zip(taken, subsets, strict=True)]
        days += [700 * min(subset, 1) + 100 * subset + rng.integers(100 if subset else 700) for subset in subsets]
    if bare:
        return dataset(events, N_USERS, N_ITEMS)

    texts = [" ".join(rng.choice(WORDS, rng.integers(2, 8))) for _ in range(N_ITEMS)]
    texts[WORDY] = "The Sea, the sea! A ship, zyzzyva, storm and war; love at sea, then ghost, king, moon and ship."
    texts[WORDLESS] = ""
    items: dict[str, Any] = {
        "title": [f"Book {item}" for item in range(N_ITEMS)],
        "text": texts,
        "genre": rng.choice(["crime", "verse", "crime|saga", ""], N_ITEMS),
        "price": np.where(rng.random(N_ITEMS) < 0.2, np.nan, rng.random(N_ITEMS) * 20),
    }
    items["title"][WORDLESS] = ""
    social = [(0, 1), (1, 0), (0, 2), (2, 3), (3, 0), (0, 4), (4, 5), (5, 6), (6, 0), (0, FRIENDLESS), (1, TEST_ONLY)]
    social += [(user, friend) for user in (*range(1, 12), 13, 14) for friend in rng.choice(range(1, N_USERS), 2)]
    links = [(item, near) for item in range(3, N_ITEMS) for near in rng.choice(N_ITEMS, rng.integers(1, 6))]
    links += [(WORDY, 3), (WORDY, UNTOUCHED), (WORDY, WORDLESS), (3, WORDY), (WORDLESS, WORDY), (WORDLESS, 4)]
    return dataset(
        events,
        N_USERS,
        N_ITEMS,
        days=days if dated else None,
        items=items,
        context={"device": rng.choice(["phone", "desk"], len(events)), "spent": rng.random(len(events))},
        social=social,
        links=links if linked else (),
    )


def crowded() -> Dataset:
    """Of six items, the first user has taken all, and the second all but `i002`."""
    train = [[0, 1, 2, 3, 4, 5], [5, 4, 3, 1, 0], [0, 1], [2, 3]]
    return dataset(events_from(train, [[], [], [2], [4]], [[], [2], [3], []]), 4, 6, social=[(0, 1), (1, 0), (2, 0)])


def with_other_test_rows(data: Dataset) -> Dataset:
    """Other users, items and context, at times from before training to far past it, which moves every row."""
    rng = np.random.default_rng(5)
    events = data.events.copy()
    context = data.context.copy()
    rows = events.index[events["subset"] == TEST]
    free = np.argwhere(data.known.matrix.toarray() == 0)
    events.loc[rows, ["user", "item"]] = rng.choice(free, len(rows), replace=False)
    events.loc[rows, "timestamp"] += rng.integers(-3000, 3000, len(rows)).astype("timedelta64[D]")
    context.loc[rows, ["device", "spent"]] = "tablet", -5.0
    order = events["timestamp"].argsort(kind="stable")
    return replace(
        data, events=events.loc[order].reset_index(drop=True), context=context.loc[order].reset_index(drop=True)
    )


def without_valid_rows(data: Dataset) -> Dataset:
    return replace(data, events=data.events.assign(subset=data.events["subset"].replace(VALID, TEST)))
