"""GroupLens's MovieLens sets."""

from dataclasses import replace

import pandas as pd

from recsys_core.data.notes import Note
from recsys_core.ingest.known.published import RATINGS, Published, Tables

_GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)


def read_latest(files: Published) -> Tables:
    ratings, movies, tags = (files.text(f"{name}.csv", ",") for name in ("ratings", "movies", "tags"))
    ratings = files.pick(
        ratings, "interactions", user_id="userId", item_id="movieId", rating="rating", timestamp="timestamp"
    )
    movies = files.pick(movies, "items", item_id="movieId", title="title", genres="genres")
    movies = replace(movies, cells=movies.cells.replace({"genres": {"(no genres listed)": ""}}))
    lead = movies.cells["title"] + ", " + movies.cells["genres"].str.replace("|", ", ")
    tags = files.pick(tags, "tags", user_id="userId", item_id="movieId", tag="tag", timestamp="timestamp")
    return {
        "interactions": ratings,
        "items": replace(movies, cells=movies.cells.assign(text=lead.str.strip(", "))),
        "tags": replace(tags, cells=tags.cells.assign(tag=tags.cells["tag"].str.lower())),
    }


def read_1m(files: Published) -> Tables:
    if files.matching("tags.dat"):  # MovieLens 10M has the same layout, but is in UTF-8, and lists no users
        return _colons(files, "utf-8")
    tables = _colons(files, "latin-1")
    if files.matching("users.dat"):
        header = ("user_id", "gender", "age", "occupation", "zip_code")
        tables["users"] = files.pick(files.text("users.dat", "::", header), "users")
    return tables


def read_lookalike(files: Published) -> Tables:
    """MovieTweetings and others borrow the layout of MovieLens 1M."""
    tables = _colons(files, "utf-8")
    cause = (
        "These files are laid out as MovieLens 1M is, but their ratings are not MovieLens's, so no licence is known."
    )
    files.notes.append(Note(f"{cause} {tables['items'].label} is read as {tables['items'].encoding}."))
    return tables


def read_100k(files: Published) -> Tables:
    movies = files.text("u.item", "|", ("item_id", "title", "released", "on_video", "url", *_GENRES_100K), "latin-1")
    files.account(movies, "items", {"item_id": "item_id", "title": "title"} | dict.fromkeys(_GENRES_100K[1:], "genres"))
    flags = movies.cells[list(_GENRES_100K[1:])] == "1"
    genres = pd.Series(["|".join(flags.columns[row]) for row in flags.to_numpy()], flags.index, dtype="str")
    tables = {
        "interactions": files.pick(files.text("u.data", "\t", RATINGS), "interactions"),
        "items": replace(movies, cells=movies.cells[["item_id", "title"]].assign(genres=genres)),
    }
    if files.matching("u.user"):
        header = ("user_id", "age", "gender", "occupation", "zip_code")
        tables["users"] = files.pick(files.text("u.user", "|", header), "users")
    return tables


def _colons(files: Published, encoding: str) -> Tables:
    return {
        "interactions": files.pick(files.text("ratings.dat", "::", RATINGS), "interactions"),
        "items": files.pick(files.text("movies.dat", "::", ("item_id", "title", "genres"), encoding), "items"),
    }
