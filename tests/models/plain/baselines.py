"""The baselines, fitted again in dense NumPy."""

from functools import cached_property

import numpy as np
import torch

from tests.models.plain.dense import Transcription, edited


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
