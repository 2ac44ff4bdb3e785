"""The report on a whole run: how it is measured, and its findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import computed_field

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import Ranks, at_most, to_list
from recsys_core.explain.verdicts import Audit, subject_of
from recsys_core.insight import findings, segments
from recsys_core.insight.drivers import Profiler, drivers
from recsys_core.insight.exposure import exposure
from recsys_core.insight.sections import TRUST_ROWS, Baseline, Sections, accuracy
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.evidence import Kind
from recsys_core.rank.ranking import rank_users


class Report(Sections):
    """A run's accuracy, exposure, weak segments, drivers, audit and checks. `findings` has a sentence for each."""

    def __repr__(self) -> str:
        return "\n".join(f"{findings.TITLES[name]}: {sentence}" for name, sentence in self.findings.items())

    __str__ = __repr__

    @computed_field  # type: ignore[prop-decorator]
    @property
    def findings(self) -> dict[str, str]:
        return findings.opening_sentences(self)


@dataclass(frozen=True)
class Judged:
    """A system's lists, and where it put the test events."""

    scorer: Scorer[Any]
    ranks: Ranks


def measure_report(
    data: Dataset,
    run: Judged,
    other: Judged,
    baseline: Baseline,
    popularity: Scorer[Any],
    k: int = 10,
    by: Sequence[str] = (),
    *,
    effects: bool = True,
    own_lists: Callable[[np.ndarray], np.ndarray] | None = None,
    progress: Callable[[float], object] = lambda _: None,
) -> Report:
    """`data` is as it was split for the ranks. A scorer that then trained on every event has data of its own.

    `own_lists` makes the run's lists for some users in another way, as on a cluster.
    """
    scorer = run.scorer
    users = to_list(np.arange(data.n_users), data.n_items)
    progress(0.02)
    lists = {}
    for done, each in enumerate(dict.fromkeys([scorer, other.scorer, popularity]), 1):
        lists[each] = own_lists(users) if own_lists and each is scorer else rank_users(each, users, k).items
        progress(0.1 * done)
    found, unchecked = segments.segments(run.ranks, other.ranks, data, k, by)

    profiler = Profiler(scorer, k)
    profiles = []
    sample = at_most(profiler.most_users, profiler.eligible) if effects and not scorer.model.lists_only else users[:0]
    for user in sample.tolist():
        profiles.append(profiler.of(user))
        progress(0.3 + 0.68 * len(profiles) / len(sample))
    return Report(
        k=k,
        by=list(by),
        baseline=baseline,
        accuracy=accuracy(run.ranks, other.ranks, data, k),
        exposure=exposure(scorer.data, users, lists[scorer], lists[other.scorer], lists[popularity], by),
        segments=found,
        unchecked=unchecked,
        drivers=drivers(scorer, profiles, k) if profiles else None,
    )


def trust_in(audit: Audit | None, kinds: Sequence[Kind]) -> pd.DataFrame | None:
    """For each attention: its verdict, the score's mean fall under three orders, and its gain over uniform weights.

    It is empty until the run is audited.
    """
    if not any(kind.attention for kind in kinds):
        return None
    rows = [
        {"subject": subject_of(one, kinds), "verdict": one.verdict, **one.deletion, **dict(one.uniform or {})}
        for one in (audit.kinds.values() if audit else ())
        if one.verdict != "no attention"
    ]
    table = pd.DataFrame(rows, columns=list(TRUST_ROWS.columns))
    return table.assign(**{order: -table[order].astype(float) for order in ("attention", "effect", "random")})
