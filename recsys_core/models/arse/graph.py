"""The social graph: each user's place in it, and distances along it."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from recsys_core.data.features import unit_rows
from recsys_core.models.arse.about import FRIEND
from recsys_core.models.base.edits import Edit
from recsys_core.models.ops.bags import Bags

_CORRUPTION = 0.3
_BATCH = 4096
_NEGATIVES = 256
_LEARNING_RATE = 0.02


def fit_places(follows: sparse.csr_array, places: Tensor, steps: int) -> Tensor:
    """e: the codes of a denoising autoencoder of the adjacency rows, shaped like `places`.

    A row holds both directions, so that a user who follows nobody still has a place.
    """
    adjacency = (follows + follows.T).sign().tocsr()
    inputs = Bags.of(unit_rows(adjacency), places)
    linked = inputs.lengths.nonzero()[:, 0]
    encoder, decoder = (nn.Parameter(torch.randn_like(places) * 0.1) for _ in range(2))
    optimizer = torch.optim.Adam([encoder, decoder], lr=_LEARNING_RATE)
    for _ in range(steps):
        rows = inputs.take(linked[torch.randperm(len(linked), device=places.device)[:_BATCH]])
        codes = torch.tanh(rows.weighted(F.dropout(rows.weights, _CORRUPTION)) @ encoder)
        present = (codes.index_select(0, rows.rows) * decoder.index_select(0, rows.columns)).sum(-1)
        absent = codes @ decoder.index_select(0, torch.randint(len(places), (_NEGATIVES,), device=places.device)).T
        optimizer.zero_grad()
        (F.softplus(-present).mean() + F.softplus(absent).mean()).backward()
        optimizer.step()
    return torch.tanh(inputs @ encoder.detach())


def hops(adjacency: sparse.csr_array, start: int, first: np.ndarray, most: int) -> np.ndarray:
    """Each user's distance from `start`, whose own edges lead to `first`. Past `most` it is infinite."""
    distance = np.full(adjacency.shape[0], np.inf)
    distance[start], frontier = 0, first
    for hop in range(1, most + 1):
        distance[frontier] = np.minimum(distance[frontier], hop)
        if hop < most:
            frontier = adjacency[np.flatnonzero(distance == hop)].indices
    return distance


def heard_by(friends: np.ndarray, edit: Edit) -> np.ndarray:
    """What becomes of a user's friends under an edit."""
    return edit.kept(FRIEND, friends, added=edit.add_friends)
