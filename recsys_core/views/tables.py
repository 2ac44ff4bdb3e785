"""Results as JSON, tables as CSV, Markdown or LaTeX, and a dataset as a folder of tables."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.ingest.read.delimited import as_csv as as_csv
from recsys_core.store.files import atomically, refuse_existing

_NOT_IN_LATEX_FONTS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})


def plain(value: Any) -> Any:
    """The value in JSON's types. What is missing becomes null, and a table a list of rows."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value


def as_json(value: Any) -> str:
    return json.dumps(plain(value), indent=1, ensure_ascii=False, allow_nan=False, default=str)


def as_markdown(table: pd.DataFrame) -> str:
    cells = [map(_shown, row) for row in (table.columns, *table.itertuples(index=False))]
    head, *rows = ([re.sub(r"[\\`*_\[\]<>|$~&#!:]", r"\\\g<0>", cell) for cell in row] for row in cells)
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def as_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the booktabs package."""

    def cell(escaped: Any) -> str:
        # The braces keep a leading [ or * from being read as part of the line break before it.
        return f"{{{_shown(escaped).translate(_NOT_IN_LATEX_FONTS)}}}" if isinstance(escaped, str) else _shown(escaped)

    style = table.style.hide().format(cell, escape="latex").format_index(cell, axis=1, escape="latex")
    return str(style.to_latex(hrules=True))


def _shown(cell: Any) -> str:
    return f"{cell:.4f}" if isinstance(cell, float) else " ".join(str(cell).split())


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
