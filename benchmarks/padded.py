"""Batched, padded training from the tests' plain transcriptions, with the fast code's batches and negatives.

Whatever a careful reader would compute once, such as the padding, is computed before the clock starts.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recsys_core.models.base.edits import NO_EDIT
from tests.models.plain import plain_of
from tests.models.plain.dense import against_all, padded, softmax_over

Losses = Iterator[tuple[Tensor, float]]  # each batch's loss, and its share of an epoch's work


def gate(model: Any) -> Losses:
    plain = plain_of(model.scorer(model.data.train))
    items, _ = np.random.default_rng(0).permutation(np.flatnonzero(model.data.train.popularity)), plain.confidence
    return ((plain.loss(batch.tolist()), len(batch) / len(items)) for batch in np.array_split(items, model.steps))


def arse(model: Any) -> Losses:
    """One step an epoch, through every slice, as in the paper."""
    plain, config = plain_of(model.scorer(model.data.train)), model.config
    (friends, real), (items, taken) = padded(plain.friends), padded([list(row) for row in plain.trained])
    when, _ = padded([list(row.values()) for row in plain.trained])
    seen, bias = torch.tensor(model.data.train.matrix.toarray() > 0), plain.bias_by_slice

    def loss() -> Tensor:
        q, p = model.dynamic_items, torch.cat([model.tastes, torch.zeros_like(model.tastes[:1])])
        static = p + (plain.attend("static_attention", p, friends, real)[..., None] * p[friends]).sum(1)
        drawn, past = torch.randperm(len(q))[: config.negatives], q[items]
        h = c = heard = torch.zeros_like(p)
        losses = []
        for t in range(1, config.slices + 1):
            users, slots = (taken & (when == t)).nonzero().T
            vectors, true = (static + h)[users], items[users, slots]
            positive, logits = (vectors * q[true]).sum(1) + bias[t, true], vectors @ q[drawn].T + bias[t, drawn]
            losses.append(against_all(positive, logits, ~seen[:, drawn][users]))
            if t < config.slices:
                weights = config.carry ** (t - when).clamp(min=0).float() * (taken & (when <= t))
                x = (weights[:, None] @ past)[:, 0] / weights.sum(1, keepdim=True).clamp(min=1e-30)
                alpha = plain.attend("dynamic_attention", h, friends, real)
                h, c = plain.lstm(torch.cat([config.pool_gain * x, heard], 1), h, c)
                heard = (alpha[:, None] @ h[friends])[:, 0]
        return torch.cat(losses).mean()

    return ((loss(), 1.0) for _ in range(2))


def carca(model: Any, users_at_once: int = 32) -> Losses:
    """For one head and no context, as on `beauty`. Each position's softmax covers position x negative x key."""
    plain, config, data = plain_of(model.scorer(model.data.train)), model.config, model.data
    runs = [plain.events(data.train, user)[-config.max_history - 1 :] for user in range(8 * users_at_once)]
    (items, contexts, real), (following, *_) = plain.pad([r[:-1] for r in runs]), plain.pad([r[1:] for r in runs])
    at, cross = torch.arange(config.max_history), model.cross
    gap = at[:, None] - at

    def loss(rows: Tensor) -> Tensor:
        profile, shown = plain.profile(items[rows], contexts[rows], real[rows])[0], real[rows]
        positive = plain.logits(profile, shown, plain.embed(following[rows], contexts[rows]), at)
        drawn = torch.randperm(data.n_items)[: config.negatives]
        rivals = plain.embed(drawn, contexts[0, 0])
        logits = cross.query(rivals) @ cross.key(profile).mT / config.width**0.5  # batch x negative x key
        logits = logits[:, None] + cross.distance[0, gap.abs()][:, None]
        weights = softmax_over(logits, (shown[:, None] & (gap >= 0))[:, :, None])
        values = (rivals * cross.out.weight) @ cross.value(profile).mT
        open_to = torch.tensor(data.train.matrix[rows.numpy()][:, drawn.numpy()].toarray() == 0)[:, None]
        return against_all(positive, torch.einsum("bqnk,bnk->bqn", weights, values), open_to)[shown].mean()

    return ((loss(rows), len(rows) / data.n_users) for rows in torch.arange(len(runs)).split(users_at_once))


@torch.no_grad()
def carca_scores(scorer: Any, users: np.ndarray) -> Callable[[], Tensor]:
    plain = plain_of(scorer)
    items, contexts, real = plain.pad([plain.inputs(user, NO_EDIT).history for user in users])
    catalogue = plain.embed(torch.arange(scorer.data.n_items), contexts[0, 0]).expand(len(users), -1, -1)
    at = torch.full((scorer.data.n_items,), scorer.model.config.max_history - 1)
    return lambda: plain.logits(plain.profile(items, contexts, real)[0], real, catalogue, at)


EPOCHS: dict[str, Callable[[Any], Losses]] = {"gate": gate, "arse": arse, "carca": carca}
