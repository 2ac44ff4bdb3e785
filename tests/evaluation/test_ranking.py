import numpy as np
import torch

from recsys_core.evaluation.ranking import best_items, best_of_each, rank_of

SCORES = np.array([1.0, 3.0, -np.inf, 1.0, 3.0, 0.0])
IN_ORDER, BACKWARDS = np.arange(6), np.arange(6)[::-1]


def test_lists_are_best_first_with_ties_in_catalogue_order_and_no_closed_item():
    assert best_items(SCORES, 3).tolist() == [1, 4, 0]
    assert best_items(SCORES, 6).tolist() == best_items(SCORES, 99).tolist() == [1, 4, 0, 3, 5]


def test_a_rank_is_the_items_place_in_that_list():
    assert [rank_of(SCORES, item, IN_ORDER) for item in (1, 4, 0, 3, 5)] == [1, 2, 3, 4, 5]
    assert best_items(SCORES, 6, BACKWARDS).tolist() == [4, 1, 3, 0, 5]
    assert [rank_of(SCORES, item, BACKWARDS) for item in (4, 1, 3, 0, 5)] == [1, 2, 3, 4, 5]
    assert rank_of(np.stack([SCORES, np.zeros(6)]), 4, IN_ORDER).tolist() == [2, 5]


def test_a_block_of_lists_breaks_ties_and_skips_taken_items_as_one_list_does():
    rng = np.random.default_rng(0)
    scores = rng.choice([-np.inf, *range(25)], (200, 8)).astype(np.float32)
    precedence = rng.permutation(8)
    for k in (1, 3, 8, 20):
        for row, (items, values) in zip(scores, best_of_each(torch.tensor(scores), k, precedence), strict=True):
            assert items.tolist() == best_items(row, k, precedence).tolist() and values.tolist() == row[items].tolist()
