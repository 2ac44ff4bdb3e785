"""A page keeps its subject, and carries to another only what belongs there."""

import json
from urllib.parse import urlencode

import pytest

import recsys_core as heed
from pages.components import view
from tests.app.driving import by_menu, click, given, links, press, reloaded, rerun, said, score, tables, visit

USER, BOOK, NEW = "reader-003", "book-042", "(new user)"


@pytest.fixture(scope="module")
def gate():
    return heed.load_run("sample-gate")


def what_if(**fields):
    return json.dumps(fields)


def shades(app, key="words"):
    """Each word's opacity, as a share of the deepest."""
    found = [float(span["colour"][:-1].split(",")[-1]) for span in given(app, key)["spans"] if "term" in span]
    return [shade / max(found) for shade in found]


def test_muting_a_friend_moves_the_same_items_score_by_that_friends_effect():
    run, app = heed.load_run("sample-arse"), by_menu(visit("overview", run="sample-arse"), "friends")
    user = app.query_params["user"]
    receipt = run.explain(user, run.recommend(user, 1)["item_id"][0])
    friend = receipt.evidence.query("kind == 'friend'").nlargest(1, "effect").iloc[0]
    assert run.recommend(user, 1, what_if=heed.WhatIf(mute_friends=friend["id"]))["item_id"][0] != receipt.item_id
    click(app, "friends", friend["id"])
    assert score(app) == pytest.approx(receipt.score - friend["effect"], abs=1e-3)
    assert f"(was {receipt.score:.3f}" in said(app)


def test_a_new_user_who_takes_a_book_back_sees_the_same_items_new_score():
    run = heed.load_run("sample-carca")

    def top_of(books):
        return run.recommend(history=books)["item_id"][0]

    books = next(pair for first in run.data.item_ids if top_of(pair := [first, BOOK]) != top_of([first]))
    top = top_of(books)
    app = click(
        visit("recommendations", run="sample-carca", user=NEW, panel="whatif", whatif=what_if(add_items=books)),
        "history",
        BOOK,
    )
    assert score(app) == pytest.approx(run.explain(None, top, what_if=heed.WhatIf(add_items=books[:1])).score, abs=1e-3)


def test_a_new_user_has_no_list_until_they_have_a_history_and_no_rank_that_was():
    app = visit("recommendations", run="sample-ease", user=NEW)
    assert "list" not in app.session_state["mounted"] and "Score 0" not in said(app)
    app.selectbox(key="url-add_items").select(BOOK)
    rows = given(rerun(app), "list")["rows"]
    expected = heed.load_run("sample-ease").recommend(history=[BOOK])["score"]
    assert [row["tail"] for row in rows] == [f"{one:.2f}" for one in expected]
    assert "(was" not in said(app) and "Fell out" not in said(app)


def test_a_likely_user_gets_the_items_edits_but_not_another_users(gate):
    past = gate.explain(USER, BOOK).evidence.query("kind == 'history'")["id"].iloc[0]
    for edits in ({}, {"texts": [[BOOK, "A ghost on a ship"]]}):
        app = visit("words", run="sample-gate", user=USER, item=BOOK, whatif=what_if(remove_items=[past], **edits))
        other = given(app, "likely")["rows"][0]["id"]
        query = click(app, "likely", other).query_params
        assert (app.title[0].value, query["user"], query["item"]) == ("Recommendations", other, BOOK)
        assert json.loads(query.get("whatif", "{}")) == edits


def test_a_word_that_was_clicked_off_is_read_again_in_another_text():
    app = click(visit("words", run="sample-gate", mode="new", new="A ghost on a ship"), "words", "ghost")
    assert "removed" in str(given(app, "words"))
    app.text_area[0].set_value("The ghost of a king")
    assert "removed" not in str(given(rerun(app), "words")) and "'term': 'ghost'" in str(given(app, "words"))


def test_the_words_page_shows_the_effects_of_the_receipt_that_led_to_it(gate):
    opened = visit("recommendations", run="sample-gate", user=USER, item=BOOK, evidence="word")
    page, query = links(opened)["More on the Words page"]
    app, receipt = visit(page, **query), gate.explain(USER, BOOK)
    drawn = tables(app)[0].pivot(index="label", columns="measure", values="value")
    words = receipt.evidence.query("kind == 'word'").set_index("label").reindex(drawn.index).dropna(subset="effect")
    assert len(words) > 5 and score(app) == pytest.approx(receipt.score, abs=1e-3)
    for measure in ("attention", "effect"):
        assert list(drawn.loc[words.index, measure.capitalize()]) == pytest.approx(list(words[measure]), abs=1e-4)
    app.selectbox(key="url-user").select("(everyone)")
    assert "mean over the item's own" in said(rerun(app)) and "user" not in app.query_params
    assert app.query_params["item"] == BOOK


@pytest.mark.parametrize("shade", ["attention", "effect"])
def test_the_text_is_shaded_by_what_was_chosen(gate, shade):
    item = gate.recommend(USER, 1)["item_id"][0]
    app = visit("words", run="sample-gate", user=USER, item=item, shade=shade)
    tokens = gate.words(item, user=USER).dropna(subset="effect")
    assert shades(app) == pytest.approx(list(tokens[shade].abs() / tokens[shade].abs().max()), abs=2e-3)


def test_a_typed_item_can_be_read_for_one_user():
    app = visit("words", run="sample-gate", mode="new", new="A ghost on a ship, and a king", user=USER)
    before, effect = score(app), tables(app)[0].query("measure == 'Effect'").iloc[0]
    assert score(click(app, "words", effect["label"])) == pytest.approx(before - effect["value"], abs=1.5e-3)


@pytest.mark.parametrize(("run", "user"), [("gate", {}), ("gate", {"user": USER}), ("trio", {})])
def test_muting_a_neighbour_moves_the_score_on_its_page_by_its_effect(run, user):
    app = visit("neighbours", run=f"sample-{run}", item=BOOK, **user)
    graph, bars = tables(app)
    effect = bars.query("measure == 'Effect'").iloc[0]
    muted = next(row["id"] for row in given(app, "pieces-neighbor")["rows"] if row["title"] == effect["label"])
    before = score(app)
    assert score(click(app, "pieces-neighbor", muted)) == pytest.approx(before - effect["value"], abs=1.5e-3)
    assert list(graph.query("role == 'centre'")["name"]) == ["Alice Adams"] and f"(was {before:.3f})" in said(app)
    assert graph.query("role == 'edge'")["value"].sum() == pytest.approx(1)


def test_a_cell_or_a_label_of_cross_attention_leads_to_a_receipt():
    run, app = heed.load_run("sample-carca"), visit("cross-attention", run="sample-carca", user=USER)
    cells, labels = tables(app)[0], dict(given(app, "clicks-cross-attention")["labels"])
    top = run.recommend(USER)
    newest = run.explain(USER, top["item_id"][0]).evidence.query("kind == 'history'")["id"].iloc[-1]
    assert list(cells["pick"].unique()) == [labels[row] for row in cells["row"].unique()] == list(top["item_id"])
    assert labels[cells["column"][0]] == newest
    click(app, "clicks-cross-attention", top["item_id"][3])
    assert f"Score {top['score'][3]:.3f}, rank 4." in said(app)


@pytest.mark.parametrize(("measure", "moved"), [("attention", [True, True]), ("effect", [False, True])])
def test_the_head_tabs_stand_only_over_what_they_change(measure, moved):
    first, second = (visit("cross-attention", run="sample-carca", measure=measure, head=head) for head in "12")
    assert [not a.equals(b) for a, b in zip(tables(first), tables(second), strict=True)] == moved
    order = [getattr(one, "key", None) or one.type for one in first.main]
    assert (order.index("url-head") < order.index("vega_lite_chart")) == moved[0]


def test_another_run_takes_what_it_can_of_a_what_if_and_the_rest_waits():
    typed = what_if(add_items=[BOOK], date="2026-03-01")
    app = visit("recommendations", run="sample-carca", user=NEW, whatif=typed)
    before = score(app)
    app.sidebar.selectbox[0].select("sample-ease")
    expected = heed.load_run("sample-ease").recommend(history=[BOOK])["item_id"]
    assert [row["id"] for row in given(rerun(app), "list")["rows"]] == list(expected)
    assert "The rest is left out here. This EASE run does not read dates." in said(app)
    app.sidebar.selectbox[0].select("sample-carca")
    assert score(rerun(app)) == before


def test_the_menu_keeps_the_subject_even_on_the_page_that_is_open():
    app = visit("recommendations", run="sample-ease", user="reader-017", item=BOOK)
    assert by_menu(app, "recommendations").query_params == {"run": "sample-ease", "user": "reader-017", "item": BOOK}


def test_a_click_that_comes_with_the_address_from_before_the_last_loses_neither():
    app = visit("recommendations", run="sample-ease", user=USER, item=BOOK, panel="whatif")
    stale, (first, second, *_) = dict(app.query_params), (row["id"] for row in given(app, "history")["rows"])
    click(app, "history", first).query_params = stale
    assert json.loads(click(app, "history", second).query_params["whatif"]) == {"remove_items": [first, second]}


def test_curves_draws_the_sidebars_run_beside_a_chosen_list_and_can_be_emptied():
    app = visit("curves", run="sample-ease", runs="sample-ease/sample-itemknn")
    app.sidebar.selectbox[0].select("sample-trending")
    assert "Trending (sample)" in set(tables(rerun(app))[0]["series"])
    app.multiselect[0].set_value([])
    assert rerun(app).multiselect[0].value == [] and not tables(app) and reloaded(app).multiselect[0].value == []


def test_a_very_long_text_survives_a_reload_in_a_short_address_with_a_warning(monkeypatch):
    app, text = visit("words", run="sample-gate", item=BOOK), "a ghost on the ship " * 4000
    app.text_area[0].set_value(text)
    assert "too long for an address" in said(rerun(app)) and len(urlencode(app.query_params)) < 200
    assert all(len(urlencode(query)) < 200 for _, query in links(app).values())
    assert reloaded(app).text_area[0].value == text
    monkeypatch.setattr(view, "_KEPT", {})
    assert "kept only until the app restarted" in said(reloaded(app))


def test_an_applied_counterfactual_says_what_it_did():
    app = visit("recommendations", run="sample-ease", user=USER)
    app.session_state["counterfactual"] = True
    rerun(app).session_state["counterfactual"] = True
    assert "fell from rank 1 to" in said(press(app, "Apply as a what-if")) and "to begin with" not in said(app)
