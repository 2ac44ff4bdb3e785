"""A run's figures, by ids. A page shows each `Figure`, and `run.plot` hands over its chart."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from recsys_core.api.browsing import BrowsedRun, NewItem
from recsys_core.data.text import WORDS
from recsys_core.errors import HeedError
from recsys_core.explain.naming import NOTE, listing, notes
from recsys_core.explain.receipts import FLAGS, Contrast, Explanation
from recsys_core.explain.whatif import WhatIf
from recsys_core.models.base.evidence import ITEMS, USERS, Kind, Owner
from recsys_core.store.runs import StoredRun
from recsys_core.views import evidence
from recsys_core.views.bars import columns_chart
from recsys_core.views.evidence import strongest, strongest_pieces, waterfall
from recsys_core.views.heatmaps import shaded_text
from recsys_core.views.saving import editable, stacked_charts
from recsys_core.views.spec import Figure

_OUTER_EACH = 3


def pieces_of(receipt: Explanation, kind: Kind) -> pd.DataFrame:
    return receipt.evidence[receipt.evidence["kind"] == kind.name]


def top_words(run: BrowsedRun, kind: Kind, item: str | NewItem, what_if: WhatIf, user: str | None) -> Figure:
    words = run.item_words(item, what_if, user)
    return evidence.evidence_figure("top-words", kind, words.words, 12, whose_score(words.audience, user))


def whose_score(audience: str, user: str | None) -> str:
    return f"the mean score of {audience}" if user is None else "this user's score"


def neighbour_graph(run: BrowsedRun, kind: Kind, item: str, what_if: WhatIf, user: str | None) -> Figure:
    neighbors = run.neighbors(item, what_if, user)
    outer = run.second_ring(tuple(evidence.ring_of(neighbors)["id"]), _OUTER_EACH, what_if)
    return evidence.graph_figure(kind, run.title(item), neighbors, outer)


def friend_graph(run: BrowsedRun, kind: Kind, receipt: Explanation) -> Figure:
    return evidence.graph_figure(kind, run.user_name(receipt.user_id), pieces_of(receipt, kind))


def score_parts(run: BrowsedRun, receipt: Explanation) -> Figure:
    return evidence.parts_figure(run.about, waterfall(receipt, run.about, 4))


def strongest_table(run: BrowsedRun, receipt: Explanation, most: int = 5) -> tuple[pd.DataFrame, str]:
    """The pieces of any kind with the largest effects, and how to read them."""
    pieces = strongest_pieces(receipt, most)
    flags = pieces["flag"].notna().map({True: "⚑ ", False: ""})
    labels = _noted(flags + pieces["label"], pieces["kind"].map(run.kinds), pieces)
    table = pd.DataFrame({"Evidence": labels, "Attention": pieces["attention"], "Effect": pieces["effect"]})
    terms = [f"{part.name} {part.value:+z.3f}" for part in receipt.parts.itertuples() if part.value]
    said = [f"The score is the sum of {listing(terms)}."] if len(terms) > 1 else []
    if len(pieces) < len(receipt.evidence):
        said.append(f"These {len(pieces)} of {len(receipt.evidence):,} pieces have the largest effects.")
    if len(pieces):
        said.append("An effect is how far the score falls without that piece.")
    said += [f"⚑ marks {FLAGS[flag]}." for flag in pieces["flag"].dropna().unique()]
    return table.dropna(axis=1, how="all"), " ".join(said)


def gap_figures(run: BrowsedRun, found: Contrast) -> Iterator[Figure]:
    columns = {"item": "This", "other": "That", "gap": "Gap"}
    pieces = found.evidence
    parts = found.parts.rename(columns={"name": "label"})
    yield Figure(
        "gap-parts", columns_chart(parts, {}, columns), "The parts' gaps add up to the whole gap exactly.", parts
    )
    if len(pieces):
        whose = pieces["of"].map({found.item_id: " of this", found.other_id: " of that"}).fillna("")
        labels = _noted(pieces["label"], pieces["kind"].map(run.kinds) + whose, pieces.drop(columns="date"))
        shown = strongest(pieces[list(columns)].assign(label=labels), ["gap"], 12)
        reading = "Each piece's effect on both scores. A positive gap favours this item, and a negative one that."
        yield Figure("gap-evidence", columns_chart(shown, {}, columns), reading, pieces)


def _noted(labels: pd.Series, nouns: pd.Series, pieces: pd.DataFrame) -> list[str]:
    """What each piece is goes in its note, which a chart keeps when it cuts the label."""
    named = zip(labels, nouns, notes(pieces), strict=True)
    return [f"{label}{NOTE}{noun} {note}".rstrip() for label, noun, note in named]


class Plots:
    """The pages' charts, as Altair charts but for the map: change one as you like, and `save` it as SVG, PNG or PDF."""

    def __init__(self, stored: StoredRun, as_judged: bool) -> None:
        self._run = BrowsedRun(stored, as_judged)

    def words(self, item: str, *, user: str | None = None, what_if: WhatIf | None = None) -> Any:
        """An item's leading words, with attention beside effect. With a user, the effects are on their score."""
        kind = self._kind("item", WORDS, "words")
        what_if = what_if or WhatIf()
        self._need(self._run.item_words(item, what_if, user).words, kind)
        return editable(top_words(self._run, kind, item, what_if, user).chart)

    def text(
        self, item: str, *, measure: str = "attention", user: str | None = None, what_if: WhatIf | None = None
    ) -> Any:
        """An item's text, with each word shaded by its "attention" or its "effect"."""
        if measure not in ("attention", "effect"):
            raise HeedError(f"measure must be attention or effect, not {measure!r}.")
        kind = self._kind("item", WORDS, "words")
        words = self._run.item_words(item, what_if or WhatIf(), user)
        self._need(words.words, kind)
        return editable(shaded_text(words.text, words.tokens, measure))

    def neighbours(self, item: str, *, user: str | None = None, what_if: WhatIf | None = None) -> Any:
        kind = self._kind("item", ITEMS, "neighbours")
        what_if = what_if or WhatIf()
        self._need(self._run.neighbors(item, what_if, user), kind)
        return editable(neighbour_graph(self._run, kind, item, what_if, user).chart)

    def friends(self, user: str | None, item: str | None = None, *, what_if: WhatIf | None = None) -> Any:
        """The attention is that for `item`, or else for the user's top one."""
        run = self._run
        kind = self._kind("user", USERS, "friends")
        receipt = run.explain(user, run.top_item(user, what_if) if item is None else item, what_if=what_if)
        self._need(pieces_of(receipt, kind), kind)
        return editable(friend_graph(run, kind, receipt).chart)

    def cross_attention(
        self, user: str | None, k: int = 10, *, measure: str = "attention", what_if: WhatIf | None = None
    ) -> Any:
        """The user's top k against their past items, by "attention", "share" or "effect"."""
        kind = self._kind("user", ITEMS, "past items")
        if (found := self._run.candidates(kind, user, k, what_if or WhatIf())) is None:
            raise HeedError("This user has no history to attend to, or nothing left to recommend.")
        if measure not in found.measures:
            raise HeedError(f"measure must be {' or '.join(found.measures)}, not {measure!r}.")
        return editable(evidence.candidates_figure(kind, found, measure, {}).chart)

    def attention(self, name: str, *, user: str | None = None, item: str | None = None) -> Any:
        """What `run.attention` gives. Of a map's axes, those before the last two are averaged."""
        found = self._run._map(name, user, item, None)
        self._need(found.ticks[-1], found.kind)
        return editable(evidence.map_figure(found, {}).chart)

    def receipt(self, user: str | None, item: str, *, kind: str | None = None, what_if: WhatIf | None = None) -> Any:
        """The score's parts, above each kind of its evidence. With `kind`, that evidence alone."""
        run = self._run
        receipt = self._run.explain(user, item, what_if=what_if)

        def of(one: Kind) -> Any:
            return editable(evidence.evidence_figure("evidence", one, self._need(pieces_of(receipt, one), one)).chart)

        if kind is not None:
            return of(run.about.kind_named(kind))
        charts = {f"Why “{receipt.title}” for {run.user_name(user)}": editable(score_parts(run, receipt).chart)}
        charts |= {one.nouns.capitalize(): of(one) for one in run.about.kinds if len(pieces_of(receipt, one))}
        return stacked_charts(charts)

    def map(self, colour: str = "region", *, user: str | None = None, item: str | None = None) -> Any:
        """Every item, placed by its code, as a Plotly figure. `colour` is "region", "exposure", "text" or a column."""
        return self._run.catalogue_map().plotly(colour, user, item)

    def _kind(self, owner: Owner, labels: str, what: str) -> Kind:
        if (kind := self._run.attended(owner, labels)) is None:
            raise HeedError(f"This {self._run.about.title} run has no attention over {what}.")
        return kind

    @staticmethod
    def _need(pieces: Any, kind: Kind) -> Any:
        if not len(pieces):
            raise HeedError(f"There are no {kind.nouns} here to draw.")
        return pieces
