"""A user among their friends, or an item among its neighbours."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.plots.colours import ATTENTION, NEUTRAL, SERIES
from recsys_core.plots.spec import WHOLE, Spec, field, only, shorten

_ROW = 56  # pixels
_COLUMNS = ["role", "label", "text", "pick", "x", "y", "x2", "y2", "side", "value", "width"]


def ego_graph(centre: str, ring: pd.DataFrame, outer: pd.DataFrame | None = None) -> Spec:
    """`ring` has `id`, `label` and `attention`; `outer` also has `source`, the id that it hangs from.

    The ring stands in two arcs, so that every name has a line of its own, and the centre's has the top.
    """
    levels = -(-len(ring) // 2)
    peak = max(ring["attention"].max(), 1e-9)
    middle = (levels - 1) / 2
    rows = list[dict[str, Any]]()
    for place, node in enumerate(ring.to_dict("records")):
        side = 1 - 2 * (place % 2)
        y = place // 2
        x = side * (0.2 + 0.12 * np.sqrt(1 - ((y - middle) / (middle + 0.5)) ** 2))
        about = {"label": node["label"], "pick": node["id"], "x": x, "y": y, "side": side}
        weight = node["attention"]
        if weight > 0:
            rows.append(
                about | {"role": "edge", "x2": 0, "y2": middle, "value": weight, "width": 0.6 + 7 * weight / peak}
            )
        rows.append(about | {"role": "node", "text": f"{weight:.0%}" if weight >= 0.01 else f"{weight:.1%}"})
        beyond = [] if outer is None else outer[outer["source"] == node["id"]].to_dict("records")
        for order, far in enumerate(beyond):
            at = {"x": x + side * (0.42 - 0.11 * order), "y": y + 0.17 * order, "x2": x, "y2": y}
            rows.append(at | {"role": "outer", "label": far["label"], "pick": far["id"], "value": far["attention"]})
    rows.append({"role": "centre", "label": centre, "x": 0, "y": middle, "x2": 0, "y2": -0.8})
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"text": object})
    table = table.assign(name=table["label"].map(lambda label: shorten(label, 60)))
    table = table.assign(name_whole=table["label"].map(lambda label: shorten(label, WHOLE)))
    return Spec(table, _spec(levels))


def _spec(levels: int) -> dict[str, Any]:
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    dot = {"type": "circle", "opacity": 1}
    name = {"field": "name"}
    text = {"type": "text", "color": "currentColor", "fontSize": 12}
    outward = text | {"align": {"expr": "datum.side > 0 ? 'left' : 'right'"}, "dx": {"expr": "9 * datum.side"}}
    down = {"domain": [-1.1, levels - 0.5], "nice": False, "zero": False, "reverse": True}
    return {
        "height": round(_ROW * (levels + 0.6)),
        "autosize": {"type": "fit", "contains": "padding", "resize": True},
        "encoding": {
            "x": field("x", scale={"domain": [-1, 1]}, axis=None),
            "y": field("y", scale=down, axis=None),
            "tooltip": {"field": "label"},
        },
        "layer": [
            only("centre", {"type": "rule", "color": NEUTRAL, "strokeDash": [2, 3]}, **ends),
            only("outer", {"type": "rule", "color": NEUTRAL, "opacity": 0.4}, **ends),
            only(
                "edge",
                {"type": "rule", "color": ATTENTION, "opacity": 0.7},
                **ends,
                strokeWidth=field("width", scale=None),
            ),
            only("outer", dot | {"size": 70, "color": NEUTRAL}),
            only("node", dot | {"size": 300, "color": ATTENTION}),
            only("centre", dot | {"size": 700, "color": SERIES[0]}),
            only("node", outward | {"dy": -25, "limit": {"expr": "0.31 * width"}}, text=name),
            only("node", outward | {"dy": -11, "fontSize": 11, "opacity": 0.8}, text={"field": "text"}),
            only(
                "centre", text | {"fontWeight": "bold", "dy": -9, "limit": {"expr": "width"}}, text=name, y=field("y2")
            ),
        ],
    }
