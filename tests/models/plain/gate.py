"""GATE, with a dense column of users and a padded row of tokens for each item."""

from dataclasses import dataclass
from functools import cached_property

import torch

from recsys_core.models.base.edits import NO_EDIT
from tests.models.plain.dense import Transcription, edited, padded, softmax_over, words_of


@dataclass
class Inputs:
    """Lists over items end with the new item."""

    user: int
    history: list[int]
    tokens: list[list[int]]
    neighbors: list[list[int]]
    muted: list[tuple[int, int]]  # (item, neighbour)


class PlainGate(Transcription):
    def __init__(self, model, history):
        super().__init__(model, history)
        self.numbers = {word: number for number, word in enumerate(model.vocabularies["words"])}
        self.tokens = [self.read(text) for text in [*self.data.texts, ""]]
        self.neighbors = [[near for near in row if near >= 0] for row in [*model.neighbors.tolist(), []]]
        ratings = torch.tensor(self.data.train.weighted.toarray().T).to(model.users_in)
        self.ratings = torch.cat([ratings, torch.zeros_like(ratings[:1])])
        self.shown = self.ratings  # the encoder's input; `ratings` is the target

    @cached_property
    def confidence(self):
        """Item x user, the new user last: C, were that item in that history."""
        recency, train = self.config.recency, self.data.train
        c = torch.full((len(self.ratings), self.data.n_users + 1), 1.0 + recency, dtype=torch.float64)
        for user in range(self.data.n_users):
            for age, item in enumerate(reversed(train.of(user).tolist())):
                c[item, user] = 1 + recency * 2 ** (-age / 3)
        for (user, item), weight in self.event_weights.items():
            c[item, user] *= weight
        return (self.config.rho * c / c[train.items, train.users].mean()).to(self.ratings)

    def read(self, text):
        return [self.numbers[word] for word in words_of(text) if word in self.numbers][: self.config.max_words]

    def inputs(self, user, edit):
        tokens = list(self.tokens)
        for item, text in edit.texts:
            tokens[item] = self.read(text)
        return Inputs(
            user,
            edited(self.history.of(user).tolist(), edit, "history", edit.add_items),
            [[word for word in row if ("word", word, item) not in edit.removed] for item, row in enumerate(tokens)],
            [edited(row, edit, "neighbor", of=item) for item, row in enumerate(self.neighbors)],
            [(piece.of, piece.id) for piece in edit.removed if piece.kind == "neighbor"],
        )

    def codes(self, items, tokens):
        """z_g, the word attention A (item x aspect x token) and the gate G."""
        model, config, r = self.model, self.config, self.shown[items]
        if config.unit_ratings:
            r = r / r.norm(dim=1, keepdim=True).clamp(min=1e-9)
        z_r = torch.tanh(model.ratings_code(torch.tanh(r @ model.users_in + model.users_in_bias)))
        if not self.numbers:
            return z_r, None, None

        ids, real = padded([tokens[item] for item in items])
        d = model.words[ids]  # item x token x h
        if config.pooling == "mean":
            a = (real.to(d) / real.sum(1, keepdim=True).clamp(min=1))[:, None]
            z_c = torch.tanh((a @ d)[:, 0])
        else:
            a = softmax_over(model.aspects(torch.tanh(model.word_key(d))).mT, real[:, None])
            z_c = torch.tanh((a @ d).mT @ model.aspect_mix)
        w_g1, w_g2 = model.fuse.weight.chunk(2, dim=1)
        mixed = z_r @ w_g1.T + z_c @ w_g2.T + model.fuse.bias
        if config.fusion == "concat":
            return torch.tanh(mixed), a, None
        g = torch.sigmoid(mixed)
        return g * z_r + (1 - g) * z_c, a, g

    def hidden(self, items, tokens, neighbors):
        """What W4 multiplies, by part, and the neighbour attention."""
        model = self.model
        needed = list(dict.fromkeys([*items, *(near for item in items for near in neighbors[item])]))
        row = {item: number for number, item in enumerate(needed)}
        z_g = self.codes(needed, tokens)[0]
        own = z_g[: len(items)]
        hidden = {"own item": torch.tanh(model.expand(own))}
        if self.config.neighbors == "off":
            return hidden, None
        ids, real = padded([[row[near] for near in neighbors[item]] for item in items])
        w_n = model.neighbor_match.weight.T
        a = softmax_over(torch.einsum("ih,hk,ijk->ij", own, w_n, z_g[ids]), real)
        z_n = torch.einsum("ij,ijh->ih", a, z_g[ids])
        return {**hidden, "neighbourhood": torch.tanh(model.expand(z_n))}, a

    @property
    def w4(self):
        return self.model.users_in if self.config.tied else self.model.users_out

    def loss(self, items=None):
        items = self.ratings.any(1).nonzero()[:, 0].tolist() if items is None else items
        hidden, _ = self.hidden(items, self.tokens, self.neighbors)
        logits = sum(part @ self.w4.T for part in hidden.values()) + self.model.user_bias
        r, visible = self.ratings[items].sign(), self.shown[items].sign()
        confidence = (1 - r) + self.confidence[items, :-1] * (r - visible + self.config.visible_weight * visible)
        return (confidence * (r - torch.sigmoid(logits)) ** 2).sum()

    @cached_property
    def x(self):
        """Item x (width + 1): what a user's row and bias multiply. No edit changes it for the refit."""
        hidden, _ = self.hidden(list(range(self.data.n_items)), self.tokens, self.neighbors)
        summed = sum(hidden.values()).detach()
        return torch.cat([summed, torch.ones_like(summed[:, :1])], 1)

    def refit(self, user, history):
        """Weighted least squares of a user's 0/1 row on `x`, with the ridge as further rows."""
        x, target = self.x, torch.zeros_like(self.x[:, :1])
        target[history] = 1
        root_weights = (1 + (self.confidence[:-1, [user]] - 1) * target).sqrt()
        ridge = self.config.refit_penalty * (len(x) * x.var(0, correction=0)).mean()
        design = torch.cat([root_weights * x, ridge.sqrt() * torch.eye(x.shape[1]).to(x)])
        return torch.linalg.lstsq(design, torch.cat([root_weights * target, x.new_zeros(x.shape[1], 1)])).solution[:, 0]

    @cached_property
    def stored_rows(self):
        return torch.cat([self.w4, self.model.user_bias[:, None]], 1).detach()

    @cached_property
    def calibration(self):
        """The slope of trained scores on refitted ones, net of user and item means, and the row at no history."""
        users = self.ratings.any(0).nonzero()[:, 0].tolist()
        refitted = torch.stack([self.refit(user, self.data.train.of(user).tolist()) for user in users])
        trained = self.stored_rows[users]
        a, b = (s - s.mean(0) - s.mean(1, keepdim=True) + s.mean() for s in (refitted @ self.x.T, trained @ self.x.T))
        gain = (a * b).sum() / (a * a).sum()
        return gain, trained.mean(0) - gain * refitted.mean(0)

    def row(self, user, history):
        original = self.data.train.of(user).tolist()
        if original and history == original:
            return self.stored_rows[user]
        gain, blank = self.calibration
        return (self.stored_rows[user] if original else blank) + gain * (
            self.refit(user, history) - self.refit(user, original)
        )

    def parts(self, inputs, items=None):
        items = list(range(self.data.n_items)) if items is None else items
        row, (hidden, _) = self.row(inputs.user, inputs.history), self.hidden(items, inputs.tokens, inputs.neighbors)
        return {name: part @ row[:-1] for name, part in hidden.items()} | {"user bias": row[-1].expand(len(items))}

    def scores(self, users):
        return torch.stack([self.row(user, self.history.of(user).tolist()) for user in users]) @ self.x.T

    def weights(self, user, item, edit=NO_EDIT):
        """By (kind, "attention"): each piece's value."""
        inputs, found = self.inputs(user, edit), {}
        if self.numbers and self.config.pooling == "attention":
            by_word = found["word", "attention"] = dict.fromkeys(inputs.tokens[item], 0.0)
            by_token = self.codes([item], inputs.tokens)[1][0].sum(0) / self.config.d_a
            for word, weight in zip(inputs.tokens[item], by_token.tolist(), strict=False):
                by_word[word] += weight
        if self.config.neighbors != "off":
            a = self.hidden([item], inputs.tokens, inputs.neighbors)[1][0]
            found["neighbor", "attention"] = dict(zip(inputs.neighbors[item], a.tolist(), strict=False))
        return found
