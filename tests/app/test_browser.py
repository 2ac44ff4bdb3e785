"""The main paths, in Chromium."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import recsys_core as heed
from pages.components.shell.navigation import GROUPS
from recsys_core.training.fitting import create_run
from tests.app.driving import settle

pytestmark = pytest.mark.browser
DRAWN = ".vega-embed svg, .vega-embed canvas, .js-plotly-plot"
LAGGING = """window.WebSocket = class extends WebSocket {
  addEventListener(type, hear) { super.addEventListener(type, (event) => setTimeout(hear, window.lag ?? 0, event)); }
};"""


def menu(page, name):
    """By the sidebar and, for a page of a group, by its tab."""
    group = next((title for (title, _), names in GROUPS.items() if name.lower() in names), name)
    page.locator(".st-key-menu").get_by_role("link", name=re.compile(f"{group}$")).click()
    if group != name:
        tab = page.locator(".st-key-tabs").get_by_role("link", name=re.compile(f"{name}$"))
        expect(tab).to_be_visible()
        settle(page)
        if not page.get_by_role("heading", name=name, level=1).count():
            tab.click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def listed(page):
    return page.get_by_role("group", name="Recommendations").locator(".title")


def test_a_cold_deep_link_opens_inside_the_app_and_every_page_draws(page):
    page.goto("/words?run=sample-gate&item=book-042")
    expect(page.locator("button.word").first).to_be_visible()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("GATE on Book club (simulated)")
    for name in ("Neighbours", "Recommendations", "Audit", "Curves", "Friends", "Cross-attention"):
        menu(page, name)
        if name in ("Friends", "Cross-attention"):
            page.get_by_role("button", name="Switch to").click()
        settle(page)
        expect(page.locator(DRAWN).first).to_be_visible()
        expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page).to_have_url(re.compile("item=book-042"))


def test_training_from_the_sliders_survives_a_reload(page, server):
    page.goto("/train?model=gate&start=defaults&data=sample")
    # With the most epochs and patience, it is still training at the reload on any machine.
    for tab, name, key, shown in (
        ("Model", "width", "ArrowLeft", "width=100"),
        ("Training", "epochs", "End", "epochs=2000"),
        ("Training", "patience", "End", "patience=2000"),
    ):
        page.get_by_role("tab", name=tab).click()
        page.get_by_test_id("stSlider").filter(has_text=re.compile(f"^{name}")).get_by_role("slider").press(key)
        expect(page.get_by_test_id("stCode")).to_contain_text(shown)
        settle(page)
    page.get_by_role("button", name="Start training").click()
    training = page.get_by_text(re.compile(r"Training: \d+ epochs? done"))
    expect(training).to_be_in_viewport()

    page.reload()
    expect(training).to_be_visible()
    expect(page.locator(DRAWN).first).to_be_visible()
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped on request.")).to_be_visible()
    page.get_by_role("link", name="See its recommendations").click()

    run = heed.load_run(next(server.home.glob("runs/gate-*-2000-*")))
    assert run.settings["width"] == 100
    expect(listed(page)).to_have_count(10)
    expect(listed(page)).to_have_text(list(run.recommend("reader-003")["title"]))

    menu(page, "Audit")
    page.get_by_role("button", name="Run the audit").click()
    expect(page.get_by_text("Recommendations checked")).to_be_visible()


def test_removing_a_past_item_changes_the_list_and_reset_restores_it(page):
    run = heed.load_run("sample-carca")
    before = run.recommend("reader-003")
    cause = run.explain("reader-003", before["item_id"][0]).evidence.nlargest(1, "effect").iloc[0]
    after = run.recommend("reader-003", what_if=heed.WhatIf(remove_items=[cause["id"]]))
    assert list(before["title"]) != list(after["title"])

    page.goto("/recommendations?run=sample-carca&user=reader-003&panel=whatif")
    expect(listed(page)).to_have_text(list(before["title"]))
    page.get_by_role("group", name="History").get_by_role("button", name=cause["label"]).click()
    expect(listed(page)).to_have_text(list(after["title"]))
    page.reload()
    expect(listed(page)).to_have_text(list(after["title"]))
    page.get_by_role("button", name="Reset").click()
    expect(listed(page)).to_have_text(list(before["title"]))


def test_clicking_a_word_off_moves_the_score_by_its_effect(page):
    receipt = heed.load_run("sample-gate").explain("reader-003", "book-042")
    word = receipt.evidence.query("kind == 'word'").sort_values("effect", key=abs).iloc[-1]
    page.goto("/recommendations?run=sample-gate&user=reader-003&item=book-042")
    score = page.get_by_text(re.compile(r"^Score -?\d"))
    expect(score).to_contain_text(f"Score {receipt.score:.3f}")
    page.locator("button.word", has_text=re.compile(f"^{word['id']}", re.IGNORECASE)).first.click()
    expect(score).to_contain_text("(was")
    shown = float(re.match(r"Score (\S+),", score.inner_text())[1])
    assert abs(word["effect"]) > 0.01 and shown == pytest.approx(receipt.score - word["effect"], abs=1e-3)


def test_a_counterfactual_can_be_applied_and_the_receipt_opens_offline(page, tmp_path):
    page.goto("/recommendations?run=sample-carca&user=reader-003")
    expect(listed(page)).to_have_count(10)
    top = listed(page).first.inner_text()
    page.get_by_text("What would drop it from the top 10?").click()
    page.get_by_role("button", name="Apply as a what-if").click()
    expect(page.get_by_role("group", name="Fell out of the list")).to_contain_text(top)

    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Receipt as a page").click()
    download.value.save_as(tmp_path / "receipt.html")
    page.goto((tmp_path / "receipt.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_contain_text(top)
    expect(page.get_by_text("Under this what-if")).to_be_visible()


@pytest.mark.parametrize(("where", "text"), [("curves", "Recall@k"), ("words", "Effect"), ("neighbours", "%")])
def test_a_chart_is_saved_as_svg(page, where, text):
    page.goto(f"/{where}?run=sample-gate")
    expect(page.locator(".vega-embed, .js-plotly-plot").first).to_contain_text(text)
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="SVG").first.click()
    picture = ElementTree.parse(download.value.path()).getroot()
    assert picture.tag == "{http://www.w3.org/2000/svg}svg" and text in "".join(picture.itertext())


def test_back_undoes_one_choice_of_user(page):
    page.goto("/recommendations?run=sample-carca&user=reader-003&item=book-042")
    expect(listed(page)).to_have_count(10)
    before = listed(page).all_inner_texts()
    page.get_by_role("combobox", name="User").fill("reader-017")
    page.get_by_role("option", name="reader-017").click()
    expect(page).to_have_url(re.compile(r"user=reader-017&item=book-(?!042)"))
    settle(page)
    page.go_back()
    expect(page).to_have_url(re.compile(r"user=reader-003&item=book-042"))
    expect(listed(page)).to_have_text(before)


def test_clicking_a_neighbour_walks_to_it(page):
    page.goto("/neighbours?run=sample-gate&item=book-042")
    dot = page.locator(".scatterlayer .trace:has(.textpoint) .point").first
    expect(dot).to_be_visible()
    settle(page)
    dot.click(force=True)
    expect(page).to_have_url(re.compile(r"item=book-(?!042)"))


def test_five_browsers_at_once_each_get_their_own_answer(new_page):
    run, pages = heed.load_run("sample-carca"), [new_page() for _ in range(5)]
    users = ["reader-003", "reader-003", "reader-003", "reader-017", "reader-101"]
    causes = run.explain(users[0], run.recommend(users[0])["item_id"][0]).evidence.nlargest(2, "effect")
    removed = [*causes["id"], None, None, None]
    expected = [
        list(run.recommend(user, what_if=heed.WhatIf(remove_items=item))["title"])
        for user, item in zip(users, removed, strict=True)
    ]
    assert len(set(map(tuple, expected))) == 5
    for page, user in zip(pages, users, strict=True):
        page.goto(f"/recommendations?run=sample-carca&user={user}&panel=whatif", wait_until="commit")
    for page, title in zip(pages, causes["label"], strict=False):
        page.get_by_role("group", name="History").get_by_role("button", name=title).click()
    for page, titles, item in zip(pages, expected, removed, strict=True):
        expect(listed(page)).to_have_text(titles)
        page.get_by_role("radio", name="Receipt").click()  # computed afresh, after the others' what-ifs
        expect(page.get_by_text("These terms add up")).to_be_visible()
        expect(listed(page)).to_have_text(titles)
        expect(page.get_by_text("What if:")).to_have_count(int(item is not None))


def test_leaving_the_train_page_is_not_undone_by_a_job_that_is_being_watched(page, server):
    """Each second the browser asks after a job, from the page that it last heard of. Here it hears late."""
    waiting = create_run(server.home / "runs" / "waiting", "popularity", heed.load_data("sample")).folder
    try:
        page.add_init_script(LAGGING)
        page.goto("/train?run=sample-ease&job=sample-carca")
        expect(page.get_by_text("Waiting to start")).to_be_visible()
        settle(page)
        page.evaluate("window.lag = 2000")
        page.get_by_role("link", name="See its recommendations").click()
        expect(listed(page)).to_have_count(10)
        page.wait_for_timeout(2500)  # for the answer to whatever it asked meanwhile
        expect(page).to_have_url(re.compile(r"/recommendations\?run=sample-carca"))
        expect(listed(page)).to_have_count(10)
    finally:
        shutil.rmtree(waiting)
