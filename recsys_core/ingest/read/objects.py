"""JSON and Python's containers as DataFrames."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys_core.errors import HeedError
from recsys_core.ingest.read.tables import TOP, is_list
from recsys_core.ingest.roles import known_headers

_TAKEN = (
    "Give a path or a list of paths, 'sample', a DataFrame, rows as tuples or dicts, a dict of columns, "
    "a dict or Series from each user to their items, or a sparse matrix of users by items."
)
_NEXT = re.compile(r"[^\s,]")


def as_frame(given: Any) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if hasattr(given, "to_pandas"):  # Arrow's and Polars' tables
        return pd.DataFrame(given.to_pandas())
    if sparse.issparse(given):
        return pd.DataFrame(dict(zip(("user_id", "item_id"), given.nonzero(), strict=True)))
    if isinstance(given, np.ndarray) and given.dtype.names:
        return pd.DataFrame(given)
    with suppress(TypeError, ValueError):
        if isinstance(given, Mapping | pd.Series):
            return _from_mapping(dict(given.items()))
        if isinstance(given, Iterable) and not isinstance(given, str | bytes):
            return _from_rows(given.tolist() if hasattr(given, "tolist") else list(given))
    raise HeedError(f"Heed cannot read this {type(given).__name__} as a table.", _TAKEN)


def from_json(text: str, label: str) -> pd.DataFrame:
    """An array of records, a record a line, or one object that holds the records or the columns."""
    try:
        records = list(_records(text))
    except (ValueError, RecursionError) as error:
        raise HeedError(f"{label} is not readable JSON ({error}).", "Export it again.", label) from error
    if len(records) == 1 and isinstance(records[0], dict):
        whole = records[0]
        held = [value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(held) == 1 and not known_headers(list(whole)):
            records = held[0]
        elif isinstance(whole.get("data"), list) and "columns" in whole:  # as pandas writes it
            records = [dict(zip(whole["columns"], row, strict=False)) for row in whole["data"]]
        elif all(isinstance(value, list | dict) for value in whole.values()):
            with suppress(TypeError, ValueError):
                return _from_mapping(whole)
    try:
        return _from_rows(records)
    except (TypeError, ValueError) as error:
        way_out = "Give a JSON object for each row, in an array or on a line of its own."
        raise HeedError(f"{label} is JSON, but holds no records.", way_out, label) from error


def first_records(head: str) -> pd.DataFrame | None:
    """From the start of a file, if that holds several."""
    records: list[Any] = []
    with suppress(ValueError, RecursionError):
        records.extend(islice(_records(head), TOP))
    return _from_rows(records) if len(records) > 1 and all(isinstance(one, dict) for one in records) else None


def _records(text: str) -> Iterator[Any]:
    """The members of an array, or values that follow each other. Those before a cut in the text still come."""
    text = text.strip()
    if text.startswith("["):
        text = text.removesuffix("]").replace("[", " ", 1)  # a space, so that errors keep their places
    decoder = json.JSONDecoder()
    place = 0
    while start := _NEXT.search(text, place):
        record, place = decoder.raw_decode(text, start.start())
        yield record


def _from_mapping(given: dict[Any, Any]) -> pd.DataFrame:
    values = list(given.values())
    if not values or not all(map(_is_collection, values)):
        raise TypeError
    if known_headers([str(key) for key in given]):
        columns = {name: list(one.values() if isinstance(one, Mapping) else one) for name, one in given.items()}
        return pd.DataFrame(columns, dtype=object)
    if all(isinstance(value, Mapping) for value in values):
        rows = [(user, *pair) for user, rated in given.items() for pair in rated.items()]
        return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"], dtype=object)
    lists = [value.tolist() if hasattr(value, "tolist") else list(value) for value in values]
    return pd.DataFrame({"user_id": list(given), "item_list": lists}, dtype=object)


def _is_collection(value: Any) -> bool:
    return (is_list(value) or isinstance(value, Mapping)) and not isinstance(value, pd.DataFrame)


def _from_rows(rows: list[Any]) -> pd.DataFrame:
    if rows and all(isinstance(row, pd.DataFrame) for row in rows):
        return pd.concat(rows)
    if not rows or not (all(isinstance(row, Mapping) for row in rows) or all(map(is_list, rows))):
        raise TypeError
    frame = pd.DataFrame(rows, dtype=object)
    return frame.set_axis(["user_id", "item_id"], axis=1) if list(frame.columns) == [0, 1] else frame
