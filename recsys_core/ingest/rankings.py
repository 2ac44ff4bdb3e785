"""Another system's lists, in whatever shape it wrote them, as a row for each place."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from recsys_core.data.notes import Note, listed, quoted
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header
from recsys_core.ingest.parse.numbers import is_blank, strict_numbers, to_numbers
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, spelling
from recsys_core.ingest.rows import read_rows

ORDERS = {
    "rank": r".*rank(ing)?|rnk|rn|pos(ition)?|place|rownum(ber)?|distance|排名|名次",
    "score": r".*(scores?|得分|pred|prediction)|pred.*|est|estimate.*|proba?(bility)?|similarity|confidence|logit",
}
_MAYBE_TRUE = ("rating", "relevance")  # a system's estimate, or the truth that was joined on
_MOST_STARS = 11  # distinct values on a scale of ratings
_SYSTEMS = r"algo(rithm)?|model(name|version)?|system|method|recommender|variant|fold|run(id)?|batch|day|date"
_INFINITE = r"(?i)[+-]?inf(inity)?"
_FIELD = r"""['"]([^'"]+)['"]:\s*['"]?([^'",}]*)"""


@dataclass(frozen=True, eq=False)
class Rankings:
    label: str  # what messages call the source
    rows: pd.DataFrame  # `user_id`, `item_id`, and any `score`; each user's rows are best first
    ranked_by: str  # a sentence
    notes: list[Note]


def read_rankings(source: Any, options: DataOptions, like: Mapping[str, str]) -> Rankings:
    """`like` has the headers of the ids in the events."""
    found = read_rows(_as_table(source), options, like)
    table, user, item, in_lists = found.table, found.user, found.item, found.unrolled
    if item is None:
        table, item, in_lists = _from_wide(table, user), "item_id", True
    table = replace(table, cells=table.cells[~is_blank(table.cells[item])])  # as a left join leaves them
    if table.cells.empty:
        raise HeedError(f"{table.label} lists no items.")
    rows = pd.DataFrame({"user_id": table.cells[user], "item_id": _bare_ids(table.cells[item])})
    others = [header for header in table.headers if header not in (user, item)]
    if in_lists:
        headers, said = {}, "the order within each list"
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
    if "score" in rows:
        rows = rows if "rank" in rows else rows[rows["score"] != -np.inf]
        rows = rows.sort_values("score", ascending=False, kind="stable") if _needs_scores(rows) else rows
    if "rank" in rows:
        rows = rows.sort_values("rank", kind="stable").drop(columns="rank")
    return Rankings(table.label, rows, f"The lists are ranked by {said}.", found.notes)


def _needs_scores(rows: pd.DataFrame) -> bool:
    return "rank" not in rows or rows["rank"].hasnans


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
    stems = stems[~stems.str.fullmatch(ORDERS["score"])]
    if stems.nunique() != 1 or len(stems) < 2:
        cause = f"{table.label} has no item_id column. It has {listed(map(quoted, table.headers), 10)}."
        raise HeedError(cause, "Name it with {column:item_id=HEADER}, or one of lists with {column:item_list=HEADER}.")
    places = parts[1][stems.index].astype(int).sort_values().index
    rows = table.cells.index.repeat(len(places))
    cells = table.cells.drop(columns=parts.index).loc[rows].assign(item_id=table.cells[places].to_numpy().ravel())
    return replace(table, cells=cells.reset_index(drop=True), origins=table.places(rows).reset_index(drop=True))


def _bare_ids(cells: pd.Series) -> pd.Series:
    """Spark lists each item as a record with its score. The id is the field that is named as one, or else the first."""
    if not cells.str.fullmatch(r"\{.*:.*\}").all():
        return cells
    keys = [key for key, _ in re.findall(_FIELD, cells.iloc[0])] or [""]
    key = next((key for key in keys if spelling(key) in ROLES["interactions"]["item_id"].words), keys[0])
    return cells.map(lambda cell: dict(re.findall(_FIELD, cell)).get(key, cell))


def _order_headers(table: Table, others: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The rank's header and the score's, as far as there are any. A column that might be either is asked about."""
    if chosen.keys() & ORDERS.keys():
        return {role: find_header(table, chosen[role], "column") for role in ORDERS if chosen.get(role)}
    named = {role: [one for one in others if re.fullmatch(ORDERS[role], spelling(one))] for role in ORDERS}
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
