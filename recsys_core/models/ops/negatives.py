"""Training against one set of sampled items that a whole batch shares."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from recsys_core.data.dataset import Histories

_NEVER = -1e4  # a logit that no loss can feel


def draw_negatives(
    history: Histories, users: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct items, and a users x items offset that rules out those a user has taken."""
    items = np.sort(rng.choice(history.n_items, min(count, history.n_items), replace=False))
    return items, history.matrix[users][:, items].toarray() * np.float32(_NEVER)


def softmax_loss(positive: Tensor, negative_total: Tensor) -> Tensor:
    """Cross-entropy of each true item against the negatives, given as the log of their summed exponentials."""
    return F.softplus(negative_total - positive)


def log_loss(positive: Tensor, negative_cost: Tensor) -> Tensor:
    """Binary cross-entropy, given the negatives' mean softplus."""
    return F.softplus(-positive) + negative_cost


def log_total(logits: Tensor) -> Tensor:
    """Logsumexp over the last axis, by way of the fused softmax kernel, which is several times quicker."""
    top = logits.detach().argmax(-1, keepdim=True)
    return (logits.gather(-1, top) - torch.log_softmax(logits, -1).gather(-1, top)).squeeze(-1)
