"""HetRec 2011's Last.fm set."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from recsys_core.data.known.pieces import Tables, one, pick, with_tags
from recsys_core.data.parse.numbers import to_numbers
from recsys_core.data.read.delimited import read_unquoted
from recsys_core.data.read.tables import Table


def read(files: list[Path]) -> Tables:
    """The events are taggings, because the listening counts have no dates."""

    def table(name: str, encoding: str = "utf-8", /, **headers: str) -> Table:
        return pick(read_unquoted(one(files, f"{name}.dat"), "\t", encoding=encoding), **headers)

    date = {"year": "year", "month": "month", "day": "day"}
    taggings = table("user_taggedartists", user_id="userID", item_id="artistID", tag="tagID", **date)
    words = dict(table("tags", "latin-1", tag="tagID", word="tagValue").cells.to_numpy())
    times = pd.to_datetime(taggings.cells[list(date)].apply(to_numbers, args=(False,)), errors="coerce")
    real = times >= "2002"
    tags = taggings.cells.assign(tag=taggings.cells["tag"].map(words), time=times)[real]
    first = tags.sort_values("time", kind="stable").drop_duplicates(["user_id", "item_id"])
    events = first[["user_id", "item_id"]].assign(timestamp=first["time"].astype("str"))
    dropped = f"{taggings.label}: dropped {(~real).sum():,} taggings dated before Last.fm began, in 2002."
    artists = table("artists", item_id="id", title="name")
    return {
        "interactions": replace(taggings, cells=events, warnings=() if real.all() else (dropped,)),
        "items": with_tags(artists, tags, first["time"], artists.cells["title"]),
        "social": table("user_friends", user_id="userID", friend_id="friendID"),
    }
