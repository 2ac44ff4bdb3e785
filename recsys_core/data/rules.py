"""A shop's rules for its lists: as they are typed, and as arrays over the catalogue."""

import csv
import math
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype
from scipy import sparse

from recsys_core.data.dataset import Dataset
from recsys_core.data.features import categories
from recsys_core.data.notes import listed, quoted, with_commas
from recsys_core.errors import HeedError

SLIDERS = {"popularity": (-3.0, 3.0), "variety": (0.0, 1.0)}
_EXAMPLES = 25  # values of a column
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORMS = {
    "only": (r"(.+)", "COLUMN=A,B or COLUMN>0"),
    "boost": (r"(.+):\s*(\d*\.?\d+)", "COLUMN=A:1.5, with a factor above 0"),
    "at_most": (r"(\d{1,4})\s*:(.+)", "2:COLUMN"),
    "at_least": (r"(\d{1,4})\s*:(.+)", "2:COLUMN=A"),
}


class Condition(NamedTuple):
    """A test on one column, as it is typed: `status=sent,paid`, `status!=void` or `price>0`."""

    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str, option: str, headers: Iterable[str] = ()) -> Self:
        """`option` is named in the error. A header may hold a sign of its own, so any `headers` are tried first."""
        columns = [*map(re.escape, sorted(headers, key=len, reverse=True)), ".+?"]
        found = re.fullmatch(rf"({'|'.join(columns)})\s*(!=|>=|<=|==?|>|<)\s*(.*)", text.strip(), re.DOTALL)
        if not found:
            _, form = _FORMS.get(option, _FORMS["only"])
            way_out = f"Write it like {{{option}:{form}}}. In a shell, put it in quotes."
            raise HeedError(f"{quoted(text)} is not a test on a column.", way_out)
        return cls(*found.groups())

    @property
    def values(self) -> list[str]:
        """Those of `=` or `!=`. One that holds a comma is typed in double quotes."""
        return [one.strip() for one in next(csv.reader(self.value.splitlines(), skipinitialspace=True), [""])]


@dataclass(frozen=True)
class Rules:
    exclude: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    boost: tuple[str, ...] = ()
    popularity: float = 0.0
    variety: float = 0.0
    at_most: tuple[str, ...] = ()
    at_least: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.given)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    def plus(self, given: Mapping[str, Any]) -> Self:
        """With more rules, as people give them: one text may stand for a list. A number replaces the one here."""
        changes: dict[str, Any] = {}
        for name, value in given.items():
            names = [one.name for one in fields(self)]
            if name not in names:
                raise HeedError(f"There is no rule {quoted(name)}. Choose from: {', '.join(names)}.")
            if value is not None and name in SLIDERS:
                changes[name] = _within(name, value)
            elif value is not None:
                entries = (str(one).strip() for one in (value if is_list_like(value) else [value]))
                changes[name] = tuple(dict.fromkeys([*getattr(self, name), *filter(None, entries)]))
        return replace(self, **changes)


NO_RULES = Rules()


@dataclass(frozen=True, eq=False)
class Steering:
    """Rules over one catalogue and one model's scale, each under the name that a receipt gives it."""

    bars: dict[str, np.ndarray] = field(default_factory=dict)  # a mask of the items that no list may hold
    offsets: dict[str, np.ndarray] = field(default_factory=dict)  # added to each item's score
    variety: dict[str, np.ndarray] = field(default_factory=dict)  # item x taste: two rows' product is their penalty
    caps: dict[str, tuple[int, sparse.csr_array]] = field(default_factory=dict)  # the most of each; item x value
    floors: dict[str, tuple[int, np.ndarray]] = field(default_factory=dict)  # the fewest, and a mask of the items

    @property
    def names(self) -> list[str]:
        return [*self.bars, *self.offsets, *self.variety, *self.caps, *self.floors]

    @property
    def reorders(self) -> bool:
        """Whether an item's place depends on what else is in its list."""
        return bool(self.variety or self.caps or self.floors)

    @cached_property
    def barred(self) -> np.ndarray:
        return np.flatnonzero(np.any(list(self.bars.values()), axis=0))

    def without(self, name: str) -> Self:
        kinds: dict[str, Any] = {kind: dict(rules) for kind, rules in vars(self).items() if isinstance(rules, dict)}
        for rules in kinds.values():
            rules.pop(name, None)
        return replace(self, **kinds)


def parts_of(kind: str, rule: str) -> tuple[str, ...]:
    pattern, form = _FORMS[kind]
    found = re.fullmatch(pattern, rule, re.DOTALL)
    if not found or (kind == "boost" and not 0 < float(found[2]) < math.inf):
        raise HeedError(f"{quoted(rule)} is not a rule.", f"Write it like {{{kind}:{form}}}.")
    return tuple(part.strip() for part in found.groups())


def passing(data: Dataset, test: str, kind: str) -> np.ndarray:
    """A mask of the items that pass a test. A cell such as `a|b` has both values."""
    condition = Condition.parse(test, kind)
    name, sign, value = condition
    column = _column(data, name, kind)
    way_out = f"Change {{{kind}}}."
    if is_numeric_dtype(column):
        numbers = pd.to_numeric(pd.Series(condition.values), errors="coerce")
        if numbers.hasnans or (sign in COMPARISONS and len(numbers) > 1):
            raise HeedError(f"{quoted(name)} holds numbers, and {quoted(value)} is none.", way_out)
        passed = COMPARISONS[sign](column, numbers[0]) if sign in COMPARISONS else column.isin(numbers)
        return passed.to_numpy() != (sign == "!=")
    if sign in COMPARISONS:
        raise HeedError(f"{quoted(name)} holds text, which takes = or !=.", way_out)
    labels = categories(column)
    wanted = labels.str.casefold().isin([one.casefold() for one in condition.values])
    if not wanted.any():
        raise HeedError(f"No item has {name} {quoted(value)}. Some have {_some(labels.value_counts().index)}.", way_out)
    return np.isin(np.arange(data.n_items), labels.index[wanted]) != (sign == "!=")


def members(data: Dataset, subject: str) -> sparse.csr_array:
    """Item x value, for each value of a column. A test gives the one group that passes it."""
    if re.search("[=<>]", subject):
        return sparse.csr_array(passing(data, subject, "at_most")[:, None].astype(np.int32))
    labels = categories(_column(data, subject, "at_most").astype("str").fillna(""))
    codes, values = pd.factorize(labels)
    return sparse.csr_array((np.ones(len(codes), np.int32), (labels.index, codes)), (data.n_items, len(values)))


def examples(data: Dataset) -> dict[str, list[str]]:
    """Rules on this data's own columns and their commonest values, to choose from."""
    texts = data.attributes.select_dtypes("str")
    tests = [
        f"{name}={with_commas([value])}"
        for name, column in texts.items()
        for value in categories(column).value_counts().index[:_EXAMPLES]
    ]
    return {
        "only": [*tests, *(f"{name}>0" for name in data.attributes.columns.difference(texts.columns))],
        "boost": [f"{test}:2" for test in tests],
        "at_most": [f"{most}:{name}" for name in texts for most in (1, 2, 3, 5)],
        "at_least": [f"1:{test}" for test in tests],
    }


def _column(data: Dataset, name: str, kind: str) -> pd.Series:
    columns = {"item_id": data.items.index.to_series(), **data.items.drop(columns="text")}
    for header in sorted(columns, key=lambda header: header != name):
        if str(header).casefold() == name.casefold():
            return columns[header]
    raise HeedError(f"The items have no column {quoted(name)}. They have {_some(columns)}.", f"Change {{{kind}}}.")


def _within(name: str, value: Any) -> float:
    low, high = SLIDERS[name]
    number = pd.to_numeric(str(value), errors="coerce")
    if not low <= number <= high:
        raise HeedError(f"{quoted(str(value))} is out of range.", f"{{{name}}} must be from {low:g} to {high:g}.")
    return float(number)


def _some(values: Iterable[Any]) -> str:
    return listed((quoted(str(value), 30) for value in values), 8)
