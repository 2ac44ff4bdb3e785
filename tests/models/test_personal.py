"""No training target is evidence for itself. `test_equations.py` holds the personal parts against the plain ones."""

import numpy as np
import pytest
import torch

from recsys_core.models.base.edits import NO_EDIT
from tests.synthetic import dataset, events_from
from tests.variants import untrained

RNG, LIKE = np.random.default_rng(0), torch.zeros(0)


@pytest.mark.parametrize("witness", [False, True])
def test_gate_finds_neighbours_and_words_for_a_target_only_in_other_events(witness):
    # Item 1 is like item 0 only through user 0, unless a second user took both. Only item 1 has the word "moon".
    texts = ["sea" + " moon" * witness, "moon", "sea"]
    data = dataset(events_from([[0, 1], [0, 1] if witness else [2]]), 2, 3, items={"text": texts})
    model = untrained("gate", data, min_texts=1)
    met = model.batches._met(np.array([1]), np.array([True]), np.arange(2), LIKE)
    assert [float(met.taken[0][0]) > 1e-6, float(met.lifts[0].weights[0]) > 1e-6] == [witness] * 2
    assert model.scorer(data.train).evidence(0, 1, NO_EDIT)[1].share.sum() > 0  # which a request may well use


@pytest.mark.parametrize(("friends_day", "counts"), [(2, True), (9, False), (10, False)])
def test_arse_counts_a_friend_for_a_target_only_if_they_took_it_in_an_earlier_slice(friends_day, counts):
    # User 0 takes item 1 on day 9, in the last slice. Nobody else took both items 0 and 1.
    events, days = events_from([[0, 1], [1], [2, 3, 4]]), [1, 9, friends_day, 3, 4, 5]
    batches = untrained("arse", dataset(events, 3, 5, days=days, social=[(0, 1)]), slices=3).batches
    batch = batches.batch(batches.pairs[batches.pairs % 4 == 0][-1:], RNG, LIKE)
    assert batch.targets.columns.tolist() == [1]
    assert (0 in batch.took.candidates) == counts
    assert batch.alike[0] == pytest.approx(0, abs=1e-6)
    assert batches.likeness.matrix[1, 0] > 0.1
