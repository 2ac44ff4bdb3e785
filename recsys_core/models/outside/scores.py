"""What a wrapped function returns, as scores in the order of the catalogue."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError


class _MisfitError(Exception):
    """Its text completes "The function returned ..."."""


def as_scores(given: Any, users: Sequence[str | None], data: Dataset, label: str) -> np.ndarray:
    """Request x item. Labels are followed where there are any, and an item that they leave out is at -inf."""
    wanted = (len(users), data.n_items)
    try:
        scores = _numbers(_in_order(given, users), data)
        if scores.shape != wanted:
            raise _MisfitError(f"an array of shape {scores.shape}")
        if _are_ids(scores, data):
            raise _MisfitError("whole numbers that are the items' ids, not scores")
    except (_MisfitError, TypeError, ValueError) as error:
        found = error if isinstance(error, _MisfitError) else f"a {type(given).__name__}"
        raise HeedError(
            f"{label} returned {found}, where Heed needs numbers of shape {wanted}: one row for each request, "
            "and one column for each of data.item_ids. For finished lists, use adopt."
        ) from None
    for row, item in np.argwhere(np.isnan(scores) | np.isposinf(scores))[:1]:
        raise HeedError(
            f"{label} returned {'NaN' if np.isnan(scores[row, item]) else 'inf'} for user {users[row]!r} and item "
            f"{data.items.index[item]!r}. Every score must be finite, or -inf for an item that is never to be shown."
        )
    return scores.astype(float)


def _in_order(given: Any, users: Sequence[str | None]) -> Any:
    """Rows that are labelled by user, in the order of the requests."""
    if not isinstance(given, pd.DataFrame | pd.Series | Mapping):
        return given
    table = given if isinstance(given, pd.DataFrame) else pd.Series(given, dtype=object)
    labels = [None if pd.isna(one) else str(one) for one in table.index.to_flat_index()]
    if _is_unlabelled(table.index) or labels == list(users):
        return table
    places = {user: place for place, user in enumerate(labels)}
    if places.keys() != set(users) or not len(places) == len(labels) == len(users):
        raise _MisfitError("rows whose labels are not the users of the requests, among whom one may recur")
    return table.iloc[[places[user] for user in users]]


def _numbers(given: Any, data: Dataset) -> np.ndarray:
    if isinstance(given, pd.DataFrame):
        return _by_item(given, data)
    if isinstance(given, list | tuple | pd.Series):
        return np.stack([_row(row, data) for row in given])
    return _plain(given)


def _row(row: Any, data: Dataset) -> np.ndarray:
    if isinstance(row, pd.Series | Mapping):
        return _by_item(pd.Series(row).to_frame().T, data)[0]
    return _plain(row).reshape(-1)


def _by_item(table: pd.DataFrame, data: Dataset) -> np.ndarray:
    values = _plain(table.infer_objects().to_numpy())
    if _is_unlabelled(table.columns) and len(table.columns) == data.n_items:
        return values
    columns = data.items.index.get_indexer(table.columns.astype(str))
    known = columns >= 0
    if table.columns.has_duplicates or (len(columns) and not known.any()):
        raise _MisfitError(f"scores labelled {list(table.columns[:3])}, which are not distinct item ids")
    scores = np.full((len(table), data.n_items), -np.inf)
    scores[:, columns[known]] = values[:, known]
    return scores


def _plain(given: Any) -> np.ndarray:
    dense = given.toarray() if sparse.issparse(given) else given
    values = np.asarray(dense.detach().cpu().double() if isinstance(dense, Tensor) else dense)
    if values.dtype.kind in "SU" or (values.dtype == object and any(isinstance(one, str) for one in values.flat)):
        raise _MisfitError("ids or other text, not scores")
    if not values.ndim:
        raise TypeError
    return values if values.dtype.kind in "iu" else values.astype(float)


def _is_unlabelled(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def _are_ids(scores: np.ndarray, data: Dataset) -> bool:
    """Whether each row is the items' own numeric ids in some order, as a ranking of them would be."""
    if scores.dtype.kind == "f":
        return False
    ids = np.sort(pd.to_numeric(data.items.index, errors="coerce").to_numpy(float))
    return len(ids) > 2 and bool((np.sort(scores) == ids).all())
