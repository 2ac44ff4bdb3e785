"""A scoring function from any library, as a model. Its evidence is the history that it is given."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.errors import HeedError
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import PAST_ITEMS, Evidence
from recsys_core.models.outside.scores import as_scores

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
    host_only, bars_items = True, True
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
            asked = (
                "a new user, whose id is None" if None in ids else "an empty history" * (min(map(len, histories)) < 1)
            )
            cause = f"{self.label} raised {type(error).__name__}: {error}".rstrip(".")
            raise HeedError(f"{cause}." + f" The request included {asked}." * bool(asked)) from error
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
    label = f"The function {called}" + f" (“{name}”)" * (name != called)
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
