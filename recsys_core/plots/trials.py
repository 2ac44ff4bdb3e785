"""A sweep's trials as pictures. A point's `customdata` is its trial's number, so a click can open it."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd
import plotly.graph_objects as go

from recsys_core.plots.colours import NEUTRAL, SERIES, faded

_SCORE = "Validation NDCG@10"
_FRAME = {"height": 340, "margin": {"l": 0, "r": 0, "t": 8, "b": 0}, "dragmode": False}


def _axis(title: str, values: Sequence[Any]) -> dict[str, Any]:
    ticks = [f"{value:g}" if isinstance(value, float) else str(value).lower() for value in values]
    ends = [-0.5, len(ticks) - 0.5]
    return {"title": title, "tickvals": list(range(len(ticks))), "ticktext": ticks, "range": ends, "zeroline": False}


def _clickable(table: pd.DataFrame) -> list[list[str]]:
    return [[str(number)] for number in table["trial"]]


def variants_chart(table: pd.DataFrame, by: str, values: Sequence[Any], joined: bool) -> go.Figure:
    """Each variant's mean, with a whisker over its seeds, at the place of its `by` among the `values`."""
    trace = go.Scatter(
        x=table[by].map(list(values).index),
        y=table["mean"],
        error_y={"array": table["high"] - table["mean"], "arrayminus": table["mean"] - table["low"]},
        mode="lines+markers" if joined else "markers",
        marker={"size": 13, "color": SERIES[0]},
        customdata=_clickable(table),
        hovertext=[f"{row.variant}: {row.mean:.4f}" for row in table.itertuples()],
        hoverinfo="text",
    )
    return go.Figure(trace, {**_FRAME, "xaxis": _axis(by * (by != "variant"), values), "yaxis": {"title": _SCORE}})


def grid_chart(table: pd.DataFrame, axes: Mapping[str, Sequence[Any]]) -> go.Figure:
    """Two settings against each other. A heatmap returns no clicks, so its numbers are points that do."""
    x, y = (table[name].map(list(values).index) for name, values in axes.items())
    shades = [[0, faded(SERIES[0], 0.05)], [1, faded(SERIES[0], 0.6)]]
    cells = go.Heatmap(x=x, y=y, z=table["mean"], colorscale=shades, showscale=False, xgap=2, ygap=2, hoverinfo="skip")
    spreads = [f"<br>±{(row.high - row.low) / 2:.4f}" * (row.seeds > 1) for row in table.itertuples()]
    numbers = go.Scatter(
        x=x,
        y=y,
        mode="markers+text",
        marker={"size": 40, "opacity": 0},
        text=[f"{mean:.4f}{spread}" for mean, spread in zip(table["mean"], spreads, strict=True)],
        customdata=_clickable(table),
        hovertext=table["variant"],
        hoverinfo="text",
    )
    across, up = ({**_axis(name, values), "showgrid": False} for name, values in axes.items())
    return go.Figure([cells, numbers], {**_FRAME, "xaxis": across, "yaxis": up})


def search_chart(table: pd.DataFrame) -> go.Figure:
    finished = table[table["status"] == "finished"]
    legend = {"orientation": "h", "y": 1.12}
    axes = {"xaxis": {"title": "Trial", "tickformat": "d", "zeroline": False}, "yaxis": {"title": _SCORE}}
    figure = go.Figure(layout={**_FRAME, **axes, "legend": legend})
    best = {"mode": "lines", "line": {"shape": "hv", "color": NEUTRAL, "dash": "dot"}, "hoverinfo": "skip"}
    figure.add_scatter(x=finished["trial"], y=finished["ndcg@10"].cummax(), name="best so far", **best)
    for status, symbol, colour in (("finished", "circle", SERIES[0]), ("pruned", "x", NEUTRAL)):
        some = table[table["status"] == status]
        figure.add_scatter(
            x=some["trial"],
            y=some["ndcg@10"],
            name=status,
            mode="markers",
            marker={"size": 11, "symbol": symbol, "color": colour},
            customdata=_clickable(some),
            hovertemplate="trial %{x}: %{y:.4f}<extra></extra>",
        )
    return figure


def importance_chart(table: pd.DataFrame) -> alt.Chart:
    """Each `setting` with its `importance`."""
    share = alt.X("importance:Q", title="Importance", axis=alt.Axis(format=".0%", tickCount=5))
    bars = alt.Chart(table, height=30 * len(table) + 60).mark_bar(size=14, color=SERIES[0])
    return bars.encode(
        x=share, y=alt.Y("setting:N", sort="-x", title=None), tooltip=[alt.Tooltip("importance:Q", format=".0%")]
    )
