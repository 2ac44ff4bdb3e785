"""Lists that are filled one place at a time, under the rules that look at a whole list: variety and quotas."""

import numpy as np
import torch
from scipy import sparse

from recsys_core.data.rules import Steering

FIRST_PAGE = 10  # "at least" is met within these places, so that a longer list begins as a shorter one does


class _Quotas:
    """How many of each capped value each list holds. `full` marks the items that have a value at its cap."""

    def __init__(self, steering: Steering, order: np.ndarray, requests: int) -> None:
        self.caps = []
        self.full = np.zeros((requests, len(order)), bool)
        for most, values in steering.caps.values():
            by_item = values[order]
            counts = np.zeros((requests, values.shape[1]), np.int32)
            self.caps.append((most, by_item, by_item.T.tocsr(), counts))
            self.full |= (np.diff(by_item.indptr) > 0) & (most == 0)

    def add(self, rows: np.ndarray, items: np.ndarray) -> None:
        """One item for each of these lists."""
        for most, by_item, by_value, counts in self.caps:
            lists, values = _entries(by_item, items, rows)
            counts[lists, values] += 1
            filled = counts[lists, values] == most
            self.full[_entries(by_value, values[filled], lists[filled])] = True


def _entries(matrix: sparse.csr_array, rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each entry in these rows, its row's label and its column. SciPy's indexing is slow for so few."""
    starts = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - starts
    places = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
    return np.repeat(labels, lengths), matrix.indices[places]


def reordered(scores: np.ndarray, steering: Steering, precedence: np.ndarray, k: int) -> np.ndarray:
    """Request x rank, padded with -1. A barred item is at -inf. A cap gives way only where nothing else is left."""
    order = np.argsort(precedence)  # so that the first of equal values is the one to take
    left = scores[:, order]
    everyone = np.arange(len(scores))
    quotas = _Quotas(steering, order, len(left))
    lists = np.full((len(left), k), -1)
    page = min(k, max(FIRST_PAGE, sum(fewest for fewest, _ in steering.floors.values())))
    reserved = _reserve(left, steering, order, quotas, page)
    waiting = reserved.sum(1)
    penalties = torch.zeros(left.shape, dtype=torch.float32)
    tastes = [torch.from_numpy(one[order]) for one in steering.variety.values()]
    for place in range(k):
        values = left - penalties.numpy() if tastes else left
        allowed = reserved | (~quotas.full & ((waiting == 0) | (waiting < page - place))[:, None])
        best, found = _best(values, allowed)
        best[~found], found[~found] = _best(values[~found], True)
        rows, items = everyone[found], best[found]
        lists[rows, place] = order[items]
        counted = reserved[rows, items]
        quotas.add(rows[~counted], items[~counted])
        waiting[rows] -= counted
        left[rows, items] = -np.inf
        reserved[rows, items] = False
        for one in tastes:
            torch.maximum(penalties, one[best] @ one.T, out=penalties)
    return lists


def _reserve(scores: np.ndarray, steering: Steering, order: np.ndarray, quotas: _Quotas, room: int) -> np.ndarray:
    """A mask of the best items that meet each "at least", chosen first so that no cap is used up without them."""
    reserved = np.zeros(scores.shape, bool)
    for fewest, mask in steering.floors.values():
        members = mask[order]
        for _ in range(min(fewest, room)):
            best, found = _best(scores, members & ~reserved & ~quotas.full)
            rows = np.flatnonzero(found & (reserved[:, members].sum(1) < fewest) & (reserved.sum(1) < room))
            reserved[rows, best[rows]] = True
            quotas.add(rows, best[rows])
    return reserved


def _best(values: np.ndarray, allowed: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best allowed column, and whether it has one."""
    among = np.where(allowed, values, -np.inf)
    best = among.argmax(1)
    return best, among[np.arange(len(best)), best] > -np.inf


def gave_way(lists: np.ndarray, steering: Steering) -> dict[str, int]:
    """For each quota that some of these lists break, how many do."""
    rows, places = np.nonzero(lists >= 0)
    broken = {}
    for name, (most, values) in steering.caps.items():
        held = sparse.csr_array(
            (np.ones(len(rows), np.int32), (rows, lists[rows, places])), (len(lists), values.shape[0])
        )
        broken[name] = len(np.unique(((held @ values) > most).nonzero()[0]))
    for name, (fewest, mask) in steering.floors.items():
        broken[name] = int(((mask[lists] & (lists >= 0)).sum(1) < fewest).sum())
    return {name: count for name, count in broken.items() if count}
