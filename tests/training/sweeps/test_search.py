import math

import pytest

from recsys_core.models.registry import MODELS
from recsys_core.store.sweeps import Trial
from recsys_core.training.sweeps import search
from recsys_core.training.sweeps.planning import make_plan, values_around
from tests.synthetic import village

TUNABLE = [name for name, model_type in MODELS.items() if model_type.config_type.searched]


def searched(plan, count, score):
    ended = []
    for number in range(count):
        trial = search.propose(plan, number, ended)
        value = score(plan.base | trial.changes)
        ended.append(trial.model_copy(update={"status": "finished", "curve": [value], "valid": {"ndcg@10": value}}))
    return ended


def test_a_search_finds_a_planted_optimum_far_from_the_base_and_the_setting_that_matters():
    plan = make_plan("gate", village(), search=["rho", "dropout", "d_a"], trials=40)
    ended = searched(plan, 40, lambda settings: 1 / (1 + math.log(settings["rho"] / 250) ** 2))
    assert 180 < max(ended, key=lambda trial: trial.curve).changes["rho"] < 350
    weights = search.importances(plan, ended)
    assert max(weights, key=weights.get) == "rho" and sum(weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("model", TUNABLE)
def test_every_proposal_is_within_the_configs_own_bounds(model):
    config = MODELS[model].config_type
    plan = make_plan(model, village(), search=list(config.settings()), trials=9)
    for trial in searched(plan, 9, lambda settings: len(str(settings)) / 1000)[1:]:
        assert {name: config.value_of(name, value) for name, value in trial.changes.items()} == trial.changes
        assert trial.changes.keys() == config.settings().keys()


@pytest.mark.parametrize("model", TUNABLE)
def test_the_values_that_the_page_suggests_are_allowed(model):
    config = MODELS[model].config_type
    for name, setting in config.settings().items():
        values = [*values_around(setting, setting.default), *config.studies.get(name, ())]
        assert len({config.value_of(name, value) for value in values}) >= 2


def test_the_pruning_bar_is_the_median_best_so_far_after_a_grace():
    curves = [[0.1, 0.2, 0.5, 0.4], [0.1, 0.3, 0.2], [0.0, 0.1, 0.1, 0.6]]
    ended = [Trial(number=0, changes={}, seed=0, status="finished", curve=curve) for curve in curves]
    assert search.pruning_bar(ended) == [0, 0, 0.3, 0.5]
    assert search.pruning_bar(ended[:2]) == []
