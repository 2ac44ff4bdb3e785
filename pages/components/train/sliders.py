"""A slider or a switch for every hyperparameter, derived from the model's config."""

import math
from collections.abc import Mapping
from typing import Any

import streamlit as st

from recsys_core.models.base.config import Config, Setting


def settings_form(config: type[Config], start: Mapping[str, Any], key: str) -> dict[str, Any]:
    """The chosen values. A new `key` sets every widget back to `start`."""
    groups: dict[str, list[Setting]] = {}
    for setting in config.settings().values():
        groups.setdefault(setting.group, []).append(setting)
    names, chosen = sorted(groups, key=lambda name: (name != "Model") + (name == "Training")), {}
    for name, tab in zip(names, st.tabs(names) if names else (), strict=True):
        for first in range(0, len(groups[name]), 3):
            for setting, column in zip(groups[name][first : first + 3], tab.columns(3, gap="medium"), strict=False):
                with column:
                    chosen[setting.name] = _widget(setting, start[setting.name], f"{key}-{setting.name}")
    return chosen


def _widget(setting: Setting, value: Any, key: str) -> Any:
    label, shared = setting.name, dict[str, Any](help=setting.help or None, key=key)
    if setting.type == "boolean":
        return st.toggle(label, value, **shared)
    if setting.choices:
        return st.segmented_control(label, setting.choices, default=value, required=True, **shared)
    if setting.type == "string":
        return st.text_input(label, value, **shared)
    low, high = min(setting.low, value), max(setting.high, value)  # a setting with no bounds may lie outside
    if setting.log or low == high:
        return st.select_slider(label, _stops(setting, value), value, format_func="{:g}".format, **shared)
    if setting.type == "integer":
        return st.slider(label, int(low), int(high), value, **shared)
    digits = max(2, 1 - math.floor(math.log10(high - low)))  # at least ten steps
    return st.slider(label, float(low), float(high), float(value), 10.0**-digits, f"%.{digits}f", **shared)


def _stops(setting: Setting, value: float) -> list[float]:
    """Round values across the range, for a setting that matters by its order of magnitude."""
    stops = {float(f"{digit}e{power}") for digit in (1, 2, 3, 5) for power in range(-5, 7)}
    if setting.type == "integer":
        stops |= {2.0**power for power in range(17)}
    elif setting.low == 0:
        stops = {stop for stop in stops if stop >= setting.least}
    within = sorted(
        {value, setting.low, setting.high, *(stop for stop in stops if setting.low <= stop <= setting.high)}
    )
    return [int(stop) if setting.type == "integer" else float(stop) for stop in within]
