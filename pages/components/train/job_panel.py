"""A training job as it runs. All of its state is in its folder, so a reload loses nothing."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from pages.components.explain.evidence import training_notice
from pages.components.shell import navigation, runs, subject, view
from pages.components.shell.text import Tone, heading, line, notice, showing_errors
from pages.components.train.learning import learning
from recsys_core.api.comparing import change_between, detectable, training_gain
from recsys_core.api.updating import remembered_diff
from recsys_core.data.notes import counted
from recsys_core.jobs import queue
from recsys_core.models.base.contract import NeuralModel
from recsys_core.models.registry import trainable_models
from recsys_core.store.activity import ACTIVE, stop_file
from recsys_core.store.runs import StoredRun

TO_THE_TOP = 'document.querySelector("[data-testid=stMain]").scrollTo(0, 0);'
_TONES: dict[str, Tone] = {"finished": "good", "failed": "bad", "interrupted": "warn", "stopped": "warn"}


def watching(status: Callable[[], str], draw: Callable[[], None]) -> None:
    """Draw in a box, and again each second for as long as the job is active."""
    active = status() in ACTIVE

    @st.fragment(run_every=1 if active else None)
    def panel() -> None:
        with st.container(border=True), showing_errors():
            if active and status() not in ACTIVE:
                st.rerun()  # the whole page, so that the sidebar lists the run
            draw()

    panel()


def bring_into_view(*shown: str | None) -> None:
    """Jobs start from a button far down the page, and show at its top."""
    if st.session_state.get("_jobs_shown", shown) != shown:
        view.script(f"{TO_THE_TOP} // {hash(shown)}")
    st.session_state["_jobs_shown"] = shown


def stop_button(key: str, folder: Path) -> None:
    stopping = stop_file(folder).exists()
    if st.button("Stopping…" if stopping else "Stop", f"stop-{key}", disabled=stopping, icon=":material/stop:"):
        queue.stop(folder)


def ending_notice(status: str, message: str, figures: str = "") -> None:
    why = "Its process ended before it did. It can go on from where it was." if status == "interrupted" else message
    lead = "" if why.lower().startswith(status) else f"{status.capitalize()}."
    notice(f"{why} {figures}".strip(), _TONES.get(status, "info"), lead)


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def job_panel(key: str) -> None:
    run = runs.library().runs[key]

    def draw() -> None:
        heading(run.record.name)
        if run.status in ACTIVE:
            _progress(run)
            stop_button(key, run.folder)
        else:
            _ending(key, run)
        for warning in run.record.warnings:
            notice(warning)
        learning(key, run)

    watching(lambda: run.status, draw)


def _progress(run: StoredRun) -> None:
    epochs = run.epochs_done
    most = run.record.config.get("epochs")
    step = "epoch" if issubclass(run.model_type, NeuralModel) else "solution"
    doing = f"Training: {counted(epochs, step)} done" if epochs else "Training: preparing"
    if most and epochs:
        doing += f", at most {in_words(run.record.seconds / epochs * (most - epochs))} left"
    doing = "Waiting to start" if run.status == "queued" else doing
    if run.record.message:  # such as a download's progress
        line(run.record.message)
    st.progress(min(epochs / most, 1.0) if most else 0.0, f"{doing}. You can reload or leave this page.")


def _ending(key: str, run: StoredRun) -> None:
    record = run.record
    figures = f"Validation NDCG@10 {record.valid['ndcg@10']:.4f}, after {record.seconds:.0f} s." if record.valid else ""
    ending_notice(run.status, record.message, f"{figures} On {record.dataset}.")
    if record.valid:
        training_notice(training_gain(run))
    before = runs.same_data(run).get(record.started_from or "") if record.valid else None
    if before:
        _against(key, str(record.started_from))
    onward = {"compare": "What did my change do?"} if before else {}
    onward |= {"recommendations": "See its recommendations", "curves": "Compare its curves"}
    with st.container(horizontal=True, vertical_alignment="center"):
        for page, label in onward.items() if run.has_weights else ():
            navigation.link(page, label, **subject.of_run(key))
        if run.status != "finished" and st.button("Resume", f"resume-{key}", icon=":material/play_arrow:"):
            queue.start(run.folder, "train")
            st.rerun()
        if record.model in trainable_models() and st.button(
            "Change its settings", f"like-{key}", icon=":material/tune:"
        ):
            view.put(like=key, job=None, **dict.fromkeys(("model", "data", "start", "set", "way", "seed", "name")))
            st.rerun()


def _against(key: str, before_key: str) -> None:
    before, after = runs.opened(before_key), runs.opened(key)
    change = change_between(before.stored, after.stored, "valid")
    lists = remembered_diff(before, after)
    line(f"NDCG@10 changed by {change}.", f"Against “{before.name}”: {change.verdict}.")
    said = f"The top {lists.k} changed for {len(lists.changed_users):,} of {counted(lists.users, 'user')}"
    said += f", and on average {lists.overlap:.0%} of a list stays."
    if round(least := detectable(change), 4) > 0:
        judges = counted(len(change.per_user), "user")
        said += f" With {judges} to judge by, a real change of less than {least:.4f} could easily go unnoticed."
    line(said)
