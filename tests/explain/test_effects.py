"""Batched edits against the plain transcriptions, which carry each edit out on their own input."""

from dataclasses import replace

import numpy as np
import pytest

from recsys_core.explain.effects import leave_one_out, pieces_behind
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from recsys_core.models.registry import MODELS
from tests.models.plain import plain_of
from tests.synthetic import FRIENDLESS, HEAVY, N_ITEMS, N_USERS, NEW_USER, ONE_EVENT, VALID_ONLY, WORDS, WORDY
from tests.variants import DISTINCT, VARIANTS, village_scorer

ITEMS = np.arange(N_ITEMS)
CLOSE = {"rtol": 1e-5, "atol": 1e-5}


def plain_parts(plain, user, edit):
    parts = plain.parts(plain.inputs(user, edit))
    return np.stack([parts[name].detach().numpy() for name in plain.model.parts])


def random_edit(scorer, user, rng):
    """A random mix of the changes that the model accepts, including removals of what it has just added."""

    def some(change, among):
        wanted = change in scorer.model.additions and rng.random() < 0.7
        return tuple(rng.choice(among, rng.integers(1, 4), replace=False).tolist()) if wanted else ()

    edit = Edit(
        add_items=some("add_items", N_ITEMS),
        add_friends=some("add_friends", np.setdiff1d(np.arange(N_USERS), [user])),
        texts=tuple((item, " ".join(rng.choice([*WORDS, "xyzzy"], rng.integers(12)))) for item in some("texts", 5)),
        date=np.datetime64("2018-01-01", "us") + np.timedelta64(days[0], "D") if (days := some("date", 2000)) else None,
    )
    pieces = [piece for item in (WORDY, 3, 4) for piece in pieces_behind(scorer, user, item, edit)]
    return edit.without(piece for piece in pieces if rng.random() < 0.15)


@pytest.mark.parametrize("variant", VARIANTS)
def test_effects_equal_removing_each_piece_from_the_plain_input(variant):
    # Over the whole catalogue, so an edited item's effect on those that have it as a neighbour is checked too.
    scorer = village_scorer(variant, double=True)
    plain = plain_of(scorer)
    for user, item in [(HEAVY, WORDY), (ONE_EVENT, 3)]:
        pieces = pieces_behind(scorer, user, item, NO_EDIT)
        assert {piece.kind for piece in pieces} == {kind.name for kind in scorer.model.kinds}
        parts, effects = leave_one_out(scorer, user, ITEMS, pieces, NO_EDIT)
        whole = plain_parts(plain, user, NO_EDIT)
        np.testing.assert_allclose(parts, whole, **CLOSE)
        for piece, effect in zip(pieces, effects, strict=True):
            expected = whole - plain_parts(plain, user, NO_EDIT.without([piece]))
            np.testing.assert_allclose(effect, expected, err_msg=str(piece), **CLOSE)


@pytest.mark.parametrize("variant", DISTINCT)
def test_mixed_edits_in_one_batch_equal_editing_the_plain_input(variant):
    scorer, rng = village_scorer(variant, double=True), np.random.default_rng(0)
    plain = plain_of(scorer)
    for user in (HEAVY, 3, FRIENDLESS, VALID_ONLY, NEW_USER):
        edits, items = [NO_EDIT, *(random_edit(scorer, user, rng) for _ in range(3))], rng.permutation(N_ITEMS)[:20]
        for edit, parts in zip(edits, scorer.parts(user, edits, items), strict=True):
            np.testing.assert_allclose(parts, plain_parts(plain, user, edit)[:, items], err_msg=str(edit), **CLOSE)


@pytest.mark.parametrize("variant", ["trio", "gate", "arse", "arse, dynamic alone", "carca", "carca, paper"])
def test_attention_and_shares_under_mixed_edits_equal_the_plain_ones(variant):
    scorer, rng = village_scorer(variant, double=True), np.random.default_rng(1)
    plain = plain_of(scorer)
    for user in (HEAVY, HEAVY, 3, FRIENDLESS, NEW_USER, NEW_USER):
        edit = random_edit(scorer, user, rng)
        found = {evidence.kind.name: evidence for evidence in scorer.evidence(user, WORDY, edit)}
        for (kind, name), expected in plain.weights(user, WORDY, edit).items():
            values = dict(zip(found[kind].ids, getattr(found[kind], name), strict=True))
            assert values == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_an_empty_edit_changes_nothing_even_after_and_beside_other_edits(name):
    scorer = village_scorer(name)
    before = scorer.scores(np.arange(N_USERS)).clone()
    for user in range(N_USERS):
        _, scores = scorer.scores_under(user, [random_edit(scorer, user, np.random.default_rng(user)), Edit()])
        np.testing.assert_allclose(scores, before[user], atol=1e-4)
    assert (scorer.scores(np.arange(N_USERS)) == before).all()


@pytest.mark.parametrize("name", MODELS)
def test_adding_an_item_and_removing_it_again_changes_nothing(name):
    scorer, edit = village_scorer(name), Edit(frozenset({Piece("history", 29)}), add_items=(29,))
    np.testing.assert_allclose(*scorer.scores_under(ONE_EVENT, [NO_EDIT, edit]), atol=1e-5)


def test_a_removed_word_moves_the_items_that_have_its_item_as_a_neighbour_and_no_others():
    scorer = village_scorer("gate", double=True)
    piece = Piece("word", scorer.vocabulary.number("sea"), WORDY)
    effects = leave_one_out(scorer, HEAVY, ITEMS, [piece], NO_EDIT)[1][0].sum(0)
    around = [item for item, neighbors in enumerate(scorer.model.neighbors.tolist()) if WORDY in neighbors]
    assert around
    assert np.flatnonzero(np.abs(effects) > 1e-9).tolist() == [WORDY, *around]


def test_no_later_word_slides_in_when_one_is_removed():
    scorer = village_scorer("gate")
    without = Edit(frozenset({Piece("word", scorer.vocabulary.number("sea"), WORDY)}))
    kept, slid = (Edit(texts=((WORDY, f"Book ship storm war love {more}"),)) for more in ("", "ghost king moon"))
    removed, as_kept, as_slid = scorer.scores_under(HEAVY, [without, kept, slid], np.array([WORDY]))[:, 0]
    assert removed == pytest.approx(as_kept, abs=1e-6)
    assert removed != pytest.approx(as_slid, abs=1e-3)


def test_no_older_item_slides_in_when_one_is_removed():
    scorer = village_scorer("carca")
    *older, oldest_read = scorer.history.of(HEAVY)[:-5].tolist()
    without = Edit(frozenset({Piece("history", oldest_read)}))
    assert scorer.evidence(HEAVY, 0, without)[0].ids.tolist() == scorer.history.of(HEAVY)[-5:].tolist()
    unread = replace(without, removed=frozenset(Piece("history", item) for item in older))
    np.testing.assert_allclose(*scorer.scores_under(HEAVY, [NO_EDIT, unread]), atol=1e-6)
