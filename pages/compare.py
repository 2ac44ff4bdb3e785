"""What a change did: two runs' settings and curves, their paired difference, and who gained and who lost."""

import streamlit as st

from pages.components.explain.second_run import both_receipts, pick_other
from pages.components.runs.subsets import held_out_subset
from pages.components.shell import navigation, runs, view
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import download, show
from pages.components.widgets.pickers import item_in_url, pick_item, pick_user
from pages.components.widgets.text import Tone, line, notice, page_title, plain_table, quiet
from recsys_core import WhatIf
from recsys_core.api.comparing import change_between, epochs_of, settings_apart, stacked, stored_ranks
from recsys_core.plots.lines import lines_chart

TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
MOST_USERS = 30

page_title("Compare", "What did a change do? The run in the sidebar is “after”. Choose the one that came before it.")
after = runs.current_run()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    before = pick_other(after, label="Before")
    if before is None:
        view.stop()
    on = held_out_subset([before.stored, after.stored])
pair = {"Before": before, "After": after}
stored = {name: run.stored for name, run in pair.items()}
ranks = {name: stored_ranks(run, on) for name, run in stored.items()}
change = change_between(before.stored, after.stored, on)
table = change.per_user
notice(
    f"NDCG@10 went from {table['before'].mean():.4f} to {table['after'].mean():.4f} on {after.data.name}: "
    f"{change}, with the 95% interval of the difference over the same {len(table):,} users. Another seed moves it too.",
    TONES.get(change.verdict, "info"),
    f"{change.verdict.capitalize()}.",
)

left, right = st.columns(2, gap="medium")
with left:
    curves = stacked({name: ranked.curve("ndcg") for name, ranked in ranks.items()})
    chart = lines_chart(curves, "k", "mean", ("k, the length of the list", "NDCG@k"), list(pair))
    show("compare-by-k", chart, "Each run's own 95% band. They can overlap though the difference is real.", curves)
if (epochs := epochs_of(stored)) is not None:
    with right:
        epochs = epochs[epochs["series"].isin(list(pair))]
        chart = lines_chart(epochs, "epoch", "ndcg", ("Epoch", "Validation NDCG@10"), list(pair))
        show("compare-by-epoch", chart, "How each run trained. It keeps the weights of its highest point.", epochs)

st.subheader("What differs", anchor=False)
if len(apart := settings_apart(before.stored, after.stored)):
    plain_table(apart)
else:
    quiet("Both runs have the same settings and seed.")

st.subheader("Who gained, and who lost", anchor=False)
sides = {"gained": table[table["change"] > 0], "lost": table[table["change"] < 0].iloc[::-1]}
for (side, users), column in zip(sides.items(), st.columns(2, gap="medium"), strict=True):
    rows = [
        Row(one.user_id, after.user_name(one.user_id), tail=f"{one.before:.2f} → {one.after:.2f}")
        for one in users.head(MOST_USERS).itertuples()
    ]
    with column:
        line("", f"{len(users):,} {side}")
        if rows:
            row_list(side, f"Users who {side}", rows, lambda user: navigation.later("recommendations", user=user), 220)
with st.container(horizontal=True, wrap=False):
    quiet("Each user's NDCG@10, before and after, the largest change first. Click one to see both of their lists.")
    download("changes", table)
navigation.go_if_asked(item=None, whatif=None, panel="beside", other=view.get("other"))

st.subheader("The same recommendation, before and after", anchor=False)
who, what = st.columns([3, 7], gap="medium")
with who:
    user = pick_user(after)
with what:
    item = item_in_url(after, after.top_item(user))
    pick_item(after, item)
both_receipts(pair, user, item, [WhatIf()] * 2)
