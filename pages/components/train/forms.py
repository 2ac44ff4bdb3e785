"""The Train page's four ways to start: one run, a sensitivity curve, an ablation study and a search."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import streamlit as st

from pages.components.shell import view
from pages.components.train.sliders import settings_form
from pages.components.widgets.text import line, quiet
from recsys_core.data.dataset import Dataset
from recsys_core.exports.commands import sweep_command, train_command
from recsys_core.jobs import submitting
from recsys_core.models.base.config import Config, spelled
from recsys_core.models.base.contract import Model, NeuralModel
from recsys_core.training.devices import available_devices, pick_device
from recsys_core.training.estimates import Estimate, estimate, in_words
from recsys_core.training.fitting import MAX_SEED
from recsys_core.training.sweeps.planning import MOST_TRIALS, make_plan, values_around

_TIMED_UNASKED = 300_000  # events; past this, even a few steps keep the page waiting
_PLAY = ":material/play_arrow:"


@dataclass(frozen=True)
class Start:
    """What the sliders begin from."""

    model_type: type[Model[Any]]
    data: Dataset
    source: str  # what `--data` would call the data
    config: Config
    seed: int
    origin: str | None  # the key of the run that these came from

    def sliders(self) -> Config:
        config = type(self.config)
        return config.checked(
            settings_form(config, self.config.model_dump(), f"{self.model_type.name}-{hash(self.config)}")
        )


def one_run(start: Start) -> None:
    config, model, data = start.sliders(), start.model_type.name, start.data
    changed = spelled({name: value for name, value in config if value != getattr(start.config, name)})
    suggested = ", ".join([start.model_type.title, *changed[:2]]) + f"{',' * bool(changed)} on {data.name}"
    share = submitting.preview_share(data)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", placeholder=suggested, max_chars=100).strip() or suggested
        seed = st.number_input("Seed", 0, MAX_SEED, start.seed, width=130)
        device = st.selectbox("Device", available_devices(), width=110)
        whole = st.button("Start training", type="primary", icon=_PLAY)
        explained = "Trains with and without your change on a sample of the users. It is quick, and only a hint."
        preview = share <= 0.5 and st.button(f"Preview on {share:.0%} of users", help=explained)
    if whole or preview:
        options: dict[str, Any] = {"name": name, "seed": seed, "device": device}
        if preview:
            view.put(
                job=submitting.submit_preview(model, data, start.config.model_dump(), config.model_dump(), **options)
            )
        else:
            view.put(job=submitting.submit(model, data, config.model_dump(), started_from=start.origin, **options))
        st.rerun()
    _closing(start, config, device, 1, train_command(model, config, data, start.source, seed))


def sensitivity(start: Start) -> None:
    config, model = type(start.config), start.model_type.name
    quiet("Does a setting matter? Train once for each of its values, and see the curve. Two settings give a heatmap.")
    with st.container(horizontal=True):
        studies = [name for name in config.studies if st.button(f"Sensitivity to `{name}`", icon=_PLAY)]
    settings = config.settings()
    names = st.multiselect(
        "Settings to vary" if not config.studies else "Or choose one or two settings",
        list(settings),
        next(iter(config.studies or config.searched or settings)),
        max_selections=2,
        key=f"vary-{model}",
    )
    vary: dict[str, Any] = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in names:
            usual = ", ".join(values_around(settings[name], getattr(start.config, name)))
            explained = f"{settings[name].help} Separate values by commas. Each is {settings[name].allowed}."
            typed = st.text_input(f"Values of `{name}`", usual, help=explained)
            vary[name] = typed.replace(",", " ").replace(";", " ").split()
        seeds = _seeds()
    vary = {name: config.studies[name] for name in studies} or vary
    if vary:
        _sweep(start, f"Sensitivity to {' and '.join(vary)}", at_once=bool(studies), vary=vary, seeds=seeds)


def ablation(start: Start) -> None:
    quiet("Does each part earn its place? Train the whole model, and then once with each part taken out or replaced.")
    for label, changes in type(start.config).ablations.items():
        line(", ".join(spelled(changes)), f"{label.capitalize()}:")
    _sweep(start, "Ablation study", ablate=True, seeds=_seeds())


def search(start: Start) -> None:
    config = type(start.config)
    quiet("What is the best it can do? Optuna searches within each setting's bounds, and sees validation alone.")
    names = st.multiselect(
        "Settings to search", list(config.settings()), config.searched, key=f"of-{start.model_type.name}"
    )
    with st.container(horizontal=True):
        trials = st.number_input("Trials", 1, MOST_TRIALS, 20, width=150)
        minutes = st.number_input("Or at most, minutes", 1, value=None, placeholder="No limit", width=190)
    if names:
        _sweep(start, "Search", search=names, trials=trials, minutes=minutes)


def _seeds() -> int:
    return st.number_input("Seeds", 1, 20, 3, help="Trainings of each point. Their spread shows the luck.", width=130)


def _sweep(start: Start, what: str, at_once: bool = False, **asked: Any) -> None:
    with st.expander("The other settings"):
        config = start.sliders()
    plan = make_plan(start.model_type.name, start.data, config.model_dump(), seed=start.seed, **asked)
    if st.button(f"Start {plan.size} trials", type="primary", icon=_PLAY) or at_once:
        view.put(
            sweep=submitting.submit_sweep(plan, start.data, f"{what}: {start.model_type.title} on {start.data.name}"),
            job=None,
        )
        st.rerun()
    _closing(start, config, "auto", (plan.size or 0) + 1, sweep_command(plan, start.data, start.source))


def _closing(start: Start, config: Config, device: str, trainings: int, command: str) -> None:
    place = st.container()
    st.expander("The same from a terminal").code(command, "bash", wrap_lines=True)
    if not issubclass(start.model_type, NeuralModel):
        return
    with place:
        if len(start.data.events) <= _TIMED_UNASKED or st.button("Estimate the time", icon=":material/timer:"):
            with st.spinner("Timing a few steps"):
                timed = _estimate(start.model_type, config, start.data, device)
            if timed is None:
                return
            low, high = (in_words(trainings * seconds) for seconds in timed.span)
            epoch = "under a second" if timed.epoch < 1 else f"about {in_words(timed.epoch)}"
            line(
                f"An epoch takes {epoch} here, and training stops when validation stalls.",
                f"About {low if low == high else f'{low} to {high}'}{' in all' * (trainings > 1)}.",
            )


@lru_cache(maxsize=4)
def _estimate(model_type: type[Model[Any]], config: Config, data: Dataset, device: str) -> Estimate | None:
    return estimate(model_type, config, data, pick_device(device))
