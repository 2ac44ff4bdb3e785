"""Finding a user or an item to look at."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.models.base.contract import Scorer


def item_choices(scorer: Scorer[Any]) -> pd.Series:
    """Id -> a label that no other item has, the most popular first."""
    data = scorer.data
    titles = pd.Series(data.titles, index=data.items.index, dtype=str)
    labels = titles.mask(titles.duplicated(keep=False), titles + " (" + titles.index + ")")
    return labels.iloc[np.argsort(-data.train.popularity, kind="stable")]


def has_titles(scorer: Scorer[Any]) -> bool:
    return bool(scorer.data.items["title"].ne("").any())


def user_choices(scorer: Scorer[Any]) -> pd.Series:
    return scorer.data.users.to_series()


def matching(choices: pd.Series, query: str, most: int) -> pd.Series:
    """The choices whose label has every word of the query. An exact id comes first."""
    found = choices
    for word in query.split():
        found = found[found.str.contains(word, case=False, regex=False)]
    exact = choices[choices.index == query.strip()]
    return pd.concat([exact, found.drop(exact.index, errors="ignore")]).head(most)


def first_user(scorer: Scorer[Any]) -> str:
    """A user with a fair history, some friends and held-out events. How well they are served plays no part."""
    data = scorer.data
    friends = np.bincount(data.social[:, 0], minlength=data.n_users)
    judged = np.diff(data.held_out(Subset.TEST).indptr) > 0
    merit = np.minimum(scorer.history.lengths, 20) / 20 + np.minimum(friends, 6) / 6 + judged
    return str(data.users[np.argmax(merit)])
