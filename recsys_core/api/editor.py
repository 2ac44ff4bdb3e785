"""An editor's questions, by ids: which words work across the catalogue, and whom a draft would reach."""

import operator
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from recsys_core.api.explaining import remembered
from recsys_core.explain.items import reader_of
from recsys_core.insight import catalogue
from recsys_core.insight.drafts import MOST_USERS, Reach
from recsys_core.models.base.contract import Scorer


class Editor:
    """For the pages, which ask again and again: it keeps what it has measured. An item of None is a new one."""

    def __init__(self, scorer: Scorer[Any], k: int = 10) -> None:
        self._scorer = scorer
        self._data = scorer.data
        self.k = k
        self.sampled = scorer.data.n_users > MOST_USERS
        self._effects: dict[int, pd.DataFrame] = {}
        self._answer = lru_cache(64)(operator.call)

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self._scorer, self.k)

    def _number(self, item: str | None) -> int:
        return self._data.n_items if item is None else self._data.item_number(item)

    @remembered
    def drafts(self, item: str | None, texts: tuple[str, ...]) -> pd.DataFrame:
        own = () if item is None else (self.text_of(item),)
        return self._reach.drafts(self._number(item), [*own, *texts])

    def text_of(self, item: str) -> str:
        """What the model reads of an item."""
        return reader_of(self._scorer)[0].vocabulary.texts[self._number(item)]

    @remembered
    def indifference(self, item: str | None) -> str:
        return "" if item is None else self._reach.indifference(self._number(item))

    def measure(self, most: int) -> Iterator[float]:
        """Read up to `most` items, yielding the share done. A visitor who leaves half way loses nothing."""
        items = catalogue.measurable(self._data, most)[0].tolist()
        reader_of(self._scorer)[0].mean_scores()  # once for all users, which each item's audience can then draw on
        for done, item in enumerate(items, 1):
            if item not in self._effects:
                self._effects[item] = catalogue.word_effects(self._scorer, item)
                yield done / len(items)

    @remembered
    def words(self, most: int, by: str | None = None) -> pd.DataFrame:
        return catalogue.words_overall(self._measured(most), self._data, by)

    def items_behind(self, most: int, word: str, by: str | None = None, group: str | None = None) -> pd.DataFrame:
        return catalogue.items_behind(self._measured(most), self._data, word, by, group)

    @remembered
    def _measured(self, most: int) -> pd.DataFrame:
        list(self.measure(most))
        return pd.concat([self._effects[item] for item in catalogue.measurable(self._data, most)[0].tolist()])
