"""CARCA's network: embed items with their attributes and context, encode the history, attend from candidates."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.models.carca.attention import At, Block, CrossAttention, Items, Positions, Queries, Weights
from recsys_core.models.carca.config import CarcaConfig
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.negatives import log_loss, log_total, softmax_loss


class Batch(NamedTuple):
    """Runs of events, in which each position predicts the next."""

    items: Int[Tensor, " item"]  # all that it needs; `events` and `negatives` are places in them
    attributes: Bags
    events: Int[Tensor, "batch position+1"]
    context: Float[Tensor, "batch position+1 feature"]
    weights: Float[Tensor, "batch position"]  # of each target, with 0 for padding
    negatives: Int[Tensor, " negative"] | Int[Tensor, "batch position"]  # shared by all, or one for each target
    ruled_out: Float[Tensor, "batch negative"] | Float[Tensor, "batch position"]


class CarcaNetwork(nn.Module):
    def __init__(self, config: CarcaConfig, n_items: int, n_attributes: int, n_context: int) -> None:
        super().__init__()
        self.config = config
        d = config.width
        g = config.feature_width
        self.has_attributes = n_attributes > 0
        self.has_context = n_context > 0
        self.ids = nn.Parameter(torch.randn(n_items, d) * 0.05)  # z
        self.from_id = nn.Linear(d, d)  # with from_features, e = Linear([z, q])
        nn.init.eye_(self.from_id.weight)
        nn.init.zeros_(self.from_id.bias)  # a random one would drown the ids, which start small
        if self.has_attributes:
            self.attribute_weights = nn.Parameter(torch.randn(n_attributes, g) * 0.05)
        if self.has_context:
            self.context_weights = nn.Parameter(torch.randn(n_context, g) * 0.005)
        if self.has_attributes or self.has_context:
            self.from_features = nn.Linear(g, d, bias=False)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(d)
        if config.scorer == "cross":
            self.cross = CrossAttention(config)

    def embed_items(self, items: Int[Tensor, " item"], attributes: Bags) -> Items:
        """The part of e that does not depend on the event."""
        embedded = self.from_id(self.ids.index_select(0, items))
        if self.has_attributes:
            embedded = embedded + self.from_features(attributes @ self.attribute_weights)
        return F.normalize(embedded) if self.config.unit_items else embedded

    def embed_context(self, context: Float[Tensor, "batch position feature"]) -> Positions | None:
        """The rest of e."""
        return context @ (self.context_weights @ self.from_features.weight.T) if self.has_context else None

    def encode(self, embedded: Positions) -> tuple[Positions, list[Weights]]:
        """F, and each block's attention."""
        x = F.dropout(embedded, self.config.dropout, self.training)
        attention = []
        for block in self.blocks:
            x, weights = block(x)
            attention.append(weights)
        return self.norm(x), attention

    def score_paired(self, profile: Positions, at: At, targets: Queries) -> Float[Tensor, "batch query"]:
        """Without the bias, for a target of each query's own."""
        if self.config.scorer == "dot":
            return (profile.take_along_dim(at[..., None], 1) * targets).sum(-1)
        return self.cross.paired(profile, at, targets)[1].sum((0, 3))

    def score_shared(
        self, profile: Positions, at: At, items: Items, context: Queries | None
    ) -> Float[Tensor, "batch query item"]:
        """Without the bias, for items that every query is offered."""
        if self.config.scorer == "dot":
            state = profile.take_along_dim(at[..., None], 1)
            return state @ items.T if context is None else state @ items.T + (state * context).sum(-1, keepdim=True)
        if context is not None and self.config.leaky_projections:  # Q is not linear, so go one request at a time
            scores = [self.score_paired(profile[[row]], at[[row]], items + context[[row]]) for row in range(len(at))]
            return torch.stack(scores)
        return self.cross.shared(profile, at, items, context)

    def forward(self, batch: Batch) -> Float[Tensor, ""]:
        """The loss of each next event. The sum is divided by `batch_size`."""
        items = self.embed_items(batch.items, batch.attributes)
        context = self.embed_context(batch.context)
        taken, negatives = F.embedding(batch.events, items), F.embedding(batch.negatives, items)
        past, targets = taken[:, :-1], taken[:, 1:]
        if context is not None:
            past = past + context[:, :-1]
            context = context[:, :-1] if self.config.request_context == "last" else context[:, 1:]
            targets = targets + context
        profile, _ = self.encode(past)
        at = torch.arange(profile.shape[1], device=profile.device)[None]
        positive = self.score_paired(profile, at, targets)
        if self.config.loss == "softmax":
            negative = self.score_shared(profile, at, negatives, context) + batch.ruled_out[:, None]
            stands_for = math.log(len(self.ids) / len(negatives))  # the sample's total estimates the whole catalogue's
            losses = softmax_loss(positive, log_total(negative) + stands_for)
        else:
            negative = self.score_paired(profile, at, negatives if context is None else negatives + context)
            bias = self.cross.out.bias if self.config.scorer == "cross" else 0
            losses = log_loss(positive + bias, F.softplus(negative + batch.ruled_out + bias))
        return (losses * batch.weights).sum() / self.config.batch_size
