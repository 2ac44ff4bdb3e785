"""Items that are added to a trained run, and an item's closest items."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core import WhatIf, cli
from recsys_core.models.trio.config import TrioConfig
from recsys_core.store import zips
from recsys_core.store.runs import StoredRun
from tests.fixtures.tiny import finished, scores
from tests.synthetic import dataset, events_from, village

NEW = pd.DataFrame(
    {"item_id": ["a new", "z new"], "title": ["Gold", ""], "text": ["king and ghost", "moon"], "genre": ["saga", ""]}
)


@pytest.fixture(scope="module")
def trio(tmp_path_factory):
    return heed.load_run(finished(tmp_path_factory.mktemp("new") / "trio", "trio", new_lift=3))


def test_trio_scores_its_own_items_as_before_and_a_new_one_as_it_would_an_untouched_one(trio, tmp_path):
    copy = trio.data.items.loc[["i029"]].reset_index(names="item_id").assign(item_id="copy")
    grown = trio.add_items(pd.concat([NEW, copy]), tmp_path / "grown")
    before, after = scores(trio.path), scores(grown.path)
    np.testing.assert_allclose(after[:, :30], before, atol=1e-5)
    assert grown.data.item_ids[30:] == ["a new", "z new", "copy"]
    # The untouched item has links, which are counted. Its copy has none.
    ours, theirs = (grown.explain("u001", item).parts.set_index("name")["value"] for item in ("copy", "i029"))
    assert ours["newness"] == pytest.approx(theirs["newness"]) and ours["popularity"] == 0

    listed = grown.recommend_all(10)["item_id"].value_counts()
    assert grown.added["reach"].tolist() == [listed.get(item, 0) for item in grown.added["item_id"]]
    assert grown.added["reach"].sum() > 0 and grown.added["words"].tolist()[:2] == [3, 1]
    assert trio.added is None
    (tmp_path / "grown.zip").write_bytes(zips.pack(grown.path))
    pd.testing.assert_frame_equal(heed.load_run(tmp_path / "grown.zip").added, grown.added)


def test_the_words_read_of_an_added_item_stop_at_the_models_limit(trio, tmp_path):
    long = pd.DataFrame({"item_id": ["long"], "text": ["king ghost moon " * 50]})
    assert trio.add_items(long, tmp_path / "grown").added["words"].tolist() == [trio.settings["max_words"]] == [7]


@pytest.mark.parametrize("model", ["trio", "gate"])
def test_an_added_item_is_read_as_its_typed_text_was(model, tmp_path):
    run = heed.load_run(finished(tmp_path / "run", model))
    grown = run.add_items(NEW.drop(columns="title"), tmp_path / "grown")
    typed, stored = run.words(text="king and ghost"), grown.words("a new")
    np.testing.assert_allclose(stored["attention"], typed["attention"], atol=1e-5)
    assert set(grown.explain("u001", "a new").evidence.query("kind == 'word'")["label"]) == {"king", "ghost"}
    assert grown.recommend(history=["a new"]).shape[0] == 10


def test_a_known_id_changes_the_columns_given_and_keeps_the_rest(trio, tmp_path):
    (tmp_path / "new.csv").write_text(
        "New stock\n\nITEM ID;Description;PRICE;Colour\ni003;snow river;1,5;red\nx;gold;;\n"
    )
    grown = trio.add_items(tmp_path / "new.csv", tmp_path / "grown")
    assert grown.data.items.loc["i003"].tolist() == ["Book 3", "snow river", trio.data.items["genre"]["i003"], 1.5]
    assert grown.added["new"].tolist() == [False, True] and "Colour" in grown.warnings[-1]
    edited = trio.add_items(pd.DataFrame({"item_id": ["i003"], "text": ["snow river"]}), tmp_path / "edited")
    what_if = WhatIf(texts={"i003": "Book 3 snow river"})
    assert edited.explain("u012", "i003").score == pytest.approx(trio.explain("u012", "i003", what_if=what_if).score)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (NEW.assign(price="cheap"), "'price'.*not a number"),
        (NEW[["item_id"]].assign(colour="red"), "no title, text or attribute"),
        (NEW.drop(columns="item_id"), "item_id"),
        (village().items.reset_index(names="item_id"), "no new item, and changes none"),
    ],
)
def test_a_table_that_cannot_be_added_is_refused(trio, tmp_path, items, message):
    with pytest.raises(heed.HeedError, match=message):
        trio.add_items(items, tmp_path / "grown")
    assert not list(tmp_path.iterdir())


def test_a_model_that_was_not_trained_for_new_items_says_so(tmp_path):
    for run in ("sample-carca", "sample-ease", finished(tmp_path / "gate", cold_dropout=0)):
        with pytest.raises(heed.HeedError, match="not trained to rank an item from its words"):
            heed.load_run(run).add_items(NEW, tmp_path / "grown")


def test_a_run_that_learned_from_everything_keeps_its_rules_and_its_figures(tmp_path):
    run = heed.load_run(finished(tmp_path / "run", "trio", replace(village(), split="none")))
    grown = run.steer(tmp_path / "steered", exclude=["i003"]).add_items(NEW, tmp_path / "grown")
    assert StoredRun(grown.path).model.data is not grown.data and "i003" not in set(grown.recommend_all()["item_id"])
    assert grown.evaluate().metrics["ndcg@10"] == run.evaluate().metrics["ndcg@10"]


def test_an_item_that_only_held_out_rows_name_gets_no_head_start_unless_new_items_are_what_is_judged():
    def lift(valid, split="given"):
        data = dataset(events_from([[0, 1, 2, 3]] * 20, [[valid]] * 20), 20, 8)
        return TrioConfig.scaled_to(replace(data, split=split))["new_lift"]

    assert lift(valid=4) == 0
    assert lift(valid=3) == round(np.log(1 / 21), 1)
    assert lift(valid=4, split="items") == round(np.log(21), 1)


def test_the_shops_new_product_goes_to_those_whose_interest_it_names(tmp_path, capsys):
    (tmp_path / "new.csv").write_text("商品编号,商品名称,商品描述\nN1,户外天幕,露营时搭在帐篷旁边遮阳。\n", "utf-8")
    with pytest.raises(SystemExit):
        cli.main(["add-items", "sample-shop", str(tmp_path / "new.csv"), "--out", str(tmp_path / "grown"), "--json"])
    [added] = json.loads(capsys.readouterr().out)
    grown = heed.load_run(tmp_path / "grown")
    camping = np.array(["露营" in text or "帐篷" in text for text in grown.data.texts])
    campers = grown.data.users[grown.data.today.matrix @ camping >= 2]
    reached = grown.recommend_all().query("item_id == 'N1'")["user_id"]
    assert added["reach"] == len(reached) > 30 and reached.isin(campers).mean() > 0.8 > 0.3 > len(campers) / 400

    with pytest.raises(SystemExit):
        cli.main(["similar", str(grown.path), "--item", "N1", "-k", "5", "--json"])
    similar = json.loads(capsys.readouterr().out)
    assert [list(one) for one in similar] == [["item_id", "rank", "score", "title", "words"]] * 5
    assert all({"露营", "帐篷"} & set(one["words"]) for one in similar)


@pytest.mark.parametrize("model", ["trio", "gate", "carca", "itemknn"])
def test_an_items_closest_are_those_that_it_raises_most(model):
    run = heed.load_run(f"sample-{model}")
    similar, what_if = run.similar("book-042", 3), WhatIf(add_items=["book-042"])
    effects = [
        run.explain(None, item, what_if=what_if).evidence.query("kind == 'history'")["effect"].item()
        for item in similar["item_id"]
    ]
    assert effects == pytest.approx(similar["score"].tolist(), abs=1e-4) == sorted(effects, reverse=True)
    own = run.data.texts[run.data.item_number("book-042")].lower()
    assert all(word[:4] in own for words in similar["words"] for word in words)


def test_similar_items_follow_the_rules_and_need_a_personal_model(trio, tmp_path):
    first, second = trio.similar("i003", 2)["item_id"]
    assert trio.steer(tmp_path / "steered", exclude=[first]).similar("i003", 1)["item_id"].tolist() == [second]
    with pytest.raises(heed.HeedError, match="finds none close"):
        heed.load_run("sample-popularity").similar("book-042")
