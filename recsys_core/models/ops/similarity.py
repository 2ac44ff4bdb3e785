"""Each item's most similar items, by the users they share."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Histories

_BLOCK = 1024


def overlaps(history: Histories, others: sparse.csr_array) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """Blocks of rows of the events, transposed, times `others`, with each entry's item. The diagonal is left out."""
    by_item = history.weighted.T.tocsr()
    for first in range(0, history.n_items, _BLOCK):
        block = by_item[first : first + _BLOCK] @ others
        rows = first + np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        block.data *= rows != block.indices
        yield rows, block


def cosines(history: Histories, shrinkage: float = 0.0) -> Iterator[tuple[int, sparse.csr_array]]:
    """Blocks of rows of the items x items cosine, with the first row's number."""
    norms = np.sqrt(np.bincount(history.items, history.weights**2, history.n_items))
    for number, (rows, block) in enumerate(overlaps(history, history.weighted)):
        block.data *= 1 / (norms[rows] * norms[block.indices] + shrinkage)
        block.eliminate_zeros()
        yield number * _BLOCK, block


def strongest(block: sparse.csr_array, count: int, floor: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` largest entries above `floor`, largest first: columns (-1 for none) and values."""
    columns = np.full((block.shape[0], count), -1, dtype=np.int64)
    values = np.zeros(columns.shape, dtype=np.float32)
    for row, (start, end) in enumerate(pairwise(block.indptr if count else ())):
        ids, weights = block.indices[start:end], block.data[start:end]
        cut = np.partition(weights, -count)[-count] if len(weights) > count else floor
        near = np.flatnonzero((weights >= cut) & (weights > floor))
        best = near[np.lexsort((ids[near], -weights[near]))][:count]
        columns[row, : len(best)] = ids[best]
        values[row, : len(best)] = weights[best]
    return columns, values
