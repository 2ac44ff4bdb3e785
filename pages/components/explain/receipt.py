"""A receipt, and the questions that follow from it."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from pages.components.explain import whatif
from pages.components.explain.evidence import evidence_chart, shaded_text, verdict
from pages.components.explain.maps import draw_maps
from pages.components.shell import navigation, view
from pages.components.shell.fragment import awaited
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import item_in_url, pick_item
from pages.components.widgets.text import heading, line, notice, quiet
from recsys_core import WhatIf
from recsys_core.api.browsing import NEW_USER, BrowsedRun, starting_point
from recsys_core.api.figures import pieces_of, score_parts
from recsys_core.explain.past import with_notes
from recsys_core.explain.receipts import Explanation
from recsys_core.exports.text import as_csv, as_json
from recsys_core.models.base.evidence import ITEMS, USERS, Kind
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.evidence import logit_figure
from recsys_core.plots.shortening import strongest


def headline(run: BrowsedRun, user: str | None, item: str, what_if: WhatIf) -> Explanation:
    awaited(run.measuring(user, [item], what_if))
    receipt, start = run.receipt(user, item, what_if), starting_point(user, what_if)
    heading(receipt.title)
    lead = f"Score {receipt.score:.3f}, rank {receipt.rank:,}"
    if what_if != start:
        before = run.receipt(user, item, start)
        lead += f" (was {before.score:.3f}, rank {before.rank:,})"
    line(receipt.reason + " The user has seen it already, so no list shows it." * receipt.taken, f"{lead}.")
    if receipt.rules:
        notice(receipt.rules)
    return receipt


def full_receipt(run: BrowsedRun, user: str | None, item: str, what_if: WhatIf, k: int) -> None:
    receipt, kinds = headline(run, user, item, what_if), run.about.kinds
    if len((parts := score_parts(run, receipt)).numbers) > 1:
        show(*parts)
    if kinds:
        chosen = view.tabs("evidence", _titles(run)) if len(kinds) > 1 else kinds[0].name
        _evidence(run, receipt, run.about.kind_named(chosen), what_if)
        _counterfactual(run, receipt, what_if, k)
    _take_away(run, receipt, what_if)


def _titles(run: BrowsedRun) -> dict[str, str]:
    return {kind.name: kind.nouns.capitalize() for kind in run.about.kinds}


def _evidence(run: BrowsedRun, receipt: Explanation, kind: Kind, what_if: WhatIf) -> None:
    user, item = receipt.user_id, receipt.item_id
    evidence_chart("evidence", kind, pieces_of(receipt, kind))
    if kind == run.text_kind:
        words = run.item_words(item, what_if, NEW_USER if user is None else user)
        shaded_text("receipt-words", kind, words, whatif.toggler(kind, item))
    elif kind.shape not in (("user", ITEMS), ("user", USERS)):  # those two are removed in the what-if panel
        every = (pieces_of(one, kind) for one in (run.receipt(user, item, starting_point(user, what_if)), receipt))
        whatif.piece_controls(kind, item, pd.concat(every).drop_duplicates("id"))
    if kind.logit_terms and len(pieces := pieces_of(receipt, kind)):
        with st.expander("What this attention is made of", key="logits", on_change="rerun") as box:
            if box.open:
                show(*logit_figure(kind, pieces))
    verdict(run, kind)
    if page := navigation.page_for(run, kind):
        navigation.link(page, f"More on the {navigation.PAGES[page][0]} page", item=item)
    elif kind.maps:
        draw_maps(run.maps(kind, user, item, what_if))


def _counterfactual(run: BrowsedRun, receipt: Explanation, what_if: WhatIf, k: int) -> None:
    user, item = receipt.user_id, receipt.item_id
    with st.expander(f"What would drop it from the top {k}?", key="counterfactual", on_change="rerun") as box:
        if not box.open:
            return
        if (was := run.receipt(user, item, starting_point(user, what_if)).rank) <= k < receipt.rank:
            notice(f"This what-if has done it: the item fell from rank {was:,} to {receipt.rank:,}.", "good")
            return
        among = view.tabs("among", {"any": "Any evidence", **_titles(run)}) if len(run.about.kinds) > 1 else "any"
        found = run.counterfactual(user, item, k, kind=None if among == "any" else among, what_if=what_if)
        notice(found.sentence, "good" if found.found else "info")
        if found.found:
            quiet("Checked by ranking the whole catalogue again. Put any one of them back, and the item returns.")
            st.button("Apply as a what-if", on_click=whatif.apply, args=(found.what_if,))


def _take_away(run: BrowsedRun, receipt: Explanation, what_if: WhatIf) -> None:
    whole = partial(run.explain, receipt.user_id, receipt.item_id, what_if=what_if)  # with every effect
    files: dict[str, tuple[str, Callable[[], str | bytes]]] = {
        "html": ("Receipt as a page", lambda: run.explain_html(receipt.user_id, receipt.item_id, what_if=what_if)),
        "json": ("JSON", lambda: as_json(whole())),
        "csv": ("CSV", lambda: as_csv(whole().evidence).encode("utf-8-sig")),
    }
    with st.container(horizontal=True):
        for suffix, (label, make) in files.items():
            st.download_button(
                label, make, f"receipt.{suffix}", key=f"receipt-{suffix}", on_click="ignore", icon=":material/download:"
            )
    quiet("The address in your browser restores this view, what-if included.")


def this_and_not_that(run: BrowsedRun, user: str | None, item: str, what_if: WhatIf, listed: list[str]) -> None:
    other = item_in_url(
        run, next((one for one in (*listed, *run.item_choices.index[:2]) if one != item), item), "versus"
    )
    pick_item(run, other, "And not", "versus")
    found = run.contrast(user, item, other, what_if=what_if)
    side = "above" if found.gap >= 0 else "below"
    line(f"“{run.title(item)}” scores {abs(found.gap):.3f} {side} “{run.title(other)}”.")
    if found.rules:
        notice(found.rules)
    columns = {"item": "This", "other": "That", "gap": "Gap"}
    parts = found.parts.rename(columns={"name": "label"})
    show("gap-parts", columns_chart(parts, {}, columns), "The parts' gaps add up to the whole gap exactly.", parts)
    if len(pieces := found.evidence):
        labels = pieces["label"] + " (" + pieces["kind"].map(run.kinds) + ")" if len(run.kinds) > 1 else pieces["label"]
        shown = strongest(pieces[list(columns)].assign(label=with_notes(labels, pieces)), ["gap"], 12)
        reading = "Each piece's effect on both scores. A positive gap favours this item, and a negative one that."
        show("gap-evidence", columns_chart(shown, {}, columns), reading, pieces)
