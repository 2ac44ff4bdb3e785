"""The editor's measure: into how many users' lists a text would put an item.

An item's own users have taken it already, so their scores say little of whom a new text would win.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys_core.evaluation.protocol import at_most
from recsys_core.explain.items import reader_of
from recsys_core.explain.whatif import checked_text
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import checked_k, finite, rank_users

MOST_USERS = 10_000
_DEPTH = 10  # times k: the rivals that are kept for each user, since a text also moves the items that lean on it
_OTHER_TEXTS = 6
_LONGEST = 5000  # characters of each of those
_ROUNDING = 1e-5  # the rows of one batch may differ by this much
_USUAL = 0.02, 0.98  # the quantiles of the catalogue's texts between which a text is like them


class Reach:
    """Keeps each user's best candidates, so that a draft costs no new ranking. Item `n_items` is a new item."""

    def __init__(self, scorer: Scorer[Any], k: int = 10) -> None:
        self.scorer = scorer
        self.reader = reader_of(scorer)[0]
        self.k = checked_k(k)
        self.users = at_most(MOST_USERS, np.arange(scorer.data.n_users))
        self.reader.mean_scores()  # once for all users, which each item's audience can then draw on
        self._rivals, self._scores = rank_users(scorer, self.users, _DEPTH * k)

    def drafts(self, item: int, texts: Sequence[str]) -> pd.DataFrame:
        """`text`, its `reach`, the `users` who could be shown the item, and a `warning` if the text is unusual."""
        own = self.reader.vocabulary.texts[item] if item < self.scorer.data.n_items else None
        warnings = ["" if text == own else self.warning(text) for text in texts]
        new = [text for text in texts if text != own]
        measured: dict[str | None, int] = {own: (self._rivals[:, : self.k] == item).sum()}  # the lists have its own
        measured.update(zip(new, (self._margins(item, new) > 0).sum(1), strict=True))
        reach = [measured[text] for text in texts]
        return pd.DataFrame({"text": texts, "reach": reach, "users": self._open(item).sum(), "warning": warnings})

    def indifference(self, item: int) -> str:
        """A sentence if the item reaches about as many users with any text, and otherwise ""."""
        texts = self.reader.vocabulary.texts
        others = at_most(_OTHER_TEXTS, np.flatnonzero([bool(text) and text != texts[item] for text in texts]))
        reach = self.drafts(item, [texts[item], *(texts[other][:_LONGEST] for other in others)])["reach"]
        if reach.max() - reach.min() > max(0.2 * reach.max(), 1):
            return ""
        span = f"{reach.min():,}" if reach.min() == reach.max() else f"{reach.min():,} to {reach.max():,}"
        return (
            f"Text hardly moves this item. With its own text or that of any of {len(others)} other items, its reach "
            f"is {span}, so a better draft can do little."
        )

    def warning(self, text: str) -> str:
        """How the text is unlike those that the model was trained on, or ""."""
        read, unknown, repeats = self._traits(text)
        least, most = self._usual
        faults = []
        if not least[0] <= read <= most[0]:
            faults.append(f"the model reads {read:.0f} of its words, where {least[0]:.0f} to {most[0]:.0f} is usual")
        if unknown > most[1] and unknown > 0.5:
            faults.append(f"{unknown:.0%} of its words are unknown to the model")
        if repeats > most[2] + 1:
            faults.append(f"it has one word {repeats:.0f} times")
        if not faults:
            return ""
        return f"This text is unlike those that the model was trained on: {'; '.join(faults)}. Its figures are a guess."

    def _margins(self, item: int, texts: Sequence[str]) -> np.ndarray:
        """Text x user: how far the item's score is above the k-th best of the others."""
        edits = _edits(item, texts)
        if not edits:
            return np.empty((0, len(self.users)))
        moved = self._moved_by(item, edits)
        still = np.where(np.isin(self._rivals, [item, *moved]), -np.inf, self._scores)
        # Whatever lies past the kept rivals scores no more than the last of them.
        past = np.where(self._rivals.shape[1] < self.scorer.data.n_items, self._scores[:, -1:], -np.inf)
        best = np.sort(np.hstack([still, past.repeat(self.k, 1)]), 1)[:, -self.k :]
        best = np.tile(best, (len(edits), 1, 1))  # text x user x k, rising
        for other in moved:
            scores = np.where(self._open(other), self._audience(other, edits), -np.inf)
            enters = scores > best[..., 0]
            best[enters] = np.sort(np.column_stack([best[enters][:, 1:], scores[enters]]), 1)
        return np.where(self._open(item), self._audience(item, edits) - best[..., 0], -np.inf)

    def _moved_by(self, item: int, edits: list[Edit]) -> list[int]:
        """The other items whose scores depend on this one's text. They are the same for every user."""
        if item == self.scorer.data.n_items:
            return []
        probes = [NO_EDIT, *_edits(item, [""]), edits[0]]
        scores = self.scorer.scores_under(int(self.scorer.history.lengths.argmax()), probes)
        return np.setdiff1d(np.flatnonzero(np.ptp(scores, axis=0) > _ROUNDING), item).tolist()

    def _audience(self, item: int, edits: list[Edit]) -> np.ndarray:
        return finite(to_numpy(self.reader.audience(item, edits, self.users)))

    def _open(self, item: int) -> np.ndarray:
        """Which users have not seen it."""
        seen = self._seen_by
        last = self.scorer.data.n_items
        return ~np.isin(self.users, seen.indices[seen.indptr[item] : seen.indptr[min(item + 1, last)]])

    @cached_property
    def _seen_by(self) -> sparse.csc_array:
        return self.scorer.history.seen.tocsc()

    def _traits(self, text: str) -> tuple[float, float, float]:
        """The number of words read, the share unknown, and the most times that one is read."""
        vocabulary = self.reader.vocabulary
        words = [word for word in vocabulary.language.words_of(text) if not vocabulary.language.is_stop_word(word)]
        unknown = sum(vocabulary.number(word) < 0 for word in words) / max(len(words), 1)
        read = vocabulary.read(text)
        return len(read), unknown, max(Counter(read.tolist()).values(), default=0)

    @cached_property
    def _usual(self) -> np.ndarray:
        texts = self.reader.vocabulary.texts
        items = at_most(2000, np.flatnonzero([bool(text) for text in texts]))
        return np.quantile([self._traits(texts[item]) for item in items], _USUAL, axis=0, method="nearest")


def _edits(item: int, texts: Sequence[str]) -> list[Edit]:
    return [Edit(texts=((item, checked_text(text)),)) for text in texts]
