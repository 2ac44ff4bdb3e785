"""ARSE's network: a dynamic state and a static taste, each with its own attention over friends."""

from dataclasses import replace
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.negatives import log_loss, log_total, softmax_loss

Vectors = Float[Tensor, "user width"]
Table = Float[Tensor, "row width"]  # some users and all of their friends
Places = Float[Tensor, "row graph_width"]


class States(NamedTuple):
    hidden: Float[Tensor, "slice user width"]  # for slices 0..T
    cell: Float[Tensor, "slice user width"]


class Subgraph(NamedTuple):
    """Some users and their friends, cut out of a larger table."""

    rows: Int[Tensor, " row"]
    own: Int[Tensor, " user"]  # these, and the columns of `friends`, are places in `rows`
    friends: Bags

    @classmethod
    def of(cls, users: Int[Tensor, " user"], friends: Bags) -> "Subgraph":
        rows, places = torch.cat([users, friends.columns]).unique(return_inverse=True)
        return cls(rows, places[: len(users)], replace(friends, columns=places[len(users) :]))


class Batch(NamedTuple):
    """Pairs of a user and a slice t, each with the items of slice t + 1, which h^t has not read."""

    slices: Int[Tensor, " pair"]
    subgraph: Subgraph
    shown: Bool[Tensor, "pair 1"]  # whether the user's own taste is
    targets: Bags
    negatives: Int[Tensor, " negative"]
    ruled_out: Float[Tensor, "pair negative"]


class FriendAttention(nn.Module):
    """Softmax over a's friends c of  A5 ReLU(A1 s_a + A2 s_c + A3 e_a + A4 e_c)."""

    def __init__(self, config: ArseConfig) -> None:
        super().__init__()
        self.uniform = config.social != "attention"
        self.outer_relu = config.attention_output == "relu"
        if not self.uniform:
            self.follower = nn.Linear(config.width + config.graph_width, config.attention_width, bias=False)
            self.friend = nn.Linear(config.width + config.graph_width, config.attention_width, bias=False)
            self.out = nn.Linear(config.attention_width, 1, bias=False)
            if self.outer_relu:
                self.out.weight.data.abs_()  # or it could be dead from the start

    def forward(self, states: Table, places: Places, own: Int[Tensor, " user"], friends: Bags) -> Bags:
        """`friends`, weighted. Its columns, and `own`, are rows of the two tables."""
        if self.uniform:
            return friends.weighted(friends.softmax(torch.zeros_like(friends.weights)))
        # Project once a user, then only gather and add once an edge.
        table = torch.cat([states, places], -1)
        follower = self.follower(table.index_select(0, own)).index_select(0, friends.rows)
        logits = self.out(F.relu(follower + self.friend(table).index_select(0, friends.columns)))[:, 0]
        return friends.weighted(friends.softmax(F.relu(logits) if self.outer_relu else logits))


class ArseNetwork(nn.Module):
    """Tables over users have one spare row: the new user, whose taste and place are zero."""

    places: Places  # e

    def __init__(self, config: ArseConfig, n_users: int, n_items: int, social: bool) -> None:
        super().__init__()
        self.config = config
        self.social = social
        d = config.width
        self.dynamic = config.branches != "static"
        self.static = config.branches != "dynamic"
        self.register_buffer("places", torch.zeros(n_users + 1, config.graph_width))
        if self.dynamic:
            self.dynamic_items = nn.Parameter(torch.randn(n_items, d) * 0.05)  # q
            self.lstm = nn.LSTMCell(2 * d if social else d, d)
            if social:
                self.dynamic_attention = FriendAttention(config)  # alpha
        if self.static:
            if not (config.tied and self.dynamic):
                self.own_items = nn.Parameter(torch.randn(n_items, d) * 0.05)
            self.tastes = nn.Parameter(torch.randn(n_users, d) * 0.05)  # p
            if social:
                self.static_attention = FriendAttention(config)  # beta
        if config.item_bias == "learned":
            self.item_bias = nn.Parameter(torch.zeros(n_items))

    @property
    def static_items(self) -> Float[Tensor, "item width"]:  # w
        return self.dynamic_items if self.config.tied and self.dynamic else self.own_items

    @property
    def biases(self) -> Float[Tensor, "slice item"]:
        items = self.static_items if self.static else self.dynamic_items
        bias = self.item_bias if self.config.item_bias == "learned" else items.new_zeros(len(items))
        return bias.expand(self.config.slices, -1)

    def step(
        self, pooled: Vectors, cell: Vectors, subgraph: Subgraph, last: Table, before: Table
    ) -> tuple[Vectors, Vectors]:
        """h^t and its cell, from x^t and the subgraph's h^(t-1) and h^(t-2)."""
        pooled = self.config.pool_gain * pooled
        if self.social:
            places = self.places.index_select(0, subgraph.rows % len(self.places))
            heard = self.dynamic_attention(before, places, subgraph.own, subgraph.friends) @ last  # hs^(t-1)
            pooled = torch.cat([pooled, heard], -1)
        return self.lstm(pooled, (last.index_select(0, subgraph.own), cell))

    def unroll(self, pools: list[Bags], friends: Bags) -> States:
        """Every user's state in every slice, from the weights that make x^1, x^2... from q."""
        zero = self.places.new_zeros(len(self.places), self.config.width)
        everyone = torch.arange(len(zero), device=zero.device)
        hidden = [zero, zero]
        cells = [zero]
        subgraph = Subgraph(everyone, everyone, friends)
        for pool in pools:
            state, cell = self.step(pool @ self.dynamic_items, cells[-1], subgraph, hidden[-1], hidden[-2])
            hidden.append(state)
            cells.append(cell)
        return States(torch.stack(hidden[1:]), torch.stack(cells))

    def step_from(self, stored: States, pool: Bags, subgraph: Subgraph) -> Vectors:
        """h^t with gradients through that one step. The subgraph's rows are (slice t - 1, user) pairs of `stored`."""
        hidden, cell = stored.hidden.flatten(0, 1), stored.cell.flatten(0, 1)
        last = hidden[subgraph.rows]
        before = hidden[(subgraph.rows - len(self.places)).clamp(min=0)]
        return self.step(pool @ self.dynamic_items, cell[subgraph.rows[subgraph.own]], subgraph, last, before)[0]

    def static_tastes(self, subgraph: Subgraph) -> tuple[Vectors, Vectors, Float[Tensor, " edge"]]:
        """p_a, the sum of beta p_b, and beta."""
        rows, own, edges = subgraph
        tastes = self.tastes.index_select(0, rows.clamp(max=len(self.tastes) - 1)) * (rows < len(self.tastes))[:, None]
        if self.social:
            edges = self.static_attention(tastes, self.places[rows], own, edges)
        return tastes.index_select(0, own), edges @ tastes, edges.weights

    def joined(self, vectors: list[Vectors]) -> Float[Tensor, "user joined"]:
        """The users' static and dynamic vectors, as far as the model has them, as one for `item_vectors`."""
        return sum(vectors[1:], vectors[0]) if self.config.tied else torch.cat(vectors, -1)

    def item_vectors(self, items: Int[Tensor, " item"]) -> Float[Tensor, "item joined"]:
        """w beside q, or the one of them that there is."""
        tables = ([self.static_items] if self.static else []) + ([self.dynamic_items] if self.dynamic else [])
        tables = tables[:1] if self.config.tied else tables
        return torch.cat([table.index_select(0, items) for table in tables], -1)

    def forward(self, batch: Batch, state: Vectors | None) -> Float[Tensor, ""]:
        """The targets' mean loss, given each pair's h^t."""
        config = self.config
        true = batch.targets
        vectors = []
        if self.static:
            own, heard, _ = self.static_tastes(batch.subgraph)
            vectors.append(own * batch.shown / (1 - config.taste_dropout) + heard)
        if state is not None:
            vectors.append(state * (batch.slices > 0)[:, None])  # h^0 is zero
        vector = self.joined([F.dropout(one, config.dropout, self.training) for one in vectors])

        items = self.item_vectors(torch.cat([true.columns, batch.negatives]))
        taken, offered = items.split([len(true.columns), len(batch.negatives)])
        bias = self.biases.flatten().index_select(0, batch.slices[true.rows] * self.biases.shape[1] + true.columns)
        positive = (vector.index_select(0, true.rows) * taken).sum(-1) + bias
        offsets = batch.ruled_out + self.biases.index_select(1, batch.negatives).index_select(0, batch.slices)
        negative = torch.addmm(offsets, vector, offered.T)
        if self.config.loss == "softmax":
            losses = softmax_loss(positive, log_total(negative).index_select(0, true.rows))
        else:
            losses = log_loss(positive, F.softplus(negative).mean(-1).index_select(0, true.rows))
        return (losses * true.weights).mean()
