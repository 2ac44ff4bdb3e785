"""What a row says of a user's taste, by its rating and by its amount. Rows come oldest first."""

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, counted, tallied
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.records import pair_keys

_THRESHOLDS = {1: 0.5, 5: 3, 10: 6, 100: 60}  # by the top of the scale


def propose_threshold(ratings: pd.Series) -> float | None:
    """For `dislike_below`: the lower half of the scale, if some ratings lie on each side."""
    low, high = ratings.min(), ratings.max()
    below = 0 if low <= -high / 2 else next((below for top, below in _THRESHOLDS.items() if high <= top), None)
    return below if below is not None and low < below <= high else None


def likes_and_dislikes(
    rows: pd.DataFrame, min_rating: float | None, dislike_below: float | None, notes: list[Note]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if "rating" not in rows:
        for option, value in (("min_rating", min_rating), ("dislike_below", dislike_below)):
            if value is not None:
                way_out = f"{{{option}}} needs a rating column: choose one with {{column:rating=HEADER}}."
                raise HeedError("The data has no ratings.", way_out)
        return rows, rows[:0]
    span = f"from {rows['rating'].min():g} to {rows['rating'].max():g}"
    likes, dislikes = (rows, rows[:0]) if dislike_below is None else _parted(rows, dislike_below, notes)
    if likes.empty:
        raise HeedError(f"Nothing is left but dislikes: ratings run {span}.", "Lower {dislike_below}.")
    if min_rating is not None:
        likes, before = likes[likes["rating"] >= min_rating], len(likes)
        if likes.empty:
            raise HeedError(
                f"Nothing is left that is rated {min_rating:g} or more: ratings run {span}.", "Lower {min_rating}."
            )
        notes += tallied(before - len(likes), "Dropped", "row", f"not rated {min_rating:g} or more.")
    elif dislike_below is None:
        below = propose_threshold(rows["rating"])
        cause = f"Every row counts as a like, whatever its rating ({span})."
        way_out = "Count the low ones as dislikes with {dislike_below}, or drop them with {min_rating}."
        notes.append(Note(cause, way_out, offers={} if below is None else {"dislike_below": f"{below:g}"}))
    return likes, dislikes


def add_amounts(events: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Give each row its pair's total. A return cancels a purchase, and is never the event itself."""
    if blank := events["weight"].isna().sum():
        notes.append(Note(f"An empty weight counts as 1, in {counted(blank, 'row')}."))
    amounts, keys = events["weight"].fillna(1.0), pair_keys(events)
    totals = amounts.groupby(keys).transform("sum").clip(upper=np.finfo(float).max / 2)
    cancelled = ~(totals > 1e-9 * amounts.abs().groupby(keys).transform("max"))  # 0.1 + 0.2 - 0.3 is not quite 0
    if cancelled.all():
        raise HeedError("Nothing is left: no weight is above zero.", "Check {column:weight=HEADER}.")
    returns = ~cancelled & (amounts <= 0)
    notes += tallied(cancelled.sum(), "Dropped", "row", "of pairs whose weights add up to zero or less.")
    notes += tallied(returns.sum(), "Merged", "row", "with a weight of zero or less into their pair's total.")
    return events.assign(weight=totals)[~cancelled & ~returns]


def _parted(rows: pd.DataFrame, below: float, notes: list[Note]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People change their minds, so a pair is whichever its latest rating says."""
    keys, low = pair_keys(rows), rows["rating"] < below
    latest = ~keys[rows["rating"].notna()].duplicated(keep="last").reindex(rows.index, fill_value=True)
    dislikes = rows[latest & low]
    likes = rows[~low & ~keys.isin(keys[dislikes.index])]
    cause = f"Set aside {counted(len(dislikes), 'row')} rated below {below:g} as dislikes"
    notes.append(Note(f"{cause}, which are not learned from, judged or recommended back."))
    if (unrated := (dislikes["rating"] <= 0).sum()) and rows["rating"].min() >= -1 and rows["rating"].max() > 2:
        cause = f"They include {counted(unrated, 'row')} rated 0 or -1, which some sites write for no rating."
        notes.append(Note(cause, "If so here, leave them out with {keep}, or empty those cells."))
    merged = len(rows) - len(likes) - len(dislikes)
    notes += tallied(merged, "Merged", "row", "of pairs that were once disliked: the latest rating decides.")
    return likes, dislikes
