"""Between the numbers inside a model and the ids, titles and words that people know."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.text import WORDS, Vocabulary
from recsys_core.errors import HeedError
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import ITEMS, USERS, Kind, Piece


def user_number(data: Dataset, user_id: str | None) -> int:
    """None is the new user."""
    return data.n_users if user_id is None else data.user_number(user_id)


def user_id(data: Dataset, user: int) -> str | None:
    return None if user == data.n_users else str(data.users[user])


def ids_of(model: Model[Any], kind: Kind, numbers: Sequence[int] | np.ndarray) -> list[str]:
    if kind.labels in (ITEMS, USERS):
        return list((model.data.items.index if kind.labels == ITEMS else model.data.users)[numbers])
    return [model.vocabularies[kind.labels][number] for number in numbers]


def labels_of(model: Model[Any], kind: Kind, numbers: Sequence[int] | np.ndarray) -> list[str]:
    if kind.labels in (ITEMS, USERS):
        return list((model.data.titles if kind.labels == ITEMS else model.data.user_names)[numbers])
    return ids_of(model, kind, numbers)


def number_of(model: Model[Any], kind: Kind, name: str) -> int:
    """The piece with this id. A word may be typed in any case and any form."""
    if kind.labels in (ITEMS, USERS):
        return model.data.item_number(name) if kind.labels == ITEMS else model.data.user_number(name)
    known = model.vocabularies[kind.labels]
    if name in known:
        return known.index(name)
    if kind.labels == WORDS:
        numbers = Vocabulary(model.vocabularies, model.data, 2).read(name)
        if len(numbers) == 1:
            return int(numbers[0])
    raise HeedError(f"The model does not know the {kind.noun} {name!r}. It reads {len(known):,} {kind.nouns}.")


def named(model: Model[Any], pieces: Sequence[Piece]) -> pd.DataFrame:
    """`kind`, `id` and `label` of each piece."""
    kinds, numbers = np.array([piece.kind for piece in pieces], dtype=object), np.array([one.id for one in pieces], int)
    ids, labels = np.empty((2, len(pieces)), dtype=object)
    for kind in model.kinds:
        rows = kinds == kind.name
        ids[rows] = ids_of(model, kind, numbers[rows])
        labels[rows] = labels_of(model, kind, numbers[rows])
    return pd.DataFrame({"kind": kinds, "id": ids, "label": labels}, dtype=str)


def phrase(model: Model[Any], piece: Piece) -> str:
    """A piece as a sentence names it."""
    kind = model.kind_named(piece.kind)
    return kind.phrased(labels_of(model, kind, [piece.id])[0])


def meaning_of_parts(model: Model[Any]) -> str:
    return " ".join(
        f"“{part.capitalize()}” is {model.meanings[part]}." for part in model.parts if part in model.meanings
    )


def listing(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
