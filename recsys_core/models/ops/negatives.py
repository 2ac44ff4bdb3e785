"""Training against what users did not take: sampled items that a whole batch shares, or all of them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from recsys_core.data.dataset import Histories
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.devices import send

NEVER = -1e4  # a logit that no loss can feel


class NegativeSampler:
    """Draws the items that a batch ranks its true ones against."""

    def __init__(self, history: Histories, count: int, like: Tensor) -> None:
        self.n_items = history.n_items
        self.count = min(count, history.n_items)
        self.taken = Bags.of(history.matrix * np.float32(0 if history.again else NEVER), like)

    def draw(self, users: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Distinct items, and a users x items offset that rules out those a user has taken and cannot take again."""
        items = send(np.sort(rng.choice(self.n_items, self.count, replace=False)), users)
        return items, self.taken.take(users).among(items, self.n_items).dense(self.count)


def softmax_loss(positive: Tensor, negative_total: Tensor) -> Tensor:
    """Cross-entropy of each true item against the negatives, given as the log of their summed exponentials."""
    return F.softplus(negative_total - positive)


def log_loss(positive: Tensor, negative_cost: Tensor) -> Tensor:
    """Binary cross-entropy, given the negatives' mean softplus."""
    return F.softplus(-positive) + negative_cost


class _LogTotal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor) -> Tensor:
        chances = logits.softmax(-1)
        context.save_for_backward(chances)
        return logits.amax(-1) - chances.amax(-1).log()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return context.saved_tensors[0] * gradients[0][..., None]


def log_total(logits: Tensor) -> Tensor:
    """Logsumexp over the last axis, by way of the fused softmax kernel, which is several times quicker."""
    return _LogTotal.apply(logits)


class _SquaredChances(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, bias: Tensor, skipped: Bags) -> Tensor:
        logits = torch.addmm(bias, left, right.T).index_put_((skipped.rows, skipped.columns), bias.new_full((), NEVER))
        chances = logits.sigmoid_()
        context.save_for_backward(left, right, chances)
        return chances.flatten() @ chances.flatten()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        left, right, chances = context.saved_tensors
        slopes = torch.ops.aten.sigmoid_backward(chances, chances)
        scale = 2 * gradients[0]
        return scale * (slopes @ right), scale * (slopes.T @ left), scale * slopes.sum(0), None


def squared_chances(left: Tensor, right: Tensor, bias: Tensor, skipped: Bags) -> Tensor:
    """The sum of sigmoid(left right^T + bias)^2 over all cells but some, in half the passes that autograd takes."""
    return _SquaredChances.apply(left, right, bias, skipped)
