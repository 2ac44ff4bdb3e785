"""Words across the catalogue: which raise an item's score, and which lower it."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import at_most
from recsys_core.explain.items import item_words
from recsys_core.explain.naming import listing
from recsys_core.insight.segments import check_columns, values_of
from recsys_core.models.base.contract import Scorer

MOST_ITEMS = 4000
FEWEST_ITEMS = 5  # that have a word, for its mean to be given
COLUMNS = ["word", "items", "attention", "effect", "low", "high"]


def measurable(data: Dataset, most: int = MOST_ITEMS) -> tuple[np.ndarray, int]:
    """The items to measure, and how many have a text."""
    texts = np.flatnonzero([bool(text) for text in data.texts])
    return at_most(most, texts), len(texts)


def word_effects(scorer: Scorer[Any], item: int) -> pd.DataFrame:
    """`item`, `word`, `attention` and `effect`, as the item's own reading gives them."""
    words = item_words(scorer, item).words
    return pd.DataFrame({"item": item, "word": words["label"], **words[["attention", "effect"]]})


def words_overall(effects: pd.DataFrame, data: Dataset, by: str | None = None) -> pd.DataFrame:
    """Each word's means over its items, the most helpful first. With `by`, the same within each `group` of items."""
    if by is None:
        return _means(effects.assign(group=""))[COLUMNS]
    check_columns([by], list(data.attributes), "the items")
    masks = values_of(data.attributes[by])
    within = [effects[mask[effects["item"]]].assign(group=value) for value, mask in masks.items()]
    table = _means(pd.concat([effects[:0].assign(group=""), *within]))
    order = pd.Index(list(masks)).get_indexer(table["group"]).argsort(kind="stable")
    return table.iloc[order].reset_index(drop=True)[["group", *COLUMNS]]


def extremes(table: pd.DataFrame, each: int) -> pd.DataFrame:
    return table.loc[table.index[:each].union(table.index[-each:])]


def in_words(table: pd.DataFrame) -> str:
    """The finding of one such table. It names only words whose intervals leave out 0."""
    sides = {"raise": table[table["low"] > 0], "lower": table[table["high"] < 0].iloc[::-1]}
    named = [
        f"The words that most {verb} an item's score are {listing([f'“{word}”' for word in rows['word'][:3]])}."
        if len(rows) > 1
        else f"{'Only “' + rows['word'].iloc[0] + '”' if len(rows) else 'No word'} clearly {verb}s an item's score."
        for verb, rows in sides.items()
    ]
    return " ".join(named)


def items_behind(effects: pd.DataFrame, data: Dataset, word: str, by: str | None, group: str | None) -> pd.DataFrame:
    """The items that make up one row of that table, the largest effect first."""
    rows = effects[effects["word"] == word]
    if by is not None and group is not None:
        rows = rows[values_of(data.attributes[by])[group][rows["item"]]]
    named = {"item_id": data.items.index[rows["item"]], "title": data.titles[rows["item"]]}
    table = pd.DataFrame(named | {name: rows[name].to_numpy() for name in ("attention", "effect")})
    return table.sort_values("effect", key=abs, ascending=False, kind="stable", ignore_index=True)


def _means(effects: pd.DataFrame) -> pd.DataFrame:
    """The interval is Student's, over the items: most words have too few for a bootstrap.

    It is widened for the number of rows, so that about one in twenty of those that leave out 0 does so by chance.
    """
    table = effects.groupby(["group", "word"], as_index=False).agg(
        items=("effect", "size"), attention=("attention", "mean"), effect=("effect", "mean"), error=("effect", "sem")
    )
    table = table[table["items"] >= FEWEST_ITEMS]
    chances = 2 * scipy.stats.t.sf((table["effect"] / table["error"]).abs().fillna(0), table["items"] - 1)
    found = int((scipy.stats.false_discovery_control(chances) <= 0.05).sum())
    half = scipy.stats.t.isf(0.025 * max(found, 1) / max(len(table), 1), table["items"] - 1) * table["error"]
    table = table.assign(low=table["effect"] - half, high=table["effect"] + half)
    return table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)
