"""The known formats: how each is recognised, who reads it, and its terms of use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from recsys_core.ingest.known import amazon, citeulike, lastfm, movielens, recbole
from recsys_core.ingest.known.published import Published, Tables, matching
from recsys_core.ingest.read import archives
from recsys_core.ingest.read.files import SUFFIXES, is_paperwork, suffix


@dataclass(frozen=True)
class Format:
    name: str
    marks: dict[str, str]  # a pattern for the name of each file that must be there, and one for how it starts
    read: Callable[[Published], Tables]
    conditions: str = ""  # of use, in brief

    def fits(self, files: list[Path]) -> bool:
        found = {name: matching(files, name) for name in self.marks}
        return all(found.values()) and all(
            any(re.match(start, _start(path)) for path in found[name]) for name, start in self.marks.items()
        )

    def licence(self, files: list[Path]) -> str:
        """The terms in brief, then the publisher's own words where they came with the data."""
        papers = [path for path in files if is_paperwork(path) and path.is_file() and path.stat().st_size < 100_000]
        texts = [path.read_text("utf-8", errors="replace") for path in papers]
        brief = self.conditions and f"{self.name}. {self.conditions}"
        return "\n\n".join(filter(None, [brief, *map(_licence_section, texts)]))


def recognise(files: list[Path]) -> Format | None:
    if any(suffix(path) in SUFFIXES and not is_paperwork(path) for path in files):
        # Beside tables, JSON describes them.
        files = [path for path in files if ".json" not in path.name or path.name.lower().startswith("meta")]
    return next((known for known in FORMATS if known.fits(files)), None)


def licence_of(name: str) -> str:
    return next(known.conditions for known in FORMATS if known.name == name)


def _start(path: Path) -> str:
    """A file's first hundred lines. The marks are ASCII, so any encoding will do."""
    lines = archives.head(path).removeprefix(b"\xef\xbb\xbf").strip().splitlines()[:100]
    return b"".join(line + b"\n" for line in lines).decode("latin-1")


def _licence_section(readme: str) -> str:
    """From an underlined heading about the licence to the next heading."""
    found = re.search(r"(?im)^.*licen[sc]e.*\n[-=]{3,}\s*\n((?s:.*?))(?=^(?:[-=]{3,}\n)?.+\n[-=]{3,}|\Z)", readme)
    return found[1].strip() if found else ""


def _old_ratings(separator: str) -> str:
    """As MovieLens 100K, 1M and 10M have them: plain ids, at most five stars, and no time after 2010."""
    return "(?:" + separator.join([r"[1-9]\d*", r"[1-9]\d*", r"[0-5](\.[05])?", r"(\d{9}|1[0-2]\d{8})"]) + r"\n)+\Z"


_GROUPLENS = "From GroupLens (Harper and Konstan, 2015), for non-commercial research, with credit."
FORMATS = (
    Format(
        "MovieLens",
        {
            "ratings.csv": r"userId,movieId,rating,timestamp\n",
            "movies.csv": r"movieId,title,genres\n",
            "tags.csv": r"userId,movieId,tag,timestamp\n",
            "links.csv": r"movieId,imdbId,tmdbId\n",
        },
        movielens.read_latest,
        _GROUPLENS,
    ),
    Format("MovieLens 1M", {"ratings.dat": _old_ratings("::"), "movies.dat": r"\d+::"}, movielens.read_1m, _GROUPLENS),
    Format(
        "MovieLens 1M's layout", {"ratings.dat": r"([\w.]+::){3}\d", "movies.dat": r"\w+::"}, movielens.read_lookalike
    ),
    Format(
        "MovieLens 100K",
        {"u.data": _old_ratings(r"\t"), "u.item": r"\d+\|.*(\|[01]){19}\n"},
        movielens.read_100k,
        _GROUPLENS,
    ),
    Format(
        "HetRec 2011 Last.fm",
        {"user_taggedartists.dat": r"userID\tartistID\ttagID\t"},
        lastfm.read,
        "From Last.fm, by Cantador, Brusilovsky and Kuflik (2011), for non-commercial use.",
    ),
    Format(
        "citeulike-a",
        {"users.dat": r"[\d ]+\n", "raw-data.csv": r'"?doc\.id\b'},
        citeulike.read,
        "From CiteULike, by Wang, Chen and Li (2013). Cite their paper, and see their terms.",
    ),
    Format(
        "RecBole atomic files",
        {"*.inter": r".*:(token|float)"},
        recbole.read,
        "The terms of the original dataset apply.",
    ),
    Format(
        "Amazon reviews",
        {"*.json*": r"""\{(?s:.*)["'](parent_)?asin["']\s*:"""},
        amazon.read,
        "From the McAuley Lab at UC San Diego. Cite the paper of the release, and see their terms.",
    ),
)
