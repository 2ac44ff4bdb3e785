"""A control keeps its value while its options change, and a page keeps what a visitor made there."""

import json

import pytest
import streamlit as st

import recsys_core as heed
from recsys_core.store.activity import mark, stop_file
from recsys_core.store.library import own_runs
from recsys_core.store.runs import StoredRun
from recsys_core.training.fitting import fit_run
from tests.app.driving import by_menu, click, control, errors, given, press, reloaded, rerun, rerun_late, said, visit
from tests.fixtures.tiny import queued

pytestmark = pytest.mark.usefixtures("started")
BOOK, OTHER = "book-042", "book-007"


def keep(app, text):
    """With no Ctrl+Enter first, so the text and the click arrive together."""
    app.text_area[0].set_value(text)
    return press(app, "Keep this draft")


def drafts(app):
    return [row["detail"] for row in given(app, "drafts")["rows"]]


def test_the_sidebar_keeps_a_run_whose_label_has_changed_since_the_browser_drew_it(started):
    folder = queued(own_runs() / "long", epochs=5)
    fit_run(folder, watch=lambda row, _: row["epoch"] == 2 and stop_file(folder).touch())
    app = visit("train", run="long", job="long")
    assert "Stopped on request." in said(app) and "Stopped. " not in said(app)
    assert "long (stopped at epoch 2 of 5)" in app.sidebar.selectbox[0].options
    control(app, "rho").set_value(50.0)
    assert (
        rerun_late(app, lambda: fit_run(folder)).sidebar.selectbox[0].value == "long"
        and control(app, "rho").value == 50
    )


def test_the_model_that_was_chosen_is_trained_though_a_poll_came_with_the_old_address(started):
    app = visit("train", run="sample-gate", data="sample")
    address = dict(app.query_params)
    app.selectbox(key="url-model").select("ease")
    for _ in range(2):
        rerun(app).query_params = dict(address)
    press(app, "Start training")
    assert StoredRun(started[0]).record.model == "ease"


def test_the_sliders_follow_the_run_in_the_sidebar_and_outlast_a_visit_to_another_page():
    app = visit("train", run="sample-gate")
    control(app, "rho").set_value(50.0)
    assert control(by_menu(by_menu(rerun(app), "runs"), "train"), "rho").value == 50
    app.sidebar.selectbox[0].select("sample-carca")
    assert rerun(app).selectbox(key="url-model").value == "carca"
    assert control(app, "heads").value == heed.load_run("sample-carca").settings["heads"]


def test_drafts_are_kept_as_typed_for_each_item_across_pages_and_a_reload():
    app = keep(keep(visit("words", run="sample-gate", item=BOOK), "A ghost"), "A king")
    app.selectbox(key="url-item").select(OTHER)
    by_menu(by_menu(keep(rerun(app), "A ship"), "neighbours"), "words")
    assert drafts(app)[1:] == ["A ship"]
    app.selectbox(key="url-item").select(BOOK)
    assert drafts(reloaded(rerun(app)))[1:] == ["A ghost", "A king"]


def test_a_pasted_item_outlasts_a_visit_to_another_page_but_not_to_other_data():
    app = by_menu(by_menu(visit("words", run="sample-gate", mode="new", new="A ghost"), "neighbours"), "words")
    assert app.query_params["new"] == "A ghost"
    fit_run(queued(own_runs() / "elsewhere"))
    by_menu(app, "neighbours").sidebar.selectbox[0].select("elsewhere")
    assert "new" not in by_menu(rerun(app), "words").query_params


@pytest.mark.parametrize("way", ["retyped", "its own"])
def test_a_word_that_was_clicked_off_comes_back_with_another_text(way):
    app = visit("words", run="sample-gate", item=BOOK, whatif=json.dumps({"texts": [[BOOK, "A ghost on a ship"]]}))
    assert "removed" in str(given(click(app, "words", "ghost"), "words"))
    if way == "retyped":
        app.text_area[0].set_value("The ghost of a king")
        assert "removed" not in str(given(rerun(app), "words"))
    else:
        assert "whatif" not in click(app, "drafts", given(app, "drafts")["rows"][0]["id"]).query_params


def test_requirements_outlast_a_receipt_and_a_mistyped_one_spares_the_others():
    app = visit("report", run="sample-ease", require="gini<1, nonsense, gini<0")
    assert len(errors(app)) == 1 and "It fails 1 of 2 requirements" in said(app)
    assert click(app, "exposure-0", "0").title[0].value == "Recommendations"
    assert "It fails 1 of 2 requirements" in said(by_menu(app, "report"))


def test_a_job_that_ends_says_so_though_the_address_does_not_name_it():
    mark(folder := queued(own_runs() / "aside", "popularity"), "train")
    app = visit("train", run="sample-ease")
    fit_run(folder)
    [row] = given(rerun(app), "ended")["rows"]
    assert (row["title"], row["badge"]) == ("aside", "finished")


def test_a_session_and_its_uploads_outlast_an_hours_disconnection():
    assert st.get_option("server.disconnectedSessionTTL") > 3600


def test_a_word_of_the_catalogue_opens_with_the_effect_that_was_shown():
    app = visit("words", run="sample-gate", mode="all", user="reader-003")
    word, row = given(app, "catalogue")["rows"][0]["id"], given(app, "behind")["rows"][0]
    tips = [
        span["tip"] for span in given(click(app, "behind", row["id"]), "words")["spans"] if span.get("term") == word
    ]
    assert tips[0].endswith(f"effect {row['tail']}")
