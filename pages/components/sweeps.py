"""A sweep as it runs, and afterwards. All of its state is in its folder, so a reload loses nothing."""

from collections.abc import Callable

import streamlit as st

from pages.components import view
from pages.components.jobs import ending_notice, progress, resume_button, stop_button, watching
from pages.components.text import heading, line, notice, quiet
from pages.components.widgets import Row, row_list, show
from recsys_core.api.jobs import submit_trial
from recsys_core.data.notes import counted
from recsys_core.models.base.config import spelled
from recsys_core.store.activity import ACTIVE
from recsys_core.store.library import delete_sweep
from recsys_core.store.sweeps import Plan, StoredSweep, Trial
from recsys_core.training.sweeps import results
from recsys_core.views.runs import duration
from recsys_core.views.trials import IMPORTANCE_COMES_LATER, importance_figure, search_figure, variants_figure

_MOST_ROWS = 50


def sweep_panel(key: str, sweep: StoredSweep) -> None:
    def draw() -> None:
        trials = sweep.trials
        slot = f"_open-{key}"
        by_number = {str(trial.number): trial for trial in trials}
        clicked = st.session_state.pop(slot, None)
        if clicked in by_number:
            _open(sweep, by_number[clicked])
        _status(key, sweep, trials)
        if any(trial.status != "failed" for trial in trials):
            draw_results = _search if sweep.plan.is_search else _variants
            draw_results(key, sweep.plan, trials, lambda number: st.session_state.update({slot: number}))
        if failed := [trial for trial in trials if trial.status == "failed"]:
            notice(f"Trial {failed[0].number}: {failed[0].message}", "warn", f"{len(failed)} of {len(trials)} failed.")

    watching(lambda: sweep.status, draw)


def _open(sweep: StoredSweep, trial: Trial) -> None:
    view.put(job=submit_trial(sweep, trial))
    st.rerun()


def _status(key: str, sweep: StoredSweep, trials: list[Trial]) -> None:
    record = sweep.record
    status = sweep.status
    plan = sweep.plan
    heading(record.name)
    done = f"{len(trials)} of {counted(plan.size, 'trial')}" if plan.size else counted(len(trials), "trial")
    done += f" in {duration(record.seconds)}"
    if status in ACTIVE:
        share = min(max(len(trials) / (plan.size or float("inf")), record.seconds / 60 / (plan.minutes or 1e9)), 1.0)
        doing = "Waiting to start" if status == "queued" else done if trials else "Running the first trial"
        progress(share, f"{doing}; training the winner" if share == 1 else doing)
        stop_button(key, sweep.folder)
        return
    ending_notice(status, record.message, f"{done}." if trials else "")
    best = results.winner(plan, trials)
    if best:
        what = best.label or ", ".join(spelled(best.changes)) or "the settings that it began with"
        line(f"{what}.", "Best on validation:")
    with st.container(horizontal=True):
        if best and st.button("Open the winner", type="primary", key=f"winner-{key}"):
            _open(sweep, best)
        if status != "finished":
            resume_button(key, sweep.folder, "sweep")
        with st.popover("Delete", icon=":material/delete:", key=f"delete-{key}"):
            quiet("Its trials go for good. The runs that came of it stay.")
            if st.button("Yes, delete this sweep", key=f"confirm-{key}"):
                delete_sweep(sweep)
                view.put(sweep=None)
                st.rerun()


def _variants(key: str, plan: Plan, trials: list[Trial], on_click: Callable[[str], None]) -> None:
    figure = variants_figure(key, plan, trials)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        show(*figure, on_click)
    with right:
        rows = [Row(str(row.trial), row.variant, tail=f"{row.mean:.4f}") for row in figure.numbers.itertuples()]
        row_list(f"points-{key}", "Points", rows, on_click, 340)
        quiet("Opening a point trains it again, as a run that every page can show.")


def _search(key: str, plan: Plan, trials: list[Trial], on_click: Callable[[str], None]) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        show(*search_figure(key, plan, trials), on_click)
    with right:
        if importance := importance_figure(key, plan, trials):
            show(*importance)
        else:
            quiet(IMPORTANCE_COMES_LATER)
    finished = sorted((trial for trial in trials if trial.valid), key=lambda trial: -trial.valid["ndcg@10"])
    rows = [
        Row(str(one.number), f"Trial {one.number}", ", ".join(spelled(one.changes)), tail=f"{one.valid['ndcg@10']:.4f}")
        for one in finished[:_MOST_ROWS]
    ]
    row_list(f"points-{key}", "Finished trials, best first", rows, on_click, 220)
