"""Between the numbers inside a model and what people know: ids, titles and words, with ratings and dates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.text import WORDS, Vocabulary
from recsys_core.errors import HeedError
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.evidence import ITEMS, USERS, Kind, Piece

NOTE = "\u2003"  # between a label and its note, so that a chart can cut the label and keep the note


def user_number(data: Dataset, user_id: str | None) -> int:
    """None is the new user."""
    return data.n_users if user_id is None else data.user_number(user_id)


def user_id(data: Dataset, user: int) -> str | None:
    return None if user == data.n_users else str(data.users[user])


def ids_of(model: Model[Any], kind: Kind, numbers: Sequence[int] | np.ndarray) -> list[str]:
    if kind.labels in (ITEMS, USERS):
        return list((model.data.items.index if kind.labels == ITEMS else model.data.users)[numbers])
    return [model.vocabularies[kind.labels][number] for number in numbers]


def labels_of(model: Model[Any], kind: Kind, numbers: Sequence[int] | np.ndarray) -> list[str]:
    if kind.labels in (ITEMS, USERS):
        return list((model.data.titles if kind.labels == ITEMS else model.data.user_names)[numbers])
    return ids_of(model, kind, numbers)


def number_of(model: Model[Any], kind: Kind, name: str) -> int:
    """The piece with this id. A word may be typed in any case and any form."""
    if kind.labels in (ITEMS, USERS):
        return model.data.item_number(name) if kind.labels == ITEMS else model.data.user_number(name)
    known = model.vocabularies[kind.labels]
    if name in known:
        return known.index(name)
    if kind.labels == WORDS:
        numbers = Vocabulary(model.vocabularies, model.data).read(name)
        if len(numbers) == 1:
            return int(numbers[0])
    raise HeedError(f"The model does not know the {kind.noun} {name!r}. It reads {len(known):,} {kind.nouns}.")


def named(model: Model[Any], pieces: Sequence[Piece]) -> pd.DataFrame:
    """`kind`, `id` and `label` of each piece."""
    kinds = np.array([piece.kind for piece in pieces], dtype=object)
    numbers = np.array([one.id for one in pieces], int)
    ids, labels = np.empty((2, len(pieces)), dtype=object)
    for kind in model.kinds:
        rows = kinds == kind.name
        ids[rows] = ids_of(model, kind, numbers[rows])
        labels[rows] = labels_of(model, kind, numbers[rows])
    return pd.DataFrame({"kind": kinds, "id": ids, "label": labels}, dtype=str)


def phrase(model: Model[Any], piece: Piece) -> str:
    """A piece as a sentence names it."""
    kind = model.kind_named(piece.kind)
    return kind.phrased(labels_of(model, kind, [piece.id])[0])


def meaning_of_parts(model: Model[Any]) -> str:
    return " ".join(
        f"“{part.capitalize()}” is {model.meanings[part]}." for part in model.parts if part in model.meanings
    )


def listing(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def events_of(scorer: Scorer[Any], user: int) -> pd.DataFrame:
    """A user's events and dislikes, newest first. `held_out` marks those that this scorer is not shown."""
    data = scorer.data
    history = scorer.history
    liked, disliked = (table[table["user"] == user] for table in (data.events, data.dislikes))
    disliked = disliked[disliked["item"].isin(history.disliked_by(user))]
    liked = liked[~liked["item"].isin(disliked["item"])]
    liked = liked.assign(disliked=False, held_out=~liked.index.isin(history.every.rows[history.every.span(user)]))
    liked = liked.drop_duplicates(["item", "held_out"], keep="last")
    events = pd.concat([liked, disliked.assign(disliked=True, held_out=False)]) if len(disliked) else liked
    events = events.sort_values("timestamp", kind="stable") if data.has_times else events
    table = pd.DataFrame({"item_id": data.items.index[events["item"]], "title": data.titles[events["item"]]})
    flags = {name: events[name].to_numpy() for name in ("disliked", "held_out")}
    return table.join(_facts(events)).assign(**flags).iloc[::-1]


def when_taken(scorer: Scorer[Any], user: int, pieces: Sequence[Piece]) -> pd.DataFrame:
    """`rating` and `date` for each piece that is an item in the user's history, and nothing for the others."""
    history = scorer.history
    of_items = {kind.name for kind in scorer.model.kinds if kind.labels == ITEMS}
    latest = dict(zip(history.of(user).tolist(), history.rows[history.span(user)].tolist(), strict=True))
    places = np.array([latest.get(piece.id, -1) if piece.kind in of_items else -1 for piece in pieces], np.int64)
    rows = places[places >= 0]
    return _facts(scorer.data.events.iloc[rows]).set_axis(np.flatnonzero(places >= 0)).reindex(range(len(pieces)))


def notes(table: pd.DataFrame) -> list[str]:
    """Each row's `rating` and `date`, as far as it has them, in a few characters."""
    pairs = table.reindex(columns=["rating", "date"]).itertuples(index=False)
    return [
        " ".join([*([] if pd.isna(rating) else [f"★{rating:g}"]), *([] if pd.isna(date) else [date[:10]])])
        for rating, date in pairs
    ]


def with_notes(labels: Sequence[str] | pd.Series, table: pd.DataFrame) -> list[str]:
    return [f"{label}{NOTE}{note}" if note else label for label, note in zip(labels, notes(table), strict=True)]


def is_low(data: Dataset, rating: float) -> bool:
    return not np.isnan(rating) and bool(rating < low_below(data))


@lru_cache(maxsize=1)
def low_below(data: Dataset) -> float:
    """The middle of the scale. Where most ratings lie under that, as counts do, their median."""
    ratings = np.concatenate([data.events["rating"], data.dislikes["rating"]])
    return float(min((np.nanmin(ratings) + np.nanmax(ratings)) / 2, np.nanmedian(ratings)))


def _facts(events: pd.DataFrame) -> pd.DataFrame:
    dates = np.datetime_as_string(events["timestamp"].to_numpy(), "s", "UTC") if "timestamp" in events else None
    ratings = events["rating"].to_numpy(dtype=float) if "rating" in events else np.nan
    return pd.DataFrame({"rating": ratings, "date": dates}, index=range(len(events))).astype({"date": "str"})


def item_choices(data: Dataset) -> pd.Series:
    """Id -> a label that no other item has, the most popular first."""
    return _distinct(data.titles, data.items.index).iloc[np.argsort(-data.train.popularity, kind="stable")]


def user_choices(data: Dataset) -> pd.Series:
    return _distinct(data.user_names, data.users)


def _distinct(names: np.ndarray, ids: pd.Index) -> pd.Series:
    labels = pd.Series(names, index=ids, dtype=str)
    return labels.mask(labels.duplicated(keep=False), labels + " (" + labels.index + ")")


def matching(choices: pd.Series, query: str, most: int) -> pd.Series:
    """The choices whose label has every word of the query. An exact id comes first."""
    found = choices
    for word in query.split():
        found = found[found.str.contains(word, case=False, regex=False)]
    exact = choices[choices.index == query.strip()]
    return pd.concat([exact, found.drop(exact.index, errors="ignore")]).head(most)


def first_user(data: Dataset) -> str:
    """A user with a fair history, some friends and held-out events. How well they are served plays no part."""
    friends = np.bincount(data.social[:, 0], minlength=data.n_users)
    judged = np.diff(data.held_out(Subset.TEST).indptr) > 0
    merit = np.minimum(data.known.lengths, 20) / 20 + np.minimum(friends, 6) / 6 + judged
    return str(data.users[np.argmax(merit)])
