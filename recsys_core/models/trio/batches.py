"""A dataset as Trio reads it: the catalogue, and training batches, which are made on the device."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.data.features import encode_features
from recsys_core.data.text import Vocabulary
from recsys_core.models.base.contract import NeuralModel
from recsys_core.models.ops.bags import Bags, places_of, runs_of, with_spare_row
from recsys_core.models.ops.devices import send, to_numpy
from recsys_core.models.ops.negatives import NEVER
from recsys_core.models.trio.config import TrioConfig
from recsys_core.models.trio.counts import count
from recsys_core.models.trio.network import Batch, Catalogue, Counts, TrioNetwork
from recsys_core.models.trio.timeline import Timeline

_HELD = 0.25  # of a user's events, which are predicted from the rest where there is no order
_PERIODS_AHEAD = 2
_RUN = 32  # consecutive requests of a user that go in one batch, where they share their past items


class TrioWithItems(NeuralModel[TrioConfig], TrioNetwork):
    vocabulary: Vocabulary

    @cached_property
    def catalogue(self) -> Catalogue:
        """The stored items, and then a new one that has nothing."""
        data = self.data
        attributes = encode_features(
            data.attributes, self.vocabularies["attributes"], np.flatnonzero(data.train.popularity)
        )
        numbers = self.tensor(np.arange(data.n_items + 1))
        return Catalogue(numbers, self.words_of(self.vocabulary.texts), self.bags(with_spare_row(attributes)))

    def words_of(self, texts: Sequence[str]) -> Bags:
        read = [self.vocabulary.read(text if self.reads_words else "") for text in texts]
        lengths = np.array([len(one) for one in read], dtype=np.int64)
        words = np.concatenate([np.empty(0, np.int64), *read])
        return Bags.of_lengths(self.tensor(lengths), self.tensor(words), self.tensor(np.ones(len(words))))


class TrioBatches:
    """A request is a cut in a user's events: those before it are the past, and the first few after it the targets."""

    def __init__(self, config: TrioConfig, data: Dataset, catalogue: Catalogue, like: Tensor) -> None:
        self.config = config
        self.data = data
        self.catalogue = catalogue
        self.like = like
        self.train = train = data.train.every
        self.timeline = Timeline(config, data, train, like)
        self.cuts, self.targets, self.now = self._requests()
        self.users = train.users[self.cuts]
        self.fold_of = np.random.default_rng(0).permutation(data.n_users) % config.folds
        self.loads = np.ones_like(self.targets) if config.predict == "next" else self.targets
        totals = np.bincount(self.fold_of[self.users], self.loads, config.folds)
        self.steps_by_fold = np.ceil(totals / config.batch_size).astype(int)
        self.event_shares = send(train.popularity / len(train.items), like)
        # An item with no events is no negative, or Trio would learn that nobody likes new items.
        odds = np.sqrt(train.popularity + 1) * (train.popularity > 0)
        self.odds = send(odds / odds.sum(), like)  # of being drawn as a negative

    def _requests(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each one's cut, its number of targets and its moment."""
        train = self.train
        timeline = self.timeline
        moments = to_numpy(timeline.moments)
        numbers = np.arange(len(train.items))
        first, end = train.starts[train.users], train.starts[train.users + 1]
        if self.config.predict == "next":
            cuts = numbers[numbers > first]
            return cuts, (end[cuts] - cuts).clip(max=2), moments[cuts - 1] + 1
        if self.config.predict == "any":
            cuts = numbers[(numbers > first) & (numbers == end - np.ceil(_HELD * (end - first)))]
            return cuts, end[cuts] - cuts, np.full(len(cuts), timeline.end)
        periods = to_numpy(timeline.period_of(timeline.moments))
        slots = periods // _PERIODS_AHEAD
        within_one = slots[first] == slots[end - 1]  # such a user is cut in half, or they would teach nothing
        starts = (numbers == first) | (np.diff(slots, prepend=0) != 0) | (within_one & (numbers == (first + end) // 2))
        cuts = numbers[starts]
        targets = np.diff(numbers[starts], append=len(numbers))
        cuts, targets = cuts[cuts > first[cuts]], targets[cuts > first[cuts]]
        return cuts, targets, np.append(0, to_numpy(timeline.period_ends))[periods[cuts]]

    @cached_property
    def counts(self) -> list[Counts]:
        """For each fold, from the other users. With its own, every target would be counted beside its past."""
        tables = (count(self.config, self.data, self.fold_of != fold) for fold in range(self.config.folds))
        return [
            Counts(near.to(self.like.device), pairs.to(self.like.device), popular.to(self.like))
            for near, pairs, popular in tables
        ]

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        train = self.train
        order = None
        if self.config.predict == "any":
            order = send(np.lexsort((rng.random(len(train.items)), train.users)), self.like)
        runs = np.cumsum(
            (np.diff(self.users, prepend=-1) != 0) | (np.arange(len(self.users)) % _RUN == rng.permutation(_RUN)[0])
        )
        shuffled = np.argsort(rng.permutation(runs[-1] + 1)[runs], kind="stable")
        plan = []
        for fold, steps in enumerate(self.steps_by_fold):
            own = shuffled[self.fold_of[self.users[shuffled]] == fold]
            before = np.cumsum(self.loads[own]) - self.loads[own]
            step_of = before * steps // max(self.loads[own].sum(), 1)
            plan += [(fold, rows) for rows in np.split(own, 1 + np.flatnonzero(np.diff(step_of))) if len(rows)]
        table = np.stack([self.users, self.cuts, self.targets, self.now])
        for fold, rows in (plan[number] for number in rng.permutation(len(plan))):
            yield self._batch(send(table[:, rows], self.like), self.counts[fold], order)

    def _batch(self, planned: Tensor, counts: Counts, order: Tensor | None) -> Batch:
        users, cuts, sizes, now = planned
        config = self.config
        events = self.timeline.events
        requests = self.timeline.requests(users, cuts, now, order)
        ahead = runs_of(cuts, sizes)
        chosen = ahead if order is None else order[ahead]
        targets = Bags.of_lengths(sizes, events.columns[chosen], events.weights[chosen])
        if config.predict == "next":
            weights = 0.5 ** (ahead - cuts[targets.rows]).to(self.like)
        else:
            weights = sizes[targets.rows].to(self.like).rsqrt()

        candidates, offsets = self._candidates(targets.columns.unique())
        place = places_of(candidates, len(self.odds))
        # What the user had taken by the last target is no negative, unless it could be taken again.
        # The spare column takes the items that are not here.
        seen = events.spans(events.offsets[users], cuts + sizes - events.offsets[users])
        seen = targets if self.train.again else seen
        offsets = torch.cat([offsets, offsets[:1]]).repeat(len(users), 1)
        offsets[seen.rows, place[seen.columns]] = NEVER

        needed, places = torch.cat([requests.items, candidates]).unique(return_inverse=True)
        past, offered = places.split([len(requests.items), len(candidates)])
        # Some items pass for new items: they lose their number, and with it their id, counts and popularity.
        catalogue = self.catalogue.take(needed)
        catalogue.numbers.masked_fill_(torch.rand_like(self.odds[needed]) < config.cold_dropout, self.data.n_items)
        return Batch(
            requests,
            catalogue,
            past,
            offered,
            candidates[:, None],
            counts,
            self.timeline.trends,
            Bags(targets.rows, place[targets.columns], targets.weights * weights, targets.offsets),
            offsets[:, :-1],
        )

    def _candidates(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The batch's targets and some drawn items, with minus the log of each one's chance of being among them."""
        count = self.config.negatives
        if count >= len(self.odds):
            candidates = self.odds.nonzero()[:, 0]
            return candidates, torch.zeros_like(self.odds[candidates])
        candidates = torch.cat([targets, torch.multinomial(self.odds, count, replacement=True)]).unique()
        expected = count * self.odds[candidates] + len(targets) * self.event_shares[candidates]
        return candidates, -(-torch.expm1(-expected)).log()
