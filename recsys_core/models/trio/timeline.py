"""Everyone's events and friends as tensors on the device, and requests made from them.

A moment is the number of events before a time. A request is made at a moment, and sees only what came before it.
"""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.models.base.edits import Edit
from recsys_core.models.ops.bags import Bags, from_pairs, runs_of
from recsys_core.models.ops.devices import send
from recsys_core.models.trio.config import TrioConfig
from recsys_core.models.trio.network import Friends, Requests

PERIODS = 64  # each with as many events
_FADES = np.array([1, 0.93, 0.7])  # what a count keeps of itself over one period
_FRIEND_EVENTS = 50  # how many of a friend's last events are read
_FRIEND_CODE = 8  # and how many make their code
_DAY = 86_400


class Timeline:
    """Tables over users have one spare row, for the new user."""

    def __init__(self, config: TrioConfig, data: Dataset, history: Histories, like: Tensor) -> None:
        self.config = config
        self.history = history
        self.like = like
        self.social = config.friends and len(data.social) > 0
        self.span = max(len(data.train.every.items), 1)
        seconds = np.zeros(len(history.rows), dtype=np.int64)
        if is_dated(config, data):
            seconds = data.events["timestamp"].to_numpy()[history.rows].astype("datetime64[s]").astype(np.int64)
        self.times = np.sort(seconds)
        self.end = len(seconds)
        moments = np.searchsorted(self.times, seconds)
        ends = np.searchsorted(self.times, self.times[(np.arange(1, PERIODS + 1) * self.end - 1) // PERIODS], "right")
        lengths = np.append(history.lengths, 0)
        self.events = Bags.of_lengths(*(send(one, like) for one in (lengths, history.items, history.weights)))
        self.seconds, self.moments, self.period_ends = (send(one, like) for one in (seconds, moments, ends))
        self.keys = self.events.rows * (self.end + 1) + self.moments  # they rise, so a user's moment can be looked up
        self.follows = Bags.of(from_pairs(data.social, data.n_users + 1), like)
        self.followers = torch.bincount(self.follows.columns, minlength=data.n_users + 1)
        trending = config.trending and is_dated(config, data)
        self.trends = send(self._trends(moments, ends) if trending else np.zeros((PERIODS + 1, 0, 0)), like)

    def _trends(self, moments: np.ndarray, ends: np.ndarray) -> Float[np.ndarray, "period item fade"]:
        """The log of 1 plus each item's events in the periods before, faded."""
        counts = np.zeros((PERIODS + 1, self.history.n_items + 1, len(_FADES)), dtype=np.float32)
        np.add.at(
            counts[..., 0], (1 + np.searchsorted(ends, moments, "right"), self.history.items), self.history.weights
        )
        for period, size in enumerate(np.diff(ends, prepend=0), 1):
            counts[period] = counts[period, :, :1] + counts[period - 1] * _FADES ** (size * PERIODS / self.span)
        return np.log1p(counts)

    def now(self, users: Int[Tensor, " user"]) -> Int[Tensor, " user"]:
        """When each is ranked."""
        first = self.events.offsets[users]
        last = self.events.offsets[users + 1] - 1
        own = self.config.clock == "own" and not self.history.at_end
        return torch.where((last >= first) & own, self.moments[last] + 1, self.end)

    def period_of(self, moments: Tensor) -> Tensor:
        """How many periods have ended by each."""
        return torch.searchsorted(self.period_ends, moments, right=True)

    def requests(self, users: Tensor, ends: Tensor, now: Tensor, order: Tensor | None = None) -> Requests:
        """Each from its user's events before number `ends`. `order` shuffles the events of each user."""
        lengths = (ends - self.events.offsets[users]).clamp(max=self.config.max_history)
        events = runs_of(ends - lengths, lengths)
        events = events if order is None else order[events]
        past = Bags.of_lengths(lengths, self.events.columns[events], self.events.weights[events])
        return self._of(past, self.seconds[events], self.moments[events], self.follows.take(users), now)

    def of_users(self, users: np.ndarray) -> Requests:
        numbers = send(users, self.like)
        return self.requests(numbers, self.events.offsets[numbers + 1], self.now(numbers))

    def with_additions(self, user: int, edit: Edit) -> tuple[Requests, np.ndarray, np.ndarray]:
        """One request, with its past items and its friends. Removals come later, so they move no other piece."""
        size = self.config.max_history
        span = self.history.span(user)
        users = send(np.array([user]), self.like)
        now = self.now(users)
        if edit.date is not None:
            date = edit.date.astype("datetime64[s]").astype(np.int64)
            now = send(np.searchsorted(self.times, [date], "right"), self.like)
        had = self.history.of(user)[-size:]
        fresh = [item for item in dict.fromkeys(edit.add_items) if self.history.again or item not in had]
        items = np.append(had, np.array(fresh, np.int64))
        added = len(items) - len(had)

        def column(stored: Tensor, theirs: Tensor) -> Tensor:
            return torch.cat([stored[span][-size:], theirs.expand(added)])[-size:]

        last = self.seconds[span][-1:] if len(had) else now * 0  # an added item is as recent as the newest
        weights = column(self.events.weights, self.like.new_ones(1))
        past = Bags.of_lengths(now.new_full((1,), len(weights)), send(items[-size:], self.like), weights)
        friends = np.array(
            list(dict.fromkeys([*self.follows.take(users).columns.tolist(), *edit.add_friends])), np.int64
        )
        follows = Bags.of_lengths(
            now.new_full((1,), len(friends)), send(friends, self.like), self.like.new_ones(len(friends))
        )
        return (
            self._of(past, column(self.seconds, last), column(self.moments, now), follows, now),
            items[-size:],
            friends,
        )

    def of_lone_items(self) -> Requests:
        """For each item of the catalogue, a new user who has taken it alone."""
        items = torch.arange(self.history.n_items, device=self.like.device)
        past = Bags.of_lengths(torch.ones_like(items), items, self.like.new_ones(len(items)))
        return self._of(past, 0 * items, 0 * items, None, 0 * items)

    def _of(self, past: Bags, seconds: Tensor, moments: Tensor, follows: Bags | None, now: Tensor) -> Requests:
        items, places = past.columns.unique(return_inverse=True)
        newest = past.offsets[past.rows + 1] - 1
        steps_back = (newest - torch.arange(len(newest), device=newest.device)) * (self.config.predict != "any")
        days_back = (seconds[newest] - seconds).to(self.like) / _DAY
        ages = [
            steps_back.to(self.like).log1p(),
            past.lengths[past.rows].to(self.like).log() - 2.5,
            (days_back + 0.001).log() / 4,
        ]
        friends = self._friends(past, moments, follows, now) if self.social and follows is not None else None
        return Requests(
            items,
            Bags(past.rows, places, past.weights, past.offsets),
            torch.stack(ages, 1),
            friends,
            self.period_of(now),
        )

    def _friends(self, past: Bags, moments: Tensor, follows: Bags, now: Tensor) -> Friends:
        like = self.like
        friends = follows.columns
        ends = torch.searchsorted(self.keys, friends * (self.end + 1) + now[follows.rows])
        counts = ends - self.events.offsets[friends]
        lengths = counts.clamp(max=_FRIEND_EVENTS)
        events = runs_of(ends - lengths, lengths)
        took = Bags.of_lengths(lengths, self.events.columns[events], self.events.weights[events])
        requests = follows.rows[took.rows]
        when = self.moments[events]
        steps_back = (ends[took.rows] - events) * (self.config.predict != "any")
        took_features = [
            like.new_ones(len(events)),
            steps_back.clamp(min=1).to(like).log(),
            (0.02 + (now[requests] - when).to(like) / self.span).log() + 2,
        ]

        # What the user and each friend both took, and who was first.
        n_items = self.history.n_items
        keys, order = (past.rows * n_items + past.columns).sort()
        wanted = requests * n_items + took.columns
        places = torch.searchsorted(keys, wanted)
        both = (torch.cat([keys, keys.new_full((1,), -1)])[places] == wanted).nonzero()[:, 0]
        delay = (moments[order[places[both]]] - when[both]).to(like) / self.span
        followed = (delay > 0).to(like)
        shared = torch.stack([followed, 1 - followed, followed * (-10 * delay.abs()).exp()], 1)
        shared = like.new_zeros(len(friends), 3).index_add_(0, took.rows[both], shared)
        sizes = [counts, self.followers[friends], follows.lengths[follows.rows], past.lengths[follows.rows]]
        features = torch.cat([shared, torch.stack(sizes, 1).to(like)], 1).log1p() - 1

        # Requests that see a friend at the same event share one code.
        few = counts.clamp(max=_FRIEND_CODE)
        states, places = (ends * (_FRIEND_CODE + 1) + few).unique(return_inverse=True)
        few = states % (_FRIEND_CODE + 1)
        latest = self.events.spans(states // (_FRIEND_CODE + 1) - few, few)
        latest = latest.weighted(1 / few[latest.rows].to(like))
        pieces = Bags(follows.rows, places, (counts > 0).to(like), follows.offsets)
        return Friends(pieces, features, latest, took, torch.stack(took_features, 1))


def is_dated(config: TrioConfig, data: Dataset) -> bool:
    return data.has_times and config.predict != "any"
