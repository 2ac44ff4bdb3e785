"""Whatever happens in the test period, training sees the same."""

import numpy as np
import pandas as pd
import pytest
import torch

from recsys_core import load_data
from recsys_core.data.dataset import Subset
from recsys_core.models.registry import MODELS
from tests.variants import trained

USERS, ITEMS, MOMENTS = 14, 20, 10
END = pd.Timestamp("2024-06-01")
OPTIONS = {"columns": {"weight": "spent"}, "dislike": "returned=yes", "context": "device", "core": 2}


def shop(random):
    """Each user takes ten items, one a week, in a joined export with ratings, amounts and some returns."""
    rows = pd.DataFrame(
        [(user, item, week) for user in range(USERS) for week, item in enumerate(random.permutation(ITEMS)[:MOMENTS])],
        columns=["user", "item", "week"],
    )
    weeks = rows.pop("week")
    return rows.assign(
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * 24 * weeks + rows["user"], "h"),
        rating=random.choice([1, 4, 5], len(rows), p=[0.1, 0.4, 0.5]),
        quantity=random.choice([-1, 1, 2], len(rows), p=[0.04, 0.66, 0.3]),
        spent=random.integers(1, 30, len(rows)),
        returned=random.choice(["yes", ""], len(rows), p=[0.04, 0.96]),
        device=random.choice(["phone", "desk"], len(rows)),
        item_name=[f"{('oak', 'tin', 'wool')[item % 3]} {('cup', 'rug')[item % 2]}" for item in rows["item"]],
        colour=[("red", "blue", "green", "grey")[item % 4] for item in rows["item"]],
        split=np.select([weeks >= 8, weeks >= 7], ["test", "valid"], "train"),
    )


def scrambled(rows, random):
    """The same users and items, with every other cell drawn again. A rating of 10 is off the scale."""
    return rows.assign(
        rating=random.choice([1, 5, 10], len(rows), p=[0.2, 0.6, 0.2]),
        quantity=random.choice([-5, 1, 7], len(rows), p=[0.2, 0.4, 0.4]),
        spent=random.choice([-900, 1, 900], len(rows), p=[0.1, 0.4, 0.5]),
        returned=random.choice(["yes", ""], len(rows), p=[0.2, 0.8]),
        device="watch",
        item_name="gold lamp",
        colour="gold",
    )


def loaded(folder, rows, tags, options):
    folder.mkdir()
    rows.to_csv(folder / "interactions.csv", index=False)
    tags[["user", "item", "tag", "time"]].to_csv(folder / "tags.csv", index=False)
    return load_data(folder, **options)


@pytest.mark.parametrize(
    "seed, split, options, models",
    [
        (0, "temporal", {}, list(MODELS)),
        (1, "given", {"dislike_below": 3}, ["trio", "popularity"]),
        (2, "last", {}, ["carca", "ease"]),
        (3, "last-event", {"min_rating": 4}, ["gate", "trending"]),
        (4, "random", {}, ["trio", "itemknn"]),
        (5, "items", {}, ["trio", "gate", "arse", "carca"]),
    ],
)
def test_no_change_in_the_test_period_reaches_the_trained_weights(tmp_path, seed, split, options, models):
    random = np.random.default_rng(seed)
    rows = shop(random).drop(columns=[] if split == "given" else "split")
    bare = load_data(rows.filter(["user", "item", "time", "split"]), split=split, core=2)
    late = rows["time"].isin(bare.events["timestamp"][bare.events["subset"] == Subset.TEST])
    tags = rows.assign(tag=random.choice(["plain", "handy", "sturdy"], len(rows)))

    # Under a split in time, anything may happen to any item afterwards. The others hold out whole pairs.
    again = rows[late] if split in ("random", "items") else rows
    again = again.sample(len(again), replace=True, random_state=seed).assign(time=END)
    again = again.assign(split="test") if split == "given" else again
    other_rows = pd.concat([rows[~late], scrambled(rows[late], random), scrambled(again, random)])
    other_tags = pd.concat([tags[~late], rows[late].assign(tag="gaudy"), again.assign(tag="gaudy")])

    options = OPTIONS | options | {"split": split}
    data, other = loaded(tmp_path / "a", rows, tags, options), loaded(tmp_path / "b", other_rows, other_tags, options)
    assert "colour" in data.attributes and "handy" in " ".join(data.texts)
    assert len(other.dislikes) > len(data.dislikes) and other.today.matrix.nnz < data.today.matrix.nnz
    assert (data.known.seen != other.known.seen).nnz == (data.known.weighted != other.known.weighted).nnz == 0
    for model in models:
        weights, others = (trained(model, one).state_dict() for one in (data, other))
        assert weights.keys() == others.keys() and all(torch.equal(weights[key], others[key]) for key in weights), model
