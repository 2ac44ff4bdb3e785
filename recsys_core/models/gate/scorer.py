"""GATE's scores and evidence. An edit recomputes only the items that it reaches."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.base.contract import ItemReader, Model, Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit, not_among
from recsys_core.models.base.evidence import TEXT_IN_GATE, Evidence
from recsys_core.models.gate.about import ASPECTS, HISTORY, NEIGHBOR, WORD
from recsys_core.models.gate.batches import GateBatches
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.network import GateNetwork
from recsys_core.models.gate.refit import Refit
from recsys_core.models.ops.bags import Bags, row_of
from recsys_core.models.ops.devices import scoring, to_numpy


class GateScorer(Scorer[Model[GateConfig]], ItemReader):
    """Every item table has one spare row: the new item, with no users, words or neighbours."""

    @scoring()
    def __init__(
        self, model: Model[GateConfig], history: Histories, network: GateNetwork, batches: GateBatches
    ) -> None:
        super().__init__(model, history)
        self.network = network
        self.batches = batches
        self.vocabulary = batches.vocabulary
        self.neighbors = np.pad(to_numpy(network.neighbors), [(0, 1), (0, 0)], constant_values=-1)
        self.from_ratings = network.encode_ratings(model.bags(batches.ratings))
        self.codes, _ = network.fuse_text(self.from_ratings, model.bags(batches.word_counts))
        neighbors = Bags.of_slots(model.tensor(self.neighbors), self.codes)
        self.hidden = torch.stack(network.decode(self.codes, self.codes, neighbors)[0], 1)
        self.summed = self.hidden[:-1].sum(1)
        self.trained_rows = torch.cat([network.tastes, network.user_bias[:, None]], 1)
        self._last = -1, self.trained_rows[0]

    def item_codes(self) -> Tensor:
        return self.codes[:-1]

    @scoring()
    def reliance_on_text(self) -> Tensor | None:
        _, gate = self.network.fuse_text(self.from_ratings, self.model.bags(self.batches.word_counts))
        return None if gate is None else 1 - gate[:-1].mean(1)

    @cached_property
    def refit(self) -> Refit:
        weighing = *self.batches.confidence, self.model.config.refit_penalty
        return Refit(self.summed, self.trained_rows, self.data.train, self.history, *weighing)

    @cached_property
    def _all_rows(self) -> Tensor:
        return torch.cat([self._rows(users) for users in np.array_split(np.arange(self.data.n_users), 16)])

    @cached_property
    def _moved(self) -> np.ndarray:
        """For each user, whether their history differs from the one that was trained on."""
        return (self.history.matrix != self.data.train.matrix).sum(1) > 0

    def _rows(self, users: np.ndarray) -> Tensor:
        """User x (width + 1). Events that came after training enter through the refit."""
        rows = self.trained_rows[self.model.tensor(users)]
        train = self.data.train
        moved = np.flatnonzero(self._moved[users])
        if len(moved):
            now, before = (self.refit.from_nothing(users[moved], history) for history in (self.history, train))
            rows[moved] += (self.refit.gain * (now - before)).to(rows)
        # Training taught a user with no events only to dislike everything, so they start as a new user does.
        late = np.flatnonzero(train.lengths[users] == 0)
        if len(late):
            rows[late] += self.refit.blank_row.to(rows) - self.trained_rows[self.model.tensor(users[late])]
        return rows

    def _row(self, user: int) -> Tensor:
        """One explanation asks for the same user many times, so the last one's is kept."""
        last, row = self._last
        if last != user:
            row = self._rows(np.array([user]))[0] if user < self.data.n_users else self.refit.blank_row.to(row)
            self._last = user, row
        return row

    @scoring()
    def scores(self, users: np.ndarray) -> Tensor:
        rows = self._rows(users)
        return torch.addmm(rows[:, -1:], rows[:, :-1], self.summed.T)

    @scoring()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        numbered: dict[Edit, int] = {}  # many edits leave the user the same past
        past_of = np.array([numbered.setdefault(_of_the_past(edit), len(numbered)) for edit in edits])
        rows = self._row(user).repeat(len(edits), 1)
        pasts = list(numbered)
        if pasts != [NO_EDIT]:
            had = self.history.of(user)
            rows += self.refit.shifts(user, had, [edit.history(had) for edit in pasts])[past_of].to(rows)

        chosen = self.hidden.index_select(0, self.model.tensor(items))
        parts = (rows[:, :-1] @ chosen.flatten(0, 1).T).unflatten(1, chosen.shape[:2]).mT
        edit, place, hidden, _ = self._reached(edits, items)
        parts[edit, :, place] = (hidden * rows[edit, None, :-1]).sum(-1)
        return torch.cat([parts, rows[:, -1, None, None].expand(-1, 1, len(items))], 1)

    @scoring()
    def audience(self, item: int, edits: Sequence[Edit], users: np.ndarray) -> Tensor:
        hidden = self.hidden[item].sum(0).repeat(len(edits), 1)
        edit, _, changed, _ = self._reached(edits, np.array([item]))
        hidden[edit] = changed.sum(1)
        at_hand = len(users) == self.data.n_users or "_all_rows" in vars(self)
        rows = self._all_rows[users] if at_hand else self._rows(users)
        return hidden @ rows[:, :-1].T + rows[:, -1]

    def mean_scores(self) -> Tensor:
        return self._all_rows[:, :-1] @ self.summed.mean(0) + self._all_rows[:, -1]

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return [*self.read(item, edit), Evidence(HISTORY, edit.history(self.history.of(user)))]

    @scoring()
    def read(self, item: int, edit: Edit) -> list[Evidence]:
        network = self.network
        found = []
        if network.reads_words:
            counts = self.word_counts([(edit, item)])
            texts = self.model.bags(counts)
            _, gate = network.fuse_text(self.from_ratings[[item]], texts)
            gauges = {} if gate is None else {TEXT_IN_GATE.name: 1 - float(gate.mean())}
            words = Evidence(WORD, row_of(counts, 0), gauges=gauges, counts=counts.data)
            if network.config.pooling == "attention":
                aspects = to_numpy(network.attend_to_words(texts)).T
                words = replace(words, attention=aspects.mean(0), maps={ASPECTS.name: aspects})
            found.append(words)
        if network.has_neighbors:
            *_, attention = self._reached([edit], np.array([item]), always=True)
            slots = self._neighbors_of(item, edit)
            assert attention is not None
            found.append(Evidence(NEIGHBOR, slots[slots >= 0], to_numpy(attention)))
        return found

    @scoring()
    def leaning_on(self, word: int) -> tuple[np.ndarray, np.ndarray]:
        items = self.batches.word_counts[:, [word]].nonzero()[0].astype(np.int64)
        texts = self.model.bags(self.batches.word_counts[items])
        return items, to_numpy(self.network.attend_to_words(texts).mean(1)[texts.columns == word])

    def word_counts(self, texts: Sequence[tuple[Edit, int]]) -> sparse.csr_array:
        """The word counts of each item under its edit."""
        read = cache(self.vocabulary.read)
        kept = []
        for edit, item in texts:
            typed = dict(edit.texts)
            words = read(typed[item]) if item in typed else self.batches.words[item]
            kept.append(edit.kept(WORD, words, item))
        return self.vocabulary.count(kept)

    def _neighbors_of(self, item: int, edit: Edit) -> np.ndarray:
        slots = self.neighbors[item]
        removed = edit.removed_ids(NEIGHBOR, item)
        return np.where(not_among(slots, removed), slots, -1) if removed else slots

    def _reached(
        self, edits: Sequence[Edit], items: np.ndarray, always: bool = False
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """Decode again each (edit, item) whose text, neighbour list or neighbour's text the edit changes.

        Returns their edit numbers, their places in `items`, their hidden parts and their neighbour attention.
        """
        model = self.model
        around = self.neighbors[items]
        retyped: list[tuple[Edit, int]] = []

        @cache
        def reached(texts: tuple[int, ...], cut: tuple[int, ...]) -> list[int]:
            hit = (items[:, None] == [*texts, *cut]).any(1) | (around[..., None] == texts).any((1, 2)) | always
            return np.flatnonzero(hit).tolist()

        pairs = []
        sources = []  # for each pair: the item's row of the codes, then its neighbours' rows
        for number, edit in enumerate(edits):
            texts = sorted(edit.owners(WORD) | dict(edit.texts).keys())
            cut = edit.owners(NEIGHBOR)
            if not (texts or cut or always):
                continue
            new_row = {item: len(self.codes) + len(retyped) + offset for offset, item in enumerate(texts)}
            retyped += [(edit, item) for item in texts]
            for place in reached(tuple(texts), tuple(cut)):
                item = int(items[place])
                pairs.append((number, place))
                sources.append([new_row.get(one, one) for one in (item, *self._neighbors_of(item, edit).tolist())])

        codes = self.codes
        if retyped:
            from_ratings = self.from_ratings[[item for _, item in retyped]]
            codes = torch.cat([codes, self.network.fuse_text(from_ratings, model.bags(self.word_counts(retyped)))[0]])
        rows = np.array(sources, dtype=np.int64).reshape(len(pairs), 1 + around.shape[1])
        own = codes[model.tensor(rows[:, 0])]
        neighbors = Bags.of_slots(model.tensor(rows[:, 1:]), codes)
        hidden, attention = self.network.decode(own, codes, neighbors)
        numbers, places = model.tensor(np.array(pairs, dtype=np.int64).reshape(-1, 2)).T
        return numbers, places, torch.stack(hidden, 1), attention


def _of_the_past(edit: Edit) -> Edit:
    return Edit(frozenset(piece for piece in edit.removed if piece.kind == HISTORY.name), edit.add_items)
