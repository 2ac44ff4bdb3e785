"""What every model in the registry must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from recsys_core.data.dataset import Subset
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.explain.lists import recommend, recommend_all
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.registry import MODELS
from recsys_core.training.loop import Progress, train_epochs
from tests.synthetic import (
    FRIENDLESS,
    HEAVY,
    N_ITEMS,
    N_USERS,
    NEW_USER,
    ONE_EVENT,
    TEST_ONLY,
    UNLINKED,
    UNTOUCHED,
    VALID_ONLY,
    WORDLESS,
    WORDY,
    dataset,
    events_from,
    village,
)
from tests.variants import NEURAL, NEURAL_VARIANTS, NOISY, VARIANTS, scrambled, trained, untrained, village_scorer

USERS = np.arange(N_USERS)
ATTENDING = [name for name, kind in MODELS.items() if any(one.attention for one in kind.kinds)]


def idle_parameters(variant, seed):
    # In float64, and with no weight decay, so that neither rounding nor decay can pass for a gradient.
    model = untrained(variant, village(), seed, weight_decay=0).double().train()
    before, optimizer = {name: value.clone() for name, value in model.named_parameters()}, model.optimizer()
    next(model.epoch(1, np.random.default_rng(0))).backward()
    optimizer.step()
    return {
        name
        for name, value in model.named_parameters()
        if value.grad is None or not value.grad.abs().max() > 1e-13 or torch.equal(value, before[name])
    }


@pytest.mark.parametrize("variant", NEURAL_VARIANTS)
def test_every_parameter_gets_a_gradient_that_moves_it(variant):
    # The ReLU that ends ARSE's attention as published can start out dead on so few friendships, from one seed.
    can_die = VARIANTS[variant][1].get("attention_output") == "relu"
    assert set.intersection(*(idle_parameters(variant, seed) for seed in range(1 + can_die))) == set()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_model_gives_the_evidence_that_it_declares_and_its_attention_sums_to_one(variant):
    scorer = village_scorer(variant)
    model = scorer.model
    assert set(model.attends) <= set(type(model).kinds)
    for user, item in zip(range(N_USERS + 1), range(N_ITEMS), strict=False):
        found = scorer.evidence(user, item, NO_EDIT)
        assert [evidence.kind.name for evidence in found] == [kind.name for kind in model.kinds]
        for evidence in found:
            assert (evidence.attention is not None) == model.kind_named(evidence.kind.name).attention
            if evidence.attention is not None and len(evidence.ids):
                for weights in (evidence.attention, *evidence.maps.values()):
                    assert weights.shape[-1] == len(evidence.ids)
                    assert (weights >= 0).all()
                    np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)


@pytest.mark.parametrize("name", ATTENDING)
def test_with_every_part_on_a_model_attends_to_all_that_it_can(name):
    assert village_scorer(name).model.attends == tuple(kind for kind in MODELS[name].kinds if kind.attention)


@pytest.mark.parametrize("name", NEURAL)
@pytest.mark.parametrize("bare", [False, True], ids=["some have nothing", "interactions alone"])
def test_missing_words_neighbours_friends_or_history_give_finite_gradients(name, bare):
    model = untrained(name, village(bare=bare), **NOISY[name]).train()
    for loss in model.epoch(1, np.random.default_rng(0)):
        loss.backward()
    assert all(weights.grad.isfinite().all() for weights in model.parameters())


@pytest.mark.parametrize("variant", VARIANTS)
def test_missing_words_neighbours_friends_or_history_give_finite_scores(variant):
    scorer = village_scorer(variant)
    assert scorer.scores(USERS).isfinite().all()
    for user in (FRIENDLESS, VALID_ONLY, TEST_ONLY, NEW_USER):
        assert np.isfinite(scorer.scores_under(user, [NO_EDIT])).all()
    for item in (WORDY, WORDLESS, UNLINKED, UNTOUCHED):
        everything = [piece for evidence in scorer.evidence(HEAVY, item, NO_EDIT) for piece in evidence.pieces(item)]
        assert np.isfinite(scorer.scores_under(HEAVY, [Edit(frozenset(everything))])).all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_user_scores_the_same_alone_and_beside_a_much_longer_history(variant):
    scorer, users = village_scorer(variant), np.array([ONE_EVENT, HEAVY, TEST_ONLY, VALID_ONLY, 3, ONE_EVENT])
    alone = torch.cat([scorer.scores(users[[row]]) for row in range(len(users))])
    torch.testing.assert_close(scorer.scores(users), alone, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_writing_on_the_scores_does_not_change_the_model(name):
    scorer = scrambled(name, village()).scorer(village().known)
    before = scorer.scores(USERS).clone()
    scorer.scores(USERS).fill_(0)
    scorer.scores_under(HEAVY, [NO_EDIT]).fill(0)
    assert torch.equal(scorer.scores(USERS), before)


@pytest.mark.parametrize("variant", [*MODELS, "arse, paper", "carca, paper"])
def test_a_user_who_has_every_item_or_all_but_one_gets_an_empty_or_a_short_list(variant):
    train = [[0, 1, 2, 3, 4, 5], [5, 4, 3, 1, 0], [0, 1], [2, 3]]
    data = dataset(events_from(train, [[], [], [2], [4]], [[], [2], [3], []]), 4, 6, social=[(0, 1), (1, 0), (2, 0)])
    model = untrained(variant, data)
    history = list(train_epochs(model, model.optimizer(), Progress(), 0))
    assert len(history) == model.epochs
    scorer = model.scorer(data.known)
    assert recommend(scorer, 0, 10).empty
    assert list(recommend(scorer, 1, 10)["item_id"]) == ["i002"]
    assert recommend_all(scorer, 10)["user_id"].value_counts().to_dict() == {"u001": 1, "u002": 3, "u003": 3}
    assert rank_held_out(model, "test").events["rank"][0] == 1


@pytest.mark.parametrize("name", MODELS)
def test_k_past_the_unseen_catalogue_lists_each_unseen_item_once(name):
    scorer = village_scorer(name)
    listed = recommend(scorer, HEAVY, 1000)
    unseen = np.setdiff1d(np.arange(N_ITEMS), scorer.history.of(HEAVY))
    assert sorted(listed["item_id"]) == list(scorer.data.items.index[unseen])
    assert list(listed["rank"]) == list(range(1, len(unseen) + 1))
    assert listed["score"].is_monotonic_decreasing


def with_other_test_rows(data):
    """Other users, items and context, at times from before training to far past it, which moves every row."""
    rng, events, context = np.random.default_rng(5), data.events.copy(), data.context.copy()
    rows = events.index[events["subset"] == Subset.TEST]
    free = np.argwhere(data.known.matrix.toarray() == 0)
    events.loc[rows, ["user", "item"]] = rng.choice(free, len(rows), replace=False)
    events.loc[rows, "timestamp"] += rng.integers(-3000, 3000, len(rows)).astype("timedelta64[D]")
    context.loc[rows, ["device", "spent"]] = "tablet", -5.0
    order = events["timestamp"].argsort(kind="stable")
    return replace(
        data, events=events.loc[order].reset_index(drop=True), context=context.loc[order].reset_index(drop=True)
    )


@pytest.mark.parametrize("variant", [*MODELS, "gate, similar neighbours", "arse, by position"])
def test_changing_the_test_rows_changes_no_weight_and_no_score(variant):
    models = []
    for data in (village(), with_other_test_rows(village())):
        model = untrained(variant, data, **NOISY.get(VARIANTS[variant][0], {}))
        models.append(model)
        list(train_epochs(model, model.optimizer(), Progress(), 0))
    first, second = models
    assert first.data.fingerprint != second.data.fingerprint
    assert first.vocabularies == second.vocabularies
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    assert torch.equal(*(model.scorer(model.data.known).scores(USERS) for model in models))


@pytest.mark.parametrize("name", MODELS)
def test_valid_rows_change_no_weight_of_a_given_epoch(name):
    data = village()
    without = replace(data, events=data.events.assign(subset=data.events["subset"].replace(Subset.VALID, Subset.TEST)))
    first, second = (trained(name, one, **NOISY.get(name, {})) for one in (data, without))
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("name", MODELS)
def test_the_state_and_the_terms_hold_all_that_was_fitted(name):
    model = trained(name, village())
    copy = MODELS[name](model.config, village(), model.vocabularies)
    copy.load_state_dict(model.state_dict())
    assert torch.equal(*(one.eval().scorer(village().known).scores(USERS) for one in (model, copy)))
