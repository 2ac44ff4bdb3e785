"""What a search tries next, and what it has learned. Optuna's study is rebuilt from the stored trials each time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from recsys_core.models.base.config import Setting
from recsys_core.models.registry import model_named
from recsys_core.store.sweeps import Plan, Settings, Trial
from recsys_core.training.loop import WATCHED

optuna.logging.set_verbosity(optuna.logging.ERROR)

_OPENING = 6  # trials drawn near the base. The bounds are wide, and blind draws across them would teach little.
_FEWEST_CURVES = 3
FEWEST_FOR_IMPORTANCE = 8


def propose(plan: Plan, number: int, ended: Sequence[Trial]) -> Trial:
    """Trial 0 is the base itself, so the winner is never worse than it."""
    changes: Settings = {}
    rng = np.random.default_rng([plan.seed, number])
    if number >= _OPENING:
        changes = _study(plan, ended, int(rng.integers(2**32))).ask(_space(plan)).params
    elif number:
        changes = {name: _near(plan.base[name], bounds, rng) for name, bounds in _space(plan).items()}
    rounded = {name: value if name in plan.vary else _rounded(value) for name, value in changes.items()}
    return Trial(number=number, changes=rounded, seed=plan.seed)


def pruning_bar(ended: Sequence[Trial]) -> list[float]:
    """By epoch, the median of the earlier trials' best so far. A trial that falls below it is pruned.

    The first quarter of a usual training has no bar, which spares a slow starter.
    """
    curves = [np.maximum.accumulate(trial.curve) for trial in ended if trial.status == "finished"]
    if len(curves) < _FEWEST_CURVES:
        return []
    longest = max(map(len, curves))
    grace = max(int(np.median(list(map(len, curves)))) // 4, 2)
    bar = np.median([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)
    bar[:grace] = 0
    return bar.tolist()


def importances(plan: Plan, ended: Sequence[Trial]) -> dict[str, float]:
    """Each searched setting's part, by PED-ANOVA, in what sets the best trials apart. Empty while they are few."""
    study = _study(plan, ended, 0)
    if len(study.trials) < FEWEST_FOR_IMPORTANCE or len({trial.value for trial in study.trials}) < 2:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _space(plan: Plan) -> dict[str, BaseDistribution]:
    settings = model_named(plan.model).config_type.settings()
    return {
        name: CategoricalDistribution(plan.vary[name]) if name in plan.vary else _bounds(settings[name])
        for name in plan.searched
    }


def _bounds(setting: Setting) -> BaseDistribution:
    if setting.low is None:
        return CategoricalDistribution(setting.options)
    if setting.type == "integer":
        return IntDistribution(int(setting.least), int(setting.high), log=setting.log)
    return FloatDistribution(setting.least, setting.high, log=setting.log)


def _near(value: Any, bounds: BaseDistribution, rng: np.random.Generator) -> Any:
    if isinstance(bounds, CategoricalDistribution):
        return bounds.choices[rng.integers(len(bounds.choices))]
    assert isinstance(bounds, IntDistribution | FloatDistribution)
    if bounds.log:
        drawn = (value or np.sqrt(bounds.low * bounds.high)) * 2.5 ** rng.uniform(-1, 1)
    else:
        drawn = value + (bounds.high - bounds.low) * rng.uniform(-0.2, 0.2)
    drawn = float(np.clip(drawn, bounds.low, bounds.high))
    return round(drawn) if isinstance(bounds, IntDistribution) else drawn


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _study(plan: Plan, ended: Sequence[Trial], seed: int) -> optuna.Study:
    """A pruned trial counts with its best so far and a failed one with 0, so that the sampler learns from both."""
    sampler = optuna.samplers.TPESampler(n_startup_trials=0, multivariate=True, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    space = _space(plan)
    for trial in ended:
        values = {name: trial.changes.get(name, plan.base[name]) for name in space}
        if all(_holds(space[name], value) for name, value in values.items()):
            score = 0 if trial.status == "failed" else trial.valid.get(WATCHED, max(trial.curve))
            study.add_trial(optuna.trial.create_trial(params=values, distributions=space, value=score))
    return study


def _holds(bounds: Any, value: Any) -> bool:
    """The base may lie outside the space: at a 0 that a log scale lacks, or beside the values to vary."""
    return (
        value in bounds.choices if isinstance(bounds, CategoricalDistribution) else bounds.low <= value <= bounds.high
    )
