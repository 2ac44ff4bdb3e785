"""From a dataset to CARCA's tensors. Each table is built when it is first needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.data.features import encode_dates, encode_features, encode_texts, unit_rows
from recsys_core.data.text import Vocabulary
from recsys_core.models.base.contract import Vocabularies
from recsys_core.models.base.words import Pretrained
from recsys_core.models.carca.config import CarcaConfig
from recsys_core.models.carca.network import Batch
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.devices import send, to_numpy
from recsys_core.models.ops.negatives import NegativeSampler

_WORDS_READ = 300
# The columns of `encode_dates` that tell each. The month, the week and the day of the year all tell the first.
DATE_PARTS = {"time of year": [1, 4, 5, 6, 9, 10], "year": [0], "day of the month": [2, 7], "day of the week": [3, 8]}


@dataclass
class CarcaBatches:
    config: CarcaConfig
    data: Dataset
    vocabularies: Vocabularies
    pretrained: Pretrained | None

    @cached_property
    def attributes(self) -> sparse.csr_array:
        """Items x features: their columns, then their texts, as TF-IDF or as the mean vector that it weighs."""
        data = self.data
        names = self.vocabularies
        trained = np.flatnonzero(self.data.train.popularity)
        vocabulary = Vocabulary(names, data, _WORDS_READ)
        words = encode_texts(list(data.items["text"]) if vocabulary.plain else data.texts, vocabulary, trained)
        if self.pretrained:
            words = unit_rows(sparse.csr_array(words @ to_numpy(self.pretrained.vectors.float())))
        return sparse.hstack([encode_features(data.attributes, names["attributes"], trained), words], format="csr")

    @cached_property
    def _learned(self) -> sparse.csr_array:
        """The attributes that training may read."""
        learned = self.attributes.copy()
        learned.data *= np.repeat(~self.data.described_late, np.diff(learned.indptr))
        learned.eliminate_zeros()
        return learned

    @cached_property
    def columns(self) -> sparse.csr_array:
        return encode_features(self.data.context, self.vocabularies["context"], self.data.train.every.rows)

    @property
    def dated(self) -> bool:
        return self.config.context and self.data.has_times

    @cached_property
    def times(self) -> np.ndarray:
        return self.data.events["timestamp"].to_numpy()

    @cached_property
    def _span(self) -> tuple[np.datetime64, np.datetime64]:
        return self.times[self.data.train.every.rows].min(), self.times[self.data.train.every.rows].max()

    @cached_property
    def _dates(self) -> np.ndarray:
        return encode_dates(self.times, *self._span)

    def context(self, rows: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """... x feature, for rows of the events. `times` stands in for their own."""
        features = [self.columns[rows.ravel()].toarray() if self.columns.shape[1] else np.empty((rows.size, 0))]
        if self.dated:
            features.append(self._dates[rows.ravel()] if times is None else encode_dates(times.ravel(), *self._span))
        return np.hstack(features).reshape(*rows.shape, -1)

    def _plan(self, rng: np.random.Generator) -> list[np.ndarray]:
        """For each batch, its windows' first events and their numbers of targets.

        Every history is cut from its end into windows. Those of like length go together, so little is padding.
        """
        train = self.data.train.every
        size = self.config.max_history
        from_end = train.starts[train.users + 1] - 1 - np.arange(len(train.items))
        ends = np.flatnonzero(from_end % size == 0)
        lengths = np.minimum(ends - train.starts[train.users[ends]], size)
        windows = np.stack([ends - lengths, lengths])[:, lengths > 0]
        windows = windows[:, rng.permutation(windows.shape[1])]
        windows = windows[:, np.argsort(windows[1], kind="stable")]
        steps = (windows[1].cumsum() - 1) // self.config.batch_size
        batches = np.split(windows, 1 + np.flatnonzero(np.diff(steps)), axis=1)
        return [batches[number] for number in rng.permutation(len(batches))]

    def epoch(self, rng: np.random.Generator, like: Tensor) -> Iterator[Batch]:
        train = self.data.train.every
        sampler = NegativeSampler(train, self.config.negatives, like)
        attributes = Bags.of(self._learned, like)
        columns = Bags.of(self.columns[train.rows], like)
        dates = send(self._dates[train.rows] if self.dated else np.empty((len(train.rows), 0)), like)
        users, all_items, all_weights = (send(column, like) for column in (train.users, train.items, train.weights))
        for windows in self._plan(rng):
            firsts, lengths = send(windows, like)
            steps = torch.arange(windows[1].max() + 1, device=like.device)
            events = firsts[:, None] + steps.minimum(lengths[:, None])
            weights = all_weights[events[:, 1:]] * (steps[1:] <= lengths[:, None])
            drawn, ruled_out = sampler.draw(users[firsts], rng)
            items, places = torch.cat([drawn, all_items[events].flatten()]).unique(return_inverse=True)
            negatives, taken = places.split([len(drawn), events.numel()])
            if self.config.loss == "bce":
                picked = send(rng.integers(len(drawn), size=weights.shape), like)
                negatives = negatives[picked]
                ruled_out = ruled_out.gather(1, picked)
            own_columns = columns.take(events.flatten()).dense(self.columns.shape[1])
            context = torch.cat([own_columns.unflatten(0, events.shape), dates[events]], -1)
            yield Batch(items, attributes.take(items), taken.view_as(events), context, weights, negatives, ruled_out)
