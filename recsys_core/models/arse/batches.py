"""From a dataset to ARSE's tensors. Each table is built when it is first needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import cut_out
from recsys_core.models.arse.network import Batch, Circle, Took
from recsys_core.models.arse.slices import Timeline, faded
from recsys_core.models.ops.bags import Bags, from_pairs, spans
from recsys_core.models.ops.negatives import draw_negatives
from recsys_core.models.ops.personal import Likeness
from recsys_core.models.ops.transfer import send

_FEW = 128  # rivals that a step sets the personal parts against
_BLOCK_EDGES = 2**21


@dataclass
class ArseBatches:
    """A pair is a slice t and a user, numbered t * (users + 1) + user, since the new user has a row too."""

    config: ArseConfig
    data: Dataset

    @cached_property
    def follows(self) -> sparse.csr_array:
        return from_pairs(self.data.social[: 0 if self.config.social == "off" else None], self.data.n_users + 1)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.config, self.data, self.data.train)

    @cached_property
    def targets(self) -> sparse.csr_array:
        """Pairs x items."""
        train, users = self.data.train, self.data.n_users + 1
        pair_of = (self.timeline.slices - 1) * users + train.users
        return sparse.csr_array((train.weights, (pair_of, train.items)), (self.config.slices * users, train.n_items))

    @cached_property
    def pairs(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.targets.indptr))

    @cached_property
    def trained_pools(self) -> sparse.csr_array:
        """Pairs x items."""
        return sparse.vstack(self.timeline.pools[:-1], format="csr")

    def circle_before(self, pairs: np.ndarray, like: Tensor) -> Circle:
        """These pairs' users and their friends, as pairs of the slice before."""
        slices, users = np.divmod(pairs, self.data.n_users + 1)
        back, friends = (slices - 1).clip(0) * (self.data.n_users + 1), self.follows[users]
        friends.indices = friends.indices + np.repeat(back, np.diff(friends.indptr))
        return cut_out(back + users, friends, like)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.data.train, self.config.similar_items)

    @cached_property
    def _alike(self) -> np.ndarray:
        """For each entry of `targets`, its likeness to its pair's pool."""
        events, users = self.targets.tocoo(), self.data.n_users + 1
        return self.likeness.of_targets(self.trained_pools, events.row, events.row % users, events.col, events.data)

    @cached_property
    def _events(self) -> sparse.csr_array:
        """Users x items: each training event's number, from 1."""
        train = self.data.train
        shape = self.data.n_users + 1, train.n_items
        return sparse.csr_array((1 + np.arange(len(train.items)), (train.users, train.items)), shape)

    @cached_property
    def _takers(self) -> sparse.csr_array:
        return self._events.T.tocsr()

    def _heard(self, events: np.ndarray, slices: np.ndarray) -> np.ndarray:
        """What friends' events weigh in these slices. A later one is 0, so a friend who copied is no evidence."""
        ages = slices - self.timeline.slices[events - 1]
        return faded(self.data.train.weights[events - 1], ages, self.config.carry)

    @cached_property
    def _friends_took(self) -> sparse.csr_array:
        """Entries of `targets` x places in its user's list of friends: the weight of that friend's taking it."""
        targets, degrees, blocks = self.targets.tocoo(), np.diff(self.follows.indptr), []
        slices, users = np.divmod(targets.row, self.data.n_users + 1)
        cuts = np.flatnonzero(np.diff(degrees[users].cumsum() // _BLOCK_EDGES))
        for block in np.split(np.arange(targets.nnz), 1 + cuts):
            rows, edges = spans(self.follows.indptr[users[block]], degrees[users[block]])
            events = self._events[self.follows.indices[edges], targets.col[block][rows]] if len(edges) else edges
            rows, edges, events = (one[events > 0] for one in (rows, edges, events))
            where = rows, edges - self.follows.indptr[users[block][rows]]
            blocks.append(
                sparse.csr_array((self._heard(events, slices[block][rows]), where), (len(block), degrees.max()))
            )
        return sparse.vstack(blocks, format="csr")

    def _took(
        self, slices: np.ndarray, friends: sparse.csr_array, owners: np.ndarray, entries: np.ndarray, rivals: np.ndarray
    ) -> Iterator[np.ndarray]:
        """A `Took`, for pairs with these slices and friends. `owners` has the pair of each entry of `targets`."""
        true, false = self._friends_took[entries].tocoo(), self._takers[rivals].T.tocsr()[friends.indices].tocoo()
        pairs = np.repeat(np.arange(len(slices)), np.diff(friends.indptr))[false.row]
        edges = np.append(friends.indptr[owners[true.row]] + true.col, false.row).astype(np.int64)
        candidates = np.append(true.row, len(entries) + pairs * len(rivals) + false.col)
        weights = np.append(true.data, self._heard(false.data, slices[pairs]))
        return (one[weights > 0] for one in (edges, candidates, weights))

    def batch(self, pairs: np.ndarray, rng: np.random.Generator, like: Tensor) -> Batch:
        config, (slices, users) = self.config, np.divmod(pairs, self.data.n_users + 1)
        shown = rng.random((len(users) * (config.branches != "dynamic"), 1)) >= config.taste_dropout
        rivals, ruled_out = draw_negatives(self.data.train, users, config.negatives, rng)
        stride = -(-len(rivals) // _FEW)
        friends, targets, took, alike = self.follows[users], self.targets[pairs], None, None
        owners, entries = spans(self.targets.indptr[pairs], np.diff(targets.indptr))
        if config.personal_friends and self.follows.nnz:
            took = Took(*(send(one, like) for one in self._took(slices, friends, owners, entries, rivals[::stride])))
        if config.similar_items:
            true = self._alike[entries]
            false = self.trained_pools[pairs].astype(np.float32) @ self.likeness.matrix[rivals[::stride]].T
            alike = send(np.append(true.astype(np.float32), false.toarray()), like)
        return Batch(
            send(slices, like),
            cut_out(users, friends, like),
            send(shown, like),
            Bags.of(targets, like),
            send(rivals, like),
            send(ruled_out, like),
            stride,
            took,
            alike,
        )
