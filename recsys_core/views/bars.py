"""Charts with a row for each label: measures side by side, the waterfall of a score, and estimates with intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.views.spec import (
    ATTENTION,
    LOWERS,
    NEUTRAL,
    RAISES,
    TEXT,
    WHOLE,
    Spec,
    axis_labels,
    field,
    labels_axis,
    layer,
    on_a_phone,
)

_ROW = 23
_BAR = {"type": "bar", "size": 13, "cornerRadius": 2}
_MOST_ON_A_PHONE = 3  # columns
_WIDE_ROWS = labels_axis("row", "place", labelLimit=on_a_phone(130, 330), labelPadding=6)


def columns_chart(table: pd.DataFrame, weights: Mapping[str, str], signed: Mapping[str, str]) -> Spec:
    """A row for each `label`, and a column of bars for each measure (table column -> heading), on its own scale.

    It is one view cut into bands, since only a single view stretches with the page.
    """
    measures = {name: title for name, title in {**weights, **signed}.items() if table[name].notna().any()}
    flagged = table["flag"].notna() if "flag" in table else np.zeros(len(table), dtype=bool)
    labels = [f"⚑ {label}" if flag else label for label, flag in zip(table["label"], flagged, strict=True)]
    rows = list(zip(axis_labels(labels), axis_labels(labels, WHOLE), strict=True))
    bars = []
    room = 0.22 + 0.07 * len(measures)  # of each column's width, for its numbers
    for band, (name, title) in enumerate(measures.items()):
        values = table[name].to_numpy(dtype=float)
        low = min(np.nanmin(values), 0)
        high = max(np.nanmax(values), 0)
        scale = (0.97 - room) / max(high - low, 1e-9)
        zero = band + room - low * scale
        at = band + room - 0.03
        for place, (row, label, value) in enumerate(zip(rows, table["label"], values, strict=True)):
            number = f"{value:.1%}" if name in weights else f"{value:+z.3f}"
            colour = ATTENTION if name in weights else _signed(value)
            if not np.isnan(value):
                bars.append((place, *row, label, title, value, number, at, zero, zero + value * scale, colour))
    headings = {
        "values": [band + 0.03 for band in range(len(measures))],
        "labelExpr": f"{list(measures.values())}[floor(datum.value)]",
        "orient": "top",
        "labelAlign": "left",
        "labelFontWeight": "bold",
        "labelFlush": False,
        "ticks": False,
        "grid": False,
    }
    return _bars(bars, len(measures), headings, "right", _ROW * len(table) + 36)


def waterfall_chart(steps: pd.DataFrame) -> Spec:
    """`steps` has `label` and `value`. A last bar shows their sum."""
    labels = [*steps["label"], "Score"]
    values = steps["value"].to_numpy()
    ends = np.append(0, values.cumsum())
    numbers = [*(f"{value:+z.3f}" for value in values), f"{ends[-1]:.3f}"]
    edges = 0.84 * (ends - ends.min()) / max(np.ptp(ends), 1e-9)  # the rest of the width is for the numbers
    starts = np.append(edges[:-1], edges[0])
    stops = np.append(edges[1:], edges[-1])
    beside = np.maximum(starts, stops) + 0.012
    colours = [*map(_signed, values), NEUTRAL]
    names = range(len(labels)), axis_labels(labels), axis_labels(labels, WHOLE), labels, ["Term"] * len(labels)
    columns = *names, [*values, ends[-1]], numbers, beside, starts, stops, colours
    return _bars(list(zip(*columns, strict=True)), 1, None, "left", _ROW * len(labels) + 12)


def _signed(value: float) -> str:
    return RAISES if value >= 0 else LOWERS


def _bars(bars: list[Any], width: int, axis: dict[str, Any] | None, align: str, height: int) -> Spec:
    """Each bar runs from `start` to `end`, out of `width`, with its `number` written `at` a place."""
    across = {"scale": {"domain": [0, width], "nice": False}, "axis": axis, "title": None}
    colour = {"field": "colour", "type": "nominal", "scale": None}
    tips = [{"field": "label", "title": "Name"}, {"field": "measure", "title": "Measure"}]
    tips.append({"field": "number", "title": "Value"})
    layers = [
        layer(_BAR, x=field("start", **across), x2={"field": "end"}, color=colour),
        layer(
            TEXT | {"align": align, "fontSize": on_a_phone(9.5, 11)}, x=field("at", **across), text={"field": "number"}
        ),
    ]
    encoding = {"y": labels_axis("row", "place", labelLimit=on_a_phone(100, 270)), "tooltip": tips}
    spec = {"height": height, "encoding": encoding, "layer": layers}
    names = ["place", "row", "row_whole", "label", "measure", "value", "number", "at", "start", "end", "colour"]
    return Spec(pd.DataFrame(bars, columns=names), spec, wide=width > _MOST_ON_A_PHONE)


def beside_chart(table: pd.DataFrame, series: Mapping[str, tuple[str, str]], title: str, form: str = ".0%") -> Spec:
    """For each `label`, one bar from each column in `series`, which maps it to a name and a colour."""
    names = axis_labels((name for name, _ in series.values()), WHOLE)
    rows = _labelled(table).rename(columns=dict(zip(series, names, strict=True)))
    rows = rows.melt(["label", "row", "row_whole", "place"], names, "series").dropna(subset="value")
    rows = rows.assign(end=rows["value"].clip(lower=0))
    low = min(float(rows["value"].min()), 0)
    high = max(float(rows["value"].max()), 1e-6)
    scale = {"domain": [low, high + 0.16 * (high - low)], "nice": False}  # with room for the numbers
    encoding = {"y": _WIDE_ROWS}
    if rows["row"].duplicated().any():
        encoding["yOffset"] = {"field": "series", "sort": names}
    bars = layer(
        _BAR,
        x=field("value", title=title, scale=scale, axis={"format": form, "tickCount": 5}, stack=None),
        color=_keyed(dict(zip(names, (colour for _, colour in series.values()), strict=True))),
        tooltip=[{"field": "label", "title": "Row"}, {"field": "series", "title": "Bar"}],
    )
    number = field("value", format=form.replace(".0%", ".1%"))
    numbers = layer(TEXT | {"align": "left", "dx": 4}, x=field("end", title=title), text=number)
    return Spec(rows, {"height": 16 * len(rows) + 14 * len(table) + 95, "encoding": encoding, "layer": [bars, numbers]})


def intervals_chart(
    table: pd.DataFrame, colours: Mapping[str, str], title: str, form: str, rule: float, baseline: str | None = None
) -> Spec:
    """For each `label`, its `value` between `low` and `high`, in the colour of its `series`, against a `rule`.

    With a `baseline`, the column of that word is drawn beside them under this name.
    """
    rows = _labelled(table)
    colours = {name: colour for name, colour in colours.items() if name in set(rows["series"])}
    if baseline:
        [baseline] = axis_labels([baseline], WHOLE)
        rows["baseline_name"] = baseline
        colours[baseline] = NEUTRAL
    colour = _keyed(colours)
    across = field("value", title=title, axis={"format": form, "tickCount": 6})
    tips = [
        field(name, title=name.capitalize(), format=form.replace(".0%", ".1%")) for name in ("value", "low", "high")
    ]
    whisker = {"type": "rule", "strokeWidth": 2}
    dot = {"type": "point", "filled": True, "size": 110, "opacity": 1}
    dashed = {"type": "rule", "color": NEUTRAL, "strokeDash": [4, 3]}
    layers = [
        layer(whisker, x=field("low", title=title), x2={"field": "high"}, y=_WIDE_ROWS, color=colour),
        layer(dot, x=across, y=_WIDE_ROWS, color=colour, tooltip=[{"field": "label", "title": "Name"}, *tips]),
        layer(dashed, x=across) | {"data": {"values": [{"value": rule}]}},
    ]
    if baseline:
        tick = {"type": "tick", "thickness": 3, "size": 13, "opacity": 1}
        named = colour | {"field": "baseline_name"}
        layers.append(layer(tick, x=across | {"field": "baseline"}, y=_WIDE_ROWS, color=named))
    return Spec(rows, {"height": 22 * len(rows) + 95, "layer": layers})


def words_chart(words: pd.DataFrame) -> Spec:
    """Each `word` with its `effect`, between `low` and `high`."""
    colours = {"Helps": RAISES, "Hurts": LOWERS, "Not clear": NEUTRAL}
    series = np.select([words["low"] > 0, words["high"] < 0], ["Helps", "Hurts"], "Not clear")
    rows = words.assign(label=words["word"], pick=words["word"], value=words["effect"], series=series)
    return intervals_chart(rows, colours, "Mean effect on the score", "+.2f", 0)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = table["label"]
    return table.assign(row=axis_labels(labels, 52), row_whole=axis_labels(labels, WHOLE), place=range(len(table)))


def _keyed(colours: Mapping[str, str]) -> dict[str, Any]:
    legend = {"orient": "top", "title": None, "labelLimit": 220, "symbolOpacity": 1, "columns": on_a_phone(1, 4)}
    return {"field": "series", "scale": {"domain": list(colours), "range": list(colours.values())}, "legend": legend}
