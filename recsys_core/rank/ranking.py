"""The one place that bars what a user has seen, applies rules, breaks ties and takes a top k.

Pages, metrics and reports all `read` their requests and `rank` the reading, so a run is judged on the lists it gives.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from recsys_core.errors import HeedError
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit, Request
from recsys_core.models.ops.devices import room_on, scoring, to_numpy
from recsys_core.rank.reordering import reordered

Score = Callable[[np.ndarray], Tensor]  # from users to user x item
_REORDERED = 50  # the places for which `rank_of` follows variety and quotas. Below them, it goes by the score


class NotFiniteError(HeedError):
    def __init__(self, *_: object) -> None:
        super().__init__("The model gives scores that are not finite.", "Train it again with a lower learning_rate.")


class Lists(NamedTuple):
    """Request x rank. A short list is padded with item -1, at -inf."""

    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls, requests: int, k: int) -> "Lists":
        return cls(np.full((requests, k), -1), np.full((requests, k), -np.inf))

    def of(self, request: int) -> np.ndarray:
        return self.items[request][self.items[request] >= 0]


@dataclass(frozen=True)
class Reading:
    """What a scorer makes of some requests."""

    scorer: Scorer[Any]
    requests: Sequence[Request]
    scores: Tensor  # request x item

    @classmethod
    def checked(cls, scorer: Scorer[Any], requests: Sequence[Request], scores: Tensor) -> Self:
        if not (scorer.model.bars_items or scores.sum(1).isfinite().all()):
            raise NotFiniteError
        return cls(scorer, requests, scores.detach())

    def among(self, allowed: Tensor) -> Self:
        """With only the items that a mask allows, for all requests or for each."""
        return replace(self, scores=self.scores.masked_fill(~allowed, -torch.inf))

    def ruled_scores(self) -> Tensor:
        """A copy, with what any rules add."""
        offsets = self.scorer.steering.offsets if self.scorer.steering else {}
        if not offsets:
            return self.scores.clone()
        return self.scores + torch.from_numpy(np.sum(list(offsets.values()), axis=0)).to(self.scores)

    def open_scores(self) -> Tensor:
        """At -inf on what the user has seen or added, even where an edit removes it, and on what a rule bars."""
        history = self.scorer.history
        scores = self.ruled_scores()
        if self.scorer.steering:
            scores[:, self.scorer.steering.barred] = -torch.inf
        barred = [
            np.append(history.seen_by(user), np.array(() if history.again else edit.add_items, np.int64))
            for user, edit in self.requests
        ]
        rows = np.repeat(np.arange(len(barred)), [len(items) for items in barred])
        scores[rows, np.concatenate(barred)] = -torch.inf
        return scores


@scoring()
def read(scorer: Scorer[Any], user: int, edits: Sequence[Edit] = (NO_EDIT,)) -> Reading:
    """One user's scores under each edit."""
    return Reading.checked(scorer, [Request(user, edit) for edit in edits], scorer.totals(user, edits))


def read_users(scorer: Scorer[Any], users: np.ndarray, score: Score | None = None) -> Iterator[tuple[slice, Reading]]:
    """Blocks of users as they are, each with its place among `users`. `score` stands in for the scorer's.

    Put results into arrays made up front: small ones kept from each block stop the heap reusing its scores' memory.
    """
    size = users_at_once(scorer.data.n_items, scorer.model.device, scorer.block_scores)
    for block in (slice(first, first + size) for first in range(0, len(users), size)):
        with scoring():
            scores = (score or scorer.scores)(users[block])
        yield block, Reading.checked(scorer, [Request(user) for user in users[block].tolist()], scores)


def users_at_once(n_items: int, device: torch.device, scores: int = Scorer.block_scores) -> int:
    return max(scores * room_on(device) // n_items, 1)


def rank(reading: Reading, k: int) -> Lists:
    """Each request's top k. Of two items with one score, the more popular comes first."""
    scores = reading.open_scores()
    k = min(checked_k(k), scores.shape[1])
    steering = reading.scorer.steering
    if steering and steering.reorders:
        on_host = to_numpy(scores)
        items = reordered(on_host, steering, reading.scorer.precedence, k)
        return Lists(items, np.where(items >= 0, np.take_along_axis(on_host, items, 1), -np.inf).astype(float))
    values, items = map(to_numpy, scores.topk(min(k + 1, scores.shape[1])))
    lists = Lists(items[:, :k], values[:, :k].astype(float))
    for row in np.flatnonzero((values[:, 1:] == values[:, :-1]).any(1)):  # its values are right, whichever items tie
        best = best_of(to_numpy(scores[row]), k, reading.scorer.precedence)
        lists.items[row, : len(best)] = best
    lists.items[np.isneginf(lists.scores)] = -1
    return lists


def rank_users(scorer: Scorer[Any], users: np.ndarray, k: int, score: Score | None = None) -> Lists:
    lists = Lists.empty(len(users), min(checked_k(k), scorer.data.n_items))
    for block, reading in read_users(scorer, users, score):
        lists.items[block], lists.scores[block] = rank(reading, k)
    return lists


def rank_of(reading: Reading, items: Sequence[int] | np.ndarray) -> np.ndarray:
    """Request x item: where `rank` puts each, from 1, or would put it if the user had not seen it."""
    rivals = to_numpy(reading.open_scores())[:, None]
    precedence = reading.scorer.precedence
    own = to_numpy(reading.ruled_scores()[:, list(items)])[..., None]
    places = 1 + ((rivals > own) | ((rivals == own) & (precedence < precedence[items, None]))).sum(-1)
    if not (reading.scorer.steering and reading.scorer.steering.reorders):
        return places
    matches = rank(reading, _REORDERED).items[:, None] == np.asarray(items)[:, None]
    below = np.where(rivals[:, 0, items] > -np.inf, places.clip(min=_REORDERED + 1), places)
    return np.where(matches.any(-1), 1 + matches.argmax(-1), below)


def best_of(scores: np.ndarray, k: int, precedence: np.ndarray | None = None) -> np.ndarray:
    """The places of up to k scores, best first, with ties in order of `precedence`. One at -inf is left out."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    near = np.flatnonzero((scores >= floor) & (scores > -np.inf))
    return near[np.lexsort((near if precedence is None else precedence[near], -scores[near]))][:k]


def finite(scores: np.ndarray) -> np.ndarray:
    """The scores, checked: a NaN loses no comparison, so it would pass for rank 1."""
    if not np.isfinite(scores).all():
        raise NotFiniteError
    return scores


def checked_k(k: int) -> int:
    if k < 1:
        raise HeedError(f"k must be 1 or more, not {k}.")
    return k
