"""Whom, or what, a run serves worse than the rest, beyond what trying many groups would turn up by chance.

The measure is recall: unlike NDCG or the hit rate, it does not rise with a user's number of held-out items.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.metrics import wilson_interval
from recsys_core.evaluation.protocol import Ranks
from recsys_core.insight.groups import Group, all_values, groups
from recsys_core.insight.results import RECEIPT, Rows

FEWEST_USERS = 30  # in a segment, and outside it
SMALLEST_GAP = 0.2  # of the others' recall: among many users, even a gap of no consequence is beyond chance
ROWS = Rows(
    by=str,
    label=str,
    of=Literal["users", "items"],
    users=int,
    recall=float,
    low=float,  # 95%, of its recall
    high=float,
    baseline=float,  # the baseline's recall in it
    others=float,  # the run's recall outside it
    margin=float,  # how far chance can set it from the others, with 95% confidence for all the segments at once
    weak=bool,
    **RECEIPT,  # one of its test events, which the run missed if it missed any
)


class Segments(NamedTuple):
    table: pd.DataFrame  # the weak ones first, and the weakest of them first
    unchecked: dict[str, list[str]]  # by column: the values that are in no row


def segments(ranks: Ranks, baseline: Ranks, data: Dataset, k: int, by: Sequence[str] = ()) -> Segments:
    own, theirs = (_Events.of(one, k) for one in (ranks, baseline))
    rows = []
    errors = []
    checked = set()
    for group in groups(data, ranks.users, by):
        inside = own.within(group)
        mine, rest = own.recalls(inside), own.recalls(~inside)
        if min(len(mine), len(rest)) < FEWEST_USERS:
            continue
        example = np.flatnonzero(inside)[own.found[inside].argmin()]
        rows.append(
            (
                *(group.by, group.label, group.of, len(mine), mine.mean(), *wilson_interval(mine)),
                *(theirs.recalls(theirs.within(group)).mean(), rest.mean(), 0.0, False),
                *(data.users[own.users[example]], data.items.index[own.items[example]]),
            )
        )
        checked.add((group.by, group.value))
        errors.append(_error_of_gap(mine, rest))
    table = pd.DataFrame(rows, columns=list(ROWS.columns))
    table["margin"] = scipy.stats.norm.isf(0.025 / max(len(rows), 1)) * np.array(errors)
    table["weak"] = table["others"] - table["recall"] > np.maximum(table["margin"], SMALLEST_GAP * table["others"])
    order = np.argsort((table["recall"] / table["others"]).where(table["weak"], 1).to_numpy(float), kind="stable")
    unchecked = {name: [one for one in all_values(data, name) if (name, one) not in checked] for name in by}
    return Segments(table.iloc[order].reset_index(drop=True), unchecked)


class _Events(NamedTuple):
    """The test events, and whether each was in the top k."""

    users: np.ndarray
    items: np.ndarray
    found: np.ndarray

    @classmethod
    def of(cls, ranks: Ranks, k: int) -> "_Events":
        users, items, places = ranks.events[["user", "item", "rank"]].to_numpy().T
        return cls(users, items, (places >= 1) & (places <= k))

    def within(self, group: Group) -> np.ndarray:
        return group.members[self.users if group.of == "users" else self.items]

    def recalls(self, chosen: np.ndarray) -> np.ndarray:
        """One for each user with a chosen event."""
        events = np.bincount(self.users[chosen])
        return np.bincount(self.users[chosen], self.found[chosen])[events > 0] / events[events > 0]


def _error_of_gap(first: np.ndarray, second: np.ndarray) -> float:
    """The larger of the separate and the pooled standard error. Alone, the first trusts a small group with no hits."""
    separate = first.var(ddof=1) / len(first) + second.var(ddof=1) / len(second)
    pooled = np.concatenate([first, second]).var(ddof=1) * (1 / len(first) + 1 / len(second))
    return float(np.sqrt(max(separate, pooled)))
