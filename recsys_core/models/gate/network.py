"""GATE's network, in the paper's order. It reconstructs an item's column of users."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from recsys_core.models.base.words import Pretrained, WordEmbeddings
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.negatives import squared_chances

Codes = Float[Tensor, "item width"]
Hidden = Float[Tensor, "item outer_width"]


class Batch(NamedTuple):
    ratings: Bags  # r: the batch's items and then their neighbours, with each hidden user at 0
    texts: Bags
    neighbors: Bags  # the batch's items x the rows of `ratings`
    confidence: Float[Tensor, " event"]  # C, for the entries of `ratings` that are the batch's own
    users: Int[Tensor, " user"]  # everyone, or a sample that stands for them
    taken: Bags  # the batch's items x those users


class GateNetwork(WordEmbeddings):
    neighbors: Int[Tensor, "item slot"]  # -1 for none

    def __init__(
        self,
        config: GateConfig,
        n_users: int,
        n_items: int,
        n_words: int,
        n_events: int,
        slots: int,
        pretrained: Pretrained | None,
    ) -> None:
        super().__init__()
        self.config = config
        h = config.width
        outer = config.outer_width
        self.reads_words = n_words > 0
        self.has_neighbors = config.neighbors != "off"
        self.users_in = nn.Parameter(torch.randn(n_users, outer) * 0.05)  # W1
        self.users_in_bias = nn.Parameter(torch.zeros(outer))
        self.ratings_code = nn.Linear(outer, h)  # W2
        if self.reads_words:
            self.lay_out_words(n_words, h, 0.1, pretrained)
            if config.pooling == "attention":
                self.word_key = nn.Linear(h, h)  # Wa2
                self.aspects = nn.Linear(h, config.d_a, bias=False)  # Wa1
                self.aspect_mix = nn.Parameter(torch.full((config.d_a,), 1 / config.d_a))  # w_t
            self.fuse = nn.Linear(2 * h, h)  # Wg1 beside Wg2, or the projection after concatenating
        if self.has_neighbors:
            self.neighbor_match = nn.Linear(h, h, bias=False)  # Wn
        self.register_buffer("neighbors", torch.full((n_items, slots * self.has_neighbors), -1))
        self.expand = nn.Linear(h, outer)  # W3
        if not config.tied:
            self.users_out = nn.Parameter(torch.randn(n_users, outer) * 0.05)  # W4
        density = (n_events + 1) / (n_users * n_items + 2)
        self.user_bias = nn.Parameter(torch.full((n_users,), min(math.log(density * config.rho), 0.0)))

    @property
    def tastes(self) -> Float[Tensor, "user outer_width"]:  # W4
        return self.users_in if self.config.tied else self.users_out

    def encode_ratings(self, ratings: Bags) -> Codes:  # z_r
        return torch.tanh(self.ratings_code(torch.tanh(ratings @ self.users_in + self.users_in_bias)))

    def attend_to_words(self, texts: Bags) -> Float[Tensor, "entry aspect"]:
        """A: an entry is a distinct word of a text, and covers all of that word's occurrences."""
        return self._attend(*self.embed_words(texts))

    def _attend(self, words: Float[Tensor, "word width"], texts: Bags) -> Float[Tensor, "entry aspect"]:
        if self.config.pooling == "mean" or not len(words):
            raised = words.new_ones(len(words), self.config.d_a if self.config.pooling == "attention" else 1)
        else:
            # A word's logit does not depend on its text, so each word is scored once.
            logits = self.aspects(torch.tanh(self.word_key(words)))
            raised = (logits - logits.detach().amax(0)).clamp(min=-60).exp()
        totals = (texts @ raised).index_select(0, texts.rows)
        return raised.index_select(0, texts.columns) * texts.weights[:, None] / totals

    def fuse_text(self, from_ratings: Codes, texts: Bags) -> tuple[Codes, Codes | None]:
        """z_g and the gate G, from z_r and the items' word counts."""
        if not self.reads_words:
            return from_ratings, None
        words, texts = self.embed_words(texts)
        attention = self._attend(words, texts)
        weights = attention[:, 0] if self.config.pooling == "mean" else attention @ self.aspect_mix
        from_text = torch.tanh(texts.weighted(weights) @ words)  # z_c
        fused = self.fuse(torch.cat([from_ratings, from_text], -1))
        if self.config.fusion == "concat":
            return torch.tanh(fused), None
        gate = torch.sigmoid(fused)
        return gate * from_ratings + (1 - gate) * from_text, gate

    def decode(
        self, own: Codes, codes: Float[Tensor, "row width"], neighbors: Bags
    ) -> tuple[list[Hidden], Float[Tensor, " entry"] | None]:
        """What W4 multiplies, by part, and the attention. The columns of `neighbors` are rows of `codes`."""
        hidden = [torch.tanh(self.expand(own))]
        if not self.has_neighbors:
            return hidden, None
        queries = self.neighbor_match(own).index_select(0, neighbors.rows)
        attention = neighbors.softmax((queries * codes.index_select(0, neighbors.columns)).sum(-1))
        neighborhood = neighbors.weighted(attention) @ codes  # z_n
        return [*hidden, torch.tanh(self.expand(neighborhood))], attention

    def forward(self, batch: Batch) -> Float[Tensor, ""]:
        """The weighted squared error of the batch's columns, summed."""
        codes, _ = self.fuse_text(self.encode_ratings(batch.ratings), batch.texts)
        parts, _ = self.decode(codes[: len(batch.neighbors)], codes, batch.neighbors)
        hidden = sum(parts[1:], parts[0])
        true = batch.ratings.first(len(batch.neighbors), len(batch.confidence))
        positive = (hidden.index_select(0, true.rows) * self.tastes.index_select(0, true.columns)).sum(-1)
        positive = positive + self.user_bias.index_select(0, true.columns)
        tastes = self.tastes.index_select(0, batch.users)
        bias = self.user_bias.index_select(0, batch.users)
        errors = squared_chances(hidden, tastes, bias, batch.taken)
        stands_for = len(self.tastes) / len(batch.users)
        return (batch.confidence * torch.sigmoid(-positive) ** 2).sum() + errors * stands_for
