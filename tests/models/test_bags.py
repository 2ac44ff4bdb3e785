import numpy as np
import torch

from recsys_core.models.ops.bags import Bags, from_lists
from recsys_core.models.ops.negatives import NegativeSampler, squared_chances
from tests.synthetic import dataset, events_from


def test_squared_chances_and_their_gradients_are_those_of_the_plain_formula():
    generator = torch.Generator().manual_seed(0)
    given = [torch.randn(shape, generator=generator).requires_grad_() for shape in ((3, 2), (4, 2), (4,))]
    skipped = Bags.of_slots(torch.tensor([[3, -1, 0], [-1, -1, -1], [1, 2, -1]]), given[0])
    plain = (
        (given[0] @ given[1].T + given[2]).sigmoid() ** 2 * torch.tensor([[0, 1, 1, 0], [1, 1, 1, 1], [1, 0, 0, 1]])
    ).sum()
    fused = squared_chances(*given, skipped)
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(torch.autograd.grad(3 * fused, given), torch.autograd.grad(3 * plain, given))


def test_a_softmax_within_rows_survives_empty_rows_and_huge_logits():
    bags = Bags.of(from_lists([np.array([0, 1]), np.array([], dtype=int), np.array([2, 0])], 3), torch.zeros(1))
    weights = bags.softmax(torch.tensor([1000.0, 1000.0, -1000.0, -2000.0]))
    assert weights.tolist() == [0.5, 0.5, 1, 0]
    assert (bags.weighted(weights) @ torch.tensor([[2.0], [4.0], [7.0]])).tolist() == [[3], [0], [7]]


def test_negatives_are_distinct_and_a_users_own_items_are_ruled_out():
    histories = [[0, 1, 2, 3, 4], [7]]
    train = dataset(events_from(histories), 2, 8).train
    items, offsets = NegativeSampler(train, 6, torch.zeros(0)).draw(torch.tensor([1, 0]), np.random.default_rng(0))
    assert len(items.unique()) == 6
    assert (offsets.exp().numpy() == [~np.isin(items, histories[1]), ~np.isin(items, histories[0])]).all()
