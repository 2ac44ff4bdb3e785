"""HetRec 2011's Last.fm set."""

from dataclasses import replace

import pandas as pd

from recsys_core.ingest.known.published import Published, Tables
from recsys_core.ingest.parse.numbers import to_numbers

_DATE = ["year", "month", "day"]


def read(files: Published) -> Tables:
    """The events are taggings, because the listening counts have no dates."""
    raw = files.text("user_taggedartists.dat", "\t")
    ids = {"user_id": "userID", "item_id": "artistID"}
    taggings = files.pick(raw, "interactions", **ids, tag="tagID", **{part: part for part in _DATE}).cells
    uses = {"userID": "user_id", "artistID": "item_id", "tagID": "tags.tag"} | dict.fromkeys(_DATE, "timestamp")
    files.account(raw, "interactions", uses)
    vocabulary = files.text("tags.dat", "\t", encoding="latin-1")
    words = dict(files.pick(vocabulary, "tags", tag="tagID", word="tagValue").cells.to_numpy())
    files.account(vocabulary, "tags", dict.fromkeys(("tagID", "tagValue"), "tag"))

    times = pd.to_datetime(taggings[_DATE].apply(to_numbers, args=(False,)), errors="coerce")
    tags = taggings.assign(tag=taggings["tag"].map(words).fillna(""), timestamp=times.astype("str"))[times >= "2002"]
    first = tags.sort_values("timestamp", kind="stable").drop_duplicates(list(ids))
    files.left_out(raw.label, len(taggings) - len(tags), "dropped", "dated before Last.fm began, in 2002")
    files.left_out(raw.label, len(tags) - len(first), "merged", "in which a user tagged an artist again")
    artists = files.pick(files.text("artists.dat", "\t"), "items", item_id="id", title="name")
    return {
        "interactions": replace(raw, cells=first[[*ids, "timestamp"]]),
        "items": replace(artists, cells=artists.cells.assign(text=artists.cells["title"])),
        "tags": replace(raw, cells=tags[[*ids, "tag", "timestamp"]], warnings=()),
        "social": files.pick(files.text("user_friends.dat", "\t"), "social", user_id="userID", friend_id="friendID"),
    }
