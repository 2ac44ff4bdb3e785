"""Every model in the registry under the suite that is published for other people's."""

import pytest

from recsys_core.models.registry import MODELS
from recsys_core.testing import ModelTests
from tests.variants import NOISY, SETTINGS, VARIANTS, village_scorer

ATTENDING = [name for name, kind in MODELS.items() if any(one.attention for one in kind.kinds)]
# Each model as it is, as published and bare; then those that train by other code, or fit more from the events.
LABELS = [
    *MODELS,
    *("gate, paper", "arse, paper", "carca, paper", "trio, no counts", "carca, dot product"),
    *("trio, later", "gate, similar neighbours", "arse, by position"),
]

for label in LABELS:
    name, changes = VARIANTS[label]
    noise = {} if label == "arse" else NOISY.get(name, {})  # which would switch off ARSE's training through time
    # The ReLU that ends ARSE's attention as published can start out dead on so few friendships, from one seed.
    starts = 1 + (changes.get("attention_output") == "relu")
    case = {"model": MODELS[name], "settings": SETTINGS[name] | noise | changes, "starts": starts}
    case["pytestmark"] = [pytest.mark.slow] * (label not in MODELS)
    title = "Test" + "".join(filter(str.isalnum, label.title()))
    assert title not in globals()
    globals()[title] = type(title, (ModelTests,), case)


@pytest.mark.parametrize("name", ATTENDING)
def test_with_every_part_on_a_model_attends_to_all_that_it_can(name):
    assert village_scorer(name).model.attends == tuple(kind for kind in MODELS[name].kinds if kind.attention)
