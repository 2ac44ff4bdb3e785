"""Trio's network. Items are encoded, requests are weighed, and reading one against the other gives the score.

    z_i     = gate(id, attention over words + attributes)
    t(p, i) = a_p exp(s cos(z_p, W z_i)) + b_p c(p, i)      for each piece p: a past item, or a friend
    score   = g log(1 + sum_p t(p, i)) + popularity         the attention on p is t(p, i) / sum_p t(p, i)

For a past item, a and b are learned from its age, and c from what was counted of the pair. For a friend, both are one
learned trust, and c is how lately the friend took i. An item with no events has no id, counts or popularity. Training
hides those from some items, and so learns to score a new one from its words and attributes.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.models.base.words import Pretrained, WordEmbeddings
from recsys_core.models.ops.bags import Bags, places_of
from recsys_core.models.ops.negatives import log_total, softmax_loss
from recsys_core.models.trio.config import TrioConfig

PAIR_FEATURES = 7
AGE_FEATURES = 3
TRUST_FEATURES = 7
TOOK_FEATURES = 3
FADES = 3
_SHORT = 0.3  # added to a code's squared length, so that an item that has learned little is like no other
_HIDDEN = 16
_STARTS = -5.0, -8.0  # of log a and log b. The counts start with next to no say, and must earn it
_AGAIN = 4.0  # where repeats are kept, a past item starts by speaking for itself a little more than for one like it
_PACE = 3  # single weights are multiplied by this, to learn as quickly as layers do
Codes = Float[Tensor, "item width"]


class Counts(NamedTuple):
    """The last row is for an item that has no events."""

    neighbors: Int[Tensor, "item slot"]  # an empty slot holds that last row's number
    pairs: Float[Tensor, "item slot feature"]
    popularity: Float[Tensor, " item"]  # the log of 1 plus its events

    @classmethod
    def blank(cls, n_items: int, slots: int) -> "Counts":
        neighbors = torch.full((n_items + 1, slots), n_items, dtype=torch.int32)
        return cls(
            neighbors, torch.zeros(*neighbors.shape, PAIR_FEATURES, dtype=torch.bfloat16), torch.zeros(n_items + 1)
        )


class Catalogue(NamedTuple):
    """Any items: stored, edited or new."""

    numbers: Int[Tensor, " item"]  # their rows of the ids and the counts
    words: Bags  # an entry for each occurrence
    attributes: Bags

    def take(self, rows: Int[Tensor, " item"]) -> "Catalogue":
        return Catalogue(self.numbers[rows], self.words.take(rows), self.attributes.take(rows))


class Items(NamedTuple):
    numbers: Int[Tensor, " item"]
    codes: Codes  # as a past item
    queries: Codes  # as a candidate
    muted: Int[Tensor, "item slot"]  # the past items that may not speak for it, which begin with itself

    def take(self, rows: Tensor | slice) -> "Items":
        return Items(*(one[rows] if isinstance(rows, slice) else one.index_select(0, rows) for one in self))


class Friends(NamedTuple):
    pieces: Bags  # request x the rows of `latest`, with weight 0 for a friend who has taken nothing yet
    features: Float[Tensor, "piece feature"]
    latest: Bags  # x item: the few last items of a friend, whose mean is that friend's code
    took: Bags  # piece x item
    took_features: Float[Tensor, "event feature"]


class Requests(NamedTuple):
    items: Int[Tensor, " past"]  # the distinct past items
    past: Bags  # request x those, with each event's weight
    ages: Float[Tensor, "piece feature"]
    friends: Friends | None
    periods: Int[Tensor, " request"]


class Pieces(NamedTuple):
    """One kind of evidence, weighed as far as it can be without a candidate."""

    codes: Float[Tensor, "row width"]
    alike: Bags  # request x the rows of `codes`: a
    counted: Bags  # the same for past items, and piece x item for friends: b


class Weighed(NamedTuple):
    items: Int[Tensor, " past"]
    past: Pieces
    friends: Pieces | None


class Terms(NamedTuple):
    """The two terms of t, summed over a request's pieces or else for each piece."""

    alike: Float[Tensor, "row item"]
    counted: Float[Tensor, "row item"]

    @property
    def total(self) -> Float[Tensor, "row item"]:
        return self.alike + self.counted


def total_of(read: list[Terms]) -> Float[Tensor, "request item"]:
    return sum((terms.total for terms in read[1:]), read[0].total)


class Batch(NamedTuple):
    requests: Requests
    catalogue: Catalogue  # all the items that it needs
    past: Int[Tensor, " past"]  # these two are places in the catalogue
    candidates: Int[Tensor, " item"]
    muted: Int[Tensor, "item 1"]  # the candidates' own numbers, since one that passes for new has lost its own
    counts: Counts  # made without its users
    trends: Float[Tensor, "period item fade"]
    targets: Bags  # request x candidate
    offsets: Float[Tensor, "request item"]  # how many items each candidate stands for as a negative, as a log


def _small_network(*sizes: int) -> nn.Sequential:
    """It starts at zero."""
    layers = [nn.Linear(before, after) for before, after in pairwise(sizes)]
    for weights in layers[-1].parameters():
        nn.init.zeros_(weights)
    return nn.Sequential(*(one for layer in layers[:-1] for one in (layer, nn.SiLU())), layers[-1])


def _shortened(codes: Codes) -> Codes:
    return codes * (codes.square().sum(1, keepdim=True) + _SHORT).rsqrt()


class TrioNetwork(WordEmbeddings):
    neighbors: Tensor
    pairs: Tensor
    popularity: Tensor
    lifts: Tensor

    def __init__(
        self,
        config: TrioConfig,
        n_items: int,
        n_words: int,
        n_attributes: int,
        pretrained: Pretrained | None,
        social: bool,
        trending: bool,
        again: bool,
    ) -> None:
        super().__init__()
        self.config = config
        d = config.width
        self.reads_words = n_words > 0
        self.has_attributes = n_attributes > 0
        self.social = social
        self.trending = trending
        for name, table in Counts.blank(n_items, config.neighbors if config.counts else 0)._asdict().items():
            self.register_buffer(name, table)
        if config.likeness:
            self.ids = nn.Parameter(torch.randn(n_items, d) * 0.05)
            self.turn = nn.Parameter(torch.zeros(d, d))  # W, less the identity
            self.sharpness = nn.Parameter(torch.zeros(()))  # log (s / 5)
        if self.reads_words:
            self.lay_out_words(n_words, d, 0.05, pretrained)
            if config.pooling == "attention":
                self.word_sharpness = nn.Parameter(torch.tensor(1.5))
        if self.has_attributes:
            self.attributes = nn.Parameter(torch.randn(n_attributes, d) * 0.05)
        if self.reads_words or self.has_attributes:
            self.gate = nn.Linear(2 * d, d)
            self.new_sharpness = nn.Parameter(torch.zeros(()))  # what a new item adds to log s
        self.new_bias = nn.Parameter(torch.zeros(()))  # stands in for a new item's popularity
        self.register_buffer("lifts", torch.zeros(n_items + 1))  # what it gets besides, outside training
        self.age = _small_network(AGE_FEATURES, _HIDDEN, 1 + config.counts)
        if config.predict != "any":
            self.age_power = nn.Parameter(torch.zeros(1 + config.counts))
        if config.counts:
            self.pair_logit = _small_network(PAIR_FEATURES + 2, _HIDDEN, _HIDDEN, 1)  # f
        if social:
            self.trust = _small_network(TRUST_FEATURES, _HIDDEN, _HIDDEN, 1)
            self.took_fade = nn.Parameter(torch.zeros(TOOK_FEATURES))
        self.again = again
        if again:  # the log of c for an item and itself, less `_AGAIN`: for all items, and for each
            self.again_logit = nn.Parameter(torch.zeros(()))
            self.again_logits = nn.Parameter(torch.zeros(n_items + 1))
        self.gain = nn.Parameter(torch.zeros(()))  # log (g / 3)
        self.popularity_weights = nn.Parameter(torch.zeros(1 + FADES * trending))

    @property
    def counts(self) -> Counts:
        return Counts(self.neighbors, self.pairs, self.popularity)

    def attend_to_words(self, words: Bags) -> tuple[Bags, Codes]:
        """The attention, and each text's code. A word's direction is what it says, and its length draws attention.

        Were its length part of what it says, a word could sway the code with little attention, unseen in a heatmap.
        """
        embedded, used = self.embed_words(words)
        logits = torch.zeros_like(words.weights)
        if self.config.pooling == "attention":
            logits = (self.word_sharpness * torch.linalg.vector_norm(embedded, dim=1)).index_select(0, used.columns)
        attention = words.softmax(logits)
        return words.weighted(attention), used.weighted(attention) @ F.normalize(embedded)

    def blend(self, catalogue: Catalogue) -> tuple[Codes, Codes | None]:
        """z and the gate. A new item has no id to go by."""
        known: Bool[Tensor, "item 1"] = self.popularity[catalogue.numbers, None] > 0
        ids = self.ids.index_select(0, catalogue.numbers.clamp(max=len(self.ids) - 1))
        if not (self.reads_words or self.has_attributes):
            return ids * known, None
        content = torch.zeros_like(ids)
        if self.reads_words:
            content = content + self.attend_to_words(catalogue.words)[1]
        if self.has_attributes:
            content = content + catalogue.attributes @ self.attributes
        gate = torch.sigmoid(self.gate(torch.cat([ids, content], 1))) * known
        return torch.lerp(content, ids, gate), gate

    def encode(self, catalogue: Catalogue, noisy: bool = False) -> Items:
        if not self.config.likeness:
            nothing = self.gain.new_zeros(len(catalogue.numbers), 1)
            return Items(catalogue.numbers, nothing, nothing, catalogue.numbers[:, None])
        z, gate = self.blend(catalogue)
        codes = _shortened(F.dropout(z, self.config.dropout, noisy))
        sharpness: Tensor = self.sharpness
        if gate is not None:
            sharpness = sharpness + self.new_sharpness * (self.popularity[catalogue.numbers, None] == 0)
        queries = 5 * sharpness.exp() * _shortened(z + z @ self.turn)
        return Items(catalogue.numbers, codes, queries, catalogue.numbers[:, None])

    def weigh(self, requests: Requests, codes: Codes, every_code: Codes) -> Weighed:
        """`codes` are those of the requests' past items. Friends' codes come from those of the whole catalogue."""
        past = requests.past
        logits = 2 * self.age(requests.ages)
        if self.config.predict != "any":
            logits = logits + _PACE * self.age_power * requests.ages[:, :1]
        alike = past.weighted(past.weights * (logits[:, 0] + _STARTS[0]).exp())
        counted = past.weighted(past.weights * (logits[:, -1] + _STARTS[1]).exp())
        if (friends := requests.friends) is None:
            return Weighed(requests.items, Pieces(codes, alike, counted), None)
        trust = 2 * self.trust(friends.features)[:, 0]
        took = friends.took
        lately = trust.index_select(0, took.rows) + _PACE * friends.took_features @ self.took_fade
        theirs = Pieces(
            _shortened(friends.latest @ every_code),
            friends.pieces.weighted(friends.pieces.weights * (trust + _STARTS[0]).exp()),
            took.weighted(took.weights * (lately + _STARTS[1]).exp()),
        )
        return Weighed(requests.items, Pieces(codes, alike, counted), theirs)

    def read(self, weighed: Weighed, items: Items, counts: Counts, apart: bool = False) -> list[Terms]:
        """For the past items, and then for any friends. A row is a request or, `apart`, one of its pieces."""
        past = weighed.past
        friends = weighed.friends
        place = places_of(weighed.items, len(counts.popularity))
        muted = place[items.muted]
        columns, slots = (muted >= 0).nonzero().T
        silent = muted[columns, slots], columns

        logits = past.codes @ items.queries.T
        logits[silent] = -torch.inf
        alike = (past.alike.apart() if apart else past.alike) @ logits.exp_()
        counted = alike.new_zeros(())
        if self.config.counts:
            table = self._pair_table(weighed.items, place, items.numbers, counts)
            table[silent] = 0
            counted = (past.counted.apart() if apart else past.counted) @ table
        if self.again:
            own = (muted[:, 0] >= 0).nonzero()[:, 0]
            logit = _AGAIN + _PACE * (self.again_logit + self.again_logits.index_select(0, items.numbers[own]))
            itself = torch.zeros_like(logits).index_put_((muted[own, 0], own), logit.exp())
            counted = counted + (past.counted.apart() if apart else past.counted) @ itself
        if friends is None:
            return [Terms(alike, counted)]
        groups = friends.alike.apart() if apart else friends.alike
        theirs = groups @ (friends.codes @ items.queries.T).exp_()
        return [Terms(alike, counted), Terms(theirs, self._took(friends.counted, groups, items.numbers))]

    def _pair_table(
        self, past: Tensor, place: Tensor, candidates: Tensor, counts: Counts
    ) -> Float[Tensor, "past item"]:
        """c: exp f where the past item is one of the candidate's neighbours, and 0 elsewhere."""
        near = counts.neighbors.index_select(0, candidates).flatten()
        found = (place >= 0).index_select(0, near).nonzero()[:, 0]
        rows = place[near[found]]
        columns = found // self.config.neighbors
        slots = found % self.config.neighbors
        pairs = counts.pairs.flatten(0, 1).index_select(0, candidates[columns] * self.config.neighbors + slots)
        popularity = torch.stack([counts.popularity[past][rows], counts.popularity[candidates][columns]], 1)
        logits = 2 * self.pair_logit(torch.cat([pairs.to(popularity), (popularity - 3) / 1.5], 1))[:, 0]
        table = logits.new_zeros(len(past), len(candidates))
        table.view(-1).index_add_(0, rows * len(candidates) + columns, logits.exp())
        return table

    def _took(self, took: Bags, groups: Bags, candidates: Tensor) -> Float[Tensor, "row item"]:
        distinct, inverse = candidates.unique(return_inverse=True)
        columns = places_of(distinct, len(self.popularity))[took.columns]
        found = (columns >= 0).nonzero()[:, 0]
        cells = groups.rows[took.rows[found]] * len(distinct) + columns[found]
        table = took.weights.new_zeros(len(groups) * len(distinct)).index_add_(
            0, cells, took.weights.index_select(0, found)
        )
        return table.view(len(groups), len(distinct)).index_select(1, inverse)

    def part(self, total: Float[Tensor, "*shape"]) -> Float[Tensor, "*shape"]:
        """The 1 stands for "nothing here", so a candidate that no piece speaks for gets nothing."""
        return 3 * self.gain.exp() * total.log1p()

    def biases(
        self, items: Int[Tensor, " item"], counts: Counts, trends: Float[Tensor, "period item fade"]
    ) -> Float[Tensor, "part period item"]:
        """Popularity, any recent popularity, and newness. The first fade is none: it counts all the events so far."""
        weights = _PACE * self.popularity_weights
        lasting = (weights[0] * counts.popularity[items]).expand(len(trends), -1)
        lift = 0 if self.training else self.lifts[items]
        new = ((self.popularity[items] == 0) * (_PACE * self.new_bias + lift)).expand_as(lasting)
        if not self.trending:
            return torch.stack([lasting, new])
        faded = trends.index_select(1, items) * weights[1:]
        return torch.stack([lasting + faded[..., 0], faded[..., 1:].sum(-1), new])

    def forward(self, batch: Batch, every_code: Codes) -> Float[Tensor, ""]:
        """The targets' weighted mean loss."""
        items = self.encode(batch.catalogue, noisy=True)
        targets = batch.targets
        candidates = items.take(batch.candidates)._replace(muted=batch.muted)
        weighed = self.weigh(batch.requests, items.codes.index_select(0, batch.past), every_code)
        total = total_of(self.read(weighed, candidates, batch.counts))
        bias = (
            self.biases(candidates.numbers, batch.counts, batch.trends).sum(0).index_select(0, batch.requests.periods)
        )
        scores = self.part(total) + bias
        positive = scores.flatten().index_select(0, targets.rows * scores.shape[1] + targets.columns)
        losses = softmax_loss(positive, log_total(scores + batch.offsets).index_select(0, targets.rows))
        if focus := self.config.focus:  # (1 - p^q) / q, the generalised cross-entropy of Zhang and Sabuncu, 2018
            losses = -torch.expm1(-focus * losses) / focus
        return losses @ targets.weights / targets.weights.sum()
