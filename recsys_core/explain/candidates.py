"""A user's top candidates against one kind of their evidence, such as their past items."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys_core.explain.effects import measure
from recsys_core.explain.lists import top_items
from recsys_core.explain.maps import LabelledMap, labelled_maps, noted_labels
from recsys_core.explain.naming import ids_of
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import PIECES, Kind


@dataclass(frozen=True, eq=False)
class CandidateMaps:
    """A piece that one candidate has and another lacks is NaN there."""

    candidates: list[str]
    pieces: list[str]
    candidate_ids: list[str]
    piece_ids: list[str]  # the top candidate's come first
    measures: dict[str, np.ndarray]  # candidate x piece: those of "attention", "share" and "effect" that it has
    finer: list[LabelledMap]  # the maps that split the attention along one axis, as that axis x candidate x piece
    others: list[LabelledMap]  # the rest, as the top candidate has them


def candidate_maps(scorer: Scorer[Any], kind: Kind, user: int, k: int, edit: Edit) -> CandidateMaps | None:
    """None where there is no candidate or no piece."""
    model = scorer.model
    measured = measure(scorer, user, top_items(scorer, user, k, edit).tolist(), edit)
    found = [one.evidence[model.kinds.index(kind)] for one in measured]
    columns = {number: at for at, number in enumerate(dict.fromkeys(n for one in found for n in one.ids.tolist()))}
    if not columns:
        return None

    def aligned(rows: list[Any]) -> np.ndarray:
        table = np.full((*rows[0].shape[:-1], len(rows), len(columns)), np.nan)
        for row, (evidence, values) in enumerate(zip(found, rows, strict=True)):
            table[..., row, [columns[number] for number in evidence.ids.tolist()]] = values
        return table

    candidates = [f"{rank}. {scorer.data.titles[one.item]}" for rank, one in enumerate(measured, 1)]
    pieces = noted_labels(scorer, kind, list(columns), user)
    maps = labelled_maps(model, found[0], noted_labels(scorer, kind, found[0].ids, user))
    rows = {name: [getattr(one, name) for one in found] for name in ("attention", "share")}
    rows["effect"] = [one.effects[[piece.kind == kind.name for piece in one.pieces]] for one in measured]
    split = [one for one in maps if len(one.declared.axes) == 1 and PIECES not in one.declared.axes]
    return CandidateMaps(
        candidates,
        pieces,
        [scorer.data.items.index[one.item] for one in measured],
        list(ids_of(model, kind, list(columns))),
        {name: aligned(values) for name, values in rows.items() if values[0] is not None},
        [
            LabelledMap(
                kind,
                one.declared,
                aligned([each.maps[one.declared.name] for each in found]),
                [one.ticks[0], candidates, pieces],
                None,
            )
            for one in split
        ],
        [one for one in maps if one not in split],
    )
