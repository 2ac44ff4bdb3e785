"""From rows that are split to likes and dislikes. What a subset holds never depends on a row of a later one."""

import numpy as np

from recsys_core.data.dataset import Subset
from recsys_core.data.notes import Note, counted, tallied
from recsys_core.data.options import DataOptions
from recsys_core.data.splits import Log, first_rows
from recsys_core.errors import HeedError

_NEVER = len(Subset)  # the subset in which a like is cancelled, if it never is
_AMOUNTS = ("quantity", "weight")


def middle_of_scale(ratings: np.ndarray) -> float | None:
    """None for numbers that are no scale. Counts of plays run far higher than most of them are."""
    ratings = ratings[~np.isnan(ratings)]
    if not len(ratings) or ratings.max() > 100:
        return None
    top = np.ceil(ratings.max())
    lowest = ratings.min()
    bottom = np.floor(lowest) if lowest < 0 else min(lowest, 1 if top > 1 else 0)
    if top > 5 and np.median(ratings) < bottom + (top - bottom) / 4:
        return None
    return round(float(bottom + top) / 2, 2)


def threshold(log: Log, subsets: np.ndarray, options: DataOptions, notes: list[Note]) -> float | None:
    """The rating that dislikes are below, unless `min_rating` alone sets it. The scale is read from training rows."""
    if "rating" not in log.rows:
        for option, value in {"min_rating": options.min_rating, "dislike_below": options.dislike_below or None}.items():
            if value is not None:
                way_out = f"{{{option}}} needs a rating column: choose one with {{column:rating=HEADER}}."
                raise HeedError("The data has no ratings.", way_out)
        return None
    if options.dislike_below is not None or options.min_rating is not None:
        return options.dislike_below
    ratings = log.column("rating")
    prepared = "subset" in log.rows
    middle = middle_of_scale(ratings if prepared else ratings[log.counted & (subsets == Subset.TRAIN)])
    if middle is None or (prepared and (ratings < middle).any()):
        why = "The data has its own split, so it is taken as prepared" if prepared else "The ratings show no scale"
        cause = f"{why}: every row counts as a like, whatever its rating ({_span(log)})."
        notes.append(Note(cause, "Count the low ones as dislikes with {dislike_below}."))
    elif (ratings < middle).any():
        cause = f"Ratings run {_span(log)}, so those below {middle:g}, the middle of the scale, are dislikes."
        notes.append(Note(cause, "To count every row as a like, use {dislike_below:0}."))
    return None if prepared else middle


def settle(
    log: Log, subsets: np.ndarray, below: float | None, min_rating: float | None, notes: list[Note]
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are events, and which are dislikes. A pair has at most one of each, unless repeats are kept.

    A like stays an event if it is only cancelled in a later subset, which a model must not know of.
    """
    pairs = log.column("pair")
    low = _rated_low(log, subsets, below, min_rating)
    flagged = log.column("flagged") if "flagged" in log.rows else np.zeros(len(pairs), bool)
    against = low | flagged
    empty = np.zeros(len(pairs), bool)
    for name in log.rows.columns.intersection(_AMOUNTS):
        against = against | (log.column(name) < 0)
        empty |= log.column(name) == 0
    if min_rating is not None:
        empty |= np.isnan(log.column("rating"))
    since = _cancelled_since(log, subsets, low, flagged, against)
    dislikes = first_rows(pairs[::-1], (against & (subsets == since))[::-1])[::-1]

    likes = log.counted & ~against & ~empty & (subsets < since)
    earliest = np.full(log.occasions.max() + 1, _NEVER, np.int8)
    np.minimum.at(earliest, log.occasions[likes], subsets[likes])
    events = first_rows(log.occasions, likes & (subsets == earliest[log.occasions]))
    if not events.any():
        raise _nothing_left(log, low, min_rating)

    rest = log.counted & ~events & ~dislikes
    notes += _about_dislikes(log, dislikes, low)
    why = "of a user and item: a pair counts once, at its first time in its earliest subset."
    why = "of a user and item at one moment." if log.repeats else why
    notes += tallied((rest & likes).sum(), "Merged", "repeat", why)
    why = "of pairs that were rated low or returned: the amounts add up, and the latest rating decides."
    notes += tallied((rest & ~likes & ~empty).sum(), "Merged", "row", why)
    why = "with an amount of zero" + ("." if min_rating is None else " or no rating.")
    notes += tallied((rest & empty).sum(), "Dropped", "row", why)
    return events, dislikes


def weights(log: Log, subsets: np.ndarray, events: np.ndarray) -> dict[str, np.ndarray]:
    """Each event's `weight`, which its pair's rows add up to by the end of its subset, and their `total` in the end."""
    pairs = log.occasions
    amounts = log.column("weight")
    own = np.zeros(pairs.max() + 1, np.int8)
    own[pairs[events]] = subsets[events]
    weight, total = (
        np.bincount(pairs, np.where(known, amounts, 0))[pairs[events]].clip(max=np.finfo(float).max / 2)
        for known in (subsets <= own[pairs], True)
    )
    weight = np.where(weight > 0, weight, amounts[events])  # a kept repeat may be undone within its own moment
    total = np.where(total > 0, total, weight)  # such a pair is cancelled by then
    return {"weight": weight} if np.array_equal(weight, total) else {"weight": weight, "total": total}


def _rated_low(log: Log, subsets: np.ndarray, below: float | None, min_rating: float | None) -> np.ndarray:
    if "rating" not in log.rows:
        return np.zeros(len(subsets), bool)
    ratings = log.column("rating")
    low = ratings < max((limit for limit in (below, min_rating) if limit is not None), default=-np.inf)
    if not log.counted.all():  # a test such as rating>=4 sets a bar too
        low |= ~log.counted & (ratings < log.rows["rating"][log.counted & (subsets == Subset.TRAIN)].min())
    return low


def _cancelled_since(
    log: Log, subsets: np.ndarray, low: np.ndarray, flagged: np.ndarray, against: np.ndarray
) -> np.ndarray:
    """For each row, the first subset by whose end its pair stood disliked or returned."""
    pairs = log.column("pair")
    since = np.full(pairs.max() + 1, _NEVER, np.int8)
    doubtful = np.isin(pairs, pairs[against], kind="table")
    rated = low | (log.counted & ~np.isnan(log.column("rating"))) if low.any() else low
    for subset in reversed(Subset):
        known = doubtful & (subsets <= subset)
        latest = first_rows(pairs[::-1], (known & rated)[::-1])[::-1]
        since[pairs[(latest & low) | (known & flagged)]] = subset
        for name in log.rows.columns.intersection(_AMOUNTS):
            amounts = log.column(name)[known]
            bought, returned = (np.bincount(pairs[known], side.clip(min=0), len(since)) for side in (amounts, -amounts))
            since[(returned > 0) & (returned >= bought * (1 - 1e-9))] = subset  # 0.1 + 0.2 is not quite 0.3
    return since[pairs]


def _about_dislikes(log: Log, dislikes: np.ndarray, low: np.ndarray) -> list[Note]:
    causes = {"rated low": (dislikes & low).sum(), "returned or marked": (dislikes & ~low).sum()}
    said = " and ".join(f"{counted(count, 'pair')} {cause}" for cause, count in causes.items() if count)
    notes = [Note(f"Set aside {said} as dislikes, which are no likes and are never recommended back.")] if said else []
    recalled = (dislikes & ~log.counted & (log.rows.index >= 0)).sum()
    if recalled:
        notes.append(Note(f"{recalled:,} of them stood in rows that a test dropped."))
    ratings = log.column("rating") if "rating" in log.rows else np.full(len(low), np.nan)
    unrated = (dislikes & low & (ratings <= 0)).sum()
    if unrated and np.nanmin(ratings) >= -1 and np.nanmax(ratings) > 2:
        cause = f"They include {counted(unrated, 'row')} rated 0 or -1, which some sites write for no rating."
        notes.append(Note(cause, "If so here, empty those cells."))
    return notes


def _nothing_left(log: Log, low: np.ndarray, min_rating: float | None) -> HeedError:
    if low.any():
        way_out = "Lower {dislike_below}." if min_rating is None else "Lower {min_rating}."
        return HeedError(f"Nothing is left but dislikes: ratings run {_span(log)}.", way_out)
    way_out = "Check {dislike}, {column:quantity=HEADER} and {column:weight=HEADER}."
    return HeedError("Nothing is left: every row is a return, or has no amount above zero.", way_out)


def _span(log: Log) -> str:
    return f"from {log.rows['rating'].min():g} to {log.rows['rating'].max():g}"
