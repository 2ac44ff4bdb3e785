"""A page claims only what was measured, and shows each attention with its own verdict."""

import re
import shlex
import shutil

import numpy as np
import pytest
import streamlit as st

import recsys_core as heed
from recsys_core.cli import main
from recsys_core.store.activity import stop_file
from recsys_core.store.library import own_runs
from recsys_core.store.record import update_record
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import own_sweeps
from recsys_core.training.fitting import fit_run
from recsys_core.training.sweeps.running import run_sweep
from recsys_core.views.commands import run_command
from tests.app.driving import charts, click, errors, given, links, press, rerun, said, tables, visit
from tests.fixtures.tiny import finished, planned, queued, scores
from tests.store.test_formats import WITH_DATASET_2
from tests.synthetic import village

USER = "reader-003"


def verdicts(run, kind):
    return [one for one in heed.load_run(run).audit().kinds.values() if one.kind == kind]


@pytest.mark.parametrize(
    ("page", "run", "kind", "query"),
    [
        ("words", "sample-trio", "word", {}),
        ("friends", "sample-trio", "friend", {}),
        ("words", "sample-gate", "word", {}),
        ("neighbours", "sample-gate", "neighbor", {}),
        ("friends", "sample-arse", "friend", {}),
        ("recommendations", "sample-gate", "neighbor", {"evidence": "neighbor"}),
        ("recommendations", "sample-arse", "friend", {"evidence": "friend"}),
        ("compare", "sample-gate", "word", {"other": "copy"}),
        ("recommendations", "sample-arse", "friend", {"other": "copy", "panel": "beside"}),
    ],
)
def test_each_attention_stands_beside_its_effect_with_its_verdict(started, page, run, kind, query):
    shutil.copytree(heed.load_run(run).path, own_runs() / "copy")
    app, found = visit(page, run=run, user=USER, **query), verdicts(run, kind)
    drawn = {name.split()[0] for table in tables(app) if "measure" in table for name in table["measure"]}
    assert {"Attention", "Effect"} <= drawn and found
    for one in found:
        about = f"the “{one.part}” part" if one.part else "attention"
        assert f"{about}: {one.verdict}" in said(app)


def test_the_audit_draws_curves_for_an_attention_that_was_tested_and_none_for_an_exact_one():
    app, [found] = visit("audit", run="sample-trio", probe="word"), verdicts("sample-trio", "word")
    curves = tables(app)[0].groupby("series")["score"].agg(list)
    assert curves["attention"] == found.curves["attention"].score and str(found.uniform) in said(app)
    app = visit("audit", run="sample-trio", probe="history")
    assert not charts(app) and "Past items: exact." in said(app) and "Training helped" in said(app)


def test_a_receipt_shows_what_trios_attention_is_made_of():
    app = visit("recommendations", run="sample-trio", user=USER, item="book-042", evidence="history")
    app.session_state["logits"] = True
    drawn = tables(rerun(app))[-1].pivot(index="place", columns="measure", values="value")
    logits = drawn[["Likeness", "Counted", "Recency"]].sum(axis=1)
    np.testing.assert_allclose(np.exp(logits - logits[0]), drawn["Attention"] / drawn["Attention"][0], rtol=1e-3)


@pytest.mark.parametrize("name", ["gate", "arse"])
def test_a_run_with_counts_is_named_so_and_its_pages_say_that_training_added_nothing(started, name):
    shutil.copytree(WITH_DATASET_2 / name, own_runs() / "old")
    shutil.copytree(WITH_DATASET_2 / "sweep", own_sweeps() / "old")
    pages = ("overview", "recommendations", "report", "audit", "curves", "train", "runs")
    for page in (*pages, "neighbours" if name == "gate" else "friends"):
        app = visit(page, run="old", user="u000", sweep="old")
        assert f"{name.upper()} + counts" in said(app) and "ersonal att" not in said(app) and not errors(app), page
        assert ("added nothing" in said(app)) >= (page in ("report", "curves")), page
    assert "Run the audit" in [button.label for button in visit("audit", run="old").button]
    press(visit("train", run="old"), "Start training")
    assert StoredRun(started[0]).label == name and StoredRun(started[0]).config.width == 6


def test_a_saved_receipt_has_every_verdict_the_what_if_in_words_and_the_removed_word():
    arse, gate = heed.load_run("sample-arse"), heed.load_run("sample-gate")
    friend = arse.explain(USER, "book-042").evidence["id"][0]
    page = arse.explain_html(USER, "book-042", what_if=heed.WhatIf(mute_friends=friend)).partition("<details>")[0]
    shown = re.findall(r"Audit of this attention \(.*?\): ([a-z ]+)\.", page)
    assert shown == [one.verdict for one in verdicts("sample-arse", "friend")]
    assert f"friend {friend} muted" in page and "mute_friends" not in page
    item = gate.recommend(USER, 1)["item_id"][0]
    word = gate.words(item).dropna()["word"].iloc[-1]
    page = gate.explain_html(USER, item, what_if=heed.WhatIf(remove_words=[(item, word)]))
    assert f"<del>{word}</del>" in page and "Shaded by attention" in page


def test_words_frames_the_leading_words_that_another_seed_shares(started):
    def framed():
        spans = given(visit("words", run="mine", item="i000"), "words")["spans"]
        return {span["term"] for span in spans if "framed" in span.get("state", "")}

    finished(own_runs() / "mine", max_words=20)
    assert not framed()
    mine = heed.load_run("mine")
    heed.train("gate", mine.data, own_runs() / "twin", settings=mine.settings, seed=1, progress=False)
    tables = (heed.load_run(name).attention("word", item="i000").iloc[0] for name in ("mine", "twin"))
    ours, theirs = (set(table.nlargest(5).index) for table in tables)
    assert framed() == ours & theirs != ours


def test_words_lists_similar_items_and_leads_to_them():
    app, similar = visit("words", run="sample-shop", item="P001"), heed.load_run("sample-shop").similar("P001", 8)
    assert [row["id"] for row in given(app, "similar")["rows"]] == list(similar["item_id"])
    assert click(app, "similar", similar["item_id"][0]).query_params["item"] == similar["item_id"][0]


def test_the_seed_check_pairs_only_runs_that_differ_in_their_seed_alone(started):
    finished(own_runs() / "mine")
    shutil.copytree(own_runs() / "mine", own_runs() / "same-seed")
    update_record(finished(own_runs() / "other-settings", rho=9), seed=5)
    app = visit("audit", run="mine")
    assert "Kendall's tau" not in said(app) and not app.main.selectbox
    press(app, "Train it again with seed 1")
    fit_run(started[0])
    app = visit("audit", run="mine")
    assert app.main.selectbox[0].options == ["mine, seed 1"]
    assert "Neighbours:" in said(app) and "accident of training" in said(app)
    app = visit("recommendations", run="mine", other="same-seed", panel="beside")
    app.session_state["agreement"] = True
    assert "no test of luck" in said(rerun(app))


def test_an_exported_leaderboard_says_what_it_was_judged_on(monkeypatch):
    files, button = {}, st.download_button

    def noted(label, data, file, *more, **options):
        files[file] = data
        return button(label, data, file, *more, **options)

    monkeypatch.setattr(st, "download_button", noted)
    for on, name in (("valid", "validation"), ("test", "test")):
        files.clear()
        visit("curves", run="sample-ease", runs="sample-ease", on=on)
        made = [data() if callable(data) else data for file, data in files.items() if file.startswith("leaderboard")]
        assert len(made) == 3 and all(name in str(text) for text in made)


def test_a_stopped_run_is_marked_and_its_command_gives_its_figure(started, tmp_path, monkeypatch):
    folder = queued(own_runs() / "cut", epochs=5)
    fit_run(folder, watch=lambda row, _: row["epoch"] == 2 and stop_file(folder).touch())
    finished(own_runs() / "whole")
    assert "cut (stopped at epoch 2 of 5)</td>" in said(visit("curves", run="whole"))
    assert "“cut” is stopped at epoch 2 of 5" in said(visit("compare", run="whole", other="cut"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main([*shlex.split(run_command("cut", StoredRun(folder)))[1:], "--device", "cpu"])
    np.testing.assert_array_equal(scores(tmp_path / "new-run"), scores(folder))


def test_a_sweeps_winner_is_compared_with_no_run_unasked(started):
    finished(own_runs() / "unrelated", rho=400)
    run_sweep(planned(own_sweeps() / "curve", vary={"rho": [5]}).folder)
    shown = said(visit("compare", run="curve-0"))
    assert "Choose any other run" in shown and "NDCG" not in shown


def test_a_read_only_visitor_is_not_told_to_do_what_they_cannot(started, monkeypatch):
    finished(own_runs() / "mine")
    option = st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: "0.0.0.0" if name == "server.address" else option(name))
    for page in ("audit", "recommendations", "overview"):
        app = visit(page, run="mine", panel="beside")
        assert not re.search(r"Train one|Train page|about a minute|Train with", said(app) + str(links(app)))
    assert said(visit("audit", run="mine")).count("read-only") == 2


def test_with_no_text_in_the_data_words_says_that_no_model_can_read_any(started):
    run = heed.load_run(finished(own_runs() / "bare", data=village(bare=True)))
    assert "No item in this data has a text" in said(visit("words", run="bare"))
    with pytest.raises(heed.HeedError, match="No item has a text"):
        run.words("i003")


def test_curves_ranks_only_the_runs_on_show(started, monkeypatch):
    first, read, ranks = finished(own_runs() / "run-0", "ease"), set(), StoredRun.ranks
    for number in range(1, 30):
        shutil.copytree(first, own_runs() / f"run-{number}")
    monkeypatch.setattr(StoredRun, "ranks", lambda run, *how: (read.add(run.folder.name), ranks(run, *how))[1])
    app = visit("curves", run="run-7")
    assert read == set(app.multiselect[0].value) and len(read) == 8 and "22 more on this data" in said(app)
