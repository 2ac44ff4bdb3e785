"""Train with sliders, or sweep them, and watch the curves."""

import streamlit as st

from pages.components.shell import runs, view
from pages.components.shell.access import require_writable
from pages.components.shell.text import notice, page_title, quiet
from pages.components.train import forms
from pages.components.train.data_picker import pick_data
from pages.components.train.job_panel import bring_into_view, job_panel
from pages.components.train.start import Start
from pages.components.train.sweep_panel import sweep_panel
from pages.components.widgets.clickable import Row, row_list
from recsys_core.api.comparing import distinct
from recsys_core.models.counted.settings import without_counts
from recsys_core.models.registry import trainable_models
from recsys_core.store.activity import ACTIVE
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import StoredSweep, list_sweeps

WAYS = {
    "run": ("One run", forms.one_run),
    "sensitivity": ("Sensitivity", forms.sensitivity),
    "ablation": ("Ablation", forms.ablation),
    "search": ("Search", forms.search),
}


def ended(jobs: dict[str, StoredRun | StoredSweep]) -> None:
    """Those that were cut short, or that ended while the visitor watched, and are not on show below."""
    watched = st.session_state.setdefault("_watched-jobs", set())
    shown = [f"{name}={view.get(name)}" for name in ("job", "sweep")]
    rows = []
    for where, job in jobs.items():
        if (status := job.status) in ACTIVE:
            watched.add(where)
        elif where not in shown and (status != "finished" or where in watched):
            rows.append(Row(where, job.record.name, badge=status, tail="Show"))
    if rows:
        quiet("These have ended. Click one to see its result, or to go on with it.")
        row_list("ended", "Ended", rows, lambda where: view.put(**dict([where.split("=", 1)])), 190)


page_title("Train", "Move the sliders and start. Training runs in the background, so you can leave this page.")
require_writable()
sweeps, unreadable = list_sweeps()
with st.container():
    jobs = {f"job={key}": run for key, run in runs.library().runs.items()}
    ended({**jobs, **{f"sweep={key}": sweep for key, sweep in sweeps.items()}})
    for key, run in runs.library().runs.items():
        if key == view.get("job") or (runs.records()[key].status in ACTIVE and run.status in ACTIVE):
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
    name = view.one_of(
        "model", list(models), current.record.model if current and current.record.model in models else None
    )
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
    start = Start(
        model_type, data, source, config.resolve(data, preset=None if begin == "defaults" else begin), 0, None
    )
if origin != view.get("run"):
    quiet(f"“This run” is “{runs.labels()[str(origin)]}”.")
WAYS[way][1](start)
