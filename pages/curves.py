"""Judge runs that share their data and split, beside the baselines."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from pages.components import runs, view
from pages.components.pickers import held_out_subset
from pages.components.text import command, notice, notices, page_title, plain_table, quiet
from pages.components.view import writable
from pages.components.widgets import download, file_button, show, show_pair
from recsys_core.api.comparing import can_be_judged, epochs_of, ranks_of, training_gain
from recsys_core.api.jobs import once
from recsys_core.data.notes import counted
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.protocol import Ranks
from recsys_core.explain.naming import listing
from recsys_core.jobs import queue
from recsys_core.store.activity import ACTIVE
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import missing_baselines
from recsys_core.views.audit import on_training
from recsys_core.views.commands import run_command
from recsys_core.views.curves import by_epoch, by_length, by_quarter, losses
from recsys_core.views.runs import NAMES, leaderboard, left_out
from recsys_core.views.tables import as_latex, as_markdown

AT_FIRST = 8  # runs


def leaderboard_table(keys: Sequence[str], judged: Ranks, table: pd.DataFrame) -> None:
    plain_table(table)
    name = f"leaderboard-{judged.on}"
    users = counted(len(judged.users), "user")
    with st.container(horizontal=True):
        quiet(f"Means over {users}. The interval is the last metric's.{left_out(judged.left_out)}")
        download(name, table)
        file_button("Markdown", lambda: as_markdown(table), f"{name}.md")
        file_button("LaTeX", lambda: as_latex(table), f"{name}.tex")
    with st.expander("The commands that reproduce these runs", key="commands", on_change="rerun") as box:
        for key in keys if box.open else ():
            quiet(runs.labels()[key])
            command(run_command(key, runs.opened(key).stored))


def baselines_offer(run: StoredRun) -> None:
    fingerprint = run.record.fingerprint
    siblings = {key: runs.library().runs[key] for key, one in runs.records().items() if one.fingerprint == fingerprint}
    if siblings.keys() & runs.active().keys():
        notice("Some runs on this data are still training. Reload to see them.")
    missing = missing_baselines(run, list(siblings.values()))
    if missing and writable():
        with st.container(horizontal=True, vertical_alignment="center"):
            titles = listing([model_type.title for model_type in missing])
            if st.button(f"Train {titles}"):
                once(queue.submit_all, [model_type.name for model_type in missing], run.data)
                st.rerun()
            quiet("Simple models, well tuned, often beat neural ones. See whether they do here.")


page_title("Curves", "How well runs rank held-out items. Only runs on the same data and split are drawn together.")
run = runs.current_run().stored
comparable = runs.same_data(run)
labels = runs.labels()
mine = runs.current_key()
usual = [key for key in comparable if key != mine and runs.records()[key].status not in ACTIVE]
baselines = {comparable[key].model_type: key for key in reversed(usual) if comparable[key].model_type.baseline}
usual = list(dict.fromkeys([mine, *reversed(baselines.values()), *usual]))[:AT_FIRST]
keys = view.several("Runs", "runs", runs.labels_of(comparable), usual)
if not keys:
    notice("Choose one or more runs to draw.")
    view.stop()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    on = held_out_subset([run])
    protocols = {"full": "All items", "sampled": "100 sampled"}
    protocol = view.tabs("protocol", protocols) if can_be_judged(run, on, "sampled") else "full"
    extra = view.one_of("metric", list(NAMES), "ndcg")
    st.selectbox("Metric", width=130, **view.among("metric", NAMES, extra))
    k = view.slider("k", "k", 1, MAX_K, 10)
if protocol == "sampled":
    why = "That flatters every model, and is for comparing with papers."
    notice(f"Each held-out item is ranked among only 100 random others. {why}", "warn", "Sampled.")
if on == "test":
    notice("Choose settings on validation. A test figure that guided a choice is no longer a fair one.")

if unjudged := [labels[key] for key in keys if not can_be_judged(comparable[key], on, protocol)]:
    notice(f"Adopted lists are judged on test alone, against all items, so this leaves out: {', '.join(unjudged)}.")

with st.spinner("Ranking"):
    chosen = {labels[key]: comparable[key] for key in keys}
    ranks = ranks_of(chosen, on, protocol)
metrics = ["recall", "ndcg" if extra == "recall" else extra]
show_pair(by_length(ranks, metric) for metric in metrics)

st.subheader("Leaderboard", anchor=False)
leaderboard_table(keys, next(iter(ranks.values())), leaderboard(ranks, chosen, metrics, k))
if more := len(comparable) - len(keys):
    quiet(f"{more:,} more on this data can be added above. The Runs page has every run's NDCG@10.")
baselines_offer(run)

epochs = epochs_of(chosen)
if epochs is not None:
    st.subheader("By epoch", anchor=False)
    series = list(ranks_of(chosen, "valid", "full"))
    show_pair(by_epoch(epochs, metric, series) for metric in ("recall", "ndcg"))
    for name, one in chosen.items():
        notices(on_training(training_gain(one), f"{name}."))
    show(*losses(epochs, chosen, list(ranks)))

st.subheader("For whom, and for what", anchor=False)
show_pair(by_quarter(ranks, run.data, "ndcg" if extra == "coverage" else extra, k))
