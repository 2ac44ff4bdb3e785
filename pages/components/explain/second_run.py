"""Two runs side by side."""

from collections.abc import Mapping, Sequence

import pandas as pd
import streamlit as st

from pages.components.shell import runs, view
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download, show
from pages.components.widgets.text import line, notice, quiet
from recsys_core import WhatIf
from recsys_core.api.browsing import BrowsedRun
from recsys_core.explain.audit.agreement import side_by_side
from recsys_core.explain.past import with_notes
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.shortening import strongest


def pick_other(run: BrowsedRun, same_model: bool = False, label: str = "Second run") -> BrowsedRun | None:
    keys = [
        key
        for key, other in runs.same_data(run.stored).items()
        if other.folder != run.path and (other.record.model == run.model or not same_model)
    ]
    if not keys:
        what = "of this model on this data. Train one with another seed" if same_model else "on this data. Train one"
        notice(f"There is no second run {what} to compare.")
        return None
    origin = run.stored.record.started_from
    view.put(other=(key := view.one_of("other", keys, origin if origin in keys else None)))
    st.selectbox(label, keys, format_func=runs.labels().__getitem__, **view.bound("other", key))
    return runs.opened(key)


def second_list(
    run: BrowsedRun, user: str | None, item: str, what_if: WhatIf, mine: pd.DataFrame, k: int, held_out: set[str]
) -> None:
    other = pick_other(run)
    if other is None:
        return
    its_own = what_if if other.takes(what_if, user) else WhatIf()
    if its_own != what_if:
        notice("The second run cannot take this what-if, so it is shown without it.", "warn")
    theirs, ranks = other.recommend(user, k, what_if=its_own), dict(zip(mine["item_id"], mine["rank"], strict=True))
    line(f"The two lists share {theirs['item_id'].isin(ranks).sum()} of {len(theirs)} items.")
    rows = [
        Row(
            entry.item_id,
            entry.title,
            lead=str(entry.rank),
            badge="✓ hit" * (entry.item_id in held_out),
            tail=f"rank {ranks[entry.item_id]} in the first" if entry.item_id in ranks else "",
            state="chosen" if entry.item_id == item else "",
        )
        for entry in theirs.itertuples()
    ]
    row_list("second-list", "The second run's list", rows, lambda clicked: view.put(item=clicked))

    both_receipts({"run 1": run, "run 2": other}, user, item, (what_if, its_own))
    if other.model == run.model and run.about.attends:
        agreement_table(run, other)


def both_receipts(pair: Mapping[str, BrowsedRun], user: str | None, item: str, what_ifs: Sequence[WhatIf]) -> None:
    """One recommendation as two runs explain it. The keys are short names for them."""
    for run in (run for run in pair.values() if run.about.lists_only):
        quiet(f"{run.name}: {run.about.no_evidence}")
        return
    (one, two), nouns = map(str.lower, pair), next(iter(pair.values())).kinds
    first, second = (run.explain(user, item, what_if=its) for run, its in zip(pair.values(), what_ifs, strict=True))
    line(f"rank {first.rank:,} ({one}) and {second.rank:,} ({two}).", f"{first.title}:")
    both = side_by_side(first, second)
    attended = both.dropna(subset=["attention", "attention_other"], how="all")
    both = attended if len(attended) else both
    if both.empty:
        quiet("The two runs explain it from no common evidence.")
        return
    weights, effects = (
        {name: f"{name.capitalize()} {one}", f"{name}_other": f"{name.capitalize()} {two}"}
        for name in ("attention", "effect")
    )
    for kind, pieces in both.groupby("kind", sort=False):
        noted = pieces.assign(label=with_notes(pieces["label"], pieces)).drop(columns=["rating", "date"])
        chart = columns_chart(strongest(noted, [*weights, *effects], 8), weights, effects)
        reading = f"Each {nouns[str(kind)]} here is read by both runs. Each run scores on its own scale."
        show(f"side-by-side-{kind}", chart, reading, pieces)


def agreement_table(run: BrowsedRun, other: BrowsedRun) -> None:
    with st.spinner("Explaining the same pairs with both runs"):
        table = run.agreement(other)
    for row in table.dropna().itertuples():
        line(
            f"over {row.pairs} recommendations, the two runs order their attention with Kendall's tau "
            f"{row.attention_tau:.2f}, "
            f"and their effects with {row.effect_tau:.2f}. They attend most to the same one "
            f"{row.same_top:.0%} of the time; "
            f"chance gives {row.same_top_by_chance:.0%}.",
            f"{run.about.kind_named(row.kind).nouns.capitalize()}:",
        )
    with st.container(horizontal=True, wrap=False):
        quiet(
            "Tau is 1 for the same order and 0 for unrelated ones. Attention that changes with the seed "
            "is an accident of training."
        )
        download("agreement", table)
