"""A seeded random walk of clicks, Back and reloads. `HEED_WALK=SEED,STEPS` takes another."""

import os
import random
import re

import pytest
from playwright.sync_api import expect

from tests.app.driving import settle

SEED, STEPS = map(int, os.environ.get("HEED_WALK", "1,11").split(","))
# All that a visitor reads: the headings and sentences, the pickers, the lists and the charts' bars.
SCREEN = """() => {
  const main = document.querySelector("[data-testid=stMain]"), all = (query) => [...main.querySelectorAll(query)];
  const inside = all("*").flatMap((node) => [...node.shadowRoot?.querySelectorAll("button") ?? []]);
  return [
    ...all("h1, .heed-heading, .heed-text, .heed-notice, [aria-checked=true]").map((node) => node.textContent),
    ...all("input[role=combobox]").map((node) => node.value),
    ...inside.map((node) => node.className + node.textContent),
    ...all(".role-mark text").map((node) => node.textContent).sort(),
  ];
}"""
BARS = """() => [...document.querySelectorAll(".mark-rect.role-mark > path")].map((bar) => bar.__data__.datum)
  .filter((row) => row.measure === "Effect").map((row) => [row.label.split("\\u2003")[0], row.number])"""
COUNT_RERUNS = """window.reruns = 0;
new MutationObserver(() => { window.reruns += 1; })
  .observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });"""


class Walk:
    def __init__(self, page):
        self.page, self.random, self.seen, self.trail, self.done = page, random.Random(SEED), {}, [], []

    def at_rest(self):
        """What is on screen, once two looks agree."""
        settle(self.page)
        screen, last = self.page.evaluate(SCREEN), None
        while screen != last:
            self.page.wait_for_timeout(300)
            settle(self.page)
            screen, last = self.page.evaluate(SCREEN), screen
        return screen

    def check(self):
        """The first rule: an address shows what it showed before, however it is reached."""
        screen = self.at_rest()
        expected = self.seen.setdefault(self.page.url, screen)
        for _ in range(20):  # a chart's code may still be loading
            screen = screen if screen == expected else self.at_rest()
        assert screen == expected, (self.page.url, self.done)
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def step(self, act):
        before, reruns = self.page.url, self.page.evaluate("reruns")
        act()
        self.page.wait_for_function(f"reruns > {reruns}")
        self.check()
        self.trail += [before] * (self.page.url != before)

    def click(self, query):
        if count := (found := self.page.locator(query)).count():
            self.step(found.nth(self.random.randrange(count)).click)
        return count

    def score(self):
        return float(re.match(r"Score (-?\d+\.\d+)", self.page.get_by_text(re.compile(r"^Score -?\d")).inner_text())[1])

    def remove(self):
        """The second rule: a removal moves the shown score by the shown effect."""
        pieces = self.page.locator("button.word:not(.removed), .rows:not([aria-label^=Rec], [aria-label^=Fell]) .title")
        effects, names = dict(self.page.evaluate(BARS)), pieces.all_text_contents()
        if not (places := [place for place, name in enumerate(names) if name in effects]):
            return False
        place, before = self.random.choice(places), self.score()
        self.step(pieces.nth(place).click)
        assert self.score() == pytest.approx(before - float(effects[names[place]]), abs=2e-3), self.done
        return True

    def back(self):
        if not self.trail:
            return False
        self.page.evaluate("history.back()")
        expect(self.page).to_have_url(self.trail.pop())
        self.check()
        return True

    def reload(self):
        before = self.page.url
        self.page.reload()
        self.check()
        assert self.page.url == before
        return True

    def choose(self):
        return self.click("[aria-label=Recommendations] .row:not(.chosen), [aria-label='Likely users'] .row")

    def tab(self):
        return self.click(
            "[data-testid=stButtonGroup]:not(:has-text('Second run'), :has-text('An item')) [aria-checked=false]"
        )

    def link(self):
        return self.click("a:has-text('More on the'), a:has-text('This item'), a:has-text('This user')")

    def run(self):
        names = [name for name in ("GATE (sample)", "ARSE (sample)") if name[:4].lower() not in self.page.url]
        if "/recommendations" not in self.page.url:
            return False
        self.page.get_by_role("combobox", name="Run").fill(names[0])
        self.step(self.page.get_by_role("option", name=names[0]).click)
        return True


@pytest.mark.browser
def test_the_address_restores_the_screen_and_a_removal_moves_the_score_by_its_effect(page):
    page.add_init_script(COUNT_RERUNS)
    page.goto("/recommendations?run=sample-gate&evidence=word")
    expect(page.locator(".role-mark text", has_text="%").first).to_be_visible()
    (walk := Walk(page)).check()
    moves = [walk.remove] * 3 + [walk.back, walk.link] * 2 + [walk.reload, walk.choose, walk.tab, walk.run]
    while len(walk.done) < STEPS:  # in shuffled rounds, so that even a short walk makes every kind of move
        for move in walk.random.sample(moves, len(moves)):
            walk.done += [move.__name__] * bool(len(walk.done) < STEPS and move())
    assert {"remove", "back", "reload"} <= set(walk.done)
