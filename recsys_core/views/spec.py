"""A chart as plain Vega-Lite, with its table kept apart, and the colours and labels that all charts share.

A plain spec costs nothing to build. Where a click changes only the table, the browser also keeps the chart.

A table's columns can say more than what to draw. `pick` is what a click on that mark chooses, and `X_pick` what a click
on the axis label `X` does. The labels `row`, `column` and `name` may be shortened, and a saved picture shows `X_whole`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from recsys_core.explain.naming import NOTE

WHOLE = 150  # characters: past this, a label is a text and not a name
# A key for a scale of numbers. Vega ties a gradient to the page's address, so it would go blank when that changes.
SWATCHES = {"type": "symbol", "symbolType": "square", "symbolStrokeWidth": 0, "symbolSize": 180, "tickCount": 4}
# One colour means attention everywhere, and one pair means raises and lowers. All read on light and dark.
ATTENTION, RAISES, LOWERS, NEUTRAL = "#8b5cf6", "#1f8ac0", "#e0771b", "#8a94a3"
# For runs and orders: never those above. Seven dashes or shapes against eight colours tell 56 series apart.
SERIES = ["#14a394", "#dc4446", "#c29a05", "#8a94a3", "#5da130", "#a9714b", "#e58aa0", "#5f7f9c"]
DASHES = [[1, 0], [7, 3], [2, 2], [10, 3, 2, 3], [4, 4], [3, 6], [12, 4]]
SHAPES = ["circle", "square", "triangle-up", "cross", "diamond", "triangle-right", "triangle-down"]
TEXT = {"type": "text", "color": "currentColor", "fontSize": 11}  # a mark, in the colour of the page's theme
# The whole chart stretches with the page, and makes room for its labels again when its table changes.
FITTED = {"type": "fit", "contains": "padding", "resize": True}


class Spec(NamedTuple):
    data: pd.DataFrame
    spec: dict[str, Any]  # Vega-Lite
    wide: bool = False  # on a phone, it scrolls sideways


class Figure(NamedTuple):
    name: str  # of its files
    chart: Spec
    reading: str
    numbers: pd.DataFrame


def field(name: str, **more: Any) -> dict[str, Any]:
    """The encoding of a column of numbers."""
    return {"field": name, "type": "quantitative", **more}


def labels_axis(name: str, order: str, **look: Any) -> dict[str, Any]:
    """The encoding of a column of labels, sorted by the column `order`. None of them is dropped for lack of room."""
    axis = {"ticks": False, "domain": False, "labelOverlap": False, **look}
    return {"field": name, "sort": {"field": order, "op": "min"}, "title": None, "axis": axis}


def on_a_phone(narrow: float, wide: float) -> dict[str, str]:
    """A number that depends on the window. A saved picture has none, and takes the second."""
    return {"expr": f"windowSize()[0] < 600 ? {narrow} : {wide}"}


def layer(mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
    return {"mark": mark, "encoding": encoding}


def only(role: str, mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
    """A layer that draws the table's rows of one `role`."""
    return where({"field": "role", "equal": role}, mark, **encoding)


def where(test: str | dict[str, Any], mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
    """A layer that draws the table's rows that pass a Vega-Lite filter."""
    return {"transform": [{"filter": test}], **layer(mark, **encoding)}


def axis_labels(labels: Iterable[str], most: int = 30) -> list[str]:
    """Short labels that look as typed but all differ, since a chart merges rows whose labels are equal."""
    noted = (label.partition(NOTE) for label in labels)
    short = [shorten(name, most - len(note) // 2) + gap + shorten(note, most) for name, gap, note in noted]
    return [label + "\u200b" * (1 + short[:place].count(label)) for place, label in enumerate(short)]


def shorten(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.3f})"
