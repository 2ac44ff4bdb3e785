from dataclasses import replace

import pytest

from recsys_core.errors import HeedError
from recsys_core.explain.counterfactuals import counterfactual
from recsys_core.explain.lists import recommend
from recsys_core.explain.whatif import WhatIf, from_json, to_edit, to_json
from tests.synthetic import HEAVY, dataset, events_from
from tests.variants import trained, village_scorer

K = 5


def listed(scorer, user, edit):
    return list(recommend(scorer, user, 99, edit)["item_id"])


@pytest.mark.parametrize("variant", ["gate", "arse", "arse, static alone", "carca", "itemknn", "ease"])
def test_a_counterfactual_applied_drops_the_item_and_no_piece_of_it_is_spare(variant):
    scorer, sizes = village_scorer(variant, double=True), []
    for user in range(8):
        for item_id in recommend(scorer, user, K)["item_id"][::2]:
            found = counterfactual(scorer, user, scorer.data.item_number(item_id), K)
            if not found.found:
                assert found.sentence.startswith("None found")
                assert not found.what_if
                continue
            edit = to_edit(from_json(to_json(found.what_if)), scorer.model, user)
            assert listed(scorer, user, edit).index(item_id) + 1 == found.rank > K
            assert len(edit.removed) == len(found.evidence)
            for piece in edit.removed:
                assert item_id in listed(scorer, user, replace(edit, removed=edit.removed - {piece}))[:K]
            sizes.append(len(edit.removed))
    assert len(sizes) >= 6
    assert max(sizes) >= 2


def planted(weights):
    """User 0 took the first items. `weights` has a row for each of them, and a column for each of the rest."""
    past, size = len(weights), len(weights) + len(weights[0])
    data = dataset(events_from([range(past)]), 1, size)
    model = trained("ease", data)
    model.weights.zero_()[:past, past:] = model.weights.new_tensor(weights)
    return model.scorer(data.train)


def test_the_two_items_that_hold_a_recommendation_up_are_found():
    found = counterfactual(planted([[3, 0], [0.5, 2], [2, 0]]), 0, 3, k=1)
    assert list(found.evidence["id"]) == ["i000", "i002"]
    assert found.sentence == (
        "Without past item “i000” and past item “i002”, it would fall from rank 1 to 2, out of the top 1."
    )


def test_a_greedy_first_choice_that_turns_out_spare_is_pruned():
    # Item 0 most narrows the lead at first, over item 6. But it is item 7 that overtakes, once 1 and 2 are gone.
    scorer = planted([[0, -5, -1], [0, 0, -4], [0, 0, -4], [5, 4.5, 6.875], [5, 4.5, 6.875]])
    found = counterfactual(scorer, 0, 5, k=1)
    assert list(found.evidence["id"]) == ["i001", "i002"]


def test_a_counterfactual_keeps_to_one_kind_and_builds_on_a_what_if():
    scorer, start, found = village_scorer("gate"), WhatIf(add_items=["i029"]), 0
    for item_id in recommend(scorer, HEAVY, K, to_edit(start, scorer.model))["item_id"]:
        result = counterfactual(scorer, HEAVY, scorer.data.item_number(item_id), K, start, kind="word")
        assert replace(result.what_if, remove_words=()) == start
        assert (item_id in listed(scorer, HEAVY, to_edit(result.what_if, scorer.model))[:K]) != result.found
        found += result.found
    assert found


def test_with_no_evidence_no_rivals_or_a_low_rank_it_says_that_there_is_none():
    scorer = village_scorer("popularity")
    best, *_, worst = map(scorer.data.item_number, recommend(scorer, HEAVY, 99)["item_id"])
    assert counterfactual(scorer, HEAVY, best, K).sentence.startswith("None found")
    assert counterfactual(scorer, HEAVY, worst, K).sentence.startswith("It is not in the top 5")
    assert not counterfactual(village_scorer("ease"), HEAVY, best, 99).found


def test_a_kind_that_the_model_lacks_gets_a_message():
    with pytest.raises(HeedError, match="It has: history"):
        counterfactual(village_scorer("ease"), HEAVY, 3, K, kind="word")
