"""`run.plot`: the pages' charts of one run, by ids."""

from typing import Any

import pandas as pd

from recsys_core.api.explaining import Explainer
from recsys_core.data.text import WORDS
from recsys_core.errors import HeedError
from recsys_core.explain.whatif import WhatIf
from recsys_core.models.base.evidence import ITEMS, USERS, Kind, Owner
from recsys_core.views.attention import candidates_figure, graph_figure, map_figure, ring_of
from recsys_core.views.evidence import (
    evidence_figure,
    parts_figure,
    pieces_of,
    words_figure,
)
from recsys_core.views.heatmaps import shaded_text
from recsys_core.views.saving import editable, stacked_charts
from recsys_core.views.spec import Figure

_OUTER_EACH = 3


def neighbour_graph(run: Explainer, kind: Kind, item: str, neighbors: pd.DataFrame, what_if: WhatIf) -> Figure:
    outer = run.second_ring(tuple(ring_of(neighbors)["id"]), _OUTER_EACH, what_if)
    return graph_figure(kind, run.title(item), neighbors, outer)


class Plots:
    """The pages' charts, as Altair charts but for the map: change one as you like, and `save` it as SVG, PNG or PDF."""

    def __init__(self, run: Explainer) -> None:
        self._run = run

    def words(self, item: str, *, user: str | None = None, what_if: WhatIf | None = None) -> Any:
        """An item's leading words, with attention beside effect. With a user, the effects are on their score."""
        kind = self._kind("item", WORDS, "words")
        words = self._run.item_words(item, what_if, user)
        _need(words.words, kind)
        return editable(words_figure(kind, words, user).chart)

    def text(
        self, item: str, *, measure: str = "attention", user: str | None = None, what_if: WhatIf | None = None
    ) -> Any:
        """An item's text, with each word shaded by its "attention" or its "effect"."""
        if measure not in ("attention", "effect"):
            raise HeedError(f"measure must be attention or effect, not {measure!r}.")
        kind = self._kind("item", WORDS, "words")
        words = self._run.item_words(item, what_if, user)
        _need(words.words, kind)
        return editable(shaded_text(words.text, words.tokens, measure))

    def neighbours(self, item: str, *, user: str | None = None, what_if: WhatIf | None = None) -> Any:
        kind = self._kind("item", ITEMS, "neighbours")
        what_if = what_if or WhatIf()
        neighbors = _need(self._run.neighbors(item, what_if, user), kind)
        return editable(neighbour_graph(self._run, kind, item, neighbors, what_if).chart)

    def friends(self, user: str | None, item: str | None = None, *, what_if: WhatIf | None = None) -> Any:
        """The attention is that for `item`, or else for the user's top one."""
        run = self._run
        kind = self._kind("user", USERS, "friends")
        receipt = run.explain(user, run.top_item(user, what_if) if item is None else item, what_if=what_if)
        return editable(graph_figure(kind, run.user_name(user), _need(pieces_of(receipt, kind), kind)).chart)

    def cross_attention(
        self, user: str | None, k: int = 10, *, measure: str = "attention", what_if: WhatIf | None = None
    ) -> Any:
        """The user's top k against their past items, by "attention", "share" or "effect"."""
        kind = self._kind("user", ITEMS, "past items")
        found = self._run.candidates(kind, user, k, what_if or WhatIf())
        if found is None:
            raise HeedError("This user has no history to attend to, or nothing left to recommend.")
        if measure not in found.measures:
            raise HeedError(f"measure must be {' or '.join(found.measures)}, not {measure!r}.")
        return editable(candidates_figure(kind, found, measure, {}).chart)

    def attention(self, name: str, *, user: str | None = None, item: str | None = None) -> Any:
        """What `run.attention` gives. Of a map's axes, those before the last two are averaged."""
        found = self._run._map(name, user, item, None)
        _need(found.ticks[-1], found.kind)
        return editable(map_figure(found, {}).chart)

    def receipt(self, user: str | None, item: str, *, kind: str | None = None, what_if: WhatIf | None = None) -> Any:
        """The score's parts, above each kind of its evidence. With `kind`, that evidence alone."""
        run = self._run
        receipt = run._explained(user, item, what_if)

        def of(one: Kind) -> Any:
            return editable(evidence_figure("evidence", one, _need(pieces_of(receipt, one), one)).chart)

        if kind is not None:
            return of(run.about.kind_named(kind))
        charts = {f"Why “{receipt.title}” for {run.user_name(user)}": editable(parts_figure(run.about, receipt).chart)}
        charts |= {one.nouns.capitalize(): of(one) for one in run.about.kinds if len(pieces_of(receipt, one))}
        return stacked_charts(charts)

    def map(self, colour: str = "region", *, user: str | None = None, item: str | None = None) -> Any:
        """Every item, placed by its code, as a Plotly figure. `colour` is "region", "exposure", "text" or a column."""
        return self._run.catalogue_map().plotly(colour, user, item)

    def _kind(self, owner: Owner, labels: str, what: str) -> Kind:
        kind = self._run.attended(owner, labels)
        if kind is None:
            raise HeedError(f"This {self._run.about.title} run has no attention over {what}.")
        return kind


def _need(pieces: Any, kind: Kind) -> Any:
    if not len(pieces):
        raise HeedError(f"There are no {kind.nouns} here to draw.")
    return pieces
