"""Accuracy against exposure, along one slider of the rules."""

import altair as alt
import pandas as pd

from recsys_core.plots.colours import ATTENTION, NEUTRAL
from recsys_core.plots.lines import as_spec
from recsys_core.plots.spec import Spec

_ACROSS = {
    "popularity": ("head", "Share that goes to the top 1% of items", ".1~%"),
    "variety": ("variety", "Variety within a list", ".2f"),
}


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
