"""The main paths, in Chromium."""

import re
import shutil
from urllib.parse import parse_qs, urlparse

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import recsys_core as heed
from recsys_core.store.activity import mark_of
from recsys_core.store.record import update_record
from recsys_core.store.runs import StoredRun
from recsys_core.training.fitting import create_run, fit_run
from tests.app.driving import menu, settle
from tests.fixtures.tiny import finished, wait_until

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
# Where the map draws an item, in the window.
PLACE = """(id) => {
  const map = document.querySelector(".map"), trace = map.data.find((one) => one.customdata?.includes(id));
  const { xaxis, yaxis } = map._fullLayout, at = trace.customdata.indexOf(id), box = map.getBoundingClientRect();
  return [box.x + xaxis._offset + xaxis.l2p(trace.x[at]), box.y + yaxis._offset + yaxis.l2p(trace.y[at])];
}"""
# The texts, of tables and of charts, that are cut off at the window's sides or scroll inside a box.
HIDDEN = """() => [...document.querySelectorAll("td, .role-legend text, .role-mark text")].filter((text) => {
  const { left, right, bottom } = text.getBoundingClientRect();
  const frame = text.closest("[data-testid=stElementContainer]").getBoundingClientRect();
  return left < 0 || right > innerWidth || bottom > frame.bottom + 1;
}).map((text) => text.textContent)"""


def listed(page):
    return page.get_by_role("group", name="Recommendations").locator(".title")


def click_that_moves_nothing(page, button):
    """A what-if's banner then appears above the button, which must still be under the pointer."""
    button.scroll_into_view_if_needed()
    settle(page)
    top = button.bounding_box()["y"]
    button.click()
    expect(page).to_have_url(re.compile("whatif="))  # the address is written once the whole page is drawn
    settle(page)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert button.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_a_cold_deep_link_opens_inside_the_app_and_the_menu_keeps_its_subject(page):
    page.goto("/words?run=sample-gate&item=book-042")
    expect(page.locator("button.word").first).to_be_visible()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("GATE on Book club (simulated)")
    menu(page, "Neighbours")
    expect(page).to_have_url(re.compile("item=book-042"))
    dot = page.locator("[class*=-chart-neighbour-graph] .mark-symbol.role-mark").nth(1).locator("path").first
    expect(dot).to_be_visible()
    settle(page)
    dot.click(force=True)
    expect(page).to_have_url(re.compile(r"item=book-(?!042)"))

    menu(page, "Friends")
    page.get_by_role("button", name="Switch to").click()
    expect(page.locator(DRAWN)).to_have_count(2)
    settle(page)
    page.locator(DRAWN).last.hover()
    expect(page.get_by_test_id("stElementToolbar").locator("visible=true")).to_have_count(0)  # it would cover Save


def test_training_from_the_sliders_survives_a_reload_and_shows_its_attention_as_it_goes(page, server):
    finished(server.home / "runs" / "tiny")
    # With the most epochs and patience, it is still training at the reload on any machine.
    page.goto('/train?run=tiny&set={"epochs":2000,"patience":2000}')
    page.locator(".st-key-setting-rho").get_by_role("slider").press("Home")
    expect(page.get_by_test_id("stCode")).to_contain_text("rho=1 ")
    settle(page)
    page.get_by_role("button", name="Start training").dblclick()
    expect(page.get_by_text("You can reload or leave this page.")).to_be_in_viewport()
    expect(page).to_have_url(re.compile("job=gate-"))

    [folder] = server.home.glob("runs/gate-*")
    wait_until(lambda: StoredRun(folder).epochs_done > 1)
    worker = psutil.Process(mark_of(folder, "train").pid)
    worker.suspend()  # or it takes the core that the browser needs
    page.reload()
    expect(page.locator("[class*=-chart-loss] .role-mark.mark-line path")).to_have_attribute("d", re.compile("L"))
    expect(page.get_by_text(re.compile(r"at epoch [1-9]\d*\.$")).first).to_be_visible()
    page.locator("[class*=st-key-epoch]").get_by_role("slider").press("Home")
    expect(page.get_by_text("at epoch 0.")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Training: \d+ epochs done"))).to_be_visible()
    page.locator("[class*=st-key-stop] button").click()
    worker.resume()
    expect(page.get_by_text("Stopped on request.")).to_be_visible()
    page.get_by_role("link", name="See its recommendations").click()

    run = heed.load_run(folder)
    assert run.settings["rho"] == 1
    expect(page).to_have_url(re.compile("user="))
    expect(listed(page)).to_have_text(list(run.recommend(parse_qs(urlparse(page.url).query)["user"][0])["title"]))


def test_an_audit_starts_from_its_page_and_shows_there_when_it_ends(page, server):
    finished(server.home / "runs" / "unaudited")
    page.goto("/audit?run=unaudited")
    page.get_by_role("button", name="Run the audit").click()
    expect(page.get_by_text("Recommendations checked")).to_be_visible()


def test_removing_a_past_item_changes_the_list_but_does_not_move_its_row_and_reset_restores_it(page):
    run = heed.load_run("sample-carca")
    before = run.recommend("reader-003")
    cause = run.explain("reader-003", before["item_id"][0]).evidence.nlargest(1, "effect").iloc[0]
    after = run.recommend("reader-003", what_if=heed.WhatIf(remove_items=[cause["id"]]))
    assert list(before["title"]) != list(after["title"])

    page.goto("/recommendations?run=sample-carca&user=reader-003&panel=whatif")
    expect(listed(page)).to_have_text(list(before["title"]))
    click_that_moves_nothing(page, page.get_by_role("group", name="History").get_by_role("button", name=cause["label"]))
    expect(listed(page)).to_have_text(list(after["title"]))
    page.get_by_role("button", name="Reset").click()
    expect(listed(page)).to_have_text(list(before["title"]))


def test_clicking_a_word_off_moves_the_score_by_its_effect(page):
    receipt = heed.load_run("sample-gate").explain("reader-003", "book-042")
    word = receipt.evidence.query("kind == 'word'").sort_values("effect", key=abs).iloc[-1]
    page.goto("/recommendations?run=sample-gate&user=reader-003&item=book-042&evidence=word")
    score = page.get_by_text(re.compile(r"^Score -?\d"))
    expect(score).to_contain_text(f"Score {receipt.score:.3f}")
    click_that_moves_nothing(page, page.locator("button.word", has_text=re.compile(f"^{word['id']}", re.I)).first)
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
    page.get_by_role("radio", name="Head 1").first.click()
    expect(page).to_have_url(re.compile("head=1"))
    settle(page)
    key = page.locator("[class*=-chart-cross-attention] .role-legend").locator("path[fill]:not([fill=none])")
    fills = key.evaluate_all("parts => parts.map((part) => part.getAttribute('fill'))")
    assert fills and not any(fill.startswith("url(http") for fill in fills)  # of an address that has since changed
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


def test_one_back_leaves_a_page_that_filled_in_its_own_address_and_returns_to_the_same_spot(page):
    page.goto("/report?run=sample-ease")
    row = page.get_by_role("group", name="past items that most often").get_by_role("button").last
    expect(row).to_be_visible()
    settle(page)
    expect(row).not_to_be_in_viewport()
    row.click()
    expect(page.get_by_text("An effect is how far")).to_be_visible()
    settle(page)
    page.go_back()
    expect(row).to_be_in_viewport()


def test_the_map_answers_a_point_a_label_and_a_box_keeps_its_zoom_and_opens_offline(page, tmp_path):
    page.goto("/map?run=sample-trio")
    expect(page.locator(".map[data-drawn] canvas").first).to_be_visible()
    settle(page)
    page.mouse.move(*page.evaluate(PLACE, "book-042"))
    expect(page.locator(".hovertext")).to_have_text("Alice Adams")
    page.mouse.click(*page.evaluate(PLACE, "book-042"))
    expect(page.get_by_role("heading", name="Alice Adams")).to_be_visible()
    page.locator(".annotation", has_text="mystery").locator("rect").first.click(force=True)
    expect(page.get_by_role("cell", name="genres: mystery")).to_be_visible()

    whole = page.evaluate(PLACE, "book-042")
    page.locator("[data-title='Zoom out']").click()
    page.locator("[data-title='Box Select']").click()
    x, y = zoomed = page.evaluate(PLACE, "book-042")
    page.mouse.move(x - 8, y - 8)
    page.mouse.down()
    page.mouse.move(x + 8, y + 8, steps=2)
    page.mouse.up()
    expect(page.get_by_role("group", name="The most popular of them")).to_contain_text("Alice Adams")
    settle(page)
    assert page.evaluate(PLACE, "book-042") == pytest.approx(zoomed, abs=2) != whole

    with page.expect_download() as download:
        page.get_by_role("button", name="HTML").click()
    download.value.save_as(tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    expect(page.locator(".annotation", has_text="mystery").first).to_be_visible()
    expect(page.locator(".no-webgl")).to_have_count(0)


def test_on_a_phone_a_tapped_row_opens_in_view_nothing_is_cut_off_and_in_the_dark_all_text_can_be_read(page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/recommendations?run=sample-carca")
    expect(listed(page)).to_have_count(10)
    title = listed(page).nth(1).inner_text()
    listed(page).nth(1).click()
    expect(page.get_by_role("heading", name=title)).to_be_in_viewport()
    settle(page)
    assert page.evaluate(FAINT) == page.evaluate(HIDDEN) == []
    listed(page).nth(9).dispatch_event("click", {"detail": 2})  # where a double click's second half would now land
    page.get_by_role("radio", name="Past items").click()
    expect(page.locator(DRAWN)).to_contain_text("Effect")
    assert page.evaluate(HIDDEN) == [] and page.get_by_role("heading", name=title).count() == 1
    page.goto("/curves?run=sample-ease&runs=sample-ease/sample-itemknn/sample-trending")
    expect(page.locator(DRAWN)).to_have_count(4)
    assert page.evaluate(HIDDEN) == [] and page.locator("td", has_text="(sample)").count() == 3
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


def test_two_browsers_at_once_each_get_their_own_answer(new_page):
    run, user, pages = heed.load_run("sample-carca"), "reader-003", [new_page(), new_page()]
    cause = run.explain(user, run.recommend(user)["item_id"][0]).evidence.nlargest(1, "effect").iloc[0]
    removed = [cause["id"], None]
    expected = [list(run.recommend(user, what_if=heed.WhatIf(remove_items=item))["title"]) for item in removed]
    assert expected[0] != expected[1]
    for page in pages:
        page.goto(f"/recommendations?run=sample-carca&user={user}&panel=whatif", wait_until="commit")
    pages[0].get_by_role("group", name="History").get_by_role("button", name=cause["label"]).click()
    for page, titles, item in zip(pages, expected, removed, strict=True):
        expect(listed(page)).to_have_text(titles)
        page.get_by_role("radio", name="Receipt").click()  # computed afresh, after the other's what-if
        expect(page.get_by_text("have the largest effects")).to_be_visible()
        expect(listed(page)).to_have_text(titles)
        expect(page.get_by_text("What if:")).to_have_count(int(item is not None))


def test_leaving_the_train_page_is_not_undone_by_a_job_that_is_being_watched(page, server):
    """Each second the browser asks after a job, from the page that it last heard of. Here it hears late."""
    waiting = create_run(server.home / "runs" / "waiting", "popularity", heed.load_data("sample")).folder
    try:
        page.add_init_script(LAGGING)
        page.goto("/train?run=sample-ease&job=sample-itemknn")
        expect(page.get_by_text("Waiting to start")).to_be_visible()
        settle(page)
        page.evaluate("window.lag = 2000")
        page.get_by_role("link", name="See its recommendations").click()
        expect(listed(page)).to_have_count(10)
        page.wait_for_timeout(2500)  # for the answer to whatever it asked meanwhile
        expect(page).to_have_url(re.compile(r"/recommendations\?run=sample-itemknn"))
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
