import numpy as np
import pytest
import torch

from recsys_core.errors import HeedError
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.carca import network
from recsys_core.models.ops.devices import seeded
from recsys_core.models.registry import MODELS
from tests.models.plain import plain_of
from tests.synthetic import HEAVY, N_USERS, NEW_USER, dataset, events_from, village
from tests.variants import VARIANTS, scrambled, untrained, village_scorer

USERS = np.arange(N_USERS)


@pytest.mark.parametrize("variant", [label for label, (name, _) in VARIANTS.items() if name == "carca"])
def test_no_position_is_moved_by_a_later_one(variant):
    model, generator = village_scorer(variant, double=True).model, torch.Generator().manual_seed(0)
    history, targets = torch.randn(2, 1, 6, model.config.width, generator=generator, dtype=torch.float64)
    changed, at = history.clone(), torch.arange(6)[None]
    changed[:, 4:] = history[:, :2]

    def scores(embedded):
        profile, _ = model.encode(embedded)
        paired = model.score_paired(profile, at, targets)[0, :, None]
        return torch.cat([paired, model.score_shared(profile, at, targets[0], None)[0]], 1).detach()

    gaps = (scores(history) - scores(changed)).abs()
    assert gaps[:4].max() < 1e-10
    assert gaps[4:].min() > 1e-6


def test_later_positions_and_padding_get_exactly_no_attention():
    scorer = village_scorer("carca")
    mixing = scorer.evidence(HEAVY, 0, NO_EDIT)[0].maps["self"]
    assert ((mixing > 0) == np.tri(6, dtype=bool)).all()
    profile = torch.randn(2, 6, 8, generator=torch.Generator().manual_seed(0))
    weights, _ = scorer.model.cross.paired(profile, torch.tensor([[1], [5]]), scorer.items[:2, None])
    assert (weights[:, :, 0] > 0).sum(-1).tolist() == [[2, 6]] * 2


def test_years_far_past_training_score_as_its_last_year_does():
    # These years have one calendar, so only the year itself tells the dates apart.
    dates = [np.datetime64(f"{year}-06-15", "us") for year in (2021, 2421, 9621, 2019, 1619)]
    last, later, latest, first, earlier = village_scorer("carca").scores_under(HEAVY, [Edit(date=d) for d in dates])
    assert np.isfinite(latest).all()
    assert np.abs(last - first).max() > 0.01
    np.testing.assert_allclose([later, latest, earlier], [last, last, first], atol=1e-5)


@pytest.mark.parametrize(("order", "same"), [(False, True), (True, False)])
def test_only_the_order_option_lets_cross_attention_tell_first_from_last(order, same):
    scorer = scrambled("carca", village(), order=order, blocks=0, context=False).scorer(village().known)
    forward, backward = scorer.scores_under(NEW_USER, [Edit(add_items=(3, 4, 5)), Edit(add_items=(5, 4, 3))])
    assert np.allclose(forward, backward, atol=1e-4) == same


@pytest.mark.parametrize("context", [True, False])
def test_very_sharp_attention_is_still_scored_exactly_in_float32(context):
    model = scrambled("carca", village(), context=context)
    model.cross.key.weight.data *= 100
    found = model.scorer(village().known).scores(USERS)
    expected = plain_of(model.double().scorer(village().known)).scores(USERS)
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=0.02)


def test_scores_do_not_depend_on_the_blocks_that_items_are_ranked_in(monkeypatch):
    data = dataset(events_from([[0, 70, 140], [199, 3]]), 2, 200)
    scorer = scrambled("carca", data).scorer(data.train)
    whole = scorer.scores(np.arange(2))
    monkeypatch.setattr(network, "_BLOCK_FLOATS", 1)
    torch.testing.assert_close(scorer.scores(np.arange(2)), whole)


def test_small_batches_add_up_to_the_loss_of_one_large_batch():
    def total(batch_size):
        losses = list(scrambled("carca", village(), batch_size=batch_size).epoch(1, np.random.default_rng(0)))
        return len(losses), sum(losses).item() * batch_size

    (several, summed), (one, whole) = total(32), total(4096)
    assert several > one
    assert summed == pytest.approx(whole, rel=1e-5)


def test_data_with_nothing_that_follows_anything_is_refused():
    config = untrained("carca", village()).config
    with pytest.raises(HeedError, match="two training events"):
        MODELS["carca"].check(config, dataset(events_from([[0], [1]]), 2, 2))


def test_the_loss_does_not_depend_on_how_many_negatives_stand_for_the_catalogue():
    data = dataset(events_from([[0, 1]]), 1, 2000)

    def loss(negatives):
        model = scrambled("carca", data, negatives=negatives, batch_size=32)
        model.ids.data[:] = model.ids.data[0].clone()  # so that every item ties
        return 32 * next(model.epoch(1, np.random.default_rng(0))).item()

    assert [loss(20), loss(2000)] == pytest.approx([np.log(1999)] * 2, abs=0.06)


@pytest.mark.parametrize(("on", "zeroed"), [("outputs", 0.5), ("weights", 0.5**6)])
def test_dropout_on_the_weights_does_not_zero_half_of_a_multiplied_stream(on, zeroed):
    # At the sixth position, the stream is zero only where all six weights are dropped.
    block = scrambled("carca, paper", village(), dropout=0.5, dropout_on=on).train().blocks[0]
    streams = []
    block.feed_norm.register_forward_pre_hook(lambda _, inputs: streams.append(inputs[0]))
    with seeded(0, 1):
        block(torch.randn(1000, 6, 8))
    assert (streams[0][:, -1] == 0).float().mean().item() == pytest.approx(zeroed, abs=0.015)


def test_the_preset_drops_cross_attention_weights_and_the_feed_forwards_hidden_layer():
    model, inner = scrambled("carca, paper", village(), dropout=0.5).train(), []
    model.blocks[0].feed_out.register_forward_pre_hook(lambda _, inputs: inner.append(inputs[0]))
    with seeded(0, 1):
        profile, _ = model.encode(torch.randn(1000, 6, 8))
        weights, _ = model.cross.paired(profile, torch.tensor([[5]]), torch.randn(1000, 1, 8))
    assert [(one == 0).float().mean().item() for one in (inner[0], weights)] == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize(("context", "same"), [("last", True), ("target", False)])
def test_training_offers_a_target_in_the_context_that_ranking_would(context, same):
    def loss(targets_day):
        data = dataset(events_from([[0, 1], [2]]), 2, 4, days=[0, targets_day, 300])
        return next(scrambled("carca", data, request_context=context).epoch(1, np.random.default_rng(0))).item()

    assert (loss(3) == loss(200)) == same
