"""One user's dynamic state under a batch of edits, exactly as the whole graph would give it.

An edit travels one hop a slice, to followers, and can come back through the user's friends. So in each slice
only the users that it can have reached, and that can still reach the user by the user's clock, are computed again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.models.arse.about import FRIEND, HISTORY
from recsys_core.models.arse.batches import Timeline
from recsys_core.models.arse.network import ArseNetwork, Subgraph
from recsys_core.models.base.edits import Edit
from recsys_core.models.ops.bags import Bags, from_lists, row_of
from recsys_core.models.ops.devices import send

_BLOCK_EDGES = 2**18


@dataclass(frozen=True)
class Changed:
    """The states that differ from the stored ones in one slice."""

    users: np.ndarray  # the edited user first
    hidden: Tensor  # edit x user x width
    cell: Tensor


class Unrolled:
    """Everyone's states with no edit, and what they were made from."""

    def __init__(self, network: ArseNetwork, follows: sparse.csr_array, timeline: Timeline) -> None:
        self.network = network
        self.timeline = timeline
        self.follows = follows
        self.followers = follows.T.tocsr()
        friends, *pools = (Bags.of(matrix, network.places) for matrix in (self.follows, *timeline.pools[1:]))
        self.states = network.unroll(pools, friends)


class Propagation:
    def __init__(self, unrolled: Unrolled, user: int, edits: Sequence[Edit]) -> None:
        self.unrolled = unrolled
        self.network = unrolled.network
        self.user = user
        self.last = int(unrolled.timeline.clocks[user])
        self.like = self.network.places
        follows = unrolled.follows
        slice_of = unrolled.timeline.slices_by_item(user)
        friends = row_of(follows, user)
        self.edits = edits
        self.friends = [heard_by(friends, edit) for edit in edits]

        def first_changed(edit: Edit, heard: np.ndarray) -> int:
            """An added item goes in the last slice, and friends are first heard in slice 2."""
            by_items = slice_of[edit.removed_ids(HISTORY)].min(initial=self.last if edit.add_items else self.last + 1)
            return by_items if np.array_equal(heard, friends) else min(by_items, 2)

        self.starts = np.array(list(map(first_changed, edits, self.friends)))
        reach = self.last - self.starts.min() - 1
        self.outward = hops(follows, user, np.concatenate(self.friends), reach)
        self.inward = hops(unrolled.followers, user, row_of(unrolled.followers, user), reach)

    def final_states(self) -> Tensor:
        """Edit x width: h at the user's clock."""
        states = self.unrolled.states.hidden[self.last, self.user].repeat(len(self.starts), 1)
        degrees = np.diff(self.unrolled.follows.indptr) + 8  # the LSTM costs about as much as eight edges
        for start in np.unique(self.starts[self.starts <= self.last]):
            alike = np.flatnonzero(self.starts == start)
            edges = max(degrees[self._cone(start, t)].sum() for t in range(start, self.last + 1))
            for block in np.array_split(alike, min(len(alike), -(-len(alike) * edges // _BLOCK_EDGES))):
                states[block] = self.follow(block)[self.last].hidden[:, 0]
        return states

    def follow(self, edits: np.ndarray) -> dict[int, Changed]:
        """Slice by slice, what these edits change. They all start in the same slice."""
        start = self.starts[edits[0]]
        changed = dict[int, Changed]()
        for t in range(start, self.last + 1):
            changed[t] = self._step(t, self._cone(start, t), edits, changed)
        return changed

    def lookup(self, t: int, users: np.ndarray, changed: dict[int, Changed], count: int, cell: bool = False) -> Tensor:
        """Edit x user x width: these users' states in slice t, changed or as stored."""
        stored = self.unrolled.states.cell if cell else self.unrolled.states.hidden
        states = stored[max(t, 0)].index_select(0, send(users, self.like)).repeat(count, 1, 1)
        if t in changed:
            _, here, there = np.intersect1d(users, changed[t].users, assume_unique=True, return_indices=True)
            states[:, here] = (changed[t].cell if cell else changed[t].hidden)[:, there]
        return states

    def _cone(self, start: int, t: int) -> np.ndarray:
        others = (self.inward > 0) & (self.inward <= t - start) & (self.outward <= self.last - t)
        return np.concatenate([[self.user], np.flatnonzero(others)])

    def _step(self, t: int, users: np.ndarray, edits: np.ndarray, changed: dict[int, Changed]) -> Changed:
        network = self.network
        like = self.like
        count = len(edits)
        others = self.unrolled.follows[users[1:]]
        lists = [self.friends[edit] for edit in edits]

        # The tables have one row for each user who is as stored, then one per edit for each who has moved.
        needed = np.zeros(len(like), dtype=bool)
        needed[np.concatenate([users, others.indices, *lists])] = True
        moved = changed[t - 1].users[needed[changed[t - 1].users]] if t - 1 in changed else users[:0]
        needed[moved] = False
        fixed = np.flatnonzero(needed)
        row, stride = np.zeros((2, len(needed)), dtype=np.int64)
        row[np.concatenate([fixed, moved])] = np.arange(len(fixed) + len(moved))
        stride[moved] = len(moved)
        last, before = (
            torch.cat([self.lookup(when, fixed, {}, 1)[0], self.lookup(when, moved, changed, count).flatten(0, 1)])
            for when in (t - 1, t - 2)
        )
        rows = send(np.concatenate([fixed, np.tile(moved, count)]), like)

        ends = [np.concatenate([friends, others.indices]) for friends in lists]
        edges = from_lists([row[end] + copy * stride[end] for copy, end in enumerate(ends)], len(rows))
        degrees = np.column_stack([list(map(len, lists)), np.tile(np.diff(others.indptr), (count, 1))])
        edges = type(edges)((edges.data, edges.indices, np.append(0, degrees.cumsum())), (degrees.size, len(rows)))
        own = send((row[users] + np.arange(count)[:, None] * stride[users]).ravel(), like)

        pooled = (Bags.of(self.unrolled.timeline.pools[t][users], like) @ network.dynamic_items).repeat(count, 1, 1)
        mix, pools = self.unrolled.timeline.pool_of(self.user, [self.edits[edit] for edit in edits], t)
        pooled[:, 0] = Bags.of(mix, like) @ (Bags.of(pools, like) @ network.dynamic_items)
        cell = self.lookup(t - 1, users, changed, count, cell=True)
        subgraph = Subgraph(rows, own, Bags.of(edges, like))
        hidden, cell = network.step(pooled.flatten(0, 1), cell.flatten(0, 1), subgraph, last, before)
        return Changed(users, hidden.unflatten(0, (count, -1)), cell.unflatten(0, (count, -1)))


def hops(adjacency: sparse.csr_array, start: int, first: np.ndarray, most: int) -> np.ndarray:
    """Each user's distance from `start`, whose own edges lead to `first`. Past `most` it is infinite."""
    distance = np.full(adjacency.shape[0], np.inf)
    distance[start] = 0
    frontier = first
    for hop in range(1, most + 1):
        distance[frontier] = np.minimum(distance[frontier], hop)
        if hop < most:
            frontier = adjacency[np.flatnonzero(distance == hop)].indices
    return distance


def heard_by(friends: np.ndarray, edit: Edit) -> np.ndarray:
    """What becomes of a user's friends under an edit."""
    return edit.kept(FRIEND, friends, added=edit.add_friends)
