"""GATE as Heed's contract asks for it."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.limits import check_numbers
from recsys_core.data.text import Vocabulary
from recsys_core.models.base.contract import NeuralModel, Vocabularies, present
from recsys_core.models.base.evidence import Kind
from recsys_core.models.base.words import Pretrained, word_vocabularies
from recsys_core.models.gate import about
from recsys_core.models.gate.batches import GateBatches, slots_for
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.network import GateNetwork
from recsys_core.models.gate.scorer import GateScorer
from recsys_core.models.ops.devices import to_numpy


class Gate(NeuralModel[GateConfig], GateNetwork):
    name = "gate"
    title = "GATE"
    config_type = GateConfig
    summary = about.SUMMARY
    lesson = about.LESSON
    stages = about.STAGES
    meanings = about.MEANINGS
    causes = about.CAUSES
    kinds: tuple[Kind, ...] = (about.WORD, about.NEIGHBOR, about.HISTORY)

    def __init__(self, config: GateConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        sizes = data.n_users, data.n_items, len(vocabularies["words"]), len(data.train.items), slots_for(config, data)
        super().__init__(config, data, vocabularies, config, *sizes, Pretrained.of(config, vocabularies))
        self.batches = GateBatches(config, data, Vocabulary(vocabularies, data, config.max_words))
        words = about.WORD.but(attention=config.pooling == "attention")
        kinds = {words: self.reads_words, about.NEIGHBOR: self.has_neighbors, about.HISTORY: True}
        parts = {about.OWN: True, about.NEIGHBORHOOD: self.has_neighbors, about.BIAS: True}
        self.kinds = present(kinds)
        self.parts = present(parts)
        self.additions = ("add_items", "texts") if self.reads_words else ("add_items",)
        self.takes_new_items = self.reads_words and config.cold_dropout > 0 and not self.counted

    @classmethod
    def choose_vocabularies(cls, config: GateConfig, data: Dataset) -> Vocabularies:
        size = config.vocabulary if config.fusion != "ratings" else 0
        return word_vocabularies(config, data, size, min_texts=config.min_texts, skip_stop_words=config.skip_stop_words)

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        return [] if any(data.texts) else ["No item has a text or a title, so GATE trains without words."]

    def check_weights(self) -> None:
        super().check_weights()
        check_numbers(to_numpy(self.neighbors), -1, self.data.n_items)

    def prepare(self) -> None:
        if self.has_neighbors:
            self.neighbors.copy_(self.tensor(np.concatenate(list(self.batches.find_neighbors()))))

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        return map(self, self.batches.epoch(self.neighbors, rng, self.user_bias.detach()))

    def scorer(self, history: Histories) -> GateScorer:
        return GateScorer(self, history, network=self, batches=self.batches)
