"""Users' past items as weighted rows, as they are and under edits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recsys_core.data.dataset import Histories
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import PAST_ITEMS
from recsys_core.models.ops.bags import from_lists


def weights_by_item(history: Histories, user: int, weights: np.ndarray, added: float = 1.0) -> np.ndarray:
    """What each item weighs, should this user have it. `weights` has one for each event of the history."""
    by_item = np.full(history.n_items, added, dtype=weights.dtype)
    by_item[history.of(user)] = weights[history.span(user)]
    return by_item


class Pasts(NamedTuple):
    """Edits x items, as `mix @ rows`. Trying each of n past items in turn then takes n entries, not n squared."""

    mix: sparse.csr_array
    rows: sparse.csr_array

    def as_shares(self) -> "Pasts":
        totals = self.mix @ self.rows.astype(float).sum(1)
        return Pasts((self.mix / np.where(totals > 0, totals, 1)[:, None]).tocsr(), self.rows)


def factored_pasts(history: Histories, user: int, edits: Sequence[Edit], by_item: np.ndarray) -> Pasts:
    """The user's past under each edit. An edit that takes one item from the first is the first, less that item."""
    first = edits[0]
    rows = [edits[0].history(history.of(user))]
    gone = set(first.removed_ids(PAST_ITEMS))
    # Taking away an item that outweighs all the others would leave mostly rounding.
    light = set(rows[0][by_item[rows[0]] <= by_item[rows[0]].sum() / 2].tolist())
    entries = []
    for number, edit in enumerate(edits):
        own = set(edit.removed_ids(PAST_ITEMS))
        further = list(own - gone)
        if edit.add_items == first.add_items and gone <= own and len(further) <= 1 and light.issuperset(further):
            entries += [(number, 0, 1), (number, len(rows), -1)]
            rows.append(np.array(further, dtype=np.int64))
        else:
            entries.append((number, len(rows), 1))
            rows.append(edit.history(history.of(user)))
    table = from_lists(rows, history.n_items)
    numbers, columns, signs = np.array(entries).T
    table.data = by_item[table.indices]
    return Pasts(sparse.csr_array((signs.astype(float), (numbers, columns)), (len(edits), len(rows))), table)
