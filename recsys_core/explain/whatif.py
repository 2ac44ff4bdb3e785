"""A what-if: an edit in the user's own ids, which can travel in a link."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from pandas.api.types import is_list_like
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from recsys_core.data.dataset import Dataset
from recsys_core.data.limits import TEXT
from recsys_core.data.text import words_of
from recsys_core.errors import HeedError
from recsys_core.explain.names import NOUNS, piece_id, reader_of
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit, Piece

_CANNOT = {
    **{kind: f"has no {noun}s to remove" for kind, noun in NOUNS.items()},
    "add_items": "cannot take added items",
    "add_friends": "does not listen to friends",
    "text": "does not read an edited text",
    "date": "does not read dates",
}


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, kw_only=True)
class WhatIf:
    """Changes to what the model sees for one request. The stored run never changes."""

    remove_items: tuple[str, ...] = ()
    add_items: tuple[str, ...] = ()
    mute_friends: tuple[str, ...] = ()
    add_friends: tuple[str, ...] = ()
    remove_words: tuple[tuple[str, str], ...] = ()  # (item id, word)
    mute_neighbors: tuple[tuple[str, str], ...] = ()  # (item id, neighbour's id)
    texts: tuple[tuple[str, str], ...] = ()  # (item id, the text that replaces its own)
    date: str | None = None  # ISO 8601

    def __post_init__(self) -> None:
        """Take lists as well as tuples, a lone id for a list of one, and a dict for pairs."""
        for field in fields(self):
            given = getattr(self, field.name)
            if field.default == ():
                object.__setattr__(self, field.name, _entries(field.name, () if given is None else given))
            elif given is not None:
                object.__setattr__(self, field.name, str(given))

    def __bool__(self) -> bool:
        return any(asdict(self).values())


_PAIRS = {"remove_words": "(item, word)", "mute_neighbors": "(item, neighbour)", "texts": "(item, text)"}


def _entries(field: str, given: Any) -> tuple[Any, ...]:
    listed = given.items() if isinstance(given, dict) else given if is_list_like(given) else [given]
    entries = [tuple(map(str, one)) if is_list_like(one) else str(one) for one in listed]
    if field in _PAIRS and not all(isinstance(one, tuple) and len(one) == 2 for one in entries):
        raise HeedError(f"{field} takes a list of {_PAIRS[field]} pairs.")
    if field not in _PAIRS and not all(isinstance(one, str) for one in entries):
        raise HeedError(f"{field} takes a list of ids.")
    return tuple(dict.fromkeys(entries))


_JSON = TypeAdapter(WhatIf)
REMOVALS = {"history": "remove_items", "friend": "mute_friends", "word": "remove_words", "neighbor": "mute_neighbors"}


def to_json(what_if: WhatIf) -> str:
    return _JSON.dump_json(what_if, exclude_defaults=True).decode()


def from_json(text: str) -> WhatIf:
    try:
        return _JSON.validate_json(text)
    except ValidationError:
        raise HeedError("This what-if cannot be read. Its link may have been cut short.") from None


def described(what_if: WhatIf, data: Dataset) -> str:
    def title(item: str) -> str:
        return f"“{data.titles[data.item_number(item)]}”"

    changes = [
        *(f"without {title(item)}" for item in what_if.remove_items),
        *(f"with {title(item)}" for item in what_if.add_items),
        *(f"friend {friend} muted" for friend in what_if.mute_friends),
        *(f"with friend {friend}" for friend in what_if.add_friends),
        *(f"{title(item)} without the word “{word}”" for item, word in what_if.remove_words),
        *(f"{title(item)} without its neighbour {title(near)}" for item, near in what_if.mute_neighbors),
        *(f"{title(item)} with another text" for item, _ in what_if.texts),
        *([f"on {what_if.date}"] if what_if.date else []),
    ]
    return "; ".join(changes[:8]) + (f"; and {len(changes) - 8} more." if len(changes) > 8 else ".")


def toggled(what_if: WhatIf, field: str, entry: str | tuple[str, str]) -> WhatIf:
    """With the entry put in that field, or taken out if it is there."""
    entries = getattr(what_if, field)
    changed: dict[str, Any] = {
        field: [one for one in entries if one != entry] if entry in entries else [*entries, entry]
    }
    return replace(what_if, **changed)


def removing(what_if: WhatIf, scorer: Scorer[Any], pieces: Iterable[Piece]) -> WhatIf:
    for piece in pieces:
        name = piece_id(scorer, piece)
        entry = name if piece.of < 0 else (scorer.data.items.index[piece.of], name)
        what_if = toggled(what_if, REMOVALS[piece.kind], entry)
    return what_if


def to_edit(what_if: WhatIf | None, scorer: Scorer[Any], user: int | None = None) -> Edit:
    """Check the what-if against this model and its data. With no `user`, friends are not checked against them."""
    what_if, data = what_if or WhatIf(), scorer.data
    for field, change in {**{field: kind for kind, field in REMOVALS.items()}, **_ADDITIONS}.items():
        if getattr(what_if, field) and change not in scorer.model.accepts:
            raise HeedError(f"This {scorer.model.title} run {_CANNOT[change]}.")
    removed = [Piece("history", data.item_number(item)) for item in what_if.remove_items]
    removed += [Piece("friend", data.user_number(friend)) for friend in what_if.mute_friends]
    removed += [Piece("neighbor", data.item_number(near), data.item_number(of)) for of, near in what_if.mute_neighbors]
    removed += [Piece("word", word_number(scorer, word), data.item_number(of)) for of, word in what_if.remove_words]
    friends = tuple(data.user_number(friend) for friend in what_if.add_friends)
    if user in friends:
        raise HeedError("A user cannot be their own friend.")
    return Edit(
        frozenset(removed),
        tuple(data.item_number(item) for item in what_if.add_items),
        friends,
        tuple((data.item_number(item), checked_text(text)) for item, text in what_if.texts),
        None if not what_if.date else _instant(what_if.date),
    )


_ADDITIONS = {"add_items": "add_items", "add_friends": "add_friends", "texts": "text", "date": "date"}


def word_number(scorer: Scorer[Any], word: str) -> int:
    numbers = reader_of(scorer).vocabulary.numbers
    spelling = word if word in numbers else " ".join(words_of(word))
    if spelling not in numbers:
        raise HeedError(f"The model does not know the word {word!r}. It reads {len(numbers):,} words.")
    return numbers[spelling]


def checked_text(text: str) -> str:
    TEXT.check(len(text), "The text")
    return text


def _instant(text: str) -> np.datetime64:
    try:
        instant = datetime.fromisoformat(text.strip())
        return np.datetime64(instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant, "us")
    except (ValueError, OverflowError):
        raise HeedError(f"The date {text!r} cannot be read. Write it year first, as in 2025-10-31.") from None
