"""ARSE, plus counts of the friends who took an item, of similar past items, and of its recent events."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.arse.about import BIAS, BORROWED, CAUSES, DYNAMIC, HISTORY, MEANINGS, OWN
from recsys_core.models.arse.batches import faded
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.model import Arse
from recsys_core.models.arse.scorer import ArseScorer
from recsys_core.models.base.contract import Vocabularies, present
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.counted.parts import Boost, Counted, Similar
from recsys_core.models.ops.bags import as_shares
from recsys_core.models.ops.devices import scoring, to_numpy

TOOK = "friends who took it"
ALIKE = "similar past items"
COUNTED_BIASES = ("trending", "by_slice")  # the first goes on counting after training
_BIAS_CARRY = 0.3  # the weight that a slice's events keep in the next slice's bias


class CountedArseConfig(ArseConfig):
    item_bias: Literal["trending", "by_slice", "learned", "off"] = "off"  # type: ignore[assignment]
    personal_friends: bool = False
    similar_items: int = 0


class CountedArse(Counted, Arse):
    config_type = CountedArseConfig
    config = CountedArseConfig()
    meanings = MEANINGS | {
        TOOK: "a count, not attention: the friends who took it, each by their weight",
        ALIKE: "a count, not attention: how many users it shares with this user's past items",
    }
    causes = CAUSES | {TOOK: "several of your friends took it", ALIKE: "you took many items like it"}
    slice_bias: Tensor

    def __init__(self, config: CountedArseConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        counted = present({TOOK: config.personal_friends and self.social, ALIKE: config.similar_items > 0})
        self.share_parts = (*self.share_parts, *counted)
        self.parts = tuple(one for one in (OWN, BORROWED, TOOK, DYNAMIC, ALIKE, BIAS) if one in (*self.parts, *counted))
        if TOOK in counted:
            self.friend_boost = Boost()
        if ALIKE in counted:
            self.similar = Similar(data.n_items, config.similar_items)
            self.item_boost = Boost()
            self.kinds = tuple(dict.fromkeys([*self.kinds, HISTORY]))
        if config.item_bias in COUNTED_BIASES:
            self.register_buffer("slice_bias", torch.zeros(config.slices, data.n_items))

    @property
    def biases(self) -> Tensor:
        return self.slice_bias if self.config.item_bias in COUNTED_BIASES else super().biases

    def scorer(self, history: Histories) -> "CountedArseScorer":
        return CountedArseScorer(self, history)


class CountedArseScorer(ArseScorer):
    model: CountedArse

    def __init__(self, model: CountedArse, history: Histories) -> None:
        super().__init__(model, history, network=model, batches=model.batches)
        self._takings = cache(self._faded_events)
        if model.config.item_bias == "trending":
            self.biases = model.tensor(self._recent_events())
        if ALIKE in model.parts:
            self.alike = model.similar.matrix().T.tocsr()  # past items x scored items

    @scoring()
    def scores(self, users: np.ndarray) -> Tensor:
        scores = super().scores(users)
        clocks = self.timeline.clocks[users]
        for clock in np.unique(clocks):
            rows = np.flatnonzero(clocks == clock)
            if TOOK in self.model.parts:
                trust = self._trust(users[rows], self.follows[users[rows]])
                scores[rows] += self.model.friend_boost((trust @ self._takings(clock)).toarray())
            if ALIKE in self.model.parts:
                scores[rows] += self.model.item_boost((self.timeline.pools[clock][users[rows]] @ self.alike).toarray())
        return scores

    def named_parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> dict[str, Tensor]:
        parts = super().named_parts(user, edits, items)
        clock = self.timeline.clocks[user]
        if TOOK in self.model.parts:
            trust = self._trust(np.full(len(edits), user), self.friends_under(user, edits))
            parts[TOOK] = self.model.friend_boost((trust @ self._takings(clock)[:, items]).toarray())
        if ALIKE in self.model.parts:
            mix, rows = self.timeline.pool_of(user, edits, clock)
            parts[ALIKE] = self.model.item_boost(mix @ (rows @ self.alike)[:, items].toarray())
        return parts

    def _past(self, user: int, items: list[int], edit: Edit) -> list[Evidence]:
        each = super()._past(user, items, edit)
        if ALIKE not in self.model.parts:
            return each
        mix, rows = self.timeline.pool_of(user, [edit], self.timeline.clocks[user])
        past = each[0].ids
        terms = self.alike[past][:, items].toarray().T * (mix @ rows).toarray()[0, past]
        return [Evidence(HISTORY, past, share=self.model.item_boost.split(row)[1]) for row in terms]

    def _friends(self, user: int, items: list[int], edit: Edit) -> list[Evidence]:
        each = super()._friends(user, items, edit)
        if TOOK not in self.model.parts:
            return each
        trust = self._trust(np.array([user]), self.friends_under(user, [edit]))
        terms = self._takings(self.timeline.clocks[user])[each[0].ids][:, items].toarray().T * trust.data
        return [
            replace(one, personal=fractions, share=shares if one.share is None else one.share + shares)
            for one, (fractions, shares) in zip(each, map(self.model.friend_boost.split, terms), strict=True)
        ]

    def _trust(self, users: np.ndarray, friends: sparse.csr_array) -> sparse.csr_array:
        """The static attention, or an even split where there is none."""
        if not self.network.static:
            return as_shares(friends)
        weights = to_numpy(self.static_tastes(users, friends)[2])
        return sparse.csr_array((weights, friends.indices, friends.indptr), shape=friends.shape)

    def _faded_events(self, t: int) -> sparse.csr_array:
        """Users x items: each event, faded by its age in slice t. A later one has not faded."""
        weights = faded(self.history.weights, (t - self.timeline.slices).clip(0), self.model.config.carry)
        return sparse.csr_array((weights, (self.history.users, self.history.items)), self.timeline.shape)

    def _recent_events(self) -> np.ndarray:
        """Slice x item: the log of 1 plus its events so far, faded."""
        ages = (t - self.timeline.slices for t in range(1, self.model.config.slices + 1))
        weights = (faded(self.history.weights, age, _BIAS_CARRY) for age in ages)
        return np.log1p([np.bincount(self.history.items, one, self.data.n_items) for one in weights])
