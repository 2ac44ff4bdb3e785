"""Time cut into slices 1..T, and the pool of items that the LSTM reads in each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.pasts import Pasts, factored_pasts, weights_by_item


def by_calendar(config: ArseConfig, data: Dataset) -> bool:
    return config.slice_by == "time" and data.has_times


def slice_ends(config: ArseConfig, data: Dataset) -> np.ndarray:
    """The last instant of each slice. Events at one instant share a slice."""
    times = np.sort(data.events["timestamp"].to_numpy()[data.train.rows])
    return times[(np.arange(1, config.slices + 1) * len(times) - 1) // config.slices]


def slice_labels(config: ArseConfig, data: Dataset) -> list[str]:
    if not by_calendar(config, data):
        return [f"part {number} of {config.slices}" for number in range(1, config.slices + 1)]
    days = np.datetime_as_string(slice_ends(config, data), "D")
    return [*(f"to {day}" for day in days[:-1]), f"after {days[-2]}"]


def slices_of(config: ArseConfig, data: Dataset, history: Histories) -> np.ndarray:
    """Each event's slice. Whatever came after training falls in the last, unless each user has their own clock."""
    train = data.train
    slices = np.full(len(data.events), config.slices)
    if by_calendar(config, data):
        rows = history.rows if config.clock == "own" else train.rows
        slices[rows] = 1 + np.searchsorted(slice_ends(config, data)[:-1], data.events["timestamp"].to_numpy()[rows])
    else:
        later = train.starts[train.users + 1] - 1 - np.arange(len(train.rows))
        slices[train.rows] -= later * config.slices // train.lengths[train.users]
    return slices[history.rows]


class Timeline:
    """Histories laid out in slices. Tables over users have one spare row, for the new user."""

    def __init__(self, config: ArseConfig, data: Dataset, history: Histories) -> None:
        self.config = config
        self.history = history
        self.shape = (data.n_users + 1, data.n_items)
        self.slices = slices_of(config, data, history)
        self.clocks = np.full(data.n_users + 1, config.slices)  # the slice in which each user is ranked
        if config.clock == "own" and not history.at_end:
            self.clocks[history.users] = 1
            np.maximum.at(self.clocks, history.users, self.slices)

    @cached_property
    def pools(self) -> list[sparse.csr_array]:
        """For slices 0..T, users x items: the weights that make x from q."""
        left = (faded(self.history.weights, t - self.slices, self.config.carry) for t in range(self.config.slices + 1))
        return [pool(self.history.users, self.history.items, weights, self.shape) for weights in left]

    def slices_by_item(self, user: int) -> np.ndarray:
        """An item that is added goes in the user's own slice."""
        return weights_by_item(self.history, user, self.slices, self.clocks[user])

    def pool_of(self, user: int, edits: Sequence[Edit], t: int) -> Pasts:
        """The user's pool in a slice, under each edit."""
        weights = weights_by_item(self.history, user, self.history.weights)
        ages = t - self.slices_by_item(user)
        return factored_pasts(self.history, user, edits, faded(weights, ages, self.config.carry)).as_shares()


def faded(weights: np.ndarray, age: np.ndarray, carry: float) -> np.ndarray:
    """What is left of the weights of events that are `age` slices old. Later events have a negative age."""
    return np.where(age >= 0, weights * float(carry) ** age.clip(0), 0)


def pool(rows: np.ndarray, items: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Rows x items: a weighted mean over each row's events."""
    rows = rows[weights > 0]
    items = items[weights > 0]
    weights = weights[weights > 0]
    return sparse.csr_array((weights / np.bincount(rows, weights, shape[0])[rows], (rows, items)), shape=shape)
