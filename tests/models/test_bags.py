import numpy as np
import torch

from recsys_core.models.ops.bags import Bags, from_lists, masked_softmax
from recsys_core.models.ops.negatives import draw_negatives
from tests.synthetic import dataset, events_from


def test_padding_gets_no_attention_however_large_its_logit():
    logits = torch.tensor([[1.0, 3.0, 1e9], [5.0, 5.0, 5.0]]).log().requires_grad_()
    weights = masked_softmax(logits, torch.tensor([[True, True, False], [False, False, False]]))
    torch.testing.assert_close(weights, torch.tensor([[0.25, 0.75, 0], [0, 0, 0]]))
    assert weights[0, 2] == 0
    weights[:, 0].sum().backward()
    torch.testing.assert_close(logits.grad, torch.tensor([[0.1875, -0.1875, 0], [0, 0, 0]]))


def test_a_softmax_within_rows_survives_empty_rows_and_huge_logits():
    bags = Bags.of(from_lists([np.array([0, 1]), np.array([], dtype=int), np.array([2, 0])], 3), torch.zeros(1))
    weights = bags.softmax(torch.tensor([1000.0, 1000.0, -1000.0, -2000.0]))
    assert weights.tolist() == [0.5, 0.5, 1, 0]
    assert (bags.weighted(weights) @ torch.tensor([[2.0], [4.0], [7.0]])).tolist() == [[3], [0], [7]]


def test_negatives_are_distinct_and_a_users_own_items_are_ruled_out():
    histories = [[0, 1, 2, 3, 4], [7]]
    train = dataset(events_from(histories), 2, 8).train
    items, offsets = draw_negatives(train, np.array([1, 0]), 6, np.random.default_rng(0))
    assert len(set(items)) == 6
    assert (np.exp(offsets) == [~np.isin(items, histories[1]), ~np.isin(items, histories[0])]).all()
