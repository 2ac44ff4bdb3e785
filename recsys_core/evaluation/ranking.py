"""From scores to ranked lists."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recsys_core.errors import HeedError
from recsys_core.models.base.contract import Scorer
from recsys_core.models.ops.transfer import room_on, to_numpy

_BLOCK_SCORES = 2**23
Score = Callable[[np.ndarray], Tensor]  # from users to user x item


def users_at_once(n_items: int, device: torch.device) -> int:
    return max(_BLOCK_SCORES * room_on(device) // n_items, 1)


def unseen_scores(
    scorer: Scorer[Any], users: np.ndarray, score: Score | None = None
) -> Iterator[tuple[np.ndarray, Tensor]]:
    """Blocks of users with their scores, which are -inf on what they have seen. `score` stands in for the scorer's.

    Put results into arrays made up front: small ones kept from each block stop the heap reusing its scores' memory.
    """
    size = users_at_once(scorer.data.n_items, scorer.model.device)
    for first in range(0, len(users), size):
        block = users[first : first + size]
        with torch.no_grad():
            scores = (score or scorer.scores)(block)
        if not (scorer.model.lists_only or scores.sum(1).isfinite().all()):
            raise NotFiniteError
        rows, seen = scorer.history.seen[block].nonzero()
        scores[rows, seen] = -torch.inf
        yield block, scores


class NotFiniteError(HeedError):
    def __init__(self, *_: object) -> None:
        super().__init__("The model gives scores that are not finite.", "Train it again with a lower learning_rate.")


def finite(scores: np.ndarray) -> np.ndarray:
    """The scores, checked: a NaN loses no comparison, so it would pass for rank 1."""
    if not np.isfinite(scores).all():
        raise NotFiniteError
    return scores


def best_items(scores: np.ndarray, k: int, precedence: np.ndarray | None = None) -> np.ndarray:
    """Up to k items, best first, with ties in order of `precedence`. An item at -inf is never listed."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    near = np.flatnonzero((scores >= floor) & (scores > -np.inf))
    return near[np.lexsort((near if precedence is None else precedence[near], -scores[near]))][:k]


def best_of_each(scores: Tensor, k: int, precedence: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each row, its `best_items` and their scores. Only a row with a tie needs a look of its own."""
    values, items = map(to_numpy, scores.topk(min(k + 1, scores.shape[1])))
    tied = (values[:, 1:] == values[:, :-1]).any(1) | np.isinf(values[:, -1])
    for row, (top, best) in enumerate(zip(items[:, :k], values[:, :k], strict=True)):
        if tied[row]:
            whole = to_numpy(scores[row])
            best = whole[top := best_items(whole, k, precedence)]
        yield top, best


def rank_of(scores: np.ndarray, item: int, precedence: np.ndarray) -> np.ndarray:
    """Where `best_items` puts the item, from 1, along the last axis."""
    own = scores[..., [item]]
    return 1 + ((scores > own) | ((scores == own) & (precedence < precedence[item]))).sum(-1)
