"""Sparse rows on a device: products, and a softmax within each row, with no padding."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from recsys_core.models.ops.transfer import send


@dataclass(frozen=True)
class Bags:
    """A sparse matrix as one entry per non-zero, ordered by row."""

    rows: Tensor
    columns: Tensor
    weights: Tensor
    offsets: Tensor  # row + 1

    @classmethod
    def of(cls, matrix: sparse.csr_array, like: Tensor) -> "Bags":
        """The matrix on the device of `like`, in its precision."""
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        parts = rows, matrix.indices.astype(np.int64), matrix.data, matrix.indptr.astype(np.int64)
        return cls(*(send(part, like) for part in parts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def first(self, rows: int, entries: int) -> "Bags":
        """The first rows. The caller counts their entries, so that nothing is read back from the device."""
        return Bags(self.rows[:entries], self.columns[:entries], self.weights[:entries], self.offsets[: rows + 1])

    def weighted(self, weights: Tensor) -> "Bags":
        return replace(self, weights=weights)

    def __matmul__(self, table: Tensor) -> Tensor:
        return F.embedding_bag(
            self.columns, table, self.offsets, mode="sum", per_sample_weights=self.weights, include_last_offset=True
        )

    def softmax(self, logits: Tensor) -> Tensor:
        """Normalise one logit per entry within its row."""
        peaks = logits.new_zeros(len(self)).scatter_reduce(0, self.rows, logits.detach(), "amax", include_self=False)
        raised = (logits - peaks.index_select(0, self.rows)).exp()
        totals = logits.new_zeros(len(self)).index_add(0, self.rows, raised)
        return raised / totals.index_select(0, self.rows)


def from_lists(lists: list[np.ndarray], width: int) -> sparse.csr_array:
    """One row per list, with a one at each of its members, kept in the order given."""
    columns = np.concatenate([np.empty(0, dtype=np.int64), *lists])
    offsets = np.cumsum([0, *map(len, lists)])
    return sparse.csr_array((np.ones(len(columns), dtype=np.float32), columns, offsets), shape=(len(lists), width))


def from_pairs(pairs: np.ndarray, size: int) -> sparse.csr_array:
    """The adjacency matrix of (from, to) pairs."""
    return sparse.csr_array((np.ones(len(pairs), dtype=np.float32), (pairs[:, 0], pairs[:, 1])), shape=(size, size))


def with_spare_row(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.vstack([matrix, sparse.csr_array((1, matrix.shape[1]), dtype=matrix.dtype)], format="csr")


def as_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to sum to 1, with its entries kept in their order."""
    totals = np.repeat(matrix.sum(1), np.diff(matrix.indptr))
    return sparse.csr_array((matrix.data / totals, matrix.indices, matrix.indptr), shape=matrix.shape)


def spans(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of consecutive numbers, end to end: the run that each belongs to, and the numbers."""
    runs = np.repeat(np.arange(len(starts)), lengths)
    return runs, np.arange(len(runs)) + (starts - (np.cumsum(lengths) - lengths))[runs]


def row_of(matrix: sparse.csr_array, row: int) -> np.ndarray:
    """The columns that a row has."""
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].astype(np.int64)


def masked_softmax(logits: Tensor, real: Tensor) -> Tensor:
    """Softmax over the last axis: 0 on padding, and all 0, not NaN, where nothing is real."""
    return logits.masked_fill(~real, torch.finfo(logits.dtype).min).softmax(-1) * real
