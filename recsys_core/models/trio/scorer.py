"""Trio's scores and evidence. Removing a past item or a friend drops its term from a sum, so one pass serves all."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.base.contract import ItemReader, ListExplainer, Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import TEXT_IN_GATE, Evidence, Kind, merging
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.devices import room_on, scoring, send, to_numpy
from recsys_core.models.trio.about import ATTRIBUTE, FRIEND, HISTORY, NEIGHBOR, WORD
from recsys_core.models.trio.batches import TrioWithItems
from recsys_core.models.trio.network import Catalogue, Items, Pieces, Requests, Terms, Weighed, total_of
from recsys_core.models.trio.timeline import Timeline

_BLOCK_TERMS = 2**21
_BLOCK_USERS = 4096
_NEIGHBORS = 10
_MEAN_ITEMS = 512
Edited = Sequence[tuple[Edit, int]]  # items, each under an edit


class Asked(NamedTuple):
    """One user's request, before any of their pieces is removed."""

    weighed: Weighed
    period: Tensor
    ids: dict[Kind, np.ndarray]  # the past items, and then any friends


class TrioScorer(Scorer[TrioWithItems], ItemReader, ListExplainer):
    block_scores = 2**25  # users share their past items' terms, so large blocks save work

    @scoring()
    def __init__(self, model: TrioWithItems, history: Histories, uniform: Kind | None = None) -> None:
        super().__init__(model, history)
        self.vocabulary = model.vocabulary
        self.uniform = uniform
        self.timeline = Timeline(model.config, self.data, self.history, model.gain.detach())
        self.items = model.encode(model.catalogue)
        self._asked = lru_cache(8)(self._ask)
        self._weighed_users = lru_cache(8)(self._weigh_users)

    def item_codes(self) -> Tensor | None:
        return self.items.codes[:-1] if self.model.config.likeness else None

    @scoring()
    def reliance_on_text(self) -> Tensor | None:
        gate = self.model.blend(self.model.catalogue)[1] if self.model.reads_words else None
        return None if gate is None else 1 - gate[:-1].mean(1)

    def with_uniform(self, kind: Kind) -> Scorer[Any] | None:
        return TrioScorer(self.model, self.history, kind) if kind.exact else super().with_uniform(kind)

    @scoring()
    def scores(self, users: np.ndarray) -> Tensor:
        if self.uniform:
            return super().scores(users)
        return self._scores(*self._weigh_users(users.astype(np.int64).tobytes()), self.items.take(slice(-1)))

    def _weigh_users(self, users: bytes) -> tuple[Weighed, Tensor]:
        requests = self.timeline.of_users(np.frombuffer(users, np.int64))
        return self._weigh(requests), requests.periods

    def _weigh(self, requests: Requests, edit: Edit = NO_EDIT) -> Weighed:
        codes = self.items.codes[requests.items]
        if changed := sorted(edit.changed_items):
            rows = torch.searchsorted(requests.items, self.model.tensor(np.array(changed)))
            codes[rows] = self._encode([(edit, item) for item in changed]).codes
        return self.model.weigh(requests, codes, self.items.codes)

    def _scores(self, weighed: Weighed, periods: Tensor, items: Items) -> Tensor:
        """Request x item."""
        scores = self._biases(items).sum(0).index_select(0, periods)
        for block, read in self._read(weighed, items):
            scores[:, block] += self.model.part(total_of(read))
        return scores

    def _biases(self, items: Items, periods: Tensor | slice = slice(None)) -> Tensor:
        return self.model.biases(items.numbers, self.model.counts, self.timeline.trends[periods])

    def _read(self, weighed: Weighed, items: Items, apart: bool = False) -> Iterator[tuple[slice, list[Terms]]]:
        """In blocks of items that bound the memory."""
        rows = max(len(one.alike.columns if apart else one.codes) for one in (weighed.past, weighed.friends) if one)
        size = _BLOCK_TERMS * room_on(self.model.device) // max(rows, 64) + 1
        for block in (slice(first, first + size) for first in range(0, len(items.numbers), size)):
            yield block, self.model.read(weighed, items.take(block), self.model.counts, apart)

    def _ask(self, user: int, additions: Edit) -> Asked:
        requests, past, friends = self.timeline.with_additions(user, additions)
        ids = {HISTORY: past, FRIEND: friends} if self.model.social else {HISTORY: past}
        return Asked(self._weigh(requests, additions), requests.periods, ids)

    def _additions(self, user: int, edits: Sequence[Edit]) -> dict[Edit, list[int]]:
        """The edits' numbers, by what each changes before a candidate is read. That includes its past items' texts."""
        numbers: dict[tuple[Any, ...], list[int]] = {}
        for number, edit in enumerate(edits):
            # What is added and removed again was never there.
            items = tuple(one for one in edit.add_items if (HISTORY.name, one, -1) not in edit.removed)
            friends = tuple(one for one in edit.add_friends if (FRIEND.name, one, -1) not in edit.removed)
            numbers.setdefault((items, friends, edit.date), []).append(number)
        found: dict[Edit, list[int]] = {}
        for (items, friends, date), alike in numbers.items():
            added = Edit(add_items=items, add_friends=friends, date=date)
            past = set(self._asked(user, added).ids[HISTORY].tolist())
            plain = found.setdefault(added, [])
            for number, edit in ((number, edits[number]) for number in alike):
                if past.isdisjoint(edit.changed_items):
                    plain.append(number)
                else:
                    removed = frozenset(piece for piece in edit.removed if piece.of in past)
                    texts = tuple(pair for pair in edit.texts if pair[0] in past)
                    found.setdefault(Edit(removed, items, friends, texts, date), []).append(number)
        return {added: alike for added, alike in found.items() if alike}

    @scoring()
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        stored = self.items.take(self.model.tensor(items))
        parts = stored.codes.new_empty(len(edits), len(self.model.parts), len(items))
        for additions, numbers in self._additions(user, edits).items():
            asked = self._asked(user, additions)
            rows = self.model.tensor(np.array(numbers))
            parts[rows, 0] = self.model.part(self._totals(asked, [edits[number] for number in numbers], items, stored))
            parts[rows, 1:] = self._biases(stored, asked.period)[: parts.shape[1] - 1, 0]
        return parts

    def _totals(self, asked: Asked, edits: Sequence[Edit], items: np.ndarray, stored: Items) -> Tensor:
        """Edit x item: the sum of the terms that each edit keeps."""
        kept = [self._kept(kind, ids, edits) for kind, ids in asked.ids.items()]
        totals = stored.codes.new_zeros(len(edits), len(items))
        for block, read in self._read(asked.weighed, stored, apart=True):
            for kind, mask, terms in zip(asked.ids, kept, read, strict=True):
                totals[:, block] += _evened(mask, terms.total) if kind == self.uniform else mask @ terms.total

        changed = np.array([(row, item) for row, edit in enumerate(edits) for item in edit.changed_items]).reshape(
            -1, 2
        )
        pairs, places = np.nonzero(changed[:, 1:] == items)
        if len(pairs):
            edited = self._encode([(edits[row], item) for row, item in changed[pairs].tolist()])
            rows = self.model.tensor(changed[pairs, 0])
            columns = self.model.tensor(places)
            for block, read in self._read(asked.weighed, edited, apart=True):
                each = ((mask[rows[block]] * terms.total.T).sum(1) for mask, terms in zip(kept, read, strict=True))
                totals[rows[block], columns[block]] = sum(each)
        return totals

    def _kept(self, kind: Kind, ids: np.ndarray, edits: Sequence[Edit]) -> Tensor:
        """Edit x piece: 1, or 0 where it is removed."""
        kept = np.ones((len(edits), len(ids)), np.float32)
        places = dict[int, list[int]]()
        for at, one in enumerate(ids.tolist()):
            places.setdefault(one, []).append(at)
        for row, edit in enumerate(edits):
            for piece in edit.removed:
                if piece.kind == kind.name and piece.id in places:
                    kept[row, places[piece.id]] = 0
        return self.model.tensor(kept)

    def _catalogue(self, edited: Edited) -> Catalogue:
        model = self.model
        catalogue = model.catalogue.take(model.tensor(np.array([item for _, item in edited], dtype=np.int64)))
        typed = {row: dict(edit.texts)[item] for row, (edit, item) in enumerate(edited) if item in dict(edit.texts)}
        words = catalogue.words
        if typed:
            texts = {text: len(edited) + number for number, text in enumerate(dict.fromkeys(typed.values()))}
            rows = np.array([texts[typed[row]] if row in typed else row for row in range(len(edited))])
            words = words.above(model.words_of(list(texts))).take(model.tensor(rows))
        return Catalogue(
            catalogue.numbers,
            self._without(WORD, words, edited),
            self._without(ATTRIBUTE, catalogue.attributes, edited),
        )

    def _without(self, kind: Kind, bags: Bags, edited: Edited) -> Bags:
        gone = [(row << 32) + one for row, (edit, item) in enumerate(edited) for one in edit.removed_ids(kind, item)]
        return (
            bags.where(~torch.isin((bags.rows << 32) + bags.columns, self.model.tensor(np.array(gone))))
            if gone
            else bags
        )

    def _encode(self, edited: Edited) -> Items:
        muted = [[item, *edit.removed_ids(NEIGHBOR, item)] for edit, item in edited]
        width = max(map(len, muted))
        padded = np.array([row + row[:1] * (width - len(row)) for row in muted], dtype=np.int64)
        return self.model.encode(self._catalogue(edited))._replace(muted=self.model.tensor(padded))

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return self.evidence_of_each(user, [item], edit)[0]

    @scoring()
    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        [additions] = self._additions(user, [edit])
        edited = [(edit, item) for item in items]
        asked = self._asked(user, additions)
        read = self.model.read(asked.weighed, self._encode(edited), self.model.counts, apart=True)
        kept = [self._kept(kind, ids, [edit])[0] > 0 for kind, ids in asked.ids.items()]
        total = torch.cat([terms.total[mask] for mask, terms in zip(kept, read, strict=True)]).sum(0)
        weighed = filter(None, (asked.weighed.past, asked.weighed.friends))
        kinds = [
            _attended(kind, *_merged(ids, mask, terms, pieces), total, self.model.part(total))
            for (kind, ids), mask, terms, pieces in zip(asked.ids.items(), kept, read, weighed, strict=True)
        ]
        return [[*attended, *owned] for *attended, owned in zip(*kinds, self._owned(edited), strict=True)]

    @scoring()
    def own_effects(self, users: np.ndarray, lists: np.ndarray) -> dict[Kind, tuple[np.ndarray, ...]]:
        model = self.model
        requests = self.timeline.of_users(users)
        items, places = model.tensor(lists).unique(return_inverse=True)
        read = model.read(self._weigh(requests), self.items.take(items), model.counts, apart=True)
        pieces = {HISTORY: (requests.past.rows, requests.items[requests.past.columns])}
        if model.social:
            follows = self.timeline.follows.take(model.tensor(users))
            pieces[FRIEND] = follows.rows, follows.columns
        totals = read[0].alike.new_zeros(lists.shape)
        merged = {}
        for terms, (kind, (rows, ids)) in zip(read, pieces.items(), strict=True):
            own = terms.total.gather(1, places[rows])
            totals.index_add_(0, rows, own)
            keys, piece = ((rows << 32) + ids).unique(return_inverse=True)  # an item that recurs is one piece
            merged[kind] = (
                keys >> 32,
                keys & 0xFFFFFFFF,
                own.new_zeros(len(keys), own.shape[1]).index_add_(0, piece, own),
            )
        return {
            kind: tuple(map(to_numpy, (rows, ids, model.part(totals[rows]) - model.part(totals[rows] - terms))))
            for kind, (rows, ids, terms) in merged.items()
        }

    def _owned(self, edited: Edited) -> list[list[Evidence]]:
        """Each item's words and attributes."""
        model = self.model
        catalogue = self._catalogue(edited)
        found: list[list[Evidence]] = [[] for _ in edited]
        if model.reads_words:
            _, gate = model.blend(catalogue)
            assert gate is not None
            attended = _rows(model.attend_to_words(catalogue.words)[0])
            for evidence, (words, weights), from_id in zip(found, attended, gate.mean(1).tolist(), strict=True):
                ids, places, counts = np.unique(words, return_inverse=True, return_counts=True)
                attention = np.bincount(places, weights, len(ids)) if model.config.pooling == "attention" else None
                evidence.append(Evidence(WORD, ids, attention, gauges={TEXT_IN_GATE.name: 1 - from_id}, counts=counts))
        if model.has_attributes:
            for evidence, (ids, _) in zip(found, _rows(catalogue.attributes), strict=True):
                evidence.append(Evidence(ATTRIBUTE, ids))
        return found

    @scoring()
    def read(self, item: int, edit: Edit) -> list[Evidence]:
        candidate = self._encode([(edit, item)])
        candidate = candidate._replace(muted=candidate.muted[:, :1])  # a muted neighbour lets no other in
        terms = to_numpy(self.model.read(self._lone_items, candidate, self.model.counts)[0].total[:, 0])
        terms[item : item + 1] = 0  # where repeats are kept, an item speaks for itself
        ids = np.argsort(-terms, kind="stable")[: min(_NEIGHBORS, np.count_nonzero(terms))]
        ids = edit.kept(NEIGHBOR, ids, item)
        return [*self._owned([(edit, item)])[0], Evidence(NEIGHBOR, ids, terms[ids] / terms[ids].sum())]

    @cached_property
    @scoring()
    def _lone_items(self) -> Weighed:
        return self._weigh(self.timeline.of_lone_items())

    @scoring()
    def audience(self, item: int, edits: Sequence[Edit], users: np.ndarray) -> Tensor:
        return self._for_many(users, self._encode([(edit, item) for edit in edits])).T

    def mean_scores(self) -> Tensor:
        return self._mean_scores

    @cached_property
    @scoring()
    def _mean_scores(self) -> Tensor:
        """On a large catalogue, an even sample of the items stands for it."""
        sample = self.items.take(slice(0, -1, -(-self.data.n_items // _MEAN_ITEMS)))
        return self._for_many(np.arange(self.data.n_users), sample).mean(1)

    def _for_many(self, users: np.ndarray, items: Items) -> Tensor:
        blocks = np.array_split(users.astype(np.int64), len(users) // _BLOCK_USERS + 1)
        return torch.cat([self._scores(*self._weighed_users(block.tobytes()), items) for block in blocks])

    def leaning_on(self, word: int) -> tuple[np.ndarray, np.ndarray]:
        items, words, attention = self._every_word
        items, places = np.unique(items[words == word], return_inverse=True)
        return items, np.bincount(places, attention[words == word], len(items))

    @cached_property
    @scoring()
    def _every_word(self) -> tuple[np.ndarray, ...]:
        attended, _ = self.model.attend_to_words(self.model.catalogue.words)
        return tuple(map(to_numpy, (attended.rows, attended.columns, attended.weights)))


def _merged(ids: np.ndarray, kept: Tensor, terms: Terms, pieces: Pieces) -> tuple[np.ndarray, list[Tensor]]:
    """The pieces that are kept, each once, with their whole terms, their likeness terms and their a."""
    ids = ids[to_numpy(kept)]
    sums = [one[kept] for one in (terms.total, terms.alike, pieces.alike.weights[:, None])]
    if len(np.unique(ids)) == len(ids):
        return ids, sums
    ids, places = merging(ids)
    return ids, [send(places, one) @ one for one in sums]


def _attended(kind: Kind, ids: np.ndarray, sums: list[Tensor], total: Tensor, part: Tensor) -> list[Evidence]:
    """For each candidate, the pieces of one kind."""
    whole, alike, offset = (one.log() for one in sums)
    logit = torch.stack([alike - offset, whole - alike, offset.expand_as(whole)])
    logit = logit.masked_fill(~logit.isfinite().all(0), torch.nan)  # a piece that has no say
    attention = sums[0] / torch.where(total > 0, total, 1)
    columns = (to_numpy(one.movedim(-1, 0)) for one in (attention, attention * part, logit))
    return [
        Evidence(kind, ids, weights, shares, logit=dict(zip(kind.logit_terms, named, strict=True)))
        for weights, shares, named in zip(*columns, strict=True)
    ]


def _evened(kept: Tensor, terms: Tensor) -> Tensor:
    """The total under uniform attention.

    The log of a total is the attention's mean of the logits plus its entropy, so this is their plain mean plus log n.
    """
    count = kept @ (terms > 0).to(terms)
    return count * (kept @ terms.log().nan_to_num(neginf=0) / count.clamp(min=1)).exp()


def _rows(bags: Bags) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    cuts = to_numpy(bags.offsets)[1:-1]
    return zip(np.split(to_numpy(bags.columns), cuts), np.split(to_numpy(bags.weights), cuts), strict=True)
