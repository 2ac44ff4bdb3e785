"""From a dataset to GATE's tensors. Each table is built when it is first needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import unit_rows
from recsys_core.data.text import Vocabulary
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.network import Batch
from recsys_core.models.ops.bags import Bags, from_pairs, places_of, with_spare_row
from recsys_core.models.ops.devices import send
from recsys_core.models.ops.similarity import cosines, strongest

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
    def words(self) -> list[np.ndarray]:
        return [self.vocabulary.read(text) for text in self.vocabulary.texts]

    @cached_property
    def word_counts(self) -> sparse.csr_array:
        return self.vocabulary.count(self.words)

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

    def epoch(self, all_neighbors: Tensor, rng: np.random.Generator, like: Tensor) -> Iterator[Batch]:
        config = self.config
        n_users = self.data.n_users
        tables = self.ratings, self.word_counts, self.confidence[0].T.tocsr()
        all_ratings, texts, confidence = (Bags.of(table, like) for table in tables)
        # An untouched item stays out, or GATE would learn that nobody likes new items.
        order = send(rng.permutation(np.flatnonzero(self.data.train.popularity)), like)
        for items in order.tensor_split(-(-len(order) // config.batch_size)):
            cold = send(rng.random(len(items)) < config.cold_dropout, like)
            # An item with no users would have no similar items either.
            slots = all_neighbors[items].masked_fill_(cold[:, None] & (not self.links_alone), -1)
            neighbors = Bags.of_slots(slots, like)
            others = neighbors.columns.unique()
            needed = torch.cat([items, others[~torch.isin(others, items)]])
            ratings = all_ratings.take(needed)
            own = confidence.take(items)
            visible = send(rng.random(len(ratings.rows)) >= config.dropout, like)
            visible[: len(own.rows)] &= ~cold[own.rows]
            users = send(rng.choice(n_users, min(n_users, config.sampled_users), replace=False), like)
            yield Batch(
                ratings.weighted(ratings.weights * visible / (1 - config.dropout)),
                texts.take(needed),
                replace(neighbors, columns=places_of(needed, self.data.n_items)[neighbors.columns]),
                own.weights.where(~visible[: len(own.rows)], own.weights * config.visible_weight),
                users,
                own.among(users, n_users),
            )
