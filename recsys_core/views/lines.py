"""Line and point charts. Each series has its own dashes or shape, as well as its colour."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import pandas as pd

from recsys_core.data.profile import SUBSET_NAMES
from recsys_core.views.spec import ATTENTION, DASHES, NEUTRAL, SERIES, SHAPES, Spec, field, layer, where

_OF_SLIDERS = {
    "popularity": ("head", "Share that goes to the top 1% of items", ".1~%"),
    "variety": ("variety", "Variety within a list", ".2f"),
}


def _legend(names: Sequence[str], **look: Any) -> tuple[dict[str, Any], int]:
    """Below the chart, and the height that it takes. Long names get a row each."""
    columns = 2 if max(map(len, names)) <= 18 else 1
    legend = {"orient": "bottom", "title": None, "columns": columns, "labelLimit": 240, "values": list(names), **look}
    return legend, 19 * math.ceil(len(names) / columns)


def _by_series(series: Sequence[str], looks: Sequence[Any], legend: dict[str, Any] | None) -> dict[str, Any]:
    scale = {"domain": list(series), "range": list(islice(cycle(looks), len(series)))}
    return {"field": "series", "scale": scale, "legend": legend}


def lines_chart(
    table: pd.DataFrame,
    x: str,
    y: str,
    titles: tuple[str, str],
    series: Sequence[str],
    colours: Mapping[str, str] | None = None,
    *,
    x_format: str = "d",
    y_format: str = "~r",
    height: int = 330,
    **y_scale: bool,
) -> Spec:
    """One line for each `series`, in a band from `low` to `high` where the table has them.

    A rule stands at the rows that are `marked`, if it has such a column.
    """
    drawn = [name for name in series if name in set(table["series"])]
    legend, below = _legend(drawn, symbolStrokeWidth=2.5, symbolSize=420) if len(series) > 1 else (None, 0)
    shades = [(colours or {}).get(name, usual) for name, usual in zip(series, cycle(SERIES))]
    unkeyed = _by_series(series, shades, None)
    axis = {"format": x_format, "tickMinStep": 1 if x_format == "d" else 0.1, "tickCount": 6}
    across = field(x, title=titles[0], axis=axis, scale={"nice": False, "zero": False})
    up = field(y, title=titles[1], scale={"zero": False, **y_scale}, axis={"format": y_format})
    tips = [{"field": "series", "title": "Line"}, field(x, title=titles[0]), field(y, title=titles[1], format=".4f")]
    line = {"type": "line", "strokeWidth": 2.2}
    dot = {"type": "circle", "size": 45, "opacity": 1 if table[x].nunique() == 1 else 0}
    layers = [
        layer(line, y=up, color=_by_series(series, shades, legend), strokeDash=_by_series(series, DASHES, legend)),
        layer(dot, y=up, color=unkeyed, tooltip=tips),
    ]
    if "marked" in table:
        layers.append(where("datum.marked", {"type": "rule", "color": ATTENTION, "strokeWidth": 2}))
    if "low" in table:
        band = {"type": "area", "opacity": 0.11}
        layers.insert(0, layer(band, y=field("low", title=titles[1]), y2={"field": "high"}, color=unkeyed))
    apart = {"scale": {"color": "independent", "strokeDash": "independent"}}
    return Spec(table, {"height": height + below, "encoding": {"x": across}, "layer": layers, "resolve": apart})


def groups_chart(table: pd.DataFrame, titles: tuple[str, str], series: Sequence[str]) -> Spec:
    """For each `group`, every series' `mean` with a whisker from `low` to `high`."""
    encoding = {
        "x": {"field": "group", "sort": list(table["group"].unique()), "title": titles[0], "axis": {"labelAngle": 0}},
        "xOffset": {"field": "series", "sort": list(series), "scale": {"paddingOuter": 1}},
    }
    legend, below = _legend(series)
    unkeyed = _by_series(series, SERIES, None)
    whiskers = layer({"type": "rule"}, y=field("low", title=titles[1]), y2={"field": "high"}, color=unkeyed)
    mean = field("mean", title=titles[1])
    points = layer(
        {"type": "point", "filled": True, "size": 70, "opacity": 1},
        y=mean,
        color=_by_series(series, SERIES, legend),
        shape=_by_series(series, SHAPES, legend),
        tooltip=[{"field": "series", "title": "Run"}, mean | {"format": ".4f"}, field("count", title="Count")],
    )
    apart = {"scale": {"color": "independent", "shape": "independent"}}
    return Spec(table, {"height": 320 + below, "encoding": encoding, "layer": [whiskers, points], "resolve": apart})


def cloud_chart(points: pd.DataFrame) -> Spec:
    """`attention`, as a multiple of an even split, against `effect`."""
    scale = {"type": "sqrt", "zero": False}
    across = field("attention", title="Attention (1 is an even split)", scale=scale, axis={"tickCount": 6})
    up = field("effect", title="Measured effect")
    dots = layer({"type": "circle", "size": 18, "opacity": 0.45, "color": ATTENTION}, x=across, y=up)
    zero = layer({"type": "rule", "color": NEUTRAL}, y=up) | {"data": {"values": [{"effect": 0}]}}
    return Spec(points, {"height": 320, "layer": [dots, zero]})


def cost_chart(curve: pd.DataFrame, slider: str) -> Spec:
    """Accuracy against exposure, from `Costs.curve`. The last row, where the slider stands, is the large point."""
    column, title, form = _OF_SLIDERS[slider]
    table = curve.assign(now=curve.index == curve.index[-1], label=curve["setting"].map("{:g}".format))
    encoding = {
        "x": field(column, title=title, axis={"format": form, "tickCount": 6}, scale={"zero": False}),
        "y": field("ndcg", title="Validation NDCG@10", axis={"tickCount": 5}),
        "tooltip": [field("setting"), field("ndcg", format=".4f"), field(column, format=".4f"), field("shown")],
    }
    layers = [
        where("!datum.now", {"type": "line", "color": NEUTRAL, "point": {"color": NEUTRAL}}, order=field("setting")),
        where("!datum.now", {"type": "text", "dy": -13, "color": NEUTRAL}, text={"field": "label"}),
        where("datum.now", {"type": "circle", "size": 220, "color": ATTENTION, "opacity": 1}),
    ]
    return Spec(table, {"height": 240, "encoding": encoding, "layer": layers})


def activity_chart(table: pd.DataFrame) -> Spec:
    """A dataset's events over time."""
    top = table.groupby("start")["events"].cumsum()
    stacked = table.assign(low=top - table["events"], high=top, period=table["start"].astype("str"))
    subsets = {"domain": SUBSET_NAMES, "range": [SERIES[0], SERIES[2], SERIES[1]]}
    bars = layer(
        {"type": "rect"},
        x=field("start", type="temporal", title="Time (UTC)", scale={"type": "utc"}, axis={"tickCount": 6}),
        x2={"field": "end"},
        y=field("low", title="Events"),
        y2={"field": "high"},
        color={"field": "subset", "scale": subsets, "legend": {"orient": "top", "title": None}},
        tooltip=[{"field": "period", "title": "From"}, {"field": "subset"}, field("events", format=",")],
    )
    return Spec(stacked, {"height": 280, "layer": [bars]})


def tail_chart(table: pd.DataFrame) -> Spec:
    """A dataset's long tail."""
    ranks = {"type": "log", "nice": False}
    area = layer(
        {"type": "area", "color": SERIES[0], "opacity": 0.7},
        x=field("rank", title="Items, most popular first (log scale)", scale=ranks, axis={"tickCount": 4}),
        y=field("events", title="Events of the item"),
        tooltip=[field("rank"), field("events"), field("share", title="Share of events up to here", format=".0%")],
    )
    return Spec(table, {"height": 280, "layer": [area]})
