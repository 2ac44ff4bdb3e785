"""The counted parts of stored runs, over dense tables."""

import numpy as np
import torch
from torch.nn import functional as F

from tests.models.plain.arse import PlainArse
from tests.models.plain.dense import padded
from tests.models.plain.gate import PlainGate


def boost(layer, terms):
    g, c = layer.start * layer.growth.exp()
    return layer.weight * g * torch.log(1 + c * terms.sum(1))


class PlainCountedGate(PlainGate):
    def parts(self, inputs):
        model, items, past = self.model, list(range(self.data.n_items)), torch.zeros_like(self.ratings[1:, 0])
        ages = {item: age for age, item in enumerate(self.history.of(inputs.user)[::-1])}
        for item in inputs.history:
            newness = 1 + self.config.personal_recency * 2 ** (-ages.get(item, 0) / 3)
            past[item] = self.weight(inputs.user, item) * newness

        strengths = torch.tensor(model.similar.matrix().toarray())
        strengths[tuple(self.data.links.T.copy())] += 0.015
        for pair in inputs.muted:
            strengths[pair] = 0
        taken = strengths * past / past.sum().clamp(min=1e-30)

        has = torch.tensor([[word in row for word in range(len(self.numbers))] for row in self.tokens[:-1]]).to(past)
        lifts = past.sign() / max(len(inputs.history), 1) @ (has / (has[self.data.train.items].mean(0) + 0.01))
        ids, _ = padded(inputs.tokens[:-1])
        attention = (self.codes(items, inputs.tokens)[1].mean(1)[..., None] * F.one_hot(ids, len(self.numbers))).sum(1)
        return super().parts(inputs) | {
            "neighbours taken": boost(model.neighbor_boost, taken),
            "familiar words": boost(model.word_boost, attention * lifts),
        }


class PlainCountedArse(PlainArse):
    def bias(self, slices):
        """log(1 + the item's events so far, each at 0.3 to the power of its age in slices)."""
        counts = np.zeros((self.config.slices + 1, self.data.n_items))
        for user, item, when in ((user, *event) for user, row in enumerate(self.slices) for event in row.items()):
            counts[when:, item] += self.weight(user, item) * 0.3 ** np.arange(len(counts) - when)
        return torch.tensor(np.log1p(counts))[slices]

    def takings(self, user, slices, t, later=False):
        """Over the catalogue: a user's events up to slice t, faded. With `later`, the rest too, as new."""
        row = self.model.places.new_zeros(self.data.n_items)
        for item, when in slices[user].items():
            row[item] = self.weight(user, item) * self.config.carry ** max(t - when, 0) * (later or when <= t)
        return row

    def parts(self, inputs):
        model, user, t = self.model, inputs.user, self.clocks[inputs.user]
        past, beta = self.takings(user, inputs.slices, t), self.tastes(inputs.friends)[1][user]
        took = [beta[at] * self.takings(one, inputs.slices, t, True) for at, one in enumerate(inputs.friends[user])]
        alike = torch.tensor(model.similar.matrix().toarray()) * past / past.sum().clamp(min=1e-30)
        return super().parts(inputs) | {
            "friends who took it": boost(model.friend_boost, torch.stack([0 * past, *took], 1)),
            "similar past items": boost(model.item_boost, alike),
        }
