"""Time cut into slices 1..T, and the pool of items that the LSTM reads in each."""

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Dataset, Histories, Subset
from recsys_core.models.arse.config import ArseConfig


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
    """Each event's slice. Whatever came after training falls in the last."""
    trained = data.events["subset"].to_numpy()[history.rows] == Subset.TRAIN
    if by_calendar(config, data):
        slices = 1 + np.searchsorted(slice_ends(config, data)[:-1], data.events["timestamp"].to_numpy()[history.rows])
    else:
        later = data.train.starts[history.users + 1] - np.cumsum(trained)
        slices = config.slices - later * config.slices // data.train.lengths[history.users].clip(1)
    return np.where(trained, slices, config.slices)


def faded(weights: np.ndarray, age: np.ndarray, carry: float) -> np.ndarray:
    """What is left of the weights of events that are `age` slices old. Later events have a negative age."""
    return np.where(age >= 0, weights * float(carry) ** age.clip(0), 0)


def pool(rows: np.ndarray, items: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Rows x items: a weighted mean over each row's events."""
    rows, items, weights = rows[weights > 0], items[weights > 0], weights[weights > 0]
    return sparse.csr_array((weights / np.bincount(rows, weights, shape[0])[rows], (rows, items)), shape=shape)
