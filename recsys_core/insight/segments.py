"""Whom, or what, a run serves worse than the rest, beyond what trying many groups would turn up by chance.

The measure is recall: unlike NDCG or the hit rate, it does not rise with a user's number of held-out items.
"""

from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.features import categories
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import wilson_interval
from recsys_core.evaluation.protocol import Ranks
from recsys_core.evaluation.summary import quarters_of
from recsys_core.insight.results import RECEIPT, Rows

MOST_VALUES = 30  # of one column: the commonest
_TASTES = ("the most niche", "fairly niche", "fairly mainstream", "the most mainstream")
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


class Group(NamedTuple):
    by: str
    label: str  # a plural, as a sentence names it
    of: Literal["users", "items"]
    members: np.ndarray  # a mask over all the users, or all the items
    value: str = ""  # of the column that it was chosen by


def columns_of(data: Dataset) -> list[str]:
    return list(dict.fromkeys([*data.attributes, *data.user_attributes]))


def check_columns(wanted: Sequence[str], have: Sequence[str], whose: str) -> None:
    for column in wanted:
        if column not in have:
            others = f"They have: {', '.join(have)}." if len(have) else "They have no attributes."
            raise HeedError(f"There is no column {column!r} of {whose}. {others}", "Change {by}, or leave it out.")


def labelled(column: pd.Series) -> pd.Series:
    """Each row's values, under its number: a number's quarter, or both values of a cell such as `a|b`."""
    if not pd.api.types.is_numeric_dtype(column):
        return categories(column)
    numbers = column.to_numpy(dtype=float)
    known = np.isfinite(numbers)
    few = np.unique(numbers[known])
    masks = [numbers == one for one in few] if len(few) <= 4 else _quarters(numbers, known)
    return pd.concat([pd.Series(dtype=str), *(pd.Series(_span(numbers[mask]), np.flatnonzero(mask)) for mask in masks)])


def values_of(column: pd.Series) -> dict[str, np.ndarray]:
    """A mask for each common value, or for each quarter of a number."""
    found = labelled(column)
    common = found.value_counts().sort_index().sort_values(ascending=False, kind="stable").index[:MOST_VALUES]
    values = found.unique() if pd.api.types.is_numeric_dtype(column) else common
    return {value: np.isin(np.arange(len(column)), found.index[found == value]) for value in values}


def all_values(data: Dataset, column: str) -> list[str]:
    """Of the items' or the users' column, the commonest first."""
    tables = (table for table in (data.attributes, data.user_attributes) if column in table)
    return list(pd.concat(labelled(table[column]) for table in tables).value_counts().index)


def groups(data: Dataset, judged: np.ndarray, by: Sequence[str]) -> Iterator[Group]:
    """Quarters are those of the `judged` users."""
    known = data.known
    among = np.isin(np.arange(data.n_users), judged)

    def quartered(name: str, sizes: np.ndarray, worded: Callable[[str], str]) -> Iterator[Group]:
        return (Group(name, worded(_span(sizes[mask])), "users", mask) for mask in _quarters(sizes, among))

    yield from quartered("history length", known.lengths, lambda span: f"users with {_counted(span, 'past item')}")
    if data.has_times:
        times = data.events["timestamp"].to_numpy()[known.rows]
        last = times[known.starts[1:] - 1].astype("datetime64[D]")
        for mask in _quarters(last.astype(np.int64), among):
            first = last[mask].min()
            final = last[mask].max()
            when = f"on {first}" if first == final else f"from {first} to {final}"
            yield Group("recency", f"users last active {when}", "users", mask)
    tastes = _quarters(_mean_over_history(data, pd.Series(data.train.popularity).rank().to_numpy()), among)
    for place, mask in zip(np.linspace(0, 3, len(tastes)).round().astype(int), tastes, strict=True):
        yield Group("taste for the mainstream", f"users with {_TASTES[place]} taste", "users", mask)
    if len(data.social):
        friends = np.bincount(data.social[:, 0], minlength=data.n_users)
        yield from quartered("number of friends", friends, lambda span: f"users with {_counted(span, 'friend')}")
        if not any(np.array_equal(mask, among & (friends == 0)) for mask in _quarters(friends, among)):
            yield Group("number of friends", "users with no friends", "users", friends == 0)
    for column in by:
        if column in data.user_attributes:
            for value, mask in values_of(data.user_attributes[column]).items():
                yield Group(column, f"users with {column} “{value}”", "users", mask, value)
        if column in data.attributes and (values := values_of(data.attributes[column])):
            leaning = _leaning(data, list(values.values()))
            for place, (value, mask) in enumerate(values.items()):
                yield Group(column, f"users who favour {column} “{value}”", "users", leaning == place, value)
                yield Group(column, f"items with {column} “{value}”", "items", mask, value)


def _leaning(data: Dataset, masks: list[np.ndarray]) -> np.ndarray:
    """For each user, the mask whose share of their history is furthest above its share of all events; or -1."""
    excess = np.stack([_mean_over_history(data, mask) - mask[data.known.items].mean() for mask in masks])
    return np.where(excess.max(0) > 0, excess.argmax(0), -1)


def _mean_over_history(data: Dataset, of_items: np.ndarray) -> np.ndarray:
    return data.known.matrix @ of_items.astype(float) / data.known.lengths.clip(1)


def _quarters(sizes: np.ndarray, among: np.ndarray) -> list[np.ndarray]:
    quarters = np.full(len(sizes), -1)
    quarters[among] = quarters_of(sizes[among])
    return [quarters == quarter for quarter in np.unique(quarters[among])]


def _span(sizes: np.ndarray) -> str:
    low, high = (f"{size:.10g}" for size in (sizes.min(), sizes.max()))
    return low if low == high else f"{low} to {high}"


def _counted(span: str, noun: str) -> str:
    return {"0": f"no {noun}s", "1": f"1 {noun}"}.get(span, f"{span} {noun}s")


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
    table["margin"] = NormalDist().inv_cdf(1 - 0.025 / max(len(rows), 1)) * np.array(errors)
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
