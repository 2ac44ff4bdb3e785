"""An item's closest items: those whose scores rise most for someone who has taken it, and nothing else."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.languages import AUTO
from recsys_core.data.text import WORDS, language_for, recurring_words
from recsys_core.errors import HeedError
from recsys_core.explain.items import reads, word_attention
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.rank.ranking import rank, read

_SHARED = 5  # words


def similar_items(scorer: Scorer[Any], item: int, k: int) -> pd.DataFrame:
    """`item_id`, `rank`, `score` (that rise), `title` and the shared `words`. Items that a rule bars are left out."""
    data, plain = scorer.data, scorer.unsteered
    if "add_items" not in scorer.model.additions:
        raise HeedError(f"This {scorer.model.title} run cannot score a history that it has not seen, as this needs.")
    reading = read(plain, data.n_users, [Edit(add_items=(item,)), NO_EDIT])
    rises = (reading.scores[:1] - reading.scores[1:]).nan_to_num(0, 0, 0)
    if not rises.any():
        raise HeedError(f"No score of this {scorer.model.title} run depends on that item, so it finds none close.")
    rises[:, [item, *(scorer.steering.barred if scorer.steering else ())]] = 0
    lists = rank(replace(reading, requests=reading.requests[:1], scores=rises).among(rises > 0), k)
    found = lists.of(0)
    return pd.DataFrame(
        {
            "item_id": data.items.index[found],
            "rank": np.arange(1, len(found) + 1),
            "score": lists.scores[0, : len(found)],
            "title": data.titles[found],
            "words": pd.Series(_shared_words(plain, item, found.tolist()), dtype=object),
        }
    )


def _shared_words(scorer: Scorer[Any], item: int, others: list[int]) -> list[list[str]]:
    """By the product of their attention in the two texts or, for a model with none, as the item's text has them."""
    own, *theirs = _word_weights(scorer, [item, *others])
    products = ({word: own[word] * one[word] for word in own if word in one} for one in theirs)
    return [sorted(shared, key=shared.__getitem__, reverse=True)[:_SHARED] for shared in products]


def _word_weights(scorer: Scorer[Any], items: list[int]) -> list[dict[str, float]]:
    kind = reads(scorer, WORDS)
    if kind and kind.attention:
        return [word_attention(scorer, item) for item in items]
    texts = [scorer.data.texts[item] for item in items]
    shared = recurring_words(texts, language_for(scorer.data.texts[:1000], AUTO))
    return [dict.fromkeys(words, 1.0) for words in shared]
