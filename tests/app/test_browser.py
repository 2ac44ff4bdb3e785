"""The main paths, in Chromium."""

import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

import recsys_core as heed
from recsys_core.store.record import update_record
from recsys_core.training.fitting import create_run, fit_run
from tests.app.driving import menu, settle
from tests.fixtures.tiny import finished

pytestmark = pytest.mark.browser
DRAWN = ".vega-embed svg"
LAGGING = """window.WebSocket = class extends WebSocket {
  addEventListener(type, hear) { super.addEventListener(type, (event) => setTimeout(hear, window.lag ?? 0, event)); }
};"""

# The texts whose contrast with what lies behind them is under 4.5 to 1.
FAINT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }), faint = [];
  const paint = (colour, alpha) => {
    Object.assign(pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(0, 0, 1, 1);
    const linear = [...pen.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const walk = (node, behind, opacity) => {
    if (node.matches("[data-testid=stSliderThumbValue]")) behind = behind.slice(0, 1);  // it floats above its parent
    const style = getComputedStyle(node), layers = [...behind, style.backgroundColor];
    if (node.matches(":disabled, style, script, svg") || style.display === "none") return;
    opacity *= style.opacity;
    if (opacity && [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim())) {
      const back = layers.map((colour) => paint(colour, 1)).pop(), ratio = paint(style.color, opacity) / back;
      if (Math.max(ratio, 1 / ratio) < 4.5) faint.push(`${node.textContent} ${ratio.toFixed(2)}`);
    }
    for (const child of (node.shadowRoot ?? node).children) walk(child, layers, opacity);
  };
  const ground = getComputedStyle(document.querySelector(".stApp")).backgroundColor;
  walk(document.querySelector("[data-testid=stMain]"), [ground], 1);
  return faint;
}"""


def listed(page):
    return page.get_by_role("group", name="Recommendations").locator(".title")


def test_a_cold_deep_link_opens_inside_the_app_and_every_page_draws(page):
    page.goto("/words?run=sample-gate&item=book-042")
    expect(page.locator("button.word").first).to_be_visible()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("GATE on Book club (simulated)")
    for name in ("Neighbours", "Audit", "Curves", "Friends", "Cross-attention"):
        menu(page, name)
        if name == "Friends":  # Trio then has something for every page
            page.get_by_role("button", name="Switch to").click()
        settle(page)
        expect(page.locator(DRAWN).first).to_be_visible()
        expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page).to_have_url(re.compile("item=book-042"))


def test_training_from_the_sliders_survives_a_reload(page, server):
    page.goto("/train?model=gate&start=defaults&data=sample&more=1")
    # With the most epochs and patience, it is still training at the reload on any machine.
    for tab, name, key, shown in (
        ("Model", "width", "ArrowLeft", "width=100"),
        ("Training", "epochs", "End", "epochs=2000"),
        ("Training", "patience", "End", "patience=2000"),
    ):
        page.get_by_role("tab", name=tab).click()
        page.get_by_test_id("stSlider").filter(has_text=re.compile(rf"\s{name}")).get_by_role("slider").first.press(key)
        expect(page.get_by_test_id("stCode")).to_contain_text(shown)
        settle(page)
    page.get_by_role("button", name="Start training").dblclick()
    training = page.get_by_text(re.compile(r"Training: \d+ epochs? done"))
    expect(training).to_be_in_viewport()
    expect(page).to_have_url(re.compile("job=gate-"))

    page.reload()
    expect(training).to_be_visible()
    expect(page.locator("[class*=-chart-loss] .role-mark.mark-line path")).to_have_attribute("d", re.compile("L"))
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped on request.")).to_be_visible()
    page.get_by_role("link", name="See its recommendations").click()

    [run] = map(heed.load_run, server.home.glob("runs/gate-*"))
    assert run.settings["width"] == 100
    expect(listed(page)).to_have_count(10)
    expect(listed(page)).to_have_text(list(run.recommend("reader-003")["title"]))

    menu(page, "Audit")
    expect(page.get_by_role("button", name="Run the audit")).to_be_visible()


def test_an_audit_starts_from_its_page_and_shows_there_when_it_ends(page, server):
    finished(server.home / "runs" / "unaudited")
    page.goto("/audit?run=unaudited")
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
    expect(page).to_have_url(re.compile("whatif="))  # the address is written once the whole page is drawn
    page.reload()
    expect(listed(page)).to_have_text(list(after["title"]))
    page.get_by_role("button", name="Reset").click()
    expect(listed(page)).to_have_text(list(before["title"]))


def test_clicking_a_word_off_moves_the_score_by_its_effect(page):
    receipt = heed.load_run("sample-gate").explain("reader-003", "book-042")
    word = receipt.evidence.query("kind == 'word'").sort_values("effect", key=abs).iloc[-1]
    page.goto("/recommendations?run=sample-gate&user=reader-003&item=book-042&evidence=word")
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


def test_a_label_of_cross_attention_leads_to_a_receipt_and_its_chart_is_saved_in_each_format(page):
    second = heed.load_run("sample-carca").recommend("reader-003").iloc[1]
    page.goto("/cross-attention?run=sample-carca&user=reader-003")
    label = page.locator("[class*=-chart-cross-attention] .role-axis-label text", has_text=re.compile(r"^2\. "))
    expect(label).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Save").first.click()
    for form, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG"), ("PDF", b"%PDF")):
        with page.expect_download() as download:
            page.get_by_test_id("stPopoverBody").get_by_role("button", name=form).click()
        assert download.value.suggested_filename == f"cross-attention-CARCA-sample-reader-003.{form.lower()}"
        assert download.value.path().read_bytes().startswith(start)
    page.keyboard.press("Escape")
    label.click()
    expect(page.get_by_text(f"Score {second['score']:.3f}, rank 2.")).to_be_visible()
    settle(page)
    page.go_back()
    expect(label).to_be_visible()


def test_one_back_leaves_a_page_that_filled_in_its_own_address(page):
    page.goto("/runs?run=sample-ease")
    expect(page).to_have_url(re.compile("chosen=sample-ease"))
    settle(page)
    menu(page, "Recommendations")
    expect(page).to_have_url(re.compile("item=book"))
    settle(page)
    page.go_back()
    expect(page.get_by_role("heading", name="Runs", level=1)).to_be_visible()


def test_on_a_phone_a_tapped_row_opens_in_view_and_in_the_dark_all_text_can_be_read(page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/recommendations?run=sample-ease")
    expect(listed(page)).to_have_count(10)
    title = listed(page).nth(1).inner_text()
    listed(page).nth(1).click()
    expect(page.get_by_role("heading", name=title)).to_be_in_viewport()
    settle(page)
    assert page.evaluate(FAINT) == []
    page.goto("/train?run=sample-ease&way=sensitivity")
    expect(page.get_by_role("button", name="trials")).to_be_visible()
    assert page.evaluate(FAINT) == []


def test_runs_keeps_a_notes_lines_and_follows_a_job_and_a_deletion_by_itself(page, server):
    folder = create_run(server.home / "runs" / "watched", "popularity", heed.load_data("sample")).folder
    try:
        update_record(folder, note="one\ntwo")
        page.goto("/runs?run=sample-ease&chosen=watched")
        expect(page.get_by_text("Queued.")).to_be_visible()
        assert page.locator(".heed-text", has_text="Note.").inner_text() == "Note. one\ntwo"
        fit_run(folder)
        expect(page.get_by_text("Finished.")).to_be_visible()
    finally:
        shutil.rmtree(folder)
    expect(page.get_by_role("heading", name="EASE (sample)")).to_be_visible()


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
    dot = page.locator("[class*=-chart-neighbour-graph] .mark-symbol.role-mark").nth(1).locator("path").first
    expect(dot).to_be_visible()
    settle(page)
    dot.click(force=True)
    expect(page).to_have_url(re.compile(r"item=book-(?!042)"))


def test_three_browsers_at_once_each_get_their_own_answer(new_page):
    run, pages = heed.load_run("sample-carca"), [new_page() for _ in range(3)]
    users = ["reader-003", "reader-003", "reader-017"]
    evidence = run.explain(users[0], run.recommend(users[0])["item_id"][0]).evidence
    causes = evidence.query("kind == 'history'").nlargest(1, "effect")
    removed = [*causes["id"], None, None]
    expected = [
        list(run.recommend(user, what_if=heed.WhatIf(remove_items=item))["title"])
        for user, item in zip(users, removed, strict=True)
    ]
    assert len(set(map(tuple, expected))) == 3
    for page, user in zip(pages, users, strict=True):
        page.goto(f"/recommendations?run=sample-carca&user={user}&panel=whatif", wait_until="commit")
    for page, title in zip(pages, causes["label"], strict=False):
        page.get_by_role("group", name="History").get_by_role("button", name=title).click()
    for page, titles, item in zip(pages, expected, removed, strict=True):
        expect(listed(page)).to_have_text(titles)
        page.get_by_role("radio", name="Receipt").click()  # computed afresh, after the others' what-ifs
        expect(page.get_by_text("have the largest effects")).to_be_visible()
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


def test_the_pickers_of_large_data_stand_in_one_line_and_leave_room_for_the_choice(page, server):
    events = pd.DataFrame({"user_id": [n % 1300 for n in range(6500)], "item_id": [n // 5 for n in range(6500)]})
    heed.train("popularity", events, server.home / "runs" / "untitled", progress=False)
    page.set_viewport_size({"width": 1000, "height": 800})
    page.goto("/recommendations?run=untitled")
    boxes = page.get_by_role("combobox", name=re.compile("User|to explain"))
    expect(boxes).to_have_count(2)
    expect(page.get_by_label("Search them all")).to_have_count(2)
    expect(page.get_by_role("slider")).to_be_attached()  # the row moves until all of it is drawn
    settle(page)
    user, item = boxes.evaluate_all("boxes => boxes.map(box => box.getBoundingClientRect().toJSON())")
    assert user["y"] == item["y"] and user["width"] > 40
    heights = page.locator('[class*="st-key-search-"]').evaluate_all("boxes => boxes.map(box => box.offsetHeight)")
    assert heights[0] == heights[1]  # a wrapped label would push the narrower picker down on the other pages
