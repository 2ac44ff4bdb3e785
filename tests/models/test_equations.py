"""The fast code against the plain transcriptions, in float64."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from recsys_core.models.registry import MODELS
from tests.models.plain import plain_of
from tests.synthetic import (
    FRIENDLESS,
    HEAVY,
    N_USERS,
    ONE_EVENT,
    TEST_ONLY,
    UNLINKED,
    UNTOUCHED,
    WORDLESS,
    WORDY,
    village,
)
from tests.variants import NEURAL, NEURAL_VARIANTS, VARIANTS, scrambled, trained, village_scorer

CLOSE = {"rtol": 1e-5, "atol": 1e-5}  # inputs such as attributes are rounded to float32 on their way in
USERS = np.arange(N_USERS)
OTHER_DATA = {"undated, unlinked": {"dated": False, "linked": False}, "interactions alone": {"bare": True}}


class FirstNegative(np.random.Generator):
    """Where each target gets a negative of its own, it is item 0. Trio's shuffle leaves events in their order."""

    def random(self, size):
        return np.full(size, 0.5)

    def integers(self, high, size):
        return np.zeros(size, dtype=np.int64)


def assert_same_scores(scorer):
    torch.testing.assert_close(scorer.scores(USERS), plain_of(scorer).scores(USERS), check_dtype=False, **CLOSE)


def assert_same_gradients(model):
    names, weights = zip(*model.named_parameters(), strict=True)
    expected = plain_of(model.scorer(model.data.train)).loss()
    losses = list(model.train().epoch(1, FirstNegative(np.random.PCG64(0))))
    assert len(losses) == getattr(model.config, "folds", 1)
    loss = sum(losses)
    torch.testing.assert_close(loss, expected, rtol=1e-6, atol=0)
    found, wanted = (
        dict(zip(names, torch.autograd.grad(one / expected.item(), weights, materialize_grads=True), strict=True))
        for one in (loss, expected)
    )
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("variant", VARIANTS)
def test_scores_match_the_equations(variant):
    scorer = village_scorer(variant, double=True)
    assert_same_scores(scorer)
    assert_same_scores(scorer.model.scorer(scorer.data.train))


@pytest.mark.parametrize("variant", NEURAL_VARIANTS)
def test_the_loss_and_its_gradients_match_the_equations(variant):
    assert_same_gradients(scrambled(variant, village()).double())


@pytest.mark.parametrize("tables", OTHER_DATA)
@pytest.mark.parametrize("name", NEURAL)
def test_scores_and_gradients_match_when_tables_are_missing(name, tables):
    model = scrambled(name, village(**OTHER_DATA[tables])).double()
    assert_same_scores(model.scorer(model.data.known))
    assert_same_gradients(model)


@pytest.mark.parametrize("context", [True, False])
def test_carca_matches_with_shared_negatives_and_no_cross_residual(context):
    assert_same_gradients(scrambled("carca", village(), cross_residual=False, context=context).double())


@pytest.mark.parametrize("variant", NEURAL_VARIANTS)
def test_attention_and_shares_match_the_equations(variant):
    scorer = village_scorer(variant, double=True)
    plain = plain_of(scorer)
    for user, item in [(HEAVY, WORDY), (1, 7), (FRIENDLESS, WORDLESS), (ONE_EVENT, UNLINKED), (TEST_ONLY, 3)]:
        found = {
            (evidence.kind.name, name): dict(zip(evidence.ids.tolist(), values.tolist(), strict=True))
            for evidence in scorer.evidence(user, item, NO_EDIT)
            for name, values in vars(evidence).items()
            if name in ("attention", "share") and values is not None
        }
        assert found == {key: pytest.approx(row, abs=1e-5) for key, row in plain.weights(user, item).items()}


@pytest.mark.parametrize("variant", [*MODELS, "arse, stored states"])
def test_weighted_events_match_the_equations_and_equal_weights_change_nothing(variant):
    def weighted(amounts):
        return replace(village(), events=village().events.assign(weight=amounts))

    data = weighted(np.random.default_rng(0).integers(1, 40, len(village().events)).astype(float))
    model = scrambled(variant, data).double()
    scorer, edit = model.scorer(data.known), Edit(frozenset({Piece("history", data.known.of(HEAVY)[1])}), (UNTOUCHED,))
    assert_same_scores(scorer)
    np.testing.assert_allclose(
        scorer.scores_under(HEAVY, [edit])[0], plain_of(scorer).scores_under(HEAVY, edit), **CLOSE
    )
    if variant in NEURAL_VARIANTS:
        assert_same_gradients(model)
    unequal, equal, none = (
        trained(variant, one).scorer(one.known).scores(USERS) for one in (data, weighted(7.0), village())
    )
    assert torch.equal(equal, none) and not torch.allclose(unequal, none, atol=1e-3)
