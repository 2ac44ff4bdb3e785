"""The Train page's four ways to start: one run, a sensitivity curve, an ablation study and a search."""

from typing import Any

import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import line, notice, quiet, showing_errors
from pages.components.train.once import once
from pages.components.train.sliders import settings_form
from pages.components.train.start import Start, pressed
from recsys_core.data.notes import counted
from recsys_core.exports.commands import sweep_command, train_command
from recsys_core.jobs import queue
from recsys_core.models.base.config import spelled
from recsys_core.training.devices import available_devices
from recsys_core.training.fitting import MAX_SEED
from recsys_core.training.sweeps.planning import MOST_TRIALS, WHOLE, ablations_from, make_plan, values_around

_MOST_MINUTES = 100_000


def one_run(start: Start) -> None:
    settings_form(start)
    model = start.model_type.name
    data = start.data
    changed = spelled(start.changes)
    suggested = ", ".join([start.model_type.title, *changed[:2]]) + f"{',' * bool(changed)} on {data.name}"
    devices = available_devices()
    row = _row()
    with row:
        name = (view.get("name") or "")[:100]
        st.text_input("Name", placeholder=suggested, max_chars=100, **view.bound("name", name))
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
            typed = view.get(slot := f"values-{name}") or usual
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
        notice(
            f"These settings have a part taken out already. The whole model puts it back: {', '.join(spelled(back))}."
        )
    for label in variants:
        line(", ".join(spelled(config.ablations[label])), f"{label.capitalize()}:")
    _sweep(start, "Ablation study", True, ablate=True, seeds=_seeds())


def search(start: Start) -> None:
    quiet("What is the best it can do? Optuna searches within each setting's bounds, and sees validation alone.")
    names = _pick_settings(start, "Settings to search", "search", list(start.config.searched), None)
    with _row():
        trials = view.number("Trials", "trials", 1, MOST_TRIALS, 20, width=150)
        limit = view.bound("minutes", view.whole("minutes", 1, _MOST_MINUTES, None))
        minutes = st.number_input(
            "Or at most, minutes", 1, _MOST_MINUTES, None, placeholder="No limit", width=190, **limit
        )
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


def _command(command: str) -> None:
    st.expander("The same from a terminal").code(command, "bash", wrap_lines=True)
