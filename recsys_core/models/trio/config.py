"""Trio's hyperparameters."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.features import unit_rows
from recsys_core.models.base.config import (
    Averaging,
    Clock,
    Epochs,
    LearningRate,
    Negatives,
    NeuralConfig,
    Patience,
    WeightDecay,
    clock_for,
    described,
    power_of_two,
)
from recsys_core.models.base.words import LABELS, LanguageCode, TextEncoder

_CHECKED_EVENTS = 2000


class TrioConfig(NeuralConfig):
    width: Annotated[int, described("Size of an item's code.", 4, 512, log=True)] = 64
    likeness: Annotated[
        bool, described("Learn a code for each item. Without it, only the counts tell items apart.")
    ] = True
    friends: Annotated[bool, described("Attend to the user's friends, as well as to their past items.")] = True
    max_history: Annotated[int, described("Most recent past items read.", 1, 2000, log=True)] = 50
    predict: Annotated[
        Literal["next", "later", "any"],
        described(
            "What training learns to predict: a user's next event, all their events of the coming period, or any "
            "of their events from the rest, in no order."
        ),
    ] = "next"
    clock: Clock = "end"
    trending: Annotated[bool, described("Give recent popularity a learned weight. It needs timestamps.")] = True

    language: LanguageCode = "auto"
    text_encoder: TextEncoder = "none"
    pooling: Annotated[
        Literal["attention", "mean"], described("Weigh words by attention, or all alike.", group="Words")
    ] = "attention"
    vocabulary: Annotated[int, described("Most distinct words. 0 reads none.", 0, 100_000, log=True, group="Words")] = (
        8000
    )
    max_words: Annotated[int, described("Words read of each text.", 1, 2000, log=True, group="Words")] = 100
    attributes: Annotated[bool, described("Read the items' other columns.", group="Words")] = True

    counts: Annotated[
        bool, described("Let a small network weigh counts of the users that two items share.", group="Counts")
    ] = True
    neighbors: Annotated[
        int, described("Past items for which each item keeps such counts.", 1, 1000, log=True, group="Counts")
    ] = 200
    ridge_users: Annotated[
        int,
        described(
            "The most active users, on whom a ridge regression of each item on the others is solved, as one more "
            "count. 0 is off.",
            0,
            12_000,
            group="Counts",
        ),
    ] = 0
    ridge_penalty: Annotated[float, described("That regression's L2 penalty.", 1, 1000, log=True, group="Counts")] = (
        30.0
    )
    folds: Annotated[
        int,
        described("Groups of users. In training, each reads counts that were made without it.", 2, 10, group="Counts"),
    ] = 3

    epochs: Epochs = 30
    patience: Patience = 3
    learning_rate: LearningRate = 0.01
    weight_decay: WeightDecay = 1.0
    averaging: Averaging = 0.5
    batch_size: Annotated[int, described("Events to predict in a step.", 8, 8192, log=True, group="Training")] = 1024
    negatives: Negatives = 512
    focus: Annotated[
        float,
        described(
            "How far the loss gives up on an event that is ranked very low, to get the top of the list right. "
            "0 is the plain cross-entropy.",
            0,
            0.5,
            group="Training",
        ),
    ] = 0.15
    dropout: Annotated[float, described("Dropout on a past item's code.", 0, 0.9, group="Training")] = 0.3
    cold_dropout: Annotated[
        float, described("Chance that an item passes for new, so its words must do.", 0, 0.9, group="Training")
    ] = 0.1
    new_lift: Annotated[
        float,
        described(
            "Added to the score of an item with no training events. The default is below 0 where validation seldom "
            "takes such items.",
            -10,
            20,
        ),
    ] = 0.0

    labels: ClassVar[dict[str, str]] = {
        **NeuralConfig.labels,
        **LABELS,
        "width": "Size of an item's code",
        "likeness": "Learn codes for the items",
        "friends": "Attend to friends",
        "max_history": "Past items read",
        "predict": "What it learns to predict",
        "clock": "When users are ranked",
        "trending": "Use recent popularity",
        "pooling": "How words are weighed",
        "vocabulary": "Most distinct words",
        "max_words": "Words read of a text",
        "attributes": "Read the items' attributes",
        "counts": "Use counts of shared users",
        "neighbors": "Counted neighbours of an item",
        "ridge_users": "Users in the regression",
        "ridge_penalty": "Damping of the regression",
        "folds": "Groups of users",
        "batch_size": "Events in a step",
        "negatives": "Sampled negatives",
        "focus": "Focus on the top of the list",
        "dropout": "Noise in training",
        "cold_dropout": "Share of items treated as new",
        "new_lift": "Head start of a new item",
    }
    ablations: ClassVar[dict[str, dict[str, Any]]] = {
        "no counts": {"counts": False},
        "counts alone": {"likeness": False},
        "no words": {"vocabulary": 0},
        "mean of words": {"pooling": "mean"},
        "no attributes": {"attributes": False},
        "no friends": {"friends": False},
        "no recent popularity": {"trending": False},
    }
    shown: ClassVar[tuple[str, ...]] = (
        "width",
        "max_history",
        "learning_rate",
        "dropout",
        "likeness",
        "counts",
        "trending",
        "predict",
    )
    searched: ClassVar[tuple[str, ...]] = ("max_history", "dropout", "learning_rate", "width", "weight_decay", "focus")

    @classmethod
    def scaled_to(cls, data: Dataset) -> dict[str, Any]:
        clock = clock_for(data)
        events = len(data.train.items)
        found: dict[str, Any] = {
            "clock": clock,
            "neighbors": min(200, data.n_items),
            "patience": 5 if data.n_users < 3000 else 2,  # with few users, validation often dips by chance
            "batch_size": power_of_two(events / 64, 64, 1024),
            # An item with no training event may be in the catalogue only because a held-out row names it. A head start
            # would then rank by that knowledge of the future.
            "new_lift": min(_new_lift(data), 0.0),
        }
        if data.split == "items":  # only new items are judged
            found |= {"cold_dropout": 0.7, "new_lift": _new_lift(data)}
        # An epoch of very many steps must not decay a rare item's code to nothing.
        found["weight_decay"] = round(min(200 * found["batch_size"] / events, 1), 3)
        if not _in_order(data):  # an epoch then predicts a quarter of the events
            return found | {
                "predict": "any",
                "max_history": 300,
                "ridge_users": 6000,
                "batch_size": found["batch_size"] // 4,
            }
        if data.has_times and clock == "end" and data.split != "none":
            return found | {"predict": "later", "max_history": 100}
        return found


def _new_lift(data: Dataset) -> float:
    """The log of how much more often validation takes an item that has no training events than one that has."""
    new = data.train.popularity == 0
    taken = new[data.events["item"][data.events["subset"] == Subset.VALID]]
    expected = np.count_nonzero(~taken) * new.sum() / max(np.count_nonzero(~new), 1)
    return round(float(np.log((taken.sum() + 1) / (expected + 1)).clip(-10, 20)), 1)


def _in_order(data: Dataset) -> bool:
    """Whether the validation events follow on from the training events, and were not drawn from among them."""
    if data.split != "given":
        return data.split not in ("random", "items")
    train = data.train
    rows = np.flatnonzero((data.events["subset"] == Subset.VALID) & (train.lengths[data.events["user"]] > 1))
    rows = rows[:: len(rows) // _CHECKED_EVENTS + 1]
    users, items = (data.events[name].to_numpy()[rows] for name in ("user", "item"))
    first = train.starts[users]
    last = train.starts[users + 1] - 1
    if len(rows) < 2:
        return True
    if data.has_times:
        times = data.events["timestamp"].to_numpy()
        return bool(np.mean(times[rows] >= times[train.rows[last]]) > 0.8)
    # With no times, the rows' order counts if a held-out item is clearly more like the user's last than their first.
    columns = unit_rows(train.matrix.T.tocsr())
    lead = columns[items].multiply(columns[train.items[last]] - columns[train.items[first]]).sum(1)
    return bool(lead.mean() > 3 * lead.std() / np.sqrt(len(lead)))
