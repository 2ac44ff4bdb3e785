"""A chart as it leaves a page: dark on white, at a set width, and with its labels whole. Nothing is fetched."""

import json
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

import regex
import vl_convert

from recsys_core.errors import HeedError
from recsys_core.views.spec import Spec

Format = Literal["svg", "png", "pdf"]
_INK = "#31333f"
_WIDTH = 460
_PAGE = b'<!doctype html>\n<meta charset="utf-8">\n<title>Heed</title>\n'
# These have the same widths, so a label that fits where it was measured fits wherever the file is opened.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
# XML cannot hold these, so one of them in a title would cost the whole picture.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_WIDE = regex.compile(r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]")
_ROOM = "\u2002\u2006"  # spaces that make up a missing character's width to 1 em
_FOREIGN_LETTER = regex.compile(r"(?![\p{Latin}\p{Greek}\p{Cyrillic}])\p{L}")
_EMOJI = regex.compile(r"(?![©®™])(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X")


def picture(chart: Spec, form: Format = "svg", width: int = _WIDTH) -> bytes:
    """`width` leaves out the labels."""
    rows = json.loads(chart.data.to_json(orient="records", date_format="iso"))
    return _drawn(chart.spec | {"data": {"values": rows}}, form, width)


def _drawn(spec: dict[str, Any], form: Format, width: int = _WIDTH) -> bytes:
    """In this process, by vl-convert."""
    spec = _on_paper(spec, width) | {"background": "white", "padding": 12}
    options: dict[str, Any] = {"config": {"view": {"stroke": None}, "font": _FONT}, "allowed_base_urls": []}
    svg = vl_convert.vegalite_to_svg(_WIDE.sub(_with_room, json.dumps(spec, ensure_ascii=False)), **options)
    svg = svg.replace(_ROOM, "")
    if form == "svg":  # whoever opens it has their own fonts
        return svg.encode()
    if missing := next((letter for letter in _FOREIGN_LETTER.findall(svg) if not _has_font(letter)), None):
        raise HeedError(
            f"This machine has no font that can draw “{missing}”.",
            "Install the Noto font for that script, which is Noto Sans CJK (fonts-noto-cjk) for Chinese, Japanese and "
            "Korean, and start Heed again. Or save as SVG.",
        )
    if form == "png":
        return vl_convert.svg_to_png(svg, scale=3)
    return vl_convert.svg_to_pdf(_EMOJI.sub("□", svg))  # it cannot embed a colour font


def _with_room(wide: regex.Match[str]) -> str:
    return wide[0] if _has_font(wide[0]) else wide[0] + _ROOM


@cache
def _has_font(character: str) -> bool:
    """Whether it looks other than a character that no font has."""
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><text y="13" font-family="{}">{}</text></svg>'
    drawn, missing = (vl_convert.svg_to_png(svg.format(_FONT, one)) for one in (character, "\U0010fffd"))
    return drawn != missing


class _SavedByHeed:
    """Altair's own `save` draws a letter that has no font as a box, and its HTML needs a network."""

    def save(self, fp: Any, *arguments: Any, **options: Any) -> None:
        form: Any = Path(fp).suffix.lower()[1:] if isinstance(fp, str | os.PathLike) else ""
        if arguments or options or form not in ("svg", "png", "pdf", "html"):
            super().save(fp, *arguments, **options)  # type: ignore[misc]
            return
        spec = self.to_dict(validate=False)
        Path(fp).write_bytes(_PAGE + _drawn(spec, "svg") if form == "html" else _drawn(spec, form))

    def to_dict(self, *arguments: Any, **options: Any) -> Any:
        """A notebook shows a chart through this, and Altair would refuse one of over 5,000 rows."""
        import altair as alt

        with alt.data_transformers.enable("default", max_rows=None):
            return super().to_dict(*arguments, **options)  # type: ignore[misc]


@cache
def _saving_type(chart_type: type) -> type:
    return type(chart_type.__name__, (_SavedByHeed, chart_type), {})


def _saved_by_heed(chart: Any) -> Any:
    object.__setattr__(chart, "__class__", _saving_type(chart.__class__))  # Altair would take it for a property
    return chart


def editable(chart: Spec) -> Any:
    """The same picture as an Altair chart, whose `data` is the table."""
    import altair as alt  # it takes half a second, and the pages need none of it

    kind: Any = alt.LayerChart if "layer" in chart.spec else alt.Chart
    made = kind.from_dict(_on_paper(chart.spec, _WIDTH) | {"data": {"name": "table"}, "view": {"stroke": None}})
    made.data = chart.data.replace(_NOT_XML, "\ufffd")
    return _saved_by_heed(made)


def stacked_charts(charts: Mapping[str, Any]) -> Any:
    """Editable charts, one under another, each with its key as its title."""
    import altair as alt

    look: dict[str, Any] = {"anchor": "start", "font": _FONT}
    titled = (chart.properties(title=alt.Title(_printable(title), **look)) for title, chart in charts.items())
    return _saved_by_heed(alt.vconcat(*titled))


def _on_paper(spec: dict[str, Any], width: int) -> dict[str, Any]:
    """The labels then add to the width, and never squeeze the marks."""
    size = {} if "vconcat" in spec else {"width": width}
    return _printable(size | {key: one for key, one in spec.items() if key not in ("autosize", "$schema")})


def _printable(value: Any) -> Any:
    if isinstance(value, list):
        return [_printable(one) for one in value]
    if not isinstance(value, dict):
        return _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value
    found = {key: _printable(one) for key, one in value.items()}
    if found.get("field") in ("row", "column", "name"):
        found["field"] += "_whole"
    for guide in (found[key] for key in ("axis", "legend") if isinstance(found.get(key), dict)):
        guide.update(labelLimit=0, labelFont=_FONT, titleFont=_FONT)
    if (found.get("type"), found.get("color")) == ("text", "currentColor"):  # on a page, it has the theme's colour
        found.update(color=_INK, font=_FONT, limit=0)
    return found
