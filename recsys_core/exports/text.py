"""Results as JSON, and tables as CSV, Markdown or LaTeX."""

import csv
import json
import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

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


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, and stays text."""

    def defused(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    text = {name: column.map(defused) for name, column in table.items() if not pd.api.types.is_numeric_dtype(column)}
    safe = table.copy()
    for name, column in text.items():
        safe[name] = column
    write = partial(safe.rename(columns=defused).to_csv, index=False, lineterminator="\n")
    written = write()
    # Python may leave a carriage return unquoted, and what follows it would start a row.
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in written else written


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
