from dataclasses import replace

import pytest

from recsys_core.models.base.config import clock_for
from recsys_core.models.registry import BUILT_IN, MODELS
from recsys_core.store.runs import StoredRun
from tests.store.test_formats import STORED
from tests.synthetic import dataset, events_from, village

PAPERS = ["gate", "arse", "carca"]


@pytest.mark.parametrize("name", PAPERS)
def test_a_preset_names_every_setting_and_so_inherits_nothing(name):
    config = MODELS[name].config_type
    assert config.presets["paper"].keys() == config.model_fields.keys() - {"language"}  # which is the data's
    assert config.resolve(village(), preset="paper").model_dump(exclude={"language"}) == config.presets["paper"]


@pytest.mark.parametrize("name", PAPERS)
def test_every_setting_that_the_first_format_lacks_has_its_old_meaning(name):
    run = StoredRun(STORED / name)
    config = run.model_type.config_type
    assert MODELS[name].config_type.model_fields.keys() - run.record.config.keys() == config.absent.keys()
    switched_off = {"personal_friends": False, "similar_items": 0} if run.model_type.counted else {}
    assert dict(run.config) == run.record.config | config.absent | switched_off


@pytest.mark.parametrize(
    ("days", "split", "clock"),
    [
        ([1, 5, 2, 5], "given", "own"),
        ([1, 2, 5, 6], "given", "end"),
        ([1, 5, 2, 5], "none", "end"),
        (None, "last", "end"),
    ],
)
def test_users_get_their_own_clocks_where_held_out_events_lie_within_the_training_period(days, split, clock):
    data = dataset(events_from([[0], [0]], [[1], [1]]), 2, 2, days=days)
    assert clock_for(replace(data, split=split)) == clock


@pytest.mark.parametrize("model", BUILT_IN)
def test_every_setting_has_a_label_of_its_own(model):
    labels = model.config_type.labels
    assert labels.keys() == model.config_type.model_fields.keys() and len(set(labels.values())) == len(labels)
