"""People's tags as the text of an item."""

from dataclasses import replace

import pandas as pd

from recsys_core.data.notes import Note, counted
from recsys_core.data.splits import TRAIN_SHARE
from recsys_core.ingest.read.tables import Table

_MOST_TAGS = 30


def with_tags(items: Table, tags: pd.DataFrame, times: pd.Series, lead: pd.Series) -> Table:
    """Give items a text: `lead`, then their commonest tags from the years that a temporal split trains on."""
    early = tags[tags["time"] < times.quantile(TRAIN_SHARE, interpolation="lower")]
    counts = early.groupby(["item_id", "tag"]).size().sort_values(ascending=False, kind="stable")
    kept = counts.groupby("item_id").head(_MOST_TAGS)
    common = kept.reset_index().groupby("item_id")["tag"].agg(", ".join)
    text = (lead + ", " + items.cells["item_id"].map(common.to_dict()).astype("str").fillna("")).str.strip(", ")
    note = Note(
        f"Item text holds up to {_MOST_TAGS} tags, given during the first {TRAIN_SHARE:.0%} of events, which leaves "
        f"out {counted(len(tags) - kept.sum(), 'tagging')}. "
        "Under a split other than temporal, some of the rest come from held-out events."
    )
    return replace(items, cells=items.cells.assign(text=text), warnings=(*items.warnings, note))
