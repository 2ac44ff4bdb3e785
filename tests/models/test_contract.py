"""Every model in the registry under the suite that is published for other people's."""

import pytest

from recsys_core.models.registry import MODELS
from recsys_core.testing import ModelTests
from tests.variants import DISTINCT, NOISY, SETTINGS, VARIANTS, village_scorer

ATTENDING = [name for name, kind in MODELS.items() if any(one.attention for one in kind.kinds)]
CASES = {label: VARIANTS[label] for label in DISTINCT} | {
    f"{label}, noisy": (name, NOISY[name] | changes)
    for label, (name, changes) in VARIANTS.items()
    if label in (*NOISY, "gate, similar neighbours", "arse, by position")
}

for label, (name, changes) in CASES.items():
    # The ReLU that ends ARSE's attention as published can start out dead on so few friendships, from one seed.
    starts = 1 + (changes.get("attention_output") == "relu")
    case = {"model": MODELS[name], "settings": SETTINGS[name] | changes, "starts": starts}
    case["pytestmark"] = [pytest.mark.slow] * (label not in MODELS)
    title = "Test" + "".join(filter(str.isalnum, label.title()))
    assert title not in globals()
    globals()[title] = type(title, (ModelTests,), case)


@pytest.mark.parametrize("name", ATTENDING)
def test_with_every_part_on_a_model_attends_to_all_that_it_can(name):
    assert village_scorer(name).model.attends == tuple(kind for kind in MODELS[name].kinds if kind.attention)
