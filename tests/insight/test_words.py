import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recsys_core as heed
from recsys_core import WhatIf, cli
from recsys_core.insight.catalogue import words_overall
from recsys_core.paths import SAMPLE_TABLES
from tests.fixtures.tiny import finished
from tests.synthetic import village


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return heed.load_run(finished(tmp_path_factory.mktemp("words") / "gate", epochs=6, learning_rate=0.05))


def test_the_book_clubs_theme_words_lead_its_table():
    table, themes = heed.load_run("sample-gate").words_overall(), pd.read_csv(SAMPLE_TABLES.parent / "truth/themes.csv")
    planted = table["word"].isin(themes["words"].str.split("|").explode())
    assert planted.head(20).mean() >= 0.9 > 0.5 > planted.mean()


def test_a_row_is_the_mean_over_the_items_that_have_the_word(tiny, capsys):
    readings = pd.concat({item: tiny.words(item) for item in tiny.data.item_ids}, names=["item"]).reset_index().dropna()
    of_sea = (
        readings[readings["word"].str.lower() == "sea"].groupby("item").agg({"attention": "sum", "effect": "first"})
    )
    row = tiny.words_overall().set_index("word").loc["sea"]
    table = tiny.words_overall()
    clear = max((table["low"] * table["high"] > 0).sum(), 1)
    interval = stats.ttest_1samp(of_sea["effect"], 0).confidence_interval(1 - 0.05 * clear / len(table))
    assert row.tolist() == pytest.approx([len(of_sea), *of_sea.mean(), *interval], abs=1e-5)

    with pytest.raises(SystemExit):
        cli.main(["words", str(tiny.path), "--all", "--by", "genre", "--json"])
    first = json.loads(capsys.readouterr().out)[0]
    assert list(first) == ["group", "word", "items", "attention", "effect", "low", "high"]
    within = readings["item"].isin(tiny.data.items.index[tiny.data.items["genre"].str.contains(first["group"])])
    effects = readings[within & (readings["word"].str.lower() == first["word"])].groupby("item")["effect"].first()
    assert (first["items"], first["effect"]) == pytest.approx((len(effects), effects.mean()), abs=1e-5)


def test_of_a_thousand_words_of_noise_none_is_clear_while_a_real_one_is():
    words = np.repeat(np.arange(1000), 20)
    effects = np.random.default_rng(0).normal(size=len(words)) + 3 * (words == 7)
    table = words_overall(pd.DataFrame({"item": 0, "word": words, "attention": 0.1, "effect": effects}), village())
    assert list(table["word"][table["low"] * table["high"] > 0]) == [7]


def reached(run, item, text, k):
    what_if = WhatIf(texts={item: text})
    return sum(item in set(run.recommend(user, k, what_if=what_if)["item_id"]) for user in run.data.user_ids)


def test_reach_is_the_number_of_lists_that_hold_the_item_under_the_draft(tiny):
    found = []
    for item, k in (("i003", 10), ("i000", 2), ("i007", 8)):
        table = tiny.reach(item, ["gold king", "snow storm river clock"], k)
        assert list(table["reach"]) == [reached(tiny, item, text, k) for text in table["text"]]
        found.append(table["reach"].nunique())
    assert max(found) > 1


def test_it_is_said_when_text_hardly_moves_an_items_reach(tmp_path):
    run = heed.load_run(finished(tmp_path / "gate"))
    run.stored.model.fuse.bias.data += 30  # the gate lets no text in
    assert "Text hardly moves" in run.reach("i003", "gold king").attrs["note"]
    assert heed.load_run("sample-gate").reach("book-042", "ghost").attrs["note"] == ""


def test_a_draft_that_is_unlike_the_training_texts_is_flagged():
    run = heed.load_run("sample-gate")
    own = run.data.texts[run.data.item_number("book-042")]
    drafts = "courtship", "zqx vvk jjw " * 20 + own, "ghost " * 12, run.data.texts[7]
    warnings = list(run.reach(None, drafts)["warning"])
    assert "reads 1 of its words" in warnings[0] and "unknown" in warnings[1] and "12 times" in warnings[2]
    assert warnings[3] == ""


@pytest.mark.parametrize("words", [["--all", "--item", "i001"], ["--by", "genre"], ["--all", "--by", "colour"]])
def test_options_that_do_not_go_together_are_refused(tiny, words):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["words", str(tiny.path), *words])
