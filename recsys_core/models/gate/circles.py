"""How strongly each past item speaks for an item: the wider circle that GATE's personal attention looks at."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from recsys_core.data.dataset import Histories
from recsys_core.models.ops.bags import spans
from recsys_core.models.ops.personal import Likeness

_BY_USER = 0.25  # the power by which a user's count of events discounts their row
_PENALTY, _PENALTY_BY_COUNT = 15, 0.5
_COUNTED = 0.15  # of the plain likeness, which steadies the regression where there are few users


class Circles(NamedTuple):
    ids: np.ndarray  # item x slot, with -1 for none
    strengths: np.ndarray
    of_events: np.ndarray  # item by item: how much of the user's past is in the circle, had they never been seen


def fit_circles(train: Histories, slots: int, pasts: sparse.csr_array) -> Circles:
    """Predict each item's users from those of its most similar items by a ridge regression, as EASE does from all.

    Neighbours that say the same thing then share their weight. Negative weights are dropped, so that a weight can
    be read as attention.
    """
    likeness, events = Likeness(train, slots), train.weighted.T.tocsr()
    columns = (events * train.lengths.clip(1) ** -_BY_USER).tocsr()
    each, in_past = events.tocoo(), pasts.T.tocsr().data  # all three tables have their entries in one order
    strengths = _COUNTED * likeness.strengths
    of_events = _COUNTED * likeness.of_targets(pasts, each.col, each.col, each.row, each.data)
    counts, place = np.diff(columns.indptr), np.full(columns.shape[1], -1)
    for item in np.flatnonzero((likeness.ids >= 0).any(1)):
        own, ids = slice(*columns.indptr[item : item + 2]), likeness.ids[item, likeness.ids[item] >= 0]
        users, target, around = columns.indices[own], columns.data[own], columns[ids]
        # The circle's columns, and its users' pasts, at this item's users. SciPy would take longer to slice them.
        place[users] = np.arange(len(users))
        slots, entries = (one[place[around.indices] >= 0] for one in spans(columns.indptr[ids], counts[ids]))
        at, (seen, had) = (slots, place[columns.indices[entries]]), np.zeros((2, len(ids), len(users)))
        seen[at], had[at], place[users] = columns.data[entries], in_past[entries], -1

        gram = (around @ around.T).toarray()
        gram[np.diag_indices_from(gram)] = gram.diagonal() * (1 + _PENALTY_BY_COUNT) + _PENALTY
        pulls = lapack.dposv(gram.T, seen, lower=True, overwrite_a=True)[1]  # slot x user
        weights = pulls @ target
        # A ridge regression without one of its rows has a closed form.
        without = weights[:, None] - pulls * (target - weights @ seen) / (1 - (seen * pulls).sum(0))
        strengths[item, : len(ids)] += weights.clip(0)
        of_events[own] += (without.clip(0) * had).sum(0)
    return Circles(likeness.ids, strengths, of_events)
