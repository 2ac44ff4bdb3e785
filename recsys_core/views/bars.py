"""Bar charts of evidence: several measures side by side, and the waterfall of a score.

They are drawn again at every click, so they are plain Vega-Lite, which costs nothing to build. All that changes is in
the table: the browser then keeps the chart, and only moves its bars.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.views.spec import ATTENTION, LOWERS, NEUTRAL, RAISES, WHOLE, Spec, axis_labels, on_a_phone

_ROW = 23
_MOST_ON_A_PHONE = 3  # columns


def columns_chart(table: pd.DataFrame, weights: Mapping[str, str], signed: Mapping[str, str]) -> Spec:
    """A row for each `label`, and a column of bars for each measure (table column -> heading), on its own scale.

    It is one view cut into bands, since only a single view stretches with the page.
    """
    measures = {name: title for name, title in {**weights, **signed}.items() if table[name].notna().any()}
    flagged = table["flag"].notna() if "flag" in table else np.zeros(len(table), dtype=bool)
    labels = [f"⚑ {label}" if flag else label for label, flag in zip(table["label"], flagged, strict=True)]
    rows = list(zip(axis_labels(labels), axis_labels(labels, WHOLE), strict=True))
    bars, room = [], 0.22 + 0.07 * len(measures)  # of each column's width, for its numbers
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
    starts, stops = np.append(edges[:-1], edges[0]), np.append(edges[1:], edges[-1])
    beside = np.maximum(starts, stops) + 0.012
    colours = [*map(_signed, values), NEUTRAL]
    names = range(len(labels)), axis_labels(labels), axis_labels(labels, WHOLE), labels, ["Term"] * len(labels)
    columns = *names, [*values, ends[-1]], numbers, beside, starts, stops, colours
    return _bars(list(zip(*columns, strict=True)), 1, None, "left", _ROW * len(labels) + 12)


def _signed(value: float) -> str:
    return RAISES if value >= 0 else LOWERS


def _bars(bars: list[Any], width: int, axis: dict[str, Any] | None, align: str, height: int) -> Spec:
    """Each bar runs from `start` to `end`, out of `width`, with its `number` written `at` a place."""
    across = {"type": "quantitative", "scale": {"domain": [0, width], "nice": False}, "axis": axis, "title": None}
    down = {"labelLimit": on_a_phone(100, 270), "ticks": False, "domain": False, "labelOverlap": False}
    colour = {"field": "colour", "type": "nominal", "scale": None}
    spec = {
        "height": height,
        "autosize": {"type": "fit", "contains": "padding", "resize": True},
        "encoding": {
            "y": {"field": "row", "sort": {"field": "place", "op": "min"}, "title": None, "axis": down},
            "tooltip": [
                {"field": name, "title": title}
                for name, title in (("label", "Name"), ("measure", "Measure"), ("number", "Value"))
            ],
        },
        "layer": [
            {
                "mark": {"type": "bar", "size": 13, "cornerRadius": 2},
                "encoding": {"x": {"field": "start", **across}, "x2": {"field": "end"}, "color": colour},
            },
            {
                "mark": {"type": "text", "align": align, "color": "currentColor", "fontSize": on_a_phone(9.5, 11)},
                "encoding": {"x": {"field": "at", **across}, "text": {"field": "number"}},
            },
        ],
    }
    names = ["place", "row", "row_whole", "label", "measure", "value", "number", "at", "start", "end", "colour"]
    return Spec(pd.DataFrame(bars, columns=names), spec, wide=width > _MOST_ON_A_PHONE)
