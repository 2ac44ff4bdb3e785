"""ARSE's scores and evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.arse.about import BY_SLICE, FRIEND, HISTORY, LATEST
from recsys_core.models.arse.graph import heard_by
from recsys_core.models.arse.ripple import Ripple
from recsys_core.models.arse.slices import slice_labels, slices_of
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.ops.bags import from_lists, row_of
from recsys_core.models.ops.transfer import to_numpy

if TYPE_CHECKING:
    from recsys_core.models.arse.model import Arse


class ArseScorer(Scorer["Arse"]):
    @torch.no_grad()
    def __init__(self, model: "Arse", history: Histories) -> None:
        super().__init__(model, history)
        self.items = model.item_vectors(torch.arange(self.data.n_items, device=model.device))
        self.bias = model.biases[-1]
        if model.dynamic:
            self.followers = model.follows.T.tocsr()
            self.slices = slices_of(model.config, self.data, history)
            self.pools = model.pools(history)
            self.states = model.unroll(self.pools)

    @torch.no_grad()
    def scores(self, users: np.ndarray) -> Tensor:
        model, vectors = self.model, []
        if model.static:
            own, heard, _ = model.static_tastes(users, model.follows[users])
            vectors.append(own + heard)
        if model.dynamic:
            vectors.append(self.states.hidden[-1, model.tensor(users)])
        return torch.addmm(self.bias, model.joined(vectors), self.items.T)

    @torch.no_grad()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        model, chosen, parts = self.model, self.model.tensor(items), []
        if model.static:
            own, heard, _ = self._static(user, edits)
            static_items = model.static_items.index_select(0, chosen).T
            parts += [own @ static_items, heard @ static_items] if model.social else [own @ static_items]
        if model.dynamic:
            parts.append(Ripple(self, user, edits).final_states() @ model.dynamic_items.index_select(0, chosen).T)
        if model.config.item_bias != "off":
            parts.append(self.bias[chosen].expand(len(edits), -1))
        return torch.stack(parts, 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return self.evidence_of_each(user, [item], edit)[0]

    @torch.no_grad()
    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        past = [Evidence(HISTORY, edit.history(self.history.of(user)))] * self.model.dynamic
        if not self.model.social:
            return [past for _ in items]
        return [[friends, *past] for friends in self._friends(user, items, edit)]

    @cached_property
    def _slice_labels(self) -> list[str]:
        return slice_labels(self.model.config, self.data)

    def _static(self, user: int, edits: Sequence[Edit]) -> tuple[Tensor, Tensor, Tensor]:
        friends = row_of(self.model.follows, user)
        lists = from_lists([heard_by(friends, edit) for edit in edits], self.data.n_users + 1)
        return self.model.static_tastes(np.full(len(edits), user), lists)

    def _friends(self, user: int, items: Sequence[int], edit: Edit) -> list[Evidence]:
        """Only the shares differ from item to item."""
        model = self.model
        found = Evidence(FRIEND, heard_by(row_of(model.follows, user), edit))
        if model.dynamic and model.attends:
            alpha = self._alpha(user, found.ids, edit)
            # h^T reads hs^(T-1), so the last slice's weights have not acted on any score yet.
            *acted, pending = self._slice_labels
            maps, ticks = {BY_SLICE.name: alpha, LATEST.name: alpha[-2]}, {"slice": [*acted, f"{pending} (yet to act)"]}
            found = replace(found, attention=alpha[-1], maps=maps, ticks=ticks)
        if not model.static:
            return [found for _ in items]
        *_, beta = self._static(user, [edit])
        shares = to_numpy(beta * (model.static_items[list(items)] @ model.tastes[model.tensor(found.ids)].T))
        return [replace(found, attention=to_numpy(beta) if model.attends else None, share=share) for share in shares]

    def _alpha(self, user: int, friends: np.ndarray, edit: Edit) -> np.ndarray:
        """Slice x friend."""
        model, circle = self.model, np.concatenate([[user], friends])
        ripple = Ripple(self, user, [edit])
        changed = ripple.follow(np.array([0]))
        edges = model.bags(from_lists([np.arange(1, len(circle))], len(circle)))
        places, own = model.places[model.tensor(circle)], model.tensor(np.array([0]))
        states = (ripple.lookup(t, circle, changed, 1)[0] for t in range(model.config.slices))
        return np.stack([to_numpy(model.dynamic_attention(state, places, own, edges).weights) for state in states])
