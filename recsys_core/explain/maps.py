"""Attention as labelled tables: the maps that a model declares, and a user's candidates against their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.explain.effects import measure
from recsys_core.explain.lists import top_items
from recsys_core.explain.naming import ids_of, labels_of, when_taken, with_notes
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import PIECES, Evidence, Kind, Map, Piece


@dataclass(frozen=True, eq=False)
class LabelledMap:
    kind: Kind
    declared: Map
    values: np.ndarray
    ticks: list[list[str]]  # for each axis, the pieces' last
    attention: np.ndarray | None  # of each piece

    @property
    def frame(self) -> pd.DataFrame:
        """A column for each piece, and a level of the index for each other axis."""
        *others, pieces = self.ticks
        names = [self.kind.noun if axis == PIECES else axis for axis in self.declared.axes]
        index = pd.MultiIndex.from_product(others, names=names) if others else pd.Index([self.declared.name])
        index = index.get_level_values(0) if len(others) == 1 else index
        values = self.values.reshape(len(index), len(pieces)).astype(float)
        return pd.DataFrame(values, index, pd.Index(pieces, name=self.kind.noun))


def noted_labels(scorer: Scorer[Any], kind: Kind, numbers: Sequence[int] | np.ndarray, user: int) -> list[str]:
    """The pieces' labels, with the rating and date of those that the user took."""
    facts = when_taken(scorer, user, [Piece(kind.name, number) for number in numbers])
    return with_notes(labels_of(scorer.model, kind, numbers), facts)


def labelled_maps(model: Model[Any], evidence: Evidence, labels: list[str] | None = None) -> list[LabelledMap]:
    """Those of its kind's maps that this evidence has. `labels` stand in for the pieces' own."""
    kind = evidence.kind
    found = []
    for declared in (one for one in kind.maps if one.name in evidence.maps):
        values = np.asarray(evidence.maps[declared.name])
        pieces = labels or labels_of(model, kind, evidence.ids)
        ticks = [
            pieces if axis == PIECES else list(evidence.ticks.get(axis) or (f"{axis} {n + 1}" for n in range(size)))
            for axis, size in zip((*declared.axes, PIECES), values.shape, strict=True)
        ]
        found.append(LabelledMap(kind, declared, values, ticks, evidence.attention))
    return found


def kind_with(model: Model[Any], name: str) -> Kind:
    """The kind of evidence that has a map of this name, or that has attention and this name itself."""
    attended = (kind for kind in model.all_kinds if kind.attention)
    kinds = {one: kind for kind in attended for one in (kind.name, *(declared.name for declared in kind.maps))}
    if name not in kinds:
        raise HeedError(f"This run has no attention called {name!r}. It has: {', '.join(kinds) or 'none'}.")
    return kinds[name]


def map_named(model: Model[Any], evidence: Evidence, name: str) -> LabelledMap:
    kind = evidence.kind
    labels = labels_of(model, evidence.kind, evidence.ids)
    if name == kind.name and evidence.attention is not None:
        return LabelledMap(kind, Map(name, "Attention"), evidence.attention, [labels], evidence.attention)
    for found in (one for one in labelled_maps(model, evidence) if one.declared.name == name):
        return found
    raise HeedError(f"With these settings, the model has no map {name!r}.")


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
