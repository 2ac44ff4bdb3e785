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
from recsys_core.models.gate.circles import Circles, fit_circles
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.network import Batch, Met
from recsys_core.models.ops.bags import Bags, as_shares, from_pairs, spans, with_spare_row
from recsys_core.models.ops.personal import as_matrix
from recsys_core.models.ops.similarity import cosines, strongest
from recsys_core.models.ops.transfer import send

_HALF_LIFE = 3  # items
_RARE = 0.01  # added to a word's share of all events, so that one chance match on a rare word is no great lift
_LINK = 0.015  # the strength of a link, which is that of a middling neighbour
_FEW = 256  # users that a step sets the personal parts against, since these have few weights to learn
_BLOCK_USERS = 1024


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
        return self.vocabulary.count([self.vocabulary.read(text) for text in [*self.data.texts, ""]])

    @cached_property
    def confidence(self) -> tuple[sparse.csr_array, float]:
        """Users x items: C for each training event, whose mean is rho. Then C for one that is as new as can be."""
        train, weights = self.data.train, emphasis(self.data.train, self.config.recency)
        scale = self.config.rho / weights.mean()
        matrix = sparse.csr_array((scale * weights, (train.users, train.items)), train.matrix.shape)
        return matrix, scale * (1 + self.config.recency)

    def pasts(self, history: Histories) -> sparse.csr_array:
        """Users x items: each past item's share of its user's emphasis."""
        entries = emphasis(history, self.config.personal_recency).astype(np.float32), (history.users, history.items)
        return as_shares(sparse.csr_array(entries, history.matrix.shape))

    @cached_property
    def lifts(self) -> sparse.csr_array:
        """Items x words: 1 over the word's share of all events."""
        has, counts = self.word_counts[:-1].sign(), self.data.train.popularity
        return (has / (counts @ has / counts.sum() + _RARE)).astype(np.float32).tocsr()

    def lifts_of(self, pasts: sparse.csr_array) -> sparse.csr_array:
        """Pasts x words. A liking for a subject lasts, so here every past item counts alike, however old."""
        return as_shares(pasts.sign()) @ self.lifts

    @cached_property
    def links(self) -> sparse.csr_array:
        """Items x items: the strength that a link adds to the likeness of its two items."""
        return _LINK * from_pairs(
            self.data.links[: 0 if self.config.neighbors == "similar" else None], self.data.n_items
        )

    @cached_property
    def circles(self) -> Circles:
        return fit_circles(self.data.train, self.config.similar_items, self.pasts(self.data.train))

    @cached_property
    def _strengths(self) -> sparse.csr_array:
        return as_matrix(self.circles.ids, self.circles.strengths)

    @property
    def links_alone(self) -> bool:
        return self.config.neighbors == "links" and len(self.data.links) > 0

    def find_neighbors(self) -> Iterator[np.ndarray]:
        """Blocks of item x slot. A link outranks any unlinked item; among links, shared users decide."""
        config, links = self.config, from_pairs(self.data.links, self.data.n_items)
        for first, similar in cosines(self.data.train):
            linked = links[first : first + similar.shape[0]] * (2 * (config.neighbors != "similar"))
            candidates = linked + (similar.multiply(linked) if self.links_alone else similar)
            yield strongest(candidates.tocsr(), slots_for(config, self.data), config.min_similarity)[0]

    @property
    def steps(self) -> int:
        return -(-int(np.count_nonzero(self.data.train.popularity)) // self.config.batch_size)

    @cached_property
    def _events(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Items x users: C, and the pasts. An event's number is its place among the entries of either."""
        return self.confidence[0].T.tocsr(), self.pasts(self.data.train).T.tocsr()

    @cached_property
    def _linked(self) -> np.ndarray:
        """For each event, how much of its user's past is linked to its item."""
        events = self._events[1].tocoo()
        return (self.links @ self._events[1])[events.row, events.col]

    @cached_property
    def _liked(self) -> sparse.csr_array:
        """Events x words: for each word of the event's item, the lift that the user's other items give it."""
        pasts, blocks = as_shares(self.pasts(self.data.train).sign()), []
        for users in np.array_split(np.arange(self.data.n_users), -(-self.data.n_users // _BLOCK_USERS)):
            own = pasts[users].tocoo()
            words = self.lifts[own.col]
            rows = np.repeat(np.arange(own.nnz), np.diff(words.indptr))
            whole = (own.tocsr() @ self.lifts).toarray()[own.row[rows], words.indices]
            words.data = (whole - own.data[rows] * words.data).clip(0)
            blocks.append(words)
        return sparse.vstack(blocks, format="csr")[np.argsort(pasts.indices, kind="stable")]

    def _met(self, items: np.ndarray, warm: np.ndarray, users: np.ndarray, like: Tensor) -> Met:
        (confidence, pasts), config, taken, lifts = self._events, self.config, None, None
        rows, events = spans(confidence.indptr[items], np.diff(confidence.indptr)[items])
        theirs, starts = pasts[:, users], np.append(0, np.diff(self.word_counts.indptr)[items].cumsum())
        if config.personal_neighbors and config.neighbors != "off":
            alike, linked = ((table[items] @ theirs).toarray() for table in (self._strengths, self.links))
            true = self.circles.of_events[events] * warm[rows] + self._linked[events]
            taken = send(true, like), send(alike * warm[:, None] + linked, like)
        if config.personal_words and len(self.vocabulary):
            words = self._liked[events]
            words.indices = spans(starts[rows], np.diff(words.indptr))[1]
            lifts = Bags.of(words, like), send(self.lifts_of(theirs.T.tocsr()).T.toarray(order="C"), like)
        return Met(taken, lifts, int(starts[-1]))

    def epoch(self, all_neighbors: np.ndarray, rng: np.random.Generator, like: Tensor) -> Iterator[Batch]:
        config, n_users, confidence = self.config, self.data.n_users, self._events[0]
        # An untouched item stays out, or GATE would learn that nobody likes new items.
        for items in np.array_split(rng.permutation(np.flatnonzero(self.data.train.popularity)), self.steps):
            cold = rng.random(len(items)) < config.cold_dropout
            # An item with no users would have no similar items either.
            neighbors = np.where(cold[:, None] & (not self.links_alone), -1, all_neighbors[items])
            needed = np.concatenate([items, np.setdiff1d(neighbors[neighbors >= 0], items)])
            place = np.full(self.data.n_items + 1, -1)  # the spare last entry keeps -1 as -1
            place[needed] = np.arange(len(needed))

            ratings, own = self.ratings[needed], confidence[items]
            visible = rng.random(ratings.nnz) >= config.dropout
            visible[: own.nnz] &= ~np.repeat(cold, np.diff(own.indptr))
            ratings.data = ratings.data * visible / (1 - config.dropout)
            users = rng.choice(n_users, min(n_users, config.sampled_users), replace=False)
            yield Batch(
                Bags.of(ratings, like),
                Bags.of(self.word_counts[needed], like),
                send(place[neighbors], like),
                send(own.data * np.where(visible[: own.nnz], config.visible_weight, 1), like),
                send(users, like),
                send(~own[:, users].astype(bool).toarray(), like),
                self._met(items, ~cold, users[:_FEW], like),
            )
