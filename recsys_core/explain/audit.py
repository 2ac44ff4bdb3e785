"""The audit asks two questions of each attention.

Is it faithful: does the score fall faster than by chance as evidence is removed in its order? And is it worth anything:
does the model rank better with it than with uniform weights, and than it did untrained?
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.errors import HeedError
from recsys_core.evaluation.paired import Gain, gain_over
from recsys_core.evaluation.protocol import quick_check
from recsys_core.explain.effects import NOISE, effects_table, leave_one_out, measure, within_budget
from recsys_core.explain.lists import top_items
from recsys_core.explain.verdicts import Audit, Curve, Finding, judge
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Request
from recsys_core.models.base.evidence import Evidence, Kind, Probe
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import Reading, rank_of

ORDERS = ("attention", "share", "effect", "recency", "random")
TENTHS = np.arange(11)
PAIRS = 200
_TOP = 10
_POINTS = 1500
_REMOVING = 0.7  # of the work, for the progress bar. The rest is the controls
COMPARED_PAIRS = 30


@dataclass(frozen=True)
class _Trial:
    """One probe on one pair."""

    attention: np.ndarray | None
    even: np.ndarray  # what each piece would get from attention that prefers nothing
    effects: np.ndarray | None = None  # from here on, an exact attention has nothing
    scores: dict[str, np.ndarray] = field(default_factory=dict)  # by order: the change at each tenth
    ranks: dict[str, np.ndarray] = field(default_factory=dict)


def audit(
    scorer: Scorer[Any],
    pairs: int = PAIRS,
    seed: int = 0,
    progress: Callable[[float], object] = lambda _: None,
    untrained: Gain | None = None,
) -> Audit:
    if seed < 0:
        raise HeedError(f"{seed} cannot be a seed.", "{seed} must be 0 or more.")
    scorer = scorer.unsteered  # it is the model that is audited
    probes = scorer.model.probes
    rng = np.random.default_rng(seed)
    if not probes:
        raise HeedError(f"There is nothing to audit. {scorer.model.no_evidence}")
    trials: dict[str, list[_Trial]] = {probe.name: [] for probe in probes}
    sample = sample_pairs(scorer, pairs, rng)
    exact = {
        kind.name for kind in scorer.model.kinds if kind.exact and all(_is_exact(scorer, kind, *one) for one in sample)
    }
    for done, (user, item) in enumerate(sample, 1):
        for evidence in scorer.evidence(user, item, NO_EDIT):
            mine = [probe for probe in probes if probe.kind.name == evidence.kind.name]
            if np.count_nonzero(evidence.offered) < 2:
                continue
            if evidence.kind.name in exact:
                for probe in mine:
                    trials[probe.name].append(_Trial(evidence.attention, _even(evidence)))
            elif within_budget(evidence).all():
                for probe, trial in zip(mine, _try(scorer, user, item, evidence, mine, rng), strict=True):
                    trials[probe.name].append(trial)
        progress(_REMOVING * done / len(sample))
    findings = {}
    for done, (probe, uniform) in enumerate(zip(probes, _gains_over_uniform(scorer), strict=True), 1):
        found = _finding(probe, trials[probe.name], rng)
        verdict = "exact" if probe.kind.name in exact else found.verdict
        findings[probe.name] = found.model_copy(update={"verdict": verdict, "uniform": uniform})
        progress(_REMOVING + (1 - _REMOVING) * done / len(probes))
    return Audit(pairs=len(sample), seed=seed, kinds=findings, untrained=untrained)


def _is_exact(scorer: Scorer[Any], kind: Kind, user: int, item: int) -> bool:
    """A model's claim is not taken on trust: the effects must rise with the attention."""
    evidence = scorer.evidence(user, item, NO_EDIT)[scorer.model.kinds.index(kind)]
    rows = np.flatnonzero(within_budget(evidence))
    pieces = evidence.pieces(item)
    rising = [pieces[row] for row in rows[np.argsort(np.asarray(evidence.attention)[rows])]]
    effects = leave_one_out(scorer, user, [item], rising, NO_EDIT)[1].sum(1)[:, 0]
    return bool((np.diff(effects) > -NOISE).all())


def _gains_over_uniform(scorer: Scorer[Any]) -> Iterator[Gain | None]:
    """For each probe. A run that was trained on every event has none left to judge by."""
    model = scorer.model
    data = scorer.data
    judged = model.attends and data.train.lengths[data.held_out(Subset.VALID).nonzero()[0]].any()
    trained = model.scorer(data.train) if judged else None
    own = trained and quick_check(trained)
    for probe in model.probes:
        control = trained.with_uniform(probe.kind) if trained and model.kind_named(probe.kind.name).attention else None
        yield gain_over(quick_check(control), own) if control and own else None


def sample_pairs(scorer: Scorer[Any], count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Distinct users, each with one of their top ten; a new one where possible, since items own some evidence."""
    if count < 1:
        raise HeedError(f"pairs must be 1 or more, not {count}.")
    pairs = []
    used = set()
    for user in rng.permutation(eligible_users(scorer))[:count].tolist():
        top = rng.permutation(top_items(scorer, user, _TOP)).tolist()
        pairs.append((user, next((item for item in top if item not in used), top[0])))
        used.add(pairs[-1][1])
    return pairs


def eligible_users(scorer: Scorer[Any]) -> np.ndarray:
    """Those with a history, and something left to recommend."""
    return np.flatnonzero((scorer.history.lengths > 0) & (np.diff(scorer.history.seen.indptr) < scorer.data.n_items))


def tau(first: np.ndarray, second: np.ndarray) -> float | None:
    """Kendall's tau-b, or None where either side is all ties."""
    from scipy.stats import kendalltau  # it takes a second to import, and every command and job imports this file

    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(kendalltau(first, second).statistic)


def mean_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _try(
    scorer: Scorer[Any], user: int, item: int, evidence: Evidence, probes: list[Probe], rng: np.random.Generator
) -> Iterator[_Trial]:
    model = scorer.model
    offered = evidence.offered
    pieces = list(compress(evidence.pieces(item), offered))
    effects = leave_one_out(scorer, user, [item], pieces, NO_EDIT)[1][..., 0]  # piece x part
    # The random order also breaks every other order's ties, so equal weights come out exactly as random.
    shuffled = rng.permutation(len(pieces))
    sizes = -(-TENTHS * len(pieces) // 10)
    followed = [np.array([probe.part in (None, part) for part in model.parts], dtype=float) for probe in probes]

    def among_offered(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[offered]

    removals: dict[frozenset[int], int] = {}  # orders share many of their sets; each is scored once
    steps: list[dict[str, list[int]]] = []
    for probe, parts in zip(probes, followed, strict=True):
        keys = {
            "attention": among_offered(probe.weights_in(evidence)),
            "share": among_offered(evidence.share if probe.part in (None, *model.share_parts) else None),
            "effect": effects @ parts,
            "recency": np.arange(len(pieces)) if evidence.kind.in_order else None,
            "random": np.zeros(len(pieces)),
        }
        orders = {
            name: shuffled[np.argsort(-key[shuffled], kind="stable")].tolist()
            for name, key in keys.items()
            if key is not None
        }
        steps.append(
            {
                name: [removals.setdefault(frozenset(order[:size]), len(removals)) for size in sizes]
                for name, order in orders.items()
            }
        )

    edits = [NO_EDIT.without(pieces[row] for row in rows) for rows in removals]
    everything = scorer.parts(user, edits, np.arange(scorer.data.n_items))
    ranks = rank_of(Reading.checked(scorer, [Request(user, edit) for edit in edits], everything.sum(1)), [item])[:, 0]
    for probe, parts, rows_by_order in zip(probes, followed, steps, strict=True):
        scores = to_numpy(everything[..., item]) @ parts
        yield _Trial(
            among_offered(probe.weights_in(evidence)),
            _even(evidence),
            effects @ parts,
            {name: scores[rows] - scores[rows[0]] for name, rows in rows_by_order.items()},
            {name: ranks[rows] for name, rows in rows_by_order.items()},
        )


def _even(evidence: Evidence) -> np.ndarray:
    counts = (np.ones(len(evidence.ids)) if evidence.counts is None else evidence.counts)[evidence.offered]
    return counts / counts.sum()


def _finding(probe: Probe, trials: list[_Trial], rng: np.random.Generator) -> Finding:
    orders = list(trials[0].scores) if trials else []
    scores = {name: np.stack([trial.scores[name] for trial in trials]) for name in orders}
    areas = {name: np.trapezoid(curves, TENTHS / 10) for name, curves in scores.items()}
    verdict, lead, recovered = judge(areas)
    # One attention may span several kinds, so the weights of each are taken as a whole of their own.
    weighed = [
        (one.attention / one.attention.sum(), one)
        for one in trials
        if one.attention is not None and one.attention.any()
    ]
    measured = [(weights, trial.effects) for weights, trial in weighed if trial.effects is not None]
    points = [point for weights, effects in measured for point in zip(weights * len(weights), effects, strict=True)]
    return Finding(
        kind=probe.kind.name,
        part=probe.part,
        pairs=len(trials),
        verdict=verdict,
        deletion={name: float(areas[name].mean()) if name in areas else None for name in ORDERS},
        lead=lead,
        recovered=recovered,
        kendall_tau=mean_of([tau(weights, np.abs(effects)) for weights, effects in measured]),
        distance_from_uniform=mean_of(
            [np.abs(weights - trial.even).sum() / 2 / (1 - trial.even.min()) for weights, trial in weighed]
        ),
        curves={
            name: Curve(
                score=scores[name].mean(0).tolist(), rank=np.median([trial.ranks[name] for trial in trials], 0).tolist()
            )
            for name in orders
        },
        points=np.round([points[row] for row in rng.permutation(len(points))[:_POINTS]], 5).tolist(),
    )


def side_by_side(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The pieces in both tables of evidence. The second's `attention` and `effect` end in `_other`."""
    columns = ["kind", "id", "label", "attention", "effect"]
    return first.filter([*columns, "rating", "date"]).merge(second[columns], on=columns[:3], suffixes=("", "_other"))


def agreement(first: Scorer[Any], second: Scorer[Any], pairs: int = COMPARED_PAIRS) -> pd.DataFrame:
    """For each attention that both have: mean Kendall's tau between the runs, and how often the top piece is one."""
    if first.data.fingerprint != second.data.fingerprint:
        raise HeedError("These runs were trained on different data or splits, so they cannot be compared.")
    kinds = {kind.name for kind in second.model.attends}
    found: dict[str, list[pd.DataFrame]] = {kind.name: [] for kind in first.model.attends if kind.name in kinds}
    for user, item in sample_pairs(first, pairs, np.random.default_rng(0)) if found else []:
        both = side_by_side(*(effects_table(one, measure(one, user, [item])) for one in (first, second)))
        offered = both.dropna(subset=["attention", "attention_other"])
        for kind, tables in found.items():
            own = offered[offered["kind"] == kind]
            if len(own) >= 2 and own[["attention", "attention_other"]].any().all():  # or there is no top piece
                tables.append(own)
    rows = [
        (
            kind,
            len(tables),
            *(mean_of([tau(one[name], one[f"{name}_other"]) for one in tables]) for name in ("attention", "effect")),
            mean_of([one["attention"].argmax() == one["attention_other"].argmax() for one in tables]),
            mean_of([1 / len(one) for one in tables]),
        )
        for kind, tables in found.items()
    ]
    return pd.DataFrame(
        rows, columns=["kind", "pairs", "attention_tau", "effect_tau", "same_top", "same_top_by_chance"]
    )
