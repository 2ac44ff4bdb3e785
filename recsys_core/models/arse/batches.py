"""From a dataset to ARSE's tensors. Each table is built when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import cut_out
from recsys_core.models.arse.network import Batch, Circle
from recsys_core.models.arse.slices import faded, pool, slices_of
from recsys_core.models.ops.bags import Bags, from_pairs
from recsys_core.models.ops.negatives import draw_negatives
from recsys_core.models.ops.transfer import send

_BIAS_CARRY = 0.3  # the weight that a slice's events keep in the next slice's bias


@dataclass
class ArseBatches:
    """A pair is a slice t and a user, numbered t * (users + 1) + user, since the new user has a row too."""

    config: ArseConfig
    data: Dataset

    @cached_property
    def follows(self) -> sparse.csr_array:
        return from_pairs(self.data.social[: 0 if self.config.social == "off" else None], self.data.n_users + 1)

    def pools(self, history: Histories) -> list[sparse.csr_array]:
        """For slices 0..T, users x items: the weights that make x from q."""
        slices, shape = slices_of(self.config, self.data, history), (self.data.n_users + 1, self.data.n_items)
        left = (faded(history.weights, t - slices, self.config.carry) for t in range(self.config.slices + 1))
        return [pool(history.users, history.items, weights, shape) for weights in left]

    def fashion(self) -> np.ndarray:
        """Slice x item. What was in fashion is put down to this, so that users' vectors learn only their own taste."""
        train, counts = self.data.train, [np.zeros(self.data.n_items)]
        slices = slices_of(self.config, self.data, train)
        for t in range(1, self.config.slices + 1):
            counts.append(
                _BIAS_CARRY * counts[-1] + np.bincount(train.items, train.weights * (slices == t), train.n_items)
            )
        return np.log1p(counts[1:])

    @cached_property
    def targets(self) -> sparse.csr_array:
        """Pairs x items."""
        train, users = self.data.train, self.data.n_users + 1
        pair_of = (slices_of(self.config, self.data, train) - 1) * users + train.users
        return sparse.csr_array((train.weights, (pair_of, train.items)), (self.config.slices * users, train.n_items))

    @cached_property
    def pairs(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.targets.indptr))

    @cached_property
    def trained_pools(self) -> sparse.csr_array:
        """Pairs x items."""
        return sparse.vstack(self.pools(self.data.train)[:-1], format="csr")

    def circle_before(self, pairs: np.ndarray, like: Tensor) -> Circle:
        """These pairs' users and their friends, as pairs of the slice before."""
        slices, users = np.divmod(pairs, self.data.n_users + 1)
        back, friends = (slices - 1).clip(0) * (self.data.n_users + 1), self.follows[users]
        friends.indices = friends.indices + np.repeat(back, np.diff(friends.indptr))
        return cut_out(back + users, friends, like)

    def batch(self, pairs: np.ndarray, rng: np.random.Generator, like: Tensor) -> Batch:
        config, (slices, users) = self.config, np.divmod(pairs, self.data.n_users + 1)
        shown = rng.random((len(users) * (config.branches != "dynamic"), 1)) >= config.taste_dropout
        rivals, ruled_out = (send(one, like) for one in draw_negatives(self.data.train, users, config.negatives, rng))
        circle, targets = cut_out(users, self.follows[users], like), Bags.of(self.targets[pairs], like)
        return Batch(send(slices, like), circle, send(shown, like), targets, rivals, ruled_out)
