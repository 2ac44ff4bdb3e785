"""Browse an item's words, type a new item, or search for a word."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.explain.primers import how_it_works
from pages.components.shell import navigation, view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import computed, current_run
from pages.components.widgets.clickable import Row, row_list, word_heatmap
from pages.components.widgets.figures import download, show
from pages.components.widgets.pickers import browse_item
from pages.components.widgets.text import line, page_title, quiet
from recsys_core.explain import items
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.plots.heatmaps import as_numbers, heatmap
from recsys_core.plots.shortening import leading
from recsys_core.store.runs import StoredRun

MOST_WORDS, MOST_ITEMS = 30, 50


def reading(run: StoredRun, item: int, edit: Edit, on_click: Callable[[str], None]) -> None:
    words = computed(run, items.item_words, item, edit)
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
        before = computed(
            run, items.item_words, item, NO_EDIT if item < run.data.n_items else replace(edit, removed=frozenset())
        )
        change = f"{words.score - before.score:+.3f}" if before.score != words.score else None
        row.metric("Score", f"{words.score:.3f}", change, "off", help=f"The mean over {words.audience}.")
        if words.balance is not None:
            explained = "The gate mixes what the text says with who took the item. Near 0%, the words hardly matter."
            row.metric("Text's part of the gate", f"{1 - words.balance:.0%}", help=explained)
        verdict(run, "word")
        quiet(run.model.remarks.get("word", ""))
    with right:
        evidence_chart(
            "top-words",
            "word",
            words.terms.rename(columns={"term": "label"}),
            12,
            f"the mean score of {words.audience}",
        )

    left, right = st.columns([7, 5], gap="medium")
    if words.aspects is not None and len(words.terms):
        with left:
            st.subheader("Aspects", anchor=False)
            shown, terms = leading(words.terms["attention"].to_numpy(), MOST_WORDS), words.terms["term"]
            rows = [f"aspect {number + 1}" for number in range(len(words.aspects))]
            cut = f" These are the {len(shown)} most attended of {len(terms)} words." if len(shown) < len(terms) else ""
            show(
                "aspects",
                heatmap(words.aspects[:, shown], rows, list(terms[shown])),
                "Each aspect is its own attention over the words, and the text above shows their mean. Rows that "
                f"look alike have learned the same thing.{cut}",
                as_numbers(words.aspects, rows, list(terms), ("aspect", "word", "attention")),
            )
    with right:
        st.subheader("Likely users", anchor=False)
        likely = computed(run, items.likely_users, item, 8, edit)
        users = [
            Row(one.user_id, f"User {one.user_id}", f"Latest: {one.recent}", tail=f"{one.lift:+.2f}")
            for one in likely.itertuples()
        ]
        row_list("likely", "Likely users", users, lambda user: navigation.later("recommendations", user=user))
        with st.container(horizontal=True, wrap=False):
            quiet("Who scores it furthest above their own mean, of those who have not taken it.")
            download("likely-users", likely)
    navigation.go_if_asked(item=run.data.items.index[item] if item < run.data.n_items else None)


def an_item(run: StoredRun) -> None:
    item, edit = browse_item(run), whatif.active_edit(run)
    item_id, own = run.data.items.index[item], run.data.texts[item]

    def retyped(text: str) -> None:
        others = [pair for pair in whatif.current().texts if pair[0] != item_id]
        whatif.change(texts=others if text == own else [*others, (item_id, text)])

    with st.expander("Edit its text"):
        st.text_area(
            "Text",
            height=130,
            label_visibility="collapsed",
            **view.bound("text", dict(edit.texts).get(item, own), retyped),
        )
    reading(run, item, edit, whatif.toggler("remove_words", item_id))
    if "neighbor" in run.model.attends:
        navigation.link("neighbours", "This item's neighbours", item=item_id)


def a_new_item(run: StoredRun) -> None:
    text, off = view.get("new") or "", tuple((view.get("off") or "").split())
    st.text_area("Describe an item that nobody has taken yet, then press Ctrl+Enter", **view.bound("new", text))
    if text.strip():
        item, edit = items.as_new_item(run.scorer, text, off)
        reading(run, item, edit, lambda word: view.put(off=" ".join(sorted({*off} ^ {word})) or None))


def a_word(run: StoredRun) -> None:
    word = view.get("word") or run.model.vocabularies["words"][0]
    st.text_input("Word", **view.bound("word", word))
    found = computed(run, items.items_leaning_on, word)
    with st.container(horizontal=True, wrap=False):
        line(f"{len(found):,} items have it. These give it the most of their attention; click one to read it.")
        download("items-with-word", found)
    rows = [Row(one.item_id, one.title, tail=f"{one.attention:.1%}") for one in found.head(MOST_ITEMS).itertuples()]
    row_list("leaning", "Items", rows, lambda item: view.put(item=item, mode="item"))


def page() -> None:
    page_title("Words", "Which words of an item the model attends to, and which ones really move its score.")
    modes = {"item": ("An item", an_item), "new": ("A new item", a_new_item), "word": ("Search a word", a_word)}
    chosen_run = current_run(needs="word")
    modes[view.tabs("mode", {mode: label for mode, (label, _) in modes.items()})][1](chosen_run)
    how_it_works(chosen_run.model_type, "word")


browse(page)
