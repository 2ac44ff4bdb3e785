"""A receipt, and the questions that follow from it."""

from collections.abc import Callable
from typing import cast

import pandas as pd
import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, verdict
from pages.components.shell import navigation, view
from pages.components.shell.runs import computed
from pages.components.widgets.clickable import word_heatmap
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import item_in_url, pick_item
from pages.components.widgets.text import heading, line, notice, quiet
from recsys_core.explain import receipts
from recsys_core.explain.counterfactuals import counterfactual
from recsys_core.explain.items import item_neighbors, item_words
from recsys_core.explain.names import NOUNS, meaning_of_parts
from recsys_core.exports.commands import receipt_page
from recsys_core.exports.text import as_csv, as_json
from recsys_core.models.base.edits import NO_EDIT, Edit, Kind
from recsys_core.plots.bars import columns_chart, waterfall_chart
from recsys_core.plots.shortening import strongest, waterfall
from recsys_core.store.runs import StoredRun


def headline(run: StoredRun, user: int, item: int, edit: Edit) -> receipts.Explanation:
    receipt = computed(run, receipts.explain, user, item, edit)
    heading(receipt.title)
    lead = f"Score {receipt.score:.3f}, rank {receipt.rank:,}"
    if edit != NO_EDIT:
        before = computed(run, receipts.explain, user, item, NO_EDIT)
        lead += f" (was {before.score:.3f}, rank {before.rank:,})"
    line(receipt.reason + " The user has it already, so no list shows it." * receipt.taken, f"{lead}.")
    return receipt


def parts_chart(run: StoredRun, steps: pd.DataFrame) -> None:
    show(
        "parts",
        waterfall_chart(steps),
        f"These terms add up to the score exactly. {meaning_of_parts(run.model)}",
        steps,
    )


def full_receipt(run: StoredRun, user: int, item: int, edit: Edit, k: int) -> None:
    receipt = headline(run, user, item, edit)
    parts_chart(run, waterfall(receipt, run.model, 4))
    kinds = run.model.kinds
    if kinds:
        titles = {str(kind): f"{NOUNS[kind].capitalize()}s" for kind in kinds}
        kind = cast(Kind, view.tabs("evidence", titles) if len(kinds) > 1 else kinds[0])
        _evidence(run, user, item, edit, receipt, kind)
        _counterfactual(run, user, item, k)
    _take_away(run, receipt)


def _evidence(run: StoredRun, user: int, item: int, edit: Edit, receipt: receipts.Explanation, kind: Kind) -> None:
    evidence_chart("evidence", kind, receipt.evidence[receipt.evidence["kind"] == kind])
    if kind == "word":
        shade = "attention" if kind in run.model.attends else "effect"
        word_heatmap(
            "receipt-words",
            computed(run, item_words, item, edit, user),
            shade,
            whatif.toggler("remove_words", receipt.item_id),
        )
        quiet(f"Shaded by {shade}. Click a word to remove it, and the list ranks again.")
    elif kind == "neighbor":
        around = computed(run, item_neighbors, item)
        whatif.neighbor_controls(run, item, list(zip(around["item_id"], around["title"], strict=True)))
    verdict(run, kind)
    quiet(run.model.remarks.get(kind, ""))
    if kind in run.model.attends:
        page = navigation.PAGE_OF_KIND[kind]
        navigation.link(page, f"More on the {navigation.PAGES[page][0]} page", item=receipt.item_id)


def _counterfactual(run: StoredRun, user: int, item: int, k: int) -> None:
    with st.expander(f"What would drop it from the top {k}?", key="counterfactual", on_change="rerun") as box:
        if not box.open:
            return
        options = {"any": "Any evidence", **{str(kind): f"{NOUNS[kind].capitalize()}s" for kind in run.model.kinds}}
        among = view.tabs("among", options) if len(options) > 2 else "any"
        found = computed(run, counterfactual, user, item, k, whatif.current(), None if among == "any" else among)
        notice(found.sentence, "good" if found.found else "info")
        if found.found:
            quiet("Checked by ranking the whole catalogue again. Put any one of them back, and the item returns.")
            st.button("Apply as a what-if", on_click=whatif.apply, args=(found.what_if,))


def _take_away(run: StoredRun, receipt: receipts.Explanation) -> None:
    what_if = whatif.current()
    files: dict[str, tuple[str, Callable[[], str | bytes]]] = {
        "html": ("Receipt as a page", lambda: receipt_page(run, receipt, what_if)),
        "json": ("JSON", lambda: as_json(receipt)),
        "csv": ("CSV", lambda: as_csv(receipt.evidence).encode("utf-8-sig")),
    }
    with st.container(horizontal=True):
        for suffix, (label, make) in files.items():
            st.download_button(
                label, make, f"receipt.{suffix}", key=f"receipt-{suffix}", on_click="ignore", icon=":material/download:"
            )
    quiet("The address in your browser restores this view, what-if included.")


def this_and_not_that(run: StoredRun, user: int, item: int, edit: Edit, listed: list[int]) -> None:
    others = [other for other in (*listed, 0, 1) if other != item and other < run.data.n_items]
    other = item_in_url(run, others[0] if others else item, "versus")
    pick_item(run, other, "And not", "versus")
    found = computed(run, receipts.contrast, user, item, other, edit)
    titles = run.data.titles
    line(f"“{titles[item]}” scores {abs(found.gap):.3f} {'above' if found.gap >= 0 else 'below'} “{titles[other]}”.")
    columns = {"item": "This", "other": "That", "gap": "Gap"}
    parts = found.parts.rename(columns={"name": "label"})
    show("gap-parts", columns_chart(parts, {}, columns), "The parts' gaps add up to the whole gap exactly.", parts)
    if len(found.evidence):
        labels = found.evidence["label"] + " (" + found.evidence["kind"].map(NOUNS) + ")"
        pieces = found.evidence.assign(label=labels if len(run.model.kinds) > 1 else found.evidence["label"])
        reading = "Each piece's effect on both scores. A positive gap favours this item, and a negative one that."
        show("gap-evidence", columns_chart(strongest(pieces, ["gap"], 12), {}, columns), reading, found.evidence)
