"""Train with sliders, or sweep them, and watch the curves."""

import streamlit as st

from pages.components.shell import runs, view
from pages.components.shell.access import require_writable
from pages.components.train import forms
from pages.components.train.data_picker import pick_data
from pages.components.train.job_panel import bring_into_view, job_panel
from pages.components.train.sweep_panel import sweep_panel
from pages.components.widgets.text import notice, page_title, quiet
from recsys_core.models.base.registry import trainable_models
from recsys_core.store.activity import ACTIVE
from recsys_core.store.sweeps import list_sweeps

WAYS = {
    "run": ("One run", forms.one_run),
    "sensitivity": ("Sensitivity", forms.sensitivity),
    "ablation": ("Ablation", forms.ablation),
    "search": ("Search", forms.search),
}

page_title("Train", "Move the sliders and start. Training runs in the background, so you can leave this page.")
require_writable()
sweeps, unreadable = list_sweeps()
with st.container():
    for key, run in runs.library().runs.items():
        if key == view.get("job") or run.status in ACTIVE:
            job_panel(key)
    for key, sweep in sweeps.items():
        if key == view.get("sweep") or sweep.status in ACTIVE:
            sweep_panel(key, sweep)
    for why in unreadable.values():
        notice(why, "warn", "A sweep cannot be read.")
    bring_into_view(view.get("job"), view.get("sweep"))

current, models = runs.current_run().stored if runs.usable() else None, trainable_models()
for_model, for_data, *for_sweeps = st.columns(3 if sweeps else 2, gap="medium")
with for_model:
    name = view.one_of(
        "model", list(models), current.record.model if current and current.record.model in models else None
    )
    st.selectbox("Model", list(models), format_func=lambda one: models[one].title, **view.bound("model", name))
    model_type, config = models[name], models[name].config_type
    quiet(model_type.summary)
for column in for_sweeps:
    names = {key: f"{one.record.name} ({one.record.created:%d %b, %H:%M})" for key, one in sweeps.items()}
    shown = view.bound("sweep", view.get("sweep") if view.get("sweep") in sweeps else None)
    column.selectbox("Earlier sweeps", list(names), None, names.__getitem__, placeholder="Show one", **shown)
with for_data:
    data, source = pick_data(current)
if data is None:
    view.stop()
for lack in model_type.lacks(data):
    notice(lack, "warn")

offered = {"run": True, "ablation": config.ablations}
ways = {way: label for way, (label, _) in WAYS.items() if offered.get(way, config.model_fields)}
starts = {"defaults": "Defaults", **{preset: f"The {preset}'s settings" for preset in config.presets}}
if current and current.model_type is model_type:
    same = current.record.fingerprint == data.fingerprint
    starts = {"run": "Start from this run", **starts} if same else {**starts, "run": "Start from this run"}
with st.container(horizontal=True, horizontal_alignment="distribute"):
    way = view.tabs("way", ways) if len(ways) > 1 else "run"
    begin = view.tabs("start", starts) if len(starts) > 1 else "defaults"
if current and begin == "run":
    start = forms.Start(model_type, data, source, current.config, current.record.seed, runs.current_key())
else:
    start = forms.Start(
        model_type, data, source, config.resolve(data, preset=None if begin == "defaults" else begin), 0, None
    )
WAYS[way][1](start)
