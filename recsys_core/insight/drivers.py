"""What moves the ranking. A term that raises all of a user's candidates alike moves nothing, however large it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch

from recsys_core.explain.effects import NOISE, measure
from recsys_core.explain.naming import named
from recsys_core.insight.results import RECEIPT, Maybe, Result, Rows
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT, Request
from recsys_core.models.base.evidence import ITEMS, Kind, Piece
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import Reading, finite, rank

POOL = 5  # times k: the candidates that are ranked again. Taking every item's words away would cost too much
_USERS = 200
_COSTLY_USERS = 100  # where every item has evidence of its own to measure
_COSTLY_ITEMS = 3  # of each of their lists
_NAMED = 5


class Drivers(Result):
    users: int
    recommendations: int  # those whose evidence was measured piece by piece
    pool: int
    shuffled: float  # the share of a top k that shuffling the pool would replace
    # `lead` is the part's share of how far the top k outscore the user's other candidates. `replaced` is the share of
    # the top k that leaves without the part, or without all the evidence of the kind.
    parts: Annotated[pd.DataFrame, Rows(name=str, meaning=str, lead=float, replaced=Maybe)]
    kinds: Annotated[pd.DataFrame, Rows(kind=str, nouns=str, phrase=str, replaced=float)]
    # The pieces that most often have the largest effect of their kind, each with its mean effect there.
    pieces: Annotated[
        pd.DataFrame, Rows(kind=str, id=str, label=str, users=int, recommendations=int, effect=float, **RECEIPT)
    ]


@dataclass(frozen=True, eq=False)
class Profile:
    """What moves one user's list."""

    user: int
    leads: np.ndarray  # by part
    without_part: np.ndarray  # by part: the share of the top k replaced, or NaN if no other part would order it
    without_kind: np.ndarray  # by kind
    shuffled: float
    explained: int
    strongest: list[tuple[int, Piece, float]]  # (item, piece, effect), for each kind behind each explained item


class Profiler:
    """It remembers the pieces that each item owns."""

    def __init__(self, scorer: Scorer[Any], k: int) -> None:
        self.scorer = scorer
        self.k = k
        self._costly = any(kind.owner == "item" for kind in scorer.model.kinds)
        self.most_users = _COSTLY_USERS if self._costly else _USERS
        self._owned: dict[int, list[list[Piece]]] = {}

    @property
    def eligible(self) -> np.ndarray:
        """The users with a history, and more candidates than a list holds."""
        history = self.scorer.history
        steering = self.scorer.steering
        allowed = ~np.isin(np.arange(history.n_items), steering.barred if steering else [])
        return np.flatnonzero((history.lengths > 0) & (history.seen @ allowed < allowed.sum() - self.k))

    def of(self, user: int) -> Profile:
        scorer = self.scorer
        k = self.k
        parts = to_numpy(scorer.parts(user, [NO_EDIT], np.arange(scorer.data.n_items)))[0].astype(float)

        def best(scores: np.ndarray, count: int = k) -> np.ndarray:
            return rank(Reading(scorer, [Request(user)], torch.from_numpy(scores)[None]), count).of(0)

        def replaced(scores: np.ndarray) -> float:
            return float(1 - np.isin(best(scores), top).mean())

        pool = best(finite(parts.sum(0)), POOL * k)
        top = pool[:k]
        candidates = np.setdiff1d(np.arange(scorer.data.n_items), scorer.history.seen_by(user))
        rests = (np.delete(parts, part, 0).sum(0) for part in range(len(parts)))
        edits = [NO_EDIT.without(pieces) for pieces in self._pieces(user, pool)]
        bare = np.full((len(edits), scorer.data.n_items), -np.inf)
        if edits:
            bare[:, pool] = finite(scorer.scores_under(user, edits, pool))
        some = _COSTLY_ITEMS if self._costly else k
        explained = np.random.default_rng(user).permutation(top)[: some if edits else 0].tolist()
        return Profile(
            user,
            leads=parts[:, top].mean(1) - parts[:, np.setdiff1d(candidates, top)].mean(1),
            without_part=np.array([replaced(rest) if np.ptp(rest[candidates]) > 0 else np.nan for rest in rests]),
            without_kind=np.array([replaced(anew) for anew in bare]),
            shuffled=1 - k / len(pool),
            explained=len(explained),
            strongest=_strongest(scorer, user, explained),
        )

    def _pieces(self, user: int, pool: np.ndarray) -> list[list[Piece]]:
        """By kind: all that the user and these candidates have."""
        scorer = self.scorer
        items = pool.tolist()
        by_item = [kind.owner == "item" for kind in scorer.model.kinds]
        fresh = [items[0], *(item for item in items[1:] if item not in self._owned and self._costly)]
        for item, found in zip(fresh, scorer.evidence_of_each(user, fresh, NO_EDIT), strict=True):
            self._owned[item] = [evidence.pieces(item) for evidence in found]
        return [
            [piece for item in (items if owned else fresh) for piece in self._owned[item][place]]
            for place, owned in enumerate(by_item)
        ]


def drivers(scorer: Scorer[Any], profiles: Sequence[Profile], k: int) -> Drivers:
    model = scorer.model
    leads = np.mean([one.leads for one in profiles], 0)
    parts = {
        "name": model.parts,
        "meaning": [model.meanings.get(part, "") for part in model.parts],
        "lead": leads / leads.sum() if leads.sum() > 0 else 0.0,
        "replaced": pd.DataFrame([one.without_part for one in profiles]).mean().to_numpy(),
    }
    kinds = pd.DataFrame(
        [(kind.name, kind.nouns, phrase_of(kind)) for kind in model.kinds], columns=["kind", "nouns", "phrase"]
    ).assign(replaced=np.mean([one.without_kind for one in profiles], 0))
    return Drivers(
        users=len(profiles),
        recommendations=sum(one.explained for one in profiles),
        pool=min(POOL * k, scorer.data.n_items),
        shuffled=float(np.mean([one.shuffled for one in profiles])),
        parts=pd.DataFrame(parts).sort_values("lead", ascending=False, kind="stable"),
        kinds=kinds.sort_values("replaced", ascending=False, kind="stable"),
        pieces=_leading_pieces(scorer, profiles),
    )


def phrase_of(kind: Kind) -> str:
    """All the evidence of a kind, for someone who does not know the model."""
    gloss = " (related items)" if kind.shape == ("item", ITEMS) else ""
    return f"the {kind.owner}s' {kind.nouns}{gloss}"


def _strongest(scorer: Scorer[Any], user: int, items: list[int]) -> list[tuple[int, Piece, float]]:
    found = []
    for one in measure(scorer, user, items):
        kinds = np.array([piece.kind for piece in one.pieces])
        effects = np.nan_to_num(one.effects)
        for kind in np.unique(kinds):
            best = int(np.where(kinds == kind, effects, -np.inf).argmax())
            if effects[best] > NOISE:
                found.append((one.item, one.pieces[best], float(effects[best])))
    return found


def _leading_pieces(scorer: Scorer[Any], profiles: Sequence[Profile]) -> pd.DataFrame:
    """By their users first: one friend can be behind all of one list, and still matter to nobody else."""
    data = scorer.data
    rows = [(one.user, *found) for one in profiles for found in one.strongest]
    table = named(scorer.model, [piece for _, _, piece, _ in rows]).assign(
        user_id=[data.users[user] for user, *_ in rows],
        item_id=[data.items.index[item] for _, item, *_ in rows],
        effect=[effect for *_, effect in rows],
    )
    counted = (
        table.sort_values("effect", ascending=False, kind="stable")
        .groupby(["kind", "id", "label"], sort=False, as_index=False)
        .agg(
            users=("user_id", "nunique"),
            recommendations=("effect", "size"),
            effect=("effect", "mean"),
            user_id=("user_id", "first"),
            item_id=("item_id", "first"),
        )
    )
    return (
        counted.sort_values(["users", "recommendations"], ascending=False, kind="stable").groupby("kind").head(_NAMED)
    )
