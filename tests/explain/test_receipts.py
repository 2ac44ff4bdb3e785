import numpy as np
import pytest

from recsys_core.errors import HeedError
from recsys_core.explain import effects
from recsys_core.explain.lists import movers, recommend
from recsys_core.explain.receipts import contrast, explain, flags, receipt_of
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from recsys_core.models.registry import MODELS
from tests.models.plain import plain_of
from tests.synthetic import (
    FRIENDLESS,
    HEAVY,
    NEW_USER,
    TEST_ONLY,
    UNLINKED,
    UNTOUCHED,
    WORDLESS,
    WORDY,
)
from tests.variants import DISTINCT, village_scorer

PAIRS = [(HEAVY, WORDY), (FRIENDLESS, WORDLESS), (TEST_ONLY, UNLINKED), (3, UNTOUCHED)]
WITH_EVIDENCE = [name for name in MODELS if name != "popularity"]


@pytest.mark.parametrize("variant", DISTINCT)
def test_the_parts_and_the_base_plus_the_shares_each_sum_to_the_score(variant):
    scorer = village_scorer(variant)
    for user, item in PAIRS:
        receipt = explain(scorer, user, item)
        score = pytest.approx(scorer.scores(np.array([user]))[0, item].item(), abs=1e-4)
        assert receipt.score == score
        assert receipt.parts["value"].sum() == score
        if not scorer.model.share_parts:
            assert receipt.base is None
            assert receipt.evidence["share"].isna().all()
        else:
            assert receipt.base + receipt.evidence["share"].sum() == score


@pytest.mark.parametrize("name", ["trio", "arse", "carca", "itemknn", "ease"])
def test_a_new_users_base_plus_shares_is_their_score(name):
    scorer = village_scorer(name, double=True)
    edit = Edit(add_items=(3, 4, 5), add_friends=(1, 2) if name in ("trio", "arse") else ())
    receipt = explain(scorer, NEW_USER, 7, edit)
    assert receipt.user_id is None
    expected = plain_of(scorer).scores_under(NEW_USER, edit)[7]
    assert receipt.base + receipt.evidence["share"].sum() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["itemknn", "ease"])
def test_a_linear_models_share_is_its_effect(name):
    evidence = explain(village_scorer(name), HEAVY, 7).evidence
    assert evidence["share"].abs().max() > 0.01
    np.testing.assert_allclose(evidence["share"], evidence["effect"], atol=1e-5)
    assert evidence["attention"].isna().all()


@pytest.mark.parametrize("name", WITH_EVIDENCE)
def test_each_row_of_a_receipt_has_the_effect_of_the_piece_that_it_names(name):
    scorer = village_scorer(name, double=True)
    plain, data = plain_of(scorer), scorer.data
    whole = plain.scores_under(HEAVY)[WORDY]
    for row in explain(scorer, HEAVY, WORDY).evidence.itertuples():
        names = scorer.model.vocabularies.get(scorer.model.kind_named(row.kind).labels)
        number = names.index(row.id) if names else int(row.id[1:])
        piece = Piece(row.kind, number, WORDY if row.kind in ("word", "neighbor", "attribute") else -1)
        assert row.effect == pytest.approx(whole - plain.scores_under(HEAVY, NO_EDIT.without([piece]))[WORDY], abs=1e-5)
        assert row.label == (data.titles[number] if row.kind in ("neighbor", "history") else row.id)


@pytest.mark.parametrize("name", MODELS)
def test_a_receipts_rank_is_the_items_place_in_the_list(name):
    scorer = village_scorer(name)
    for row in recommend(scorer, HEAVY, 20).iloc[::4].itertuples():
        receipt = explain(scorer, HEAVY, scorer.data.item_number(row.item_id))
        assert (receipt.rank, receipt.taken) == (row.rank, False)
    assert explain(scorer, HEAVY, scorer.history.of(HEAVY)[0]).taken


@pytest.mark.parametrize("name", MODELS)
def test_a_contrast_is_the_difference_of_two_receipts(name):
    scorer = village_scorer(name)
    found, first, second = contrast(scorer, HEAVY, WORDY, 3), explain(scorer, HEAVY, WORDY), explain(scorer, HEAVY, 3)
    assert found.gap == pytest.approx(first.score - second.score, abs=1e-4)
    np.testing.assert_allclose(found.parts["gap"], first.parts["value"] - second.parts["value"], atol=1e-4)
    np.testing.assert_allclose(found.evidence["gap"], found.evidence["item"] - found.evidence["other"])
    for side, receipt in (("item", first), ("other", second)):
        own = found.evidence[found.evidence["of"].isna() | (found.evidence["of"] == receipt.item_id)]
        expected = receipt.evidence.set_index(["kind", "id"])["effect"].to_dict()
        assert own.set_index(["kind", "id"])[side].to_dict() == pytest.approx(expected, abs=1e-4)


def test_an_item_cannot_be_contrasted_with_itself():
    with pytest.raises(HeedError, match="two different items"):
        contrast(village_scorer("ease"), HEAVY, 3, 3)


def test_flags_mark_where_attention_and_effect_disagree():
    attention = np.array([0.3, 0.3, 0.3, 0.02, 0.02, 0.06])
    effects = np.array([1.0, 0.01, -0.5, 0.9, -0.9, 0.1])
    assert flags(attention, effects) == [None, "idle", "contrary", "overlooked", "overlooked", None]


def test_nothing_is_flagged_for_even_or_absent_attention_or_for_rounding():
    assert flags(np.full(2, 0.5), np.array([1.0, 0.0])) == [None, None]
    assert flags(np.full(2, np.nan), np.array([1.0, 0.0])) == [None, None]
    assert flags(np.array([0.9, 0.1]), np.array([-1e-7, 1e-7])) == ["idle", None]


def test_a_receipt_flags_each_kind_of_evidence_on_its_own_scale():
    scorer, flagged = village_scorer("gate"), 0
    for item in range(3, 9):
        for _, rows in explain(scorer, HEAVY, item).evidence.groupby("kind"):
            assert list(rows["flag"]) == flags(rows["attention"].to_numpy(), rows["effect"].to_numpy())
            flagged += rows["flag"].notna().sum()
    assert flagged


@pytest.mark.parametrize("name", WITH_EVIDENCE)
def test_removed_and_added_items_both_stay_out_of_the_list(name):
    scorer = village_scorer(name)
    before, past = recommend(scorer, 3, 99), scorer.history.of(3)
    top = before["item_id"][0]
    edit = Edit(frozenset({Piece("history", past[-1])}), add_items=(scorer.data.item_number(top),))
    after = recommend(scorer, 3, 99, edit)
    assert set(after["item_id"]) == set(before["item_id"]) - {top}

    moved = movers(scorer, 3, 99, edit).set_index("item_id")
    assert moved["rank"].dropna().to_dict() == after.set_index("item_id")["rank"].to_dict()
    assert moved["rank_before"].to_dict() == before.set_index("item_id")["rank"].to_dict()


def test_past_the_limit_only_the_most_attended_friends_get_an_effect(monkeypatch):
    scorer = village_scorer("arse")
    whole = explain(scorer, HEAVY, 3).evidence
    monkeypatch.setattr("recsys_core.models.arse.scorer.FRIEND", scorer.model.kinds[0].but(budget=(3, 2)))
    least = whole.loc[whole["kind"] == "friend", "attention"].nsmallest(2).index
    np.testing.assert_allclose(
        explain(scorer, HEAVY, 3).evidence["effect"], whole["effect"].mask(whole.index.isin(least)), atol=1e-5
    )


@pytest.mark.parametrize("model", ["trio", "gate", "arse", "carca"])
def test_effects_measured_a_few_at_a_time_start_with_the_most_attended_and_end_the_same(model, monkeypatch):
    monkeypatch.setattr(effects, "_FEWEST", 3)
    scorer = village_scorer(model)
    whole, measuring = explain(scorer, HEAVY, WORDY), effects.Measuring(scorer, HEAVY, [WORDY], NO_EDIT).advance(0)
    first = receipt_of(scorer, measuring.of(WORDY), NO_EDIT)
    assert (first.score, first.rank) == (pytest.approx(whole.score, abs=1e-5), whole.rank)
    assert f"{len(whole.evidence) - 3} to go" in first.reason and first.evidence["effect"].count() == 3
    attended = first.evidence[first.evidence["kind"] == scorer.model.attends[0].name]
    assert not np.isnan(attended["effect"][attended["attention"].idxmax()])
    while measuring.waiting:
        measuring.advance(0)
    last = receipt_of(scorer, measuring.of(WORDY), NO_EDIT)
    np.testing.assert_allclose(last.evidence["effect"], whole.evidence["effect"], atol=1e-5)
    assert last.reason == whole.reason
