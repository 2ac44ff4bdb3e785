"""From a dataset to ARSE's tensors. Each table is built when it is first needed."""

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

    def _took(
        self, slices: np.ndarray, friends: sparse.csr_array, targets: sparse.csr_array, rivals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A `Took`. Only earlier slices count, so that a friend who copied the target is no evidence for it."""
        train, count = self.data.train, np.arange(len(slices))
        edges, events = spans(train.starts[friends.indices], train.lengths[friends.indices])
        pairs = np.repeat(count, np.diff(friends.indptr))[edges]
        earlier = self.timeline.slices[events] <= slices[pairs]
        edges, events, pairs = edges[earlier], events[earlier], pairs[earlier]

        items, rival_at = train.items[events], np.full(train.n_items, -1)
        rival_at[rivals] = np.arange(len(rivals))
        wanted = np.repeat(count, np.diff(targets.indptr)) * train.n_items + targets.indices
        target_at = np.searchsorted(wanted[:-1], keys := pairs * train.n_items + items)
        true, false = np.flatnonzero(wanted[target_at] == keys), np.flatnonzero(rival_at[items] >= 0)
        places = np.append(target_at[true], targets.nnz + pairs[false] * len(rivals) + rival_at[items[false]])
        kept = np.append(true, false)
        ages = slices[pairs[kept]] - self.timeline.slices[events[kept]]
        return edges[kept], places, faded(train.weights[events[kept]], ages, self.config.carry)

    def batch(self, pairs: np.ndarray, rng: np.random.Generator, like: Tensor) -> Batch:
        config, (slices, users) = self.config, np.divmod(pairs, self.data.n_users + 1)
        shown = rng.random((len(users) * (config.branches != "dynamic"), 1)) >= config.taste_dropout
        rivals, ruled_out = draw_negatives(self.data.train, users, config.negatives, rng)
        stride = -(-len(rivals) // _FEW)
        friends, targets, took, alike = self.follows[users], self.targets[pairs], None, None
        if config.personal_friends and self.follows.nnz:
            took = Took(*(send(one, like) for one in self._took(slices, friends, targets, rivals[::stride])))
        if config.similar_items:
            true = self._alike[spans(self.targets.indptr[pairs], np.diff(targets.indptr))[1]]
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
