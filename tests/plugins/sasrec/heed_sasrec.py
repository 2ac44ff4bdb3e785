"""A model like SASRec, written as a stranger would write it. Each candidate also attends to the user's genres."""

from typing import Literal

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from recsys_core.plugin import PAST_ITEMS, PIECES, Evidence, Kind, Map, NeuralConfig, NeuralModel, Scorer, to_numpy

WINDOW, BATCH = 12, 64
SELF = Map("causal", "What each past item looks back at", ("head", PIECES), "No item sees a later one.")
HISTORY = PAST_ITEMS.but(attention=True, maps=(SELF,))
GENRES = Kind("genre", "genre", "genres", attention=True, maps=(Map("facets", "Genres by facet", ("facet",)),))


class SasRecConfig(NeuralConfig):
    width: int = 32
    heads: Literal[1, 2, 4] = 2
    dropout: float = 0.1
    learning_rate: float = 0.05


def genres_of(data):
    """Each item's first, if it has any."""
    column = data.items.get("genres", data.items.get("genre", [""] * data.n_items))
    return [cell.split("|")[0] for cell in column]


class SasRec(NeuralModel[SasRecConfig]):
    name, title, config_type = "sasrec", "SASRec", SasRecConfig
    summary = "Reads the history with causal self-attention, and weighs the user's genres."
    parts, share_parts, kinds = ("sequence", "genres"), ("genres",), (HISTORY, GENRES)

    @classmethod
    def choose_vocabularies(cls, config, data):
        return {"genres": sorted(set(genres_of(data)) - {""})}

    def __init__(self, config, data, vocabularies):
        super().__init__(config, data, vocabularies)
        width, names = config.width, vocabularies["genres"]
        self.genre_of = np.array([names.index(name) if name else -1 for name in genres_of(data)])
        self.items = nn.Embedding(data.n_items + 1, width)  # the last row starts every sequence, and pads it
        self.out = nn.Linear(width, data.n_items + 1, bias=False)
        self.out.weight = self.items.weight
        self.places = nn.Parameter(torch.randn(WINDOW + 1, width) * 0.1)
        self.attention = nn.MultiheadAttention(width, config.heads, batch_first=True)
        self.dropout, self.layer_norm = nn.Dropout(config.dropout), nn.LayerNorm(width, bias=False)
        self.batch_norm = nn.BatchNorm1d(width)
        self.genres = nn.Parameter(torch.randn(2, len(names), width) * 0.1)  # facet x genre x width
        nn.init.normal_(self.items.weight, std=0.1)
        later = torch.ones(WINDOW + 1, WINDOW + 1, dtype=torch.bool).triu(1)
        self.register_buffer("later", later)
        self.register_buffer("causal", torch.zeros(later.shape).masked_fill(later, -torch.inf))
        self.register_buffer("positions", torch.arange(WINDOW + 1), persistent=False)

    def optimizer(self):
        return torch.optim.SGD(self.parameters(), self.config.learning_rate, momentum=0.9)

    def encode(self, histories):
        """Each place's state, the self-attention, and the padded items."""
        padded = np.full((len(histories), WINDOW + 1), self.data.n_items)
        for row, past in zip(padded, histories, strict=True):
            row[1 : len(past) + 1] = past
        items = self.tensor(padded)
        inputs = self.dropout(self.items(items) + self.places[self.positions])
        mixed, weights = self.attention(inputs, inputs, inputs, attn_mask=self.causal, average_attn_weights=False)
        return self.batch_norm(self.layer_norm(inputs + mixed).transpose(1, 2)).transpose(1, 2), weights, items

    def weigh(self, liked):
        """Attention and shares, each row x facet x item x genre, from a row x genre mask."""
        likeness = (self.items.weight[:-1] @ self.genres.transpose(1, 2))[None]
        liked = liked[:, None, None]
        weights = likeness.masked_fill(~liked, -1e9).softmax(-1) * liked
        return weights, weights * likeness

    def mask(self, genres):
        rows = np.zeros((len(genres), self.genres.shape[1]), dtype=bool)
        for row, own in zip(rows, genres, strict=True):
            row[own] = True
        return self.tensor(rows)

    def liked(self, past):
        return np.setdiff1d(self.genre_of[past], [-1])

    def epoch(self, number, rng):
        train = self.data.train
        users = rng.permutation(np.flatnonzero(train.lengths))
        for first in range(0, len(users), BATCH):
            histories = [train.of(user)[-WINDOW:] for user in users[first : first + BATCH]]
            states, _, items = self.encode(histories)
            by_genre = self.weigh(self.mask([self.liked(past[: len(past) // 2]) for past in histories]))[1].sum((1, 3))
            scores = self.out(states[:, :-1])[..., :-1] + by_genre[:, None]
            yield F.cross_entropy(scores.transpose(1, 2), items[:, 1:], ignore_index=self.data.n_items)

    def scorer(self, history):
        return SasRecScorer(self, history)


class SasRecScorer(Scorer[SasRec]):
    def inputs(self, user, edit):
        past = edit.history(self.history.of(user)[-WINDOW:])[-WINDOW:]
        return past, edit.kept(GENRES, self.model.liked(past))

    def parts(self, user, edits, items):
        model = self.model
        histories, genres = zip(*(self.inputs(user, edit) for edit in edits), strict=True)
        last = model.encode(histories)[0][np.arange(len(edits)), list(map(len, histories))]
        by_genre = model.weigh(model.mask(genres))[1].sum((1, 3))
        return torch.stack([model.out(last)[:, :-1], by_genre], 1)[..., model.tensor(items)]

    def evidence(self, user, item, edit):
        model, (past, genres) = self.model, self.inputs(user, edit)
        own = slice(1, len(past) + 1)
        causal = to_numpy(model.encode([past])[1][0].masked_fill(model.later, 0)[:, own, own])
        causal = causal / causal.sum(-1, keepdims=True)
        facets, shares = (to_numpy(values[0, :, item])[:, genres] for values in model.weigh(model.mask([genres])))
        return [
            Evidence(HISTORY, past, causal[:, -1].mean(0) if len(past) else np.empty(0), maps={"causal": causal}),
            Evidence(GENRES, genres, facets.mean(0), shares.sum(0), {"facets": facets}),
        ]
