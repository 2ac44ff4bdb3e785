"""From a dataset to ARSE's tensors. Each table is built when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import cut_out
from recsys_core.models.arse.network import Batch, Circle
from recsys_core.models.arse.slices import Timeline
from recsys_core.models.ops.bags import Bags, from_pairs
from recsys_core.models.ops.negatives import draw_negatives
from recsys_core.models.ops.transfer import send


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

    def circle_before(self, pairs: np.ndarray, like: Tensor) -> Circle:
        """These pairs' users and their friends, as pairs of the slice before."""
        slices, users = np.divmod(pairs, self.data.n_users + 1)
        back = (slices - 1).clip(0) * (self.data.n_users + 1)
        friends = self.follows[users]
        friends.indices = friends.indices + np.repeat(back, np.diff(friends.indptr))
        return cut_out(back + users, friends, like)

    def batch(self, pairs: np.ndarray, rng: np.random.Generator, like: Tensor) -> Batch:
        config = self.config
        slices, users = np.divmod(pairs, self.data.n_users + 1)
        shown = rng.random((len(users) * (config.branches != "dynamic"), 1)) >= config.taste_dropout
        rivals, ruled_out = draw_negatives(self.data.train, users, config.negatives, rng)
        return Batch(
            send(slices, like),
            cut_out(users, self.follows[users], like),
            send(shown, like),
            Bags.of(self.targets[pairs], like),
            send(rivals, like),
            send(ruled_out, like),
        )
