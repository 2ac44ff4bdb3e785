"""ARSE's scores and evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.arse.about import BY_SLICE, FRIEND, HISTORY, LATEST
from recsys_core.models.arse.batches import ArseBatches
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import cut_out, heard_by
from recsys_core.models.arse.network import ArseNetwork
from recsys_core.models.arse.ripple import Ripple, Unrolled
from recsys_core.models.arse.slices import slice_labels
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.ops.bags import from_lists, row_of
from recsys_core.models.ops.transfer import to_numpy


class ArseScorer(Scorer[Model[ArseConfig]]):
    @torch.no_grad()
    def __init__(
        self, model: Model[ArseConfig], history: Histories, network: ArseNetwork, batches: ArseBatches
    ) -> None:
        super().__init__(model, history)
        self.network, self.follows, self.bias = network, batches.follows, network.biases[-1]
        self.items = network.item_vectors(torch.arange(self.data.n_items, device=model.device))
        if network.dynamic:
            self.unrolled = Unrolled(network, batches, history)

    @torch.no_grad()
    def scores(self, users: np.ndarray) -> Tensor:
        model, vectors = self.model, []
        if self.network.static:
            own, heard, _ = self.network.static_tastes(cut_out(users, self.follows[users], self.items))
            vectors.append(own + heard)
        if self.network.dynamic:
            vectors.append(self.unrolled.states.hidden[-1, model.tensor(users)])
        return torch.addmm(self.bias, self.network.joined(vectors), self.items.T)

    @torch.no_grad()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        model, chosen, parts = self.model, self.model.tensor(items), []
        if self.network.static:
            own, heard, _ = self._static(user, edits)
            static_items = self.network.static_items.index_select(0, chosen).T
            parts += [own @ static_items, heard @ static_items] if self.network.social else [own @ static_items]
        if self.network.dynamic:
            parts.append(
                Ripple(self.unrolled, user, edits).final_states() @ self.network.dynamic_items.index_select(0, chosen).T
            )
        if model.config.item_bias != "off":
            parts.append(self.bias[chosen].expand(len(edits), -1))
        return torch.stack(parts, 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return self.evidence_of_each(user, [item], edit)[0]

    @torch.no_grad()
    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        past = [Evidence(HISTORY, edit.history(self.history.of(user)))] * self.network.dynamic
        if not self.network.social:
            return [past for _ in items]
        return [[friends, *past] for friends in self._friends(user, items, edit)]

    @cached_property
    def _slice_labels(self) -> list[str]:
        return slice_labels(self.model.config, self.data)

    def _static(self, user: int, edits: Sequence[Edit]) -> tuple[Tensor, Tensor, Tensor]:
        friends = row_of(self.follows, user)
        lists = from_lists([heard_by(friends, edit) for edit in edits], self.data.n_users + 1)
        return self.network.static_tastes(cut_out(np.full(len(edits), user), lists, self.items))

    def _friends(self, user: int, items: Sequence[int], edit: Edit) -> list[Evidence]:
        """Only the shares differ from item to item."""
        model = self.model
        found = Evidence(FRIEND, heard_by(row_of(self.follows, user), edit))
        if self.network.dynamic and model.attends:
            alpha = self._alpha(user, found.ids, edit)
            # h^T reads hs^(T-1), so the last slice's weights have not acted on any score yet.
            *acted, pending = self._slice_labels
            maps, ticks = {BY_SLICE.name: alpha, LATEST.name: alpha[-2]}, {"slice": [*acted, f"{pending} (yet to act)"]}
            found = replace(found, attention=alpha[-1], maps=maps, ticks=ticks)
        if not self.network.static:
            return [found for _ in items]
        *_, beta = self._static(user, [edit])
        shares = to_numpy(
            beta * (self.network.static_items[list(items)] @ self.network.tastes[model.tensor(found.ids)].T)
        )
        return [replace(found, attention=to_numpy(beta) if model.attends else None, share=share) for share in shares]

    def _alpha(self, user: int, friends: np.ndarray, edit: Edit) -> np.ndarray:
        """Slice x friend."""
        model, circle = self.model, np.concatenate([[user], friends])
        ripple = Ripple(self.unrolled, user, [edit])
        changed = ripple.follow(np.array([0]))
        edges = model.bags(from_lists([np.arange(1, len(circle))], len(circle)))
        places, own = self.network.places[model.tensor(circle)], model.tensor(np.array([0]))
        states = (ripple.lookup(t, circle, changed, 1)[0] for t in range(model.config.slices))
        return np.stack(
            [to_numpy(self.network.dynamic_attention(state, places, own, edges).weights) for state in states]
        )
