"""A sweep's trials as pictures. A point's `pick` is its trial's number, so a click can open it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.models.base.config import spelled, typed
from recsys_core.store.sweeps import Plan, Trial
from recsys_core.training.sweeps.results import Response, trials_table, variants_table
from recsys_core.training.sweeps.search import FEWEST_FOR_IMPORTANCE, importances
from recsys_core.views.spec import NEUTRAL, SERIES, SWATCHES, TEXT, Figure, Spec, faded, field, layer, only

IMPORTANCE_COMES_LATER = f"Each setting's importance shows after {FEWEST_FOR_IMPORTANCE} trials."
_SCORE = {"title": "Validation NDCG@10", "scale": {"zero": False, "padding": 12}}
_DOT = {"type": "point", "filled": True, "size": 150, "opacity": 1}
_LINE = {"type": "line", "color": SERIES[0]}


def _in_order(values: Sequence[Any]) -> list[Any]:
    """Numbers rise, however they were typed. Names stay as they are."""
    return list(values) if isinstance(values[0], str) else sorted(values)


def _axis(name: str, values: Sequence[Any], **more: Any) -> dict[str, Any]:
    order = list(map(typed, _in_order(values)))
    return {"field": "label", "type": "ordinal", "title": name, "scale": {"domain": order}, **more}


def variants_figure(key: str, plan: Plan, trials: list[Trial]) -> Figure:
    table = variants_table(plan, trials)
    spread = f"The mean and range of {plan.seeds} seeds." if plan.seeds > 1 else "One seed, so a small gap may be luck."
    if len(plan.vary) == 2:
        chart = _grid_chart(table, plan.vary)
    elif len(plan.vary) == 1:
        [(name, values)] = plan.vary.items()
        table = table.sort_values(name, key=lambda column: column.map(_in_order(values).index))
        chart = _variants_chart(table, name, values)
    else:
        chart = _variants_chart(table, "variant", list(plan.variants))
    return Figure(f"sweep-{key}", chart, f"NDCG@10 on validation. {spread} Click a point to open it.", table)


def _variants_chart(table: pd.DataFrame, by: str, values: Sequence[Any]) -> Spec:
    """Each variant's mean, with a whisker over its seeds. A line joins numbers, and names get a row each."""
    rows = table[["mean", "low", "high"]].assign(label=table[by].map(typed), pick=table["trial"].map(str))
    named = isinstance(values[0], str | bool)
    along, score = "yx" if named else "xy"
    mean = {score: field("mean", **_SCORE)}
    tips = [{"field": "label", "title": by}, field("mean", format=".4f")]
    whisker = {score: field("low", **_SCORE), f"{score}2": {"field": "high"}}
    layers = [layer({"type": "rule", "color": SERIES[0]}, **whisker), layer(_DOT | {"color": SERIES[0]}, **mean)]
    if not named:
        layers.insert(0, layer(_LINE, **mean))
    axis = _axis("" if by == "variant" else by, values, axis={"labelAngle": 0, "labelLimit": 200})
    height = 34 * len(values) + 60 if named else 340
    return Spec(rows, {"height": height, "encoding": {along: axis, "tooltip": tips}, "layer": layers})


def _grid_chart(table: pd.DataFrame, axes: Mapping[str, Sequence[Any]]) -> Spec:
    """Two settings against each other."""
    rows = table[["mean"]].assign(pick=table["trial"].map(str))
    encoding = {}
    for side, (name, values) in zip("xy", axes.items(), strict=True):
        rows[side] = table[name].map(typed)
        encoding[side] = _axis(name, values, field=side, axis={"labelAngle": 0})
    spreads = [f" ±{(row.high - row.low) / 2:.4f}" if row.seeds > 1 else "" for row in table.itertuples()]
    rows["text"] = [f"{mean:.4f}{spread}" for mean, spread in zip(table["mean"], spreads, strict=True)]
    scale = {"range": [faded(SERIES[0], 0.05), faded(SERIES[0], 0.6)], "interpolate": "rgb"}
    layers = [
        {"mark": "rect", "encoding": {"color": field("mean", scale=scale, legend={"title": "NDCG@10", **SWATCHES})}},
        {"mark": TEXT | {"lineBreak": " "}, "encoding": {"text": {"field": "text"}}},
    ]
    return Spec(rows, {"height": 340, "encoding": encoding, "layer": layers})


def search_figure(key: str, plan: Plan, trials: list[Trial]) -> Figure:
    table = trials_table(plan, trials)
    rows = table[["trial", "status"]].assign(ndcg=table["ndcg@10"], pick=table["trial"].map(str), role="trial")
    finished = rows[rows["status"] == "finished"]
    best = finished.assign(ndcg=finished["ndcg"].cummax(), role="best")

    def by_status(*looks: str) -> dict[str, Any]:
        scale = {"domain": ["finished", "pruned"], "range": list(looks)}
        return {"field": "status", "scale": scale, "legend": {"orient": "top", "title": None}}

    layers = [
        only("best", {"type": "line", "interpolate": "step-after", "color": NEUTRAL, "strokeDash": [2, 2]}),
        only("trial", _DOT, color=by_status(SERIES[0], NEUTRAL), shape=by_status("circle", "cross")),
    ]
    encoding = {
        "x": field("trial", title="Trial", axis={"format": "d", "tickMinStep": 1}),
        "y": field("ndcg", **_SCORE),
        "tooltip": [field("trial"), field("ndcg", format=".4f")],
    }
    drawn = pd.concat([rows.dropna(), best], ignore_index=True)
    reading = "Trial 0 is the starting point. One that fell behind was pruned early. Click a trial to open it."
    return Figure(f"sweep-{key}", Spec(drawn, {"height": 340, "encoding": encoding, "layer": layers}), reading, table)


def importance_figure(key: str, plan: Plan, trials: list[Trial]) -> Figure | None:
    table = pd.DataFrame(importances(plan, trials).items(), columns=["setting", "importance"])
    if table.empty:
        return None
    encoding = {
        "x": field("importance", title="Importance", axis={"format": ".0%", "tickCount": 5}),
        "y": {"field": "setting", "sort": "-x", "title": None},
        "tooltip": field("importance", format=".0%"),
    }
    mark = {"type": "bar", "size": 14, "color": SERIES[0]}
    chart = Spec(table, {"height": 30 * len(table) + 60, "mark": mark, "encoding": encoding})
    reading = "How far each setting sets the best quarter of the trials apart. With few trials, it is a hint."
    return Figure(f"importance-{key}", chart, reading, table)


def slider_figure(name: str, found: Response, stops: list[Any], now: Any, span: tuple[float, float]) -> Figure:
    points, others = found
    best = points.loc[points["ndcg"].idxmax()]
    reading = f"{points['ndcg'].min():.3f} to {best['ndcg']:.3f}, best at {typed(best['value'])}."
    if others is None:
        reading += " Other settings varied too."
    elif others:
        reading += f" Tried with {' and '.join(spelled(others)) if len(others) < 3 else 'several settings different'}."
    if isinstance(now, str):
        stops = list(dict.fromkeys([*stops, now, *points["value"]]))
    joined = others is not None and not isinstance(now, str | bool)
    return Figure(f"slider-{name}", _slider_chart(points, stops, now, span, joined), reading, points)


def _slider_chart(points: pd.DataFrame, stops: list[Any], now: Any, span: tuple[float, float], joined: bool) -> Spec:
    """`ndcg` against a setting's `value`, to stand under a slider with these `stops`. Its height covers `span`."""

    def along(value: Any) -> float:
        if isinstance(value, str | bool):
            return (stops.index(value) + 0.5) / len(stops)
        return float(np.interp(value, stops, np.linspace(0, 1, len(stops))))

    heights = (points["ndcg"] - span[0]) / max(span[1] - span[0], 1e-9)
    rows = pd.DataFrame({"value": points["value"].map(typed), "ndcg": points["ndcg"], "role": "point", "y": heights})
    rows["x"] = points["value"].map(along)
    best = rows.loc[[rows["ndcg"].idxmax()]].assign(role="best")
    table = pd.concat([rows, best, pd.DataFrame({"role": ["now"], "x": along(now)})], ignore_index=True)
    up = field("y", scale={"domain": [-0.12, 1.4], "nice": False}, axis=None)
    tips = [{"field": "value", "title": "Value"}, field("ndcg", title="NDCG@10", format=".4f")]
    layers = [
        only("now", {"type": "rule", "color": NEUTRAL, "strokeDash": [2, 2]}),
        only("point", _DOT | {"size": 45, "color": SERIES[0]}, y=up, tooltip=tips),
        only("best", TEXT | {"dy": -10}, y=up, text={"field": "value"}),
    ]
    if joined:
        layers.insert(1, only("point", _LINE, y=up))
    across = field("x", scale={"domain": [0, 1]}, axis=None)
    return Spec(table, {"height": 64, "encoding": {"x": across}, "layer": layers})
