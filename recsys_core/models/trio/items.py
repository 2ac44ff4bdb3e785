"""A dataset's items as Trio's network reads them, for training and for scoring."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from recsys_core.data.features import encode_features
from recsys_core.data.text import Vocabulary
from recsys_core.models.base.contract import NeuralModel
from recsys_core.models.ops.bags import Bags, with_spare_row
from recsys_core.models.trio.config import TrioConfig
from recsys_core.models.trio.network import Catalogue, TrioNetwork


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
