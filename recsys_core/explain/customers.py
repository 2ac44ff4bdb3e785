"""Lists with reasons that a customer could read. A reason names only what they took and, if asked to, their friends."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.explain.effects import NOISE, measure
from recsys_core.explain.naming import low_below, user_id
from recsys_core.explain.reasons import RUNNER_UP
from recsys_core.models.base.contract import ListExplainer, Scorer
from recsys_core.models.base.evidence import ITEMS, USERS
from recsys_core.rank.ranking import Lists
from recsys_core.rank.steering import unit_of

_AT_ONCE = 48  # users: every piece of any of them is read against all their lists
_TRIFLE = 0.05  # a piece that moves an item by less than this share of its place is no reason
_POPULAR = 0.9  # the quantile of the items from which one is called popular
_PHRASES = {
    "en": {
        "verb": "chose",
        "took": "you {verb} {names}",
        "again": "you {verb} it before",
        "friend took": "your friend {names} {verb} it",
        "friend": "your friend {names} {verb} similar items",
        "and": " and ",
        "also": ", and ",
        "because": "Because {}.",
        "popular": "Popular with other customers.",
        "other": "Picked for you.",
    },
    "zh": {
        "verb": "选过",
        "took": "你{verb}{names}",
        "again": "你{verb}它",
        "friend took": "你的朋友{names}也{verb}它",
        "friend": "你的朋友{names}{verb}类似的商品",
        "and": "和",
        "also": "，而且",
        "because": "因为{}。",
        "popular": "很多顾客都喜欢。",
        "other": "为你推荐。",
    },
}


@dataclass(frozen=True)
class Voice:
    language: str = "en"
    verb: str | None = None  # in the past tense, such as "bought" or "买过"
    friends: bool = False

    def __post_init__(self) -> None:
        if self.language not in _PHRASES:
            raise HeedError(f"Heed has no reasons in {self.language!r}.", "{language} must be en or zh.")


def with_reasons(scorer: Scorer[Any], users: np.ndarray, lists: Lists, voice: Voice) -> pd.DataFrame:
    """`user_id`, `item_id`, `rank`, `score`, `reason` and `because`. The user `n_users` is a stranger, with no id."""
    data = scorer.data
    phrases = _PHRASES[voice.language]
    rows, places = np.nonzero(lists.items >= 0)
    items = lists.items[rows, places]
    popularity = scorer.history.popularity
    popular = popularity[items] >= max(np.quantile(popularity, _POPULAR), 2)
    reasons = np.where(popular | (users[rows] == data.n_users), phrases["popular"], phrases["other"]).astype(object)
    because = np.full(len(rows), "[]", object)
    slots = np.cumsum(lists.items >= 0).reshape(lists.items.shape) - 1
    for (row, place), pieces in _causes(scorer, users, lists.items, voice.friends).items():
        slot = slots[row, place]
        reasons[slot] = _worded(scorer, items[slot], pieces, voice)
        named = [
            {"kind": kind, "id": (data.user_ids if friend else data.item_ids)[one]} for kind, friend, one in pieces
        ]
        because[slot] = json.dumps(named, ensure_ascii=False)
    names = np.array([user_id(data, user) for user in users], object)
    ids = {"user_id": names[rows], "item_id": data.items.index[items]}
    columns = {**ids, "rank": places + 1, "score": lists.scores[rows, places], "reason": reasons, "because": because}
    return pd.DataFrame(columns).astype(dict.fromkeys(("user_id", "reason", "because"), "str"))


Cause = tuple[str, bool, int]  # a kind's name, whether the piece is a friend, and its number


def _causes(
    scorer: Scorer[Any], users: np.ndarray, lists: np.ndarray, friends: bool
) -> dict[tuple[int, int], list[Cause]]:
    """By row and place of the lists: the piece with the largest effect, and the next if it comes near."""
    if not scorer.model.kinds or not len(found := list(_effects(scorer, users, lists))):
        return {}
    table = pd.concat(found, ignore_index=True)
    took = np.isin(table["row"] * scorer.data.n_items + table["id"], _liked(scorer, users))
    table = table[np.where(table["friend"], friends, took) & (lists[table["row"], table["place"]] >= 0)]
    table = table.sort_values("effect", ascending=False, kind="stable").drop_duplicates(
        ["row", "place", "friend", "id"]
    )
    table = table.groupby(["row", "place"]).head(2)
    table = table[table["effect"] >= RUNNER_UP * table.groupby(["row", "place"])["effect"].transform("max")]
    causes: dict[tuple[int, int], list[Cause]] = {}
    for one in table.itertuples():
        causes.setdefault((one.row, one.place), []).append((one.kind, one.friend, one.id))
    return causes


def _liked(scorer: Scorer[Any], users: np.ndarray) -> np.ndarray:
    """The users' events, less any that they rated low, each as its user's row x the items + its item."""
    data = scorer.data
    history = scorer.history
    events = [np.arange(span.start, span.stop) for span in map(history.span, users)]
    rows = np.repeat(np.arange(len(users)), list(map(len, events)))
    places = np.concatenate(events)
    ratings = data.events["rating"].to_numpy()[history.rows[places]] if "rating" in data.events else None
    pairs = rows * data.n_items + history.items[places]
    return pairs if ratings is None else pairs[~(ratings < low_below(data))]


def _effects(scorer: Scorer[Any], users: np.ndarray, lists: np.ndarray) -> Iterator[pd.DataFrame]:
    """Tables of the items and the people whose effect on a place is no trifle."""
    floor = max(NOISE, _TRIFLE * unit_of(scorer.unsteered))
    if isinstance(scorer, ListExplainer):
        for first in range(0, len(users), _AT_ONCE):
            block = slice(first, first + _AT_ONCE)
            for kind, (rows, ids, effects) in scorer.own_effects(users[block], lists[block].clip(min=0)).items():
                pieces, places = np.nonzero(effects > floor)
                columns = {
                    "row": first + rows[pieces],
                    "place": places,
                    "id": ids[pieces],
                    "effect": effects[pieces, places],
                }
                yield pd.DataFrame(columns).assign(kind=kind.name, friend=kind.labels == USERS)
        return
    named = {kind.name: kind.labels == USERS for kind in scorer.model.kinds if kind.labels in (ITEMS, USERS)}
    found = [
        (row, place, piece.id, effect, piece.kind, named[piece.kind])
        for row, user in enumerate(users.tolist())
        for place, measured in enumerate(measure(scorer, user, lists[row][lists[row] >= 0].tolist()))
        for piece, effect in zip(measured.pieces, measured.effects, strict=True)
        if effect > floor and piece.kind in named
    ]
    if found:
        yield pd.DataFrame(found, columns=["row", "place", "id", "effect", "kind", "friend"])


def _worded(scorer: Scorer[Any], item: int, pieces: list[Cause], voice: Voice) -> str:
    data = scorer.data
    phrases = _PHRASES[voice.language]
    told: dict[str, list[str]] = {}
    for _, friend, one in pieces:
        if friend:
            told.setdefault("friend took" if item in scorer.history.of(one) else "friend", []).append(
                data.user_names[one]
            )
        else:
            told.setdefault("again" if one == item else "took", []).append(f"“{data.titles[one]}”")
    verb = voice.verb or phrases["verb"]
    clauses = (
        phrases[form].format(verb=verb, names=name)
        for form, names in told.items()
        for name in ([phrases["and"].join(names)] if form == "took" else names)
    )
    return phrases["because"].format(phrases["also"].join(clauses))
