"""Sparse rows on a device: products, and a softmax within each row, with no padding."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from recsys_core.models.ops.devices import send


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

    @classmethod
    def of_lengths(cls, lengths: Tensor, columns: Tensor, weights: Tensor) -> "Bags":
        rows = torch.repeat_interleave(lengths, output_size=len(columns))
        return cls(rows, columns, weights, F.pad(lengths.cumsum(0), (1, 0)))

    @classmethod
    def of_slots(cls, slots: Tensor, like: Tensor) -> "Bags":
        """A one for each entry of a table that is padded with -1."""
        columns = slots[slots >= 0]
        return cls.of_lengths((slots >= 0).sum(1), columns, like.new_ones(len(columns)))

    @property
    def lengths(self) -> Tensor:
        return self.offsets.diff()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def first(self, rows: int, entries: int) -> "Bags":
        """The first rows. The caller counts their entries, so that nothing is read back from the device."""
        return Bags(self.rows[:entries], self.columns[:entries], self.weights[:entries], self.offsets[: rows + 1])

    def spans(self, starts: Tensor, lengths: Tensor) -> "Bags":
        """A row for each run of consecutive entries."""
        entries = runs_of(starts, lengths)
        return Bags.of_lengths(lengths, self.columns[entries], self.weights[entries])

    def take(self, rows: Tensor) -> "Bags":
        return self.spans(self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows])

    def where(self, kept: Tensor) -> "Bags":
        """The entries that a mask keeps."""
        lengths = torch.bincount(self.rows[kept], minlength=len(self))
        return Bags.of_lengths(lengths, self.columns[kept], self.weights[kept])

    def among(self, columns: Tensor, width: int) -> "Bags":
        """The entries in these of its `width` columns, which are numbered by their places."""
        places = places_of(columns, width)[self.columns]
        return replace(self, columns=places).where(places >= 0)

    def dense(self, width: int) -> Tensor:
        return self.weights.new_zeros(len(self), width).index_put_((self.rows, self.columns), self.weights)

    def above(self, other: "Bags") -> "Bags":
        both = ((self.lengths, other.lengths), (self.columns, other.columns), (self.weights, other.weights))
        return Bags.of_lengths(*map(torch.cat, both))

    def apart(self) -> "Bags":
        """Each entry in a row of its own."""
        return Bags.of_lengths(torch.ones_like(self.columns), self.columns, self.weights)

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


def runs_of(starts: Tensor, lengths: Tensor) -> Tensor:
    """Runs of consecutive numbers, end to end."""
    shifts = torch.repeat_interleave(starts - (lengths.cumsum(0) - lengths), lengths)
    return shifts + torch.arange(len(shifts), device=shifts.device)


def places_of(numbers: Tensor, size: int) -> Tensor:
    """For each number below `size`, its place among these distinct ones, or -1."""
    places = numbers.new_full((size,), -1)
    places[numbers] = torch.arange(len(numbers), device=numbers.device)
    return places


def row_of(matrix: sparse.csr_array, row: int) -> np.ndarray:
    """The columns that a row has."""
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].astype(np.int64)
