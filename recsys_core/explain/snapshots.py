"""Attention as it is learned: that of one user and one item, after a few of a training's epochs."""

from collections import Counter
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, model_validator

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.data.languages import Token
from recsys_core.explain.items import reads
from recsys_core.explain.maps import noted_labels
from recsys_core.explain.naming import first_user
from recsys_core.models.base.contract import ItemReader, Scorer
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.base.evidence import WORDS

_MOST_CHARACTERS = 3000
_EVERY_EPOCH_UNTIL = 8


class Attention(BaseModel):
    """One kind of evidence."""

    nouns: str
    on_text: bool  # whether its pieces are the item's words
    ids: list[int]
    labels: list[str]
    weights: dict[int, list[Annotated[float, Field(ge=0, allow_inf_nan=False)]]] = {}  # by epoch

    @model_validator(mode="after")
    def _has_a_weight_for_each_piece(self) -> Self:
        if {len(self.labels), *map(len, self.weights.values())} != {len(self.ids)} or not self.ids:
            raise ValueError("must have a label, and a weight in each epoch, for every piece")
        return self

    def sharpness(self, epoch: int) -> float:
        """0 if all pieces get the same attention, and 1 if one gets it all."""
        weights = np.array(self.weights[epoch])
        even = 1 / len(self.ids)
        if len(weights) == 1 or not weights.any():
            return 0.0
        return float(np.abs(weights / weights.sum() - even).sum() / 2 / (1 - even))

    def leading(self, last: int, most: int) -> pd.DataFrame:
        """Label x epoch, for the pieces that are the most attended at epoch `last`."""
        return pd.DataFrame(self.weights, self.labels).nlargest(most, last)

    def along(self, tokens: list[Token]) -> pd.DataFrame:
        """(word, start, end) x epoch, for a text's words. Those of one spelling divide its attention."""
        table = pd.DataFrame(self.weights, self.labels).groupby(level=0).sum()
        tokens = [token for token in tokens if token.word in table.index]
        words = [token.word for token in tokens]
        counts = Counter(words)
        each = table.loc[words].div([counts[word] for word in words], axis=0)
        return each.set_axis(pd.MultiIndex.from_tuples(tokens, names=["word", "start", "end"]))


class Snapshots(BaseModel):
    """It names all that it shows, so that a page can draw it while the weights are still being written."""

    user: str
    title: str
    text: str
    tokens: list[Token] = []  # the words that are read of it, each as the vocabulary spells it
    kinds: dict[str, Attention] = {}

    @model_validator(mode="after")
    def _has_the_same_epochs_throughout(self) -> Self:
        if any(sorted(one.weights) != self.epochs or not one.weights for one in self.kinds.values()):
            raise ValueError("must have the same epochs for every kind of evidence")
        return self

    @property
    def epochs(self) -> list[int]:
        return sorted({epoch for one in self.kinds.values() for epoch in one.weights})


def with_snapshot(earlier: Snapshots | None, scorer: Scorer[Any], epoch: int, best_epoch: int) -> Snapshots:
    """Of the `earlier` epochs, the best stays, and the others ever more sparsely."""
    data = scorer.data
    user, item = watched_pair(data)
    found = Snapshots(user=str(data.user_names[user]), title=str(data.titles[item]), text="")
    if isinstance(scorer, ItemReader) and reads(scorer, WORDS):
        found.text = scorer.vocabulary.texts[item][:_MOST_CHARACTERS]
        found.tokens = scorer.vocabulary.tokens_read(found.text)
    for evidence in scorer.evidence(user, item, NO_EDIT):
        kind = evidence.kind
        ids = evidence.ids[evidence.offered].tolist()
        if evidence.attention is None or not ids:
            continue
        labels = noted_labels(scorer, kind, ids, user)
        on_text = kind == reads(scorer, WORDS)
        found.kinds[kind.name] = Attention(nouns=kind.nouns, on_text=on_text, ids=ids, labels=labels)
        found.kinds[kind.name].weights[epoch] = evidence.attention[evidence.offered].astype(float).round(5).tolist()
    for name, now in found.kinds.items():
        before = earlier.kinds.get(name) if earlier else None
        for past in earlier.epochs if earlier else ():
            if past < epoch and (past == best_epoch or is_milestone(past)):
                weights = dict(zip(before.ids, before.weights[past], strict=True)) if before else {}
                now.weights[past] = [weights.get(piece, 0.0) for piece in now.ids]
        now.weights = dict(sorted(now.weights.items()))
    return found


def watched_pair(data: Dataset) -> tuple[int, int]:
    """The user whom the pages open on, and the most popular of the items that they went on to take in validation."""
    user = data.user_number(first_user(data))
    popularity = data.train.popularity
    later = data.held_out(Subset.VALID)[[user]].nonzero()[1]
    unseen = np.setdiff1d(np.arange(data.n_items), data.train.of(user))
    candidates = next(items for items in (later, unseen, np.arange(data.n_items)) if len(items))
    return user, int(candidates[popularity[candidates].argmax()])


def is_milestone(epoch: int) -> bool:
    """The first few, and then 12, 16, 24, 32, 48 and so on."""
    return epoch <= _EVERY_EPOCH_UNTIL or f"{epoch:b}".rstrip("0") in ("1", "11")
