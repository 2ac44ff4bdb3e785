"""Which rules are worth a try, and what they cost. Some users are scored once, so a try only ranks them again."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.notes import with_commas
from recsys_core.data.rules import NO_RULES, Rules, passing
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import by_k
from recsys_core.evaluation.paired import paired_change
from recsys_core.evaluation.protocol import VALID_USERS, at_most, judged_users
from recsys_core.explain.lists import giving_way
from recsys_core.insight.exposure import head_of, variety_of
from recsys_core.insight.findings import neglected_groups
from recsys_core.insight.report import Report
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Request
from recsys_core.rank.ranking import Reading, rank, read_users
from recsys_core.rank.reordering import gave_way
from recsys_core.rank.steering import steered

K = 10
STOPS = {"popularity": (0, 0.25, 0.5, 0.75, 1, 1.5, 2), "variety": (0, 0.1, 0.2, 0.4, 0.7, 1)}
MEASURES = {"ndcg": "Accuracy (NDCG@10)", "head": "The head's share", "variety": "Variety"}
_MOST_SCORES = 2**22  # held at once
_FEWEST_USERS = 200  # however large the catalogue
_LITTLE_VARIETY = 0.5


class Costs:
    def __init__(self, scorer: Scorer[Any], on_valid: bool) -> None:
        """`on_valid`, the scorer reads the training events. Otherwise nothing is held out, and accuracy is unknown."""
        data = scorer.data
        self.on_valid = on_valid
        among = judged_users(data, "valid") if on_valid else np.flatnonzero(scorer.history.lengths)
        self.users = at_most(min(VALID_USERS, max(_MOST_SCORES // data.n_items, _FEWEST_USERS)), among)
        scores = torch.cat([reading.scores for _, reading in read_users(scorer, self.users)])
        self.reading = Reading(scorer, [Request(user) for user in self.users.tolist()], scores)
        self.held_out = data.held_out(Subset.VALID)[self.users]
        self._lists = lru_cache(64)(self._ranked)
        self._per_user = lru_cache(64)(self._measured)

    def table(self, rules: Rules) -> pd.DataFrame:
        """`measure`, `before` and `after`, and for the means over users the paired `change`, `low` and `high`."""
        before, after = self._per_user(NO_RULES), self._per_user(rules)
        rows: list[tuple[Any, ...]] = [
            (MEASURES[name], old.mean(), after[name].mean(), change.mean, change.low, change.high)
            for name, old in before.items()
            for change in [paired_change(self.users, old, after[name])]
        ]
        shown = [self._shown(one) for one in (NO_RULES, rules)]
        rows.append(("Items shown", *shown, shown[1] - shown[0], np.nan, np.nan))
        return pd.DataFrame(rows, columns=["measure", "before", "after", "change", "low", "high"])

    def curve(self, rules: Rules, slider: str) -> pd.DataFrame:
        """The means at each `setting` of one slider, with the other rules as they are. The rules' own comes last."""
        rows = []
        for setting in (*STOPS[slider], getattr(rules, slider)):
            moved = rules.plus({slider: setting})
            means = {name: values.mean() for name, values in self._per_user(moved).items()}
            rows.append({"setting": setting, **means, "shown": self._shown(moved)})
        return pd.DataFrame(rows)

    def warnings(self, rules: Rules) -> list[str]:
        steering = steered(self.reading.scorer, rules).steering
        lists = self._lists(rules)
        short = int(((lists < 0).any(1) & (self._lists(NO_RULES) >= 0).all(1)).sum())
        said = giving_way(gave_way(lists, steering)) if steering else []
        if short:
            said.append(f"The rules leave {short:,} of these lists with fewer than {K} items.")
        return said

    def _ranked(self, rules: Rules) -> np.ndarray:
        return rank(replace(self.reading, scorer=steered(self.reading.scorer, rules)), K).items

    def _shown(self, rules: Rules) -> int:
        return int((np.unique(self._lists(rules)) >= 0).sum())

    def _measured(self, rules: Rules) -> dict[str, np.ndarray]:
        lists = self._lists(rules)
        data = self.reading.scorer.data
        found = {}
        if self.on_valid:
            hits = (self.held_out[np.arange(len(lists))[:, None], lists].toarray() > 0) & (lists >= 0)
            found["ndcg"] = by_k("ndcg", hits, np.diff(self.held_out.indptr))[:, -1]
        head = np.isin(lists, head_of(data)).sum(1) / (lists >= 0).sum(1).clip(min=1)
        return found | {"head": head, "variety": variety_of(lists, data)}


def remedies(report: Report, section: str, data: Dataset, rules: Rules) -> dict[str, Rules]:
    """What each would do, and the run's rules with it. No rule mends a weak group of users, or the model itself."""
    found = dict[str, dict[str, float]]()
    exposure = report.exposure
    less_popular = {"Show popular items less": {"popularity": min(rules.popularity + 0.5, 3)}}
    if section == "exposure":
        found |= less_popular if exposure.head_slots > exposure.head_events or exposure.never_shown else {}
        if exposure.variety is not None and exposure.variety < _LITTLE_VARIETY:
            found["Ask for more variety"] = {"variety": min(rules.variety + 0.3, 1)}
    elif section == "drivers" and exposure.popular > 0.5:
        found |= less_popular
    wanted = {name: rules.plus(change) for name, change in found.items()}
    for column, value in _short_of_places(report, section):
        test = f"{column}={with_commas([value])}"
        with suppress(HeedError):  # a span of numbers is no value
            passing(data, test, "at_least")
            wanted[f"Put {column} “{value}” in every list"] = rules.plus({"at_least": f"1:{test}"})
    weak_items = report.segments[report.segments["weak"] & (report.segments["of"] == "items")]
    if section == "segments" and not weak_items["by"].isin(report.by).all():
        wanted |= {name: rules.plus(change) for name, change in less_popular.items()}
    return wanted


def _short_of_places(report: Report, section: str) -> list[tuple[str, str]]:
    if section == "exposure":
        return [(one.column, one.value) for one in neglected_groups(report.exposure.groups).itertuples()]
    weak = report.segments[report.segments["weak"] & (section == "segments")]
    named = (re.fullmatch("items with (.+?) “(.*)”", label, re.DOTALL) for label in weak["label"])
    return [(found[1], found[2]) for found in named if found]
