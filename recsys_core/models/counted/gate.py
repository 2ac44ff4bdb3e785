"""GATE, plus counts of the neighbours that a user took and of the words in their past."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.base.contract import Vocabularies, present
from recsys_core.models.base.edits import Edit, Pasts, factored_pasts, weights_by_item
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.counted.parts import Boost, Counted, Similar
from recsys_core.models.gate.about import BIAS, CAUSES, MEANINGS, NEIGHBOR, WORD
from recsys_core.models.gate.batches import emphasis
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.model import Gate
from recsys_core.models.gate.scorer import GateScorer
from recsys_core.models.ops.bags import as_shares, from_pairs, with_spare_row
from recsys_core.models.ops.devices import scoring, to_numpy

TAKEN = "neighbours taken"
LIKED = "familiar words"
_RARE = 0.01  # added to a word's share of all events
_LINK = 0.015  # the strength of a link
_MEAN_ITEMS = 512
_BLOCK_USERS = 2048


class CountedGateConfig(GateConfig):
    personal_neighbors: bool = False
    personal_words: bool = False
    similar_items: int = 0
    taken_weight: float = 1.0
    personal_recency: float = 0.0


class CountedGate(Counted, Gate):
    config_type = CountedGateConfig
    config = CountedGateConfig()
    meanings = MEANINGS | {
        TAKEN: "a count, not attention: how much of this user's past is among the item's similar items",
        LIKED: "a count, not attention: how much more often this user's items have its words than everyone's do",
    }
    causes = CAUSES | {TAKEN: "you took many items like it", LIKED: "its words are common in the items that you took"}

    def __init__(self, config: CountedGateConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        counted = {
            TAKEN: config.personal_neighbors and self.has_neighbors,
            LIKED: config.personal_words and self.reads_words,
        }
        self.share_parts = present(counted)
        self.parts = (*self.parts[:-1], *self.share_parts, BIAS)
        if counted[TAKEN]:
            self.similar = Similar(data.n_items, config.similar_items)
            self.neighbor_boost = Boost(config.taken_weight)
        if counted[LIKED]:
            self.word_boost = Boost()

    def scorer(self, history: Histories) -> "CountedGateScorer":
        return CountedGateScorer(self, history, network=self, batches=self.batches)


class CountedGateScorer(GateScorer):
    """A part is a boost of a past times an item's row. The rows are over items for TAKEN, and over words for LIKED."""

    model: CountedGate

    @scoring()
    def scores(self, users: np.ndarray) -> Tensor:
        return super().scores(users) + self._summed(users, {part: rows[:-1] for part, rows in self._item_rows.items()})

    @scoring()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        *own, bias = super().parts(user, edits, items).unbind(1)
        changed = [
            (row, place)
            for row, edit in enumerate(edits)
            for item in edit.changed_items
            for place in np.flatnonzero(items == item)
        ]
        rows, places = np.array(changed, dtype=np.int64).reshape(-1, 2).T
        for part, edited in self._rows_under([(edits[row], items[place]) for row, place in changed]).items():
            mix, pasts = self._pasts_under(part, user, edits)
            totals = mix @ (pasts @ self._item_rows[part][items].T).toarray()
            totals[rows, places] = (mix[rows] @ pasts).multiply(edited).sum(1)
            own.append(self._boost(part)(totals))
        return torch.stack([*own, bias], 1)

    @scoring()
    def audience(self, item: int, edits: Sequence[Edit], users: np.ndarray) -> Tensor:
        counted = self._summed(users, self._rows_under([(edit, item) for edit in edits]))
        return super().audience(item, edits, users) + counted.T

    def mean_scores(self) -> Tensor:
        return super().mean_scores() + self._mean_counted

    @scoring()
    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        found = {one.kind.name: one for one in super().evidence(user, item, edit)}
        for part, row in self._rows_under([(edit, item)]).items():
            mix, pasts = self._pasts_under(part, user, [edit])
            terms = (mix @ pasts).multiply(row).toarray()[0]
            own = found[NEIGHBOR.name if part == TAKEN else WORD.name]
            if part == TAKEN:  # it counts further items, which the attention is not offered
                further = np.setdiff1d(np.flatnonzero(terms > 0), own.ids)
                attention = np.append(np.asarray(own.attention), np.full(len(further), np.nan))
                own = replace(own, ids=np.append(own.ids, further), attention=attention)
            fractions, shares = self._boost(part).split(terms[own.ids])
            found[own.kind.name] = replace(own, personal=fractions, share=shares)
        return list(found.values())

    def _boost(self, part: str) -> Boost:
        return self.model.neighbor_boost if part == TAKEN else self.model.word_boost

    def _summed(self, users: np.ndarray, rows: dict[str, sparse.csr_array]) -> Tensor:
        """User x item: all the counted parts, for the items that have these rows."""
        total = self.summed.new_zeros(len(users), 1)
        for part, own in rows.items():
            pasts = self._features(part, self._pasts[part][users])
            total = total + self._boost(part)(
                (own @ pasts.T.toarray()).T if part == LIKED else (pasts @ own.T).toarray()
            )
        return total

    @cached_property
    @scoring()
    def _mean_counted(self) -> Tensor:
        """On a large catalogue, an even sample of the items stands for it."""
        step = -(-self.data.n_items // _MEAN_ITEMS)
        users = np.arange(self.data.n_users)
        rows = {part: rows[:-1:step] for part, rows in self._item_rows.items()}
        blocks = np.array_split(users, len(users) // _BLOCK_USERS + 1)
        return torch.cat([self._summed(block, rows).mean(1) for block in blocks])

    @cached_property
    def _emphasis(self) -> dict[str, np.ndarray]:
        newer = emphasis(self.history, self.model.config.personal_recency).astype(np.float32)
        return {TAKEN: newer, LIKED: np.ones_like(newer)}

    @cached_property
    def _pasts(self) -> dict[str, sparse.csr_array]:
        events = (self.history.users, self.history.items)
        shape = self.history.matrix.shape
        return {part: as_shares(sparse.csr_array((one, events), shape)) for part, one in self._emphasis.items()}

    def _pasts_under(self, part: str, user: int, edits: Sequence[Edit]) -> Pasts:
        added = 1 + self.model.config.personal_recency if part == TAKEN else 1
        by_item = weights_by_item(self.history, user, self._emphasis[part], added)
        mix, rows = factored_pasts(self.history, user, edits, by_item).as_shares()
        return Pasts(mix, self._features(part, rows))

    def _features(self, part: str, pasts: sparse.csr_array) -> sparse.csr_array:
        return pasts if part == TAKEN else pasts @ self._lifts

    @cached_property
    def _lifts(self) -> sparse.csr_array:
        """Items x words: 1 over the word's share of all events."""
        has = self.batches.word_counts[:-1].sign()
        counts = self.data.train.popularity
        return (has / (counts @ has / counts.sum() + _RARE)).astype(np.float32).tocsr()

    @cached_property
    def _item_rows(self) -> dict[str, sparse.csr_array]:
        rows = {}
        config = self.model.config
        if TAKEN in self.model.share_parts:
            links = from_pairs(self.data.links[: 0 if config.neighbors == "similar" else None], self.data.n_items)
            rows[TAKEN] = with_spare_row(self.model.similar.matrix() + _LINK * links)
        if LIKED in self.model.share_parts:
            rows[LIKED] = self._attended(self.batches.word_counts)
        return rows

    def _rows_under(self, pairs: Sequence[tuple[Edit, int]]) -> dict[str, sparse.csr_array]:
        """Of each item under its edit."""
        rows = {
            part: own[np.array([item for _, item in pairs], dtype=np.int64)] for part, own in self._item_rows.items()
        }
        if TAKEN in rows:
            near = rows[TAKEN]
            for row, (edit, item) in enumerate(pairs):
                span = slice(*near.indptr[row : row + 2])
                near.data[span] *= ~np.isin(near.indices[span], edit.removed_ids(NEIGHBOR, item))
        if LIKED in rows:
            rows[LIKED] = self._attended(self.word_counts(pairs))
        return rows

    @scoring()
    def _attended(self, counts: sparse.csr_array) -> sparse.csr_array:
        attention = to_numpy(self.network.attend_to_words(self.model.bags(counts)).mean(1))
        return sparse.csr_array((attention, counts.indices, counts.indptr), shape=counts.shape)
