"""ARSE's scores and evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.arse.about import BIAS, BORROWED, BY_SLICE, DYNAMIC, FRIEND, HISTORY, LATEST, OWN
from recsys_core.models.arse.batches import ArseBatches, Timeline, slice_labels
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.network import ArseNetwork, Subgraph
from recsys_core.models.arse.propagation import Propagation, Unrolled, heard_by
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.ops.bags import from_lists, row_of
from recsys_core.models.ops.devices import scoring, to_numpy


class ArseScorer(Scorer[Model[ArseConfig]]):
    @scoring()
    def __init__(
        self, model: Model[ArseConfig], history: Histories, network: ArseNetwork, batches: ArseBatches
    ) -> None:
        super().__init__(model, history)
        self.network = network
        self.follows = batches.follows
        self.timeline = batches.timeline if history is self.data.train else Timeline(model.config, self.data, history)
        self.biases = network.biases
        self.items = network.item_vectors(torch.arange(self.data.n_items, device=model.device))
        if network.dynamic:
            self.unrolled = Unrolled(network, self.follows, self.timeline)

    def item_codes(self) -> Tensor:
        return self.items

    @scoring()
    def scores(self, users: np.ndarray) -> Tensor:
        network = self.network
        vectors = []
        clocks = self.timeline.clocks[users]
        if network.static:
            own, heard, _ = self.static_tastes(users, self.follows[users])
            vectors.append(own + heard)
        if network.dynamic:
            vectors.append(self.unrolled.states.hidden[self.model.tensor(clocks), self.model.tensor(users)])
        return self.biases[self.model.tensor(clocks - 1)].addmm_(network.joined(vectors), self.items.T)

    @scoring()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        parts = self.named_parts(user, edits, items)
        return torch.stack([parts[name] for name in self.model.parts], 1)

    def named_parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> dict[str, Tensor]:
        network = self.network
        chosen = self.model.tensor(items)
        parts = {BIAS: self.biases[self.timeline.clocks[user] - 1, chosen].expand(len(edits), -1)}
        if network.static:
            own, heard, _ = self.static_tastes(np.full(len(edits), user), self.friends_under(user, edits))
            parts[OWN], parts[BORROWED] = torch.stack([own, heard]) @ network.static_items.index_select(0, chosen).T
        if network.dynamic:
            states = Propagation(self.unrolled, user, edits).final_states()
            parts[DYNAMIC] = states @ network.dynamic_items.index_select(0, chosen).T
        return parts

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return self.evidence_of_each(user, [item], edit)[0]

    @scoring()
    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        makers = {FRIEND.name: self._friends, HISTORY.name: self._past}
        kinds = [makers[kind.name](user, list(items), edit) for kind in self.model.kinds]
        return [[found[place] for found in kinds] for place in range(len(items))]

    @cached_property
    def _slice_labels(self) -> list[str]:
        return slice_labels(self.model.config, self.data)

    def static_tastes(self, users: np.ndarray, friends: sparse.csr_array) -> tuple[Tensor, Tensor, Tensor]:
        return self.network.static_tastes(Subgraph.of(self.model.tensor(users), self.model.bags(friends)))

    def friends_under(self, user: int, edits: Sequence[Edit]) -> sparse.csr_array:
        friends = row_of(self.follows, user)
        return from_lists([heard_by(friends, edit) for edit in edits], self.data.n_users + 1)

    def _past(self, user: int, items: list[int], edit: Edit) -> list[Evidence]:
        return [Evidence(HISTORY, edit.history(self.history.of(user)))] * len(items)

    def _friends(self, user: int, items: list[int], edit: Edit) -> list[Evidence]:
        """Only the shares differ from item to item."""
        network = self.network
        friends = self.friends_under(user, [edit])
        found = Evidence(FRIEND, row_of(friends, 0))
        if network.dynamic and self.model.attends:
            alpha = self._alpha(user, found.ids, edit)
            # h^t reads hs^(t-1), so the last slice's weights have not acted on any score yet.
            *acted, pending = self._slice_labels[: self.timeline.clocks[user]]
            maps = {BY_SLICE.name: alpha, LATEST.name: alpha[-2:][0]}
            found = replace(found, attention=alpha[-1], maps=maps, ticks={"slice": [*acted, f"{pending} (yet to act)"]})
        if not network.static:
            return [found] * len(items)
        beta = to_numpy(self.static_tastes(np.array([user]), friends)[2])
        shares = beta * to_numpy(network.static_items[items] @ network.tastes[self.model.tensor(found.ids)].T)
        return [replace(found, attention=beta if self.model.attends else None, share=share) for share in shares]

    def _alpha(self, user: int, friends: np.ndarray, edit: Edit) -> np.ndarray:
        """Slice x friend, up to the user's clock."""
        model = self.model
        network = self.network
        subgraph = np.concatenate([[user], friends])
        propagation = Propagation(self.unrolled, user, [edit])
        changed = propagation.follow(np.array([0]))
        edges = model.bags(from_lists([np.arange(1, len(subgraph))], len(subgraph)))
        places = network.places[model.tensor(subgraph)]
        own = model.tensor(np.array([0]))
        states = (propagation.lookup(t, subgraph, changed, 1)[0] for t in range(propagation.last))
        return np.stack([to_numpy(network.dynamic_attention(state, places, own, edges).weights) for state in states])
