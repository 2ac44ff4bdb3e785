"""What a user did with their past items: when they took each, and how they rated it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.evidence import ITEMS, Piece

NOTE = "\u2003"  # between a label and its note, so that a chart can cut the label and keep the note


def events_of(scorer: Scorer[Any], user: int) -> pd.DataFrame:
    """A user's events and dislikes, newest first. `held_out` marks those that this scorer is not shown."""
    data, history = scorer.data, scorer.history
    liked, disliked = (table[table["user"] == user] for table in (data.events, data.dislikes))
    disliked = disliked[disliked["item"].isin(history.disliked_by(user))]
    liked = liked[~liked["item"].isin(disliked["item"])]
    liked = liked.assign(disliked=False, held_out=~liked.index.isin(history.every.rows[history.every.span(user)]))
    liked = liked.drop_duplicates(["item", "held_out"], keep="last")
    events = pd.concat([liked, *[disliked.assign(disliked=True, held_out=False)] * bool(len(disliked))])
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
