"""Browse an item's words, type a new item, search for a word, or see which words work across the catalogue."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import pandas as pd
import streamlit as st

from pages.components import navigation, runs, subject, view, whatif
from pages.components.evidence import how_it_works, nothing_to_read, score_line, shaded_text, verdict
from pages.components.navigation import browse
from pages.components.pickers import pick_item_and_user, pick_user_or_everyone, run_attending
from pages.components.text import finding, line, notice, page_title, quiet
from pages.components.widgets import Row, caption, footnote, row_list, show
from recsys_core import HeedError, Run, WhatIf
from recsys_core.api.explaining import NEW_USER, NewItem, starting_point
from recsys_core.data.notes import counted
from recsys_core.insight.catalogue import FEWEST_ITEMS, MOST_ITEMS, extremes, in_words, measurable
from recsys_core.insight.segments import MOST_VALUES, values_of
from recsys_core.models.base.evidence import Kind
from recsys_core.views.bars import words_chart
from recsys_core.views.evidence import words_figure
from recsys_core.views.spec import shorten

_MOST_DRAFTS = 5
_AT_FIRST = 500  # items, so that the page comes in seconds
_DRAWN = 10
_MOST_WORDS = 200
_WHOLE = "(all items)"
_MOST_FOUND = 50
_LISTED = 8


def reading(
    run: Run, kind: Kind, item: str | NewItem, user: str | None, what_if: WhatIf, on_click: Callable[[str], None]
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
        whole = NewItem(item.text) if isinstance(item, NewItem) else item
        before = run.item_words(whole, starting_point(user, what_if, new=NEW_USER), user)
        score_line(words.score, before.score, words.audience, user)
        row = st.container(horizontal=True)
        for gauge, value in words.gauges.items():
            row.metric(gauge.title, f"{value:.0%}", help=gauge.reading)
    with right:
        if words.words.empty:
            nothing_to_read(kind)
        else:
            show(*words_figure(kind, words, user))
    verdict(run, kind)

    left, right = st.columns(2, gap="medium")
    if not isinstance(item, NewItem):
        with right:
            similar_items(run, item)
    with left:
        likely_users(run, item, what_if)


def likely_users(run: Run, item: str | NewItem, what_if: WhatIf) -> None:
    st.subheader("Likely users", anchor=False)
    likely = run.likely_users(item, _LISTED, what_if)
    rows = [Row(one.user_id, one.name, f"Latest: {one.recent}", tail=f"{one.lift:+.2f}") for one in likely.itertuples()]
    row_list("likely", "Likely users", rows, partial(visit, None if isinstance(item, NewItem) else item))
    footnote("Who scores it furthest above their own mean, of those who have not taken it.", "likely-users", likely)


def similar_items(run: Run, item: str) -> None:
    st.subheader("Similar items", anchor=False)
    try:
        similar = run.similar(item, _LISTED)
    except HeedError as error:
        quiet(error.cause)
        return
    rows = [Row(one.item_id, one.title, ", ".join(one.words), tail=f"{one.score:+.2f}") for one in similar.itertuples()]
    row_list("similar", "Similar items", rows, lambda other: view.put(item=other, whatif=None))
    said = "Whose scores rise most for someone who took this item alone, with the words that both texts have."
    footnote(said, "similar-items", similar)


def visit(item: str | None, user: str) -> None:
    navigation.later("recommendations", **subject.of_user(user, item))


def an_item(run: Run, kind: Kind) -> None:
    item, user = pick_item_and_user(run)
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
    reach_and_drafts(run, item, run.item_words(item, what_if, user).remaining, retyped)
    reading(run, kind, item, user, what_if, whatif.toggler(kind, item))
    if run.attended(*navigation.SHOWS["neighbours"]):
        navigation.link("neighbours", "This item's neighbours", item=item)


def a_new_item(run: Run, kind: Kind) -> None:
    text = view.get("new") or ""
    off = tuple((view.get("off") or "").split())

    def retyped(text: str) -> None:
        view.put(new=text, off=None)  # the words that were clicked off were the old text's

    def toggled(word: str) -> None:
        view.put(off=" ".join(sorted({*(view.get("off") or "").split()} ^ {word})))

    with st.columns([4, 6])[0]:
        user = pick_user_or_everyone(run)
    what_if = whatif.active(run, user)
    label = "Describe an item that nobody has taken yet, then press Ctrl+Enter"
    st.text_area(label, **view.bound("new", text, retyped))
    length_warning()
    if text.strip():
        reach_and_drafts(run, None, run.item_words(NewItem(text, off), what_if, user).remaining, retyped)
        reading(run, kind, NewItem(text, off), user, what_if, toggled)


def length_warning() -> None:
    if view.overflows():
        notice("This text is too long for an address. A reload keeps it, but only until the app restarts.", "warn")


def a_word(run: Run, kind: Kind) -> None:
    word = view.get("word") or run.about.vocabularies[kind.labels][0]
    st.text_input("Word", **view.bound("word", word))
    found = run.items_with(word)
    said = f"It stands in {counted(len(found), 'item')}. These attend to it most; click one to read it."
    caption(said, "", "items-with-word", found)
    rows = [Row(one.id, one.label, tail=f"{one.attention:.1%}") for one in found.head(_MOST_FOUND).itertuples()]
    row_list("leaning", "Items", rows, lambda item: view.put(item=item, mode="item"))


def reach_and_drafts(run: Run, item: str | None, text: str, retype: Callable[[str], None]) -> None:
    """`text` is the one on screen, and `retype` puts another there. An item of None is a new one."""
    kept = _every_draft().get(item, [])
    k = run.editor.k
    own = None if item is None else run.editor.text_of(item)
    # The click on the button is also what sends a text that was just typed, so its handler would not know that text.
    if st.session_state.get("keep-draft") and text not in (own, *kept) and len(kept) < _MOST_DRAFTS:
        kept = [*kept, text]
        _keep(item, kept)
    drafts = run.editor.drafts(item, tuple(one for one in dict.fromkeys([*kept, text]) if one != own))
    now = next(drafts[drafts["text"] == text].itertuples())
    was = "" if own in (None, text) else f", was {drafts['reach'].iloc[0]:,}"
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            among = f"It is new to {counted(now.users, 'sampled user' if run.editor.sampled else 'user')}."
            line(among, f"Reach: in {now.reach:,} user{'s’' if now.reach != 1 else '’s'} top {k}{was}.")
            full = len(kept) >= _MOST_DRAFTS
            why = f"{_MOST_DRAFTS} drafts are kept already. Drop one first." if full else None
            if st.button("Keep this draft", key="keep-draft", disabled=full, help=why) and text == own:
                st.toast("This is its own text. Change it first, under “Edit its text”.")
            if text in kept:
                st.button("Drop this draft", on_click=_keep, args=(item, [one for one in kept if one != text]))
        if now.warning:
            notice(now.warning, "warn")
        if len(drafts) > 1:
            _side_by_side(drafts, own, text, retype)
            if indifference := run.editor.indifference(item):
                notice(indifference)


def _side_by_side(drafts: pd.DataFrame, own: str | None, text: str, retype: Callable[[str], None]) -> None:
    texts = {str(row): one for row, one in enumerate(drafts["text"])}
    rows = []
    for row, one in enumerate(drafts.itertuples()):
        title = "Its own text" if one.text == own else f"Draft {row + (own is None)}"
        badge = "unusual" if one.warning else ""
        rows.append(Row(str(row), title, shorten(one.text, 240), badge=badge, tail=f"reach {one.reach:,}"))
    shown = next(row for row, one in texts.items() if one == text)
    row_list("drafts", "Drafts", rows, lambda row: retype(texts.get(row, text)), chosen=shown)
    footnote("Click a text to go back to it. A draft that you have not kept is lost when you do.", "drafts", drafts)


def _every_draft() -> dict[str | None, list[str]]:
    """By item. The address holds a list for each: its id, and then its drafts."""
    with suppress(ValueError, TypeError, RecursionError):
        return {item: list(map(str, texts[:_MOST_DRAFTS])) for item, *texts in json.loads(view.get("drafts") or "")}
    return {}


def _keep(item: str | None, texts: list[str]) -> None:
    every = [[whose, *drafts] for whose, drafts in (_every_draft() | {item: texts}).items() if drafts]
    view.put(drafts=json.dumps(every, ensure_ascii=False) if every else None)


def catalogue(run: Run, kind: Kind) -> None:
    columns = list(run.data.attributes)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = view.one_of("by", [_WHOLE, *columns])
        if columns:
            chosen = view.bound("by", column, lambda by: view.put(by=by, group=None, word=None))
            st.selectbox("Within", [_WHOLE, *columns], width=220, **chosen)
        beside = st.container(width=320)
    most = _measured(run)
    by = None if column == _WHOLE else column
    group = None
    table = run.editor.words(most, by)
    table = table[~table["word"].str.isdecimal()]  # years would lead, in a run that reads them
    groups = list(values_of(run.data.attributes[by])) if by else []
    if groups:
        group = view.one_of("group", groups)
        beside.selectbox("Value", groups, **view.bound("group", group, lambda one: view.put(group=one, word=None)))
        if len(groups) == MOST_VALUES:
            quiet(f"The column's {MOST_VALUES} commonest values are offered.")
        table = table[table["group"] == group]
    if table.empty:
        notice(f"No word stands in {FEWEST_ITEMS} or more of these items, so none has a mean to give.")
        return

    finding(in_words(table))
    left, right = st.columns([7, 5], gap="medium")
    with left:
        reading = (
            "Each word's mean effect on the score of an item that has it, for the item's own users, with its 95% "
            "interval. Click a dot for its items."
        )
        show("catalogue", words_chart(extremes(table, _DRAWN)), reading, table, lambda word: view.put(word=word))
        verdict(run, kind.but(remark=""))
    with right:
        side = view.tabs("side", {"helps": "Help most", "hurts": "Hurt most"}, lambda to: view.put(side=to, word=None))
        listed = (table[table["effect"] > 0] if side == "helps" else table[table["effect"] < 0][::-1]).head(_MOST_WORDS)
        word = view.one_of("word", [*listed["word"], *table["word"]])
        rows = list(map(_word_row, listed.itertuples()))
        row_list("catalogue", "Words", rows, lambda word: view.put(word=word), 300, chosen=word)
        if rows or view.get("word") == word:
            _items(run.editor.items_behind(most, word, by, group), word)
        else:
            quiet(f"On average, no word here {side}.")


def _measured(run: Run) -> int:
    """Read the items, with progress, and return how many were asked for."""
    most = MOST_ITEMS if view.get("whole") else _AT_FIRST
    items, texts = measurable(run.data, most)
    bar = st.empty()
    for step, done in enumerate(run.editor.measure(most)):
        if step % 25 == 0:
            bar.progress(done, f"Removing each word of {len(items):,} items, one at a time.")
    bar.empty()
    if len(items) < texts:
        with st.container(horizontal=True, vertical_alignment="center"):
            quiet(f"This is from a random sample of {len(items):,} of the {texts:,} items that have a text.")
            if most < MOST_ITEMS:
                st.button(f"Read {min(texts, MOST_ITEMS):,} of them", on_click=view.put, kwargs={"whole": "1"})
    return most


def _word_row(one: Any) -> Row:
    attention = "" if pd.isna(one.attention) else f", with {one.attention:.1%} of their attention"
    detail = f"In {one.items:,} items{attention}. Interval {one.low:+.3f} to {one.high:+.3f}."
    trend: Literal["", "up", "down"] = "up" if one.low > 0 else "down" if one.high < 0 else ""
    return Row(one.word, one.word, detail, tail=f"{one.effect:+.3f}", trend=trend)


def _items(found: pd.DataFrame, word: str) -> None:
    caption("Click one to read it.", f"The effect of “{word}” on each item.", "items-behind-word", found)
    rows = [Row(one.item_id, one.title, tail=f"{one.effect:+.3f}") for one in found.head(_MOST_WORDS).itertuples()]
    row_list("behind", "Items with the word", rows, _read, 240)


def _read(item: str) -> None:
    """For everyone and as it is written, which is how its effect here was measured."""
    view.put(item=item, mode="item", shade="effect", user=None, whatif=None)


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
