"""An editor's questions, by ids: which words work across the catalogue, and whom a draft would reach."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from recsys_core.explain.items import reader_of
from recsys_core.insight import catalogue
from recsys_core.insight.drafts import MOST_USERS, Reach
from recsys_core.insight.segments import check_columns
from recsys_core.models.base.contract import Scorer
from recsys_core.progress import progress_bar


def words_overall(scorer: Scorer[Any], by: str | None = None, *, progress: bool = False) -> pd.DataFrame:
    reader_of(scorer)
    check_columns([] if by is None else [by], list(scorer.data.attributes), "the items")
    editor = Editor(scorer)
    with progress_bar("Reading the items", progress) as show:
        for done in editor.measure(catalogue.MOST_ITEMS):
            show(done, 1, "")
    return editor.words(catalogue.MOST_ITEMS, by)


def reach(scorer: Scorer[Any], item: str | None, drafts: str | Sequence[str], k: int) -> pd.DataFrame:
    editor = Editor(scorer, k)
    table = editor.drafts(item, (drafts,) if isinstance(drafts, str) else tuple(map(str, drafts)))
    table.attrs["note"] = editor.indifference(item)
    return table


class Editor:
    """For the pages, which ask again and again: it keeps what it has measured. An item of None is a new one."""

    def __init__(self, scorer: Scorer[Any], k: int = 10) -> None:
        self._scorer = scorer
        self._data = scorer.data
        self.k = k
        self.sampled = scorer.data.n_users > MOST_USERS
        self._effects: dict[int, pd.DataFrame] = {}
        self.drafts, self.indifference = lru_cache(32)(self._drafts), lru_cache(32)(self._indifference)
        self.words = lru_cache(8)(self._words)
        self._measured = lru_cache(2)(self._gathered)

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self._scorer, self.k)

    def _number(self, item: str | None) -> int:
        return self._data.n_items if item is None else self._data.item_number(item)

    def _drafts(self, item: str | None, texts: tuple[str, ...]) -> pd.DataFrame:
        own = () if item is None else (self.text_of(item),)
        return self._reach.drafts(self._number(item), [*own, *texts])

    def text_of(self, item: str) -> str:
        """What the model reads of an item."""
        return reader_of(self._scorer)[0].vocabulary.texts[self._number(item)]

    def _indifference(self, item: str | None) -> str:
        return "" if item is None else self._reach.indifference(self._number(item))

    def measure(self, most: int) -> Iterator[float]:
        """Read up to `most` items, yielding the share done. A visitor who leaves half way loses nothing."""
        items = catalogue.measurable(self._data, most)[0].tolist()
        reader_of(self._scorer)[0].mean_scores()  # once for all users, which each item's audience can then draw on
        for done, item in enumerate(items, 1):
            if item not in self._effects:
                self._effects[item] = catalogue.word_effects(self._scorer, item)
                yield done / len(items)

    def _words(self, most: int, by: str | None = None) -> pd.DataFrame:
        return catalogue.words_overall(self._measured(most), self._data, by)

    def items_behind(self, most: int, word: str, by: str | None = None, group: str | None = None) -> pd.DataFrame:
        return catalogue.items_behind(self._measured(most), self._data, word, by, group)

    def _gathered(self, most: int) -> pd.DataFrame:
        list(self.measure(most))
        return pd.concat([self._effects[item] for item in catalogue.measurable(self._data, most)[0].tolist()])
