"""What the readers of several publishers share."""

from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from recsys_core.data.read.tables import Table
from recsys_core.data.splits import TRAIN_SHARE
from recsys_core.errors import HeedError

Tables = dict[str, Table]

RATINGS = ("user_id", "item_id", "rating", "timestamp")
_MOST_TAGS = 30


def matching(files: list[Path], pattern: str) -> list[Path]:
    return [path for path in files if fnmatch(path.name.lower().removesuffix(".gz"), pattern)]


def one(files: list[Path], pattern: str) -> Path:
    matches = matching(files, pattern)
    if len(matches) != 1:
        found = ", ".join(path.name for path in matches) or "none"
        raise HeedError(f"This format needs one file like {pattern}, but has {found}. Give one set a folder.")
    return matches[0]


def pick(table: Table, **headers: str) -> Table:
    """Some of a table's columns, under Heed's names."""
    if missing := [header for header in headers.values() if header not in table.headers]:
        raise HeedError(f"{table.label} has no column {missing[0]!r}. Use the file as it was published.")
    return replace(table, cells=table.cells[list(headers.values())].set_axis(list(headers), axis=1))


def with_tags(items: Table, tags: pd.DataFrame, times: pd.Series, lead: pd.Series) -> Table:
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
