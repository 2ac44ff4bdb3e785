"""The maps that a model declares, with a name for every place along every axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.explain.naming import labels_of
from recsys_core.explain.past import when_taken, with_notes
from recsys_core.models.base.contract import Model, Scorer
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
