"""Any map that a model declares. Its last two axes are drawn, and any before them are tabs."""

from collections.abc import Callable, Sequence

import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import heading
from pages.components.widgets.figures import show
from recsys_core.explain.maps import LabelledMap
from recsys_core.plots.evidence import Places, map_figure


def pick_along(axis: str, ticks: Sequence[str]) -> int | None:
    """A place along an axis, or None for the mean over it."""
    tabs = {"all": f"Mean of {axis}s", **{str(at): f"{axis.capitalize()} {at}" for at in range(1, len(ticks) + 1)}}
    chosen = view.tabs(axis, tabs) if len(ticks) > 1 else "all"
    return None if chosen == "all" else int(chosen) - 1


def draw_maps(
    maps: Sequence[LabelledMap],
    places: Places | None = None,
    columns: int = 1,
    ids: Sequence[str] = (),
    on_click: Callable[[str], None] | None = None,
) -> None:
    """`places` has the axes whose tabs the page has drawn already. `on_click` gets one of the pieces' `ids`."""
    chosen = dict(places or {})
    drawn = [one for one in maps if one.values.size]
    for first in range(0, len(drawn), columns):
        for found, column in zip(drawn[first : first + columns], st.columns(columns, gap="medium"), strict=False):
            with column:
                heading(found.declared.title)
                axes = zip(found.declared.axes[:-1], found.ticks, strict=False)
                with st.container(horizontal=True):
                    chosen |= {axis: pick_along(axis, ticks) for axis, ticks in axes if axis not in chosen}
                show(*map_figure(found, chosen, ids), on_click=on_click)
