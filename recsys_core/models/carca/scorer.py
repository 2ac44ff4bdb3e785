"""CARCA's scores and evidence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from recsys_core.data.dataset import Histories
from recsys_core.data.features import DATE_FEATURES
from recsys_core.models.base.contract import Model, Scorer, Shortlister
from recsys_core.models.base.edits import NO_EDIT, Edit, not_among
from recsys_core.models.base.evidence import Evidence, merging
from recsys_core.models.carca.about import ATTRIBUTE, BIAS, BY_HEAD, DATE_PART, HISTORY, SELF_ATTENTION
from recsys_core.models.carca.batches import DATE_PARTS, CarcaBatches
from recsys_core.models.carca.config import CarcaConfig
from recsys_core.models.carca.network import CarcaNetwork
from recsys_core.models.ops.bags import row_of
from recsys_core.models.ops.devices import room_on, scoring, to_numpy

# History positions in one pass. Ranking the catalogue must fit the cache; a few items gain from fewer passes.
_RANKED_POSITIONS = 1024
_EDITED_POSITIONS = 4096


class Request(NamedTuple):
    """A history to read, and the context in which the candidates are offered."""

    items: np.ndarray
    rows: np.ndarray  # the event that lends each item its context; an added item has the request's
    added: np.ndarray
    row: int  # the event that lends the request its context
    date: np.datetime64 | None
    unknown: list[int]  # the columns of its context that are removed, counted from the end


class CarcaScorer(Scorer[Model[CarcaConfig]], Shortlister):
    @scoring()
    def __init__(
        self, model: Model[CarcaConfig], history: Histories, network: CarcaNetwork, batches: CarcaBatches
    ) -> None:
        super().__init__(model, history)
        self.network = network
        self.batches = batches
        self.items = network.embed_items(model.tensor(np.arange(self.data.n_items)), model.bags(batches.attributes))

    def item_codes(self) -> Tensor:
        return self.items

    @scoring()
    def scores(self, users: np.ndarray) -> Tensor:
        scores = self._summed_shares([self._request(user, NO_EDIT) for user in users], self.items, _RANKED_POSITIONS)
        return scores.add_(self.network.cross.out.bias) if BIAS in self.model.parts else scores

    @scoring()
    def shortlisted(self, users: np.ndarray, count: int) -> Tensor:
        """The first pass weighs the history once, as an average item would, so that a score is one dot product."""
        config = self.model.config
        requests = [self._request(user, NO_EDIT) for user in users]
        if config.scorer == "dot" or not config.cross_residual:
            return self.scores(users)
        scores = self.items.new_zeros(len(users), len(self.items))
        cross = self.network.cross
        for block in _blocks_by_length(np.array([len(request.items) for request in requests]), _RANKED_POSITIONS):
            profile, at, context, _ = self._encode([requests[number] for number in block])
            shift = profile.new_zeros(len(block), 1, 1) if context is None else context
            weights, _ = cross.paired(profile, at, self.items.mean(0) + shift)
            rough = (weights @ cross.values(profile)).movedim(0, -2).flatten(1) @ self.items.T
            rough[self.history.seen[users[block]].nonzero()] = -torch.inf
            for number, row in enumerate(block.tolist()):  # one at a time, its shortlist fits the cache
                listed = rough[number].topk(count, sorted=False).indices
                own = slice(number, number + 1)
                true = self.network.score_paired(profile[own], at[own], (self.items[listed] + shift[number])[None])[0]
                scores[row].fill_(true.min() - 1)[listed] = true
        return scores.add_(cross.out.bias) if BIAS in self.model.parts else scores

    @scoring()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        chosen = self.items.index_select(0, self.model.tensor(items))
        requests = [self._request(user, edit) for edit in edits]
        parts = [self._summed_shares(requests, chosen, _EDITED_POSITIONS)]
        changed = [
            (number, place)
            for number, edit in enumerate(edits)
            for item in edit.owners(ATTRIBUTE)
            for place in np.flatnonzero(items == item)
            if len(requests[number].items)
        ]
        if changed:
            numbers, places = np.array(changed).T
            profile, at, context, _ = self._encode([requests[number] for number in numbers])
            targets = self._candidates(items[places], [edits[number] for number in numbers])[:, None]
            scores = self.network.score_paired(profile, at, targets if context is None else targets + context)
            parts[0][numbers, places] = scores[:, 0]
        if BIAS in self.model.parts:
            parts.append(self.network.cross.out.bias.expand_as(parts[0]))
        return torch.stack(parts, 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return self.evidence_of_each(user, [item], edit)[0]

    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        request = self._request(user, edit)
        kinds = self.model.kinds
        past, places = merging(request.items)
        found = [[Evidence(HISTORY, past)] for _ in items]
        if self.model.attends:
            weights, shares, mixing = self._attention(request, np.array(items, dtype=np.int64), edit)
            if len(past) < len(request.items):  # a piece has the sum of its places, and attends from its last
                weights = weights @ places.T
                shares = shares @ places.T
                mixing = mixing[:, :, places.shape[1] - 1 - places[:, ::-1].argmax(1)] @ places.T
            blocks = {SELF_ATTENTION.name: mixing} if len(mixing) else {}
            found = [
                [Evidence(HISTORY, past, heads.mean(0), share, {BY_HEAD.name: heads, **blocks})]
                for heads, share in zip(weights.swapaxes(0, 1), shares.sum(0), strict=True)
            ]
        for item, evidence in zip(items, found, strict=True):
            if ATTRIBUTE in kinds:
                pieces = np.unique(self._pieces(row_of(self.batches.attributes, item)))
                evidence.append(Evidence(ATTRIBUTE, edit.kept(ATTRIBUTE, pieces, item)))
            if DATE_PART in kinds:
                evidence.append(Evidence(DATE_PART, edit.kept(DATE_PART, np.arange(len(DATE_PARTS)))))
        return found

    def _pieces(self, features: np.ndarray) -> np.ndarray:
        """The attribute that each feature belongs to. The words all belong to the last."""
        return features.clip(max=len(self.model.vocabularies["attributes"]))

    def _candidates(self, items: np.ndarray, edits: Sequence[Edit]) -> Tensor:
        """Item x width: each item without the attributes that its edit removes."""
        features = self.batches.attributes[items]
        for item, edit, span in zip(items.tolist(), edits, starmap(slice, pairwise(features.indptr)), strict=True):
            features.data[span] *= ~np.isin(self._pieces(features.indices[span]), edit.removed_ids(ATTRIBUTE, item))
        return self.network.embed_items(self.model.tensor(items), self.model.bags(features))

    @scoring()
    def _attention(self, request: Request, items: np.ndarray, edit: Edit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights and shares (head x item x position), and self-attention (block x head x query x key)."""
        config = self.model.config
        length = len(request.items)
        mixing = np.zeros((config.blocks, config.heads, length, length), dtype=np.float32)
        if not length:
            nothing = np.zeros((config.heads, len(items), 0), dtype=np.float32)
            return nothing, nothing, mixing
        profile, at, context, blocks = self._encode([request])
        targets = self._candidates(items, [edit] * len(items))[None]
        weights, shares = self.network.cross.paired(profile, at, targets if context is None else targets + context)
        for number, block in enumerate(blocks):
            mixing[number] = to_numpy(block[:, 0])
        return to_numpy(weights[:, 0]), to_numpy(shares[:, 0]), mixing

    def _request(self, user: int, edit: Edit) -> Request:
        """The history is cut before it is edited, so no older item slides in. The context stays the last event's."""
        span = self.history.span(user)
        size = self.model.config.max_history
        items = self.history.items[span][-size:]
        rows = self.history.rows[span][-size:]
        row = rows[-1] if len(rows) else self.data.train.rows.max()
        if edit.add_items:
            new = (item for item in dict.fromkeys(edit.add_items) if self.history.again or item not in items)
            fresh = np.fromiter(new, np.int64)
            items = np.append(items, fresh)[-size:]
            rows = np.append(rows, np.full(len(fresh), -1))[-size:]
        if edit.removed:
            kept = not_among(items, edit.removed_ids(HISTORY))
            items, rows = items[kept], rows[kept]
        added = rows < 0
        columns = list(DATE_PARTS.values())
        unknown = [column - DATE_FEATURES for part in edit.removed_ids(DATE_PART) for column in columns[part]]
        return Request(items, np.where(added, row, rows) if edit.add_items else rows, added, row, edit.date, unknown)

    def _encode(self, requests: Sequence[Request]) -> tuple[Tensor, Tensor, Tensor | None, list[Tensor]]:
        """The profiles, their last positions, the requests' contexts, and the self-attention."""
        model = self.model
        lengths = np.array([len(request.items) for request in requests])
        items = np.zeros((len(requests), lengths.max()), dtype=np.int64)
        rows = np.array([[request.row] for request in requests]).repeat(lengths.max() + 1, 1)  # the request last
        for number, request in enumerate(requests):
            items[number, : lengths[number]] = request.items
            rows[number, : lengths[number]] = request.rows
        times = None
        if self.batches.dated and any(request.date is not None for request in requests):
            times = self.batches.times[rows]
            for number, request in enumerate(requests):
                if request.date is not None:
                    times[number, [*np.flatnonzero(request.added), -1]] = request.date
        embedded = F.embedding(model.tensor(items), self.items)
        features = self.batches.context(rows, times)
        for number, request in enumerate(requests):
            features[number, -1, request.unknown] = 0
        context = self.network.embed_context(model.tensor(features))
        if context is not None:
            embedded = embedded + context[:, :-1]
            context = context[:, -1:]
        profile, attention = self.network.encode(embedded)
        return profile, model.tensor(lengths[:, None] - 1), context, attention

    def _summed_shares(self, requests: Sequence[Request], items: Tensor, positions: int) -> Tensor:
        """Request x item. With no history there is nothing to attend to, and the sum is zero."""
        scores = items.new_zeros(len(requests), len(items))
        for block in _blocks_by_length(
            np.array([len(request.items) for request in requests]), positions * room_on(items.device)
        ):
            profile, at, context, _ = self._encode([requests[number] for number in block])
            scores[block] = self.network.score_shared(profile, at, items, context)[:, 0]
        return scores


def _blocks_by_length(lengths: np.ndarray, positions: int) -> Iterator[np.ndarray]:
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        block, order = np.split(order, [max(positions // lengths[order[0]], 1)])
        yield block
