"""CARCA's network: embed items with their attributes and context, encode the history, attend from candidates."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.features import DATE_FEATURES, choose_features, encode_dates, encode_features, encode_texts
from recsys_core.data.text import Vocabulary, choose_words
from recsys_core.errors import HeedError
from recsys_core.models.base.contract import WEIGHT_COPIES, NeuralModel, Vocabularies
from recsys_core.models.carca import about
from recsys_core.models.carca.attention import Block, CrossAttention
from recsys_core.models.carca.config import CarcaConfig
from recsys_core.models.carca.scorer import CarcaScorer
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.negatives import draw_negatives, log_loss, log_total, softmax_loss

_WORDS_READ = 300


class Carca(NeuralModel[CarcaConfig]):
    name, title, config_type = "carca", "CARCA", CarcaConfig
    summary, lesson, stages = about.SUMMARY, about.LESSON, about.STAGES
    kinds = (about.HISTORY,)

    def __init__(self, config: CarcaConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        d, g, trained = config.width, config.feature_width, np.flatnonzero(data.train.popularity)
        self.attributes = sparse.hstack(
            [
                encode_features(data.attributes, vocabularies["attributes"], trained),
                encode_texts(list(data.items["text"]), Vocabulary(vocabularies["words"], _WORDS_READ), trained),
            ],
            format="csr",
        )
        self.dated = config.context and data.has_times
        self.columns = encode_features(data.context, vocabularies["context"], data.train.rows)
        n_attributes, n_context = self.attributes.shape[1], self.columns.shape[1] + DATE_FEATURES * self.dated
        self.has_attributes, self.has_context = n_attributes > 0, n_context > 0

        self.ids = nn.Parameter(torch.randn(data.n_items, d) * 0.05)  # z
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
        self.additions = ("add_items", "date") if self.dated else ("add_items",)
        self.parts, self.kinds = (about.PAST,), (about.HISTORY.but(attention=config.scorer == "cross"),)
        if config.scorer == "cross":
            self.cross = CrossAttention(config)
            self.share_parts = (about.PAST,)
            self.parts += (about.BIAS,) if config.loss == "bce" else ()

    @classmethod
    def choose_vocabularies(cls, config: CarcaConfig, data: Dataset) -> Vocabularies:
        trained = np.flatnonzero(data.train.popularity)
        texts = data.items["text"].iloc[trained]
        return {
            "attributes": choose_features(data.attributes.iloc[trained]) if config.attributes else [],
            "words": choose_words(texts, size=config.text_words, min_texts=2, skip_stop_words=True),
            "context": choose_features(data.context.iloc[data.train.rows]) if config.context else [],
        }

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        missing = {
            "The items have no attributes or text, so CARCA trains on their ids alone.": data.attributes.shape[1] == 0
            and not data.items["text"].ne("").any(),
            "There are no timestamps, so CARCA trains without dates.": not data.has_times,
        }
        return [note for note, applies in missing.items() if applies]

    @classmethod
    def check(cls, config: CarcaConfig, data: Dataset) -> None:
        if data.train.lengths.max() < 2:
            raise HeedError("CARCA learns what follows what, and no user has two training events. Add more data.")

    @classmethod
    def footprint(cls, config: CarcaConfig, data: Dataset) -> dict[str, float]:
        d, length = config.width, min(config.max_history, int(data.train.lengths.max()))
        negatives = min(config.negatives, data.n_items) if config.loss == "softmax" else 0
        per_event = config.heads * (10 * negatives + 4 * length * (config.blocks + 2)) + 20 * d * (config.blocks + 1)
        weights = d * (data.n_items + 5 * d * (config.blocks + 1)) + config.feature_width * (d + config.text_words)
        return {
            "Lower width.": WEIGHT_COPIES * weights,
            "Lower batch_size or negatives.": (config.batch_size + length) * per_event,
            "Set context=false, or shrink the data with {core}.": 70
            * len(data.events)
            * data.has_times
            * config.context,
        }

    def embed_items(self, items: np.ndarray) -> Tensor:
        """Item x width: the part of e that does not depend on the event."""
        embedded = self.from_id(self.ids.index_select(0, self.tensor(items)))
        if self.has_attributes:
            embedded = embedded + self.from_features(Bags.of(self.attributes[items], self.ids) @ self.attribute_weights)
        return F.normalize(embedded) if self.config.unit_items else embedded

    def embed_context(self, rows: np.ndarray, times: np.ndarray | None = None) -> Tensor | None:
        """... x width: the rest of e, for rows of the events. `times` stands in for their own."""
        if not self.has_context:
            return None
        features = [self.columns[rows.ravel()].toarray()] if self.columns.shape[1] else []
        if self.dated:
            features.append(self._dates[rows.ravel()] if times is None else encode_dates(times.ravel(), *self._span))
        embedded = self.tensor(np.hstack(features)) @ (self.context_weights @ self.from_features.weight.T)
        return embedded.unflatten(0, rows.shape)

    @cached_property
    def times(self) -> np.ndarray:
        return self.data.events["timestamp"].to_numpy()

    @cached_property
    def _span(self) -> tuple[np.datetime64, np.datetime64]:
        trained = self.times[self.data.train.rows]
        return trained.min(), trained.max()

    @cached_property
    def _dates(self) -> np.ndarray:
        return encode_dates(self.times, *self._span)

    def encode(self, embedded: Tensor) -> tuple[Tensor, list[Tensor]]:
        """F (batch x position x width), and each block's attention."""
        x, attention = F.dropout(embedded, self.config.dropout, self.training), []
        for block in self.blocks:
            x, weights = block(x)
            attention.append(weights)
        return self.norm(x), attention

    def score_paired(self, profile: Tensor, at: Tensor, targets: Tensor) -> Tensor:
        """Batch x target, without the bias. `at` (batch x target) is the last position that each target sees."""
        if self.config.scorer == "dot":
            return (_at(profile, at) * targets).sum(-1)
        return self.cross.paired(profile, at, targets)[1].sum((0, 3))

    def score_shared(self, profile: Tensor, at: Tensor, items: Tensor, context: Tensor | None) -> Tensor:
        """Batch x query x item, without the bias, for items that every query is offered."""
        if self.config.scorer == "dot":
            state = _at(profile, at)
            return state @ items.T if context is None else state @ items.T + (state * context).sum(-1, keepdim=True)
        if context is not None and self.config.leaky_projections:  # Q is not linear, so go one request at a time
            scores = [self.score_paired(profile[[row]], at[[row]], items + context[[row]]) for row in range(len(at))]
            return torch.stack(scores)
        score = self.cross.ranked if at.shape[1] == 1 and not self.training else self.cross.shared
        return score(profile, at, items, context)

    @cached_property
    def _windows(self) -> tuple[np.ndarray, np.ndarray]:
        """Every history, cut from its end into runs of `max_history` targets: (first event, targets)."""
        train, size = self.data.train, self.config.max_history
        from_end = train.starts[train.users + 1] - 1 - np.arange(len(train.items))
        ends = np.flatnonzero(from_end % size == 0)
        lengths = np.minimum(ends - train.starts[train.users[ends]], size)
        return (ends - lengths)[lengths > 0], lengths[lengths > 0]

    @cached_property
    def _cuts(self) -> np.ndarray:
        """Where the batches part, with the runs in order of length."""
        return 1 + np.flatnonzero(np.diff((np.sort(self._windows[1]).cumsum() - 1) // self.config.batch_size))

    @property
    def steps(self) -> int:
        return len(self._cuts) + 1

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        # Runs of like length go together, so next to nothing is padding.
        firsts, lengths = self._windows
        order = rng.permutation(len(firsts))
        order = order[np.argsort(lengths[order], kind="stable")]
        batches = np.split(order, self._cuts)
        for batch in rng.permutation(len(batches)):
            yield self.loss(firsts[batches[batch]], lengths[batches[batch]], rng)

    def loss(self, firsts: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> Tensor:
        """Each position predicts the next event, in that event's context. The sum is divided by `batch_size`."""
        train, steps = self.data.train, np.arange(lengths.max() + 1)
        events = firsts[:, None] + np.minimum(steps, lengths[:, None])
        real, at = self.tensor(steps[1:] <= lengths[:, None]), self.tensor(steps[None, :-1])
        drawn, ruled_out = draw_negatives(train, train.users[firsts], self.config.negatives, rng)
        needed, place = np.unique(np.concatenate([drawn, train.items[events].ravel()]), return_inverse=True)
        embedded = self.embed_items(needed).index_select(0, self.tensor(place))
        negatives, taken = embedded[: len(drawn)], embedded[len(drawn) :].unflatten(0, events.shape)
        context = self.embed_context(train.rows[events])
        if context is not None:
            taken, context = taken + context, context[:, 1:]

        profile, _ = self.encode(taken[:, :-1])
        positive = self.score_paired(profile, at, taken[:, 1:])
        if self.config.loss == "softmax":
            negative = self.score_shared(profile, at, negatives, context) + self.tensor(ruled_out)[:, None]
            stands_for = math.log(train.n_items / len(drawn))  # the sample's total estimates the whole catalogue's
            losses = softmax_loss(positive, log_total(negative) + stands_for)
        else:
            picked = rng.integers(len(drawn), size=real.shape)
            targets = F.embedding(self.tensor(picked), negatives)
            negative = self.score_paired(profile, at, targets if context is None else targets + context)
            negative = negative + self.tensor(np.take_along_axis(ruled_out, picked, 1))
            bias = self.cross.out.bias if self.config.scorer == "cross" else 0
            losses = log_loss(positive + bias, F.softplus(negative + bias))
        return (losses * real).sum() / self.config.batch_size

    def scorer(self, history: Histories) -> CarcaScorer:
        return CarcaScorer(self, history)


def _at(profile: Tensor, at: Tensor) -> Tensor:
    return torch.take_along_dim(profile, at[..., None], 1)
