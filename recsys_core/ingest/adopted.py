"""Another system's lists, read in whatever shape it wrote them, and fitted to a dataset."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.notes import Note, listed, quoted
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header, propose_alone, settled
from recsys_core.ingest.parse.lists import unroll
from recsys_core.ingest.parse.numbers import is_blank, strict_numbers, to_numbers
from recsys_core.ingest.parse.row_filters import mark_rows
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, spelling
from recsys_core.ingest.sources import read_whole

_IDS = ("user_id", "item_id", "item_list")
_ORDERS = {
    "rank": r".*rank(ing)?|rnk|rn|pos(ition)?|place|rownum(ber)?|distance|排名|名次",
    "score": r".*(scores?|得分|pred|prediction)|pred.*|est|estimate.*|proba?(bility)?|similarity|confidence|logit",
}
_MAYBE_TRUE = ("rating", "relevance")  # a system's estimate, or the truth that was joined on
_MOST_STARS = 11  # distinct values on a scale of ratings
_SYSTEMS = r"algo(rithm)?|model(name|version)?|system|method|recommender|variant|fold|run(id)?|batch|day|date"
_INFINITE = r"(?i)[+-]?inf(inity)?"
_FIELD = r"""['"]([^'"]+)['"]:\s*['"]?([^'",}]*)"""
_SHORT = 10  # a list is short if it has fewer items than this
_FAULTS = {
    "unknown_users": "Rows left out for a user who is not in the data",
    "unknown_items": "Rows left out for an item that is not in the data",
    "repeats": "Rows left out for repeating an item in the same list",
    "seen_items": "Rows left out, with the later ones moved up, for an item that the user has in train or valid",
    "missing_users": "Users with a test event and no list, who score 0",
    "short_lists": f"Lists left with fewer than {_SHORT} items, whose empty places count as misses",
}
_NO_HITS = (
    "No list holds a single test item, so every figure is 0. The system seems to have seen the test rows, and left "
    "their items out as already taken. Train it without those rows or, for a run of Heed's, list it --as-judged."
)


@dataclass(frozen=True, eq=False)
class Rankings:
    label: str  # what messages call the source
    rows: pd.DataFrame  # `user_id`, `item_id`, and any `score`; each user's rows are best first
    ranked_by: str  # a sentence
    notes: list[Note]


def read_rankings(source: Any, options: DataOptions, like: Mapping[str, str]) -> Rankings:
    """From a file, a container, or a folder, zip or list of parts. `like` has the headers of the events' ids."""
    table = read_whole(_as_table(source), options)
    notes = list(table.warnings)
    roles = _id_columns(table, options.columns, like)
    if len(roles) > 1:
        table = unroll(table, roles, notes)
    table, marks, _ = mark_rows(table, {}, replace(options, dislike=[]), notes)
    table = replace(table, cells=table.cells[~marks["aside"]])
    user = roles["user_id"]
    item = roles.get("item_id") or roles.get("item_list") or "item_id"
    if len(roles) == 1:
        table = _from_wide(table, user)
    table = replace(table, cells=table.cells[~is_blank(table.cells[item])])  # as a left join leaves them
    if table.cells.empty:
        raise HeedError(f"{table.label} lists no items.")
    rows = pd.DataFrame({"user_id": table.cells[user], "item_id": _bare_ids(table.cells[item])})
    others = [header for header in table.headers if header not in (user, item)]
    headers: dict[str, str] = {}
    if "item_id" not in roles:
        said = "the order within each list"
        rows["rank"] = table.places(rows.index).groupby(["file", "row"], observed=True).cumcount()
    else:
        headers = _order_headers(table, others, options.columns)
        rows = rows.assign(**{role: _numbers(table, header) for role, header in headers.items()})
        filled = {role: header for role, header in headers.items() if rows[role].notna().any()}
        if headers and not filled:
            cause = f"{table.label} has nothing in {listed(map(quoted, headers.values()), 2)} to rank by."
            raise HeedError(cause, "Fill it, or use {column:rank=} for the order of the rows.")
        said = next((f"the column {quoted(header)}, as a {role}" for role, header in filled.items()), "row order")
    _refuse_several(table, rows, [header for header in others if header not in headers.values()])
    if "score" in rows and "rank" not in rows:
        rows = rows[rows["score"] != -np.inf]
    if "score" in rows and ("rank" not in rows or rows["rank"].hasnans):
        rows = rows.sort_values("score", ascending=False, kind="stable")
    if "rank" in rows:
        rows = rows.sort_values("rank", kind="stable").drop(columns="rank")
    return Rankings(table.label, rows, f"The lists are ranked by {said}.", notes)


def _id_columns(table: Table, columns: Mapping[str, str], like: Mapping[str, str]) -> dict[str, str]:
    """Role -> header. The item is left out if no column stands out, as in a sheet with a column for each place."""
    chosen, before = ({role: given[role] for role in _IDS if role in given} for given in (columns, like))
    proposal = propose_alone(table, "interactions", chosen, {"interactions": before})
    found = {role: proposal[role] for role in _IDS if proposal[role] or role == "user_id"}
    roles = settled(table, "interactions", found)
    if "item_id" in roles and "item_list" in roles:
        del roles["item_id" if "item_list" in chosen else "item_list"]
    others = [header for header in table.headers if header != roles["user_id"]]
    if len(roles) == 1 and len(others) == 1:
        roles["item_list"] = others[0]
    return roles


def _as_table(given: Any) -> Any:
    """Python's containers as a DataFrame. Files and DataFrames pass."""
    if isinstance(given, pd.DataFrame | str | os.PathLike):
        return given
    if isinstance(given, pd.Series) and given.index.nlevels == 2:
        given = [(*ids, value) for ids, value in given.items()]
    elif isinstance(given, Mapping | pd.Series):
        given = [(user, *entry) for user, items in given.items() for entry in _entries(items)]
    rows = given.tolist() if hasattr(given, "tolist") else list(given) if isinstance(given, Iterable) else None
    if isinstance(rows, list) and rows:
        if all(isinstance(row, str | os.PathLike) for row in rows):
            return rows
        if all(isinstance(row, Mapping) or hasattr(row, "_fields") for row in rows):
            return pd.DataFrame(rows)
        if all(isinstance(row, list | tuple) for row in rows) and set(map(len, rows)) in ({2}, {3}):
            return _named(pd.DataFrame(rows))
    raise HeedError(
        f"Heed finds no lists in this {type(given).__name__}. adopt takes files, a DataFrame, a dict or Series from "
        "each user's id to their items' ids, best first, or rows of (user, item) or (user, item, score)."
    )


def _entries(items: Any) -> list[tuple[Any, ...]]:
    """One user's items, alone or each with its score."""
    if isinstance(items, Mapping) or (isinstance(items, pd.Series) and items.dtype.kind == "f"):
        return list(items.items())
    if isinstance(items, set | frozenset):
        raise HeedError("A set has no order, so it is no ranking. Give each user's items as a list, best first.")
    members = items.tolist() if hasattr(items, "tolist") else items
    return [tuple(one) if is_list_like(one) else (one,) for one in (members if is_list_like(members) else [members])]


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    """A third value is a rank if it counts along each list."""
    rows = rows.set_axis(["user_id", "item_id", "score"][: rows.shape[1]], axis=1)
    if "score" in rows:
        offsets = pd.to_numeric(rows["score"], errors="coerce") - rows.groupby("user_id", sort=False).cumcount()
        return rows.rename(columns={"score": "rank"}) if set(offsets) in ({0}, {1}) else rows
    return rows


def _from_wide(table: Table, user: str) -> Table:
    """From a column for each place, such as item_1 to item_10."""
    parts = pd.Series(table.headers, table.headers).drop(user).str.extract(r"(\D*)(\d+)(\D*)").dropna()
    stems = (parts[0] + parts[2]).map(spelling)
    stems = stems[~stems.str.fullmatch(_ORDERS["score"])]
    if stems.nunique() != 1 or len(stems) < 2:
        cause = f"{table.label} has no item_id column. It has {listed(map(quoted, table.headers), 10)}."
        raise HeedError(cause, "Name it with {column:item_id=HEADER}, or one of lists with {column:item_list=HEADER}.")
    places = parts[1][stems.index].astype(int).sort_values().index
    rows = table.cells.index.repeat(len(places))
    cells = table.cells.drop(columns=parts.index).loc[rows].assign(item_id=table.cells[places].to_numpy().ravel())
    return table.renumbered(cells)


def _bare_ids(cells: pd.Series) -> pd.Series:
    """Spark lists each item as a record with its score. The id is the field that is named as one, or else the first."""
    if not cells.str.fullmatch(r"\{.*:.*\}").all():
        return cells
    keys = [key for key, _ in re.findall(_FIELD, cells.iloc[0])] or [""]
    key = next((key for key in keys if spelling(key) in ROLES["interactions"]["item_id"].words), keys[0])
    return cells.map(lambda cell: dict(re.findall(_FIELD, cell)).get(key, cell))


def _order_headers(table: Table, others: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The rank's header and the score's, as far as there are any. A column that might be either is asked about."""
    if chosen.keys() & _ORDERS.keys():
        return {role: find_header(table, chosen[role], "column") for role in _ORDERS if chosen.get(role)}
    named = {role: [one for one in others if re.fullmatch(_ORDERS[role], spelling(one))] for role in _ORDERS}
    numbers = {one: to_numbers(table.sample[one], table.decimal_comma).nunique() for one in others}
    numeric = [one for one in others if numbers[one] > 1]
    if len(numeric) == 1 and spelling(numeric[0]) in _MAYBE_TRUE and numbers[numeric[0]] > _MOST_STARS:
        named["score"] = numeric
    rivals = named["rank"] or named["score"]
    if len(rivals) == 1 or not (rivals or numeric):
        return {role: headers[0] for role, headers in named.items() if len(headers) == 1}
    raise HeedError(
        f"{table.label}: Heed cannot tell which column ranks the lists. It could be "
        f"{listed(map(quoted, rivals or numeric), 10)}.",
        "Use {column:score=HEADER} for highest first, {column:rank=HEADER} for lowest first, or {column:rank=} for the "
        "order of the rows.",
    )


def _numbers(table: Table, header: str) -> pd.Series:
    """An empty cell is NaN, which sorts last."""
    cells = table.cells[header]
    infinite = cells.str.fullmatch(_INFINITE)
    numbers = strict_numbers(table, cells.mask(infinite, ""), "Correct it, or choose another with {column}.")
    return numbers.mask(infinite, cells[infinite].astype(float))


def _refuse_several(table: Table, rows: pd.DataFrame, others: list[str]) -> None:
    """Lists of several systems or days must not be blended into one that nobody made."""
    rows = rows.dropna(subset=rows.columns.intersection(["rank"]))
    place = ["user_id", "rank" if "rank" in rows else "item_id"]
    for header in others:
        cells = table.cells[header][rows.index]
        if _tells_lists_apart(rows.assign(value=cells), place, header):
            raise HeedError(
                f"{table.label} holds several lists for a user, one for each {quoted(header)}: "
                f"{listed(map(quoted, cells.unique()), 5)}.",
                "Choose one with {keep:COLUMN=VALUE}.",
            )
    if "rank" in rows and rows["rank"].nunique() > 1 and rows.drop_duplicates().duplicated(place, False).mean() > 0.5:
        raise HeedError(f"{table.label} holds several lists for a user, as each rank recurs. Give one for each user.")


def _tells_lists_apart(rows: pd.DataFrame, place: list[str], header: str) -> bool:
    lists = rows.groupby(["user_id", "value"], sort=False)
    if lists.ngroups == rows["user_id"].nunique() or lists.ngroups > len(rows) / 2:
        return False
    mends = rows.duplicated([*place, "value"]).sum() < rows.duplicated(place).sum()
    if "rank" in rows:
        return bool(mends and (lists["rank"].min() == rows["rank"].min()).mean() > 0.9)
    return bool(mends or re.fullmatch(_SYSTEMS, spelling(header)))


@dataclass(frozen=True, eq=False)
class Lists:
    entries: pd.DataFrame  # `user`, `item` and `score`, user by user and best first
    counts: dict[str, int]
    warnings: list[str]


def fit_lists(found: Rankings, data: Dataset) -> Lists:
    users, items = found.rows["user_id"], found.rows["item_id"]
    rows = found.rows.assign(user=data.users.get_indexer(users), item=data.items.index.get_indexer(items))
    rows = rows.sort_values("user", kind="stable")

    counts = {"rows": len(rows)}
    examples = {}
    for noun, cells, known in (("user", users, data.users), ("item", items, data.items.index)):
        strangers = cells.loc[rows.index[rows[noun] < 0]]
        counts[f"unknown_{noun}s"] = len(strangers)
        examples[f"unknown_{noun}s"] = f", such as {_some(strangers)}"
        rows = rows[rows[noun] >= 0]
        if rows.empty:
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
        "short_lists": int(((lengths > 0) & (lengths < _SHORT)).sum()),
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
