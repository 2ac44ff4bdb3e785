"""The figures of one explanation. The pages and `run.plot` both draw these."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.explain.candidates import CandidateMaps
from recsys_core.explain.maps import LabelledMap
from recsys_core.explain.naming import meaning_of_parts
from recsys_core.explain.past import NOTE, with_notes
from recsys_core.explain.receipts import FLAGS
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import PIECES, Kind
from recsys_core.plots.bars import columns_chart, waterfall_chart
from recsys_core.plots.graphs import ego_graph
from recsys_core.plots.heatmaps import as_numbers, heatmap
from recsys_core.plots.shortening import leading, strongest
from recsys_core.plots.spec import Figure

MOST_ATTENDED = 16
MOST_NEWEST = 30
Places = Mapping[str, int | None]  # by a map's axis: the place on show. Without one, it is the mean over that axis
_READINGS = {
    "attention": "Each row shows where that candidate looks in the history.",
    "share": "Each row adds up to what the history gives that candidate's score. Blue raises it, and orange lowers it.",
    "effect": "How far each candidate's score falls without that past item. Blue raises it, and orange lowers it.",
}


def evidence_figure(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> Figure:
    """`pieces` has `label`, `attention` and `effect`, and may have the other columns of a receipt's evidence."""
    pieces = pieces.reindex(columns=["label", "attention", "share", "effect", "flag", "rating", "date"])
    noted = pieces.assign(label=with_notes(pieces["label"], pieces)).drop(columns=["rating", "date"])
    shown = strongest(noted.astype({"flag": object}), ["effect", "attention"], most)
    reading = f"Effect is how far {effect_on} falls without that {kind.noun}."
    if pieces["effect"].hasnans:
        reading += f" It is measured for the {pieces['effect'].count():,} most attended of {len(pieces):,}."
    reading += " ★ is the user's own rating." * bool(pieces["rating"].notna().any())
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
    reading += f" Grey dots are the {kind.nouns}' own {kind.nouns}." * (outer is not None)
    reading += f" The {len(ring)} most attended of {len(pieces):,} are drawn." * (len(ring) < len(pieces))
    return Figure(f"{kind.noun}-graph", ego_graph(centre, ring, outer), reading, numbers)


def candidates_figure(
    kind: Kind, maps: CandidateMaps, measure: str, places: Places, newest: int = MOST_NEWEST
) -> Figure:
    values = maps.measures[measure]
    for finer in maps.finer if measure == "attention" else ():
        values = values if (place := places.get(finer.declared.axes[0])) is None else _at(finer.values, place)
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
    cut = f" The {which} of {len(pieces):,} are drawn." * (len(shown) < len(pieces))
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
