"""What sets one group's explanations apart from other users'."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import Ranks
from recsys_core.insight.drivers import Profile, phrase_of
from recsys_core.models.base.contract import Model

_FEWEST, _MOST_SAID = 10, 2
_SMALLEST_GAP = 0.05  # every trait is a share


def popularity_trait(shares: np.ndarray) -> pd.DataFrame:
    """One row a user. A trait's column is named by its clause, with "{}" where the two figures go."""
    return pd.DataFrame({"the most popular items fill {} of their lists": shares})


def measured_traits(model: Model[Any], profiles: Sequence[Profile]) -> pd.DataFrame:
    traits = {
        f"taking away {phrase_of(kind)} changes {{}} of their lists": [one.without_kind[place] for one in profiles]
        for place, kind in enumerate(model.kinds)
    }
    for place, part in enumerate(model.parts):
        meaning = f" ({model.meanings[part]})" if part in model.meanings else ""
        clause = f"taking away the score's “{part}” part{meaning} changes {{}} of their lists"
        traits[clause] = [one.without_part[place] for one in profiles]
    return pd.DataFrame(traits, dtype=float)


def what_differs(traits: Sequence[tuple[pd.DataFrame, pd.DataFrame]]) -> str:
    """From pairs of tables, for the group and for the others. It allows for the number of traits."""
    pairs = [(name, inside[name].dropna(), outside[name].dropna()) for inside, outside in traits for name in inside]
    pairs = [(name, mine, rest) for name, mine, rest in pairs if min(len(mine), len(rest)) >= _FEWEST]
    if not pairs:
        return "Too few of their lists were measured to say what differs."
    clear, z = [], scipy.stats.norm.isf(0.025 / len(pairs))
    for name, mine, rest in pairs:
        gap, error = abs(mine.mean() - rest.mean()), np.sqrt(mine.var() / len(mine) + rest.var() / len(rest))
        if gap > max(z * error, _SMALLEST_GAP):
            clause = name.replace("{}", f"{mine.mean():.0%}", 1)
            clear.append((gap, f"{clause[0].upper()}{clause[1:]}, against {rest.mean():.0%} for other users."))
    said = [sentence for _, sentence in sorted(clear, reverse=True)[:_MOST_SAID]]
    return " ".join(said) or "Nothing that Heed measured about their lists differs clearly from other users'."


def of_items(items: np.ndarray, lists: np.ndarray, ranks: Ranks, data: Dataset) -> str:
    """A missed item is in no list, and so has no explanation. What can differ is how often such items are shown."""
    shown, taken = (np.isin(among, items).mean() for among in (lists[lists >= 0], ranks.events["item"]))
    own, others = np.median(data.train.popularity[items]), np.median(np.delete(data.train.popularity, items))
    return (
        f"They get {shown:.1%} of all recommendations, against {taken:.1%} of what users went on to take. A typical "
        f"one has {own:,.0f} training events, against {others:,.0f} for other items."
    )
