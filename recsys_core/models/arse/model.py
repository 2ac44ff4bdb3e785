"""ARSE's network: a dynamic state and a static taste, each with its own attention over friends."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.arse import about
from recsys_core.models.arse.about import BIAS, DYNAMIC, FRIEND, FRIENDS, HISTORY, LATEST, OWN
from recsys_core.models.arse.config import ArseConfig
from recsys_core.models.arse.graph import cut_out, fit_places
from recsys_core.models.arse.scorer import ArseScorer
from recsys_core.models.arse.slices import pool, slices_of
from recsys_core.models.base.contract import WEIGHT_COPIES, NeuralModel, Vocabularies
from recsys_core.models.base.evidence import Kind, Probe
from recsys_core.models.ops.bags import Bags, from_pairs
from recsys_core.models.ops.negatives import draw_negatives, log_loss, log_total, softmax_loss

_BIAS_CARRY = 0.3  # the weight that a slice's events keep in the next slice's bias


class States(NamedTuple):
    """Slice x user x width, for slices 0..T."""

    hidden: Tensor
    cell: Tensor


class FriendAttention(nn.Module):
    """Softmax over a's friends c of  A5 ReLU(A1 s_a + A2 s_c + A3 e_a + A4 e_c)."""

    def __init__(self, config: ArseConfig) -> None:
        super().__init__()
        self.uniform, self.outer_relu = config.social != "attention", config.attention_output == "relu"
        if not self.uniform:
            self.follower = nn.Linear(config.width + config.graph_width, config.attention_width, bias=False)
            self.friend = nn.Linear(config.width + config.graph_width, config.attention_width, bias=False)
            self.out = nn.Linear(config.attention_width, 1, bias=False)
            if self.outer_relu:
                self.out.weight.data.abs_()  # or it could be dead from the start

    def forward(self, states: Tensor, places: Tensor, own: Tensor, friends: Bags) -> Bags:
        """`friends`, weighted. Its columns, and `own`, are rows of the two tables."""
        if self.uniform:
            return friends.weighted(friends.softmax(torch.zeros_like(friends.weights)))
        # Project once a user, then only gather and add once an edge.
        table = torch.cat([states, places], -1)
        follower = self.follower(table.index_select(0, own)).index_select(0, friends.rows)
        logits = self.out(F.relu(follower + self.friend(table).index_select(0, friends.columns)))[:, 0]
        return friends.weighted(friends.softmax(F.relu(logits) if self.outer_relu else logits))


class Arse(NeuralModel[ArseConfig]):
    """Tables over users have one spare row: the new user, whose taste and place are zero."""

    name, title, config_type = "arse", "ARSE", ArseConfig
    summary, lesson, stages, meanings = about.SUMMARY, about.LESSON, about.STAGES, about.MEANINGS
    kinds: tuple[Kind, ...] = (FRIEND, HISTORY)
    places: Tensor  # e
    slice_bias: Tensor  # slice x item

    def __init__(self, config: ArseConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        d, users = config.width, data.n_users + 1
        self.dynamic, self.static = config.branches != "static", config.branches != "dynamic"
        self.social = config.social != "off" and len(data.social) > 0
        self.follows = from_pairs(data.social if self.social else data.social[:0], users)

        self.register_buffer("places", torch.zeros(users, config.graph_width))
        if self.dynamic:
            self.dynamic_items = nn.Parameter(torch.randn(data.n_items, d) * 0.05)  # q
            self.lstm = nn.LSTMCell(2 * d if self.social else d, d)
            if self.social:
                self.dynamic_attention = FriendAttention(config)  # alpha
        if self.static:
            if not (config.tied and self.dynamic):
                self.own_items = nn.Parameter(torch.randn(data.n_items, d) * 0.05)
            self.tastes = nn.Parameter(torch.randn(data.n_users, d) * 0.05)  # p
            if self.social:
                self.static_attention = FriendAttention(config)  # beta
        if config.item_bias == "learned":
            self.item_bias = nn.Parameter(torch.zeros(data.n_items))
        elif config.item_bias == "by_slice":
            self.register_buffer("slice_bias", torch.zeros(config.slices, data.n_items))

        biased = config.item_bias != "off"
        parts = {OWN: self.static, FRIENDS: self.static and self.social, DYNAMIC: self.dynamic, BIAS: biased}
        self.parts = tuple(part for part, on in parts.items() if on)
        self.share_parts = (FRIENDS,) * (FRIENDS in self.parts)
        self.kinds = (*[FRIEND.but(attention=config.social == "attention")] * self.social, *[HISTORY] * self.dynamic)
        self.additions = ("add_items", "add_friends") if self.social else ("add_items",)

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        return [] if len(data.social) else ["There is no social table, so ARSE trains without friends."]

    @classmethod
    def footprint(cls, config: ArseConfig, data: Dataset) -> dict[str, float]:
        d, pairs, edges = config.width, data.n_users * config.slices, len(data.social) * (config.social != "off")
        batch = pairs if config.through_time else min(config.batch_size, pairs)
        weights = d * (data.n_users + data.n_items * (2 - config.tied) + 12 * d)
        per_pair = 5 * min(config.negatives, data.n_items) + d * (30 + 6 * len(data.train.items) / pairs)
        kept = config.slices if config.through_time else 1  # of the slices' edges, for the backward pass
        return {
            "Lower width.": WEIGHT_COPIES * weights + 12 * data.n_users * d,
            "Lower slices or width.": 6 * pairs * d + 10 * len(data.train.items) * config.slices,
            "Set through_time=false." if config.through_time else "Lower batch_size or negatives.": batch * per_pair,
            "Lower attention_width.": edges * (4 * config.attention_width * kept + 16),
        }

    @property
    def probes(self) -> tuple[Probe, ...]:
        """Each attention is checked against its own part of the score."""
        probes = []
        if self.social and self.static:
            probes.append(Probe("friend", FRIEND, FRIENDS))
        if self.social and self.dynamic:
            probes.append(Probe("friend_dynamic" if self.static else "friend", FRIEND, DYNAMIC, LATEST))
        return (*probes, *[Probe(HISTORY.name, HISTORY)] * self.dynamic)

    def prepare(self) -> None:
        if self.attends:
            self.places.copy_(fit_places(self.follows, self.places, self.config.graph_steps))
        if self.config.item_bias == "learned":
            popularity = np.log1p(self.data.train.popularity)
            self.item_bias.data.copy_(self.tensor(popularity - popularity.mean()))
        elif self.config.item_bias == "by_slice":
            # What was in fashion in a slice is put down to this, so that the users' vectors learn only their own taste.
            train, counts = self.data.train, np.zeros(self.data.n_items)
            slices = slices_of(self.config, self.data, train)
            for t, bias in enumerate(self.slice_bias, 1):
                counts = _BIAS_CARRY * counts + np.bincount(train.items[slices == t], minlength=len(counts))
                bias.copy_(self.tensor(np.log1p(counts)))

    @property
    def static_items(self) -> Tensor:
        """w."""
        return self.dynamic_items if self.config.tied and self.dynamic else self.own_items

    @property
    def biases(self) -> Tensor:
        """Slice x item. A request is scored with the last row."""
        if self.config.item_bias == "by_slice":
            return self.slice_bias
        bias = self.item_bias if self.config.item_bias == "learned" else self.places.new_zeros(self.data.n_items)
        return bias.expand(self.config.slices, -1)

    def pools(self, history: Histories) -> list[sparse.csr_array]:
        """For slices 0..T, users x items: the weights that make x from q."""
        slices, shape = slices_of(self.config, self.data, history), (self.data.n_users + 1, self.data.n_items)
        return [
            pool(history.users, history.items, t - slices, self.config.carry, shape)
            for t in range(self.config.slices + 1)
        ]

    def bags(self, matrix: sparse.csr_array) -> Bags:
        return Bags.of(matrix, self.places)

    def step(
        self, pooled: Tensor, cell: Tensor, own: Tensor, friends: Bags, last: Tensor, before: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        """h^t and its cell, for rows `own` of the tables `last` (h^(t-1)), `before` (h^(t-2)) and `places`."""
        pooled = self.config.pool_gain * pooled
        if self.social:
            heard = self.dynamic_attention(before, places, own, friends) @ last  # hs^(t-1)
            pooled = torch.cat([pooled, heard], -1)
        return self.lstm(pooled, (last.index_select(0, own), cell))

    def unroll(self, pools: list[sparse.csr_array]) -> States:
        """Every user's state in every slice."""
        zero = self.places.new_zeros(len(self.places), self.config.width)
        everyone, friends = torch.arange(len(zero), device=self.device), self.bags(self.follows)
        hidden, cells = [zero, zero], [zero]
        for weights in pools[1:]:
            pooled = self.bags(weights) @ self.dynamic_items
            state, cell = self.step(pooled, cells[-1], everyone, friends, hidden[-1], hidden[-2], self.places)
            hidden.append(state)
            cells.append(cell)
        return States(torch.stack(hidden[1:]), torch.stack(cells))

    def static_tastes(self, users: np.ndarray, friends: sparse.csr_array) -> tuple[Tensor, Tensor, Tensor]:
        """p_a and the sum of beta p_b, each user x width, and beta for each entry of `friends`."""
        needed, own, local = cut_out(users, friends)
        rows, own_rows = self.tensor(needed), self.tensor(own)
        tastes = self.tastes.index_select(0, rows.clamp(max=len(self.tastes) - 1)) * (rows < len(self.tastes))[:, None]
        edges = self.bags(local)
        if self.social:
            edges = self.static_attention(tastes, self.places[rows], own_rows, edges)
        return tastes.index_select(0, own_rows), edges @ tastes, edges.weights

    @cached_property
    def _lessons(self) -> tuple[np.ndarray, sparse.csr_array, list[sparse.csr_array]]:
        """The pairs that have targets, numbered t * users + user; every pair's targets; and the pools before T."""
        train, users = self.data.train, len(self.places)
        pair_of = (slices_of(self.config, self.data, train) - 1) * users + train.users
        ones = np.ones(len(pair_of), dtype=np.float32)
        targets = sparse.csr_array((ones, (pair_of, train.items)), shape=(self.config.slices * users, train.n_items))
        return np.unique(pair_of), targets, self.pools(train)[:-1]

    @property
    def steps(self) -> int:
        return 1 if self.config.through_time else -(-len(self._lessons[0]) // self.config.batch_size)

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """h^t is trained against slice t + 1, which it has not read."""
        pairs, targets, pools = self._lessons

        if self.config.through_time:
            state = (
                self.unroll(pools).hidden.flatten(0, 1).index_select(0, self.tensor(pairs)) if self.dynamic else None
            )
            yield self.loss(pairs, state, targets[pairs], rng)
            return
        with torch.no_grad():
            stored = self.unroll(pools) if self.dynamic else None
        stacked = sparse.vstack(pools, format="csr")
        for batch in np.array_split(rng.permutation(pairs), self.steps):
            state = None if stored is None else self._from_stored(batch, stacked[batch], stored)
            yield self.loss(batch, state, targets[batch], rng)

    def _from_stored(self, pairs: np.ndarray, weights: sparse.csr_array, stored: States) -> Tensor:
        """h^t for these pairs, with gradients through that one step."""
        users = len(self.places)
        hidden, cell = stored.hidden.flatten(0, 1), stored.cell.flatten(0, 1)
        back, friends = (pairs // users - 1).clip(0) * users, self.follows[pairs % users]
        columns = friends.indices + np.repeat(back, np.diff(friends.indptr))
        friends = sparse.csr_array((friends.data, columns, friends.indptr), shape=(len(pairs), len(hidden)))
        needed, own, local = cut_out(back + pairs % users, friends)
        rows, own_rows = self.tensor(needed), self.tensor(own)
        tables = hidden[rows], hidden[(rows - users).clamp(min=0)], self.places[rows % users]
        pooled = self.bags(weights) @ self.dynamic_items
        state, _ = self.step(pooled, cell[rows[own_rows]], own_rows, self.bags(local), *tables)
        return state * self.tensor(pairs >= users)[:, None]  # h^0 is zero

    def loss(
        self, pairs: np.ndarray, state: Tensor | None, targets: sparse.csr_array, rng: np.random.Generator
    ) -> Tensor:
        """The mean loss of `targets`, whose rows go with `pairs` and `state`."""
        config, vectors, (slices, users) = self.config, [], np.divmod(pairs, len(self.places))
        if self.static:
            own, heard, _ = self.static_tastes(users, self.follows[users])
            vectors.append(
                own * self.tensor(rng.random((len(users), 1)) >= config.taste_dropout) / (1 - config.taste_dropout)
                + heard
            )
        if state is not None:
            vectors.append(state)
        vector = self.joined([F.dropout(one, config.dropout, self.training) for one in vectors])

        true, when = self.bags(targets), self.tensor(slices)
        drawn, ruled_out = draw_negatives(self.data.train, users, config.negatives, rng)
        rivals = self.tensor(drawn)
        taken, offered = self.item_vectors(torch.cat([true.columns, rivals])).split([targets.nnz, len(drawn)])
        bias = self.biases.flatten().index_select(0, when[true.rows] * self.data.n_items + true.columns)
        positive = (vector.index_select(0, true.rows) * taken).sum(-1) + bias
        bias = self.biases.index_select(1, rivals).index_select(0, when)
        negative = torch.addmm(self.tensor(ruled_out) + bias, vector, offered.T)
        if config.loss == "softmax":
            return softmax_loss(positive, log_total(negative).index_select(0, true.rows)).mean()
        return log_loss(positive, F.softplus(negative).mean(-1).index_select(0, true.rows)).mean()

    def joined(self, vectors: list[Tensor]) -> Tensor:
        """The users' static and dynamic vectors, as far as the model has them, as one for `item_vectors`."""
        return sum(vectors[1:], vectors[0]) if self.config.tied else torch.cat(vectors, -1)

    def item_vectors(self, items: Tensor) -> Tensor:
        """w beside q, or the one of them that there is."""
        tables = ([self.static_items] if self.static else []) + ([self.dynamic_items] if self.dynamic else [])
        return torch.cat([table.index_select(0, items) for table in tables[: 2 - self.config.tied]], -1)

    def scorer(self, history: Histories) -> ArseScorer:
        return ArseScorer(self, history)
