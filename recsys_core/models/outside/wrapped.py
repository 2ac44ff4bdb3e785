"""A scoring function from any library, as a model. Its evidence is the history that it is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.errors import HeedError
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import PAST_ITEMS, Evidence

Score = Callable[[list[str | None], list[list[str]]], Any]

HISTORY = PAST_ITEMS.but(
    remark="Heed calls the function again without each past item. What it learned from that item in training stays."
)
_BLOCK_SCORES = 2**23  # asked for in one call
_PROBED_USERS = 32
_NEVER = 1e6  # times a typical score, and times 1
_ROUNDING = 1e-4  # of a typical score: batches of another size may differ by this much


class Wrapped(Model[Config]):
    """Each function gets a subclass of its own, from `wrapping`."""

    summary = "This is a scoring function from another library."
    host_only = True
    bars_items = True
    function: ClassVar[Score]
    label: ClassVar[str]  # what messages call it
    never: ClassVar[float] = -np.inf  # a score this low stands for "never", as -1e9 often does

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        yield from ()

    def scorer(self, history: Histories) -> "WrappedScorer":
        return WrappedScorer(self, history)

    def call(self, users: Sequence[int], histories: Sequence[np.ndarray]) -> np.ndarray:
        """Request x item, checked."""
        data = self.data
        ids = [None if user == data.n_users else data.users[user] for user in users]
        try:
            given = type(self).function(ids, [list(data.items.index[history]) for history in histories])
        except Exception as error:
            cause = f"{self.label} raised {type(error).__name__}: {error}".rstrip(".")
            if None in ids:
                cause += ". The request included a new user, whose id is None"
            elif min(map(len, histories)) == 0:
                cause += ". The request included an empty history"
            raise HeedError(f"{cause}.") from error
        scores = as_scores(given, ids, data, self.label)
        return np.where(scores < self.never, -np.inf, scores)


class WrappedScorer(Scorer[Wrapped]):
    def scores(self, users: np.ndarray) -> Tensor:
        return torch.from_numpy(self.model.call(users.tolist(), [self.history.of(user) for user in users]))

    def totals(self, user: int, edits: Sequence[Edit]) -> Tensor:
        return torch.cat(list(self._blocks(user, edits)))

    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        """A barred item counts as the lowest score of its row, so that every effect is finite."""
        return torch.cat([_floored(block)[:, None, items] for block in self._blocks(user, edits)])

    def _blocks(self, user: int, edits: Sequence[Edit]) -> Iterator[Tensor]:
        size = _BLOCK_SCORES // self.data.n_items + 1
        for first in range(0, len(edits), size):
            histories = [edit.history(self.history.of(user)) for edit in edits[first : first + size]]
            yield torch.from_numpy(self.model.call([user] * len(histories), histories))

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return [Evidence(kind, edit.history(self.history.of(user))) for kind in self.model.kinds]


def _floored(scores: Tensor) -> Tensor:
    lowest = scores.nan_to_num(neginf=torch.inf).amin(1, keepdim=True)
    return scores.maximum(lowest.nan_to_num(posinf=0))


def wrapping(score: Score, data: Dataset, name: str) -> Wrapped:
    """The function as a model. Trying it on a few users shows whether it has evidence to give."""
    if not callable(score):
        raise HeedError(f"wrap takes a function of (users, histories), not a {type(score).__name__}.")
    called = getattr(score, "__name__", type(score).__name__)
    label = f"The function {called}" if name == called else f"The function {called} (“{name}”)"
    model_type: Any = type("Wrapped", (Wrapped,), {"title": name, "label": label, "function": staticmethod(score)})
    probe = model_type(Config(), data, {})
    users, histories = _some_requests(data)
    # A number that stands for "never" counts once here, however many items have it.
    sizes = np.abs(np.unique(probe.call(users, histories)))
    typical = np.quantile(sizes[np.isfinite(sizes)], 0.25) if np.isfinite(sizes).any() else 0.0
    model_type.never = -_NEVER * max(typical, 1)
    if _reads_history(probe, users, histories, _ROUNDING * typical):
        model_type.kinds = (HISTORY,)
    else:
        model_type.no_evidence = (
            f"{label} ignores the history: removing a past item never changed its scores, so it has no effects to show."
        )
    return model_type(Config(), data, {})


def _some_requests(data: Dataset) -> tuple[list[int], list[np.ndarray]]:
    """Users with short and long histories, of two items or more if any has."""
    lengths = data.known.lengths
    by_length = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths < min(2, lengths.max())) :]
    users = np.unique(by_length[np.linspace(0, len(by_length) - 1, _PROBED_USERS).astype(int)]).tolist()
    return users, [data.known.of(user) for user in users]


def _reads_history(model: Wrapped, users: list[int], histories: list[np.ndarray], rounding: float) -> bool:
    before = model.call(users, histories)

    def differs(shortened: list[np.ndarray]) -> bool:
        return not np.allclose(model.call(users, shortened), before, atol=rounding)

    if differs(histories):
        raise HeedError(
            f"{model.label} gives other scores when it is asked the same thing twice, so its effects would be noise. "
            "Turn off its dropout or its sampling."
        )
    return any(differs([history[kept] for history in histories]) for kept in (np.s_[:-1], np.s_[1:], np.s_[-1:]))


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
