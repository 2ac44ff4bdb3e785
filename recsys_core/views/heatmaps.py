"""Weights as colours: a grid of cells, and a text with each word on its shade."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import regex

from recsys_core.views.spec import (
    ATTENTION,
    FITTED,
    LOWERS,
    NEUTRAL,
    RAISES,
    SWATCHES,
    TEXT,
    WHOLE,
    Spec,
    axis_labels,
    faded,
    field,
    labels_axis,
    layer,
    on_a_phone,
    where,
)

_MOST_ON_A_PHONE = 8  # columns
# In pixels.
_WIDTH = 560
_SIZE = 14
_LINE = 24
_GAP = 1.5
# In em, near enough to Arial's: each piece is centred in its own box, so an error does not add up along a line.
_WIDTHS = dict.fromkeys(" !'(),-./:;I[]fijlrt|’", 0.28) | dict.fromkeys("%@MWmw—", 0.86)
_UNREAD = regex.compile(r"\n|[^\S\n]+|\p{East_Asian_Width=W}|[^\s\p{East_Asian_Width=W}]{1,30}")
_CLOSING = regex.compile(r"[\p{Po}\p{Pe}\p{Pf}]")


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
        "autosize": FITTED | {"type": "fit-x"},
        "mark": {"type": "rect", "aria": False},
        "encoding": {
            "x": _axis("column", labelAngle=-45, labelLimit=250),
            "y": _axis("row", labelLimit=on_a_phone(110, 250)),
            "color": colour_of(measure, values),
            "tooltip": [
                {"field": "row_name", "title": "Row"},
                {"field": "column_name", "title": "Column"},
                field("value", title=measure.capitalize(), format=number),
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
    return field("value", scale=scale | {"interpolate": "rgb"}, legend=legend)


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
    return labels_axis(side, f"{side}_place", grid=False, labelFlush=False, **labels) | {
        "scale": {"paddingInner": 0.05}
    }


def shaded_text(text: str, tokens: pd.DataFrame, measure: str) -> Spec:
    """The figure of GATE's paper. `tokens` has `start`, `end` and the measure, which is NaN for an unread word."""
    rows = []
    x = 0.0
    line = 0
    for piece, value in _pieces(text, tokens.dropna(subset=measure), measure):
        width = _SIZE * sum(map(_width, piece)) + (0 if np.isnan(value) else 2 * _GAP)
        if piece == "\n" or (x + width > _WIDTH and not (piece.isspace() or _CLOSING.match(piece))):
            x = 0.0
            line = line + 1
        if not piece.isspace():
            rows.append((piece, value, x, x + width, line))
        if piece != "\n":
            x += width
    table = pd.DataFrame(rows, columns=["word", measure, "left", "right", "line"])
    if _runs_leftwards(text):
        table = table.assign(left=_WIDTH - table["right"], right=_WIDTH - table["left"])
    table = table.assign(middle=(table["left"] + table["right"]) / 2, y=(table.pop("line") + 0.5) * _LINE)

    pixels = partial(field, scale=None, axis=None)
    box = {"type": "bar", "size": _LINE - 4, "orient": "horizontal", "cornerRadius": 3}
    shade = colour_of(measure, table[measure].to_numpy(), 0.7) | {"field": measure}
    layers = [
        where(f"isValid(datum.{measure})", box, x=pixels("left"), x2={"field": "right"}, color=shade),
        layer(TEXT | {"fontSize": _SIZE}, x=pixels("middle"), text={"field": "word"}),
    ]
    size = {"width": _WIDTH + _SIZE, "height": (line + 1) * _LINE}
    return Spec(table, size | {"encoding": {"y": pixels("y")}, "layer": layers})


def _pieces(text: str, read: pd.DataFrame, measure: str) -> Iterator[tuple[str, float]]:
    """The whole text, cut wherever a line may end."""
    done = 0
    for start, end, value in zip(read["start"], read["end"], read[measure], strict=True):
        yield from ((piece, np.nan) for piece in _UNREAD.findall(text[done:start]))
        yield text[start:end], value
        done = end
    yield from ((piece, np.nan) for piece in _UNREAD.findall(text[done:]))


def _width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return _WIDTHS.get(character, 0.69 if character.isupper() else 0.54)


def _runs_leftwards(text: str) -> bool:
    return unicodedata.bidirectional(next(filter(str.isalpha, text), "a")) in ("R", "AL")
