"""Build the benchmarks' MovieLens and Last.fm tables from the public downloads: `python -m benchmarks.splits OUT`.

OUT can then be `HEED_REAL_DATA`. Each download is fetched, unless it is already unpacked as OUT/raw/ml-latest-small
or OUT/raw/hetrec2011-lastfm-2k.
MovieLens's plots are TMDB's and not in the download, so its text here is each film's title, genres and tags.
"""

import argparse
import csv
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.real import PUBLISHED
from recsys_core import HeedError, load_data
from recsys_core.ingest.importing import download
from recsys_core.ingest.read.archives import unpack
from recsys_core.ingest.sources import read_source
from recsys_core.store.files import atomically, refuse_existing

Tables = dict[str, pd.DataFrame]
_PAIR = ["user_id", "item_id"]
_FEWEST = 5  # events of a user or an item, and users of a tag
_VALID_FROM, _TEST_FROM = "2010-08-01", "2010-12-01"


def movielens(raw: Path) -> Tables:
    ratings = pd.read_csv(raw / "ratings.csv").rename(columns={"userId": "user_id", "movieId": "item_id"})
    events = _core(_oldest_first(ratings))
    later = events.groupby("user_id").cumcount(ascending=False)
    films = pd.read_csv(raw / "movies.csv").rename(columns={"movieId": "item_id"})
    published = read_source(raw).tables
    texts = published["items"].cells["text"].to_numpy()
    return {
        "interactions": events.assign(split=np.select([later == 0, later == 1], ["test", "valid"], "train")),
        "items": films.assign(text=texts)[films["item_id"].isin(events["item_id"])],
        "tags": published["tags"].cells,
    }


def lastfm(raw: Path) -> Tables:
    """An event is a user's first tagging of an artist."""

    def read(name: str, encoding: str = "utf-8") -> pd.DataFrame:
        table = pd.read_csv(raw / name, sep="\t", quoting=csv.QUOTE_NONE, encoding=encoding, keep_default_na=False)
        return table.rename(columns={"userID": "user_id", "artistID": "item_id", "friendID": "friend_id"})

    taggings, titles = read("user_taggedartists.dat"), read("artists.dat").set_index("id")["name"]
    taggings = taggings[(taggings["year"] >= 2002) & taggings["item_id"].isin(titles.index)]  # Last.fm began in 2002
    taggings = taggings.assign(timestamp=pd.to_datetime(taggings[["year", "month", "day"]]))
    events = _core(_oldest_first(taggings).drop_duplicates(_PAIR))[[*_PAIR, "timestamp"]]
    times = events["timestamp"]

    early = taggings[taggings["timestamp"] < _VALID_FROM].merge(read("tags.dat", "latin-1"))
    common = early[early.groupby("tagValue")["user_id"].transform("nunique") >= _FEWEST]
    counts = common.groupby(["item_id", "tagValue"]).size().sort_values(ascending=False, kind="stable")
    ids = pd.Index(np.unique(events["item_id"]), name="item_id")
    tags = counts.reset_index().groupby("item_id")["tagValue"].agg(list).reindex(ids)
    items = {"title": titles.reindex(ids), "text": tags.str.join(", "), "top_tags": tags.str[:5].str.join("|")}
    friends = read("user_friends.dat")
    return {
        "interactions": events.assign(
            split=np.select([times >= _TEST_FROM, times >= _VALID_FROM], ["test", "valid"], "train")
        ),
        "items": pd.DataFrame(items).reset_index(),
        "social": friends[friends.isin(set(events["user_id"])).all(axis=1)],
    }


def _oldest_first(events: pd.DataFrame) -> pd.DataFrame:
    """The files are sorted by id. Events with one time are shuffled, so that no model can learn that order."""
    return events.sample(frac=1, random_state=0).sort_values("timestamp", kind="stable")


def _core(events: pd.DataFrame) -> pd.DataFrame:
    while True:
        kept = np.minimum(*(events.groupby(column)[column].transform("size") for column in _PAIR)) >= _FEWEST
        if kept.all():
            return events
        events = events[kept]


# How each is made, what its download is called, and the fingerprint of the split that the manual's figures are from.
SPLITS = {
    "movielens": (movielens, "movielens-small", "1984ca9a43e406d0"),
    "lastfm": (lastfm, "lastfm", "aa4c9f77b156251e"),
}


def build(name: str, out: Path) -> bool:
    """Returns whether the split is the manual's. A publisher may replace a file."""
    (make, offered, fingerprint), raw = SPLITS[name], out / "raw" / PUBLISHED[name]
    refuse_existing(out / name)
    if not raw.is_dir():
        with tempfile.TemporaryDirectory() as scratch, atomically(raw) as draft:
            shutil.copytree(unpack(download(offered, Path(scratch)), Path(scratch, "unpacked")), draft)
    with atomically(out / name) as draft:
        draft.mkdir()
        for table, rows in make(raw).items():
            rows.to_csv(draft / f"{table}.csv", index=False)
    return load_data(out / name).fingerprint == fingerprint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    try:
        for name in SPLITS:
            print(f"{out / name}: {'the' if build(name, out) else 'NOT the'} split of the manual's figures.")
    except HeedError as error:
        sys.exit(error.cause)


if __name__ == "__main__":
    main()
