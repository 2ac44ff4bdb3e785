import numpy as np
import pytest

from recsys_core.errors import HeedError
from recsys_core.explain.items import as_new_item, item_neighbors, item_words, items_leaning_on, likely_users
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from tests.models.plain import plain_of
from tests.synthetic import HEAVY, N_USERS, NEW_ITEM, UNLINKED, UNTOUCHED, WORDLESS, WORDY, village
from tests.variants import scrambled, village_scorer


@pytest.fixture
def scorer():
    return village_scorer("gate", double=True)


def plain_scores(plain, users, item, edit=NO_EDIT):
    return np.array([sum(plain.parts(plain.inputs(user, edit), [item]).values()).item() for user in users])


def users_of(scorer, item):
    return [user for user in range(N_USERS) if item in scorer.history.of(user)]


def test_attention_sums_to_one_and_is_null_for_stop_words_unknown_words_and_those_past_the_cut(scorer):
    found = item_words(scorer, WORDY)
    read, unread = (found.tokens[found.tokens["attention"].isna() == null] for null in (False, True))
    assert " ".join(read["word"]) == "Book Sea sea ship storm war love"
    assert " ".join(unread["word"]) == "0 The the A zyzzyva and at sea then ghost king moon and ship"
    assert read["attention"].sum() == pytest.approx(1)
    assert unread["effect"].isna().all()
    assert [found.text[row.start : row.end] for row in found.tokens.itertuples()] == list(found.tokens["word"])

    plain = plain_of(scorer)
    np.testing.assert_allclose(read["attention"], plain.codes([WORDY], plain.tokens)[1][0].mean(0).detach())


def test_a_removed_word_is_marked_and_the_rest_still_sum_to_one(scorer):
    tokens = item_words(scorer, WORDY, Edit(frozenset({Piece("word", scorer.vocabulary.number("sea"), WORDY)}))).tokens
    assert list(tokens["word"][tokens["removed"]]) == ["Sea", "sea"]
    assert list(tokens.dropna(subset="attention")["word"]) == ["Book", "ship", "storm", "war", "love"]
    assert tokens["attention"].sum() == pytest.approx(1)


@pytest.mark.parametrize("user", [None, HEAVY])
def test_a_words_effect_is_for_one_user_or_the_mean_over_the_items_own(scorer, user):
    plain, users = plain_of(scorer), users_of(scorer, WORDY) if user is None else [user]
    found, whole = item_words(scorer, WORDY, user=user), plain_scores(plain, users, WORDY).mean()
    assert found.score == pytest.approx(whole, abs=1e-5)
    for row in found.words.itertuples():
        edit = NO_EDIT.without([Piece("word", plain.numbers[row.label], WORDY)])
        assert row.effect == pytest.approx(whole - plain_scores(plain, users, WORDY, edit).mean(), abs=1e-5)


def test_a_neighbours_attention_and_effect_match_the_equations(scorer):
    plain, users, table = plain_of(scorer), users_of(scorer, WORDY), item_neighbors(scorer, WORDY)
    attention = plain.weights(HEAVY, WORDY)["neighbor", "attention"]
    assert list(table["attention"]) == pytest.approx(sorted(filter(None, attention.values()), reverse=True))
    for row in table.itertuples():
        edit = NO_EDIT.without([Piece("neighbor", scorer.data.item_number(row.id), WORDY)])
        drop = plain_scores(plain, users, WORDY) - plain_scores(plain, users, WORDY, edit)
        assert row.effect == pytest.approx(drop.mean(), abs=1e-5)


def test_a_typed_item_is_scored_from_its_words_alone_for_its_likeliest_users(scorer):
    item, edit = as_new_item(scorer, "A ghost ship, a gold moon", without=("Moon",))
    plain, users = plain_of(scorer), np.arange(N_USERS)
    scores = plain_scores(plain, users, NEW_ITEM, Edit(texts=((NEW_ITEM, "ghost ship gold"),)))
    lifts = scores - plain.scores(users).mean(1).detach().numpy()
    likeliest, expected = likely_users(scorer, item, 5, edit), np.argsort(-lifts)[:5]
    assert list(likeliest["user_id"]) == list(scorer.data.users[expected])
    np.testing.assert_allclose(likeliest[["score", "lift"]], np.column_stack([scores, lifts])[expected], atol=1e-5)
    assert item_words(scorer, item, edit).score == pytest.approx(scores.mean(), abs=1e-5)


@pytest.mark.parametrize("user", [None, HEAVY])
def test_a_typed_items_words_have_effects_with_or_without_a_user(scorer, user):
    plain, users = plain_of(scorer), range(N_USERS) if user is None else [user]
    terms = item_words(scorer, *as_new_item(scorer, "ghost ship"), user=user).words.set_index("label")
    both, one = (plain_scores(plain, users, NEW_ITEM, Edit(texts=((NEW_ITEM, t),))) for t in ("ghost ship", "ship"))
    assert terms["effect"]["ghost"] == pytest.approx((both - one).mean(), abs=1e-5)


def test_likely_users_leave_out_those_who_have_the_item(scorer):
    found = {scorer.data.user_number(user) for user in likely_users(scorer, WORDY, 99)["user_id"]}
    assert found == set(range(N_USERS)) - set(users_of(scorer, WORDY))


def test_items_that_lean_on_a_word_come_with_its_attention_in_each(scorer):
    plain, word = plain_of(scorer), scorer.vocabulary.number("sea")
    expected = {
        f"i{item:03}": plain.weights(HEAVY, item)["word", "attention"][word]
        for item, tokens in enumerate(plain.tokens)
        if word in tokens
    }
    assert items_leaning_on(scorer, "SEA").set_index("id")["attention"].to_dict() == pytest.approx(expected)


def test_an_item_with_no_words_neighbours_or_users_gives_empty_tables_or_stand_ins(scorer):
    assert item_words(scorer, WORDLESS).tokens.empty
    assert item_words(scorer, *as_new_item(scorer, "xyzzy plugh")).tokens["attention"].isna().all()
    assert item_neighbors(scorer, UNLINKED).empty
    assert "nobody has taken it" in item_words(scorer, UNTOUCHED).audience


def test_mean_pooling_has_effects_and_no_attention():
    terms = item_words(village_scorer("gate, mean of words"), WORDY).words
    assert terms["attention"].isna().all()
    assert (terms["effect"].abs() > 0).all()


@pytest.mark.parametrize("variant", ["carca", "gate, no words"])
def test_a_model_that_reads_no_words_says_so(variant):
    with pytest.raises(HeedError, match="no words"):
        item_words(village_scorer(variant), WORDY)


def test_weights_that_are_not_finite_are_an_error():
    model = scrambled("gate", village())
    model.expand.bias.data[0] = np.nan
    for ask in (item_words, item_neighbors, lambda scorer, item: likely_users(scorer, item, 5)):
        with pytest.raises(HeedError, match="not finite"):
            ask(model.scorer(village().train), WORDY)
