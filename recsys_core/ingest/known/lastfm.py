"""HetRec 2011's Last.fm set."""

from dataclasses import replace

import pandas as pd

from recsys_core.ingest.known.published import Published, Tables
from recsys_core.ingest.known.tags import with_tags
from recsys_core.ingest.parse.numbers import to_numbers

_DATE = ["year", "month", "day"]


def read(files: Published) -> Tables:
    """The events are taggings, because the listening counts have no dates."""
    raw = files.unquoted("user_taggedartists.dat", "\t")
    ids = {"user_id": "userID", "item_id": "artistID"}
    taggings = files.pick(raw, "interactions", **ids, tag="tagID", **{part: part for part in _DATE}).cells
    uses = {"userID": "user_id", "artistID": "item_id", "tagID": "items.text"} | dict.fromkeys(_DATE, "timestamp")
    files.account(raw, "interactions", uses)
    vocabulary = files.unquoted("tags.dat", "\t", encoding="latin-1")
    words = dict(files.pick(vocabulary, "items", tag="tagID", word="tagValue").cells.to_numpy())
    files.account(vocabulary, "items", dict.fromkeys(("tagID", "tagValue"), "text"))

    times = pd.to_datetime(taggings[_DATE].apply(to_numbers, args=(False,)), errors="coerce")
    tags = taggings.assign(tag=taggings["tag"].map(words), time=times)[times >= "2002"]
    first = tags.sort_values("time", kind="stable").drop_duplicates(list(ids))
    files.left_out(raw.label, len(taggings) - len(tags), "dropped", "dated before Last.fm began, in 2002")
    files.left_out(raw.label, len(tags) - len(first), "merged", "in which a user tagged an artist again")
    artists = files.pick(files.unquoted("artists.dat", "\t"), "items", item_id="id", title="name")
    return {
        "interactions": replace(raw, cells=first[list(ids)].assign(timestamp=first["time"].astype("str"))),
        "items": with_tags(artists, tags, first["time"], artists.cells["title"]),
        "social": files.pick(
            files.unquoted("user_friends.dat", "\t"), "social", user_id="userID", friend_id="friendID"
        ),
    }
