"""From what was asked for to a checked plan."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.models.base.config import Config, Setting, spelled, typed
from recsys_core.models.registry import model_named
from recsys_core.store.sweeps import Plan, Settings, Trial
from recsys_core.training.fitting import check_seed

MOST_TRIALS = 1000
WHOLE = "whole model"


def make_plan(
    model: str,
    data: Dataset,
    settings: Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    ablate: bool = False,
    search: Sequence[str] = (),
    trials: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    seeds: int = 1,
) -> Plan:
    model_type = model_named(model)
    vary = vary or {}
    config = model_type.config_type
    base = config.resolve(data, settings, preset).model_dump()
    budgeted = trials is not None or minutes is not None
    if ablate and (vary or budgeted or search):
        raise HeedError("An ablation is a study of its own.", "Leave out {vary}, {search}, {trials} and {minutes}.")
    if not (ablate or budgeted) and (search or not vary):
        raise HeedError(
            "There is nothing to try.",
            "Give a search its budget with {trials} or {minutes}, or give {vary} for a grid, or {ablate}.",
        )
    if not 1 <= seeds <= MOST_TRIALS or (budgeted and seeds > 1):
        raise HeedError(
            f"It cannot train with {seeds} seeds.",
            f"{{seeds}} must be from 1 to {MOST_TRIALS:,}, and a search takes only one.",
        )
    check_seed(seed)
    check_seed(seed + seeds - 1)
    axes = {name: _values(config, name, values) for name, values in vary.items()}
    plan = Plan(model=model_type.name, base=base, seed=seed, seeds=seeds, vary=axes)
    if budgeted:
        searched = list(dict.fromkeys([*axes, *search])) or list(config.searched)
        return _search(plan, config, searched, trials, minutes)
    if ablate and not config.ablations:
        raise HeedError(f"{model_type.title} has no parts to take out.", "Use {vary}.")
    size = seeds * (len(ablations_from(config, data, base)) if ablate else math.prod(map(len, axes.values())))
    if size > MOST_TRIALS:
        raise HeedError(f"That is {size:,} trials, and the limit is {MOST_TRIALS:,}. Vary less, or search.")
    variants = ablations_from(config, data, base) if ablate else _grid(axes)
    for changes in variants.values():
        config.checked(base | changes)
    return plan.model_copy(update={"variants": variants})


def ablations_from(config: type[Config], data: Dataset, base: Settings) -> dict[str, Settings]:
    """The whole model and each ablation of it, as changes to `base`. A part that `base` has taken out is put back.

    A preset is whole as it is, though it may lack parts that the defaults have. Those then have no ablation.
    """
    names = {name for changes in config.ablations.values() for name in changes}
    defaults, *presets = (config.resolve(data, preset=name).model_dump() for name in (None, *config.presets))
    lacking = [changes for changes in config.ablations.values() if changes.items() <= base.items()]
    if any(all(base[name] == preset[name] for name in names) for preset in presets):
        lacking = []
    back = {name: defaults[name] for changes in lacking for name in changes if defaults[name] != base[name]}
    whole = base | back
    return {WHOLE: back} | {label: back | one for label, one in config.ablations.items() if whole | one != whole}


def planned_trials(plan: Plan) -> list[Trial]:
    """Every variant once before any twice, so that a sweep that is cut short still shows them all."""
    pairs = product(range(plan.seed, plan.seed + plan.seeds), plan.variants.items())
    return [
        Trial(number=number, label=label, changes=changes, seed=seed)
        for number, (seed, (label, changes)) in enumerate(pairs)
    ]


def values_around(setting: Setting, value: Any) -> list[str]:
    """A few values that are worth trying, as they would be typed."""
    if setting.low is None:
        return list(map(typed, setting.options))
    if setting.log:
        middle = value or math.sqrt(setting.least * setting.high)
        near = (middle / 4, middle, middle * 4)
    else:
        step = (setting.high - setting.low) / 4
        near = (value - step, value, value + step)
    within = (min(max(one, setting.low), setting.high) for one in near)
    return list(
        dict.fromkeys(f"{one:.0f}" if setting.type == "integer" else f"{float(f'{one:.3g}'):g}" for one in within)
    )


def _values(config: type[Config], name: str, values: Sequence[Any]) -> list[Any]:
    if not values:
        raise HeedError(f"{name} has no values to try.", "Separate them by commas, as in 1,2,3.")
    return list(dict.fromkeys(config.value_of(name, value) for value in values))


def _grid(axes: Mapping[str, list[Any]]) -> dict[str, Settings]:
    points = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return {", ".join(spelled(point)): point for point in points}


def _search(plan: Plan, config: type[Config], searched: list[str], trials: int | None, minutes: float | None) -> Plan:
    if trials is not None and not 1 <= trials <= MOST_TRIALS:
        raise HeedError(f"A search cannot have {trials} trials.", f"{{trials}} must be from 1 to {MOST_TRIALS:,}.")
    if minutes is not None and not 0 < minutes < math.inf:
        raise HeedError(f"A search cannot take {minutes:g} minutes.", "{minutes} must be a number above 0.")
    if not searched:
        raise HeedError("This model has no settings to search.")
    for name in searched:
        config.value_of(name, plan.base.get(name))
    return plan.model_copy(update={"searched": searched, "trials": trials, "minutes": minutes})
