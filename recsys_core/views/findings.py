"""The charts of a whole model: bars beside a baseline's, and estimates with their intervals."""

from collections.abc import Mapping

import altair as alt
import numpy as np
import pandas as pd

from recsys_core.views.spec import LOWERS, NEUTRAL, RAISES, WHOLE, axis_labels, on_a_phone

_LEGEND = alt.Legend(orient="top", title=None, labelLimit=220, symbolOpacity=1, columns=on_a_phone(1, 4))


def beside_chart(
    table: pd.DataFrame, series: Mapping[str, tuple[str, str]], title: str, form: str = ".0%"
) -> alt.TopLevelMixin:
    """For each `label`, one bar from each column in `series`, which maps it to a name and a colour."""
    names = axis_labels((name for name, _ in series.values()), WHOLE)
    rows = _labelled(table).rename(columns=dict(zip(series, names, strict=True)))
    rows = rows.melt(["label", "row", "row_whole", "place"], names, "series").dropna(subset="value")
    rows = rows.assign(end=rows["value"].clip(lower=0))
    low = min(rows["value"].min(), 0)
    high = max(rows["value"].max(), 1e-6)
    scale = alt.Scale(domain=[low, high + 0.16 * (high - low)], nice=False)  # with room for the numbers
    base = alt.Chart(rows).encode(y=_rows())
    if rows["row"].duplicated().any():
        base = base.encode(yOffset=alt.YOffset("series:N", sort=names))
    bars = base.mark_bar(cornerRadius=2, size=13).encode(
        x=alt.X("value:Q", title=title, scale=scale, axis=alt.Axis(format=form, tickCount=5), stack=None),
        color=_colour(dict(zip(names, (colour for _, colour in series.values()), strict=True))),
        tooltip=[alt.Tooltip("label:N", title="Row"), alt.Tooltip("series:N", title="Bar")],
    )
    numbers = base.mark_text(align="left", dx=4, fontSize=11, color="currentColor").encode(
        x=alt.X("end:Q", title=title), text=alt.Text("value:Q", format=form.replace(".0%", ".1%"))
    )
    return alt.layer(bars, numbers).properties(height=16 * len(rows) + 14 * len(table) + 95)


def intervals_chart(
    table: pd.DataFrame, colours: Mapping[str, str], title: str, form: str, rule: float, baseline: str | None = None
) -> alt.TopLevelMixin:
    """For each `label`, its `value` between `low` and `high`, in the colour of its `series`, against a `rule`.

    With a `baseline`, the column of that word is drawn beside them under this name.
    """
    rows = _labelled(table)
    colours = {name: colour for name, colour in colours.items() if name in set(rows["series"])}
    beside = axis_labels([baseline], WHOLE) if baseline else []
    colour = _colour(colours | dict.fromkeys(beside, NEUTRAL))
    across = alt.X("value:Q", title=title, axis=alt.Axis(format=form, tickCount=6))
    base = alt.Chart(rows).encode(y=_rows())
    fine = form.replace(".0%", ".1%")
    tips = [alt.Tooltip(f"{name}:Q", title=name.capitalize(), format=fine) for name in ("value", "low", "high")]
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q", color=colour),
        base.mark_point(filled=True, size=110, opacity=1).encode(
            x=across, color=colour, tooltip=[alt.Tooltip("label:N", title="Name"), *tips]
        ),
        alt.Chart(pd.DataFrame({"value": [rule]})).mark_rule(color=NEUTRAL, strokeDash=[4, 3]).encode(x=across),
    ]
    if beside:
        marks = alt.Chart(rows.assign(value=rows["baseline"], series=beside[0]))
        layers.append(marks.mark_tick(thickness=3, size=13, opacity=1).encode(x=across, y=_rows(), color=colour))
    return alt.layer(*layers).properties(height=22 * len(rows) + 95)


def words_chart(words: pd.DataFrame) -> alt.TopLevelMixin:
    """Each `word` with its `effect`, between `low` and `high`."""
    colours = {"Helps": RAISES, "Hurts": LOWERS, "Not clear": NEUTRAL}
    series = np.select([words["low"] > 0, words["high"] < 0], ["Helps", "Hurts"], "Not clear")
    rows = words.assign(label=words["word"], pick=words["word"], value=words["effect"], series=series)
    return intervals_chart(rows, colours, "Mean effect on the score", "+.2f", 0)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = table["label"]
    return table.assign(row=axis_labels(labels, 52), row_whole=axis_labels(labels, WHOLE), place=range(len(table)))


def _rows() -> alt.Y:
    axis = alt.Axis(labelLimit=on_a_phone(130, 330), ticks=False, domain=False, labelOverlap=False, labelPadding=6)
    return alt.Y("row:N", sort=alt.EncodingSortField("place", "min"), title=None, axis=axis)


def _colour(colours: Mapping[str, str]) -> alt.Color:
    return alt.Color("series:N", scale=alt.Scale(domain=list(colours), range=list(colours.values())), legend=_LEGEND)
