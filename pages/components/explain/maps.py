"""Any map that a model declares, drawn from its axes alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from pages.components.shell import view
from pages.components.widgets.figures import show
from pages.components.widgets.text import heading
from recsys_core.explain.maps import LabelledMap
from recsys_core.models.base.evidence import PIECES
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.heatmaps import as_numbers, heatmap
from recsys_core.plots.shortening import leading, strongest

MOST_ATTENDED, MOST_NEWEST = 16, 30
Picks = dict[str, int | None]  # by axis: the place on show, or None for the mean over it


def pick_along(axis: str, ticks: Sequence[str], picks: Picks) -> None:
    """Tabs for an axis, unless the page has them already."""
    if axis not in picks:
        tabs = {"all": f"Mean of {axis}s", **{str(at): f"{axis.capitalize()} {at}" for at in range(1, len(ticks) + 1)}}
        chosen = view.tabs(axis, tabs) if len(ticks) > 1 else "all"
        picks[axis] = None if chosen == "all" else int(chosen) - 1


def picked(values: np.ndarray, place: int | None) -> np.ndarray:
    return values.mean(0) if place is None else values[min(place, len(values) - 1)]


def draw_maps(maps: Sequence[LabelledMap], picks: Picks | None = None, columns: int = 1) -> None:
    picks, drawn = dict(picks or {}), [one for one in maps if one.values.size]
    for first in range(0, len(drawn), columns):
        for found, column in zip(drawn[first : first + columns], st.columns(columns, gap="medium"), strict=False):
            with column:
                heading(found.declared.title)
                _draw(found, picks)


def _draw(found: LabelledMap, picks: Picks) -> None:
    """The last two axes are drawn, and any before them are tabs."""
    declared, values, pieces = found.declared, found.values, np.array(found.ticks[-1], dtype=object)
    if not declared.axes:
        both = pd.DataFrame({"label": pieces, "attention": found.attention, "map": values})
        both = both.astype({"attention": float, "map": float})
        chart = columns_chart(
            strongest(both, ["attention", "map"], 8), {"attention": "Attention", "map": "This map"}, {}
        )
        show(declared.name, chart, declared.reading, both.rename(columns={"map": declared.name}))
        return
    *tabbed, across = declared.axes
    with st.container(horizontal=True):
        for axis, ticks in zip(tabbed, found.ticks, strict=False):
            pick_along(axis, ticks, picks)
            values = picked(values, picks[axis])
    shown, which = _shown(found)
    cut = f" The {which} of {len(pieces):,} are drawn." * (len(shown) < len(pieces))
    if across == PIECES:
        values = np.where(values > 0, values, np.nan)  # what a mask hides stays blank
        chart = heatmap(values[np.ix_(shown, shown)], list(pieces[shown]), list(pieces[shown]))
        numbers = as_numbers(values, list(pieces), list(pieces), (found.kind.noun, "attends to", "attention")).dropna()
    else:
        chart = heatmap(values.T[shown], list(pieces[shown]), found.ticks[-2])
        numbers = as_numbers(values.T, list(pieces), found.ticks[-2], (found.kind.noun, across, "attention"))
    show(declared.name, chart, declared.reading + cut, numbers)


def _shown(found: LabelledMap) -> tuple[np.ndarray, str]:
    count = found.values.shape[-1]
    if found.kind.in_order:
        return np.arange(count)[::-1][:MOST_NEWEST], f"newest {MOST_NEWEST}"
    weights = found.values.reshape(-1, count).mean(0) if found.attention is None else found.attention
    return leading(weights, MOST_ATTENDED), f"{MOST_ATTENDED} most attended"
