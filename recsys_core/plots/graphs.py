"""A user among their friends, or an item among its neighbours. Plotly renders markup in labels, so these escape."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from recsys_core.plots.colours import ATTENTION, NEUTRAL, SERIES, faded
from recsys_core.plots.spec import shorten

_MARGIN = {"l": 0, "r": 0, "t": 8, "b": 0}


def _label(text: str, most: int = 200) -> str:
    return escape(shorten(text, most), quote=False)


def ego_graph(centre: str, ring: pd.DataFrame, outer: pd.DataFrame | None = None) -> go.Figure:
    """`ring` has `id`, `label` and `attention`; `outer` also has `source`, the ring's id that it hangs from."""
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(ring)) / len(ring)
    ring = ring.assign(
        x=np.cos(angles), y=np.sin(angles), angle=angles, weight=ring["attention"] / ring["attention"].max()
    )
    figure = go.Figure(layout={"height": 440, "margin": _MARGIN, "showlegend": False, "dragmode": False})

    def edge(start: tuple[float, float], end: tuple[float, float], width: float, opacity: float) -> None:
        style = {"width": width, "color": faded(ATTENTION, opacity)}
        figure.add_scatter(x=[start[0], end[0]], y=[start[1], end[1]], mode="lines", line=style, hoverinfo="skip")

    def nodes(table: pd.DataFrame, **style: object) -> None:
        tips = [f"{_label(node.label)}<br>attention {node.attention:.1%}" for node in table.itertuples()]
        figure.add_scatter(
            x=table["x"],
            y=table["y"],
            customdata=table[["id"]].to_numpy(dtype=object).tolist(),
            hovertext=tips,
            hoverinfo="text",
            **style,
        )

    if outer is not None and len(outer):
        source = ring.set_index("id").loc[outer["source"]]
        siblings = outer.groupby("source", sort=False)["id"]
        fan = (siblings.cumcount() - (siblings.transform("size") - 1) / 2).to_numpy() * min(0.18, 1.6 / len(ring))
        angle = source["angle"].to_numpy() + fan
        outer = outer.assign(x=1.6 * np.cos(angle), y=1.6 * np.sin(angle))
        for start, node in zip(source.itertuples(), outer.itertuples(), strict=True):
            edge((start.x, start.y), (node.x, node.y), 0.5 + 3 * node.attention, 0.25)
        nodes(outer, mode="markers", marker={"size": 8, "color": NEUTRAL})
    for node in ring.itertuples():
        edge((0, 0), (node.x, node.y), 1 + 9 * node.weight, 0.25 + 0.5 * node.weight)
    nodes(
        ring,
        mode="markers+text",
        marker={"size": 13 + 17 * ring["weight"], "color": ATTENTION, "opacity": 1},
        text=[f"{_label(node.label, 20)}<br>{node.attention:.0%}" for node in ring.itertuples()],
        textposition=["top center" if node.y >= 0 else "bottom center" for node in ring.itertuples()],
        textfont={"size": 11},
    )
    middle = {"marker": {"size": 28, "color": SERIES[0]}, "hovertext": [_label(centre)], "hoverinfo": "text"}
    figure.add_scatter(x=[0], y=[0], mode="markers", **middle)
    reach = 1.7 if outer is not None and len(outer) else 1.45
    hidden = {"visible": False, "range": [-reach, reach], "fixedrange": True}
    return figure.update_layout(xaxis=hidden, yaxis=hidden)
