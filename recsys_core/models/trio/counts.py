"""What can be counted of a pair of items, for each item and its closest others. It is done once, before training."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.models.ops.bags import Bags, from_pairs
from recsys_core.models.ops.similarity import strongest
from recsys_core.models.trio.config import TrioConfig
from recsys_core.models.trio.network import Counts

_BLOCK = 512  # items
_STEPS = 8  # how far apart two events of a user may be, for one to count as following the other
# What each counts for beside a shared user, in choosing an item's neighbours.
_FOLLOWING = 0.3
_LINKED = 10


def count(config: TrioConfig, data: Dataset, users: np.ndarray) -> Counts:
    """From the training events of the users that a mask keeps."""
    train = data.train
    counts = Counts.blank(data.n_items, config.neighbors if config.counts else 0)
    kept = users[train.users]
    owners = train.users[kept]
    items = train.items[kept]
    weights = train.weights[kept]
    events = sparse.csr_array((weights, (owners, items)), train.matrix.shape)
    popularity = events.sum(0)
    counts.popularity[:-1] = torch.from_numpy(np.log1p(popularity))
    if not config.counts:
        return counts

    lengths = np.diff(events.indptr).clip(1).astype(np.float32)
    by_item = events.T.tocsr()
    damped = (events / np.sqrt(lengths)[:, None]).tocsr()  # a heavy user says less of a pair
    after = _following(owners, items, data.n_items, 0 if config.predict == "any" else _STEPS)
    before = after.T.tocsr()
    links = from_pairs(data.links, data.n_items)
    links = (links + links.T).sign().tocsr()
    discount = popularity.clip(1) ** -0.5
    ridge = _Ridge(config, events, lengths)
    for first in range(0, data.n_items, _BLOCK):
        block = slice(first, min(first + _BLOCK, data.n_items))
        merit = (by_item[block] @ damped + _FOLLOWING * (after[block] + before[block])) * discount
        merit = (merit + _LINKED * links[block]).tocsr()
        merit = merit - merit.multiply(sparse.eye_array(*merit.shape, k=first, dtype=np.float32))
        near, merits = strongest(merit, config.neighbors)
        tables = (after[block], before[block], links[block], links[block] @ links)
        follows, precedes, linked, via_link = (_at(table, near) for table in tables)
        shared = ((merits - _LINKED * linked) / discount[near] - _FOLLOWING * (follows + precedes)).clip(0)
        weight = ridge.weights(block, near)
        features = [
            np.arcsinh(100 * weight),
            np.arcsinh(1000 * weight) / 2,
            np.log(shared + 0.01) / 2,
            2 * np.log1p(follows),
            2 * np.log1p(precedes),
            linked,
            np.log1p(via_link),
        ]
        counts.neighbors[block] = torch.from_numpy(np.where(near < 0, data.n_items, near))
        counts.pairs[block] = torch.from_numpy(np.stack(features, -1) * (near >= 0)[..., None])
    return counts


def _following(users: np.ndarray, items: np.ndarray, n_items: int, steps: int) -> sparse.csr_array:
    """Item x earlier item: each time that a user took the one soon after the other, over the steps between them."""
    total = sparse.csr_array((n_items, n_items), dtype=np.float32)
    for step in range(1, steps + 1):
        same = users[step:] == users[:-step]
        total += from_pairs(np.column_stack([items[step:][same], items[:-step][same]]), n_items) / step
    return total


def _at(table: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    table.sum_duplicates()  # which lets SciPy search each row by halves
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return table[rows, columns.ravel()].reshape(columns.shape)


class _Ridge:
    """EASE's weights, in the dual form: X'(XX' + penalty)^-1 X needs users x users, and never items x items."""

    def __init__(self, config: TrioConfig, events: sparse.csr_array, lengths: np.ndarray) -> None:
        sizes = np.diff(events.indptr)
        active = np.argsort(-sizes, kind="stable")[: min(config.ridge_users, np.count_nonzero(sizes))]
        rows = (events / lengths[:, None] ** 0.25).tocsr()[active]
        gram = torch.from_numpy((rows @ rows.T).toarray())
        gram.diagonal().add_(config.ridge_penalty)
        self.inverse: Tensor = torch.cholesky_inverse(torch.linalg.cholesky(gram)).mT.contiguous()
        self.columns = rows.T.tocsr()
        self.bags = Bags.of(self.columns, self.inverse)

    def weights(self, block: slice, near: np.ndarray) -> np.ndarray:
        """Item x slot: how far each of its neighbours predicts it."""
        if not len(self.inverse):
            return np.zeros(near.shape, dtype=np.float32)
        solved = Bags.of(self.columns[block], self.inverse) @ self.inverse
        projection = (self.bags @ solved.T.contiguous()).numpy().T
        own = projection[:, block].diagonal()
        return np.take_along_axis(projection, near, 1) / (1 - own[:, None])
