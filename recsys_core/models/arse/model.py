"""ARSE as Heed's contract asks for it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.arse import about
from recsys_core.models.arse.about import BIAS, BORROWED, DYNAMIC, FRIEND, HISTORY, LATEST, OWN
from recsys_core.models.arse.batches import ArseBatches
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import fit_places
from recsys_core.models.arse.network import ArseNetwork
from recsys_core.models.arse.scorer import ArseScorer
from recsys_core.models.base.contract import NeuralModel, Vocabularies, present
from recsys_core.models.base.evidence import Kind, Probe
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.transfer import on_host, send, ship


class Arse(NeuralModel[ArseConfig], ArseNetwork):
    name = "arse"
    title = "ARSE"
    config_type = ArseConfig
    summary = about.SUMMARY
    lesson = about.LESSON
    stages = about.STAGES
    meanings, causes = about.MEANINGS, about.CAUSES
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
        # A first batch builds tables, which would distort the first epoch's time.
        self.batches.batch(self.batches.pairs[:1], np.random.default_rng(0), on_host(self.places))

    @property
    def steps(self) -> int:
        return 1 if self.config.through_time else -(-len(self.batches.pairs) // self.config.batch_size)

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        batches = self.batches
        whole = self.config.through_time
        users = len(self.places)
        like = on_host(self.places)
        if self.dynamic:
            pools = (batches.trained_pools[t * users : (t + 1) * users] for t in range(1, self.config.slices))
            friends, *inputs = ship(tuple(Bags.of(one, like) for one in (batches.follows, *pools)), self.device)
            with torch.set_grad_enabled(whole):
                stored = self.unroll(inputs, friends)
        for pairs in np.array_split(batches.pairs if whole else rng.permutation(batches.pairs), self.steps):
            batch = batches.batch(pairs, rng, like)
            if not self.dynamic:
                yield self(ship(batch, self.device), None)
            elif whole:
                batch, rows = ship((batch, send(pairs, like)), self.device)
                yield self(batch, stored.hidden.flatten(0, 1).index_select(0, rows))
            else:
                before = Bags.of(batches.trained_pools[pairs], like), batches.circle_before(pairs, like)
                batch, before = ship((batch, before), self.device)
                yield self(batch, self.step_from(stored, *before))

    def scorer(self, history: Histories) -> ArseScorer:
        return ArseScorer(self, history, network=self, batches=self.batches)
