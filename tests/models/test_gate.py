import numpy as np
import pytest
import torch

from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from tests.models.plain import plain_of
from tests.synthetic import HEAVY, N_ITEMS, UNTOUCHED, WORDY, dataset, events_from, village
from tests.variants import scrambled, untrained, village_scorer

# Cosines with item 0, which users 0 to 3 took: item 1 has 0.87, item 2 has 0.71, item 3 has 0.35, item 4 has 0.
HISTORIES = [[0, 1, 2, 3], [0, 1, 2], [0, 1], [0], [3, 4]]


@pytest.mark.parametrize(
    ("links", "settings", "expected"),
    [
        ([], {"neighbors": "links"}, [1, 2, 3]),
        ([], {"neighbors": "similar", "min_similarity": 0.5}, [1, 2]),
        ([], {"neighbors": "similar", "max_neighbors": 1}, [1]),
        ([(0, 4), (0, 3)], {"neighbors": "links", "min_similarity": 1}, [3, 4]),
        ([(0, 4), (0, 3)], {"neighbors": "similar"}, [1, 2, 3]),
        ([(0, 4), (0, 3)], {"neighbors": "both", "max_neighbors": 3}, [3, 4, 1]),
        ([(1, 0)], {"neighbors": "links"}, []),
    ],
)
def test_neighbours_are_the_links_or_the_most_similar_items(links, settings, expected):
    model = untrained("gate", dataset(events_from(HISTORIES), 5, 5, links=links), **settings)
    assert [near for near in model.neighbors[0].tolist() if near >= 0] == expected


def test_the_vocabulary_comes_from_items_with_training_events_alone():
    texts = ["sea ship", "sea ship", "moon sea", "moon"]
    data = dataset(events_from([[0, 1]], [[2]]), 1, 4, items={"text": texts})
    assert untrained("gate", data, min_texts=1).vocabularies["words"] == ["sea", "ship"]


def test_an_untouched_item_stays_out_of_the_loss():
    def loss(text):
        data = dataset(events_from(HISTORIES), 5, 6, items={"text": ["sea ship"] * 5 + [text]})
        return next(scrambled("gate", data).epoch(1, np.random.default_rng(0)))

    assert loss("sea") == loss("ship")


def test_an_item_whose_users_are_all_hidden_is_still_trained_to_predict_them():
    class AlwaysCold(np.random.Generator):
        def random(self, size):
            return np.zeros(size)

    model = scrambled("gate", village(), cold_dropout=0.5, visible_weight=0).double()
    plain = plain_of(model.scorer(village().train))
    plain.shown, plain.likeness = torch.zeros_like(plain.ratings), lambda *_: torch.zeros(N_ITEMS, N_ITEMS).double()
    torch.testing.assert_close(next(model.epoch(1, AlwaysCold(np.random.PCG64(0)))), plain.loss())


def test_the_texts_part_is_one_minus_the_mean_of_the_gate():
    scorer = village_scorer("gate", double=True)
    plain = plain_of(scorer)
    for item in (WORDY, UNTOUCHED):
        assert 1 - scorer.read(item, NO_EDIT)[0].gauges["text"] == pytest.approx(
            plain.codes([item], plain.tokens)[2].mean().item()
        )
    assert "text" not in village_scorer("gate, concatenation").read(WORDY, NO_EDIT)[0].gauges


def test_sampling_the_users_leaves_the_loss_unbiased():
    rng = np.random.default_rng(0)
    data = dataset(events_from([rng.choice(10, 2, replace=False) for _ in range(128)]), 128, 10)
    model = scrambled("gate", data, sampled_users=64)
    with torch.no_grad():
        losses = [next(model.epoch(1, rng)).item() for _ in range(60)]
        whole = plain_of(model.scorer(data.train)).loss().item()
    assert np.std(losses) > 0.1
    assert np.mean(losses) == pytest.approx(whole, rel=0.015)


def test_the_refit_is_exact_for_few_and_for_many_changed_items():
    scorer = scrambled("gate", village(), outer_width=16).double().scorer(village().known)
    plain, past = plain_of(scorer), scorer.history.of(HEAVY).tolist()
    fresh = [item for item in range(N_ITEMS) if item not in past]
    edits = [
        Edit(frozenset(Piece("history", item) for item in past[:removed]), tuple(fresh[:added]))
        for removed, added in [(1, 0), (0, 1), (2, 1), (3, 4), (16, 0), (16, 14)]
    ]
    expected = [plain.scores_under(HEAVY, edit) for edit in edits]
    np.testing.assert_allclose(scorer.scores_under(HEAVY, edits), expected, atol=1e-5)


def test_with_no_cap_every_link_is_a_neighbour():
    model = untrained("gate", village(), max_neighbors=0)
    found = {(item, near) for item, row in enumerate(model.neighbors.tolist()) for near in row if near >= 0}
    assert found == set(map(tuple, village().links.tolist()))
