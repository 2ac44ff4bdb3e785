"""Public datasets as their publishers lay them out: how each is read and recognised, and its terms of use."""

import ast
import json
import re
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd

from recsys_core.data import limits
from recsys_core.data.notes import FileUse, Note, counted, listed, tallied
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.lists import is_written_out, written_out
from recsys_core.ingest.parse.numbers import to_numbers
from recsys_core.ingest.read import archives
from recsys_core.ingest.read.delimited import read_text, text_lines
from recsys_core.ingest.read.files import SUFFIXES, is_paperwork, sheets_of, suffix
from recsys_core.ingest.read.layout import family, read_parts, subset_named
from recsys_core.ingest.read.tables import Row, Table, cell_text, column_names, from_frame, from_rows
from recsys_core.ingest.roles import ROLES, spelling

Tables = dict[str, Table]
_RATINGS = ("user_id", "item_id", "rating", "timestamp")
_GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
_LASTFM_DATE = ["year", "month", "day"]
_RECBOLE_FILES = {"interactions": "*.inter", "items": "*.item", "users": "*.user", "social": "*.net"}
_TEXTS = ROLES["items"]["text"].words
# Heed's column, and the fields that may hold it, best first.
_AMAZON_REVIEW = {
    "user_id": ("reviewerID", "user_id"),
    "item_id": ("parent_asin", "asin"),
    "rating": ("overall", "rating"),
    "timestamp": ("unixReviewTime", "timestamp"),
}
_AMAZON_PRODUCT = {
    "item_id": ("parent_asin", "asin"),
    "title": ("title",),
    "text": ("description",),
    "brand": ("brand", "store"),
    "categories": ("categories", "category"),
    "item_links.neighbor_id": ("related", "also_buy", "bought_together"),
}


@dataclass
class Published:
    """The files of a known format, as its reader asks for them."""

    files: list[Path]
    options: DataOptions
    notes: list[Note] = field(default_factory=list)

    def matching(self, pattern: str) -> list[Path]:
        return _matching(self.files, pattern)

    def one(self, pattern: str) -> Path:
        return _only(self.matching(pattern), pattern)

    def encoding(self, path: Path, published: str = "utf-8") -> str:
        """The user's, or else the publisher's."""
        if published != "utf-8" and not self.options.encoding_of(path.name, usual=""):
            cause = f"{path.name} is read as {published}, as its publisher wrote it."
            self.notes.append(Note(cause, "If accents look wrong, set its {encoding}.", path.name))
        return self.options.encoding_of(path.name, usual=published)

    def text(self, pattern: str, separator: str, header: Row | None = None, encoding: str = "utf-8") -> Table:
        path = self.one(pattern)
        return read_text(path, path.name, header, self.encoding(path, encoding), separator)

    def parts(self, paths: list[Path], into: str) -> Table:
        """Files like any other, which are one table if their names differ only as those of parts do."""
        sheets = [sheets_of(path)[0] for path in paths]
        if any(subset_named(sheet) == 0 for sheet in sheets):
            sheets = [sheet for sheet in sheets if subset_named(sheet) is not None]
        if any(family(sheet) != family(sheets[0]) for sheet in sheets):
            _only(paths, f"*{paths[0].suffix}")
        return read_parts(sheets, into, self.options)


def _pick(table: Table, **headers: str) -> Table:
    """Some of a table's columns, under Heed's names."""
    if missing := [header for header in headers.values() if header not in table.headers]:
        raise HeedError(f"{table.label} has no column {missing[0]!r}.", "Use it as it was published.", table.label)
    names = dict.fromkeys(table.headers, "") | {header: name for name, header in headers.items()}
    return replace(table.with_uses(names), cells=table.cells[list(headers.values())].set_axis(list(headers), axis=1))


def _matching(files: list[Path], pattern: str) -> list[Path]:
    return [path for path in files if fnmatch(path.name.lower().removesuffix(".gz"), pattern)]


def _only(matches: list[Path], pattern: str) -> Path:
    if len(matches) != 1:
        found = listed((path.name for path in matches), 10) or "none"
        raise HeedError(f"This format needs one file like {pattern}, but has {found}.", "Give one set a folder.")
    return matches[0]


def _read_movielens_latest(files: Published) -> Tables:
    ratings, movies, tags = (files.text(f"{name}.csv", ",") for name in ("ratings", "movies", "tags"))
    movies = _pick(movies, item_id="movieId", title="title", genres="genres")
    genres = movies.cells["genres"].replace("(no genres listed)", "")
    text = (movies.cells["title"] + ", " + genres.str.replace("|", ", ")).str.strip(", ")
    tags = _pick(tags, user_id="userId", item_id="movieId", tag="tag", timestamp="timestamp")
    return {
        "interactions": _pick(ratings, user_id="userId", item_id="movieId", rating="rating", timestamp="timestamp"),
        "items": replace(movies, cells=movies.cells.assign(genres=genres, text=text)),
        "tags": replace(tags, cells=tags.cells.assign(tag=tags.cells["tag"].str.lower())),
    }


def _read_movielens_1m(files: Published) -> Tables:
    if files.matching("tags.dat"):  # MovieLens 10M has the same layout, but is in UTF-8, and lists no users
        return _double_colons(files, "utf-8")
    tables = _double_colons(files, "latin-1")
    if files.matching("users.dat"):
        tables["users"] = files.text("users.dat", "::", ("user_id", "gender", "age", "occupation", "zip_code"))
    return tables


def _read_movielens_lookalike(files: Published) -> Tables:
    """MovieTweetings and others borrow the layout of MovieLens 1M."""
    tables = _double_colons(files, "utf-8")
    [movies] = tables["items"].files
    cause = "These files are laid out as MovieLens 1M is, but their ratings are not MovieLens's"
    files.notes.append(Note(f"{cause}, so no licence is known. {movies.name} is read as {movies.encoding}."))
    return tables


def _read_movielens_100k(files: Published) -> Tables:
    movies = files.text("u.item", "|", ("item_id", "title", "released", "on_video", "url", *_GENRES_100K), "latin-1")
    flags = movies.cells[list(_GENRES_100K[1:])] == "1"
    genres = pd.Series(["|".join(flags.columns[row]) for row in flags.to_numpy()], flags.index, dtype="str")
    movies = _pick(movies.with_uses(dict.fromkeys(flags, "genres")), item_id="item_id", title="title")
    tables = {
        "interactions": files.text("u.data", "\t", _RATINGS),
        "items": replace(movies, cells=movies.cells.assign(genres=genres)),
    }
    if files.matching("u.user"):
        tables["users"] = files.text("u.user", "|", ("user_id", "age", "gender", "occupation", "zip_code"))
    return tables


def _double_colons(files: Published, encoding: str) -> Tables:
    return {
        "interactions": files.text("ratings.dat", "::", _RATINGS),
        "items": files.text("movies.dat", "::", ("item_id", "title", "genres"), encoding),
    }


def _read_lastfm(files: Published) -> Tables:
    """The events are taggings, because the listening counts have no dates."""
    raw = files.text("user_taggedartists.dat", "\t")
    uses = dict.fromkeys(_LASTFM_DATE, "timestamp") | {"tagID": "tags.tag"}
    dates = {part: part for part in _LASTFM_DATE}
    taggings = _pick(raw.with_uses(uses), user_id="userID", item_id="artistID", tag="tagID", **dates)
    vocabulary = files.text("tags.dat", "\t", encoding="latin-1")
    vocabulary = _pick(vocabulary, tag="tagID", word="tagValue").with_uses({"word": "tag"})

    cells = taggings.cells
    times = pd.to_datetime(cells[_LASTFM_DATE].apply(to_numbers, args=(False,)), errors="coerce")
    words = cells["tag"].map(dict(vocabulary.cells.to_numpy())).fillna("")
    tags = cells[["user_id", "item_id"]].assign(tag=words, timestamp=times.astype("str"))[times >= "2002"]
    first = tags.sort_values("timestamp", kind="stable").drop_duplicates(["user_id", "item_id"])
    files.notes += tallied(len(cells) - len(tags), "dropped", "row", "dated before Last.fm began, in 2002.", raw.label)
    again = len(tags) - len(first)
    files.notes += tallied(again, "merged", "row", "in which a user tagged an artist again.", raw.label)
    artists = _pick(files.text("artists.dat", "\t"), item_id="id", title="name")
    return {
        "interactions": replace(taggings, cells=first.drop(columns="tag")),
        "items": replace(artists, cells=artists.cells.assign(text=artists.cells["title"])),
        "tags": Table(raw.label, tags, vocabulary.files),
        "social": _pick(files.text("user_friends.dat", "\t"), user_id="userID", friend_id="friendID"),
    }


def _read_citeulike(files: Published) -> Tables:
    raw = files.text("raw-data.csv", ",", encoding="latin-1")
    raw = _pick(raw, item_id="doc.id", title="raw.title", text="raw.abstract")
    articles = raw.cells.assign(
        item_id=to_numbers(raw.cells["item_id"], False) - 1,  # this file alone counts from 1
        text=raw.cells["title"].str.rstrip(".") + ". " + raw.cells["text"],
    )
    tables = {
        "interactions": _citeulike_pairs(files, "users.dat", ("user_id", "item_id")),
        "items": replace(from_frame(articles, raw.label), files=raw.files),
    }
    if files.matching("citations.dat"):
        tables["item_links"] = _citeulike_pairs(files, "citations.dat", ("item_id", "neighbor_id"))
    return tables


def _citeulike_pairs(files: Published, name: str, header: tuple[str, str]) -> Table:
    """Line n holds a count, then the articles that go with user or article n."""
    path = files.one(name)
    with text_lines(path, path.name, files.encoding(path)) as lines:
        rows = ((str(number), item) for number, line in enumerate(lines) for item in line.split()[1:])
        return from_rows(rows, path.name, header)


def _read_recbole(files: Published) -> Tables:
    matched = {name: files.matching(pattern) for name, pattern in _RECBOLE_FILES.items()}
    found = {name: paths for name, paths in matched.items() if paths}
    return {name: _untyped(files.parts(paths, name)) for name, paths in found.items()}


def _untyped(table: Table) -> Table:
    """A token_seq or a float_seq is a list with spaces between, unless it is prose."""
    names = dict(zip(table.headers, column_names([header.split(":")[0] for header in table.headers]), strict=True))
    columns = {}
    lists = set()
    for header, name in names.items():
        cells = table.cells[header]
        word = spelling(header)
        if header.endswith("_seq") and word not in _TEXTS and not word.endswith(("title", "name")):
            cells = written_out(cells) if is_written_out(cells) else cells.str.replace(r",? +", "|", regex=True)
            lists.add(name)
        columns[name] = cells
    return replace(table.with_uses(names), cells=pd.DataFrame(columns), lists=frozenset(lists))


def _read_amazon(files: Published) -> Tables:
    """The releases of 2014, 2018 and 2023, which differ in the names of their fields."""
    metadata = files.matching("meta*.json*")
    reviews = [path for path in files.matching("*.json*") if path not in metadata]
    plain = [path for path in files.files if suffix(path) in SUFFIXES and not is_paperwork(path)]
    if plain and not reviews:
        events = _keyed_by_product(files.parts(plain, "interactions"))
    else:
        events = _amazon_reviews(files, _only(reviews, "*.json*"))
    tables = {"interactions": events}
    if metadata:
        tables |= _amazon_products(files, _only(metadata, "meta*.json*"), set(events.cells["item_id"].unique()))
    return tables


def _amazon_reviews(files: Published, path: Path) -> Table:
    uses: list[FileUse] = []
    with closing(_amazon_records(path, files.encoding(path), _AMAZON_REVIEW, uses)) as records:
        table = from_rows(([cell_text(value) for value in values] for values in records), path.name, [*_AMAZON_REVIEW])
    return replace(table, files=tuple(uses))


def _keyed_by_product(table: Table) -> Table:
    """The ratings alone are also published as CSV. A product's variants share its `parent_asin`."""
    spelt = {spelling(header): header for header in table.headers}
    key, *others = [spelt[word] for word in ("parentasin", "asin", "itemid", "item") if word in spelt] or [""]
    if not key:
        way_out = "If it has no header, name its columns, as with {header:user_id,item_id,rating,timestamp}."
        raise HeedError(f"{table.label} has no parent_asin or asin column.", way_out, table.label)
    return replace(table, cells=table.cells.drop(columns=others)).renamed({key: "item_id"})


def _amazon_products(files: Published, path: Path, reviewed: set[str]) -> Tables:
    products: list[list[str]] = []
    links: list[tuple[str, str]] = []
    scripts = 0
    uses: list[FileUse] = []
    with closing(_amazon_records(path, files.encoding(path), _AMAZON_PRODUCT, uses)) as records:
        for key, name, about, brand, categories, related in records:
            # The metadata covers the whole shop, and a 5-core file of reviews a small part of it.
            item = cell_text(key)
            if item not in reviewed:
                continue
            title = _prose(name)
            if "getTime" in title:
                title = ""
                scripts += 1
            labels = "|".join(dict.fromkeys(cell_text(categories).split("|")))
            products.append([item, title, ". ".join(filter(None, (title, _prose(about)))), _prose(brand), labels])
            if isinstance(related, dict):
                related = related.get("also_bought") or related.get("bought_together")
            links += [(item, other) for other in cell_text(related).split("|") if other in reviewed]
    if not products:
        cause = f"{path.name} describes none of the reviewed products."
        raise HeedError(cause, "Use the same category's file.", path.name)
    files.notes += tallied(uses[0].rows - len(products), "skipped", "row", "of products with no review.", path.name)
    if scripts:
        files.notes.append(Note(f"left out {counted(scripts, 'title')} of scraped JavaScript.", file=path.name))
    tables = {"items": replace(from_rows(products, path.name, list(_AMAZON_PRODUCT)[:-1]), files=tuple(uses))}
    if links:
        tables["item_links"] = replace(from_rows(links, path.name, ("item_id", "neighbor_id")), files=())
    return tables


def _amazon_records(
    path: Path, encoding: str, fields: Mapping[str, tuple[str, ...]], uses: list[FileUse]
) -> Generator[list[Any], None, None]:
    """The values of these fields in each line. After the last, the file's use is added to `uses`."""
    rows = 0
    seen: dict[str, Any] = {}
    with text_lines(path, path.name, encoding) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                record = _amazon_record(line, path.name, number)
                rows += 1
                seen |= record
                limits.COLUMNS.check(len(seen), path.name)
                yield [
                    next((record[name] for name in names if record.get(name) is not None), "")
                    for names in fields.values()
                ]
    columns = {name: column for column, names in fields.items() for name in names}
    uses.append(FileUse(path.name, "", rows, encoding, {str(name): columns.get(name, "") for name in seen}))


def _amazon_record(line: str, file: str, number: int) -> dict[str, Any]:
    try:
        # The 2014 metadata is in Python's notation, which literal_eval reads without running it.
        record = ast.literal_eval(line) if line.startswith("{'") else json.loads(line)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        record = None
    if not isinstance(record, dict) or not record.keys() & {"asin", "parent_asin"}:
        cause = f"{file}, line {number} is not an Amazon review or product: a JSON object with an asin."
        raise HeedError(cause, "Save other data as CSV, TSV, Parquet or xlsx.", file)
    return record


def _prose(value: Any) -> str:
    """A text is whole, or a list of paragraphs."""
    return " ".join((" ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)).split())


@dataclass(frozen=True)
class Format:
    name: str
    marks: dict[str, str]  # a pattern for the name of each file that must be there, and one for how it starts
    read: Callable[[Published], Tables]
    conditions: str = ""  # of use, in brief

    def fits(self, files: list[Path]) -> bool:
        found = {name: _matching(files, name) for name in self.marks}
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
        _read_movielens_latest,
        _GROUPLENS,
    ),
    Format("MovieLens 1M", {"ratings.dat": _old_ratings("::"), "movies.dat": r"\d+::"}, _read_movielens_1m, _GROUPLENS),
    Format(
        "MovieLens 1M's layout", {"ratings.dat": r"([\w.]+::){3}\d", "movies.dat": r"\w+::"}, _read_movielens_lookalike
    ),
    Format(
        "MovieLens 100K",
        {"u.data": _old_ratings(r"\t"), "u.item": r"\d+\|.*(\|[01]){19}\n"},
        _read_movielens_100k,
        _GROUPLENS,
    ),
    Format(
        "HetRec 2011 Last.fm",
        {"user_taggedartists.dat": r"userID\tartistID\ttagID\t"},
        _read_lastfm,
        "From Last.fm, by Cantador, Brusilovsky and Kuflik (2011), for non-commercial use.",
    ),
    Format(
        "citeulike-a",
        {"users.dat": r"[\d ]+\n", "raw-data.csv": r'"?doc\.id\b'},
        _read_citeulike,
        "From CiteULike, by Wang, Chen and Li (2013). Cite their paper, and see their terms.",
    ),
    Format(
        "RecBole atomic files",
        {"*.inter": r".*:(token|float)"},
        _read_recbole,
        "The terms of the original dataset apply.",
    ),
    Format(
        "Amazon reviews",
        {"*.json*": r"""\{(?s:.*)["'](parent_)?asin["']\s*:"""},
        _read_amazon,
        "From the McAuley Lab at UC San Diego. Cite the paper of the release, and see their terms.",
    ),
)
