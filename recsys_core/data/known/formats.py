"""The known formats: how each is recognised, who reads it, and its terms of use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from recsys_core.data.known import amazon, citeulike, lastfm, movielens, recbole
from recsys_core.data.known.pieces import Tables, matching
from recsys_core.data.read.files import SUFFIXES, suffix


@dataclass(frozen=True)
class Format:
    name: str
    marks: tuple[str, ...]  # patterns of file names that must all be present
    read: Callable[[list[Path]], Tables]
    conditions: str  # of use, in brief

    def licence(self, files: list[Path]) -> str:
        """The terms in brief, then the publisher's own words where they came with the data."""
        papers = [path for path in files if is_paperwork(path) and path.stat().st_size < 100_000]
        texts = [path.read_text("utf-8", errors="replace") for path in papers]
        return "\n\n".join([f"{self.name}. {self.conditions}", *filter(None, map(_licence_section, texts))])


def recognise(files: list[Path]) -> Format | None:
    if any(suffix(path) in SUFFIXES and not is_paperwork(path) for path in files):
        files = [path for path in files if ".json" not in path.name]  # beside tables, JSON is their metadata
    return next((known for known in FORMATS if all(matching(files, mark) for mark in known.marks)), None)


def licence_of(name: str) -> str:
    return next(known.conditions for known in FORMATS if known.name == name)


def is_paperwork(path: Path) -> bool:
    return path.name.lower().startswith(("readme", "licen"))


def _licence_section(readme: str) -> str:
    """From an underlined heading about the licence to the next heading."""
    found = re.search(r"(?im)^.*licen[sc]e.*\n[-=]{3,}\s*\n((?s:.*?))(?=^(?:[-=]{3,}\n)?.+\n[-=]{3,}|\Z)", readme)
    return found[1].strip() if found else ""


_GROUPLENS = "From GroupLens (Harper and Konstan, 2015), for non-commercial research, with credit."
FORMATS = (
    Format("MovieLens", ("ratings.csv", "movies.csv", "tags.csv", "links.csv"), movielens.read_latest, _GROUPLENS),
    Format("MovieLens 1M", ("ratings.dat", "movies.dat"), movielens.read_1m, _GROUPLENS),
    Format("MovieLens 100K", ("u.data", "u.item"), movielens.read_100k, _GROUPLENS),
    Format(
        "HetRec 2011 Last.fm",
        ("user_taggedartists.dat",),
        lastfm.read,
        "From Last.fm, by Cantador, Brusilovsky and Kuflik (2011), for non-commercial use.",
    ),
    Format(
        "citeulike-a",
        ("users.dat", "raw-data.csv"),
        citeulike.read,
        "From CiteULike, by Wang, Chen and Li (2013). Cite their paper, and see their terms.",
    ),
    Format("RecBole atomic files", ("*.inter",), recbole.read, "The terms of the original dataset apply."),
    Format(
        "Amazon reviews",
        ("*.json*",),
        amazon.read,
        "From the McAuley Lab at UC San Diego. Cite the paper of the release, and see their terms.",
    ),
)
