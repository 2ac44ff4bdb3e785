"""Browse an item's words, type a new item, or search for a word."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import nothing_to_read, shaded_text, verdict
from pages.components.explain.fitting_run import run_attending
from pages.components.explain.listeners import item_and_listener, score_line, start_for
from pages.components.explain.primers import how_it_works
from pages.components.insight.catalogue import catalogue
from pages.components.insight.drafts import editors_measure
from pages.components.shell import navigation, runs, subject, view
from pages.components.shell.fragment import browse
from pages.components.shell.text import line, notice, page_title, quiet
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download, show
from pages.components.widgets.pickers import pick_listener
from recsys_core import HeedError, WhatIf
from recsys_core.api.browsing import BrowsedRun, NewItem
from recsys_core.api.figures import top_words
from recsys_core.data.notes import counted
from recsys_core.models.base.evidence import Kind

MOST_ITEMS = 50
LISTED = 8


def reading(
    run: BrowsedRun, kind: Kind, item: str | NewItem, user: str | None, what_if: WhatIf, on_click: Callable[[str], None]
) -> None:
    words = run.item_words(item, what_if, user)
    left, right = st.columns([6, 6], gap="medium")
    with left:
        twin = next(iter(runs.twins(run.stored)), None)
        agreed = run.words_agreed(runs.opened(twin), item, what_if) if twin else []
        shaded_text("words", kind, words, on_click, agreed)
        if twin:
            lead = f"Another seed has {len(agreed)} of the same leading words."
            line("They are framed. That the others lead may be chance.", lead)
        before = run.item_words(
            NewItem(item.text) if isinstance(item, NewItem) else item, start_for(user, what_if), user
        )
        score_line(words.score, before.score, words.audience, user)
        row = st.container(horizontal=True)
        for gauge, value in words.gauges.items():
            row.metric(gauge.title, f"{value:.0%}", help=gauge.reading)
    with right:
        if words.words.empty:
            nothing_to_read(kind)
        else:
            show(*top_words(run, kind, item, what_if, user))
    verdict(run, kind)

    left, right = st.columns(2, gap="medium")
    if not isinstance(item, NewItem):
        with right:
            similar_items(run, item)
    with left:
        st.subheader("Likely users", anchor=False)
        likely = run.likely_users(item, LISTED, what_if)
        users = [
            Row(one.user_id, one.name, f"Latest: {one.recent}", tail=f"{one.lift:+.2f}") for one in likely.itertuples()
        ]
        row_list("likely", "Likely users", users, partial(visit, None if isinstance(item, NewItem) else item))
        with st.container(horizontal=True, wrap=False):
            quiet("Who scores it furthest above their own mean, of those who have not taken it.")
            download("likely-users", likely)


def similar_items(run: BrowsedRun, item: str) -> None:
    st.subheader("Similar items", anchor=False)
    try:
        similar = run.similar(item, LISTED)
    except HeedError as error:
        quiet(error.cause)
        return
    rows = [Row(one.item_id, one.title, ", ".join(one.words), tail=f"{one.score:+.2f}") for one in similar.itertuples()]
    row_list("similar", "Similar items", rows, lambda other: view.put(item=other, whatif=None))
    with st.container(horizontal=True, wrap=False):
        quiet("Whose scores rise most for someone who took this item alone, with the words that both texts have.")
        download("similar-items", similar)


def visit(item: str | None, user: str) -> None:
    navigation.later("recommendations", **subject.of_user(user, item))


def an_item(run: BrowsedRun, kind: Kind) -> None:
    item, user = item_and_listener(run)
    what_if = whatif.active(run, user)
    own = run.editor.text_of(item)

    def retyped(text: str) -> None:
        others = [pair for pair in whatif.current().texts if pair[0] != item]
        whatif.restore(kind, item)  # the words that were clicked off were the old text's
        whatif.change(texts=others if text == own else [*others, (item, text)])

    text = dict(what_if.texts).get(item, own)
    with st.expander("Edit its text", key="editing"):
        st.text_area("Text", height=130, label_visibility="collapsed", **view.bound("text", text, retyped))
    length_warning()
    editors_measure(run, item, run.item_words(item, what_if, user).remaining, retyped)
    reading(run, kind, item, user, what_if, whatif.toggler(kind, item))
    if run.attended(*navigation.SHOWS["neighbours"]):
        navigation.link("neighbours", "This item's neighbours", item=item)


def a_new_item(run: BrowsedRun, kind: Kind) -> None:
    text = view.get("new") or ""
    off = tuple((view.get("off") or "").split())

    def retyped(text: str) -> None:
        view.put(new=text, off=None)  # the words that were clicked off were the old text's

    def toggled(word: str) -> None:
        view.put(off=" ".join(sorted({*(view.get("off") or "").split()} ^ {word})))

    with st.columns([4, 6])[0]:
        user = pick_listener(run)
    what_if = whatif.active(run, user)
    st.text_area(
        "Describe an item that nobody has taken yet, then press Ctrl+Enter", **view.bound("new", text, retyped)
    )
    length_warning()
    if text.strip():
        editors_measure(run, None, run.item_words(NewItem(text, off), what_if, user).remaining, retyped)
        reading(run, kind, NewItem(text, off), user, what_if, toggled)


def length_warning() -> None:
    if view.overflows():
        notice("This text is too long for an address. A reload keeps it, but only until the app restarts.", "warn")


def a_word(run: BrowsedRun, kind: Kind) -> None:
    word = view.get("word") or run.about.vocabularies[kind.labels][0]
    st.text_input("Word", **view.bound("word", word))
    found = run.items_with(word)
    with st.container(horizontal=True, wrap=False):
        line(f"It stands in {counted(len(found), 'item')}. These attend to it most; click one to read it.")
        download("items-with-word", found)
    rows = [Row(one.id, one.label, tail=f"{one.attention:.1%}") for one in found.head(MOST_ITEMS).itertuples()]
    row_list("leaning", "Items", rows, lambda item: view.put(item=item, mode="item"))


def page() -> None:
    page_title("Words", "Which words of an item the model attends to, and which ones really move its score.")
    modes = {"item": ("An item", an_item), "new": ("A new item", a_new_item), "word": ("Search a word", a_word)}
    modes["all"] = ("Across the catalogue", catalogue)
    run, kind = run_attending(navigation.SHOWS["words"], "words")
    modes[view.tabs("mode", {mode: label for mode, (label, _) in modes.items()})][1](run, kind)
    if run.language:
        quiet(f"This run reads its texts in the language “{run.language}”. The Train page can choose another.")
    how_it_works(run.about, kind)


browse(page)
