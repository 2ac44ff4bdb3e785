"""The report on a whole run: how it is measured, and its findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import computed_field

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import Ranks
from recsys_core.explain.audit.verdicts import Audit, subject_of
from recsys_core.insight import contrasts, findings, segments
from recsys_core.insight.accuracy import accuracy
from recsys_core.insight.drivers import Profiler, drivers
from recsys_core.insight.exposure import also_in, exposure
from recsys_core.insight.sampling import at_most, to_list
from recsys_core.insight.sections import TRUST_ROWS, Baseline, Sections
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.evidence import Kind
from recsys_core.rank.ranking import rank_users

_CONTRASTED, _USERS_OF_EACH = 3, 25  # the weakest segments whose explanations are measured, and their users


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
    scorer, users = run.scorer, to_list(np.arange(data.n_users), data.n_items)
    progress(0.02)
    lists = {}
    for done, each in enumerate(dict.fromkeys([scorer, other.scorer, popularity]), 1):
        lists[each] = own_lists(users) if own_lists and each is scorer else rank_users(each, users, k).items
        progress(0.1 * done)
    found = segments.segments(run.ranks, other.ranks, data, k, by)
    weak = {row: found.members[row] for row in found.table.index[found.table["weak"] & (found.table["of"] == "users")]}

    profiler = Profiler(scorer, k)
    eligible = profiler.eligible if effects and not scorer.model.lists_only else users[:0]
    sample = at_most(profiler.most_users, eligible)
    samples = {row: _topped_up(sample, np.intersect1d(weak[row], eligible)) for row in list(weak)[:_CONTRASTED]}
    for done, user in enumerate(wanted := np.unique(np.concatenate([sample, *samples.values()])).tolist(), 1):
        profiler.of(user)
        progress(0.3 + 0.68 * done / len(wanted))

    with np.errstate(invalid="ignore"):  # an empty list has no share
        popular = also_in(lists[scorer], lists[popularity]).sum(1) / (lists[scorer] >= 0).sum(1)
    for row, members in weak.items():
        others = np.setdiff1d(run.ranks.users, members)
        traits = [[contrasts.popularity_trait(popular[np.isin(users, side)]) for side in (members, others)]]
        if row in samples and len(sample):
            sides = samples[row], np.setdiff1d(sample, members)
            traits.append([contrasts.measured_traits(scorer.model, [*map(profiler.of, s.tolist())]) for s in sides])
        found.table.loc[row, "differs"] = contrasts.what_differs([(inside, outside) for inside, outside in traits])
    for row in found.table.index[found.table["weak"]].difference(list(weak)):
        found.table.loc[row, "differs"] = contrasts.of_items(found.members[row], lists[scorer], run.ranks, data)
    return Report(
        k=k,
        by=list(by),
        baseline=baseline,
        accuracy=accuracy(run.ranks, other.ranks, data, k),
        exposure=exposure(scorer.data, users, lists[scorer], lists[other.scorer], lists[popularity], by),
        segments=found.table,
        unchecked=found.unchecked,
        drivers=drivers(scorer, [*map(profiler.of, sample.tolist())], k) if len(sample) else None,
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


def _topped_up(sample: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The members who are in the sample already, and more if those are few."""
    have = np.intersect1d(sample, members)
    return np.append(have, at_most(max(_USERS_OF_EACH - len(have), 0), np.setdiff1d(members, have)))
