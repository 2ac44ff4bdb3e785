"""The second step of loading: give the columns their roles, type the cells and number the ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Report, Subset
from recsys_core.data.parse.columns import find_header, resolve_columns
from recsys_core.data.parse.numbers import is_blank, to_numbers, typed
from recsys_core.data.parse.roles import ROLES
from recsys_core.data.parse.times import to_times
from recsys_core.data.read.sources import Source
from recsys_core.data.read.tables import Table
from recsys_core.errors import HeedError

_SUBSETS = {
    **dict.fromkeys(("train", "training"), Subset.TRAIN),
    **dict.fromkeys(("valid", "validation", "val", "dev"), Subset.VALID),
    **dict.fromkeys(("test", "testing"), Subset.TEST),
}
_DIGITS = re.compile(r"0*([0-9]+)")


@dataclass(frozen=True, eq=False)
class Records:
    """The fields of a `Dataset` before filters and split. Events still repeat, and have a `subset` if given."""

    name: str
    users: pd.Index
    items: pd.DataFrame
    listed: np.ndarray  # whether each item is in the items table
    people: pd.DataFrame | None
    events: pd.DataFrame
    context: pd.DataFrame
    social: np.ndarray
    links: np.ndarray
    report: Report


def interpret(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    context: Sequence[str] = (),
    day_first: bool | None = None,
) -> Records:
    tables, mapping = source.tables, resolve_columns(source.tables, columns)
    warnings = [*source.warnings, *(warning for table in tables.values() for warning in table.warnings)]
    table = tables["interactions"]
    events = _events(table, mapping["interactions"], day_first, warnings)
    surroundings = _context(table, mapping["interactions"], context, warnings)

    (user_codes, active), (item_codes, touched) = pd.factorize(events["user"]), pd.factorize(events["item"])
    catalogue = pd.DataFrame({"title": "", "text": ""}, index=touched[:0], dtype="str")
    if "items" in tables:
        catalogue = _described(tables["items"], mapping["items"], "item", touched, warnings)
    users = _natural_order(active, "user_id")
    items = _natural_order(touched.union(catalogue.index, sort=False), "item_id")
    events = events.assign(user=users.get_indexer(active)[user_codes], item=items.get_indexer(touched)[item_codes])
    people = None
    if "users" in tables:
        people = _reindexed(_described(tables["users"], mapping["users"], "user", active, warnings), users)
    social, links = (
        _pairs(tables[name], mapping[name], ids, noun, warnings) if name in tables else np.empty((0, 2), np.int64)
        for name, ids, noun in (("social", users, "user"), ("item_links", items, "item"))
    )

    if "timestamp" in events:
        events = events.sort_values("timestamp", kind="stable")
    times = events.get("timestamp")
    report = Report(
        users=len(users),
        items=len(items),
        interactions=1 + int(np.count_nonzero(np.diff(np.sort(pair_keys(events))))),
        friendships=len(social),
        item_links=len(links),
        start=None if times is None else times.iloc[0].tz_localize("UTC").isoformat(),
        end=None if times is None else times.iloc[-1].tz_localize("UTC").isoformat(),
        columns=mapping,
        warnings=warnings,
    )
    return Records(
        name=source.name,
        users=users,
        items=_reindexed(catalogue, items),
        people=people,
        listed=items.isin(catalogue.index),
        events=events.reset_index(drop=True),
        context=surroundings.loc[events.index].reset_index(drop=True),
        social=social,
        links=links,
        report=report,
    )


def _events(table: Table, roles: dict[str, str], day_first: bool | None, warnings: list[str]) -> pd.DataFrame:
    """Indexed by row, with the ids still as text. An empty column loses its role."""
    for role in ("timestamp", "rating", "split", "weight"):
        if role in roles and is_blank(table.cells[roles[role]]).all():
            warnings.append(f"{table.label}: the column {roles.pop(role)!r} is empty, and is not used.")
    cells = table.cells[list(roles.values())]
    user, item = roles["user_id"], roles["item_id"]
    cells = _skip(table, cells, (cells[user] == "") | (cells[item] == ""), "no user or no item", warnings)
    if time := roles.get("timestamp"):
        cells = _skip(table, cells, is_blank(cells[time]), "no time", warnings)

    events = pd.DataFrame({"user": cells[user], "item": cells[item]})
    if "split" in roles:
        events["subset"] = _subsets(table, cells[roles["split"]])
    if time:
        events["timestamp"] = to_times(table, cells[time], day_first, warnings)
    for role in ("rating", "weight"):
        if role in roles:
            events[role] = _amounts(table, cells[roles[role]], role)
    return events


def _skip(table: Table, cells: pd.DataFrame, bad: pd.Series, reason: str, warnings: list[str]) -> pd.DataFrame:
    if bad.all():
        raise HeedError(f"{table.label}: nothing is left after skipping the rows with {reason}. Check --column.")
    if not bad.any():
        return cells
    rows = ", ".join(map(str, cells.index[bad][:5])) + (", ..." if bad.sum() > 5 else "")
    warnings.append(f"{table.label}: skipped {counted(bad.sum(), 'row')} with {reason} (row {rows}).")
    return cells[~bad]


def _subsets(table: Table, cells: pd.Series) -> np.ndarray:
    codes = _numbers(pd.Index(list(_SUBSETS)), cells.str.lower())
    if (codes < 0).any():
        problem = "is not train, valid or test. Correct it, or leave the column out with --column split="
        raise table.fault(cells[codes < 0], problem)
    return np.array(list(_SUBSETS.values()), dtype=np.int8)[codes]


def _amounts(table: Table, cells: pd.Series, role: str) -> np.ndarray:
    distinct = cells.drop_duplicates()
    ratings = to_numbers(distinct, table.decimal_comma)
    if (unread := ratings.isna() & ~is_blank(distinct)).any():
        problem = f"is not a number. Correct it, or leave the column out with --column {role}="
        raise table.fault(distinct[unread], problem)
    return ratings.to_numpy()[pd.factorize(cells)[0]]


def _context(table: Table, roles: dict[str, str], wanted: Sequence[str], warnings: list[str]) -> pd.DataFrame:
    headers = [find_header(table, name, "--context") for name in ([wanted] if isinstance(wanted, str) else wanted)]
    for role in ("user_id", "item_id", "split"):
        if roles.get(role) in headers:
            raise HeedError(f"--context: {roles[role]!r} is already the {role} column. Choose another.")
    columns = {header: typed(table, table.cells[header], warnings) for header in headers}
    return pd.DataFrame(columns, index=table.cells.index)


def _described(table: Table, roles: dict[str, str], noun: str, touched: pd.Index, warnings: list[str]) -> pd.DataFrame:
    """A table of items or of users, indexed by id."""
    key, *words = ROLES[f"{noun}s"]
    cells = _skip(table, table.cells, table.cells[roles[key]] == "", f"no {noun}", warnings)
    cells = _skip(table, cells, cells[roles[key]].duplicated(), "an id that is listed earlier", warnings)
    ids = pd.Index(cells[roles[key]])
    unlisted = touched[~touched.isin(ids)]
    if len(unlisted) == len(touched):
        raise _no_match(table, noun, ids, touched)
    if len(unlisted):
        warnings.append(
            f"{table.label} lacks {counted(len(unlisted), noun)} of the interactions, such as "
            f"{_examples(unlisted)}. They stay, with no {', '.join(words)} or attributes."
        )
    columns = {role: cells[roles[role]] if role in roles else "" for role in words}
    for header in cells.columns.difference(list(roles.values()), sort=False):
        name = f"{header} (attribute)" if header in (key, *words) else header
        columns[name] = typed(table, cells[header], warnings)
    return pd.DataFrame(columns, index=cells.index).set_axis(ids)


def _reindexed(described: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    return described.reindex(ids).fillna(dict.fromkeys(described.select_dtypes("str"), ""))


def _pairs(table: Table, roles: dict[str, str], ids: pd.Index, noun: str, warnings: list[str]) -> np.ndarray:
    named = [table.cells[header] for header in roles.values()]
    first, second = (_numbers(ids, cells) for cells in named)
    known = (first >= 0) & (second >= 0)
    strangers = pd.Index(pd.concat([named[0][first < 0], named[1][second < 0]]).unique())
    if not known.any():
        raise _no_match(table, noun, strangers, ids)
    usable = known & (first != second)
    keys = np.sort(pd.unique(first[usable] * len(ids) + second[usable]))
    dropped = {
        f"naming {counted(len(strangers), f'unknown {noun}')}, such as {_examples(strangers)}": (~known).sum(),
        "linking an id to itself": (known & ~usable).sum(),
        "repeating an earlier row": usable.sum() - len(keys),
    }
    warnings += [f"{table.label}: dropped {counted(n, 'row')} {why}." for why, n in dropped.items() if n]
    return np.column_stack(np.divmod(keys, len(ids)))


def _no_match(table: Table, noun: str, theirs: pd.Index, ours: pd.Index) -> HeedError:
    return HeedError(
        f"No row of {table.label} matches the interactions. Its {noun} ids look like {_examples(theirs)}, "
        f"and theirs like {_examples(ours)}. Write the ids the same way in both, or check --column."
    )


def _natural_order(ids: pd.Index, name: str) -> pd.Index:
    """Sorted with 2 before 10: a run of digits compares by its length first."""

    def key(text: str) -> tuple[str, str]:
        return _DIGITS.sub(lambda digits: f"{len(digits[1]):07}{digits[1]}", text), text

    return pd.Index(sorted(ids.tolist(), key=key), dtype="str", name=name)


def _numbers(ids: pd.Index, cells: pd.Series) -> np.ndarray:
    """Each cell's place in `ids`, or -1. Looking up the distinct values alone saves time and memory."""
    codes, distinct = pd.factorize(cells)
    return ids.get_indexer(distinct).astype(np.int64)[codes]


def _examples(ids: pd.Index) -> str:
    return ", ".join(repr(text[:40]) for text in ids[:3])


def pair_keys(events: pd.DataFrame) -> pd.Series:
    """One number for each user and item, which is quicker to compare than two."""
    return events["user"] * (events["item"].max() + 1) + events["item"]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
