"""An item as the model reads it, with no one user in mind: its words, neighbours, similar items and likely users."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.languages import AUTO
from recsys_core.data.notes import counted
from recsys_core.data.text import language_for, recurring_words
from recsys_core.errors import HeedError
from recsys_core.explain.naming import labels_of, number_of
from recsys_core.explain.whatif import checked_text
from recsys_core.models.base.contract import ItemReader, Scorer
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import ITEMS, WORDS, Evidence, Gauge, Kind, Piece
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import best_of, finite, rank, read

_STAND_INS = 20  # likely users, over whom effects are taken for an item that has none
_MOST_USERS = 2000
_SHARED = 5  # words


@dataclass(frozen=True, eq=False)
class ItemWords:
    text: str
    # One row a token: `position`, `word` as written, `attention`, `personal`, `effect`, the model's `spelling` of it,
    # `start` and `end` in the text, and `removed`. Attention is the occurrence's; the effect is that of them all.
    tokens: pd.DataFrame
    words: pd.DataFrame  # one row a word read: `label`, `count`, `attention`, `personal`, `effect`
    gauges: dict[Gauge, float]
    score: float  # the mean over the users below
    audience: str  # whose scores the effects are taken over

    @property
    def remaining(self) -> str:
        """The text without the words that are removed."""
        gone = self.tokens[self.tokens["removed"]]
        return "".join(self.text[a:b] for a, b in zip([0, *gone["end"]], [*gone["start"], None], strict=True))


def reads(scorer: Scorer[Any], labels: str) -> Kind | None:
    """The kind of evidence that is an item's words, or its other items, if it can be read with no user in mind."""
    return scorer.model.kind_shaped("item", labels) if isinstance(scorer, ItemReader) else None


def reader_of(scorer: Scorer[Any], labels: str = WORDS) -> tuple[ItemReader, Kind]:
    kind = reads(scorer, labels)
    if kind is None or not isinstance(scorer, ItemReader):
        lacking = "words" if labels == WORDS else "neighbours"
        why = "Use a run of a model that reads them." if any(scorer.data.texts) else "No item has a text or a title."
        raise HeedError(f"This {scorer.model.title} run has no {lacking} to show. {why if labels == WORDS else ''}")
    return scorer, kind


def item_words(scorer: Scorer[Any], item: int, edit: Edit = NO_EDIT, user: int | None = None) -> ItemWords:
    """Effects are for `user`, or else the mean over the item's own users."""
    reader, kind = reader_of(scorer)
    vocabulary = reader.vocabulary
    found = _owned(scorer, WORDS, item, edit, user)
    text = dict(edit.texts).get(item, vocabulary.texts[item])
    score, effects, audience = _effects(scorer, reader, item, found, edit, user)
    counts = np.ones(len(found.ids)) if found.counts is None else found.counts
    words = pd.DataFrame(
        {
            "label": pd.array(labels_of(scorer.model, kind, found.ids), dtype=str),
            "count": counts.astype(int),
            "attention": np.nan if found.attention is None else found.attention.astype(float),
            "personal": np.nan if found.personal is None else found.personal.astype(float),
            "effect": effects,
        }
    )
    tokens = vocabulary.language.tokenize(text)
    numbers = vocabulary.locate(tokens)
    spellings = [vocabulary.words[one] if one >= 0 else token.word for one, token in zip(numbers, tokens, strict=True)]
    per_token = words.assign(attention=words["attention"] / counts, personal=words["personal"] / counts)
    per_token = per_token.set_axis(found.ids).reindex(numbers)
    table = pd.DataFrame(
        {
            "position": np.arange(len(tokens)),
            "word": pd.array([text[token.start : token.end] for token in tokens], dtype=str),
            "attention": per_token["attention"].to_numpy(),
            "personal": per_token["personal"].to_numpy(),
            "effect": per_token["effect"].to_numpy(),
            "spelling": pd.array(spellings, dtype=str),
            "start": np.array([token.start for token in tokens], dtype=int),
            "end": np.array([token.end for token in tokens], dtype=int),
            "removed": np.isin(numbers, edit.removed_ids(kind, item)),
        }
    )
    gauges = {gauge: found.gauges[gauge.name] for gauge in kind.gauges if gauge.name in found.gauges}
    return ItemWords(text, table, words, gauges, score, audience)


def word_attention(scorer: Scorer[Any], item: int, edit: Edit = NO_EDIT) -> dict[str, float]:
    found = _owned(scorer, WORDS, item, edit)
    return dict(zip(labels_of(scorer.model, found.kind, found.ids), np.asarray(found.attention), strict=True))


def leading_words(scorer: Scorer[Any], item: int, edit: Edit = NO_EDIT, count: int = 5) -> list[str]:
    """Those of an item's words that get the most attention."""
    attention = word_attention(scorer, item, edit)
    words = list(attention)
    return [words[place] for place in best_of(np.array(list(attention.values())), count)]


def item_neighbors(scorer: Scorer[Any], item: int, edit: Edit = NO_EDIT, user: int | None = None) -> pd.DataFrame:
    """`id`, `label`, `attention`, `effect`, the most attended first."""
    found = _owned(scorer, ITEMS, item, edit, user)
    effects = _effects(scorer, reader_of(scorer, ITEMS)[0], item, found, edit, user)[1]
    table = _items(scorer, found.ids).assign(attention=found.attention, effect=effects)
    return table.sort_values("attention", ascending=False, kind="stable", ignore_index=True)


def item_score(scorer: Scorer[Any], item: int, edit: Edit, user: int | None) -> tuple[float, str]:
    """The score that its neighbours' effects are taken on, and whose it is."""
    reader, kind = reader_of(scorer, ITEMS)
    score, _, audience = _effects(scorer, reader, item, Evidence(kind, np.empty(0, dtype=int)), edit, user)
    return score, audience


def second_ring(scorer: Scorer[Any], items: Sequence[int], each: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    """Each of these items' most attended neighbours: `source`, `id`, `label`, `attention`."""
    tables = [_items(scorer, np.empty(0, dtype=int)).assign(source="", attention=0.0)]
    for item in items:
        around = _owned(scorer, ITEMS, item, edit)
        table = _items(scorer, around.ids).assign(source=scorer.data.items.index[item], attention=around.attention)
        tables.append(table.nlargest(each, "attention"))
    return pd.concat(tables, ignore_index=True)


def likely_users(scorer: Scorer[Any], item: int, k: int, edit: Edit = NO_EDIT) -> pd.DataFrame:
    """The users who have not taken the item and score it highest above their own mean score.

    Raw scores would name the same few heavy users for every item.
    """
    reader, _ = reader_of(scorer)
    data = scorer.data
    scores, lifts = _lifts(reader, scorer, item, edit)
    disliked = scorer.history.disliked
    lifts[np.append(_users_of(scorer, item), disliked[disliked[:, 1] == item, 0])] = -np.inf
    users = best_of(lifts, k)
    recent = [", ".join(data.titles[scorer.history.of(user)[:-4:-1]]) for user in users]
    return pd.DataFrame(
        {
            "user_id": data.users[users],
            "name": data.user_names[users],
            "score": scores[users],
            "lift": lifts[users],
            "recent": recent,
        }
    )


def items_leaning_on(scorer: Scorer[Any], word: str) -> pd.DataFrame:
    reader, kind = reader_of(scorer)
    items, attention = reader.leaning_on(number_of(scorer.model, kind, word))
    return (
        _items(scorer, items).assign(attention=attention).sort_values("attention", ascending=False, ignore_index=True)
    )


def as_new_item(scorer: Scorer[Any], text: str, without: tuple[str, ...] = ()) -> tuple[int, Edit]:
    """The number and the edit under which a typed text is read as an item that nobody has touched."""
    item = scorer.data.n_items
    _, kind = reader_of(scorer)
    edit = Edit(texts=((item, checked_text(text)),))
    return item, edit.without(Piece(kind.name, number_of(scorer.model, kind, word), item) for word in without)


def evidence_of(scorer: Scorer[Any], kind: Kind, item: int, edit: Edit, user: int | None) -> Evidence:
    """With no user, or for a kind that no receipt lists, it is the item's own."""
    if user is None or kind not in scorer.model.kinds:
        every = reader_of(scorer, kind.labels)[0].read(item, edit)
    else:
        every = scorer.evidence(user, item, edit)
    return next(found for found in every if found.kind.name == kind.name)


def _owned(scorer: Scorer[Any], labels: str, item: int, edit: Edit, user: int | None = None) -> Evidence:
    return evidence_of(scorer, reader_of(scorer, labels)[1], item, edit, user)


def _effects(
    scorer: Scorer[Any], reader: ItemReader, item: int, evidence: Evidence, edit: Edit, user: int | None
) -> tuple[float, np.ndarray, str]:
    edits = [edit, *(edit.without([piece]) for piece in evidence.pieces(item))]
    if user is not None:
        scores = scorer.scores_under(user, edits, np.array([item]))[:, 0]
        audience = "this user"
    else:
        users = _users_of(scorer, item)
        audience = f"the item's own {counted(len(users), 'user')}"
        if len(users) > _MOST_USERS:
            users = np.random.default_rng(0).choice(users, _MOST_USERS, False)
            audience = f"{_MOST_USERS:,} of {audience}"
        elif not len(users):  # chosen with every word in, so that a removal is felt by the same people
            users = best_of(_lifts(reader, scorer, item, replace(edit, removed=frozenset()))[1], _STAND_INS)
            audience = f"its {len(users)} likeliest users, since nobody has taken it"
        scores = to_numpy(reader.audience(item, edits, users).mean(1))
    return float(scores[0]), (scores[0] - finite(scores)[1:]).astype(float), audience


def _lifts(reader: ItemReader, scorer: Scorer[Any], item: int, edit: Edit) -> tuple[np.ndarray, np.ndarray]:
    scores = finite(to_numpy(reader.audience(item, [edit], np.arange(scorer.data.n_users))[0]))
    return scores, scores - to_numpy(reader.mean_scores())


def _users_of(scorer: Scorer[Any], item: int) -> np.ndarray:
    return scorer.history.users[scorer.history.items == item]


def _items(scorer: Scorer[Any], items: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"id": scorer.data.items.index[items], "label": scorer.data.titles[items]})


def similar_items(scorer: Scorer[Any], item: int, k: int) -> pd.DataFrame:
    """`item_id`, `rank`, `score` (that rise), `title` and the shared `words`. Items that a rule bars are left out."""
    data = scorer.data
    plain = scorer.unsteered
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
