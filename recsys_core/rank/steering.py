"""Putting rules on a scorer. They are stated in places of a list, so that they mean the same for every model."""

from copy import copy
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy

from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import counted
from recsys_core.data.rules import Rules, Steering, members, parts_of, passing
from recsys_core.models.base.contract import Scorer
from recsys_core.rank.ranking import rank_users

_USERS = 64  # whose lists show how fast the scores fall
_PLACES = 100  # in each of those lists
_TASTES = 32
_MOST_VARIETY = 5  # at 1, a copy of an item above it falls as if its place were multiplied by e to this power
_units: WeakKeyDictionary[Scorer[Any], float] = WeakKeyDictionary()


def steered(scorer: Scorer[Any], rules: Rules) -> Scorer[Any]:
    """The same scorer, whose lists follow these rules in place of any others."""
    plain = scorer.unsteered
    if not rules:
        return plain
    data = plain.data
    steering = steering_for(plain.data, rules)
    unit = unit_of(plain) if rules.boost or rules.popularity or rules.variety else 0.0
    for name, offsets in steering.offsets.items():
        steering.offsets[name] = unit * offsets
    if rules.popularity:
        logs = np.log1p(plain.history.popularity)
        steering.offsets[f"popularity {rules.popularity:g}"] = unit * rules.popularity * (np.median(logs) - logs)
    if rules.variety:
        steering.variety[f"variety {rules.variety:g}"] = tastes(data) * (unit * _MOST_VARIETY * rules.variety) ** 0.5
    return under(plain, steering)


def under(scorer: Scorer[Any], steering: Steering) -> Scorer[Any]:
    twin = copy(scorer.unsteered)
    twin.steering = steering
    twin.steered_from = scorer.unsteered
    return twin


def steering_for(data: Dataset, rules: Rules) -> Steering:
    """All that needs no model, so this also checks the rules against the data."""
    steering = Steering()
    if rules.exclude:
        steering.bars[f"exclude {counted(len(rules.exclude), 'item')}"] = data.items.index.isin(rules.exclude)
    for rule in rules.only:
        steering.bars[f"only {rule}"] = ~passing(data, rule, "only")
    for rule in rules.boost:
        test, factor = parts_of("boost", rule)
        steering.offsets[f"boost {rule}"] = np.log(float(factor)) * passing(data, test, "boost")
    for rule in rules.at_most:
        most, subject = parts_of("at_most", rule)
        steering.caps[f"at most {rule}"] = int(most), members(data, subject)
    for rule in rules.at_least:
        fewest, test = parts_of("at_least", rule)
        steering.floors[f"at least {rule}"] = int(fewest), passing(data, test, "at_least")
    return steering


@lru_cache(maxsize=2)
def tastes(data: Dataset) -> np.ndarray:
    """Item x taste, at length 1: two items are alike if the same kinds of user took them in training."""
    events = data.train.matrix.astype(np.float64)
    scales = [scipy.sparse.diags_array(events.sum(axis).clip(min=1) ** -0.5) for axis in (1, 0)]
    scaled = scales[0] @ events @ scales[1]
    count = min(_TASTES, min(events.shape) - 1)
    if count < 2:
        return np.zeros((data.n_items, 1), np.float32)
    _, sizes, axes = scipy.sparse.linalg.svds(scaled, count, rng=0)
    found = (axes.T * sizes)[:, np.argsort(sizes)[:-1]]  # the largest says only how popular an item is
    return (found / np.linalg.norm(found, axis=1, keepdims=True).clip(min=1e-6)).astype(np.float32)


def unit_of(scorer: Scorer[Any]) -> float:
    """How far a score falls as its place in a list is multiplied by e."""
    if scorer not in _units:
        active = np.flatnonzero(scorer.history.lengths)
        scores = rank_users(scorer, active[:: len(active) // _USERS + 1], _PLACES).scores
        lengths = np.isfinite(scores).sum(1)
        falls = [(row[0] - row[last - 1]) / np.log(last) for row, last in zip(scores, lengths, strict=True) if last > 1]
        _units[scorer] = float(np.median(falls or [0])) or 1.0
    return _units[scorer]
