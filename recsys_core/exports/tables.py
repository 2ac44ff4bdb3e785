"""A dataset as plain tables with their split, for training elsewhere."""

from pathlib import Path

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.ingest.read.delimited import as_csv
from recsys_core.store.files import atomically, refuse_existing


def write_tables(data: Dataset, folder: Path) -> list[str]:
    """`load_data` reads the folder back as the same data. Returns the files' names."""
    refuse_existing(folder)
    users, items = data.users.to_numpy(), data.items.index.to_numpy()
    people = data.people if data.people is None else data.people.set_axis(data.users).rename_axis("user_id")
    interactions = _with_ids(data, data.events)
    tables = {
        "interactions": interactions.join(data.context.drop(columns=list(interactions), errors="ignore")),
        "items": data.items.rename_axis("item_id").reset_index(),
        "social": pd.DataFrame(users[data.social], columns=["user_id", "friend_id"]),
        "item_links": pd.DataFrame(items[data.links], columns=["item_id", "neighbor_id"]),
        "users": pd.DataFrame() if people is None else people.reset_index(),
        "dislikes": _with_ids(data, data.dislikes),
    }
    files = {f"{name}.csv": table for name, table in tables.items() if len(table)}
    with atomically(folder.resolve()) as draft:
        draft.mkdir()
        for name, table in files.items():
            (draft / name).write_bytes(as_csv(table).encode())
    return list(files)


def _with_ids(data: Dataset, events: pd.DataFrame) -> pd.DataFrame:
    ids = pd.DataFrame({"user_id": data.users[events["user"]], "item_id": data.items.index[events["item"]]})
    subsets = np.array([subset.name.lower() for subset in Subset])[events["subset"]]
    return ids.join(events.filter(["timestamp", "rating", "weight"]).dropna(axis=1, how="all")).assign(split=subsets)
