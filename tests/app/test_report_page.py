"""The pages about a whole model: Report, Overview, Compare, and the catalogue and the drafts of Words."""

import json
import re
import shutil

import pytest
import streamlit as st
from playwright.sync_api import expect

import recsys_core as heed
from recsys_core.jobs import queue, tasks
from recsys_core.store.library import own_runs
from recsys_core.store.record import update_record
from tests.app.driving import errors, links, rerun, said, settle, visit
from tests.fixtures.tiny import finished
from tests.insight.planted import EACH, GENRES, HOSTILE, clubs


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEED_HOME", str(tmp_path_factory.mktemp("whole")))
        for key, users in (("march", 40), ("april", 50)):
            heed.train("ease", clubs(users, users), own_runs() / key, settings={"penalty": 30}, progress=False)
        finished(own_runs() / "words")
        yield


@pytest.mark.usefixtures("home")
def test_a_report_is_a_job_that_a_read_only_server_does_not_offer(monkeypatch):
    monkeypatch.setattr(queue, "start", lambda folder, task: tasks.WORK[task](folder))
    app = visit("report", run="march", by="plan", require="gini<0, gini<1")
    with monkeypatch.context() as patch:
        option = st.get_option
        patch.setattr(st, "get_option", lambda name: "0.0.0.0" if name == "server.address" else option(name))
        assert "read-only" in said(rerun(app)) and not app.button
    rerun(app).button[0].click()
    shown, report = said(rerun(app)), heed.load_run("march").report(by="plan")
    assert all(sentence in shown for sentence in report.findings.values())
    assert "It fails 1 of 2 requirements: gini<0." in shown and not app.button


@pytest.mark.usefixtures("home")
def test_the_overview_follows_the_chosen_run():
    app, run = visit("overview", run="april"), heed.load_run("april")
    assert run.report().findings["exposure"] in said(app)
    jobs = [links(app)[f"**{job}**"] for job in ("Browse words", "Inspect a user", "Move a slider")]
    assert jobs == [(page, {"run": "april"}) for page in ("words", "recommendations", "train")]


@pytest.mark.usefixtures("home")
def test_compare_shows_only_the_run_that_was_asked_for():
    for query, notice in (({}, "Choose any other run"), ({"other": "gone"}, "“gone” is not a trained run here")):
        shown = said(visit("compare", run="sample-ease", **query))
        assert notice in shown and "stays" not in shown and "NDCG" not in shown
    update_record(own_runs() / "march", status="stopped")
    shown = said(app := visit("compare", run="april", other="march"))
    update_record(own_runs() / "march", status="finished")
    assert str(heed.diff(heed.load_run("march"), heed.load_run("april"))) in shown and not errors(app)
    assert "“march” is stopped" in shown and "NDCG" not in shown


@pytest.mark.usefixtures("home")
def test_words_gives_the_catalogues_finding_and_a_drafts_reach():
    run = heed.load_run("words")
    assert f"The effect of “{run.words_overall()['word'][0]}”" in said(visit("words", run="words", mode="all"))
    was, now = run.reach("i003", "gold")["reach"]
    app = visit("words", run="words", item="i003", whatif=json.dumps({"texts": [["i003", "gold"]]}))
    assert re.search(rf"Reach: in {now} user\S+ top 10, was {was}\.", said(app))
    next(button for button in app.button if button.label == "Keep this draft").click()
    assert "Drop this draft" in [button.label for button in rerun(app).button]
    word = run.words("i003").dropna()["word"].iloc[0].lower()
    rest = re.sub(rf"(?i)\b{word}\b", "", run.data.texts[3])
    app = visit("words", run="words", item="i003", whatif=json.dumps({"remove_words": [["i003", word]]}))
    assert re.search(rf"Reach: in {run.reach('i003', rest)['reach'][1]} user\S+ top 10, was {was}\.", said(app))


@pytest.mark.browser
def test_a_finding_leads_to_a_receipt_in_the_app_and_in_the_saved_file(page, server, tmp_path):
    titles = [f"{HOSTILE} {item}" for item in range(GENRES * EACH)]
    folder = server.home / "runs" / "signed-off"
    run = heed.train("ease", clubs(users=60, title=titles), folder, settings={"penalty": 30}, progress=False)
    try:
        first = run.report().exposure.over_exposed.iloc[0]
        receipt = heed.load_run(folder, as_judged=True).explain(first["user_id"], first["item_id"])
        page.goto("/report?run=signed-off")
        settle(page)
        with page.expect_download() as saved:
            page.get_by_role("button", name="Report as a page").click()
        saved.value.save_as(tmp_path / "report.html")
        page.get_by_role("group", name="The most over-exposed items").get_by_role("button").first.click()
        expect(page.get_by_role("heading", name=first["title"], exact=True)).to_be_visible()
        expect(page.get_by_text(f"Score {receipt.score:.3f}, rank {receipt.rank}.")).to_be_visible()

        requests = []
        page.goto("about:blank")
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        page.get_by_role("button", name=first["title"], exact=True).first.click()
        expect(page.locator(".receipt:visible")).to_contain_text(receipt.reason)
        page.keyboard.press("Escape")
        expect(page.locator(".receipt:visible")).to_have_count(0)
        assert requests == [(tmp_path / "report.html").as_uri()]
    finally:
        shutil.rmtree(folder)  # the server is shared, and would open on it
