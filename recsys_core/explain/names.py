"""Between the numbers inside a model and the ids, titles and words that people know."""

from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.models.base.contract import ItemReader, Model, Scorer
from recsys_core.models.base.edits import Piece

NOUNS = {"word": "word", "neighbor": "neighbour", "friend": "friend", "history": "past item"}


def user_number(data: Dataset, user_id: str | None) -> int:
    """None is the new user."""
    return data.n_users if user_id is None else data.user_number(user_id)


def user_id(data: Dataset, user: int) -> str | None:
    return None if user == data.n_users else str(data.users[user])


def reader_of(scorer: Scorer[Any], kind: str = "word") -> ItemReader:
    if not isinstance(scorer, ItemReader) or kind not in scorer.model.kinds:
        raise HeedError(
            f"This {scorer.model.title} run has no {NOUNS[kind]}s to show. Use a run of a model that reads them."
        )
    return scorer


def piece_id(scorer: Scorer[Any], piece: Piece) -> str:
    if piece.kind == "word":
        return reader_of(scorer).vocabulary.words[piece.id]
    return str(scorer.data.users[piece.id] if piece.kind == "friend" else scorer.data.items.index[piece.id])


def piece_label(scorer: Scorer[Any], piece: Piece) -> str:
    return str(scorer.data.titles[piece.id]) if piece.kind in ("neighbor", "history") else piece_id(scorer, piece)


def phrase(kind: str, label: str) -> str:
    """A piece as a sentence names it."""
    wording = {
        "word": "the word “{}”",
        "neighbor": "its neighbour “{}”",
        "friend": "friend {}",
        "history": "past item “{}”",
    }
    return wording[kind].format(label)


def meaning_of_parts(model: Model[Any]) -> str:
    return " ".join(
        f"“{part.capitalize()}” is {model.meanings[part]}." for part in model.parts if part in model.meanings
    )


def listing(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
