"""Two runs side by side."""

from collections.abc import Mapping, Sequence

import pandas as pd
import streamlit as st

from pages.components import runs, subject, view
from pages.components.text import line, notice, quiet
from pages.components.widgets import Row, footnote, row_list, show
from recsys_core import Run, WhatIf
from recsys_core.api.comparing import are_twins
from recsys_core.views.audit import findings_on
from recsys_core.views.evidence import side_by_side_figures


def pick_other(run: Run, keys: Sequence[str], label: str) -> Run:
    origin = run.stored.record.started_from
    key = view.one_of("other", keys, origin if origin in keys else None)
    view.put(other=key)
    st.selectbox(label, **view.among("other", runs.labels_of(keys), key))
    return runs.opened(key)


def second_list(
    run: Run, user: str | None, item: str, what_if: WhatIf, mine: pd.DataFrame, k: int, held_out: set[str]
) -> None:
    keys = list(runs.rivals(run.stored))
    if not keys:
        notice(runs.with_way_to_train("There is no second run on this data to compare."))
        return
    other = pick_other(run, keys, "Second run")
    its_own, why_not = other.fitted(what_if, user)
    if why_not:
        notice(f"The second run is shown without the part of this what-if that it cannot take. {why_not}", "warn")
    theirs = other.recommend(user, k, what_if=its_own)
    ranks = dict(zip(mine["item_id"], mine["rank"], strict=True))
    line(f"The two lists share {theirs['item_id'].isin(ranks).sum()} of {len(theirs)} items.")
    rows = [
        Row(
            entry.item_id,
            entry.title,
            lead=str(entry.rank),
            badge="✓ hit" if entry.item_id in held_out else "",
            tail=f"rank {ranks[entry.item_id]} in the first" if entry.item_id in ranks else "",
        )
        for entry in theirs.itertuples()
    ]
    row_list("second-list", "The second run's list", rows, subject.show_item, chosen=item)

    both_receipts({"run 1": run, "run 2": other}, user, item, (what_if, its_own))
    if other.model == run.model and run.about.attends:
        with st.expander("Do the two runs attend alike?", key="agreement", on_change="rerun") as box:
            if box.open:
                agreement_table(run, other)


def both_receipts(pair: Mapping[str, Run], user: str | None, item: str, what_ifs: Sequence[WhatIf]) -> None:
    """One recommendation as two runs explain it. The keys are short names for them."""
    for run in (run for run in pair.values() if run.about.lists_only):
        quiet(f"{run.name}: {run.about.no_evidence}")
        return
    one, two = map(str.lower, pair)
    nouns = next(iter(pair.values())).kinds
    first, second = (run.explain(user, item, what_if=its) for run, its in zip(pair.values(), what_ifs, strict=True))
    line(f"rank {first.rank:,} ({one}) and {second.rank:,} ({two}).", f"{first.title}:")
    figures = side_by_side_figures(nouns, first, second, (one, two))
    if not figures:
        quiet("The two runs explain it from no common evidence.")
    for name, figure in figures.items():
        show(*figure)
        for label, run in pair.items():
            kind = run.about.kind_named(name)
            if kind.attention:
                findings = findings_on(run.stored.audit, kind)
                found = "; ".join(f"{about}: {one.verdict}" for about, one in findings.items())
                notice(f"{found or 'not audited yet'}.", lead=f"Audit of the {kind.nouns}, {label.lower()}:")


def agreement_table(run: Run, other: Run) -> None:
    with st.spinner("Explaining the same pairs with both runs"):
        table = run.agreement(other)
    for row in table.dropna().itertuples():
        line(
            f"over {row.pairs} recommendations, the two runs order their attention with Kendall's tau "
            f"{row.attention_tau:.2f}, and their effects with {row.effect_tau:.2f}. They attend most to the same one "
            f"{row.same_top:.0%} of the time; chance gives {row.same_top_by_chance:.0%}.",
            f"{run.about.kind_named(row.kind).nouns.capitalize()}:",
        )
    luck = "Attention that changes with the seed is an accident of training."
    apart = "These two differ in more than their seed, so this is no test of luck."
    meaning = luck if are_twins(run.stored, other.stored) else apart
    footnote(f"Tau is 1 for the same order and 0 for unrelated ones. {meaning}", "agreement", table)
