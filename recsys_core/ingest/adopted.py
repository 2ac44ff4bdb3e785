"""Another system's lists against a dataset. Whatever does not fit it is counted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.errors import HeedError
from recsys_core.ingest.rankings import Rankings

K = 10  # a list is short if it has fewer items than this
_FAULTS = {
    "unknown_users": "Rows left out for a user who is not in the data",
    "unknown_items": "Rows left out for an item that is not in the data",
    "repeats": "Rows left out for repeating an item in the same list",
    "seen_items": "Rows left out, with the later ones moved up, for an item that the user has in train or valid",
    "missing_users": "Users with a test event and no list, who score 0",
    "short_lists": f"Lists left with fewer than {K} items, whose empty places count as misses",
}
_NO_HITS = (
    "No list holds a single test item, so every figure is 0. The system seems to have seen the test rows, and left "
    "their items out as already taken. Train it without those rows or, for a run of Heed's, list it --as-judged."
)


@dataclass(frozen=True, eq=False)
class Lists:
    entries: pd.DataFrame  # `user`, `item` and `score`, user by user and best first
    counts: dict[str, int]
    warnings: list[str]


def fit_lists(found: Rankings, data: Dataset) -> Lists:
    users, items = found.rows["user_id"], found.rows["item_id"]
    rows = found.rows.assign(user=data.users.get_indexer(users), item=data.items.index.get_indexer(items))
    rows = rows.sort_values("user", kind="stable")

    counts, examples = {"rows": len(rows)}, {}
    for noun, cells, known in (("user", users, data.users), ("item", items, data.items.index)):
        strangers = cells.loc[rows.index[rows[noun] < 0]]
        counts[f"unknown_{noun}s"], examples[f"unknown_{noun}s"] = len(strangers), f", such as {_some(strangers)}"
        if (rows := rows[rows[noun] >= 0]).empty:
            raise HeedError(
                f"No {noun} of {found.label} is in the data. Its ids look like {_some(strangers)}, and the data's "
                f"like {_some(known)}. Write them the same way in both."
            )
    repeated = rows.duplicated(["user", "item"]).to_numpy()
    seen = (data.known.every.seen[rows["user"].to_numpy(), rows["item"].to_numpy()] > 0) & ~repeated
    rows = rows[~(repeated | seen)]
    lengths = np.bincount(rows["user"], minlength=data.n_users)
    test = data.held_out(Subset.TEST)
    judged = (np.diff(test.indptr) > 0) & (data.known.lengths > 0)
    counts |= {
        "repeats": int(repeated.sum()),
        "seen_items": int(seen.sum()),
        "users": int(np.count_nonzero(lengths)),
        "missing_users": int((judged & (lengths == 0)).sum()),
        "short_lists": int(((lengths > 0) & (lengths < K)).sum()),
        "longest_list": int(lengths.max()),
    }
    warnings = [
        f"{fault}: {counts[name]:,}{examples.get(name, '')}." for name, fault in _FAULTS.items() if counts[name]
    ]
    if len(rows) and test.nnz and not test[rows["user"].to_numpy(), rows["item"].to_numpy()].any():
        warnings.append(_NO_HITS)
    return Lists(rows[["user", "item"]].assign(score=_falling(rows)), counts, [*map(str, found.notes), *warnings])


def _falling(rows: pd.DataFrame) -> pd.Series:
    """The given scores, if they alone give every list its order; and otherwise 1 over the place in the list."""
    if "score" in rows and np.isfinite(rows["score"]).all():
        steps = rows.groupby("user")["score"].diff()
        if not (steps >= -rows["score"].abs() * 2**-20).any():  # any closer, and evaluation would see a tie
            return rows["score"]
    return 1 / (1 + rows.groupby("user").cumcount())


def _some(ids: pd.Series | pd.Index) -> str:
    return ", ".join(repr(one[:40]) for one in pd.Index(ids).unique()[:3])
