from dataclasses import replace

import numpy as np
import pytest
import torch

from recsys_core.models.arse import propagation
from recsys_core.models.arse.batches import slices_of
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from tests.models.plain import plain_of
from tests.synthetic import HEAVY, dataset, events_from, village
from tests.variants import scrambled, untrained, village_scorer


@pytest.mark.parametrize(
    ("slice_by", "days", "expected"),
    [
        ("time", [1, 2, 3, 4, 5, 6, 0], [3, 1, 1, 2, 2, 3, 3]),
        ("time", [1, 1, 1, 4, 5, 6, 7], [1, 1, 1, 2, 3, 3, 3]),
        ("position", [1, 2, 3, 4, 5, 6, 7], [1, 2, 3, 3, 3, 2, 3]),
        ("time", None, [1, 2, 3, 3, 3, 2, 3]),
    ],
    ids=["equal counts", "one instant shares a slice", "by position", "no timestamps"],
)
def test_training_events_are_cut_into_slices_and_later_ones_go_in_the_last(slice_by, days, expected):
    data = dataset(events_from([[0, 1, 2, 3], [0, 1]], [[4]]), 2, 5, days=days)
    model = untrained("arse", data, slices=3, slice_by=slice_by)
    assert slices_of(model.config, data, data.known).tolist() == expected


@pytest.mark.parametrize("variant", ["arse", "arse, three slices", "arse, paper"])
def test_alpha_matches_the_equations_in_every_slice_under_an_edit(variant):
    scorer = village_scorer(variant, double=True)
    oldest = scorer.history.of(HEAVY)[0]
    for edit in (NO_EDIT, Edit(frozenset({Piece("history", oldest), Piece("friend", 2)}), add_friends=(9,))):
        friends = scorer.evidence(HEAVY, 0, edit)[0]
        expected = plain_of(scorer).alphas(HEAVY, edit).detach()
        np.testing.assert_allclose(friends.maps["slice"], expected, atol=1e-8)
        np.testing.assert_allclose(friends.maps["dynamic"], expected[-2], atol=1e-8)
        assert [label.endswith("(yet to act)") for label in friends.ticks["slice"][-2:]] == [False, True]


@pytest.mark.parametrize("length", [2, 3, 4])
def test_an_edit_comes_back_round_a_cycle_of_friends(length):
    histories = [list(range(user, user + 5)) for user in range(length)]
    cycle = [(user, (user + 1) % length) for user in range(length)]
    data = dataset(events_from(histories), length, 8, social=cycle)
    scorer = scrambled("arse", data, slices=5).double().scorer(data.train)
    plain, edit = plain_of(scorer), Edit(frozenset({Piece("history", 0)}))
    expected = plain.scores_under(0, edit)
    np.testing.assert_allclose(scorer.scores_under(0, [edit])[0], expected, rtol=0, atol=1e-12)

    # The same weights on a path give the effect without its echo, which is far above that tolerance.
    path = untrained("arse", replace(data, social=data.social[:-1]), slices=5).double()
    path.load_state_dict(scorer.model.state_dict())
    unheard = plain_of(path.scorer(data.train))
    effects = [one.scores_under(0) - one.scores_under(0, edit) for one in (plain, unheard)]
    assert np.abs(effects[0] - effects[1]).max() > 1e-8


def test_edits_give_the_same_scores_when_worked_in_small_blocks(monkeypatch):
    scorer = village_scorer("arse", double=True)
    edits = [Edit(frozenset({piece})) for found in scorer.evidence(HEAVY, 0, NO_EDIT) for piece in found.pieces(0)]
    together = scorer.scores_under(HEAVY, edits)
    monkeypatch.setattr(propagation, "_BLOCK_EDGES", 1)
    np.testing.assert_allclose(scorer.scores_under(HEAVY, edits), together, atol=1e-12)


def test_users_of_one_clique_get_nearer_places_than_users_of_two():
    cliques = [(a, b) for a in range(12) for b in range(12) if a // 4 == b // 4]
    data = dataset(events_from([[0, 1]] * 12), 12, 2, social=cliques)
    distances = torch.cdist(*[untrained("arse", data, graph_steps=60, graph_width=4).places[:12]] * 2)
    together = torch.arange(12)[:, None] // 4 == torch.arange(12) // 4
    assert 2 * distances[together].max() < distances[~together].min()


def test_a_dead_outer_relu_leaves_every_weight_even():
    model = scrambled("arse", village(), attention_output="relu")
    model.static_attention.out.weight.data.fill_(-1)
    assert model.scorer(village().known).evidence(HEAVY, 0, NO_EDIT)[0].attention.tolist() == [0.25] * 4


@pytest.mark.parametrize(("clock", "slices"), [("own", 1), ("end", 3)])
def test_a_user_who_left_early_is_ranked_in_their_own_time(clock, slices):
    data = dataset(events_from([[0], [2], [2], [1], [1], [1], [3], [3], [3]]), 9, 4, days=range(9), social=[(0, 1)])
    scorer = untrained("arse", data, slices=3, clock=clock).scorer(data.train)
    assert len(scorer.evidence(0, 3, NO_EDIT)[0].ticks["slice"]) == slices
