"""A job as it runs, and a training's curves. All of its state is in its folder, so a reload loses nothing."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from pages.components import navigation, runs, subject, view
from pages.components.text import bar_table, heading, line, notice, notices, quiet, showing_errors
from pages.components.view import writable
from pages.components.widgets import shaded_words, show, show_pair
from recsys_core.api.comparing import change_between, detectable, remembered_diff, training_gain
from recsys_core.data.notes import counted
from recsys_core.explain.snapshots import Attention, Snapshots, is_milestone
from recsys_core.jobs import queue
from recsys_core.models.registry import trainable_models
from recsys_core.store.activity import ACTIVE, Task, is_active, mark_of, stop_file
from recsys_core.store.runs import StoredRun
from recsys_core.views.audit import Tone, on_training
from recsys_core.views.curves import training_curves
from recsys_core.views.runs import training_progress

_TONES: dict[str, Tone] = {"finished": "good", "failed": "bad", "interrupted": "warn", "stopped": "warn"}
_MOST_PIECES = 4


@st.fragment(run_every=1)
def _task_progress(run: StoredRun, task: Task) -> None:
    mark = mark_of(run.folder, task)
    if mark is None or not is_active(run.folder, task):
        st.rerun()
    progress(mark.done, "Measuring" if mark.done else "Waiting to start")


def offer_job(run: StoredRun, task: Task, lead: str, what: str, button: str, start: Callable[[], None]) -> None:
    if is_active(run.folder, task):
        _task_progress(run, task)
        return
    if mark := mark_of(run.folder, task):
        notice(mark.error or f"The last {task} was interrupted.", "warn")
    if not writable():
        notice(f"This server is read-only, so it cannot start one. Its owner can, with heed {task}.", lead=lead)
    elif run.status in ACTIVE:
        notice("It can start when training has ended.", lead=lead)
    else:
        notice(what, lead=lead)
        if st.button(button, type="primary"):
            start()
            st.rerun()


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
        view.to_the_top(shown)
    st.session_state["_jobs_shown"] = shown


def stop_button(key: str, folder: Path) -> None:
    stopping = stop_file(folder).exists()
    if st.button("Stopping…" if stopping else "Stop", f"stop-{key}", disabled=stopping, icon=":material/stop:"):
        queue.stop(folder)


def resume_button(key: str, folder: Path, task: Task) -> None:
    if st.button("Resume", f"resume-{key}", icon=":material/play_arrow:"):
        queue.start(folder, task)
        st.rerun()


def progress(done: float, doing: str) -> None:
    st.progress(done, f"{doing}. You can reload or leave this page.")


def ending_notice(status: str, message: str, figures: str = "") -> None:
    why = "Its process ended before it did. It can go on from where it was." if status == "interrupted" else message
    lead = "" if why.lower().startswith(status) else f"{status.capitalize()}."
    notice(f"{why} {figures}".strip(), _TONES.get(status, "info"), lead)


def job_panel(key: str) -> None:
    run = runs.library().runs[key]

    def draw() -> None:
        heading(run.record.name)
        if run.status in ACTIVE:
            if run.record.message:  # such as a download's progress
                line(run.record.message)
            progress(*training_progress(run))
            stop_button(key, run.folder)
        else:
            _ending(key, run)
        for warning in run.record.warnings:
            notice(warning)
        learning(key, run)

    watching(lambda: run.status, draw)


def _ending(key: str, run: StoredRun) -> None:
    record = run.record
    figures = f"Validation NDCG@10 {record.valid['ndcg@10']:.4f}, after {record.seconds:.0f} s." if record.valid else ""
    ending_notice(run.status, record.message, f"{figures} On {record.dataset}.")
    if record.valid:
        notices(on_training(training_gain(run)))
    before = runs.same_data(run).get(record.started_from or "") if record.valid else None
    if before:
        _against(key, str(record.started_from))
    onward = {"compare": "What did my change do?"} if before else {}
    onward |= {"recommendations": "See its recommendations", "curves": "Compare its curves"}
    with st.container(horizontal=True, vertical_alignment="center"):
        for page, label in onward.items() if run.has_weights else ():
            navigation.link(page, label, **subject.of_run(key))
        if run.status != "finished":
            resume_button(key, run.folder, "train")
        trainable = record.model in trainable_models()
        if trainable and st.button("Change its settings", f"like-{key}", icon=":material/tune:"):
            view.put(like=key, job=None, **dict.fromkeys(("model", "data", "start", "set", "way", "seed", "name")))
            st.rerun()


def _against(key: str, before_key: str) -> None:
    before, after = runs.opened(before_key), runs.opened(key)
    change = change_between(before.stored, after.stored, "valid")
    lists = remembered_diff(before, after)
    line(f"NDCG@10 changed by {change}.", f"Against “{before.name}”: {change.verdict}.")
    said = f"The top {lists.k} changed for {len(lists.changed_users):,} of {counted(lists.users, 'user')}"
    said += f", and on average {lists.overlap:.0%} of a list stays."
    least = detectable(change)
    if round(least, 4) > 0:
        judges = counted(len(change.per_user), "user")
        said += f" With {judges} to judge by, a real change of less than {least:.4f} could easily go unnoticed."
    line(said)


def learning(key: str, run: StoredRun) -> None:
    epochs = run.epochs
    snapshots = run.snapshots
    if epochs.empty or epochs["loss"].isna().all():
        return
    view.about(run=run.record.name)
    if snapshots is None or len(snapshots.epochs) < 2:
        show_pair(training_curves(key, run))
        quiet("This run holds no snapshots of its attention. A new training of a model with attention keeps some.")
        return
    epoch, last = _pick_epoch(key, run, snapshots.epochs)
    attention, curves = st.columns(2, gap="medium")
    with attention:
        quiet(f"The attention behind the score of “{snapshots.title}” for user {snapshots.user}, at epoch {epoch}.")
        for name, kind in sorted(snapshots.kinds.items(), key=lambda pair: not pair[1].on_text):
            _attention_at(f"{name}-{key}", kind, snapshots, epoch, last)
        quiet("Sharpness is 0 if all pieces get the same attention, and 1 if one gets it all. Sharp need not be right.")
    with curves:
        for figure in training_curves(key, run, epoch):
            show(*figure)


def _pick_epoch(key: str, run: StoredRun, epochs: list[int]) -> tuple[int, int]:
    """The one to show, and the one that the slider opens on."""
    name = f"epoch-{key}"
    last = epochs[-1]
    if run.status in ACTIVE:  # only stops that will last, as the browser answers by label a second later
        stops = {str(one): one for one in epochs[:-1] if is_milestone(one)} | {"now": last}
        return stops[st.select_slider("Epoch", list(stops), "now", key=name)], last
    last = run.record.best_epoch if run.record.best_epoch in epochs else last
    epoch = view.one_of(name, epochs, last)
    st.select_slider("Epoch", epochs, **view.bound(name, epoch, shape=epochs))
    return epoch, last


def _attention_at(key: str, kind: Attention, snapshots: Snapshots, epoch: int, last: int) -> None:
    """The scale and the order of the pieces are the same at every epoch."""
    line(f"{len(kind.ids):,} in all, with a sharpness of {kind.sharpness(epoch):.2f}.", f"{kind.nouns.capitalize()}:")
    words = kind.along(snapshots.tokens) if kind.on_text else None
    if words is not None and len(words):
        shaded_words(f"learning-{key}", snapshots.text, words[epoch], words[last].max())
    else:
        pieces = kind.leading(last, _MOST_PIECES)
        bar_table(pieces[epoch].rename("Attention").rename_axis("").reset_index(), pieces.to_numpy().max())
