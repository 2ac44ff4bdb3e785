"""Two runs side by side."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import pandas as pd
import streamlit as st

from pages.components.shell import runs, view
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download, show
from pages.components.widgets.text import line, notice, quiet
from recsys_core.explain import lists, receipts
from recsys_core.explain.audit.agreement import agreement, side_by_side
from recsys_core.explain.names import NOUNS
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.shortening import strongest
from recsys_core.store.runs import StoredRun


def pick_other(run: StoredRun, same_model: bool = False, label: str = "Second run") -> StoredRun | None:
    keys = [
        key
        for key, other in runs.same_data(run).items()
        if other.folder != run.folder and (other.model_type is run.model_type or not same_model)
    ]
    if not keys:
        what = "of this model on this data. Train one with another seed" if same_model else "on this data. Train one"
        notice(f"There is no second run {what} to compare.")
        return None
    origin = run.record.started_from
    view.put(other=(key := view.one_of("other", keys, origin if origin in keys else None)))
    st.selectbox(label, keys, format_func=runs.labels().__getitem__, **view.bound("other", key))
    return runs.opened(key)


def second_list(
    run: StoredRun, user: int, item: int, edit: Edit, mine: pd.DataFrame, k: int, held_out: set[str]
) -> None:
    other = pick_other(run)
    if other is None:
        return
    # Each run numbers its own words, so only changes to the user carry over.
    carries = edit.changes <= other.model.accepts - {"word"}
    if not carries:
        notice("The second run cannot take this what-if, so it is shown without it.", "warn")
    its_edit = edit if carries else NO_EDIT
    theirs, ranks = (
        runs.computed(other, lists.recommend, user, k, its_edit),
        dict(zip(mine["item_id"], mine["rank"], strict=True)),
    )
    line(f"The two lists share {theirs['item_id'].isin(ranks).sum()} of {len(theirs)} items.")
    rows = [
        Row(
            entry.item_id,
            entry.title,
            lead=str(entry.rank),
            badge="✓ hit" * (entry.item_id in held_out),
            tail=f"rank {ranks[entry.item_id]} in the first" if entry.item_id in ranks else "",
            state="chosen" if entry.item_id == run.data.items.index[item] else "",
        )
        for entry in theirs.itertuples()
    ]
    row_list("second-list", "The second run's list", rows, lambda clicked: view.put(item=clicked))

    both_receipts({"run 1": run, "run 2": other}, user, item, (edit, its_edit))
    if other.model_type is run.model_type and run.model.attends:
        agreement_table(run, other)


def both_receipts(
    pair: Mapping[str, StoredRun], user: int, item: int, edits: Sequence[Edit] = (NO_EDIT, NO_EDIT)
) -> None:
    """One recommendation as two runs explain it. The keys are short names for them."""
    one, two = map(str.lower, pair)
    first, second = (
        runs.computed(run, receipts.explain, user, item, edit) for run, edit in zip(pair.values(), edits, strict=True)
    )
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
        chart = columns_chart(strongest(pieces, [*weights, *effects], 8), weights, effects)
        reading = f"The {NOUNS[str(kind)]}s that both runs read. Each run scores on its own scale."
        show(f"side-by-side-{kind}", chart, reading, pieces)


def agreement_table(run: StoredRun, other: StoredRun) -> None:
    with st.spinner("Explaining the same pairs with both runs"):
        table = _agreement(run, other)
    for row in table.dropna().itertuples():
        line(
            f"over {row.pairs} recommendations, the two runs order their attention with Kendall's tau "
            f"{row.attention_tau:.2f}, "
            f"and their effects with {row.effect_tau:.2f}. They attend most to the same one "
            f"{row.same_top:.0%} of the time; "
            f"chance gives {row.same_top_by_chance:.0%}.",
            f"{NOUNS[row.kind].capitalize()}s:",
        )
    with st.container(horizontal=True, wrap=False):
        quiet(
            "Tau is 1 for the same order and 0 for unrelated ones. Attention that changes with the seed "
            "is an accident of training."
        )
        download("agreement", table)


@lru_cache(maxsize=2)
def _agreement(run: StoredRun, other: StoredRun) -> pd.DataFrame:
    return agreement(run.scorer, other.scorer)
