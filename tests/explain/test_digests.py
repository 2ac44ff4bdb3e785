from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recsys_core.explain.lists import recommend
from recsys_core.explain.maps import candidate_maps
from recsys_core.explain.receipts import explain
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.registry import MODELS
from recsys_core.views.evidence import strongest, strongest_pieces, waterfall
from tests.synthetic import HEAVY, TEST_ONLY
from tests.variants import village_scorer


def test_the_strongest_rows_are_kept_and_the_rest_summed():
    table = pd.DataFrame({"label": list("abcde"), "effect": [1.0, -5, 0.5, 3, 0.25]})
    assert strongest(table, ["effect"], 2).to_numpy().tolist() == [["d", 3], ["b", -5], ["3 others, summed", 1.75]]


def test_an_item_is_among_the_strongest_once_but_a_word_that_is_spelt_like_its_id_is_another_piece():
    scorer = village_scorer("gate")
    rows = [("history", "7", 2.0), ("neighbor", "7", -3.0), ("word", "7", 1.0), ("history", "8", 0.5)]
    evidence = pd.DataFrame(rows, columns=["kind", "id", "effect"]).assign(attention=np.nan)
    pieces = strongest_pieces(scorer.model.kinds, replace(explain(scorer, HEAVY, 7), evidence=evidence), 3)
    assert list(pieces[["kind", "id", "effect"]].itertuples(index=False)) == rows[1:]


@pytest.mark.parametrize("name", MODELS)
def test_a_waterfall_cut_short_still_ends_at_the_score(name):
    scorer = village_scorer(name)
    steps = waterfall(explain(scorer, HEAVY, 7), scorer.model, 2)
    assert steps["value"].sum() == pytest.approx(scorer.scores(np.array([HEAVY]))[0, 7].item(), abs=1e-4)


def test_each_candidates_row_of_the_maps_is_its_receipt():
    scorer = village_scorer("carca")
    maps = candidate_maps(scorer, scorer.model.kinds[0], HEAVY, 3, NO_EDIT)
    for row, item in enumerate(recommend(scorer, HEAVY, 3)["item_id"]):
        evidence = explain(scorer, HEAVY, scorer.data.item_number(item)).evidence.query("kind == 'history'")
        found = [values[row] for values in maps.measures.values()]
        np.testing.assert_allclose(maps.finer[0].values[:, row].mean(0), found[0], atol=1e-6)
        np.testing.assert_allclose(found, evidence[["attention", "share", "effect"]].T, atol=1e-4)
    assert candidate_maps(scorer, scorer.model.kinds[0], TEST_ONLY, 3, NO_EDIT) is None
