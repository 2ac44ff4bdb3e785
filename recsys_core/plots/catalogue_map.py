"""The map of the catalogue, as Plotly's plain JSON. Its points are drawn by WebGL, which pans over very many.

A point's `customdata` is what a click on it chooses. Plotly reads markup in every text, so each is escaped.
"""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.insight.regions import Region
from recsys_core.plots.colours import ATTENTION, LOWERS, NEUTRAL, RAISES, SERIES, faded
from recsys_core.plots.spec import shorten

Trace = dict[str, Any]
Classes = list[tuple[str, str, np.ndarray]]  # each with its name, its colour and a mask over the items
PALETTE = [*(colour for colour in SERIES if colour != NEUTRAL), "#1f8ac0", "#e0771b"]
RISING = [NEUTRAL, "#5f9fd6", "#14a394", "#c29a05", "#dc4446"]
_MARKS = {
    "Past items": {"symbol": "circle", "size": 9, "color": RAISES, "line": {"color": "white", "width": 1}},
    "Recommended": {"symbol": "star", "size": 15, "color": LOWERS, "line": {"color": "white", "width": 1}},
    "Chosen": {"symbol": "circle-open", "size": 24, "color": ATTENTION, "line": {"width": 3}},
}


def _plain(text: str, most: int = 70) -> str:
    return escape(shorten(text, most), quote=False)


def _size(items: pd.DataFrame) -> float:
    return float(np.clip(400 / np.sqrt(len(items)), 2.5, 9))


def _points(items: pd.DataFrame, **look: Any) -> Trace:
    """`items` has `x`, `y` and `title`, by id."""
    places = {axis: items[axis].astype(float).round(2).tolist() for axis in "xy"}
    names = {"customdata": items.index.tolist(), "text": list(map(_plain, items["title"].tolist()))}
    return {"mode": "markers", "hoverinfo": "text", **places, **names, **look}


def item_traces(items: pd.DataFrame, classes: Classes, keyed: bool, pale: bool) -> list[Trace]:
    """One for each class, since Plotly takes far longer over a colour for each point. If `keyed`, the legend has it."""
    look = {"type": "scattergl", "showlegend": keyed, "opacity": 0.3 if pale else 0.75}
    return [
        _points(items[members], name=_plain(name, 30), marker={"color": colour, "size": _size(items)}, **look)
        for name, colour, members in classes
        if members.any()
    ]


def marked_traces(items: pd.DataFrame, marked: Mapping[str, Sequence[int]], attention: pd.DataFrame) -> list[Trace]:
    """`attention` has a row for each line: its `item`, the `past` item, and its `weight`."""
    lines = [
        {
            "type": "scattergl",  # anything else would lie under the points
            "mode": "lines",
            **{axis: items[axis].iloc[[one.item, one.past]].tolist() for axis in "xy"},
            "line": {"color": ATTENTION, "width": 0.7 + 9 * one.weight},
            "name": "Attention",
            "legendgroup": "attention",
            "showlegend": number == 0,
            "hoverinfo": "skip",
        }
        for number, one in enumerate(attention.itertuples())
    ]
    markers = _MARKS | {"Selected": {"symbol": "circle-open", "size": 1.6 * _size(items), "color": ATTENTION}}
    marks = [
        _points(items.iloc[list(numbers)], type="scattergl", name=name, marker=markers[name])
        for name, numbers in marked.items()
        if len(numbers)
    ]
    return lines + marks


def map_layout(regions: Sequence[Region]) -> dict[str, Any]:
    label = {"showarrow": False, "captureevents": True, "bgcolor": faded("#ffffff", 0.8), "yshift": 13}
    label["font"] = {"color": "#1c2128", "size": 11}
    return {
        "xaxis": {"visible": False},
        "yaxis": {"visible": False, "scaleanchor": "x"},
        "annotations": [{"text": _plain(one.label, 34), "x": one.x, "y": one.y, **label} for one in regions],
        "legend": {"orientation": "h", "itemsizing": "constant", "y": 0, "yanchor": "top"},
        "showlegend": True,
        "margin": {"l": 0, "r": 0, "t": 30, "b": 0},
        "dragmode": "pan",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }


def as_plotly(traces: list[Trace], layout: dict[str, Any], title: str, note: str) -> Any:
    """A `plotly.graph_objects.Figure`, which says what it is of, and how to read it."""
    from plotly.graph_objects import Figure

    heading = {
        "text": _plain(title, 150),
        "subtitle": {"text": note.replace(". ", ".<br>")},
        "y": 0.97,
        "yanchor": "top",
    }
    return Figure(traces, layout).update_layout(title=heading, margin={"t": 140}, template="none", height=850)
