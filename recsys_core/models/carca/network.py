"""CARCA's network: embed items with their attributes and context, encode the history, attend from candidates.

Sequences are padded on the right, so the causal mask also hides the padding.
"""

import math
from functools import reduce
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.models.carca.config import CarcaConfig
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.devices import room_on
from recsys_core.models.ops.negatives import log_loss, log_total, softmax_loss

_SLOPE = 0.2
_BLOCK_FLOATS = 2**18  # about what the cache holds
Items = Float[Tensor, "item width"]
Positions = Float[Tensor, "batch position width"]
Queries = Float[Tensor, "batch query width"]
At = Int[Tensor, "batch query"]  # the last position that each query sees
Weights = Float[Tensor, "head batch query position"]


class Attention(nn.Module):
    """The projections and the bias by distance that both attentions have."""

    def __init__(self, config: CarcaConfig) -> None:
        super().__init__()
        self.config = config
        d = config.width
        self.query = nn.Linear(d, d)
        self.value = nn.Linear(d, d)
        self.key = nn.Linear(d, d, bias=config.leaky_projections)  # a linear key's bias cancels in the softmax
        if config.order:
            recency = -torch.arange(config.max_history).log1p()
            self.distance = nn.Parameter(recency.repeat(config.heads, 1))

    def heads(self, projected: Float[Tensor, "... width"]) -> Float[Tensor, "head ... head_width"]:
        return projected.unflatten(-1, (self.config.heads, -1)).movedim(-2, 0)

    def project(self, layer: nn.Linear, x: Float[Tensor, "... width"]) -> Float[Tensor, "head ... head_width"]:
        return self.heads(F.leaky_relu(layer(x), _SLOPE) if self.config.leaky_projections else layer(x))

    def keys(self, x: Positions) -> Float[Tensor, "head batch position head_width"]:
        return self.project(self.key, x) * (self.config.width / self.config.heads) ** -0.5

    def bias(self, at: At, length: int) -> Weights:
        gap = at[..., None] - torch.arange(length, device=at.device)
        if self.config.order:
            bias = self.distance.index_select(1, gap.clamp(min=0).flatten()).unflatten(1, gap.shape)
        else:
            bias = self.key.weight.new_zeros(1, *gap.shape)
        return bias.masked_fill(gap < 0, -torch.inf)


class Block(Attention):
    """Self-attention, then a two-layer feed-forward."""

    def __init__(self, config: CarcaConfig) -> None:
        super().__init__(config)
        d = config.width
        self.attention_norm = nn.LayerNorm(d)
        self.feed_norm = nn.LayerNorm(d)
        self.feed_in = nn.Linear(d, d)
        self.feed_out = nn.Linear(d, d)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Positions) -> tuple[Positions, Weights | None]:
        normed = self.attention_norm(x)
        positions = torch.arange(x.shape[1], device=x.device)[None]
        read = normed if self.config.normed_keys else x
        on_weights = self.config.dropout_on == "weights"
        queries = self.project(self.query, normed)
        keys = self.keys(read)
        values = self.project(self.value, read)
        bias = self.bias(positions, x.shape[1])
        weights = None
        if self.training:  # one fused kernel on a GPU
            # The batch goes first, as the kernel caps its second axis at 65,535.
            q, k, v, mask = (one.transpose(0, 1) for one in (queries, keys, values, bias))
            dropout = self.config.dropout if on_weights else 0.0
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout, scale=1).transpose(0, 1)
        else:
            weights = (queries @ keys.mT + bias).softmax(-1)
            mixed = weights @ values
        mixed = mixed.movedim(0, -2).flatten(-2)
        mixed = mixed if on_weights else self.dropout(mixed)
        x = self.feed_norm(normed * mixed if self.config.residual == "multiply" else normed + mixed)
        inner = F.leaky_relu(self.feed_in(x), _SLOPE)
        return x + self.dropout(self.feed_out(self.dropout(inner) if on_weights else inner)), weights


class CrossAttention(Attention):
    """A candidate's logit is the sum, over heads and positions, of weight x value, plus `out.bias` if any."""

    def __init__(self, config: CarcaConfig) -> None:
        super().__init__(config)
        self.out = nn.Linear(config.width, 1, bias=config.loss == "bce")  # a softmax loss cannot feel a bias
        if config.cross_residual:  # start as a plain dot product between the history and the candidate
            nn.init.ones_(self.out.weight)
            nn.init.eye_(self.value.weight)

    def values(self, profile: Positions) -> Float[Tensor, "head batch position head_width"]:
        """V, with the output vector folded in."""
        return self.project(self.value, profile) * self.heads(self.out.weight)[:, None]

    def paired(self, profile: Positions, at: At, targets: Queries) -> tuple[Weights, Weights]:
        """Weights and shares, for a target of each query's own."""
        logits = self.project(self.query, targets) @ self.keys(profile).mT + self.bias(at, profile.shape[1])
        weights = logits.softmax(-1)
        values = self.values(profile)
        if self.config.dropout_on == "weights" and self.config.loss == "bce":  # shared negatives have none to drop
            weights = F.dropout(weights, self.config.dropout, self.training)
        if self.config.cross_residual:
            return weights, weights * (self.heads(targets) @ values.mT)
        return weights, weights * values.sum(-1)[:, :, None]

    def shared(
        self, profile: Positions, at: At, items: Items, context: Queries | None
    ) -> Float[Tensor, "batch query item"]:
        """The summed shares, for items that every query is offered.

        A target is an item plus its query's context, and Q is linear. So exp(logit) is a factor per (query, position)
        times a factor per (position, item), and the softmax becomes two running sums over positions, with no
        query x position x item tensor. Two sharp factors that peak at different positions underflow, which a negative
        in training can bear. A request has one query, whose logits can join the items' and so stay exact.
        """
        keys = self.keys(profile)
        values = self.values(profile)
        residual = self.config.cross_residual
        logits = self.bias(at, keys.shape[2])
        common = None if residual else values.sum(-1)[:, :, None]
        if context is not None:
            logits = logits + self.heads(F.linear(context, self.query.weight)) @ keys.mT
            common = self.heads(context) @ values.mT if residual else common
        alone = at.shape[1] == 1
        logits = logits.expand(*keys.shape[:2], -1, -1)
        by_query = keys.new_ones(logits.shape) if alone else logits.softmax(-1)
        block = max(_BLOCK_FLOATS * room_on(items.device) ** 2 // logits.numel(), 64) if alone else len(items)
        scores = []
        tables = (table.mT.split(block, -1) for table in (self.project(self.query, items), self.heads(items)))
        for queries, targets in zip(*tables, strict=True):
            by_item = (keys.flatten(1, 2) @ queries).unflatten(1, keys.shape[1:3])
            by_item = (
                by_item.add_(logits.mT).softmax(2) if alone else by_item.sub_(by_item.detach().amax(2, True)).exp_()
            )
            terms = [] if common is None else [(by_query * common) @ by_item]
            if residual:
                terms.append(by_query @ ((values.flatten(1, 2) @ targets).view_as(by_item) * by_item))
            total = reduce(Tensor.add_, terms)
            scores.append(total if alone else total / (by_query @ by_item).add_(1e-30))
        per_head = torch.cat(scores, -1) if alone else scores[0]
        return per_head.sum(0) if len(per_head) > 1 else per_head.squeeze(0)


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
        taken = F.embedding(batch.events, items)
        negatives = F.embedding(batch.negatives, items)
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
