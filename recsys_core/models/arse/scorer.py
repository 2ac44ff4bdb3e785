"""ARSE's scores and evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.arse.about import ALIKE, BIAS, BY_SLICE, DYNAMIC, FRIEND, FRIENDS, HISTORY, LATEST, OWN, TOOK
from recsys_core.models.arse.batches import ArseBatches
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import cut_out, heard_by
from recsys_core.models.arse.network import ArseNetwork
from recsys_core.models.arse.ripple import Ripple, Unrolled
from recsys_core.models.arse.slices import Timeline, slice_labels
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.ops.bags import from_lists, row_of
from recsys_core.models.ops.personal import Boost
from recsys_core.models.ops.transfer import to_numpy


class ArseScorer(Scorer[Model[ArseConfig]]):
    @torch.no_grad()
    def __init__(
        self, model: Model[ArseConfig], history: Histories, network: ArseNetwork, batches: ArseBatches
    ) -> None:
        super().__init__(model, history)
        self.network, self.follows = network, batches.follows
        self.timeline = batches.timeline if history is self.data.train else Timeline(model.config, self.data, history)
        self.biases = model.tensor(self.timeline.fashion()) if model.config.item_bias == "trending" else network.biases
        self.items = network.item_vectors(torch.arange(self.data.n_items, device=model.device))
        self._takings = cache(self.timeline.takings)
        if network.dynamic:
            self.unrolled = Unrolled(network, self.follows, self.timeline)
        if network.meets_items:
            self.alike = network.similar.matrix().T.tocsr()  # past items x scored items

    @torch.no_grad()
    def scores(self, users: np.ndarray) -> Tensor:
        network, vectors, clocks = self.network, [], self.timeline.clocks[users]
        if network.static:
            own, heard, _ = network.static_tastes(cut_out(users, self.follows[users], self.items))
            vectors.append(own + heard)
        if network.dynamic:
            vectors.append(self.unrolled.states.hidden[self.model.tensor(clocks), self.model.tensor(users)])
        scores = self.biases[self.model.tensor(clocks - 1)].addmm_(network.joined(vectors), self.items.T)
        for clock in np.unique(clocks):
            rows = np.flatnonzero(clocks == clock)
            if network.meets_friends:
                trust = self._trust(users[rows], self.follows[users[rows]])
                self._raise(scores, rows, network.friend_boost, trust @ self._takings(clock))
            if network.meets_items:
                self._raise(scores, rows, network.item_boost, self.timeline.pools[clock][users[rows]] @ self.alike)
        return scores

    def _raise(self, scores: Tensor, rows: np.ndarray, boost: Boost, totals: sparse.csr_array) -> None:
        """Add a personal part to some rows of the scores. It is 0 wherever its total is."""
        places = np.repeat(rows, np.diff(totals.indptr)) * scores.shape[1] + totals.indices
        scores.view(-1).index_add_(0, self.model.tensor(places), boost(self.model.tensor(totals.data)))

    @torch.no_grad()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        model, network, chosen, parts = self.model, self.network, self.model.tensor(items), {}
        users, friends, clock = np.full(len(edits), user), self._friends_under(user, edits), self.timeline.clocks[user]
        if network.static:
            own, heard, _ = network.static_tastes(cut_out(users, friends, self.items))
            parts[OWN], parts[FRIENDS] = torch.stack([own, heard]) @ network.static_items.index_select(0, chosen).T
        if network.dynamic:
            states = Ripple(self.unrolled, user, edits).final_states()
            parts[DYNAMIC] = states @ network.dynamic_items.index_select(0, chosen).T
        if network.meets_friends:
            totals = _product(self._trust(users, friends), self._takings(clock), items)
            parts[TOOK] = network.friend_boost(model.tensor(totals))
        if network.meets_items:
            mix, rows = self.timeline.pool_of(user, edits, clock)
            parts[ALIKE] = network.item_boost(model.tensor(mix @ _product(rows, self.alike, items)))
        parts[BIAS] = self.biases[clock - 1, chosen].expand(len(edits), -1)
        return torch.stack([parts[name] for name in model.parts], 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return self.evidence_of_each(user, [item], edit)[0]

    @torch.no_grad()
    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        makers = {FRIEND.name: self._friends, HISTORY.name: self._past}
        kinds = [makers[kind.name](user, list(items), edit) for kind in self.model.kinds]
        return [[found[place] for found in kinds] for place in range(len(items))]

    @cached_property
    def _slice_labels(self) -> list[str]:
        return slice_labels(self.model.config, self.data)

    def _friends_under(self, user: int, edits: Sequence[Edit]) -> sparse.csr_array:
        friends = row_of(self.follows, user)
        return from_lists([heard_by(friends, edit) for edit in edits], self.data.n_users + 1)

    def _trust(self, users: np.ndarray, friends: sparse.csr_array) -> sparse.csr_array:
        weights = to_numpy(self.network.trust(cut_out(users, friends, self.items)))
        return sparse.csr_array((weights, friends.indices, friends.indptr), shape=friends.shape)

    def _past(self, user: int, items: list[int], edit: Edit) -> list[Evidence]:
        past = edit.history(self.history.of(user))
        if not self.network.meets_items:
            return [Evidence(HISTORY, past)] * len(items)
        mix, rows = self.timeline.pool_of(user, [edit], self.timeline.clocks[user])
        terms = self.alike[past][:, items].toarray().T * (mix @ rows).toarray()[0, past]
        return [Evidence(HISTORY, past, share=self.network.item_boost.split(row)[1]) for row in terms]

    def _friends(self, user: int, items: list[int], edit: Edit) -> list[Evidence]:
        """Only the shares and the personal attention differ from item to item."""
        network, friends, clock = self.network, self._friends_under(user, [edit]), self.timeline.clocks[user]
        found, beta = Evidence(FRIEND, row_of(friends, 0)), self._trust(np.array([user]), friends).data
        if network.dynamic and self.model.attends:
            alpha = self._alpha(user, found.ids, edit)
            # h^t reads hs^(t-1), so the last slice's weights have not acted on any score yet.
            *acted, pending = self._slice_labels[:clock]
            maps = {BY_SLICE.name: alpha, LATEST.name: alpha[-2:][0]}
            found = replace(found, attention=alpha[-1], maps=maps, ticks={"slice": [*acted, f"{pending} (yet to act)"]})
        each = [found] * len(items)
        if network.static:
            shares = beta * to_numpy(network.static_items[items] @ network.tastes[self.model.tensor(found.ids)].T)
            each = [replace(found, attention=beta if self.model.attends else None, share=share) for share in shares]
        if network.meets_friends:
            splits = map(network.friend_boost.split, self._takings(clock)[found.ids][:, items].toarray().T * beta)
            each = [
                replace(one, personal=personal, share=share if one.share is None else one.share + share)
                for one, (personal, share) in zip(each, splits, strict=True)
            ]
        return each

    def _alpha(self, user: int, friends: np.ndarray, edit: Edit) -> np.ndarray:
        """Slice x friend, up to the user's clock."""
        model, network, circle = self.model, self.network, np.concatenate([[user], friends])
        ripple = Ripple(self.unrolled, user, [edit])
        changed = ripple.follow(np.array([0]))
        edges = model.bags(from_lists([np.arange(1, len(circle))], len(circle)))
        places, own = network.places[model.tensor(circle)], model.tensor(np.array([0]))
        states = (ripple.lookup(t, circle, changed, 1)[0] for t in range(ripple.last))
        return np.stack([to_numpy(network.dynamic_attention(state, places, own, edges).weights) for state in states])


def _product(rows: sparse.csr_array, table: sparse.csr_array, items: np.ndarray) -> np.ndarray:
    """These columns of `rows @ table`, with no work on the rest of the table."""
    used = np.unique(rows.indices)
    return (rows[:, used] @ table[used][:, items]).toarray()
