"""Finding a user or an item to look at."""

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset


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
