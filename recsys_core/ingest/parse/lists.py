"""Cells that hold several values: a user's items, or an item's labels. Heed writes a list as a|b."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from recsys_core.data import limits
from recsys_core.data.notes import Note, counted, quoted
from recsys_core.ingest.parse.numbers import is_blank
from recsys_core.ingest.read.tables import Table, cell_text
from recsys_core.ingest.roles import spelling

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WRITTEN_OUT = rf"(?s)\[[^{{]*\]|(?:{_QUOTED})(?:, ?(?:{_QUOTED}))*"
_LABELS = "genre|tag|categor|keyword|label|topic|theme|subject|shelves|类型|類型|标签|分类|ジャンル|タグ|カテゴリ|장르"
_BETWEEN_LABELS = (";", ",", "[/／、，；]")
_NAMES = "author|name|director|artist|writer|editor|creator|city|location|place|address|publisher|brand"


def is_written_out(cells: pd.Series) -> bool:
    """Whether a column holds lists as Python, numpy or JSON write them, with or without the brackets."""
    filled = cells[~is_blank(cells)]
    return bool(filled.str.fullmatch(_WRITTEN_OUT).all() and filled.str.contains(r"""^\[.*[,\s'"]|['"], ?['"]""").any())


def written_out(cells: pd.Series) -> pd.Series:
    """Those lists as a|b."""
    bare = r"[^,\[\]\s][^,\[\]]*" if cells.str.contains(",").any() else r"[^\[\]\s]+"  # numpy writes no commas
    member = re.compile(f"({_QUOTED})|({bare})")

    def members(cell: str) -> str:
        return "|".join(_unquoted(text) if text else word.strip() for text, word in member.findall(cell))

    codes, distinct = pd.factorize(cells.mask(is_blank(cells), ""))
    lists = pd.array([members(cell) for cell in distinct], dtype="str")
    return pd.Series(lists.take(codes), cells.index, name=cells.name)


def as_labels(table: Table, cells: pd.Series, notes: list[Note]) -> pd.Series:
    """An attribute, with its lists as a|b however they were written."""
    if is_written_out(cells):
        return written_out(cells)
    if cells.str.contains("|", regex=False).any():
        return cells
    cells = cells.mask(cells.str.lower().isin(["n/a", "#n/a"]), "")
    for separator in _BETWEEN_LABELS:
        if _separates_labels(cells, separator):
            example = quoted(cells[cells.str.contains(separator)].iloc[0])
            notes.append(Note(f"cells such as {example} are read as lists.", file=table.label, column=str(cells.name)))
            return cells.str.replace(rf"\s*{separator}\s*", "|", regex=True).str.strip("|")
    return cells


def unroll(table: Table, roles: dict[str, str], notes: list[Note]) -> Table:
    """Give each item of a list a row. A column of lists that was taken for `item_id` changes its role."""
    if "item_list" not in roles:
        if not _is_lists(table, roles["item_id"]):
            notes += _suspected_lists(table, roles["item_id"])
            return table
        roles["item_list"] = roles.pop("item_id")
    header = roles["item_list"]
    items, rows = _members(_with_bars(table, header))
    limits.ROWS.check(len(items), table.label)
    cause = f"the lists in {counted(len(table.cells), 'row')} are read as a row for each item, in order."
    if "item_id" in roles:
        cells = _after_histories(table, roles, items, rows)
        cause += " They are the history before each row's own item."
    else:
        columns = _alongside(table, rows, [header, roles["user_id"]]) | {header: items}
        if items.str.fullmatch(r"N\d+-[01]|").all() and "label" not in table.headers:  # MIND's: shown, or clicked
            columns |= {header: items.str[:-2], "label": items.str[-1:]}
        cells = table.cells.iloc[rows].assign(**{name: column.array for name, column in columns.items()})
    notes.append(Note(cause, file=table.label, column=header))
    return replace(table.renumbered(cells), lists=frozenset())


def _after_histories(table: Table, roles: dict[str, str], items: pd.Series, rows: np.ndarray) -> pd.DataFrame:
    """Each row, after a copy of it for every item in its list. Those came earlier, so they are never held out."""
    filled = (items != "").to_numpy()
    values = {"item_id": items[filled].array, "rating": "", "weight": "", "split": "train"}
    history = table.cells.iloc[rows[filled]].assign(**{roles[role]: values[role] for role in values if role in roles})
    order = np.argsort(np.append(rows[filled], np.arange(len(table.cells))), kind="stable")
    return pd.concat([history, table.cells]).iloc[order]


def _unquoted(text: str) -> str:
    if "\\" in text:
        with suppress(ValueError):  # JSON escapes every letter that is not ASCII
            return cell_text(json.loads(text))
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def _separates_labels(cells: pd.Series, separator: str) -> bool:
    """Labels recur, and in any place of a list. The halves of "Smith, John" or "Lyon, France" keep to their side."""
    distinct = cells[cells != ""].drop_duplicates()
    header = spelling(str(cells.name))
    most = distinct.str.count(separator).max()
    if not most > 0 or (most == 1 and re.search(_NAMES, header)):
        return False
    labels, rows = _members(distinct.str.replace(separator, "|", regex=True))
    slashed = "/" in separator and distinct.str.contains("/").any()  # as dates, sizes, addresses and paths are too
    if labels.str.len().mean() > 30 or (slashed and distinct.str.contains(r"://|^/|\d/\d").mean() > 0.5):
        return False
    last = pd.Series(np.append(rows[1:] != rows[:-1], True))
    places = last.groupby(labels).agg(["size", "nunique"]).query("size > 1")
    if re.search(_LABELS, header) and not (slashed and re.search("categor|分类|カテゴリ", header)):
        return len(places) > 0 or len(distinct) < 3
    return len(places) > 1 and (places["nunique"] > 1).mean() >= 1 / 3


def _members(lists: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The members of a|b lists, and the position of the list that each came from."""
    split = compute.split_pattern(pa.array(lists), "|")
    rows = np.repeat(np.arange(len(lists)), np.asarray(compute.list_value_length(split)))
    return pd.Series(compute.list_flatten(split), dtype="str").str.strip(), rows


def _is_lists(table: Table, header: str) -> bool:
    return header in table.lists or (is_written_out(table.sample[header]) and is_written_out(table.cells[header]))


def _with_bars(table: Table, header: str) -> pd.Series:
    """A column that is known to hold lists, as a|b."""
    cells = table.cells[header]
    if header in table.lists:
        return cells
    if is_written_out(cells):
        return written_out(cells)
    separator = next((mark for mark in "|;," if cells.str.contains(mark, regex=False).any()), " ")
    return cells.str.replace(rf"\s*[{separator}]\s*", "|", regex=True).str.strip("|")


def _alongside(table: Table, rows: np.ndarray, skipped: list[str]) -> dict[str, pd.Series]:
    """The other lists that have a member for each item, such as their times."""
    columns = {}
    for header in table.cells.columns.difference(skipped):
        barred = table.sample[header].str.contains("|", regex=False).any()
        if barred or _is_lists(table, header) or spelling(header).endswith(("list", "timestamps", "ratings")):
            members, own = _members(_with_bars(table, header))
            if np.array_equal(own, rows):
                columns[header] = members
    return columns


def _suspected_lists(table: Table, header: str) -> list[Note]:
    """A title may be an id, so spaces and commas are only a sign between words that each hold a digit."""
    cells = table.sample[header]
    several = cells.str.fullmatch(r"(?:[^\s,;|]*\d[^\s,;|]*(?:[,;] ?| ))+[^\s,;|]*\d[^\s,;|]*|.+[^ ]\|.+")
    if several.mean() < 0.3:
        return []
    cause = f"cells such as {quoted(cells[several].iloc[0])} look like lists of items, but each is read as one id."
    way_out = "To read a row for each item, use {column}."
    return [Note(cause, way_out, table.label, column=header, offers={"column": f"item_list={header}"})]
