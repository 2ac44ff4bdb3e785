"""Whom and what to measure, when there are too many. Every sample is seeded."""

import numpy as np

MOST_SCORES = 10**9  # users x items: past this, lists are made for a sample of the users
_FEWEST_LISTED = 2000


def at_most(count: int, among: np.ndarray) -> np.ndarray:
    return among if len(among) <= count else np.sort(np.random.default_rng(0).choice(among, count, replace=False))


def to_list(users: np.ndarray, n_items: int) -> np.ndarray:
    """Those of the users whose lists are made."""
    return at_most(max(MOST_SCORES // n_items, _FEWEST_LISTED), users)
