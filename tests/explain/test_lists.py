"""Large catalogues and long histories."""

import numpy as np
import pandas as pd
import pytest

from recsys_core.explain import lists
from recsys_core.explain.effects import leave_one_out
from recsys_core.models.base.edits import NO_EDIT, Edit, factored_pasts
from recsys_core.models.base.evidence import Piece
from recsys_core.models.gate.refit import Refit
from recsys_core.paths import SAMPLE_RUNS
from recsys_core.store.runs import StoredRun
from tests.synthetic import HEAVY, NEW_USER, UNTOUCHED, village
from tests.variants import village_scorer


@pytest.fixture(scope="module")
def scorer():
    return StoredRun(SAMPLE_RUNS / "carca").judged


def test_a_shortlist_has_the_true_scores_and_puts_every_other_item_lower(scorer):
    users = np.arange(20)
    quick, exact = scorer.shortlisted(users, 40), scorer.scores(users)
    listed = quick > quick.amin(1, keepdim=True)
    assert listed.sum(1).tolist() == [40] * 20 and not listed.numpy()[scorer.history.seen[users].nonzero()].any()
    np.testing.assert_allclose(quick[listed], exact[listed], atol=1e-4)


def test_a_shortlist_is_used_only_if_it_keeps_the_lists_and_then_it_is_stated(scorer, monkeypatch):
    exact = lists.recommend_all(scorer, 3)
    monkeypatch.setattr(lists, "_MANY_PAIRS", 0)
    monkeypatch.setattr(lists, "_KEPT", 0.9)
    quick = lists.recommend_all(scorer, 3)
    assert not exact.attrs["note"] and "shortlist of" in quick.attrs["note"]
    assert len(quick.merge(exact, on=["user_id", "item_id"])) >= 0.89 * len(exact)
    monkeypatch.setattr(scorer, "shortlisted", lambda users, count: -scorer.scores(users))
    pd.testing.assert_frame_equal(lists.recommend_all(scorer, 3), exact)


@pytest.mark.parametrize("start", [NO_EDIT, Edit(add_items=(UNTOUCHED,))])
def test_trying_each_past_item_takes_entries_in_proportion_to_the_history(start):
    history = village().known
    pieces = [Piece("history", item) for item in start.history(history.of(HEAVY)).tolist()]
    weights = np.random.default_rng(0).random(history.n_items)
    singly = [start, *(start.without([piece]) for piece in pieces)]
    mix, rows = factored_pasts(history, HEAVY, singly, weights)
    assert len(pieces) > 10 and mix.nnz + rows.nnz <= 4 * len(singly)
    edits = [start.without(pieces[:1]), *singly, NO_EDIT, start.without(pieces[:2]), start.without(pieces)]
    mix, rows = factored_pasts(history, HEAVY, edits, weights)
    expected = [weights * np.isin(np.arange(history.n_items), edit.history(history.of(HEAVY))) for edit in edits]
    np.testing.assert_array_equal((mix @ rows).toarray(), expected)


@pytest.mark.parametrize("user", [HEAVY, NEW_USER])
def test_gate_refits_each_effect_from_one_changed_item_however_many_were_added(monkeypatch, user):
    scorer, sizes, solve = village_scorer("gate"), [], Refit._updated
    start = Edit(add_items=tuple(range(10, 30)))
    pieces = [Piece("history", item) for item in start.history(scorer.history.of(user)).tolist()]
    scorer.parts(user, [start], np.array([0]))  # which makes the tables that are kept

    def counting(*arguments):
        sizes.extend(len(change.items) for change in arguments[-1])
        return solve(*arguments)

    monkeypatch.setattr(Refit, "_updated", counting)
    leave_one_out(scorer, user, [0], pieces, start)
    assert len(pieces) <= sum(sizes) <= 2 * len(pieces)
