"""Heatmaps. Like the bars, they are plain Vega-Lite, so that a click only changes the table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.plots.colours import ATTENTION, LOWERS, NEUTRAL, RAISES, faded
from recsys_core.plots.spec import SWATCHES, WHOLE, Spec, axis_labels, on_a_phone

_MOST_ON_A_PHONE = 8  # columns


def heatmap(
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    measure: str = "attention",
    picks: tuple[Sequence[str], Sequence[str]] | None = None,
) -> Spec:
    """A NaN is left blank.

    `picks` has what a click chooses, by row and by column. A cell goes with its row.
    """
    down, across = np.nonzero(~np.isnan(values))
    cells = {"value": values[down, across].astype(float)}
    for side, labels, places in (("row", rows, down), ("column", columns, across)):
        names = {side: axis_labels(labels), f"{side}_whole": axis_labels(labels, WHOLE), f"{side}_name": labels}
        names |= {f"{side}_pick": picks[side == "column"]} if picks else {}
        cells |= {name: np.array(texts, dtype=object)[places] for name, texts in names.items()}
        cells[f"{side}_place"] = places
    cells |= {"pick": cells["row_pick"]} if picks else {}

    number = ".1%" if measure == "attention" else "+.3f"
    spec = {
        "height": {"step": 19 if len(rows) > 12 else 27},
        "autosize": {"type": "fit-x", "contains": "padding", "resize": True},
        "mark": {"type": "rect", "aria": False},
        "encoding": {
            "x": _axis("column", labelAngle=-45, labelLimit=250),
            "y": _axis("row", labelLimit=on_a_phone(110, 250)),
            "color": colour_of(measure, values),
            "tooltip": [
                {"field": "row_name", "title": "Row"},
                {"field": "column_name", "title": "Column"},
                {"field": "value", "type": "quantitative", "title": measure.capitalize(), "format": number},
            ],
        },
    }
    return Spec(pd.DataFrame(cells), spec, wide=len(columns) > _MOST_ON_A_PHONE)


def colour_of(measure: str, values: np.ndarray, opacity: float = 1) -> dict[str, Any]:
    """The encoding of the column `value`. Attention goes from clear to its colour; any other measure is signed."""
    scale: dict[str, Any] = {"zero": True, "range": [faded(ATTENTION, 0.04), faded(ATTENTION, opacity)]}
    if measure != "attention":
        peak = max(float(np.nanmax(np.abs(values))), 1e-9)
        colours = [faded(LOWERS, opacity), faded(NEUTRAL, 0.06), faded(RAISES, opacity)]
        scale = {"domain": [-peak, 0, peak], "range": colours}
    tick = ".0%" if measure == "attention" else "+.2f"
    legend = {"title": measure.capitalize(), "format": tick, **SWATCHES}
    return {"field": "value", "type": "quantitative", "scale": scale | {"interpolate": "rgb"}, "legend": legend}


def as_numbers(
    values: np.ndarray, rows: Sequence[str], columns: Sequence[str], names: tuple[str, str, str]
) -> pd.DataFrame:
    """A heatmap's cells, one to a row."""
    cells = (
        np.repeat(np.array(rows, dtype=object), len(columns)),
        np.tile(np.array(columns, dtype=object), len(rows)),
        values.ravel(),
    )
    return pd.DataFrame(dict(zip(names, cells, strict=True)))


def _axis(side: str, **labels: Any) -> dict[str, Any]:
    return {
        "field": side,
        "sort": {"field": f"{side}_place", "op": "min"},
        "scale": {"paddingInner": 0.05},
        "axis": {
            "title": None,
            "ticks": False,
            "domain": False,
            "grid": False,
            "labelOverlap": False,
            "labelFlush": False,
            **labels,
        },
    }
