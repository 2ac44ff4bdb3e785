"""From a dataset to ARSE's tensors: slices of time with their pools of items, batches, and places in the graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import unit_rows
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.network import ArseNetwork, Batch, Subgraph
from recsys_core.models.base.edits import Edit, Pasts, factored_pasts, weights_by_item
from recsys_core.models.ops.bags import Bags, from_pairs
from recsys_core.models.ops.devices import send
from recsys_core.models.ops.negatives import NegativeSampler

_CORRUPTION = 0.3
_BATCH = 4096
_NEGATIVES = 256
_LEARNING_RATE = 0.02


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


@dataclass
class ArseBatches:
    """A pair is a slice t and a user, numbered t * (users + 1) + user, since the new user has a row too."""

    config: ArseConfig
    data: Dataset

    @cached_property
    def follows(self) -> sparse.csr_array:
        pairs = self.data.social[:0] if self.config.social == "off" else self.data.social
        return from_pairs(pairs, self.data.n_users + 1)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.config, self.data, self.data.train)

    @cached_property
    def targets(self) -> sparse.csr_array:
        """Pairs x items."""
        train = self.data.train
        users = self.data.n_users + 1
        pair_of = (self.timeline.slices - 1) * users + train.users
        return sparse.csr_array((train.weights, (pair_of, train.items)), (self.config.slices * users, train.n_items))

    @cached_property
    def pairs(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.targets.indptr))

    @cached_property
    def trained_pools(self) -> sparse.csr_array:
        """Pairs x items."""
        return sparse.vstack(self.timeline.pools[:-1], format="csr")

    def epoch(self, network: ArseNetwork, rng: np.random.Generator) -> Iterator[tuple[Batch, Tensor | None]]:
        """Each batch, with its pairs' h^t if the network has that part."""
        config = self.config
        like = network.places
        n_rows = len(like)
        follows, targets, pools = (Bags.of(table, like) for table in (self.follows, self.targets, self.trained_pools))
        sampler = NegativeSampler(self.data.train, config.negatives, like)
        if network.dynamic:
            by_slice = torch.arange(len(pools), device=like.device).view(config.slices, n_rows)
            with torch.set_grad_enabled(config.through_time):
                stored = network.unroll([pools.take(pairs) for pairs in by_slice[1:]], follows)
        order = send(self.pairs if config.through_time else rng.permutation(self.pairs), like)
        for pairs in order.tensor_split(1 if config.through_time else -(-len(order) // config.batch_size)):
            slices = pairs // n_rows
            users = pairs % n_rows
            friends = follows.take(users)
            shown = send(rng.random((len(users) if network.static else 0, 1)) >= config.taste_dropout, like)
            batch = Batch(slices, Subgraph.of(users, friends), shown, targets.take(pairs), *sampler.draw(users, rng))
            if not network.dynamic:
                yield batch, None
            elif config.through_time:
                yield batch, stored.hidden.flatten(0, 1).index_select(0, pairs)
            else:
                back = (slices - 1).clamp(min=0) * n_rows
                before = Subgraph.of(back + users, replace(friends, columns=friends.columns + back[friends.rows]))
                yield batch, network.step_from(stored, pools.take(pairs), before)


def fit_places(follows: sparse.csr_array, places: Tensor, steps: int) -> Tensor:
    """e: the codes of a denoising autoencoder of the adjacency rows, shaped like `places`.

    A row holds both directions, so that a user who follows nobody still has a place.
    """
    adjacency = (follows + follows.T).sign().tocsr()
    inputs = Bags.of(unit_rows(adjacency), places)
    linked = inputs.lengths.nonzero()[:, 0]
    encoder, decoder = (nn.Parameter(torch.randn_like(places) * 0.1) for _ in range(2))
    optimizer = torch.optim.Adam([encoder, decoder], lr=_LEARNING_RATE)
    for _ in range(steps):
        rows = inputs.take(linked[torch.randperm(len(linked), device=places.device)[:_BATCH]])
        codes = torch.tanh(rows.weighted(F.dropout(rows.weights, _CORRUPTION)) @ encoder)
        present = (codes.index_select(0, rows.rows) * decoder.index_select(0, rows.columns)).sum(-1)
        absent = codes @ decoder.index_select(0, torch.randint(len(places), (_NEGATIVES,), device=places.device)).T
        optimizer.zero_grad()
        (F.softplus(-present).mean() + F.softplus(absent).mean()).backward()
        optimizer.step()
    return torch.tanh(inputs @ encoder.detach())
