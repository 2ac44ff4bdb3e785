"""GroupLens's MovieLens sets."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from recsys_core.data.known.pieces import RATINGS, Tables, matching, one, pick, with_tags
from recsys_core.data.parse.numbers import to_numbers
from recsys_core.data.read.delimited import read_unquoted
from recsys_core.data.read.files import read_table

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


def read_latest(files: list[Path]) -> Tables:
    ratings, movies, tags = (read_table(one(files, f"{name}.csv")) for name in ("ratings", "movies", "tags"))
    ratings = pick(ratings, user_id="userId", item_id="movieId", rating="rating", timestamp="timestamp")
    movies = pick(movies, item_id="movieId", title="title", genres="genres")
    movies = replace(movies, cells=movies.cells.replace({"genres": {"(no genres listed)": ""}}))
    given = pick(tags, item_id="movieId", tag="tag", time="timestamp").cells
    given = given.assign(tag=given["tag"].str.lower(), time=to_numbers(given["time"], False))
    lead = movies.cells["title"] + ", " + movies.cells["genres"].str.replace("|", ", ")
    times = to_numbers(ratings.cells["timestamp"], False)
    return {"interactions": ratings, "items": with_tags(movies, given, times, lead.str.strip(", "))}


def read_1m(files: list[Path]) -> Tables:
    # MovieLens 10M has the same layout, but is in UTF-8, and is the one with tags.
    encoding = "utf-8" if matching(files, "tags.dat") else "latin-1"
    header = ("item_id", "title", "genres")
    return {
        "interactions": read_unquoted(one(files, "ratings.dat"), "::", header=RATINGS),
        "items": read_unquoted(one(files, "movies.dat"), "::", header=header, encoding=encoding),
    }


def read_100k(files: list[Path]) -> Tables:
    header = ("item_id", "title", "released", "on_video", "url", *_GENRES_100K)
    movies = read_unquoted(one(files, "u.item"), "|", header=header, encoding="latin-1")
    flags = movies.cells[list(_GENRES_100K[1:])] == "1"
    genres = pd.Series(["|".join(flags.columns[row]) for row in flags.to_numpy()], flags.index, dtype="str")
    return {
        "interactions": read_unquoted(one(files, "u.data"), "\t", header=RATINGS),
        "items": replace(movies, cells=movies.cells[["item_id", "title"]].assign(genres=genres)),
    }
