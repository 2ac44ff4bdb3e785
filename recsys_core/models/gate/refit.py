"""How a history acts on GATE: a ridge refit of the user's row of W4, with everything else frozen.

refit(H) minimises  sum over H of C (1 - w.x)^2  +  sum over other items of (w.x)^2  +  penalty * |w|^2,
where x is the vector that W4 multiplies for an item, with a 1 appended for the bias. C is the weight that an
event had in training. An event that training did not see counts as the newest, times its own weight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.base.edits import weights_by_item

_CALIBRATION_USERS = 256
_BLOCK_FLOATS = 2**21


class Change(NamedTuple):
    items: np.ndarray
    signs: np.ndarray  # +1 where added, and -1 where removed
    confidence: np.ndarray


class Refit:
    """It works on the CPU in float64, because an effect is a small difference between two solutions.

    Its systems are positive definite unless the weights have diverged. The `_ex` solvers then pass the NaN on to
    the scores, where it is reported, instead of raising.
    """

    def __init__(
        self,
        hidden: Tensor,
        rows: Tensor,
        train: Histories,
        history: Histories,
        confidence: sparse.csr_array,
        newest: float,
        penalty: float,
    ) -> None:
        """`hidden` is item x width; `rows` is user x (width + 1), the trained rows with their biases."""
        hidden, rows = hidden.cpu().double(), rows.cpu().double()
        self.x = torch.cat([hidden, hidden.new_ones(len(hidden), 1)], 1)
        self.train = train
        self.history = history
        self.confidence = confidence
        self.newest = newest
        centred = self.x - self.x.mean(0)
        spread = centred.T @ centred
        ridge = penalty * spread.diagonal().mean().clamp(min=1e-6)
        self.gram = self.x.T @ self.x + ridge * torch.eye(len(spread), dtype=torch.float64)
        self.gram_inverse = torch.linalg.inv_ex(self.gram)[0]

        # A refit predicts 0 or 1, and a trained row predicts logits. Regress the one on the other, over the
        # scores they give: the slope is the gain, and the intercept is the row of a user with no history.
        active = np.flatnonzero(train.lengths)
        users = active[np.linspace(0, len(active) - 1, min(len(active), _CALIBRATION_USERS)).astype(int)]
        refitted = self.from_nothing(users, train)
        trained = rows[users]
        deviation = (refitted - refitted.mean(0)) @ spread
        self.gain = float((deviation * trained).sum() / (deviation * refitted).sum().clamp(min=1e-12))
        self.blank_row = trained.mean(0) - self.gain * refitted.mean(0)

    def from_nothing(self, users: np.ndarray, history: Histories) -> Tensor:
        """User x (width + 1): refit(their history)."""
        pasts = zip(users, map(history.of, users), strict=True)
        changes = [Change(items, np.ones(len(items)), self._of(user)[items]) for user, items in pasts]
        return self._updated(self.gram, self.gram_inverse, self.x.new_zeros(len(self.gram)), changes)

    def shifts(self, user: int, original: np.ndarray, edited: Sequence[np.ndarray]) -> Tensor:
        """Edit x (width + 1): refit(edited) - refit(original), in logits.

        Each is solved as a change to the first edited history, from which a leave-one-out differs by one item.
        """
        had = np.zeros(len(self.x), dtype=np.int8)
        confidence = self._of(user)
        first = edited[0]
        changes = []
        had[first] = 1
        for items in (original, *edited):
            difference = -had
            difference[items] += 1
            changed = np.flatnonzero(difference)
            changes.append(Change(changed, difference[changed], confidence[changed]))
        x = self.x[torch.tensor(first)]
        weights = torch.from_numpy(confidence[first])
        system = self.gram + (weights - 1) * x.T @ x
        solved = self._updated(system, torch.linalg.inv_ex(system)[0], weights @ x, changes)
        return self.gain * (solved[1:] - solved[0])

    def _of(self, user: int) -> np.ndarray:
        """C for each item, should this user have it."""
        confidence = weights_by_item(self.history, user, self.history.weights).astype(float) * self.newest
        span = self.train.span(user)
        confidence[self.confidence.indices[span]] = self.confidence.data[span]
        return confidence

    def _updated(self, system: Tensor, inverse: Tensor, target: Tensor, changes: Sequence[Change]) -> Tensor:
        """Solve `system w = target` again after each change."""
        width = len(system)
        solved = (inverse @ target).repeat(len(changes), 1)
        padded = np.array([1 << (len(items) - 1).bit_length() if len(items) else 0 for items, *_ in changes])
        for size in np.unique(padded[padded > 0]):
            alike = np.flatnonzero(padded == size)
            for block in np.array_split(alike, min(len(alike), -(-len(alike) * size * width // _BLOCK_FLOATS))):
                ids = np.zeros((len(block), size), dtype=np.int64)
                signs, weights = np.zeros((2, len(block), size, 1))
                for row, change in enumerate(block):
                    used = slice(len(changes[change].items))
                    ids[row, used], signs[row, used, 0], weights[row, used, 0] = changes[change]
                x = self.x[torch.from_numpy(ids)]  # change x item x width
                extra = torch.from_numpy(signs * (weights - 1)) * x
                targets = target + (torch.from_numpy(signs * weights).mT @ x)[:, 0]
                if size >= width // 2:
                    factor, _ = torch.linalg.cholesky_ex(system + x.mT @ extra)
                    solved[block] = torch.cholesky_solve(targets[..., None], factor)[..., 0]
                    continue
                # Few items changed, so Woodbury's identity leaves a system only that large.
                plain = (targets @ inverse)[..., None]
                reach = (x @ inverse).mT
                small = torch.eye(size, dtype=torch.float64) + extra @ reach
                solved[block] = (plain - reach @ torch.linalg.solve_ex(small, extra @ plain)[0])[..., 0]
        return solved
