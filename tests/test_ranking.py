import numpy as np
import pytest
import torch

from recsys_core.models.base.edits import Edit, Request
from recsys_core.rank.ranking import Reading, best_of, rank, rank_of
from tests.synthetic import dataset, events_from
from tests.variants import trained

SCORES = np.array([1.0, 3.0, 9.0, 1.0, 3.0, 0.0])


@pytest.fixture(scope="module")
def scorer():
    """User 0 has seen item 2. Item 4 is the most popular, and then 3."""
    data = dataset(events_from([[2], [4, 3], [4, 3], [4]]), 4, 6)
    return trained("popularity", data).scorer(data.known)


def test_a_list_is_best_first_with_the_more_popular_of_a_tie_ahead_and_nothing_seen_or_added(scorer):
    reading = Reading(scorer, [Request(0), Request(0, Edit(add_items=(4,)))], torch.tensor(np.stack([SCORES] * 2)))
    assert rank(reading, 3).items.tolist() == [[4, 1, 3], [1, 3, 0]]
    assert rank(reading, 99).items.tolist() == [[4, 1, 3, 0, 5, -1], [1, 3, 0, 5, -1, -1]]
    assert rank(reading, 99).scores[0].tolist() == [3, 3, 1, 1, 0, -np.inf]


def test_a_rank_is_the_items_place_in_that_list_or_where_a_seen_item_would_stand(scorer):
    reading = Reading(scorer, [Request(0)], torch.tensor(SCORES)[None])
    assert rank_of(reading, [4, 1, 3, 0, 5, 2]).tolist() == [[1, 2, 3, 4, 5, 1]]


def test_a_block_of_lists_is_what_sorting_each_row_gives(scorer):
    scores = np.random.default_rng(0).choice([-np.inf, *range(12)], (200, 6)).astype(np.float32)
    for k in (1, 3, 6, 20):
        lists = rank(Reading(scorer, [Request(0)] * 200, torch.tensor(scores)), k)
        for number, row in enumerate(scores):
            expected = sorted((item for item in (4, 3, 0, 1, 5) if row[item] > -np.inf), key=lambda item: -row[item])[
                :k
            ]
            assert lists.of(number).tolist() == expected
            assert lists.scores[number, : len(expected)].tolist() == row[expected].tolist()


def test_with_no_precedence_ties_keep_their_order():
    assert best_of(np.array([1, 3, -np.inf, 1, 3]), 9).tolist() == [1, 4, 0, 3]
