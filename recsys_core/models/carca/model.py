"""CARCA as Heed's contract asks for it."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import DATE_FEATURES, choose_features, feature_labels
from recsys_core.data.text import WORDS
from recsys_core.errors import HeedError
from recsys_core.models.base.contract import NeuralModel, Vocabularies, present
from recsys_core.models.base.evidence import Kind
from recsys_core.models.base.words import WIDTH, Pretrained, word_vocabularies
from recsys_core.models.carca import about
from recsys_core.models.carca.batches import DATE_PARTS, CarcaBatches
from recsys_core.models.carca.config import CarcaConfig
from recsys_core.models.carca.network import CarcaNetwork
from recsys_core.models.carca.scorer import CarcaScorer


class Carca(NeuralModel[CarcaConfig], CarcaNetwork):
    name = "carca"
    title = "CARCA"
    config_type = CarcaConfig
    summary = about.SUMMARY
    lesson = about.LESSON
    stages = about.STAGES
    causes = about.CAUSES
    kinds: tuple[Kind, ...] = (about.HISTORY, about.ATTRIBUTE, about.DATE_PART)
    repeats = True

    def __init__(self, config: CarcaConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        pretrained = Pretrained.of(config, vocabularies)
        batches = CarcaBatches(config, data, vocabularies, pretrained)
        n_attributes = len(vocabularies["attributes"]) + (WIDTH if pretrained else len(vocabularies[WORDS]))
        n_context = len(vocabularies["context"]) + DATE_FEATURES * batches.dated
        super().__init__(config, data, vocabularies, config, data.n_items, n_attributes, n_context)
        self.batches = batches
        self.pretrained = pretrained
        cross = config.scorer == "cross"
        features = (kind for kind in (about.ATTRIBUTE, about.DATE_PART) if vocabularies.get(kind.labels))
        self.kinds = (about.HISTORY.but(attention=cross), *features)
        self.additions = ("add_items", "date") if batches.dated else ("add_items",)
        self.parts = present({about.PAST: True, about.BIAS: cross and config.loss == "bce"})
        self.share_parts = present({about.PAST: cross})

    @classmethod
    def choose_vocabularies(cls, config: CarcaConfig, data: Dataset) -> Vocabularies:
        trained = np.flatnonzero(data.train.popularity)
        attributes = choose_features(data.attributes.iloc[trained]) if config.attributes else []
        words = word_vocabularies(config, data, config.text_words)
        return words | {
            about.ATTRIBUTE.labels: feature_labels(attributes) + (["text"] if words[WORDS] else []),
            about.DATE_PART.labels: list(DATE_PARTS) if config.context and data.has_times else [],
            "attributes": attributes,
            "context": choose_features(data.context.iloc[data.train.rows]) if config.context else [],
        }

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        missing = {
            "The items have no attributes or text, so CARCA trains on their ids alone.": data.attributes.shape[1] == 0
            and not any(data.texts),
            "There are no timestamps, so CARCA trains without dates.": not data.has_times,
        }
        return [note for note, applies in missing.items() if applies]

    @classmethod
    def check(cls, config: CarcaConfig, data: Dataset) -> None:
        if data.train.lengths.max() < 2:
            raise HeedError("CARCA learns what follows what, and no user has two training events. Add more data.")

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        return map(self, self.batches.epoch(rng, self.ids.detach()))

    def scorer(self, history: Histories) -> CarcaScorer:
        return CarcaScorer(self, history, network=self, batches=self.batches)
