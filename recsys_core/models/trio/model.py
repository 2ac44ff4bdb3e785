"""Trio as Heed's contract asks for it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import choose_features, feature_labels
from recsys_core.data.limits import check_numbers
from recsys_core.data.text import Vocabulary
from recsys_core.errors import HeedError
from recsys_core.models.base.contract import Vocabularies, present
from recsys_core.models.base.edits import Addition
from recsys_core.models.base.evidence import WORDS, Kind
from recsys_core.models.base.words import Pretrained, word_vocabularies
from recsys_core.models.ops.devices import to_numpy
from recsys_core.models.trio import about
from recsys_core.models.trio.about import ATTRIBUTE, EVIDENCE, FRIEND, HISTORY, NEIGHBOR, NEW, POPULARITY, TREND, WORD
from recsys_core.models.trio.batches import TrioBatches, TrioWithItems
from recsys_core.models.trio.config import TrioConfig
from recsys_core.models.trio.counts import count
from recsys_core.models.trio.scorer import TrioScorer
from recsys_core.models.trio.timeline import is_dated

_TABLES = ("ids", "words", "attributes")
_CODE_LAYERS = ("turn", "gate.", "from_pretrained")


class Trio(TrioWithItems):
    name = "trio"
    title = "Trio"
    config_type = TrioConfig
    summary = about.SUMMARY
    lesson = about.LESSON
    stages = about.STAGES
    meanings = about.MEANINGS
    causes = about.CAUSES
    kinds: tuple[Kind, ...] = (HISTORY, FRIEND, WORD, ATTRIBUTE)
    item_kinds = (NEIGHBOR,)
    share_parts = (EVIDENCE,)

    repeats = True

    def __init__(self, config: TrioConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        social = config.friends and len(data.social) > 0
        dated = is_dated(config, data)
        sizes = data.n_items, len(vocabularies[WORDS]), len(vocabularies["attributes"])
        switches = social, config.trending and dated, data.keeps_repeats
        super().__init__(config, data, vocabularies, config, *sizes, Pretrained.of(config, vocabularies), *switches)
        self.vocabulary = Vocabulary(vocabularies, data, config.max_words)
        words = WORD.but(attention=config.pooling == "attention")
        self.kinds = present({HISTORY: True, FRIEND: social, words: self.reads_words, ATTRIBUTE: self.has_attributes})
        any_new = not data.train.popularity.all()
        self.parts = present({EVIDENCE: True, POPULARITY: True, TREND: self.trending, NEW: any_new})
        additions: dict[Addition, bool] = {
            "add_items": True,
            "add_friends": social,
            "texts": self.reads_words,
            "date": dated and (social or self.trending),
        }
        self.additions = present(additions)
        self.takes_new_items = (self.reads_words or self.has_attributes) and config.cold_dropout > 0

    @classmethod
    def choose_vocabularies(cls, config: TrioConfig, data: Dataset) -> Vocabularies:
        trained = np.flatnonzero(data.train.popularity * config.likeness)
        words = word_vocabularies(config, data, config.vocabulary * config.likeness)
        attributes = choose_features(data.attributes.iloc[trained]) if config.attributes and config.likeness else []
        return words | {"attributes": attributes, ATTRIBUTE.labels: feature_labels(attributes)}

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        missing = {
            "No item has a text or a title, so Trio trains without words.": not any(data.texts),
            "There is no social table, so Trio trains without friends.": not len(data.social),
        }
        return list(present(missing))

    @classmethod
    def check(cls, config: TrioConfig, data: Dataset) -> None:
        if data.train.lengths.max() < 2:
            raise HeedError("Trio learns one item from another, and no user has two training events. Add more data.")

    def check_weights(self) -> None:
        super().check_weights()
        check_numbers(to_numpy(self.neighbors), 0, self.data.n_items + 1)

    @cached_property
    def batches(self) -> TrioBatches:
        data = self.data
        rows = np.where(data.described_late, data.n_items, np.arange(data.n_items))
        catalogue = self.catalogue.take(self.tensor(rows))._replace(numbers=self.catalogue.numbers[:-1])
        return TrioBatches(self.config, data, catalogue, self.gain.detach())

    def prepare(self) -> None:
        for stored, table in zip(
            self.counts, count(self.config, self.data, np.ones(self.data.n_users, bool)), strict=True
        ):
            stored.copy_(table)
        self.lifts.fill_(self.config.new_lift)
        self.lifts[-1].clamp_(min=0)  # that nobody took the catalogue's own says nothing against a later item

    def take_over(self, earlier: Self) -> None:
        super().take_over(earlier)
        spare = earlier.data.n_items
        self.neighbors[self.neighbors == spare] = self.data.n_items
        self.lifts[spare:] = earlier.lifts[spare]
        if self.again:
            self.again_logits[spare:] = earlier.again_logits[spare]

    def optimizer(self) -> torch.optim.Optimizer:
        """The few weights outside the codes cannot overfit, and would lose their meaning if they decayed."""
        config = self.config
        named = dict(self.named_parameters())
        tables = [named.pop(name) for name in list(named) if name in _TABLES]
        layers = [named.pop(name) for name in list(named) if name.startswith(_CODE_LAYERS)]
        groups: list[dict[str, Any]] = [
            {"params": tables},
            {"params": layers, "lr": 0.3 * config.learning_rate},
            {"params": list(named.values()), "weight_decay": 0.0},
        ]
        return self.adam([group for group in groups if group["params"]])

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        with torch.no_grad():  # a batch's friends have taken most of the catalogue, which is too much for each step
            every_code = self.encode(self.catalogue).codes
        return (self(batch, every_code) for batch in self.batches.epoch(rng))

    def scorer(self, history: Histories) -> TrioScorer:
        return TrioScorer(self, history)
