"""A chart as a picture, drawn in this process by vl-convert. Nothing is fetched."""

import json
import re
from typing import Any, Literal

import vl_convert

from recsys_core.plots.spec import Spec

Format = Literal["svg", "png", "pdf"]
_INK = "#31333f"
# XML cannot hold these, so one of them in a title would cost the whole picture.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def picture(chart: Any, form: Format = "svg", width: int = 640) -> bytes:
    """A `Spec` or an Altair chart, dark on white. `width` is for a chart that would stretch with its page."""
    if isinstance(chart, Spec):
        spec = chart.spec | {"data": {"values": json.loads(chart.data.to_json(orient="records", date_format="iso"))}}
    else:
        import altair as alt  # a `Spec` need not wait for it

        with alt.data_transformers.enable("default", max_rows=None):
            spec = chart.to_dict(validate=False)
    if "mark" in spec or "layer" in spec:
        spec = {"width": width, **spec}
    spec = _printable(spec | {"background": "white"})
    options: dict[str, Any] = {"config": {"view": {"stroke": None}}, "allowed_base_urls": []}
    if form == "svg":
        return vl_convert.vegalite_to_svg(spec, **options).encode()
    if form == "png":
        return vl_convert.vegalite_to_png(spec, scale=2, **options)
    return vl_convert.vegalite_to_pdf(spec, **options)


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        # On a page, text takes the theme's colour. A picture has no page around it.
        return {key: _INK if (key, one) == ("color", "currentColor") else _printable(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_printable(one) for one in value]
    return _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value
