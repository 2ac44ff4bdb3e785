"""Where an item's neighbours and words meet a user's past: the totals behind GATE's personal attention.

An edited text changes what its item offers. A user's past is always read with the stored texts.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.base.edits import Edit, not_among
from recsys_core.models.gate.about import NEIGHBOR
from recsys_core.models.gate.batches import GateBatches, emphasis
from recsys_core.models.gate.network import GateNetwork
from recsys_core.models.ops.bags import Bags, as_shares, with_spare_row
from recsys_core.models.ops.pasts import edited_pasts, factored_pasts, weights_by_item
from recsys_core.models.ops.transfer import send, to_numpy


class Offers(NamedTuple):
    """What some items hold for a past to meet. What the model does not have is None."""

    neighbors: sparse.csr_array | None  # x items: the strength of each
    words: sparse.csr_array | None  # x words: the attention on each


class Meeting:
    def __init__(self, network: GateNetwork, batches: GateBatches, history: Histories) -> None:
        self.network, self.batches, self.history, self.like = network, batches, history, network.users_in
        self.emphasis, self.pasts = (
            emphasis(history, network.config.personal_recency).astype(np.float32),
            batches.pasts(history),
        )
        near = with_spare_row(network.similar.matrix() + batches.links) if network.meets_neighbors else None
        self.stored = Offers(near, self._attended(batches.word_counts) if network.meets_words else None)

    def pasts_under(self, user: int, edits: Sequence[Edit]) -> sparse.csr_array:
        return as_shares(edited_pasts(self.history, user, edits, self._by_item(user)))

    def offers(self, items: np.ndarray) -> Offers:
        return Offers(*(None if table is None else table[items] for table in self.stored))

    def offers_under(self, pairs: Sequence[tuple[Edit, int]], counts: sparse.csr_array) -> Offers:
        """Of each item under its edit, given its words under it."""
        near = self.offers(np.array([item for _, item in pairs], dtype=np.int64)).neighbors
        for row, (edit, item) in enumerate(pairs):
            if near is not None and (removed := edit.removed_ids(NEIGHBOR, item)):
                span = slice(*near.indptr[row : row + 2])
                near.data[span] *= not_among(near.indices[span], removed)
        return Offers(near, self._attended(counts) if self.network.meets_words else None)

    def parts(self, pasts: sparse.csr_array, offers: Offers | None = None) -> list[Tensor]:
        """Past x item, for each personal part. With no `offers`, over the whole catalogue."""
        return self.network.personal(self._taken(pasts, offers), self._liked(as_shares(pasts.sign()), offers))

    def parts_under(self, user: int, edits: Sequence[Edit], offers: Offers | None) -> list[Tensor]:
        """As `parts`, for one user's past under each edit. The totals are linear in a past, so they can be mixed."""
        by_item, totals = self._by_item(user), []
        for total_of, weights in ((self._taken, by_item), (self._liked, np.ones_like(by_item))):
            mix, rows = factored_pasts(self.history, user, edits, weights).as_shares()
            total = total_of(rows, offers)
            totals.append(None if total is None else Bags.of(mix, self.like) @ total)
        taken, liked = totals
        return self.network.personal(taken, liked)

    def _taken(self, pasts: sparse.csr_array, offers: Offers | None) -> Tensor | None:
        if (near := (offers or self.stored).neighbors) is None:
            return None
        return send(((near @ pasts.T).T if offers else pasts @ self._by_past).toarray(), self.like)

    def _liked(self, pasts: sparse.csr_array, offers: Offers | None) -> Tensor | None:
        if (words := (offers or self.stored).words) is None:
            return None
        lifts = self.batches.lifts
        if offers:  # a few texts have little of the vocabulary
            words, lifts = words[:, used := np.unique(words.indices)], lifts[:, used]
        liked = Bags.of(words, self.like) @ send((pasts @ lifts).T.toarray(order="C"), self.like)
        return (liked if offers else liked[:-1]).T

    def _by_item(self, user: int) -> np.ndarray:
        """An added item counts as the newest."""
        return weights_by_item(self.history, user, self.emphasis, 1 + self.network.config.personal_recency)

    def terms(self, pasts: sparse.csr_array, offers: Offers) -> Offers:
        """For one past, or for each with the offer in the same row: the terms of each total."""
        near, words = offers
        return Offers(
            None if near is None else near.multiply(pasts).tocsr(),
            None if words is None else words.multiply(self.batches.lifts_of(pasts)).tocsr(),
        )

    def paired(self, pasts: sparse.csr_array, offers: Offers) -> list[Tensor]:
        """As `parts`, for one past, or for each with the offer in the same row."""
        taken, liked = (None if one is None else send(one.sum(1), self.like) for one in self.terms(pasts, offers))
        return self.network.personal(taken, liked)

    @cached_property
    def _by_past(self) -> sparse.csr_array:
        assert self.stored.neighbors is not None
        return self.stored.neighbors[:-1].T.tocsr()

    def _attended(self, counts: sparse.csr_array) -> sparse.csr_array:
        attention = to_numpy(self.network.attend_to_words(Bags.of(counts, self.like)).mean(1))
        return sparse.csr_array((attention, counts.indices, counts.indptr), shape=counts.shape)
