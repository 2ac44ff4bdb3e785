"""A dataset as a folder of Parquet tables. docs/formats.md states the format."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from recsys_core.data.dataset import Dataset, Report, Subset, no_dislikes
from recsys_core.data.limits import check_numbers
from recsys_core.ingest.read.files import read_parquet
from recsys_core.store import migrate
from recsys_core.store.files import label, reading

FORMAT = 3
TABLES = ("users", "items", "events", "context", "social", "links")
DISLIKES = "dislikes.parquet"  # since format 2
FILES = ("dataset.json", *(f"{name}.parquet" for name in TABLES), DISLIKES)


def is_dataset(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES if name != DISLIKES)


def write_dataset(data: Dataset, folder: Path) -> None:
    folder.mkdir()
    tables = {
        "users": pd.concat([pd.DataFrame({"user_id": data.users}), data.people], axis=1),
        "items": data.items.rename_axis("item_id").reset_index(),
        "events": data.events.rename(columns={"subset": "part"}),
        "dislikes": data.dislikes.rename(columns={"subset": "part"}),
        "context": data.context,
        "social": pd.DataFrame(data.social, columns=["user", "friend"]),
        "links": pd.DataFrame(data.links, columns=["item", "neighbor"]),
    }
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")
    about = {"format": FORMAT, "name": data.name, "split": data.split, "report": asdict(data.report)}
    (folder / "dataset.json").write_text(json.dumps(about, indent=1), encoding="utf-8")


def read_dataset(folder: Path) -> Dataset:
    with reading(folder / "dataset.json") as path:
        about = migrate.dataset(migrate.read_json(path, FORMAT))
    with reading(folder):
        users, items, events, context, social, links = (read_table(folder / f"{name}.parquet") for name in TABLES)
        dislikes = read_table(folder / DISLIKES) if about["format"] > 1 else no_dislikes()
        events, dislikes = (table.rename(columns={"part": "subset"}) for table in (events, dislikes))
        data = Dataset(
            name=str(about["name"]),
            users=pd.Index(users["user_id"]),
            items=items.set_index("item_id"),
            events=events,
            context=context.reindex(events.index),  # a table with no columns forgets its length
            social=social[["user", "friend"]].to_numpy(dtype=np.int64),
            links=links[["item", "neighbor"]].to_numpy(dtype=np.int64),
            split=str(about["split"]),
            report=TypeAdapter(Report).validate_python(about["report"]),
            dislikes=dislikes,
            people=users.drop(columns="user_id") if len(users.columns) > 1 else None,
        )
        _check(data)
    return data


def _check(data: Dataset) -> None:
    for table in (data.events, data.dislikes):
        for column, count in (("user", data.n_users), ("item", data.n_items), ("subset", len(Subset))):
            check_numbers(np.asarray(table[column]), 0, count)
        if "timestamp" in table and (table["timestamp"].dtype.kind != "M" or table["timestamp"].hasnans):
            raise ValueError("a timestamp is missing, or is not a time")
        if "rating" in table and table["rating"].dtype.kind not in "fi":
            raise ValueError("a rating is not a number")
    check_numbers(data.social, 0, data.n_users)
    check_numbers(data.links, 0, data.n_items)
    if not (data.users.is_unique and data.items.index.is_unique):
        raise ValueError("an id stands twice")
    texts = [data.users, data.items.index, data.items["title"], data.items["text"]]
    texts += [] if data.people is None else [data.people["name"]]
    if not all(isinstance(column.dtype, pd.StringDtype) and not column.hasnans for column in texts):
        raise ValueError("an id, a name, a title or a text is missing, or is not text")
    weights = data.events.filter(["weight", "total"])
    if not ((weights > 0) & (weights < np.inf)).all(axis=None):
        raise ValueError("a weight is not a number above zero")


def read_table(path: Path) -> pd.DataFrame:
    with reading(path):
        return read_parquet(path, label(path)).to_pandas(ignore_metadata=True)
