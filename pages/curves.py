"""Judge runs that share their data and split, beside the baselines."""

from collections.abc import Sequence

import streamlit as st

from pages.components import runs, view
from pages.components.evidence import training_notice
from pages.components.jobs import once
from pages.components.pickers import held_out_subset
from pages.components.text import notice, page_title, plain_table, quiet
from pages.components.view import writable
from pages.components.widgets import download, file_button, show
from recsys_core.api.comparing import NAMES, can_be_judged, epochs_of, leaderboard, ranks_of, stacked, training_gain
from recsys_core.api.curves import by_epoch, by_length
from recsys_core.data.notes import counted
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.summary import by_activity, by_popularity
from recsys_core.explain.naming import listing
from recsys_core.jobs import queue
from recsys_core.store.activity import ACTIVE
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import missing_baselines
from recsys_core.views.commands import run_command
from recsys_core.views.lines import groups_chart, lines_chart
from recsys_core.views.tables import as_latex, as_markdown

AT_FIRST = 8  # runs


def leaderboard_table(keys: Sequence[str], on: str, protocol: str, metrics: Sequence[str], k: int) -> None:
    labels = runs.labels()
    listed = runs.library().runs
    named = {labels[key]: listed[key] for key in keys}
    ranks = ranks_of(named, on, protocol)
    table = leaderboard(ranks, named, metrics, k)
    judged = next(iter(ranks.values()))
    plain_table(table)
    left_out = f" Users with no history are left out: {judged.left_out:,}." * (judged.left_out > 0)
    with st.container(horizontal=True):
        quiet(f"Means over {counted(len(judged.users), 'user')}. The interval is the last metric's.{left_out}")
        download(name := f"leaderboard-{on}", table)
        file_button("Markdown", lambda: as_markdown(table), f"{name}.md")
        file_button("LaTeX", lambda: as_latex(table), f"{name}.tex")
    with st.expander("The commands that reproduce these runs", key="commands", on_change="rerun") as box:
        for key in keys if box.open else ():
            quiet(labels[key])
            st.code(run_command(key, runs.opened(key).stored), "bash", wrap_lines=True)


def baselines_offer(run: StoredRun) -> None:
    fingerprint = run.record.fingerprint
    listed = runs.library().runs
    records = {key: record for key, record in runs.records().items() if record.fingerprint == fingerprint}
    siblings = [listed[key] for key in records]
    if any(record.status in ACTIVE and listed[key].status in ACTIVE for key, record in records.items()):
        notice("Some runs on this data are still training. Reload to see them.")
    missing = missing_baselines(run, siblings)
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
if not (keys := view.several("Runs", "runs", runs.labels_of(comparable), usual)):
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
    notice(
        "Each held-out item is ranked among only 100 random others. That flatters every model, and is "
        "for comparing with papers.",
        "warn",
        "Sampled.",
    )
if on == "test":
    notice("Choose settings on validation. A test figure that guided a choice is no longer a fair one.")

if unjudged := [labels[key] for key in keys if not can_be_judged(comparable[key], on, protocol)]:
    notice(f"Adopted lists are judged on test alone, against all items, so this leaves out: {', '.join(unjudged)}.")

with st.spinner("Ranking"):
    chosen = {labels[key]: comparable[key] for key in keys}
    ranks = ranks_of(chosen, on, protocol)
series = list(ranks)
sampled = " (sampled)" * (protocol == "sampled")

metrics = ["recall", "ndcg" if extra == "recall" else extra]
for metric, column in zip(metrics, st.columns(2, gap="medium"), strict=True):
    with column:
        show(*by_length(chosen, metric, on, protocol))

st.subheader("Leaderboard", anchor=False)
leaderboard_table(keys, on, protocol, metrics, k)
if more := len(comparable) - len(keys):
    quiet(f"{more:,} more on this data can be added above. The Runs page has every run's NDCG@10.")
baselines_offer(run)

if (epochs := epochs_of(chosen)) is not None:
    st.subheader("By epoch", anchor=False)
    for metric, column in zip(("recall", "ndcg"), st.columns(2, gap="medium"), strict=True):
        with column:
            show(*by_epoch(chosen, metric))
    for name, one in chosen.items():
        training_notice(training_gain(one), f"{name}.")
    losses = epochs.dropna(subset="loss")
    model = chosen[losses["series"].iloc[0]].model_type
    losses = losses[[chosen[name].model_type is model for name in losses["series"]]]
    chart = lines_chart(losses, "epoch", "loss", ("Epoch", "Training loss"), series)
    show("loss", chart, f"Each model has a loss of its own, so only the {model.title} runs are drawn.", losses)

st.subheader("For whom, and for what", anchor=False)
per_user = "ndcg" if extra == "coverage" else extra
left, right = st.columns(2, gap="medium")
with left:
    groups = stacked({name: by_activity(one, run.data, per_user, k) for name, one in ranks.items()})
    chart = groups_chart(groups, ("Items in the user's history", f"{NAMES[per_user]}@{k}{sampled}"), series)
    show("by-activity", chart, "Users in quarters, from the least active to the most.", groups)
with right:
    groups = stacked({name: by_popularity(one, run.data, k) for name, one in ranks.items()})
    chart = groups_chart(groups, ("Training events of the held-out item", f"Found in the top {k}{sampled}"), series)
    show(
        "by-popularity",
        chart,
        "Held-out items in quarters. A rise to the right shows a taste for popular items.",
        groups,
    )
