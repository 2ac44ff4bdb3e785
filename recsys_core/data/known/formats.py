"""Public datasets as their publishers lay them out, turned into Heed's tables."""

import ast
import html
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd

from recsys_core.data.parse.numbers import to_numbers
from recsys_core.data.parse.roles import ROLES, spelling
from recsys_core.data.read import archives
from recsys_core.data.read.delimited import read_lines, read_loosely, read_unquoted
from recsys_core.data.read.files import SUFFIXES, read_table, suffix
from recsys_core.data.read.tables import Table, cell_text, from_frame, from_rows
from recsys_core.data.splits import TRAIN_SHARE
from recsys_core.errors import HeedError

Tables = dict[str, Table]

_RATINGS = ("user_id", "item_id", "rating", "timestamp")
_GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *(
        "Fantasy",
        "Film-Noir",
        "Horror",
        "Musical",
        "Mystery",
        "Romance",
        "Sci-Fi",
        "Thriller",
        "War",
        "Western",
    ),
)
_MOST_TAGS = 30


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
    return next((known for known in FORMATS if all(_matching(files, mark) for mark in known.marks)), None)


def licence_of(name: str) -> str:
    return next(known.conditions for known in FORMATS if known.name == name)


def is_paperwork(path: Path) -> bool:
    return path.name.lower().startswith(("readme", "licen"))


def _licence_section(readme: str) -> str:
    """From an underlined heading about the licence to the next heading."""
    found = re.search(r"(?im)^.*licen[sc]e.*\n[-=]{3,}\s*\n((?s:.*?))(?=^(?:[-=]{3,}\n)?.+\n[-=]{3,}|\Z)", readme)
    return found[1].strip() if found else ""


def _matching(files: list[Path], pattern: str) -> list[Path]:
    return [path for path in files if fnmatch(path.name.lower().removesuffix(".gz"), pattern)]


def _one(files: list[Path], pattern: str) -> Path:
    matches = _matching(files, pattern)
    if len(matches) != 1:
        found = ", ".join(path.name for path in matches) or "none"
        raise HeedError(f"This format needs one file like {pattern}, but has {found}. Give one set a folder.")
    return matches[0]


def _pick(table: Table, **headers: str) -> Table:
    """Some of a table's columns, under Heed's names."""
    if missing := [header for header in headers.values() if header not in table.headers]:
        raise HeedError(f"{table.label} has no column {missing[0]!r}. Use the file as it was published.")
    return replace(table, cells=table.cells[list(headers.values())].set_axis(list(headers), axis=1))


def _with_tags(items: Table, tags: pd.DataFrame, times: pd.Series, lead: pd.Series) -> Table:
    """Give items a text: `lead`, then their commonest tags from the years that a temporal split trains on."""
    early = tags[tags["time"] < times.quantile(TRAIN_SHARE, interpolation="lower")]
    counts = early.groupby(["item_id", "tag"]).size().sort_values(ascending=False, kind="stable")
    common = counts.groupby("item_id").head(_MOST_TAGS).reset_index().groupby("item_id")["tag"].agg(", ".join)
    text = (lead + ", " + items.cells["item_id"].map(common.to_dict()).astype("str").fillna("")).str.strip(", ")
    warning = (
        f"Item text holds the tags given during the first {TRAIN_SHARE:.0%} of events. "
        "Under a split other than temporal, some of them come from held-out events."
    )
    return replace(items, cells=items.cells.assign(text=text), warnings=(warning,))


def _movielens_latest(files: list[Path]) -> Tables:
    ratings, movies, tags = (read_table(_one(files, f"{name}.csv")) for name in ("ratings", "movies", "tags"))
    ratings = _pick(ratings, user_id="userId", item_id="movieId", rating="rating", timestamp="timestamp")
    movies = _pick(movies, item_id="movieId", title="title", genres="genres")
    movies = replace(movies, cells=movies.cells.replace({"genres": {"(no genres listed)": ""}}))
    given = _pick(tags, item_id="movieId", tag="tag", time="timestamp").cells
    given = given.assign(tag=given["tag"].str.lower(), time=to_numbers(given["time"], False))
    lead = movies.cells["title"] + ", " + movies.cells["genres"].str.replace("|", ", ")
    times = to_numbers(ratings.cells["timestamp"], False)
    return {"interactions": ratings, "items": _with_tags(movies, given, times, lead.str.strip(", "))}


def _movielens_1m(files: list[Path]) -> Tables:
    # MovieLens 10M has the same layout, but is in UTF-8, and is the one with tags.
    encoding = "utf-8" if _matching(files, "tags.dat") else "latin-1"
    header = ("item_id", "title", "genres")
    return {
        "interactions": read_unquoted(_one(files, "ratings.dat"), "::", header=_RATINGS),
        "items": read_unquoted(_one(files, "movies.dat"), "::", header=header, encoding=encoding),
    }


def _movielens_100k(files: list[Path]) -> Tables:
    header = ("item_id", "title", "released", "on_video", "url", *_GENRES_100K)
    movies = read_unquoted(_one(files, "u.item"), "|", header=header, encoding="latin-1")
    flags = movies.cells[list(_GENRES_100K[1:])] == "1"
    genres = pd.Series(["|".join(flags.columns[row]) for row in flags.to_numpy()], flags.index, dtype="str")
    return {
        "interactions": read_unquoted(_one(files, "u.data"), "\t", header=_RATINGS),
        "items": replace(movies, cells=movies.cells[["item_id", "title"]].assign(genres=genres)),
    }


def _lastfm(files: list[Path]) -> Tables:
    """The events are taggings, because the listening counts have no dates."""

    def read(name: str, encoding: str = "utf-8", /, **headers: str) -> Table:
        return _pick(read_unquoted(_one(files, f"{name}.dat"), "\t", encoding=encoding), **headers)

    date = {"year": "year", "month": "month", "day": "day"}
    taggings = read("user_taggedartists", user_id="userID", item_id="artistID", tag="tagID", **date)
    words = dict(read("tags", "latin-1", tag="tagID", word="tagValue").cells.to_numpy())
    times = pd.to_datetime(taggings.cells[list(date)].apply(to_numbers, args=(False,)), errors="coerce")
    real = times >= "2002"
    tags = taggings.cells.assign(tag=taggings.cells["tag"].map(words), time=times)[real]
    first = tags.sort_values("time", kind="stable").drop_duplicates(["user_id", "item_id"])
    events = first[["user_id", "item_id"]].assign(timestamp=first["time"].astype("str"))
    dropped = f"{taggings.label}: dropped {(~real).sum():,} taggings dated before Last.fm began, in 2002."
    artists = read("artists", item_id="id", title="name")
    return {
        "interactions": replace(taggings, cells=events, warnings=() if real.all() else (dropped,)),
        "items": _with_tags(artists, tags, first["time"], artists.cells["title"]),
        "social": read("user_friends", user_id="userID", friend_id="friendID"),
    }


def _citeulike(files: list[Path]) -> Tables:
    def pairs(name: str, header: tuple[str, str]) -> Table:
        """Line n holds a count, then the articles that go with user or article n."""
        with archives.gunzipped(_one(files, name)) as path:
            lines = enumerate(read_lines(path, name, "utf-8"))
            return from_rows(((str(n), item) for n, line in lines for item in line.split()[1:]), name, header)

    raw = read_loosely(_one(files, "raw-data.csv"), "latin-1")
    articles = _pick(raw, item_id="doc.id", title="raw.title", text="raw.abstract").cells
    articles = articles.assign(
        item_id=to_numbers(articles["item_id"], False) - 1,  # this file alone counts from 1
        text=articles["title"].str.rstrip(".") + ". " + articles["text"],
    )
    tables = {
        "interactions": pairs("users.dat", ("user_id", "item_id")),
        "items": from_frame(articles, raw.label),
    }
    if _matching(files, "citations.dat"):
        tables["item_links"] = pairs("citations.dat", ("item_id", "neighbor_id"))
    return tables


def _amazon(files: list[Path]) -> Tables:
    """The 2014, 2018 and 2023 releases, which differ in the names of their fields."""
    metadata = _matching(files, "meta*.json*")
    path = _one([path for path in files if path not in metadata], "*.json*")
    fields = ("reviewerID user_id", "parent_asin asin", "overall rating", "unixReviewTime timestamp")
    rows = ([cell_text(_field(review, names)) for names in fields] for review in _json_lines(path))
    tables = {"interactions": from_rows(rows, path.name, _RATINGS)}
    if not metadata:
        return tables

    path = _one(metadata, "*")
    reviewed = set(tables["interactions"].cells["item_id"].unique())
    products: list[list[str]] = []
    links: list[tuple[str, str]] = []
    for product in _json_lines(path):
        # The metadata covers the whole shop, and a 5-core file of reviews a small part of it.
        if (item := cell_text(_field(product, "parent_asin asin"))) not in reviewed:
            continue
        title, about, brand = (_prose(_field(product, names)) for names in ("title", "description", "brand store"))
        categories = dict.fromkeys(html.unescape(cell_text(_field(product, "categories category"))).split("|"))
        products.append([item, title, f"{title}. {about}" if about else title, brand, "|".join(categories)])
        related = product["related"] if isinstance(product.get("related"), dict) else product
        bought = cell_text(_field(related, "also_bought also_buy bought_together")).split("|")
        links += [(item, other) for other in bought if other in reviewed]
    if not products:
        raise HeedError(f"{path.name} describes none of the reviewed products. Use the same category's file.")
    tables["items"] = from_rows(products, path.name, ("item_id", "title", "text", "brand", "categories"))
    if links:
        tables["item_links"] = from_rows(links, path.name, ("item_id", "neighbor_id"))
    return tables


def _json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with archives.gunzipped(path) as plain:
        for number, line in enumerate(read_lines(plain, path.name, "utf-8"), 1):
            if not line.strip():
                continue
            try:
                # The 2014 metadata is in Python's notation, which literal_eval reads without running it.
                record = ast.literal_eval(line) if line.startswith("{'") else json.loads(line)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                record = None
            if not isinstance(record, dict) or not record.keys() & {"asin", "parent_asin"}:
                raise HeedError(
                    f"{path.name}, line {number} is not an Amazon review or product: a JSON object with an "
                    "asin. Save other data as CSV, TSV, Parquet or xlsx."
                )
            yield record


def _field(record: dict[str, Any], names: str) -> Any:
    return next((record[name] for name in names.split() if record.get(name) is not None), "")


def _prose(value: Any) -> str:
    """Amazon's texts are scraped HTML, whole or as a list of paragraphs."""
    text = " ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
    return " ".join(html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", " ", text)).split())


def _recbole(files: list[Path]) -> Tables:
    subsets = {subset: _matching(files, f"*.{subset}.inter") for subset in ("train", "valid", "test")}
    if subsets["train"] and subsets["test"]:
        pieces = {subset: _atomic(_one(found, "*")) for subset, found in subsets.items() if found}
        cells = pd.concat(piece.cells.assign(split=subset) for subset, piece in pieces.items())
        tables = {"interactions": from_frame(cells, " + ".join(piece.label for piece in pieces.values()))}
    else:
        tables = {"interactions": _atomic(_one(files, "*.inter"))}
    sides = {"items": "*.item", "social": "*.net"}
    return tables | {name: _atomic(_one(files, mark)) for name, mark in sides.items() if _matching(files, mark)}


def _atomic(path: Path) -> Table:
    """Headers are name:type. A token_seq is a list with spaces between, unless it is prose."""
    table = read_unquoted(path, "\t")
    prose = {word for role in ROLES["items"].values() for word in role.spellings | role.vague}
    columns = {}
    for header, cells in table.cells.items():
        is_list = header.endswith(":token_seq") and spelling(header) not in prose
        columns[header.split(":")[0]] = cells.str.replace(r",? +", "|", regex=True) if is_list else cells
    return replace(table, cells=pd.DataFrame(columns))


_GROUPLENS = "From GroupLens (Harper and Konstan, 2015), for non-commercial research, with credit."
FORMATS = (
    Format("MovieLens", ("ratings.csv", "movies.csv", "tags.csv", "links.csv"), _movielens_latest, _GROUPLENS),
    Format("MovieLens 1M", ("ratings.dat", "movies.dat"), _movielens_1m, _GROUPLENS),
    Format("MovieLens 100K", ("u.data", "u.item"), _movielens_100k, _GROUPLENS),
    Format(
        "HetRec 2011 Last.fm",
        ("user_taggedartists.dat",),
        _lastfm,
        "From Last.fm, by Cantador, Brusilovsky and Kuflik (2011), for non-commercial use.",
    ),
    Format(
        "citeulike-a",
        ("users.dat", "raw-data.csv"),
        _citeulike,
        "From CiteULike, by Wang, Chen and Li (2013). Cite their paper, and see their terms.",
    ),
    Format("RecBole atomic files", ("*.inter",), _recbole, "The terms of the original dataset apply."),
    Format(
        "Amazon reviews",
        ("*.json*",),
        _amazon,
        "From the McAuley Lab at UC San Diego. Cite the paper of the release, and see their terms.",
    ),
)
