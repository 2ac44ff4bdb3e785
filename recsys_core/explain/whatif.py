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
from recsys_core.errors import HeedError
from recsys_core.explain.naming import ids_of, number_of
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Kind, Piece

_CANNOT = {  # by field: what a run that does not take it says
    "remove_items": "has no past items to remove",
    "add_items": "cannot take added items",
    "mute_friends": "has no friends to remove",
    "add_friends": "does not listen to friends",
    "remove_words": "has no words to remove",
    "mute_neighbors": "has no neighbours to remove",
    "texts": "does not read an edited text",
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
    remove: tuple[tuple[str, ...], ...] = ()  # of any kind of evidence: (kind, id), or (kind, its item's id, id)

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


# The fields whose entries are not lone ids: their form, and their lengths.
_TUPLES: dict[str, tuple[str, set[int | None]]] = {
    "remove_words": ("(item, word) pairs", {2}),
    "mute_neighbors": ("(item, neighbour) pairs", {2}),
    "texts": ("(item, text) pairs", {2}),
    "remove": ("(kind, id) or (kind, item, id)", {2, 3}),
}


def _entries(field: str, given: Any) -> tuple[Any, ...]:
    listed = given.items() if isinstance(given, dict) else given if is_list_like(given) else [given]
    entries = [tuple(map(str, one)) if is_list_like(one) else str(one) for one in listed]
    form, lengths = _TUPLES.get(field, ("ids", {None}))
    if not {len(one) if isinstance(one, tuple) else None for one in entries} <= lengths:
        raise HeedError(f"{field} takes a list of {form}.")
    return tuple(dict.fromkeys(entries))


_JSON = TypeAdapter(WhatIf)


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

    def name(user: str) -> str:
        return str(data.user_names[data.user_number(user)])

    changes = [
        *(f"without {title(item)}" for item in what_if.remove_items),
        *(f"with {title(item)}" for item in what_if.add_items),
        *(f"friend {name(friend)} muted" for friend in what_if.mute_friends),
        *(f"with friend {name(friend)}" for friend in what_if.add_friends),
        *(f"{title(item)} without the word “{word}”" for item, word in what_if.remove_words),
        *(f"{title(item)} without its neighbour {title(near)}" for item, near in what_if.mute_neighbors),
        *(f"without {kind} “{entry[-1]}”" for kind, *entry in what_if.remove),
        *(f"{title(item)} with another text" for item, _ in what_if.texts),
        *([f"on {what_if.date}"] if what_if.date else []),
    ]
    return "; ".join(changes[:8]) + (f"; and {len(changes) - 8} more." if len(changes) > 8 else ".")


def toggled(what_if: WhatIf, field: str, entry: str | tuple[str, ...]) -> WhatIf:
    """With the entry put in that field, or taken out if it is there."""
    entries = getattr(what_if, field)
    changed: dict[str, Any] = {
        field: [one for one in entries if one != entry] if entry in entries else [*entries, entry]
    }
    return replace(what_if, **changed)


def removal(kind: Kind, piece_id: str, item_id: str | None = None) -> tuple[str, str | tuple[str, ...]]:
    """The field and the entry that remove a piece. `item_id` is that of the item on show, which may own it."""
    entry = (str(item_id), piece_id) if kind.owner == "item" else (piece_id,)
    if kind.what_if is None:
        return "remove", (kind.name, *entry)
    return kind.what_if, entry if kind.owner == "item" else piece_id


def removing(what_if: WhatIf, model: Model[Any], pieces: Iterable[Piece]) -> WhatIf:
    for piece in pieces:
        kind = model.kind_named(piece.kind)
        what_if = toggled(what_if, *removal(kind, ids_of(model, kind, [piece.id])[0], model.data.items.index[piece.of]))
    return what_if


def to_edit(what_if: WhatIf | None, model: Model[Any], user: int | None = None) -> Edit:
    """Check the what-if against this model and its data. With no `user`, friends are not checked against them."""
    what_if = what_if or WhatIf()
    data = model.data
    for field, cannot in _CANNOT.items():
        if getattr(what_if, field) and field not in (*model.additions, *(kind.what_if for kind in model.all_kinds)):
            why = "" if model.kinds else f" {model.no_evidence}"
            raise HeedError(f"This {model.title} run {cannot}.{why}")
    entries = [(model.kind_named(name), entry) for name, *entry in what_if.remove]
    for kind in model.all_kinds:
        own = getattr(what_if, kind.what_if) if kind.what_if else ()
        entries += [(kind, [entry] if isinstance(entry, str) else list(entry)) for entry in own]
    friends = tuple(data.user_number(friend) for friend in what_if.add_friends)
    if user in friends:
        raise HeedError("A user cannot be their own friend.")
    return Edit(
        frozenset(_piece(model, kind, *entry) for kind, entry in entries),
        tuple(data.item_number(item) for item in what_if.add_items),
        friends,
        tuple((data.item_number(item), checked_text(text)) for item, text in what_if.texts),
        None if not what_if.date else _instant(what_if.date),
    )


def check_removals(edit: Edit, scorer: Scorer[Any], user: int) -> None:
    """To remove what the user does not have would change nothing, and look as if it had been tried."""
    data = scorer.data
    past = {*scorer.history.of(user).tolist(), *edit.add_items}
    friends = {*data.social[data.social[:, 0] == user, 1].tolist(), *edit.add_friends}
    for piece in sorted(edit.removed):
        field = scorer.model.kind_named(piece.kind).what_if
        if field == "remove_items" and piece.id not in past:
            raise HeedError(
                f"“{data.titles[piece.id]}” is not in this user's past, so there is nothing to remove.",
                "To keep an item out of a list, use {exclude}.",
            )
        if field == "mute_friends" and piece.id not in friends:
            raise HeedError(f"This user does not follow {data.user_names[piece.id]}, so there is nobody to mute.")


def _piece(model: Model[Any], kind: Kind, *entry: str) -> Piece:
    if len(entry) != 1 + (kind.owner == "item"):
        form = "(kind, item, id)" if kind.owner == "item" else "(kind, id)"
        raise HeedError(f"A {kind.noun} belongs to the {kind.owner}, so remove takes it as {form}.")
    of = model.data.item_number(entry[0]) if kind.owner == "item" else -1
    return Piece(kind.name, number_of(model, kind, entry[-1]), of)


def checked_text(text: str) -> str:
    TEXT.check(len(text), "The text")
    return text


def _instant(text: str) -> np.datetime64:
    try:
        instant = datetime.fromisoformat(text.strip())
        return np.datetime64(instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant, "us")
    except (ValueError, OverflowError):
        raise HeedError(f"The date {text!r} cannot be read. Write it year first, as in 2025-10-31.") from None
