import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.models.registry import BUILT_IN

BOOKS = ["book-042", "book-007"]


@pytest.fixture(scope="module")
def ease():
    return heed.load_run("sample-ease")


@pytest.mark.parametrize("form", [pd.Series, np.array, pd.Index, tuple])
def test_a_series_an_array_or_an_index_is_as_good_as_a_list(ease, form):
    expected = ease.recommend(history=BOOKS)
    assert ease.recommend(history=form(BOOKS)).equals(expected)
    assert ease.recommend(what_if=heed.WhatIf(add_items=form(BOOKS))).equals(expected)
    assert ease.evaluate(ks=form([3, 7])).metrics == ease.evaluate(ks=[3, 7]).metrics
    assert (ease.data.matrix([form(BOOKS)]) != ease.data.matrix([BOOKS])).nnz == 0


@pytest.mark.parametrize("model", [model.name for model in BUILT_IN if model.kinds])
def test_the_effects_of_many_pairs_are_those_of_their_receipts(model):
    run = heed.load_run(f"sample-{model}")
    pairs = pd.DataFrame({"user_id": ["reader-003", "reader-017", "reader-003"], "item_id": [*BOOKS, "book-100"]})
    expected = pd.concat(
        [run.explain(*pair).evidence.assign(user_id=pair[0], item_id=pair[1]) for pair in pairs.values]
    )
    found = run.effects(pairs)
    pd.testing.assert_frame_equal(found, expected[found.columns].reset_index(drop=True), atol=1e-4)


def test_changing_an_answer_does_not_change_the_next(ease):
    first = ease.recommend("reader-003")
    first["score"] = 0.0
    assert ease.recommend("reader-003")["score"].all()


def test_what_is_not_pairs_gets_a_message(ease):
    with pytest.raises(heed.HeedError, match=r"takes \(user, item\) pairs"):
        ease.effects(["reader-003"])


def test_a_declared_map_comes_as_a_labelled_table():
    carca, gate = heed.load_run("sample-carca"), heed.load_run("sample-gate")
    past = carca.explain("reader-003", BOOKS[0]).evidence.query("kind == 'history'")
    heads = carca.attention("head", user="reader-003", item=BOOKS[0])
    assert (list(heads.index), list(heads.columns)) == (["head 1", "head 2"], list(past["label"]))
    np.testing.assert_allclose(heads.mean(), past["attention"], atol=1e-6)
    assert carca.attention("self", user="reader-003").index.names == ["block", "head", "past item"]
    words = gate.words(BOOKS[0]).dropna()
    assert gate.attention("word", item=BOOKS[0]).iloc[0].max() == pytest.approx(
        words.groupby(words["word"].str.lower())["attention"].sum().max()
    )
    for name, asked, message in [("aspect", {"user": "reader-003"}, "item="), ("heads", {}, "It has: word")]:
        with pytest.raises(heed.HeedError, match=message):
            gate.attention(name, **asked)
