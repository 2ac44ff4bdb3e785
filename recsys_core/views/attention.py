"""Attention alone: a graph of friends or neighbours, and the maps that a model declares."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.explain.maps import CandidateMaps, LabelledMap
from recsys_core.models.base.evidence import PIECES, Kind
from recsys_core.views.bars import columns_chart
from recsys_core.views.evidence import strongest
from recsys_core.views.heatmaps import as_numbers, heatmap
from recsys_core.views.spec import ATTENTION, NEUTRAL, SERIES, TEXT, WHOLE, Figure, Spec, field, only, shorten

MOST_ATTENDED = 16
MOST_NEWEST = 30
Places = Mapping[str, int | None]  # by a map's axis: the place on show. Without one, it is the mean over that axis
_READINGS = {
    "attention": "Each row shows where that candidate looks in the history.",
    "share": "Each row adds up to what the history gives that candidate's score. Blue raises it, and orange lowers it.",
    "effect": "How far each candidate's score falls without that past item. Blue raises it, and orange lowers it.",
}
_ROW = 56  # pixels
_COLUMNS = ["role", "label", "text", "pick", "x", "y", "x2", "y2", "side", "value", "width"]


def ring_of(pieces: pd.DataFrame) -> pd.DataFrame:
    """Those that a graph has room for, the most attended first."""
    return pieces.dropna(subset="attention").nlargest(MOST_ATTENDED, "attention")


def graph_figure(kind: Kind, centre: str, pieces: pd.DataFrame, outer: pd.DataFrame | None = None) -> Figure:
    ring = ring_of(pieces)
    numbers = pieces[["id", "label", "attention"]]
    reading = "A thicker line is more attention."
    if outer is not None:
        reading += f" Grey dots are the {kind.nouns}' own {kind.nouns}."
    if len(ring) < len(pieces):
        reading += f" The {len(ring)} most attended of {len(pieces):,} are drawn."
    return Figure(f"{kind.noun}-graph", ego_graph(centre, ring, outer), reading, numbers)


def candidates_figure(
    kind: Kind, maps: CandidateMaps, measure: str, places: Places, newest: int = MOST_NEWEST
) -> Figure:
    values = maps.measures[measure]
    for finer in maps.finer if measure == "attention" else ():
        place = places.get(finer.declared.axes[0])
        if place is not None:
            values = _at(finer.values, place)
    recent = slice(None, -newest - 1, -1)
    older = len(maps.pieces) - newest
    drawn = values[:, recent]
    columns = maps.pieces[recent]
    ids = maps.piece_ids[recent]
    if older > 0:
        drawn = np.column_stack([drawn, np.nansum(values[:, :older], 1)])
        columns = [*columns, f"{older} older, summed"]
        ids = [*ids, ""]
    return Figure(
        "cross-attention",
        heatmap(drawn, maps.candidates, columns, measure, (maps.candidate_ids, ids)),
        f"{_READINGS[measure]} The newest past item is on the left.",
        as_numbers(values, maps.candidates, maps.pieces, ("candidate", kind.noun, measure)),
    )


def map_figure(found: LabelledMap, places: Places, ids: Sequence[str] = ()) -> Figure:
    """Any map that a model declares, from its axes alone. With the pieces' `ids`, a click can choose one."""
    declared = found.declared
    values = found.values
    pieces = np.array(found.ticks[-1], dtype=object)
    if not declared.axes:
        both = pd.DataFrame({"label": pieces, "attention": found.attention, "attention_map": values})
        both = both.astype({"attention": float, "attention_map": float})
        weights = {"attention": "Attention", "attention_map": "This map"}
        chart = columns_chart(strongest(both, list(weights), 8), weights, {})
        return Figure(declared.name, chart, declared.reading, both.rename(columns={"attention_map": declared.name}))
    *before, across = declared.axes
    for axis in before:
        values = _at(values, places.get(axis))
    shown, which = _shown(found)
    cut = f" The {which} of {len(pieces):,} are drawn." if len(shown) < len(pieces) else ""
    picks = [ids[place] for place in shown] if ids else []
    if across == PIECES:
        values = np.where(values > 0, values, np.nan)  # what a mask hides stays blank
        drawn = values[np.ix_(shown, shown)]
        columns = list(pieces[shown])
        column_picks = picks
        numbers = as_numbers(values, list(pieces), list(pieces), (found.kind.noun, "attends to", "attention")).dropna()
    else:
        drawn = values.T[shown]
        columns = found.ticks[-2]
        column_picks = [""] * len(values)
        numbers = as_numbers(values.T, list(pieces), columns, (found.kind.noun, across, "attention"))
    chart = heatmap(drawn, list(pieces[shown]), columns, picks=(picks, column_picks) if ids else None)
    return Figure(declared.name, chart, declared.reading + cut, numbers)


def _at(values: np.ndarray, place: int | None) -> np.ndarray:
    return values.mean(0) if place is None else values[min(place, len(values) - 1)]


def _shown(found: LabelledMap) -> tuple[np.ndarray, str]:
    count = found.values.shape[-1]
    if found.kind.in_order:
        return np.arange(count)[::-1][:MOST_NEWEST], f"newest {MOST_NEWEST}"
    weights = found.values.reshape(-1, count).mean(0) if found.attention is None else found.attention
    return leading(weights, MOST_ATTENDED), f"{MOST_ATTENDED} most attended"


def leading(weights: np.ndarray, most: int) -> np.ndarray:
    """The places of the largest weights, in their own order."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def ego_graph(centre: str, ring: pd.DataFrame, outer: pd.DataFrame | None = None) -> Spec:
    """`ring` has `id`, `label` and `attention`; `outer` also has `source`, the id that it hangs from.

    The ring stands in two arcs, so that every name has a line of its own, and the centre's has the top.
    """
    levels = math.ceil(len(ring) / 2)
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
            width = 0.6 + 7 * weight / peak
            rows.append(about | {"role": "edge", "x2": 0, "y2": middle, "value": weight, "width": width})
        rows.append(about | {"role": "node", "text": f"{weight:.0%}" if weight >= 0.01 else f"{weight:.1%}"})
        beyond = [] if outer is None else outer[outer["source"] == node["id"]].to_dict("records")
        for order, far in enumerate(beyond):
            at = {"x": x + side * (0.42 - 0.11 * order), "y": y + 0.17 * order, "x2": x, "y2": y}
            rows.append(at | {"role": "outer", "label": far["label"], "pick": far["id"], "value": far["attention"]})
    rows.append({"role": "centre", "label": centre, "x": 0, "y": middle, "x2": 0, "y2": -0.8})
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"text": "str"})
    table = table.assign(name=table["label"].map(lambda label: shorten(label, 60)))
    table = table.assign(name_whole=table["label"].map(lambda label: shorten(label, WHOLE)))
    return Spec(table, _graph_spec(levels))


def _graph_spec(levels: int) -> dict[str, Any]:
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    dot = {"type": "circle", "opacity": 1}
    edge = {"type": "rule", "color": ATTENTION, "opacity": 0.7}
    name = {"field": "name"}
    text = TEXT | {"fontSize": 12}
    bold = text | {"fontWeight": "bold", "dy": -9, "limit": {"expr": "width"}}
    outward = text | {"align": {"expr": "datum.side > 0 ? 'left' : 'right'"}, "dx": {"expr": "9 * datum.side"}}
    down = {"domain": [-1.1, levels - 0.5], "nice": False, "zero": False, "reverse": True}
    return {
        "height": round(_ROW * (levels + 0.6)),
        "encoding": {
            "x": field("x", scale={"domain": [-1, 1]}, axis=None),
            "y": field("y", scale=down, axis=None),
            "tooltip": {"field": "label"},
        },
        "layer": [
            only("centre", {"type": "rule", "color": NEUTRAL, "strokeDash": [2, 3]}, **ends),
            only("outer", {"type": "rule", "color": NEUTRAL, "opacity": 0.4}, **ends),
            only("edge", edge, **ends, strokeWidth=field("width", scale=None)),
            only("outer", dot | {"size": 70, "color": NEUTRAL}),
            only("node", dot | {"size": 300, "color": ATTENTION}),
            only("centre", dot | {"size": 700, "color": SERIES[0]}),
            only("node", outward | {"dy": -25, "limit": {"expr": "0.31 * width"}}, text=name),
            only("node", outward | {"dy": -11, "fontSize": 11, "opacity": 0.8}, text={"field": "text"}),
            only("centre", bold, text=name, y=field("y2")),
        ],
    }
