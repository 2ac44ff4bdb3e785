"""Reading another system's lists against a dataset. Whatever does not fit it is counted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.numbers import to_numbers
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, spelling

K = 10  # a list is short if it has fewer items than this
_ORDERS = {"rank": {"rank", "ranking", "position"}, "score": {"score", "prediction", "relevance", "rating"}}
_FAULTS = {
    "unknown_users": "Rows left out for a user who is not in the data",
    "unknown_items": "Rows left out for an item that is not in the data",
    "repeats": "Rows left out for repeating an item in the same list",
    "seen_items": "Rows left out, with the later ones moved up, for an item that the user has in train or valid",
    "missing_users": "Users with a test event and no list, who score 0",
    "short_lists": f"Lists left with fewer than {K} items, whose empty places count as misses",
}


@dataclass(frozen=True, eq=False)
class Lists:
    entries: pd.DataFrame  # `user`, `item` and `score`, user by user and best first
    counts: dict[str, int]
    warnings: list[str]


def read_lists(table: Table, data: Dataset) -> Lists:
    users, items = (table.cells[_id_column(table, data, role)] for role in ("user_id", "item_id"))
    orders = {
        role: _numbers(table, header) for role, names in _ORDERS.items() if (header := _column(table, role, names))
    }
    rows = pd.DataFrame({"user": data.users.get_indexer(users), "item": data.items.index.get_indexer(items), **orders})
    rows = rows.assign(order=rows["rank"] if "rank" in rows else -rows["score"] if "score" in rows else 0)
    rows = rows.sort_values(["user", "order"], kind="stable")

    counts, examples = {"rows": len(rows)}, {}
    for noun, cells, known in (("user", users, data.users), ("item", items, data.items.index)):
        strangers = cells.iloc[rows.index[rows[noun] < 0]]
        counts[f"unknown_{noun}s"], examples[f"unknown_{noun}s"] = len(strangers), f", such as {_some(strangers)}"
        if (rows := rows[rows[noun] >= 0]).empty:
            raise HeedError(
                f"No {noun} of {table.label} is in the data. Its ids look like {_some(strangers)}, and the data's "
                f"like {_some(known)}. Write them the same way in both."
            )
    repeated = rows.duplicated(["user", "item"]).to_numpy()
    seen = (data.known.seen[rows["user"].to_numpy(), rows["item"].to_numpy()] > 0) & ~repeated
    rows = rows[~(repeated | seen)]
    lengths = np.bincount(rows["user"], minlength=data.n_users)
    judged = (np.diff(data.held_out(Subset.TEST).indptr) > 0) & (data.known.lengths > 0)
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
    warnings += [f"{table.label} has no rank or score column, so the order of its rows is the ranking."] * (not orders)
    return Lists(rows[["user", "item"]].assign(score=_falling(rows)), counts, [*map(str, table.warnings), *warnings])


def _falling(rows: pd.DataFrame) -> pd.Series:
    """The given scores, if they alone give every list its order; and otherwise 1 over the place in the list."""
    if "score" in rows:
        steps = rows.groupby("user")["score"].diff()
        if not (steps >= -rows["score"].abs() * 2**-20).any():  # any closer, and evaluation would see a tie
            return rows["score"]
    return 1 / (1 + rows.groupby("user").cumcount())


def _id_column(table: Table, data: Dataset, role: str) -> str:
    own = spelling(data.report.columns.get("interactions", {}).get(role, role))
    if header := _column(table, role, {*ROLES["interactions"][role].spellings, own}):
        return header
    raise HeedError(
        f"{table.label} has no {role} column: its first row reads {_some(table.headers)}. Give it a header of "
        "user_id, item_id, and rank or score."
    )


def _column(table: Table, role: str, spellings: set[str]) -> str | None:
    exact = [header for header in table.headers if spelling(header) == spelling(role)]
    found = exact or [header for header in table.headers if spelling(header) in spellings]
    if len(found) > 1:
        raise HeedError(f"{table.label}: {_some(found)} could each be {role}. Call one of them that.")
    return next(iter(found), None)


def _numbers(table: Table, header: str) -> np.ndarray:
    numbers = to_numbers(table.cells[header], table.decimal_comma)
    if numbers.hasnans:
        raise table.fault(table.cells[header][numbers.isna()], "is not a finite number.")
    return numbers.to_numpy()


def _some(ids: pd.Series | pd.Index | list[str]) -> str:
    return ", ".join(repr(one[:40]) for one in pd.Index(ids).unique()[:3])
