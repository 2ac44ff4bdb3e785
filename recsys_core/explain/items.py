"""An item as the model reads it, with no one user in mind: its words, neighbours and likely users."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.text import tokenize
from recsys_core.evaluation.ranking import best_items, finite
from recsys_core.explain.names import reader_of
from recsys_core.explain.whatif import checked_text, word_number
from recsys_core.models.base.contract import ItemReader, Scorer, to_numpy
from recsys_core.models.base.edits import NO_EDIT, Edit, Evidence, Piece

_STAND_INS = 20  # likely users, over whom effects are taken for an item that has none
_MOST_USERS = 2000


@dataclass(frozen=True, eq=False)
class ItemWords:
    text: str
    # One row a token: `position`, `word` as written, `attention`, `effect`, `term` as the model spells it,
    # `start` and `end` in the text, and `removed`. Attention is the occurrence's; the effect is that of them all.
    tokens: pd.DataFrame
    terms: pd.DataFrame  # one row a word read: `term`, `count`, `attention`, `effect`
    aspects: np.ndarray | None  # aspect x term
    balance: float | None
    score: float  # the mean over the users below
    audience: str  # whose scores the effects are taken over


def item_words(scorer: Scorer[Any], item: int, edit: Edit = NO_EDIT, user: int | None = None) -> ItemWords:
    """Effects are for `user`, or else the mean over the item's own users."""
    reader, data = reader_of(scorer), scorer.data
    reading, text = (
        reader.read(item, edit),
        dict(edit.texts).get(item, data.texts[item] if item < data.n_items else ""),
    )
    words = reading.words
    score, effects, audience = _effects(scorer, reader, item, words, edit, user)
    counts = words.maps["count"]
    terms = pd.DataFrame(
        {
            "term": pd.array([reader.vocabulary.words[word] for word in words.ids], dtype=str),
            "count": counts.astype(int),
            "attention": np.nan if words.attention is None else words.attention.astype(float),
            "effect": effects,
        }
    )
    tokens = tokenize(text)
    numbers = reader.vocabulary.locate(tokens)
    per_token = terms.assign(attention=terms["attention"] / counts).set_axis(words.ids).reindex(numbers)
    table = pd.DataFrame(
        {
            "position": np.arange(len(tokens)),
            "word": pd.array([text[token.start : token.end] for token in tokens], dtype=str),
            "attention": per_token["attention"].to_numpy(),
            "effect": per_token["effect"].to_numpy(),
            "term": pd.array([token.word for token in tokens], dtype=str),
            "start": np.array([token.start for token in tokens], dtype=int),
            "end": np.array([token.end for token in tokens], dtype=int),
            "removed": np.isin(numbers, edit.removed_ids("word", item)),
        }
    )
    return ItemWords(text, table, terms, words.maps.get("aspect"), reading.balance, score, audience)


def item_neighbors(scorer: Scorer[Any], item: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    """`item_id`, `title`, `attention`, `effect`, the most attended first."""
    reader = reader_of(scorer, "neighbor")
    neighbors = reader.read(item, edit).neighbors
    table = _items(scorer, neighbors.ids).assign(
        attention=neighbors.attention, effect=_effects(scorer, reader, item, neighbors, edit, None)[1]
    )
    return table.sort_values("attention", ascending=False, kind="stable", ignore_index=True)


def second_ring(scorer: Scorer[Any], items: tuple[int, ...], each: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    """Each of these items' most attended neighbours: `source`, `item_id`, `title`, `attention`."""
    tables = [_items(scorer, np.empty(0, dtype=int)).assign(source="", attention=0.0)]
    for item in items:
        around = reader_of(scorer, "neighbor").read(item, edit).neighbors
        table = _items(scorer, around.ids).assign(source=scorer.data.items.index[item], attention=around.attention)
        tables.append(table.nlargest(each, "attention"))
    return pd.concat(tables, ignore_index=True)


def likely_users(scorer: Scorer[Any], item: int, k: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    """The users who have not taken the item and score it highest above their own mean score.

    Raw scores would name the same few heavy users for every item.
    """
    reader, data = reader_of(scorer), scorer.data
    scores, lifts = _lifts(reader, scorer, item, edit)
    lifts[_users_of(scorer, item)] = -np.inf
    users = best_items(lifts, k)
    recent = [", ".join(data.titles[scorer.history.of(user)[:-4:-1]]) for user in users]
    return pd.DataFrame({"user_id": data.users[users], "score": scores[users], "lift": lifts[users], "recent": recent})


def items_leaning_on(scorer: Scorer[Any], word: str) -> pd.DataFrame:
    items, attention = reader_of(scorer).leaning_on(word_number(scorer, word))
    return (
        _items(scorer, items).assign(attention=attention).sort_values("attention", ascending=False, ignore_index=True)
    )


def as_new_item(scorer: Scorer[Any], text: str, without: tuple[str, ...] = ()) -> tuple[int, Edit]:
    """The number and the edit under which a typed text is read as an item that nobody has touched."""
    item = scorer.data.n_items
    edit = Edit(texts=((item, checked_text(text)),))
    return item, edit.without(Piece("word", word_number(scorer, word), item) for word in without)


def _effects(
    scorer: Scorer[Any], reader: ItemReader, item: int, evidence: Evidence, edit: Edit, user: int | None
) -> tuple[float, np.ndarray, str]:
    edits = [edit, *(edit.without([piece]) for piece in evidence.pieces(item))]
    if user is not None:
        scores, audience = scorer.scores_under(user, edits, np.array([item]))[:, 0], "this user"
    else:
        users = _users_of(scorer, item)
        audience = f"the item's own {len(users):,} user{'s' * (len(users) != 1)}"
        if len(users) > _MOST_USERS:
            users, audience = (
                np.random.default_rng(0).choice(users, _MOST_USERS, False),
                f"{_MOST_USERS:,} of {audience}",
            )
        elif not len(users):  # chosen with every word in, so that a removal is felt by the same people
            users = best_items(_lifts(reader, scorer, item, replace(edit, removed=frozenset()))[1], _STAND_INS)
            audience = f"its {len(users)} likeliest users, since nobody has taken it"
        scores = to_numpy(reader.audience(item, edits, users).mean(1))
    return float(scores[0]), (scores[0] - finite(scores)[1:]).astype(float), audience


def _lifts(reader: ItemReader, scorer: Scorer[Any], item: int, edit: Edit) -> tuple[np.ndarray, np.ndarray]:
    scores = finite(to_numpy(reader.audience(item, [edit], np.arange(scorer.data.n_users))[0]))
    return scores, scores - to_numpy(reader.mean_scores())


def _users_of(scorer: Scorer[Any], item: int) -> np.ndarray:
    return scorer.history.users[scorer.history.items == item]


def _items(scorer: Scorer[Any], items: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"item_id": scorer.data.items.index[items], "title": scorer.data.titles[items]})
