"""What a page opens on, and how it names what it shows."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import streamlit as st

import recsys_core as heed
from recsys_core.models.registry import MODELS
from recsys_core.store.activity import mark
from recsys_core.store.library import own_runs
from recsys_core.store.record import update_record
from recsys_core.store.runs import SNAPSHOTS, StoredRun
from recsys_core.training.fitting import fit_run
from tests.app.driving import cells, charts, click, control, given, links, rerun, rerun_late, said, tables, visit
from tests.fixtures.tiny import finished, queued
from tests.synthetic import N_ITEMS, dataset, events_from, village

USER, BOOK = "reader-003", "book-042"


@pytest.fixture
def offered(monkeypatch):
    """The files that the pages offer, by name."""
    files = {}
    monkeypatch.setattr(st, "download_button", lambda _, make, name, *more, **look: files.update({name: make}))
    return files


def test_the_overview_has_one_picture_of_each_model_and_each_leads_to_its_page():
    app = visit("overview", run="sample-ease")
    tries = {query["run"]: page for label, (page, query) in links(app).items() if label.startswith("Try")}
    pages = {"trio": "recommendations", "gate": "words", "arse": "friends", "carca": "cross-attention"}
    assert tries == {f"sample-{model}": page for model, page in pages.items()}
    assert charts(app) == 2 and cells(app) and any("term" in span for span in given(app, "words")["spans"])


@pytest.mark.parametrize("model", ["trio", "arse"])
def test_a_receipt_opens_on_its_five_largest_effects_and_its_reason_names_the_one_that_raises_it_most(model):
    app = visit("recommendations", run=f"sample-{model}")
    receipt = heed.load_run(f"sample-{model}").explain(app.query_params["user"], app.query_params["item"])
    largest = receipt.evidence.sort_values("effect", key=abs, ascending=False).head(5)
    assert [row[-1] for row in cells(app)] == [f"{effect:+.3f}" for effect in largest["effect"]] and not charts(app)
    assert largest.nlargest(1, "effect")["label"].item() in receipt.reason.partition(" and ")[0]


def test_why_not_another_tells_apart_an_item_that_counts_in_three_ways():
    run = heed.load_run("sample-gate")
    first, second = run.recommend(USER, 2)["item_id"]
    labels = tables(visit("recommendations", run="sample-gate", user=USER, panel="versus"))[1]["row"].unique()
    assert run.contrast(USER, first, second).evidence["label"].duplicated().any()
    assert len({label.rstrip("\u200b") for label in labels}) == len(labels)
    assert all(re.search("past item|word of th|neighbour of th|summed", label) for label in labels)


def test_the_catalogues_words_keep_to_their_side_and_leave_out_years_but_no_value(started):
    data, shelves = village(), ["rare", *["usual"] * (N_ITEMS - 1)]
    items = data.items.assign(text=data.items["text"] + " 1999", shelf=shelves)
    finished(own_runs() / "mine", data=replace(data, items=items), skip_stop_words=False)
    effects = heed.load_run("mine").words_overall().set_index("word")["effect"]
    for side, wanted in (("helps", effects > 0), ("hurts", effects < 0)):
        app = visit("words", run="mine", mode="all", side=side)
        listed = [row["id"] for row in given(app, "catalogue")["rows"]]
        assert listed and set(listed) <= set(effects[wanted].index) - {"1999"}
        assert f"The effect of “{listed[0]}” on each item" in said(app)
    assert "1999" in effects and "rare" in visit("words", run="mine", mode="all", by="shelf").main.selectbox[1].options


def test_compare_names_two_adopted_systems_and_their_report_offers_no_receipts(started):
    ease = heed.load_run("sample-ease", as_judged=True)
    old, new = (heed.adopt(ease.recommend_all(k), ease.data, name=f"Top {k}") for k in (10, 12))
    [[setting, before, after]] = cells(visit("compare", run=new.path.name, other=old.path.name))
    assert setting == "model" and before.endswith("Top 10") and after.endswith("Top 12")
    new.report()
    assert {row["tail"] for row in given(visit("report", run=new.path.name), "exposure-0")["rows"]} == {"List →"}


def test_compare_says_that_two_months_differ_in_their_data(started):
    for key, later in (("march", [[2], [3]]), ("april", [[2, 3], [3]])):
        data = dataset(events_from([[0], [1]], [[1], [2]], later), 2, 4)
        heed.train("popularity", data, own_runs() / key, progress=False)
    [[setting, before, after]] = cells(visit("compare", run="april", other="march"))
    assert setting == "data" and before.startswith("6 events") and after.startswith("7 events")


def test_a_saved_chart_names_its_run_its_user_and_its_item(offered):
    visit("neighbours", run="sample-gate", user=USER, item=BOOK)
    picture = offered["neighbour-graph-GATE-sample-Alice-Adams-reader-003.svg"]().decode()
    assert "Run: GATE (sample) · Item: Alice Adams · User: reader-003" in picture


def test_a_saved_reports_word_opens_a_receipt_that_names_it():
    run = heed.load_run("sample-gate")
    page = run.report_html()
    for word in run.report().drivers.pieces.query("kind == 'word'")["label"]:
        [target] = re.findall(rf'popovertarget="([^"]*)"><bdi>{word}</bdi>', page)
        assert f">{word}</td>" in page.partition(f'id="{target}"')[2].partition("</aside>")[0]


def test_a_runs_files_keep_the_accents_of_its_name(started, offered):
    update_record(finished(own_runs() / "mine", "popularity"), name="Crème brûlée")
    visit("runs", chosen="mine")
    assert list(offered) == ["Crème brûlée.zip"]


def test_one_user_is_one_user_and_a_change_of_nothing_has_no_size(started):
    data = dataset(events_from([[0, 1]], [[2]], [[3]]), 1, 5)
    for key in ("first", "again"):
        heed.train("popularity", data, own_runs() / key, progress=False)
    update_record(own_runs() / "again", started_from="first")
    shown = " ".join(said(visit(page, run="again", job="again")) for page in ("train", "compare", "curves", "steer"))
    assert "1 user" in shown and not re.search(r"\b1 (users|items)|less than 0\.0000", shown)


def test_eases_penalties_are_not_called_epochs_and_trending_is_no_mystery(started):
    mark(folder := queued(own_runs() / "mine", "ease"), "train")
    shown = []
    fit_run(folder, watch=lambda *_: shown or shown.append(visit("train", job="mine").get("progress")[0].proto.text))
    assert "1 solution done" in shown[0] and "epoch" not in StoredRun(folder).record.message
    assert "cannot see why" not in said(visit("report", run="sample-trending"))


@pytest.mark.parametrize(
    ("model", "papers"), [("trio", ""), ("gate", "rho d_a"), ("arse", "slices"), ("carca", "blocks heads")]
)
def test_train_shows_eight_settings_with_the_papers_own_and_the_rest_on_request(model, papers):
    def shown(app):
        every = (*app.slider, *app.select_slider, *app.toggle, *app.button_group, *app.text_input, *app.selectbox)
        return {name for one in every for name in re.findall("`(.*)`", one.label)}

    app = visit("train", model=model, start="defaults")
    assert len(first := shown(app)) == 8 and first >= set(papers.split())
    app.toggle(key="url-more").set_value(True)
    assert shown(rerun(app)) == set(MODELS[model].config_type.model_fields)
    control(app, "patience").set_value(1)
    rerun(app).toggle(key="url-more").set_value(False)
    assert shown(rerun(app)) == {*first, "patience"}


def test_the_slider_over_the_epochs_shows_each_snapshot_beside_the_curves(started):
    run = StoredRun(finished(own_runs() / "mine", "trio", epochs=3))
    snapshots = run.snapshots
    app = visit("learning", run="mine")
    for epoch in (0, 3):
        app.select_slider[0].set_value(epoch)
        curves = tables(rerun(app))[0]
        assert set(curves.query("marked")["epoch"]) == {epoch} and set(curves["series"]) == {"NDCG@10", "Recall@10"}
        past, words = (snapshots.kinds[kind] for kind in ("history", "word"))
        leading = np.argsort(past.weights[run.record.best_epoch])[::-1][:4]
        assert [weight for _, weight in cells(app)[:4]] == [f"{past.weights[epoch][at]:.1%}" for at in leading]
        tips = {span["tip"] for span in given(app, "learning-word-mine")["spans"] if "tip" in span}
        assert tips == {f"attention {weight:.1%}" for weight in words.along(snapshots.tokens)[epoch]}


def test_during_a_training_the_slider_follows_the_latest_epoch_though_the_browser_lags(started):
    mark(folder := queued(own_runs() / "mine", epochs=11, patience=11), "train")
    apps = []

    def watch(row, _):
        if row["epoch"] == 9:
            apps.append(visit("train", job="mine"))
        elif row["epoch"] == 11:
            assert "at epoch 11." in said(rerun_late(apps.pop(), lambda: None))

    fit_run(folder, watch=watch)
    assert not apps


def test_a_run_with_no_snapshots_has_its_curves_and_says_so(started):
    (shutil.copytree(heed.load_run("sample-gate").path, own_runs() / "old") / SNAPSHOTS).unlink(missing_ok=True)
    app = visit("learning", run="old")
    assert charts(app) == 2 and "no snapshots" in said(app) and not app.select_slider


def test_on_the_map_a_point_opens_its_words_and_a_box_what_its_items_share():
    run, app = heed.load_run("sample-trio"), visit("map", run="sample-trio")
    words = [span["text"] for span in given(click(app, "map", f"item:{BOOK}"), "words")["spans"]]
    assert "".join(words) == run.data.texts[run.data.item_number(BOOK)]
    points = pd.concat(pd.DataFrame({key: one[key] for key in ("x", "y", "customdata")}) for one in run.plot.map().data)
    inside = points.query("x < 50.005 and y < 50.005")["customdata"]
    [trait, here, _], *_ = (row for row in cells(click(app, "map", "area:0,50.005,0,50.005")) if "genres" in row[0])
    having = run.data.items.loc[inside, "genres"].map(lambda genres: trait.removeprefix("genres: ") in genres)
    assert f"{len(inside)} items" in said(app) and here == f"{having.mean():.0%}"
    assert "0 items" in said(click(app, "map", "area:200,300,0,1"))
    assert "these share" not in said(click(app, "map", "area:nowhere"))


def test_a_run_with_no_codes_has_no_map_and_offers_one_that_has():
    app = visit("map", run="sample-ease")
    assert "no codes" in said(app)
    app.button[0].click()
    assert given(rerun(app), "map")["points"]
