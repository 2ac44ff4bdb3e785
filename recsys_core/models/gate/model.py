"""GATE's network, in the paper's order. It reconstructs an item's column of users."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import unit_rows
from recsys_core.data.limits import check_numbers
from recsys_core.data.text import Vocabulary, choose_words
from recsys_core.models.base.contract import WEIGHT_COPIES, NeuralModel, Vocabularies
from recsys_core.models.base.evidence import Kind
from recsys_core.models.gate import about
from recsys_core.models.gate.config import GateConfig
from recsys_core.models.gate.scorer import GateScorer
from recsys_core.models.ops.bags import Bags, from_pairs, masked_softmax
from recsys_core.models.ops.similarity import cosines, strongest
from recsys_core.models.ops.transfer import to_numpy

_HALF_LIFE = 3  # items


class Gate(NeuralModel[GateConfig]):
    name, title, config_type = "gate", "GATE", GateConfig
    summary, lesson, stages, meanings = about.SUMMARY, about.LESSON, about.STAGES, about.MEANINGS
    kinds: tuple[Kind, ...] = (about.WORD, about.NEIGHBOR, about.HISTORY)
    neighbors: Tensor  # item x slot, -1 for none

    def __init__(self, config: GateConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        h, outer = config.width, config.outer_width
        self.vocabulary = Vocabulary(vocabularies["words"], config.max_words)
        self.reads_words, self.has_neighbors = len(self.vocabulary) > 0, config.neighbors != "off"
        self.ratings = data.train.matrix.T.tocsr()
        self.confidence, self.newest_confidence = _confidence(data.train, config)
        self.word_counts = self.vocabulary.count([self.vocabulary.read(text) for text in data.texts])

        self.users_in = nn.Parameter(torch.randn(data.n_users, outer) * 0.05)  # W1
        self.users_in_bias = nn.Parameter(torch.zeros(outer))
        self.ratings_code = nn.Linear(outer, h)  # W2
        if self.reads_words:
            self.words = nn.Parameter(torch.randn(len(self.vocabulary), h) * 0.1)
            if config.pooling == "attention":
                self.word_key = nn.Linear(h, h)  # Wa2
                self.aspects = nn.Linear(h, config.d_a, bias=False)  # Wa1
                self.aspect_mix = nn.Parameter(torch.full((config.d_a,), 1 / config.d_a))  # w_t
            self.fuse = nn.Linear(2 * h, h)  # Wg1 beside Wg2, or the projection after concatenating
        if self.has_neighbors:
            self.neighbor_match = nn.Linear(h, h, bias=False)  # Wn
        self.register_buffer("neighbors", torch.full((data.n_items, config.max_neighbors * self.has_neighbors), -1))
        self.expand = nn.Linear(h, outer)  # W3
        if not config.tied:
            self.users_out = nn.Parameter(torch.randn(data.n_users, outer) * 0.05)  # W4
        density = (len(data.train.items) + 1) / (data.n_users * data.n_items + 2)
        self.user_bias = nn.Parameter(torch.full((data.n_users,), float(np.log(density * config.rho).clip(max=0))))

        words = about.WORD.but(attention=config.pooling == "attention")
        self.kinds = (*[words] * self.reads_words, *[about.NEIGHBOR] * self.has_neighbors, about.HISTORY)
        self.additions = ("add_items", "texts") if self.reads_words else ("add_items",)
        self.parts = (about.OWN, *[about.NEIGHBORHOOD] * self.has_neighbors, about.BIAS)

    @classmethod
    def choose_vocabularies(cls, config: GateConfig, data: Dataset) -> Vocabularies:
        trained = np.flatnonzero(data.train.popularity * (config.fusion != "ratings"))
        words = choose_words(
            (data.texts[item] for item in trained),
            size=config.vocabulary,
            min_texts=config.min_texts,
            skip_stop_words=config.skip_stop_words,
        )
        return {"words": words}

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        return [] if any(data.texts) else ["No item has a text or a title, so GATE trains without words."]

    @classmethod
    def footprint(cls, config: GateConfig, data: Dataset) -> dict[str, float]:
        batch, slots = min(config.batch_size, data.n_items), config.max_neighbors * (config.neighbors != "off")
        encoded = min(batch * (1 + slots), data.n_items)
        positives = len(data.train.items) * batch / data.n_items
        words = min(config.max_words, sum(map(len, data.texts)) / data.n_items / 5) * (config.fusion != "ratings")
        vocabulary, decoded = min(config.vocabulary, words * data.n_items), min(data.n_items, 8192)
        weights = data.n_users * config.outer_width * (2 - config.tied) + config.outer_width * config.width * 2
        return {
            "Lower outer_width.": WEIGHT_COPIES * weights + 10 * data.n_items * config.outer_width,
            "Lower width.": config.width * (WEIGHT_COPIES * (vocabulary + 4 * config.width) + 3 * decoded * slots),
            "Lower batch_size or sampled_users.": 3 * batch * min(data.n_users, config.sampled_users)
            + 6 * (encoded + positives) * config.outer_width,
            "Lower d_a or max_words.": 4 * (data.n_items + encoded) * words * config.d_a,
        }

    def check_weights(self) -> None:
        super().check_weights()
        check_numbers(to_numpy(self.neighbors), -1, self.data.n_items)

    def prepare(self) -> None:
        if not self.has_neighbors:
            return
        config, links = self.config, from_pairs(self.data.links, self.data.n_items)
        for first, similar in cosines(self.data.train):
            # A link outranks any unlinked item; among links, shared users decide which ones fit under the cap.
            linked = links[first : first + similar.shape[0]] * (2 * (config.neighbors != "similar"))
            candidates = linked + (similar.multiply(linked) if self._links_alone else similar)
            found, _ = strongest(candidates.tocsr(), config.max_neighbors, config.min_similarity)
            self.neighbors[first : first + len(found)] = self.tensor(found)

    @property
    def _links_alone(self) -> bool:
        return self.config.neighbors == "links" and len(self.data.links) > 0

    @property
    def tastes(self) -> Tensor:
        """W4: user x outer width."""
        return self.users_in if self.config.tied else self.users_out

    def rating_bags(self, ratings: sparse.csr_array) -> Bags:
        return Bags.of(unit_rows(ratings) if self.config.unit_ratings else ratings, self.users_in)

    def encode_ratings(self, ratings: Bags) -> Tensor:
        """z_r: item x h."""
        return torch.tanh(self.ratings_code(torch.tanh(ratings @ self.users_in + self.users_in_bias)))

    def attend_to_words(self, texts: Bags) -> Tensor:
        """A: one row per distinct word of each text, x aspect. A row covers all of that word's occurrences."""
        words: Tensor = self.words
        if not self.training:  # an explanation's few texts use little of the vocabulary
            used, columns = texts.columns.unique(return_inverse=True)
            words, texts = words.index_select(0, used), replace(texts, columns=columns)
        if self.config.pooling == "mean" or not len(words):
            raised = words.new_ones(len(words), self.config.d_a if self.config.pooling == "attention" else 1)
        else:
            # A word's logit does not depend on its text, so each word is scored once.
            logits = self.aspects(torch.tanh(self.word_key(words)))
            raised = (logits - logits.detach().amax(0)).clamp(min=-60).exp()
        totals = (texts @ raised).index_select(0, texts.rows)
        return raised.index_select(0, texts.columns) * texts.weights[:, None] / totals

    def fuse_text(self, from_ratings: Tensor, counts: sparse.csr_array) -> tuple[Tensor, Tensor | None]:
        """z_g and the gate G, each item x h, from z_r and the items' word counts."""
        if not self.reads_words:
            return from_ratings, None
        texts = Bags.of(counts, self.words)
        attention = self.attend_to_words(texts)
        weights = attention[:, 0] if self.config.pooling == "mean" else attention @ self.aspect_mix
        from_text = torch.tanh(texts.weighted(weights) @ self.words)  # z_c
        fused = self.fuse(torch.cat([from_ratings, from_text], -1))
        if self.config.fusion == "concat":
            return torch.tanh(fused), None
        gate = torch.sigmoid(fused)
        return gate * from_ratings + (1 - gate) * from_text, gate

    def decode(self, own: Tensor, codes: Tensor, neighbors: Tensor) -> tuple[list[Tensor], Tensor | None]:
        """What W4 multiplies, one item x outer width tensor a part, and the attention, item x slot.

        `neighbors` holds rows of `codes`, or -1.
        """
        hidden = [torch.tanh(self.expand(own))]
        if not self.has_neighbors:
            return hidden, None
        around = F.embedding(neighbors.clamp(min=0), codes)  # item x slot x h
        attention = masked_softmax((around * self.neighbor_match(own)[:, None]).sum(-1), neighbors >= 0)
        neighborhood = (attention[..., None] * around).sum(1)  # z_n
        return [*hidden, torch.tanh(self.expand(neighborhood))], attention

    @cached_property
    def _confidence_by_item(self) -> sparse.csr_array:
        train = self.data.train
        return sparse.csr_array((self.confidence, (train.items, train.users)), shape=self.ratings.shape)

    @property
    def steps(self) -> int:
        return -(-int(np.count_nonzero(self.data.train.popularity)) // self.config.batch_size)

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        # An untouched item stays out, or GATE would learn that nobody likes new items.
        items = rng.permutation(np.flatnonzero(self.data.train.popularity))
        neighbors = to_numpy(self.neighbors)
        for batch in np.array_split(items, self.steps):
            yield self.loss(batch, neighbors[batch], rng)

    def loss(self, items: np.ndarray, neighbors: np.ndarray, rng: np.random.Generator) -> Tensor:
        """The weighted squared error of these items' columns, summed."""
        config, count = self.config, len(items)
        cold = rng.random(count) < config.cold_dropout
        if not self._links_alone:  # an item with no users would have no similar items either
            neighbors = np.where(cold[:, None], -1, neighbors)
        others = np.setdiff1d(neighbors[neighbors >= 0], items)
        needed = np.concatenate([items, others])
        place = np.full(self.data.n_items + 1, -1)  # the spare last entry keeps -1 as -1
        place[needed] = np.arange(len(needed))

        ratings = self.rating_bags(self.ratings[needed])
        positives = self.ratings[items].nnz  # they lead the entries, as the items lead `needed`
        visible = rng.random(len(ratings.weights)) >= config.dropout
        visible[:positives] &= ~np.repeat(cold, np.diff(self.ratings.indptr)[items])
        ratings = ratings.weighted(ratings.weights * self.tensor(visible) / (1 - config.dropout))

        codes, _ = self.fuse_text(self.encode_ratings(ratings), self.word_counts[needed])
        parts, _ = self.decode(codes[:count], codes, self.tensor(place[neighbors]))
        hidden = sum(parts[1:], parts[0])

        # Count every entry as a negative, then put the positives right: no dense target is ever built.
        rows, users = ratings.rows[:positives], ratings.columns[:positives]
        logits = (hidden.index_select(0, rows) * self.tastes.index_select(0, users)).sum(-1)
        predicted = torch.sigmoid(logits + self.user_bias.index_select(0, users))
        confidence = self.tensor(
            self._confidence_by_item[items].data * np.where(visible[:positives], config.visible_weight, 1)
        )
        return self._all_as_negatives(hidden, rng) + (confidence * (1 - predicted) ** 2 - predicted**2).sum()

    def _all_as_negatives(self, hidden: Tensor, rng: np.random.Generator) -> Tensor:
        bias: Tensor = self.user_bias
        tastes, n_users = self.tastes, self.data.n_users
        if n_users > self.config.sampled_users:
            users = self.tensor(rng.choice(n_users, self.config.sampled_users, replace=False))
            tastes, bias = tastes.index_select(0, users), bias.index_select(0, users)
        return _SquaredSigmoids.apply(hidden, tastes, bias) * (n_users / len(tastes))

    def scorer(self, history: Histories) -> GateScorer:
        return GateScorer(self, history)


def _confidence(train: Histories, config: GateConfig) -> tuple[np.ndarray, float]:
    """C for each training event, whose mean is rho, and for one that is as new as can be."""
    later = train.starts[train.users + 1] - 1 - np.arange(len(train.items))
    weights = 1 + config.recency * 0.5 ** (later / _HALF_LIFE)
    scale = config.rho / weights.mean()
    return scale * weights, float(scale * (1 + config.recency))


class _SquaredSigmoids(torch.autograd.Function):
    """sum(sigmoid(hidden @ tastes.T + bias) ** 2), holding two items x users tensors where autograd holds five."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, tastes: Tensor, bias: Tensor) -> Tensor:
        predicted = torch.addmm(bias, hidden, tastes.T).sigmoid_()
        squared = predicted.square()
        total = squared.sum()
        ctx.save_for_backward(hidden, tastes, squared.addcmul_(squared, predicted, value=-1))  # half the slope
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden, tastes, slope = ctx.saved_tensors
        return slope @ tastes * (2 * grad), slope.T @ hidden * (2 * grad), slope.sum(0) * (2 * grad)
