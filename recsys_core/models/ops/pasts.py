"""Users' past items as weighted rows, as they are and under edits."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Histories
from recsys_core.models.base.edits import Edit
from recsys_core.models.ops.bags import from_lists


def weights_by_item(history: Histories, user: int, weights: np.ndarray, added: float = 1.0) -> np.ndarray:
    """What each item weighs, should this user have it. `weights` has one for each event of the history."""
    by_item = np.full(history.n_items, added, dtype=weights.dtype)
    by_item[history.of(user)] = weights[history.span(user)]
    return by_item


def edited_pasts(history: Histories, user: int, edits: Sequence[Edit], by_item: np.ndarray) -> sparse.csr_array:
    """Edits x items."""
    rows = from_lists([edit.history(history.of(user)) for edit in edits], history.n_items)
    rows.data = by_item[rows.indices]
    return rows
