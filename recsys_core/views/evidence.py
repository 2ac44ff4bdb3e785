"""The figures of one explanation. The pages and `run.plot` both draw these."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.explain.maps import CandidateMaps, LabelledMap
from recsys_core.explain.naming import NOTE, meaning_of_parts, with_notes
from recsys_core.explain.receipts import FLAGS, Explanation
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import PIECES, USERS, Kind
from recsys_core.views.bars import columns_chart, waterfall_chart
from recsys_core.views.heatmaps import as_numbers, heatmap
from recsys_core.views.spec import ATTENTION, FITTED, NEUTRAL, SERIES, TEXT, WHOLE, Figure, Spec, field, only, shorten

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


def evidence_figure(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> Figure:
    """`pieces` has `label`, `attention` and `effect`, and may have the other columns of a receipt's evidence."""
    pieces = pieces.reindex(columns=["label", "attention", "share", "effect", "flag", "rating", "date"])
    noted = pieces.assign(label=with_notes(pieces["label"], pieces)).drop(columns=["rating", "date"])
    shown = strongest(noted.astype({"flag": object}), ["effect", "attention"], most)
    reading = f"Effect is how far {effect_on} falls without that {kind.noun}."
    if pieces["effect"].hasnans:
        reading += f" It is measured for the {pieces['effect'].count():,} most attended of {len(pieces):,}."
    if pieces["rating"].notna().any():
        reading += " ★ is the user's own rating."
    for row in shown.dropna(subset="flag").head(1).itertuples():
        reading += f" ⚑ marks a disagreement, as for “{row.label.partition(NOTE)[0]}”: {FLAGS[row.flag]}."
    chart = columns_chart(shown, {"attention": "Attention"}, {"share": "Share", "effect": "Effect"})
    return Figure(name, chart, reading, pieces.dropna(axis=1, how="all"))


def parts_figure(model: Model[Any], steps: pd.DataFrame) -> Figure:
    reading = f"These terms add up to the score exactly. {meaning_of_parts(model)}"
    return Figure("parts", waterfall_chart(steps), reading, steps)


def logit_figure(kind: Kind, pieces: pd.DataFrame) -> Figure:
    """What the attention on the most attended pieces is made of."""
    terms = {name: name.capitalize() for name in kind.logit_terms}
    shown = pieces.assign(label=with_notes(pieces["label"], pieces)).nlargest(8, "attention")
    numbers = pieces[["label", "attention", *terms]]
    return Figure("logits", columns_chart(shown, {"attention": "Attention"}, terms), kind.logit_reading, numbers)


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


def strongest(table: pd.DataFrame, by: Sequence[str], most: int) -> pd.DataFrame:
    """The rows that lead in any of the columns `by`, in the order of the first, then one row for all the others."""
    by = [name for name in by if table[name].notna().any()]
    places = table[by].abs().rank(ascending=False, method="first").min(axis=1)
    kept = table.loc[places.sort_values(kind="stable").index[: most + (len(table) == most + 1)]]
    rest = table.drop(kept.index)
    kept = kept.sort_values(by[0], ascending=False, kind="stable") if by else kept
    if rest.empty:
        return kept
    summed = rest.select_dtypes("float").sum(min_count=1)
    return pd.concat([kept, pd.DataFrame([{"label": f"{len(rest):,} others, summed", **summed}])], ignore_index=True)


def waterfall(explanation: Explanation, model: Model[Any], most: int) -> pd.DataFrame:
    """`label` and `value` of terms that sum to the score: the parts. If just one has shares, it opens into them."""
    parts = explanation.parts[["name", "value"]].rename(columns={"name": "label"})
    pieces = explanation.evidence.dropna(subset="share")
    people = {kind.name: f"{kind.noun} " for kind in model.kinds if kind.labels == USERS}  # a bare id says little
    labels = [people.get(kind, "") + label for kind, label in zip(pieces["kind"], pieces["label"], strict=True)]
    shares = pd.DataFrame({"label": with_notes(labels, pieces), "value": pieces["share"]})
    if shares.empty or len(model.share_parts) > 1:
        return parts
    whole = parts[~parts["label"].isin(model.share_parts)]
    return pd.concat([whole, strongest(shares, ["value"], most)], ignore_index=True)


def strongest_pieces(explanation: Explanation, most: int, each_kind: bool = False) -> pd.DataFrame:
    """By the size of their effects. With `each_kind`, the one of each kind that raises the score most is among them."""
    pieces = explanation.evidence.sort_values(["effect", "attention"], key=abs, ascending=False)
    raising = pieces[pieces["effect"] > 0].drop_duplicates("kind").index if each_kind else []
    return pieces[(np.arange(len(pieces)) < most) | pieces.index.isin(raising)]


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
        "autosize": FITTED,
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
