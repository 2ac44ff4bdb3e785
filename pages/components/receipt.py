"""A receipt, and the questions that follow from it."""

from functools import partial

import pandas as pd
import streamlit as st

from pages.components import navigation, view, whatif
from pages.components.evidence import draw_maps, evidence_chart, shaded_text, verdict
from pages.components.navigation import awaited
from pages.components.pickers import pick_item
from pages.components.text import bar_table, heading, line, notice, quiet
from pages.components.widgets import file_button, for_excel, show
from recsys_core import Run, WhatIf
from recsys_core.api.explaining import NEW_USER, starting_point
from recsys_core.explain.receipts import Explanation
from recsys_core.models.base.evidence import ITEMS, USERS, Kind
from recsys_core.views.audit import verdicts_in_short
from recsys_core.views.evidence import gap_figures, logit_figure, parts_figure, pieces_of, strongest_table
from recsys_core.views.tables import as_json

_STRONGEST = "(strongest)"
_PARTS = "(parts)"


def headline(run: Run, user: str | None, item: str, what_if: WhatIf) -> Explanation:
    awaited(run.measuring(user, [item], what_if))
    receipt = run.receipt(user, item, what_if)
    start = starting_point(user, what_if)
    heading(receipt.title)
    lead = f"Score {receipt.score:.3f}, rank {receipt.rank:,}"
    if what_if != start:
        before = run.receipt(user, item, start)
        lead += f" (was {before.score:.3f}, rank {before.rank:,})"
    seen = " The user has seen it already, so no list shows it." if receipt.taken else ""
    line(receipt.reason + seen, f"{lead}.")
    if receipt.rules:
        notice(receipt.rules)
    return receipt


def full_receipt(run: Run, user: str | None, item: str, what_if: WhatIf, k: int) -> None:
    receipt = headline(run, user, item, what_if)
    kinds = run.about.kinds
    tabs = {_STRONGEST: "Strongest", **_titles(run), _PARTS: "Parts of the score"}
    chosen = view.tabs("evidence", tabs) if kinds else _STRONGEST
    if chosen == _STRONGEST:
        strongest_evidence(run, receipt)
    elif chosen == _PARTS:
        show(*parts_figure(run.about, receipt))
    else:
        _one_kind(run, receipt, run.about.kind_named(chosen), what_if)
    if kinds:
        _counterfactual(run, receipt, what_if, k)
    _take_away(run, receipt, what_if)


def strongest_evidence(run: Run, receipt: Explanation) -> None:
    table, reading = strongest_table(run.about.kinds, receipt)
    if len(table):
        bar_table(table)
    quiet(reading)
    if run.about.attends:
        quiet(verdicts_in_short(run.stored))


def _titles(run: Run) -> dict[str, str]:
    return {kind.name: kind.nouns.capitalize() for kind in run.about.kinds}


def _one_kind(run: Run, receipt: Explanation, kind: Kind, what_if: WhatIf) -> None:
    user = receipt.user_id
    item = receipt.item_id
    pieces = pieces_of(receipt, kind)
    evidence_chart("evidence", kind, pieces)
    if kind == run.text_kind:
        words = run.item_words(item, what_if, NEW_USER if user is None else user)
        shaded_text("receipt-words", kind, words, whatif.toggler(kind, item))
    elif kind.shape not in (("user", ITEMS), ("user", USERS)):  # those two are removed in the what-if panel
        before = pieces_of(run.receipt(user, item, starting_point(user, what_if)), kind)
        whatif.piece_controls(kind, item, pd.concat([before, pieces]).drop_duplicates("id"))
    if kind.logit_terms and len(pieces):
        with st.expander("What this attention is made of", key="logits", on_change="rerun") as box:
            if box.open:
                show(*logit_figure(kind, pieces))
    verdict(run, kind)
    if page := navigation.page_for(run, kind):
        navigation.link(page, f"More on the {navigation.PAGES[page][0]} page", item=item)
    elif kind.maps:
        draw_maps(run.declared_maps(kind, user, item, what_if))


def _counterfactual(run: Run, receipt: Explanation, what_if: WhatIf, k: int) -> None:
    user = receipt.user_id
    item = receipt.item_id
    with st.expander(f"What would drop it from the top {k}?", key="counterfactual", on_change="rerun") as box:
        if not box.open:
            return
        was = run.receipt(user, item, starting_point(user, what_if)).rank
        if was <= k < receipt.rank:
            notice(f"This what-if has done it: the item fell from rank {was:,} to {receipt.rank:,}.", "good")
            return
        among = view.tabs("among", {"any": "Any evidence", **_titles(run)}) if len(run.about.kinds) > 1 else "any"
        found = run.counterfactual(user, item, k, kind=None if among == "any" else among, what_if=what_if)
        notice(found.sentence, "good" if found.found else "info")
        if found.found:
            quiet("Checked by ranking the whole catalogue again. Put any one of them back, and the item returns.")
            st.button("Apply as a what-if", on_click=whatif.apply, args=(found.what_if,))


def _take_away(run: Run, receipt: Explanation, what_if: WhatIf) -> None:
    whole = partial(run.explain, receipt.user_id, receipt.item_id, what_if=what_if)  # with every effect
    page = partial(run.explain_html, receipt.user_id, receipt.item_id, what_if=what_if)
    with st.container(horizontal=True):
        file_button("Receipt as a page", page, "receipt.html")
        file_button("JSON", lambda: as_json(whole()), "receipt.json")
        file_button("CSV", lambda: for_excel(whole().evidence), "receipt.csv")


def this_and_not_that(run: Run, user: str | None, item: str, what_if: WhatIf, listed: list[str]) -> None:
    runner_up = next((one for one in (*listed, *run.item_choices.index[:2]) if one != item), item)
    other = pick_item(run, runner_up, "And not", "versus")
    found = run.contrast(user, item, other, what_if=what_if)
    side = "above" if found.gap >= 0 else "below"
    line(f"“{run.title(item)}” scores {abs(found.gap):.3f} {side} “{run.title(other)}”.")
    if found.rules:
        notice(found.rules)
    for figure in gap_figures(run.kinds, found):
        show(*figure)
