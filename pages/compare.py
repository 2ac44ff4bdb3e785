"""What a change did: two runs' paired difference where they share a split, and for any two, how their lists differ."""

from functools import partial

import pandas as pd
import streamlit as st

from pages.components import runs, view
from pages.components.pickers import choose, held_out_subset
from pages.components.second_run import both_receipts
from pages.components.subject import show_item, show_user
from pages.components.text import finding, line, notice, page_title, plain_table, quiet
from pages.components.widgets import Row, caption, footnote, row_list, show_pair
from recsys_core import Run, WhatIf
from recsys_core.api.comparing import change_between, epochs_of, remembered_diff, stored_ranks
from recsys_core.data.notes import counted
from recsys_core.insight.diff import Diff
from recsys_core.views.audit import Tone
from recsys_core.views.curves import before_and_after
from recsys_core.views.runs import data_of, settings_apart, unfinished

_MOST_ROWS = 30
_HEIGHT = 250
_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}


def changes(found: Diff) -> None:
    finding(str(found))
    people, *sides = st.columns(3, gap="medium")
    with people:
        users = found.changed_users
        rows = [Row(one.user_id, one.name, tail=f"{one.overlap:.0%} stays") for one in users[:_MOST_ROWS].itertuples()]
        title = f"{counted(len(users), 'list')} changed"
        caption("", title, "changed-users", users)
        row_list("changed-users", title, rows, show_user, _HEIGHT, "opened")
    for column, side, table in zip(sides, ("gained", "lost"), (found.gained, found.lost), strict=True):
        with column:
            changed_items(side, table)
    quiet("The largest change comes first. An item's figures are the lists that it is in. Click a row to see it below.")


def changed_items(side: str, table: pd.DataFrame) -> None:
    shown = table.head(_MOST_ROWS)
    users = dict(zip(shown["item_id"], shown["user_id"], strict=True))
    rows = [Row(one.item_id, one.title, tail=f"{one.before:,} → {one.after:,}") for one in shown.itertuples()]
    title = f"{counted(len(table), 'item')} {side}"
    caption("", title, f"items-{side}", table)
    row_list(f"items-{side}", title, rows, lambda item: show_user(users.get(item), item), _HEIGHT, "opened")


def one_list(name: str, own: pd.DataFrame, other: pd.DataFrame, item: str) -> None:
    """Each item has its rank in the `other` list."""
    ranks = dict(zip(other["item_id"], other["rank"], strict=True))
    rows = []
    for one in own.itertuples():
        row = partial(Row, one.item_id, one.title, lead=str(one.rank))
        if one.item_id in ranks:
            rows.append(row(tail=f"{'now' if name == 'Before' else 'was'} {ranks[one.item_id]}"))
        else:
            rows.append(row(tail="left", trend="down") if name == "Before" else row(tail="new", trend="up"))
    line("" if rows else "This run has no list for the user.", name)
    row_list(f"list-{name}", f"The list {name.lower()}", rows, show_item, chosen=item)


def pick_before(after: Run) -> Run:
    """The run that the address names, or else the one that `after` started from. Never any other, unasked."""
    alike = runs.same_data(after.stored)
    labels = runs.labels()
    origin = after.stored.record.started_from
    others = runs.others(after.stored)
    wanted = view.get("other") or next((key for key, run in others.items() if origin in (key, run.folder.name)), None)
    key = wanted if wanted in others else None
    named = {key: labels[key] if key in alike else f"{labels[key]} (on other data)" for key in others}
    st.selectbox("Before", placeholder="Choose a run", **view.among("other", named, key))
    if key is None:
        if wanted is not None:
            why = "is the run in the sidebar too" if wanted == runs.current_key() else "is not a trained run here"
            notice(f"“{wanted}” {why}. Choose another.", "warn")
        else:
            notice("Choose any other run, on this data or not." if others else "There is no second run to compare.")
        view.stop()
    view.put(other=key)
    return runs.opened(key)


def accuracy(before: Run, after: Run) -> None:
    on = held_out_subset([before.stored, after.stored])
    stored = {"Before": before.stored, "After": after.stored}
    change = change_between(before.stored, after.stored, on)
    table = change.per_user
    notice(
        f"NDCG@10 went from {table['before'].mean():.4f} to {table['after'].mean():.4f} on {after.data.name}: "
        f"{change}, with the 95% interval of the difference over the same {counted(len(table), 'user')}. "
        "Another seed moves it too.",
        _TONES.get(change.verdict, "info"),
        f"{change.verdict.capitalize()}.",
    )
    show_pair(before_and_after({name: stored_ranks(run, on) for name, run in stored.items()}, epochs_of(stored)))

    st.subheader("Who gained, and who lost", anchor=False)
    sides = {"gained": table[table["change"] > 0], "lost": table[table["change"] < 0].iloc[::-1]}
    for (side, users), column in zip(sides.items(), st.columns(2, gap="medium"), strict=True):
        rows = [
            Row(one.user_id, after.user_name(one.user_id), tail=f"{one.before:.2f} → {one.after:.2f}")
            for one in users.head(_MOST_ROWS).itertuples()
        ]
        with column:
            line("", f"{len(users):,} {side}")
            row_list(side, f"Users who {side}", rows, show_user, 220, "opened")
    reading = "Each user's NDCG@10, before and after, the largest change first. Click one to see their lists below."
    footnote(reading, "changes", table)


def one_user(before: Run, after: Run, found: Diff) -> None:
    users = after.user_choices[after.user_choices.index.isin(before.user_choices.index)]
    user, item = view.get("user"), view.get("item")
    if user not in users.index:
        if user is not None:
            notice(f"The user “{user}” is not in both runs. This is another.", "warn")
        user = next(iter(found.changed_users["user_id"]), users.index[0])
        item = None
    pair = {"Before": before, "After": after}
    items = pd.concat([after.item_choices, before.item_choices.drop(after.item_choices.index, errors="ignore")])
    if item not in items.index:
        if item is not None:
            notice(f"There is no item “{item}” in either run's data. This is another.", "warn")
        item = after.top_item(user)
    who, what = st.columns([3, 7], gap="medium")
    with who:
        choose("User", users, "user", user, show_user)
    with what:
        choose("Item", items, "item", item, show_item)
    old, new = (run.recommend(user, found.k) for run in (before, after))
    left, right = st.columns(2, gap="medium")
    with left:
        one_list("Before", old, new, str(item))
    with right:
        one_list("After", new, old, str(item))
    having = {name: run for name, run in pair.items() if item in run.item_choices.index and not run.about.lists_only}
    for name, run in pair.items():
        absent = run.about.no_evidence if run.about.lists_only else "This run's data does not have the item."
        line(run.explain(user, str(item), what_if=WhatIf()).reason if name in having else absent, f"{name}:")
    if len(having) == len(pair):
        both_receipts(pair, user, str(item), [WhatIf()] * 2)


page_title("Compare", "What did a change do? The run in the sidebar is “after”. Choose the one that came before it.")
after = runs.current_run()
before = pick_before(after)
for name, run in (("Before", before), ("After", after)):
    line(data_of(run.stored), f"{name}:")
    if how := unfinished(run.stored, run.stored.record):
        notice(f"“{run.name}” is {how}, so these are only its best weights so far.", "warn", f"{name}:")
if before.stored.record.fingerprint == after.stored.record.fingerprint:
    accuracy(before, after)
else:
    notice("These runs have other data or splits, so their accuracy cannot be compared. Their lists can, by id.")

st.subheader("What differs", anchor=False)
apart = settings_apart(before.stored, after.stored)
if len(apart):
    plain_table(apart)
else:
    quiet("Their records show no difference in model, rules, settings or seed.")

st.subheader("How the lists changed", anchor=False)
with st.spinner("Listing every user's recommendations"):
    found = remembered_diff(before, after)
changes(found)
with st.container(key="opened"):
    st.subheader("One user, before and after", anchor=False)
    one_user(before, after, found)
