"""The baselines, fitted again in dense NumPy."""

import math
from functools import cached_property

import numpy as np
import torch

from tests.models.plain.dense import Transcription, edited
from tests.synthetic import START


class PlainBaseline(Transcription):
    @cached_property
    def x(self):
        return self.data.train.weighted.toarray().astype(float)

    def inputs(self, user, edit):
        past = edited(self.history.of(user).tolist(), edit, "history", edit.add_items)
        return {item: self.weight(user, item) for item in past}

    def parts(self, history):
        return {"past items": torch.tensor(np.array(list(history.values())) @ self.weights[list(history)])}

    def scores(self, users):
        return torch.tensor(np.stack([self.scores_under(user) for user in users]))


class PlainPopularity(PlainBaseline):
    def parts(self, history):
        return {"popularity": torch.tensor(np.log1p(self.x.sum(0)))}


class PlainItemKnn(PlainBaseline):
    @cached_property
    def weights(self):
        norms = np.linalg.norm(self.x, axis=0)
        cosines = self.x.T @ self.x / (np.outer(norms, norms) + self.config.shrinkage)
        np.fill_diagonal(cosines, 0)
        nearest_first = np.argsort(-cosines.round(7), axis=1, kind="stable")
        np.put_along_axis(cosines, nearest_first[:, self.config.neighbors :], 0, axis=1)
        return cosines


class PlainEase(PlainBaseline):
    @cached_property
    def weights(self):
        """By its definition rather than its closed form: a ridge regression of each item on all the others."""
        size = self.data.n_items
        weights = np.zeros((size, size))
        for item in range(size):
            others = np.arange(size) != item
            x = self.x[:, others]
            system = x.T @ x + self.config.penalty * np.eye(size - 1)
            weights[others, item] = np.linalg.solve(system, x.T @ self.x[:, item])
        return weights


class PlainTrending(PlainBaseline):
    def inputs(self, user, edit):
        return user

    def parts(self, user):
        """A user's own clock is the end of one of 64 periods, each with as many events."""
        days = (self.data.events["timestamp"].to_numpy()[self.history.rows] - START) / np.timedelta64(1, "D")
        own = days[self.history.span(user)]
        ends = [np.sort(days)[math.ceil(period * len(days) / 64) - 1] for period in range(1, 65)]
        now = min(end for end in ends if end >= own.max()) if self.config.clock == "own" and len(own) else days.max()
        counts = np.zeros(self.data.n_items)
        for item, day, weight in zip(self.history.items, days, self.history.weights, strict=True):
            counts[item] += weight * 0.5 ** ((now - day) / self.config.half_life) * (day <= now)
        return {"recent popularity": torch.tensor(np.log1p(counts))}
