"""A slider or a switch for every setting, over a curve of what it has done. The URL holds each that was moved."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd
import streamlit as st

from pages.components import runs, view
from pages.components.text import quiet, showing_errors
from pages.components.widgets import download, draw
from recsys_core import HeedError
from recsys_core.api.jobs import once, plan_around
from recsys_core.data.dataset import Dataset
from recsys_core.jobs import queue
from recsys_core.models.base.config import Config, Setting
from recsys_core.models.base.contract import Model
from recsys_core.store.sweeps import Plan, Settings, list_sweeps
from recsys_core.training.sweeps.results import Tried, response_to, tried_on
from recsys_core.views.trials import slider_figure

_ACROSS = 4


@dataclass(frozen=True)
class Start:
    model_type: type[Model[Any]]
    data: Dataset
    source: str  # what `--data` would call the data
    config: Config
    seed: int
    origin: str | None  # the key of the run that these came from

    @property
    def changes(self) -> Settings:
        """Those in the URL that are allowed, each taken alone."""
        found: Settings = {}
        with suppress(ValueError, AttributeError, RecursionError):
            for name, value in json.loads(view.get("set") or "{}").items():
                with suppress(HeedError, KeyError):
                    found[name] = self.config.value_of(name, value)
        return {name: value for name, value in found.items() if value != getattr(self.config, name)}

    @property
    def settings(self) -> Settings:
        """They may clash, as a visitor passes from one good choice to another."""
        return self.config.model_dump() | self.changes

    def move(self, name: str, value: Any) -> None:
        view.put(set=json.dumps(self.changes | {name: value}, separators=(",", ":")), model=self.model_type.name)

    @cached_property
    def tried(self) -> list[Tried]:
        return tried_on(self.data.fingerprint, self.model_type, runs.records().values(), list_sweeps()[0].values())

    def sweep(self, plan: Plan, what: str) -> None:
        name = f"{what}: {self.model_type.title} on {self.data.name}"
        view.put(sweep=once(queue.submit_sweep, plan, self.data, name), job=None)
        st.rerun()


def pressed(label: str, **look: Any) -> bool:
    """A button that starts work."""
    return st.button(label, **{"icon": ":material/play_arrow:", **look})


def settings_form(start: Start) -> None:
    settings = start.config.settings()
    now = start.settings
    found = {name: response_to(name, now, start.tried) for name in settings}
    responses = {name: response for name, response in found.items() if response}
    points = {name: found.points for name, found in responses.items()}
    every = pd.concat(points, names=["setting"]).reset_index("setting") if points else pd.DataFrame({"ndcg": []})
    span = every["ndcg"].min(), every["ndcg"].max()

    def grid(names: list[str]) -> None:
        for first in range(0, len(names), _ACROSS):
            for name, column in zip(names[first:], st.columns(_ACROSS, gap="medium"), strict=False):
                with column, st.container(gap=None, key=f"setting-{name}"):
                    stops = _widget(settings[name], getattr(start.config, name), now[name], start)
                    if name in responses:
                        curve = slider_figure(name, responses[name], stops, now[name], span)
                        draw(*curve[:3])
                        quiet(curve.reading)
                    elif len(stops) > 1:
                        _offer(start, settings[name])

    leading = start.config.leading()
    rest = [one for name, one in settings.items() if name not in leading]
    grid(leading)
    if rest and view.switch("More settings", "more"):
        groups = list(dict.fromkeys(one.group for one in rest))
        for group, tab in zip(groups, st.tabs(groups, key="groups"), strict=True):
            with tab:
                grid([one.name for one in rest if one.group == group])
    else:
        grid([one.name for one in rest if one.name in start.changes])  # a change is never out of sight
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        if responses:
            quiet(
                "A curve is validation NDCG@10 along the slider above it, from the runs and trials on this data. All "
                "have one scale, so a flat one matters little. A small gap may be the luck of the seed."
            )
            download("settings-tried", every)
        if start.changes:
            st.button("Undo my changes", icon=":material/undo:", on_click=partial(view.put, set=None))


def _widget(setting: Setting, first: Any, value: Any, start: Start) -> list[Any]:
    """Returns the values along it, evenly spaced."""
    key = f"{start.model_type.name}-{setting.name}"
    label = f"{setting.label} `{setting.name}`".strip()
    tied = view.bound(key, value, partial(start.move, setting.name), shape=first)
    shared: dict[str, Any] = {"help": setting.help or None, **tied}
    if setting.low is None:
        if setting.type == "boolean":
            st.toggle(label, **shared)
        elif setting.choices:
            st.segmented_control(label, setting.choices, required=True, wrap=True, **shared)
        elif setting.examples:
            st.selectbox(label, list(dict.fromkeys([*setting.examples, value])), accept_new_options=True, **shared)
            return []  # trying each would mean dozens of trainings, or large downloads
        else:
            st.text_input(label, **shared)
        return list(setting.options)
    low = min(setting.low, first, value)  # one with no bounds may lie outside
    high = max(setting.high, first, value)
    if setting.log or low == high:
        stops = sorted({*_stops(setting, first), value})
        st.select_slider(label, stops, format_func="{:g}".format, **shared)
        return stops
    if setting.type == "integer":
        st.slider(label, int(low), int(high), **shared)
    else:
        digits = max(2, 1 - math.floor(math.log10(high - low)))  # at least ten steps
        st.slider(label, float(low), float(high), step=10.0**-digits, format=f"%.{digits}f", **shared)
    return [low, high]


def _offer(start: Start, setting: Setting) -> None:
    name = setting.name
    explained = "Nothing on this data shows that yet. This trains a few values of it, and draws their curve here."
    if not pressed("What does it do?", key=f"try-{name}", type="tertiary", help=explained):
        return
    with showing_errors():
        plan = plan_around(setting, start.model_type, start.data, start.settings, start.seed)
        start.sweep(plan, f"Sensitivity to {name}")


def _stops(setting: Setting, value: float) -> list[float]:
    """Round values across the range, for a setting that matters by its order of magnitude."""
    stops = {float(f"{digit}e{power}") for digit in (1, 2, 3, 5) for power in range(-5, 7)}
    if setting.type == "integer":
        stops |= {2.0**power for power in range(17)}
    elif setting.low == 0:
        stops = {stop for stop in stops if stop >= setting.least}
    within = {value, setting.low, setting.high, *(stop for stop in stops if setting.low <= stop <= setting.high)}
    return [int(stop) if setting.type == "integer" else float(stop) for stop in within]
