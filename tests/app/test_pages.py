"""Every page, without a browser."""

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from pages.components import navigation, pickers, receipt
from recsys_core.api import explaining
from recsys_core.explain.whatif import to_json
from recsys_core.models.registry import MODELS
from recsys_core.store.library import own_runs
from recsys_core.views.attention import ego_graph
from recsys_core.views.bars import columns_chart
from recsys_core.views.evidence import strongest
from recsys_core.views.heatmaps import heatmap
from recsys_core.views.saving import picture
from tests.app.driving import charts, errors, rerun, said, visit
from tests.synthetic import FRIENDLESS, HEAVY, TEST_ONLY, UNLINKED, UNTOUCHED, WORDLESS, dataset, events_from, village

APPLIES = {"words": "gate", "neighbours": "gate", "friends": "arse", "cross-attention": "carca"}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A home with a run of each neural model on data full of gaps, and with no baselines."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEED_HOME", str(tmp_path_factory.mktemp("awkward")))
        for model in set(APPLIES.values()):
            settings = {"epochs": 2, "width": 8} | ({"neighbors": "links"} if model == "gate" else {})
            heed.train(model, village(), own_runs() / model, settings=settings, progress=False)
        yield


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("panel", ["why", "whatif", "versus", "beside"])
def test_recommendations_show_the_top_item_of_any_model(model, panel):
    app = visit("recommendations", run=f"sample-{model}", user="reader-017", panel=panel)
    top = heed.load_run(f"sample-{model}").recommend("reader-017", 1).iloc[0]
    assert top["title"] in said(app) and not errors(app)


@pytest.mark.parametrize(
    ("page", "query", "drawn"),
    [
        ("words", {}, 1),
        ("words", {"shade": "effect"}, 1),
        ("words", {"mode": "new", "new": "A ghost on a ship", "off": "ship"}, 1),
        ("neighbours", {}, 2),
        ("friends", {}, 4),
        ("cross-attention", {}, 2),
        ("cross-attention", {"measure": "effect", "head": "2", "block": "2", "whatif": '{"date":"2031-10-31"}'}, 2),
        ("audit", {}, 3),
        ("audit", {"probe": "history"}, 2),
        ("curves", {}, 7),
        ("curves", {"on": "test", "protocol": "sampled", "metric": "coverage", "runs": "sample-gate"}, 7),
    ],
)
def test_a_page_draws_its_charts(page, query, drawn):
    app = visit(page, run=f"sample-{APPLIES.get(page, 'gate')}", **query)
    assert (charts(app), errors(app)) == (drawn, [])


@pytest.mark.parametrize(("page", "drawn"), [("words", 1), ("neighbours", 2), ("friends", 2), ("cross-attention", 1)])
def test_one_run_of_trio_has_something_for_every_page_of_attention(page, drawn):
    app = visit(page, run="sample-trio", user="reader-003")
    assert (charts(app), errors(app)) == (drawn, []) and "Not audited" not in said(app)


def test_friends_opens_on_the_listed_item_that_attends_most_to_friends():
    run = heed.load_run("sample-trio")
    friends = run.effects(run.recommend("reader-003")).query("kind == 'friend'")
    most = friends.groupby("item_id")["attention"].sum().idxmax()
    assert visit("friends", run="sample-trio", user="reader-003").selectbox(key="url-item").value == most


@pytest.mark.parametrize("page", APPLIES)
def test_a_page_that_does_not_apply_says_why_and_offers_a_run(page):
    app = visit(page, run="sample-ease")
    assert "has no such attention" in said(app) and not charts(app)
    app.button[0].click()
    assert charts(rerun(app)) and app.sidebar.selectbox[0].value == "sample-trio"


@pytest.mark.parametrize(
    ("query", "notice"),
    [
        ({"run": "../../etc"}, "cannot be shown"),
        ({"user": "nobody"}, "no user “nobody”"),
        ({"item": "nothing"}, "no item “nothing”"),
        ({"whatif": "{cut"}, "cannot be read"),
        ({"whatif": '{"mute_friends":["reader-001"]}'}, "no friends to remove"),
        ({"k": "many", "panel": "none"}, "Score"),
    ],
)
def test_a_bad_link_gets_a_notice_and_a_working_page(query, notice):
    app = visit("recommendations", **{"run": "sample-gate", **query})
    assert notice in said(app) and "have the largest effects" in said(app)


def test_a_link_restores_a_what_if_and_reset_undoes_it():
    run = heed.load_run("sample-carca")
    item = run.recommend("reader-003", 1)["item_id"].iloc[0]
    what_if = run.counterfactual("reader-003", item).what_if
    before, after = run.explain("reader-003", item), run.explain("reader-003", item, what_if=what_if)
    link = to_json(what_if)
    app = visit("recommendations", run="sample-carca", user="reader-003", item=item, whatif=link)
    assert f"Score {after.score:.3f}, rank {after.rank} (was {before.score:.3f}, rank 1)" in said(app)
    assert "Fell out of the list" in said(app)
    next(button for button in app.button if button.label == "Reset").click()
    assert f"Score {before.score:.3f}, rank 1." in said(rerun(app))


@pytest.mark.parametrize("model", MODELS)
def test_a_new_user_starts_with_an_empty_history(model):
    app = visit("recommendations", run=f"sample-{model}", user="(new user)")
    assert "No history yet" in said(app)
    app.selectbox(key="url-add_items").select("book-042")
    assert "What if:" in said(rerun(app)) and not errors(app)


def test_the_papers_settings_reach_the_command():
    app = visit("train", model="carca", start="paper")
    assert "--set width=90" in app.code[0].value and "--set residual=multiply" in app.code[0].value


@pytest.mark.usefixtures("awkward")
@pytest.mark.parametrize(
    ("page", "query", "expected"),
    [
        ("words", {"item": f"i{WORDLESS:03}"}, "no words here"),
        ("words", {"item": f"i{UNTOUCHED:03}"}, "nobody has taken it"),
        ("words", {"mode": "new", "new": "zzz"}, "no words here"),
        ("words", {"mode": "word", "word": "SEA"}, "attend to it most"),
        ("neighbours", {"item": f"i{UNLINKED:03}"}, "no neighbours"),
        ("friends", {"user": f"u{FRIENDLESS:03}"}, "listens to nobody"),
        ("cross-attention", {"user": f"u{TEST_ONLY:03}", "judged": "1"}, "no history to attend to"),
        ("audit", {}, "Not audited yet"),
        ("curves", {}, "Simple models"),
    ],
)
def test_a_page_says_when_there_is_nothing_to_show(page, query, expected):
    app = visit(page, run=APPLIES.get(page, "gate"), **query)
    assert expected in said(app) and not errors(app)


def test_equal_and_numeric_labels_keep_their_own_cells_and_markup_stays_text():
    labels = ["7", "7", "<b>x</b>"]
    cells = heatmap(np.eye(3), labels, labels).data
    assert (cells.pivot(index="row", columns="column", values="value").to_numpy() == np.eye(3)).all()
    assert list(cells["column"].str.rstrip("\u200b")) == list(cells["column_name"]) == labels * 3
    ring = ego_graph("a", pd.DataFrame({"id": labels, "label": labels, "attention": 1 / 3}))
    assert "&lt;b&gt;x" in picture(ring).decode() and "<b>" not in picture(ring).decode()
    rows = columns_chart(pd.DataFrame({"label": labels, "effect": [1.0, 2, 3]}), {}, {"effect": "Effect"}).data["row"]
    assert rows.is_unique and [row.rstrip("\u200b") for row in rows] == labels


def test_long_evidence_shows_the_strongest_and_sums_the_rest():
    pieces = pd.DataFrame({"label": map(str, range(2000)), "attention": 1 / 2000, "effect": 0.001})
    pieces.loc[[5, 1500], "effect"], pieces.loc[700, "attention"] = [-3, 2], 0.5
    shown = strongest(pieces, ["effect", "attention"], 4)
    assert {"5", "1500", "700"} <= set(shown["label"]) and shown["label"].iloc[-1] == "1,996 others, summed"
    assert shown["effect"].sum() == pytest.approx(pieces["effect"].sum())


@pytest.mark.parametrize(
    ("model", "page", "cut"),
    [
        ("gate", "words", "The first 12,000 of"),
        ("arse", "friends", "The 16 most attended of 2,000 are drawn"),
        ("carca", "cross-attention", "The newest 30 of 50 are drawn"),
        ("itemknn", "recommendations", "The newest 200 of 2,000 are listed"),
    ],
)
def test_a_huge_text_circle_or_history_is_cut_and_the_cut_is_stated(model, page, cut, tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    past = range(5 if model in ("gate", "arse") else 2000)
    events = events_from([past, *([user % 7] for user in range(2000))], [[], [2001]], [[], [2000]])
    texts = [" ".join(f"word{number % 900}" for number in range(5000))] * 2 + [""] * 2000
    data = dataset(events, 2001, 2002, items={"text": texts}, social=[(0, friend) for friend in range(2001)])
    settings = {"epochs": 1, "width": 8} if not MODELS[model].baseline else {}
    heed.train(model, data, own_runs() / "huge", settings=settings, progress=False)
    app = visit(page, run="huge", user="u000", item="i000", panel="whatif")
    assert cut in said(app) and not errors(app)


def test_among_many_items_a_search_shows_its_best_match_at_once(monkeypatch):
    monkeypatch.setattr(pickers, "_MOST_LISTED", 10)
    app = visit("words", run="sample-gate")
    app.text_input(key="search-item").set_value("OZ ozma")
    assert rerun(app).selectbox(key="url-item").options == ["Ozma of Oz"]


@pytest.mark.parametrize("page", ["recommendations", "friends"])
def test_a_page_whose_effects_are_slow_is_drawn_first_and_again_as_they_come(awkward, monkeypatch, page):
    drawn, line = [], receipt.line
    for module in (explaining, navigation):
        monkeypatch.setattr(module, "PATIENCE", 0)
    monkeypatch.setattr(receipt, "line", lambda text, lead: (drawn.append((text, lead)), line(text, lead)))
    run = heed.load_run("arse")
    user, item = run.data.users[HEAVY], run.data.items.index[UNTOUCHED]
    what_if = heed.WhatIf(
        add_items=run.data.items.index[WORDLESS if page == "friends" else UNLINKED]
    )  # seen by no other
    app = visit(page, run="arse", user=user, item=item, whatif=to_json(what_if), k="1")
    reasons, scores = zip(*drawn, strict=True)
    assert "to go" in reasons[0] and reasons[-1] == run.explain(user, item, what_if=what_if).reason
    assert len(set(scores)) == 1 and "to go" not in said(app)
