"""A chart as it leaves a page: dark on white, at a set width, and with its labels whole. Nothing is fetched."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

import vl_convert

from recsys_core.plots.spec import Spec

Format = Literal["svg", "png", "pdf"]
_INK, _WIDTH = "#31333f", 460
# These have the same widths, so a label that fits where it was measured fits wherever the file is opened.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
# XML cannot hold these, so one of them in a title would cost the whole picture.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def picture(chart: Any, form: Format = "svg", width: int = _WIDTH) -> bytes:
    """A `Spec` or an Altair chart, drawn in this process by vl-convert. `width` leaves out the labels."""
    if isinstance(chart, Spec):
        spec = chart.spec | {"data": {"values": json.loads(chart.data.to_json(orient="records", date_format="iso"))}}
    else:
        import altair as alt  # it takes half a second, and the pages for browsing need none of it

        with alt.data_transformers.enable("default", max_rows=None):
            spec = chart.to_dict(validate=False)
    spec = _on_paper(spec, width) | {"background": "white", "padding": 12}
    options: dict[str, Any] = {"config": {"view": {"stroke": None}, "font": _FONT}, "allowed_base_urls": []}
    if form == "svg":
        return vl_convert.vegalite_to_svg(spec, **options).encode()
    if form == "png":
        return vl_convert.vegalite_to_png(spec, scale=3, **options)
    return vl_convert.vegalite_to_pdf(spec, **options)


def editable(chart: Spec) -> Any:
    """The same picture as an Altair chart, whose `data` is the table."""
    import altair as alt

    kind: Any = alt.LayerChart if "layer" in chart.spec else alt.Chart
    made = kind.from_dict(_on_paper(chart.spec, _WIDTH) | {"data": {"name": "table"}, "view": {"stroke": None}})
    made.data = chart.data.replace(_NOT_XML, "\ufffd")
    return made


def stacked_charts(charts: Mapping[str, Any]) -> Any:
    """Editable charts, one under another, each with its key as its title."""
    import altair as alt

    look: dict[str, Any] = {"anchor": "start", "font": _FONT}
    return alt.vconcat(
        *(chart.properties(title=alt.Title(_printable(title), **look)) for title, chart in charts.items())
    )


def _on_paper(spec: dict[str, Any], width: int) -> dict[str, Any]:
    """The labels then add to the width, and never squeeze the marks."""
    return _printable({"width": width, **{key: one for key, one in spec.items() if key not in ("autosize", "$schema")}})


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
