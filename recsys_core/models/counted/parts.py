"""What the counted parts of both models are made of."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor, nn

from recsys_core.data.limits import check_numbers
from recsys_core.models.base.contract import Model
from recsys_core.models.ops.devices import send, to_numpy


class Counted(Model[Any]):
    """The counts are read from the run. If it is resumed, its network trains on and they stay as they are."""

    counted = True
    host_only = True

    def check_weights(self) -> None:
        super().check_weights()
        for table in (one for one in self.children() if isinstance(one, Similar)):
            check_numbers(to_numpy(table.ids), -1, len(table.ids))
            if (table.strengths < 0).any():
                raise ValueError("it holds a negative likeness")


class Boost(nn.Module):
    """weight g log(1 + c total): a part of the score, from a total of terms that are never negative."""

    start: Tensor

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = weight
        self.register_buffer("start", torch.ones(2))
        self.growth = nn.Parameter(torch.zeros(2))

    def forward(self, total: np.ndarray) -> Tensor:
        g, c = self.start * self.growth.exp()
        return self.weight * g * torch.log1p(c * send(total, self.start))

    def split(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's fraction of the total, and its share of the part."""
        fractions = terms / (terms.sum() or 1)
        return fractions, fractions * to_numpy(self(terms.sum(keepdims=True)))


class Similar(nn.Module):
    """Each item's similar items."""

    ids: Int[Tensor, "item slot"]  # -1 for none
    strengths: Float[Tensor, "item slot"]

    def __init__(self, n_items: int, slots: int) -> None:
        super().__init__()
        self.register_buffer("ids", torch.zeros(n_items, slots, dtype=torch.int32))
        self.register_buffer("strengths", torch.zeros(n_items, slots))

    def matrix(self) -> sparse.csr_array:
        """Scored items x past items."""
        ids, strengths = to_numpy(self.ids), to_numpy(self.strengths)
        offsets = np.append(0, (ids >= 0).sum(1).cumsum())
        return sparse.csr_array((strengths[ids >= 0], ids[ids >= 0], offsets), shape=(len(ids), len(ids)))
