"""The tables, the roles of their columns, and the ways people spell both."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from recsys_core.data.dataset import Subset


@dataclass(frozen=True)
class Role:
    spellings: frozenset[str]
    vague: frozenset[str] = frozenset()  # count only when no header has a proper spelling
    required: bool = False

    @property
    def words(self) -> frozenset[str]:
        return self.spellings | self.vague


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _ids(nouns: str, others: str = "") -> frozenset[str]:
    return _words(others) | {noun + ending for noun in nouns.split() for ending in ("", "id")}


_USER = _ids("user customer member reader reviewer visitor client", "uid")
_ITEM = _ids("item movie product book article artist track song game business", "iid sku asin isbn stockcode")
_FROM = _ids("source from", "src")
_TO = _ids("target to", "dst")

ROLES: dict[str, dict[str, Role]] = {
    "interactions": {
        "user_id": Role(_USER, _words("username sessionid"), required=True),
        "item_id": Role(_ITEM, _words("parentasin"), required=True),
        "item_list": Role(_words("itemlist itemidlist"), _words("items itemids productids history sequence basket")),
        "timestamp": Role(
            _words("timestamp time date datetime ts unixtime eventtime eventdate createdat"),
            _words("orderdate purchasedate invoicedate reviewdate ratedat timestampms timestamputc")
            | _words("timestamps timestamplist"),
        ),
        "rating": Role(_words("rating stars"), _words("score overall bookrating")),
        "split": Role(_words("split")),
        "weight": Role(frozenset()),  # it changes what every model learns, so it is never guessed
    },
    "items": {
        "item_id": Role(_ITEM, _words("id parentasin"), required=True),
        "title": Role(_words("title movietitle booktitle"), _words("name itemname productname moviename")),
        "text": Role(_words("text description"), _words("abstract summary plot overview blurb synopsis bodyhtml")),
    },
    "users": {
        "user_id": Role(_USER, _words("id"), required=True),
        "name": Role(_words("name fullname displayname customername"), _words("username nickname screenname")),
    },
    "social": {
        "user_id": Role(_USER | _FROM | _ids("follower truster trustor"), required=True),
        "friend_id": Role(_TO | _ids("friend followee followed trustee"), required=True),
    },
    "item_links": {
        "item_id": Role(_ITEM | _FROM, required=True),
        "neighbor_id": Role(_TO | _ids("neighbor neighbour relateditem"), required=True),
    },
}

# The names that a table's file may have in a folder, best first.
FILE_NAMES = {
    "interactions": ("interactions", "ratings", "events"),
    "items": ("items", "products", "movies", "books"),
    "users": ("users", "customers", "members"),
    "social": ("social", "friends", "trust"),
    "item_links": ("itemlinks",),
}

REGRET = "return|refund|cancel|skip|dislik|delet|void|fraud|negative"  # a pattern for what is the opposite of a like
SUBSET_WORDS = {
    **dict.fromkeys(("train", "training"), Subset.TRAIN),
    **dict.fromkeys(("valid", "validation", "val", "dev"), Subset.VALID),
    **dict.fromkeys(("test", "testing"), Subset.TEST),
}

_KNOWN = {word for roles in ROLES.values() for role in roles.values() for word in role.words}


def spelling(header: str) -> str:
    """A header without its case, spaces, punctuation or RecBole type."""
    header = unicodedata.normalize("NFKC", header).casefold().strip()
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", header)


def known_headers(cells: Sequence[str]) -> int:
    """How many of a row's cells name a role. None do beside a number: there, "book" is a value."""
    if any(cell.lstrip()[:1].isdigit() for cell in cells):
        return 0
    return len({spelling(cell[:100]) for cell in cells} & _KNOWN)
