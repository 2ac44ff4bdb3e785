"""The figure of GATE's paper: a text as it was typed, with each word on the colour of its weight."""

import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd
import regex

from recsys_core.plots.heatmaps import colour_of
from recsys_core.plots.spec import Spec, field

_WIDTH, _SIZE, _LINE, _GAP = 560, 14, 24, 1.5  # in pixels
# In em, near enough to Arial's: each piece is centred in its own box, so an error does not add up along a line.
_WIDTHS = dict.fromkeys(" !'(),-./:;I[]fijlrt|’", 0.28) | dict.fromkeys("%@MWmw—", 0.86)
_UNREAD = regex.compile(r"\n|[^\S\n]+|\p{East_Asian_Width=W}|[^\s\p{East_Asian_Width=W}]{1,30}")
_CLOSING = regex.compile(r"[\p{Po}\p{Pe}\p{Pf}]")


def shaded_text(text: str, tokens: pd.DataFrame, measure: str) -> Spec:
    """`tokens` has `start`, `end` and the measure, which is NaN for a word that is not read."""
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
        x += width * (piece != "\n")
    table = pd.DataFrame(rows, columns=["word", measure, "left", "right", "line"])
    if _runs_leftwards(text):
        table = table.assign(left=_WIDTH - table["right"], right=_WIDTH - table["left"])
    table = table.assign(middle=(table["left"] + table["right"]) / 2, y=(table.pop("line") + 0.5) * _LINE)

    def pixels(name: str) -> dict[str, object]:
        return field(name, scale=None, axis=None)

    boxes = {
        "transform": [{"filter": f"isValid(datum.{measure})"}],
        "mark": {"type": "bar", "size": _LINE - 4, "orient": "horizontal", "cornerRadius": 3},
        "encoding": {
            "x": pixels("left"),
            "x2": {"field": "right"},
            "color": colour_of(measure, table[measure].to_numpy(), 0.7) | {"field": measure},
        },
    }
    words = {
        "mark": {"type": "text", "color": "currentColor", "fontSize": _SIZE},
        "encoding": {"x": pixels("middle"), "text": {"field": "word"}},
    }
    size = {"width": _WIDTH + _SIZE, "height": (line + 1) * _LINE}
    return Spec(table, size | {"encoding": {"y": pixels("y")}, "layer": [boxes, words]})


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
