"""Personal attention: evidence that is weighed by how much it meets this user and this item."""

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor, nn

from recsys_core.data.dataset import Histories
from recsys_core.data.limits import check_numbers
from recsys_core.models.ops.similarity import overlaps, strongest
from recsys_core.models.ops.transfer import send, to_numpy

# The powers by which a user's count of events, and the scored and the past item's, discount a shared user.
_BY_USER, _BY_SCORED, _BY_PAST = 0.5, 0.4, 0.5
_BLOCK_EVENTS = 2**12


class Boost(nn.Module):
    """g log(1 + c total): a part of the score, from a total of terms that are never negative."""

    start: Tensor

    def __init__(self, g: float, c: float, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = weight  # of the part in the whole score
        self.register_buffer("start", torch.tensor([g, c], dtype=torch.float32))
        self.growth = nn.Parameter(torch.zeros(2))  # so that weight decay pulls g and c to their start, not to 0

    def forward(self, total: Float[Tensor, "*shape"], alone: bool = False) -> Float[Tensor, "*shape"]:
        """Training fits the part as if it stood `alone`, which is without its weight."""
        g, c = self.start * self.growth.exp()
        return (1 if alone else self.weight) * g * torch.log1p(c * total)

    def split(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's personal attention and its share of the part. They are all 0 where nothing meets the request."""
        personal = terms / (terms.sum() or 1)
        return personal, personal * to_numpy(self(send(terms, self.start).sum()))


class Likeness:
    """How much a past item j speaks for an item i: the users whom they share, each discounted by three counts.

    This is the weighting of RP3beta (Paudel et al., 2016). It is a sum over users, so one user's part can be taken
    out again exactly.
    """

    def __init__(self, train: Histories, slots: int) -> None:
        counts = np.bincount(train.items, train.weights, train.n_items).clip(1)
        self.by_user = (train.lengths.clip(1) ** -_BY_USER).astype(np.float32)
        self.by_scored, self.by_past = (counts ** -np.array([[_BY_SCORED], [_BY_PAST]])).astype(np.float32)
        self.voices = (train.weighted * self.by_user[:, None] * self.by_past).tocsr()  # users x j
        self.train, found = train, [strongest(block, slots) for _, block in overlaps(train, self.voices)]
        self.ids, strengths = map(np.concatenate, zip(*found, strict=True))
        self.strengths = strengths * self.by_scored[:, None]
        self.matrix = as_matrix(self.ids, self.strengths)

    def of_targets(
        self, pasts: sparse.csr_array, rows: np.ndarray, users: np.ndarray, items: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """For each training event, its item's likeness to a row of `pasts`, without what its own user put into it."""
        totals, matrix, pasts = [], self.matrix.sorted_indices(), pasts.sorted_indices()
        for block in np.array_split(np.arange(len(items)), -(-len(items) // _BLOCK_EVENTS)):
            past, near = pasts[rows[block]], matrix[items[block]]
            own = past.multiply(near.sign()).multiply(self.voices[users[block]]).sum(1)
            totals.append(past.multiply(near).sum(1) - own * weights[block] * self.by_scored[items[block]])
        return np.concatenate(totals).clip(0)


class Nearest(nn.Module):
    """Each item's similar items. They are stored, since they take long to find."""

    ids: Int[Tensor, "item slot"]  # -1 for none
    strengths: Float[Tensor, "item slot"]

    def __init__(self, n_items: int, slots: int) -> None:
        super().__init__()
        self.register_buffer("ids", torch.zeros(n_items, slots, dtype=torch.int32))
        self.register_buffer("strengths", torch.zeros(n_items, slots))

    def fill(self, ids: np.ndarray, strengths: np.ndarray) -> None:
        self.ids.copy_(torch.from_numpy(ids))
        self.strengths.copy_(torch.from_numpy(strengths))

    def check(self) -> None:
        check_numbers(to_numpy(self.ids), -1, len(self.ids))
        if (self.strengths < 0).any():
            raise ValueError("it holds a negative likeness")

    def matrix(self) -> sparse.csr_array:
        """Scored items x past items."""
        return as_matrix(to_numpy(self.ids), to_numpy(self.strengths))


def as_matrix(ids: np.ndarray, strengths: np.ndarray) -> sparse.csr_array:
    offsets = np.append(0, (ids >= 0).sum(1).cumsum())
    return sparse.csr_array((strengths[ids >= 0], ids[ids >= 0], offsets), shape=(len(ids), len(ids)))
