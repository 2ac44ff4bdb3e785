"""From a dataset to ARSE's tensors. Each table is built when it is first needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.network import ArseNetwork, Batch, Subgraph
from recsys_core.models.arse.slices import Timeline
from recsys_core.models.ops.bags import Bags, from_pairs
from recsys_core.models.ops.negatives import NegativeSampler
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
            slices, users = pairs // n_rows, pairs % n_rows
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
