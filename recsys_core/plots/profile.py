"""A dataset at a glance: its events over time, and its long tail."""

import altair as alt
import pandas as pd

from recsys_core.data.profile import SUBSET_NAMES
from recsys_core.plots.colours import SERIES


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
