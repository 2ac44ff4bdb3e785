"""Line and point charts. Each series has its own dashes or shape, as well as its colour."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from recsys_core.data.profile import SUBSET_NAMES
from recsys_core.views.spec import ATTENTION, DASHES, NEUTRAL, SERIES, SHAPES, Spec

_ACROSS = {
    "popularity": ("head", "Share that goes to the top 1% of items", ".1~%"),
    "variety": ("variety", "Variety within a list", ".2f"),
}


def _legend(names: Sequence[str], **more: Any) -> tuple[alt.Legend, int]:
    """Below the chart, and the height that it takes. Long names get a row each."""
    columns = 2 if max(map(len, names)) <= 18 else 1
    legend = alt.Legend(orient="bottom", title=None, columns=columns, labelLimit=240, values=list(names), **more)
    return legend, 19 * -(-len(names) // columns)


def _colour(series: Sequence[str], colours: Mapping[str, str] | None = None, **more: Any) -> alt.Color:
    shades = [(colours or {}).get(name, SERIES[place % len(SERIES)]) for place, name in enumerate(series)]
    return alt.Color("series:N", scale=alt.Scale(domain=list(series), range=shades), **more)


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
    y_scale: alt.Scale | None = None,
) -> alt.TopLevelMixin:
    """One line for each `series`, in a band from `low` to `high` where the table has them.

    A rule stands at the rows that are `marked`, if it has such a column.
    """
    drawn = [name for name in series if name in set(table["series"])]
    legend, below = _legend(drawn, symbolStrokeWidth=2.5, symbolSize=420) if len(series) > 1 else (None, 0)
    axis = alt.Axis(format=x_format, tickMinStep=1 if x_format == "d" else 0.1, tickCount=6)
    base = alt.Chart(table).encode(
        x=alt.X(f"{x}:Q", title=titles[0], axis=axis, scale=alt.Scale(nice=False, zero=False))
    )
    height = alt.Y(f"{y}:Q", title=titles[1], scale=y_scale or alt.Scale(zero=False), axis=alt.Axis(format=y_format))
    dashes = alt.Scale(domain=list(series), range=[DASHES[place % len(DASHES)] for place in range(len(series))])
    tooltip = [
        alt.Tooltip("series:N", title="Line"),
        alt.Tooltip(f"{x}:Q", title=titles[0]),
        alt.Tooltip(f"{y}:Q", title=titles[1], format=".4f"),
    ]
    plain = _colour(series, colours, legend=None)
    layers = [
        base.mark_line(strokeWidth=2.2).encode(
            y=height,
            color=_colour(series, colours, legend=legend),
            strokeDash=alt.StrokeDash("series:N", scale=dashes, legend=legend),
        ),
        base.mark_circle(size=45, opacity=1 if table[x].nunique() == 1 else 0).encode(
            y=height, color=plain, tooltip=tooltip
        ),
    ]
    if "marked" in table:
        layers.append(base.transform_filter("datum.marked").mark_rule(color=ATTENTION, strokeWidth=2))
    if "low" in table:
        layers.insert(
            0, base.mark_area(opacity=0.11).encode(y=alt.Y("low:Q", title=titles[1]), y2="high:Q", color=plain)
        )
    return (
        alt.layer(*layers).resolve_scale(color="independent", strokeDash="independent").properties(height=330 + below)
    )


def as_spec(chart: alt.TopLevelMixin) -> Spec:
    """For a chart of one table. Where only the table changes, the browser then swaps its rows, and keeps the chart."""
    bare: Any = chart.copy(deep=False)
    table, bare.data = bare.data, alt.NamedData("table")  # with none, each layer would get an empty one
    spec = bare.to_dict(validate=False)
    return Spec(table, {name: value for name, value in spec.items() if name not in ("data", "datasets", "config")})


def groups_chart(table: pd.DataFrame, titles: tuple[str, str], series: Sequence[str]) -> alt.TopLevelMixin:
    """For each `group`, every series' `mean` with a whisker from `low` to `high`."""
    base = alt.Chart(table).encode(
        x=alt.X("group:N", sort=list(dict.fromkeys(table["group"])), title=titles[0], axis=alt.Axis(labelAngle=0)),
        xOffset=alt.XOffset("series:N", sort=list(series), scale=alt.Scale(paddingOuter=1)),
    )
    legend, below = _legend(series)
    shapes = [SHAPES[place % len(SHAPES)] for place in range(len(series))]
    points = base.mark_point(filled=True, size=70, opacity=1).encode(
        y=alt.Y("mean:Q", title=titles[1]),
        color=_colour(series, legend=legend),
        shape=alt.Shape("series:N", scale=alt.Scale(domain=list(series), range=shapes), legend=legend),
        tooltip=[
            alt.Tooltip("series:N", title="Run"),
            alt.Tooltip("mean:Q", title=titles[1], format=".4f"),
            alt.Tooltip("count:Q", title="Count"),
        ],
    )
    whiskers = base.mark_rule().encode(
        y=alt.Y("low:Q", title=titles[1]), y2="high:Q", color=_colour(series, legend=None)
    )
    return (
        alt.layer(whiskers, points)
        .resolve_scale(color="independent", shape="independent")
        .properties(height=320 + below)
    )


def cloud_chart(points: pd.DataFrame, colour: str = ATTENTION) -> alt.TopLevelMixin:
    """`attention`, as a multiple of an even split, against `effect`."""
    dots = (
        alt.Chart(points)
        .mark_circle(size=18, opacity=0.45, color=colour)
        .encode(
            x=alt.X(
                "attention:Q",
                title="Attention (1 is an even split)",
                scale=alt.Scale(type="sqrt", zero=False),
                axis=alt.Axis(tickCount=6),
            ),
            y=alt.Y("effect:Q", title="Measured effect"),
        )
    )
    zero = (
        alt.Chart(pd.DataFrame({"effect": [0]}))
        .mark_rule(color=NEUTRAL)
        .encode(y=alt.Y("effect:Q", title="Measured effect"))
    )
    return alt.layer(dots, zero).properties(height=320)


def cost_chart(curve: pd.DataFrame, slider: str) -> Spec:
    """`curve` is as `Costs.curve` gives it. Its last row, where the slider stands, is the large point."""
    column, title, form = _ACROSS[slider]
    table = curve.assign(now=curve.index == curve.index[-1], label=curve["setting"].map("{:g}".format))
    base = alt.Chart(table).encode(
        x=alt.X(f"{column}:Q", title=title, axis=alt.Axis(format=form, tickCount=6), scale=alt.Scale(zero=False)),
        y=alt.Y("ndcg:Q", title="Validation NDCG@10", axis=alt.Axis(tickCount=5)),
        tooltip=["setting:Q", *(alt.Tooltip(f"{name}:Q", format=".4f") for name in ("ndcg", column)), "shown:Q"],
    )
    stops = base.transform_filter("!datum.now")
    layers = (
        stops.mark_line(color=NEUTRAL, point=alt.OverlayMarkDef(color=NEUTRAL)).encode(order="setting:Q"),
        stops.mark_text(dy=-13, color=NEUTRAL).encode(text="label:N"),
        base.transform_filter("datum.now").mark_circle(size=220, color=ATTENTION, opacity=1),
    )
    return as_spec(alt.layer(*layers).properties(height=240))


def activity_chart(table: pd.DataFrame) -> alt.Chart:
    subsets = alt.Scale(domain=SUBSET_NAMES, range=[SERIES[0], SERIES[2], SERIES[1]])
    top = table.groupby("start")["events"].cumsum()
    stacked = table.assign(low=top - table["events"], high=top, period=table["start"].astype("str"))
    return (
        alt.Chart(stacked, height=280)
        .mark_rect()
        .encode(
            x=alt.X("start:T", title="Time (UTC)", scale=alt.Scale(type="utc"), axis=alt.Axis(tickCount=6)),
            x2="end:T",
            y=alt.Y("low:Q", title="Events"),
            y2="high:Q",
            color=alt.Color("subset:N", scale=subsets, legend=alt.Legend(orient="top", title=None)),
            tooltip=[alt.Tooltip("period:N", title="From"), "subset:N", alt.Tooltip("events:Q", format=",")],
        )
    )


def tail_chart(table: pd.DataFrame) -> alt.Chart:
    ranks = alt.Scale(type="log", nice=False)
    return (
        alt.Chart(table, height=280)
        .mark_area(color=SERIES[0], opacity=0.7)
        .encode(
            x=alt.X("rank:Q", title="Items, most popular first (log scale)", scale=ranks, axis=alt.Axis(tickCount=4)),
            y=alt.Y("events:Q", title="Events of the item"),
            tooltip=["rank:Q", "events:Q", alt.Tooltip("share:Q", title="Share of events up to here", format=".0%")],
        )
    )
