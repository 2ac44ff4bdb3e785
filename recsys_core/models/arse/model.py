"""ARSE as Heed's contract asks for it."""

from collections.abc import Iterator
from itertools import starmap

import numpy as np
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.arse import about
from recsys_core.models.arse.about import BIAS, BORROWED, DYNAMIC, FRIEND, HISTORY, LATEST, OWN
from recsys_core.models.arse.batches import ArseBatches, fit_places
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.network import ArseNetwork
from recsys_core.models.arse.scorer import ArseScorer
from recsys_core.models.base.contract import NeuralModel, Vocabularies, present
from recsys_core.models.base.evidence import Kind, Probe


class Arse(NeuralModel[ArseConfig], ArseNetwork):
    name = "arse"
    title = "ARSE"
    config_type = ArseConfig
    summary = about.SUMMARY
    lesson = about.LESSON
    stages = about.STAGES
    meanings = about.MEANINGS
    causes = about.CAUSES
    kinds: tuple[Kind, ...] = (FRIEND, HISTORY)

    def __init__(self, config: ArseConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        social = config.social != "off" and len(data.social) > 0
        super().__init__(config, data, vocabularies, config, data.n_users, data.n_items, social)
        self.batches = ArseBatches(config, data)
        borrows = self.static and social
        self.parts = present(
            {OWN: self.static, BORROWED: borrows, DYNAMIC: self.dynamic, BIAS: config.item_bias != "off"}
        )
        self.share_parts = present({BORROWED: borrows})
        self.kinds = present({FRIEND.but(attention=config.social == "attention"): social, HISTORY: self.dynamic})
        self.additions = ("add_items", "add_friends") if self.social else ("add_items",)

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        return [] if len(data.social) else ["There is no social table, so ARSE trains without friends."]

    @property
    def probes(self) -> tuple[Probe, ...]:
        """Each of the two attentions is checked against its own part of the score."""
        static = Probe("friend", FRIEND.but(logits=("static_attention.out.",)), BORROWED)
        name = "friend_dynamic" if self.static else "friend"
        dynamic = Probe(name, FRIEND.but(logits=("dynamic_attention.out.",)), DYNAMIC, LATEST)
        own = present({static: self.social and self.static, dynamic: self.social and self.dynamic})
        return (*own, *(probe for probe in super().probes if probe.name != FRIEND.name))

    def prepare(self) -> None:
        if self.attends:
            self.places.copy_(fit_places(self.batches.follows, self.places, self.config.graph_steps))

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        return starmap(self, self.batches.epoch(self, rng))

    def scorer(self, history: Histories) -> ArseScorer:
        return ArseScorer(self, history, network=self, batches=self.batches)
