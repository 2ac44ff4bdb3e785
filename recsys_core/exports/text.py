"""Results as JSON, and tables as CSV, Markdown or LaTeX."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys_core.ingest.read.delimited import as_csv as as_csv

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
