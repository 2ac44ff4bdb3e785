"""Train with sliders, or sweep them, and watch the curves."""

from typing import Any

import streamlit as st

from pages.components import runs, view
from pages.components.jobs import bring_into_view, job_panel
from pages.components.pickers import pick_data
from pages.components.sliders import Start, pressed, settings_form
from pages.components.sweeps import sweep_panel
from pages.components.text import command, line, notice, page_title, quiet, showing_errors
from pages.components.view import require_writable
from pages.components.widgets import Row, row_list
from recsys_core.api.jobs import once
from recsys_core.data.notes import counted
from recsys_core.jobs import queue
from recsys_core.models.base.config import spelled
from recsys_core.models.counted.settings import without_counts
from recsys_core.models.registry import trainable_models
from recsys_core.store.activity import ACTIVE
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep, list_sweeps
from recsys_core.training.devices import available_devices
from recsys_core.training.fitting import MAX_SEED
from recsys_core.training.sweeps.planning import MOST_TRIALS, WHOLE, ablations_from, make_plan, values_around
from recsys_core.views.commands import sweep_command, train_command
from recsys_core.views.runs import distinct

_MOST_MINUTES = 100_000


def one_run(start: Start) -> None:
    settings_form(start)
    model = start.model_type.name
    data = start.data
    changed = spelled(start.changes)
    title = start.model_type.title
    suggested = f"{title}, {', '.join(changed[:2])}, on {data.name}" if changed else f"{title} on {data.name}"
    devices = available_devices()
    row = _row()
    with row:
        name = view.text("Name", "name", placeholder=suggested, max_chars=100)
        seed = view.number("Seed", "seed", 0, MAX_SEED, start.seed, width=130)
        device = st.selectbox("Device", devices, width=110, **view.bound("device", view.one_of("device", devices)))
    config = start.config.checked(start.settings)
    with row:
        starting = pressed("Start training", type="primary")
    if starting:
        options: dict[str, Any] = {"name": name.strip() or suggested, "seed": seed, "device": device}
        view.put(job=once(queue.submit, model, data, start.settings, started_from=start.origin, **options))
        st.rerun()
    _command(train_command(model, config, data, start.source, seed))


def sensitivity(start: Start) -> None:
    config = type(start.config)
    settings = start.config.settings()
    quiet("Does a setting matter? Train once for each of its values, and see the curve. Two settings give a heatmap.")
    with st.container(horizontal=True):
        studies = [name for name in config.studies if pressed(f"Sensitivity to `{name}`")]
    label = "Or choose one or two settings" if config.studies else "Settings to vary"
    names = _pick_settings(start, label, "vary", [next(iter(config.studies or config.searched or settings))], 2)
    vary: dict[str, Any] = {}
    with _row():
        for name in names:
            usual = ", ".join(values_around(settings[name], start.settings[name]))
            explained = f"{settings[name].help} Separate values by commas. Each is {settings[name].allowed}."
            slot = f"values-{name}"
            typed = view.get(slot) or usual
            # A space stands for an emptied box, which the URL could not tell from an untouched one.
            kept = view.bound(slot, typed, lambda text, slot=slot: view.put(**{slot: text or " "}))  # type: ignore[misc]
            st.text_input(f"Values of `{name}`", help=explained, **kept)
            vary[name] = typed.replace(",", " ").replace(";", " ").split()
        seeds = _seeds()
    vary = {name: config.studies[name] for name in studies} or vary
    _sweep(start, f"Sensitivity to {' and '.join(vary)}", bool(vary), at_once=bool(studies), vary=vary, seeds=seeds)


def ablation(start: Start) -> None:
    quiet("Does each part earn its place? Train the whole model, and then once with each part taken out or replaced.")
    config = type(start.config)
    variants = ablations_from(config, start.data, start.settings)
    if back := variants.pop(WHOLE):
        settings = ", ".join(spelled(back))
        notice(f"These settings have a part taken out already. The whole model puts it back: {settings}.")
    for label in variants:
        line(", ".join(spelled(config.ablations[label])), f"{label.capitalize()}:")
    _sweep(start, "Ablation study", True, ablate=True, seeds=_seeds())


def search(start: Start) -> None:
    quiet("What is the best it can do? Optuna searches within each setting's bounds, and sees validation alone.")
    names = _pick_settings(start, "Settings to search", "search", list(start.config.searched), None)
    with _row():
        trials = view.number("Trials", "trials", 1, MOST_TRIALS, 20, width=150)
        limit = view.bound("minutes", view.whole("minutes", 1, _MOST_MINUTES, None))
        limit |= {"placeholder": "No limit", "width": 190}
        minutes = st.number_input("Or at most, minutes", 1, _MOST_MINUTES, None, **limit)
    _sweep(start, "Search", bool(names), search=names, trials=trials, minutes=minutes)


def _row() -> Any:
    return st.container(horizontal=True, vertical_alignment="bottom")


def _pick_settings(start: Start, label: str, name: str, usual: list[str], most: int | None) -> list[str]:
    labels = {key: f"{one.label} ({key})" if one.label else key for key, one in start.config.settings().items()}
    return view.several(label, name, labels, usual, max_selections=most)


def _seeds() -> int:
    explained = "Trainings of each point. Their spread shows the luck."
    return view.number("Seeds", "seeds", 1, 20, 3, help=explained, width=130)


def _sweep(start: Start, what: str, ready: bool, at_once: bool = False, **asked: Any) -> None:
    with st.container(), showing_errors():
        if ready:
            plan = make_plan(start.model_type.name, start.data, start.settings, seed=start.seed, **asked)
            if pressed(f"Start {counted(plan.size or 0, 'trial')}", type="primary") or at_once:
                start.sweep(plan, what)
            _command(sweep_command(plan, start.data, start.source))
        else:
            notice("Choose a setting above.")
    st.subheader("The settings that every trial starts from", anchor=False)
    settings_form(start)


def _command(text: str) -> None:
    with st.expander("The same from a terminal"):
        command(text)


def ended(jobs: dict[str, StoredRun | StoredSweep]) -> None:
    """Those that were cut short, or that ended while the visitor watched, and are not on show below."""
    watched = st.session_state.setdefault("_watched-jobs", set())
    shown = [f"{name}={view.get(name)}" for name in ("job", "sweep")]
    rows = []
    for where, job in jobs.items():
        status = job.status
        if status in ACTIVE:
            watched.add(where)
        elif where not in shown and (status != "finished" or where in watched):
            rows.append(Row(where, job.record.name, badge=status, tail="Show"))
    if rows:
        quiet("These have ended. Click one to see its result, or to go on with it.")
        row_list("ended", "Ended", rows, lambda where: view.put(**dict([where.split("=", 1)])), 190)


WAYS = {
    "run": ("One run", one_run),
    "sensitivity": ("Sensitivity", sensitivity),
    "ablation": ("Ablation", ablation),
    "search": ("Search", search),
}


page_title("Train", "Move the sliders and start. Training runs in the background, so you can leave this page.")
require_writable()
sweeps, unreadable = list_sweeps()
with st.container():
    jobs = {f"job={key}": run for key, run in runs.library().runs.items()}
    ended({**jobs, **{f"sweep={key}": sweep for key, sweep in sweeps.items()}})
    active = runs.active()
    for key in runs.library().runs:
        if key == view.get("job") or key in active:
            job_panel(key)
    for key, sweep in sweeps.items():
        if key == view.get("sweep") or sweep.status in ACTIVE:
            sweep_panel(key, sweep)
    for why in unreadable.values():
        notice(why, "warn", "A sweep cannot be read.")
    bring_into_view(view.get("job"), view.get("sweep"))

origin = next((key for key in (view.get("like"), view.get("run")) if key in runs.library().runs), None)
current = runs.library().runs.get(origin or "")
models = trainable_models()
if origin in runs.usable():
    current = runs.opened(origin).stored  # which keeps its data from one slider's move to the next
for_model, for_data, *for_sweeps = st.columns(3 if sweeps else 2, gap="medium")
with for_model:
    own = current.record.model if current else None
    name = view.one_of("model", list(models), own if own in models else None)
    titles = {one: models[one].title for one in models}
    st.selectbox("Model", **view.among("model", titles, name, lambda model: view.put(model=model, set=None)))
    model_type = models[name]
    config = models[name].config_type
    quiet(model_type.summary)
for column in for_sweeps:
    names = distinct({key: f"{one.record.name} ({one.record.created:%d %b, %H:%M})" for key, one in sweeps.items()})
    shown = view.among("sweep", names, view.get("sweep") if view.get("sweep") in sweeps else None)
    column.selectbox("Earlier sweeps", index=None, placeholder="Show one", **shown)
with for_data:
    data, source = pick_data(current, origin)
if data is None:
    view.stop()
for lack in model_type.lacks(data):
    notice(lack, "warn")

offered = {"run": True, "ablation": config.ablations}
ways = {way: label for way, (label, _) in WAYS.items() if offered.get(way, config.model_fields)}
starts = {"defaults": "Defaults", **{preset: f"The {preset}'s settings" for preset in config.presets}}
if current and current.record.model == name:
    same = current.record.fingerprint == data.fingerprint
    starts = {"run": "Start from this run", **starts} if same else {**starts, "run": "Start from this run"}
with st.container(horizontal=True, horizontal_alignment="distribute"):
    way = view.tabs("way", ways) if len(ways) > 1 else "run"
    begin = view.tabs("start", starts, lambda one: view.put(start=one, set=None)) if len(starts) > 1 else "defaults"
if current and begin == "run":
    kept = config.checked(without_counts(name, dict(current.config)))
    start = Start(model_type, data, source, kept, current.record.seed, origin)
    if current.model_type.counted:
        notice("This run has counted parts. A new one keeps its other settings, and has none.", "warn")
else:
    fresh = config.resolve(data, preset=None if begin == "defaults" else begin)
    start = Start(model_type, data, source, fresh, 0, None)
if origin != view.get("run"):
    quiet(f"“This run” is “{runs.labels()[str(origin)]}”.")
WAYS[way][1](start)
