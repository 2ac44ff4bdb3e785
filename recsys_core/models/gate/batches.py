"""From a dataset to GATE's tensors. Each table is built when it is first needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import unit_rows
from recsys_core.data.text import Vocabulary
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.network import Batch
from recsys_core.models.ops.bags import Bags, from_pairs, from_slots, with_spare_row
from recsys_core.models.ops.similarity import cosines, strongest
from recsys_core.models.ops.transfer import send

_HALF_LIFE = 3  # items


def emphasis(history: Histories, recency: float) -> np.ndarray:
    """Each event's weight, with more for a user's newest."""
    later = history.starts[history.users + 1] - 1 - np.arange(len(history.items))
    return history.weights * (1 + recency * 0.5 ** (later / _HALF_LIFE))


def slots_for(config: GateConfig, data: Dataset) -> int:
    """The most neighbours that an item attends to."""
    linked = int(np.bincount(data.links[:, 0]).max(initial=0)) * (config.neighbors != "similar")
    return config.max_neighbors or linked or 100


@dataclass
class GateBatches:
    """Tables over items have one spare row: the new item, with no users or words."""

    config: GateConfig
    data: Dataset
    vocabulary: Vocabulary

    @cached_property
    def ratings(self) -> sparse.csr_array:  # r
        ratings = with_spare_row(self.data.train.weighted.T.tocsr())
        return unit_rows(ratings) if self.config.unit_ratings else ratings

    @cached_property
    def word_counts(self) -> sparse.csr_array:
        return self.vocabulary.count([self.vocabulary.read(text) for text in self.vocabulary.texts])

    @cached_property
    def confidence(self) -> tuple[sparse.csr_array, float]:
        """Users x items: C for each training event, whose mean is rho. Then C for one that is as new as can be."""
        train = self.data.train
        weights = emphasis(self.data.train, self.config.recency)
        scale = self.config.rho / weights.mean()
        matrix = sparse.csr_array((scale * weights, (train.users, train.items)), train.matrix.shape)
        return matrix, scale * (1 + self.config.recency)

    @property
    def links_alone(self) -> bool:
        return self.config.neighbors == "links" and len(self.data.links) > 0

    def find_neighbors(self) -> Iterator[np.ndarray]:
        """Blocks of item x slot. A link outranks any unlinked item; among links, shared users decide."""
        config = self.config
        links = from_pairs(self.data.links, self.data.n_items)
        for first, similar in cosines(self.data.train):
            linked = links[first : first + similar.shape[0]] * (2 * (config.neighbors != "similar"))
            candidates = linked + (similar.multiply(linked) if self.links_alone else similar)
            yield strongest(candidates.tocsr(), slots_for(config, self.data), config.min_similarity)[0]

    @property
    def steps(self) -> int:
        return -(-int(np.count_nonzero(self.data.train.popularity)) // self.config.batch_size)

    @cached_property
    def _confidence_by_item(self) -> sparse.csr_array:
        return self.confidence[0].T.tocsr()

    def epoch(self, all_neighbors: np.ndarray, rng: np.random.Generator, like: Tensor) -> Iterator[Batch]:
        config = self.config
        n_users = self.data.n_users
        confidence = self._confidence_by_item
        # An untouched item stays out, or GATE would learn that nobody likes new items.
        for items in np.array_split(rng.permutation(np.flatnonzero(self.data.train.popularity)), self.steps):
            cold = rng.random(len(items)) < config.cold_dropout
            # An item with no users would have no similar items either.
            neighbors = np.where(cold[:, None] & (not self.links_alone), -1, all_neighbors[items])
            needed = np.concatenate([items, np.setdiff1d(neighbors[neighbors >= 0], items)])
            place = np.full(self.data.n_items + 1, -1)  # the spare last entry keeps -1 as -1
            place[needed] = np.arange(len(needed))

            ratings = self.ratings[needed]
            own = confidence[items]
            visible = rng.random(ratings.nnz) >= config.dropout
            visible[: own.nnz] &= ~np.repeat(cold, np.diff(own.indptr))
            ratings.data = ratings.data * visible / (1 - config.dropout)
            users = rng.choice(n_users, min(n_users, config.sampled_users), replace=False)
            yield Batch(
                Bags.of(ratings, like),
                Bags.of(self.word_counts[needed], like),
                Bags.of(from_slots(place[neighbors], len(needed)), like),
                send(own.data * np.where(visible[: own.nnz], config.visible_weight, 1), like),
                send(users, like),
                Bags.of(own[:, users], like),
            )
