"""Browse an item's words, type a new item, or search for a word."""

from collections.abc import Callable

import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.maps import draw_maps
from pages.components.explain.primers import how_it_works
from pages.components.insight.catalogue import catalogue
from pages.components.insight.drafts import editors_measure
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import run_attending
from pages.components.widgets.clickable import Row, row_list, word_heatmap
from pages.components.widgets.figures import download
from pages.components.widgets.pickers import browse_item
from pages.components.widgets.text import line, page_title, quiet
from recsys_core import WhatIf
from recsys_core.api.browsing import BrowsedRun, NewItem
from recsys_core.models.base.evidence import Kind

MOST_ITEMS = 50


def reading(run: BrowsedRun, kind: Kind, item: str | NewItem, what_if: WhatIf, on_click: Callable[[str], None]) -> None:
    words = run.item_words(item, what_if)
    left, right = st.columns([7, 5], gap="medium")
    with left:
        shade = view.tabs("shade", {"attention": "Shade by attention", "effect": "Shade by effect"})
        word_heatmap("words", words, shade, on_click)
        key = (
            "Deeper violet is more attention."
            if shade == "attention"
            else "Blue raises the score; orange, dotted, lowers it."
        )
        quiet(f"{key} Pale words are not read. Click a word to remove it, or to put it back.")
        row = st.container(horizontal=True)
        before = run.item_words(NewItem(item.text) if isinstance(item, NewItem) else item, WhatIf())
        change = f"{words.score - before.score:+.3f}" if before.score != words.score else None
        row.metric("Score", f"{words.score:.3f}", change, "off", help=f"The mean over {words.audience}.")
        for gauge, value in words.gauges.items():
            row.metric(gauge.title, f"{value:.0%}", help=gauge.reading)
        verdict(run, kind)
    with right:
        evidence_chart("top-words", kind, words.words, 12, f"the mean score of {words.audience}")

    left, right = st.columns([7, 5], gap="medium")
    with left:
        draw_maps(words.maps)
    with right:
        st.subheader("Likely users", anchor=False)
        likely = run.likely_users(item, 8, what_if)
        users = [
            Row(one.user_id, one.name, f"Latest: {one.recent}", tail=f"{one.lift:+.2f}") for one in likely.itertuples()
        ]
        row_list("likely", "Likely users", users, lambda user: navigation.later("recommendations", user=user))
        with st.container(horizontal=True, wrap=False):
            quiet("Who scores it furthest above their own mean, of those who have not taken it.")
            download("likely-users", likely)
    navigation.go_if_asked(item=None if isinstance(item, NewItem) else item)


def an_item(run: BrowsedRun, kind: Kind) -> None:
    item, what_if = browse_item(run), whatif.active(run)
    own = run.data.texts[run.data.item_number(item)]

    def retyped(text: str) -> None:
        others = [pair for pair in whatif.current().texts if pair[0] != item]
        whatif.change(texts=others if text == own else [*others, (item, text)])

    with st.expander("Edit its text"):
        st.text_area(
            "Text",
            height=130,
            label_visibility="collapsed",
            **view.bound("text", dict(what_if.texts).get(item, own), retyped),
        )
    editors_measure(run, item, dict(what_if.texts).get(item, own), retyped)
    reading(run, kind, item, what_if, whatif.toggler(kind, item))
    if run.attended(*navigation.SHOWS["neighbours"]):
        navigation.link("neighbours", "This item's neighbours", item=item)


def a_new_item(run: BrowsedRun, kind: Kind) -> None:
    text, off = view.get("new") or "", tuple((view.get("off") or "").split())
    st.text_area("Describe an item that nobody has taken yet, then press Ctrl+Enter", **view.bound("new", text))
    if text.strip():
        editors_measure(run, None, text, lambda draft: view.put(new=draft, off=None))
        reading(
            run,
            kind,
            NewItem(text, off),
            WhatIf(),
            lambda word: view.put(off=" ".join(sorted({*off} ^ {word})) or None),
        )


def a_word(run: BrowsedRun, kind: Kind) -> None:
    word = view.get("word") or run.about.vocabularies[kind.labels][0]
    st.text_input("Word", **view.bound("word", word))
    found = run.items_with(word)
    with st.container(horizontal=True, wrap=False):
        line(f"{len(found):,} items have it. These give it the most of their attention; click one to read it.")
        download("items-with-word", found)
    rows = [Row(one.id, one.label, tail=f"{one.attention:.1%}") for one in found.head(MOST_ITEMS).itertuples()]
    row_list("leaning", "Items", rows, lambda item: view.put(item=item, mode="item"))


def page() -> None:
    page_title("Words", "Which words of an item the model attends to, and which ones really move its score.")
    modes = {"item": ("An item", an_item), "new": ("A new item", a_new_item), "word": ("Search a word", a_word)}
    modes["all"] = ("Across the catalogue", catalogue)
    run, kind = run_attending(navigation.SHOWS["words"], "words")
    modes[view.tabs("mode", {mode: label for mode, (label, _) in modes.items()})][1](run, kind)
    how_it_works(run.about, kind)


browse(page)
