"""RecBole's atomic files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from recsys_core.data.known.pieces import Tables, matching, one
from recsys_core.data.parse.roles import ROLES, spelling
from recsys_core.data.read.delimited import read_unquoted
from recsys_core.data.read.tables import Table, from_frame


def read(files: list[Path]) -> Tables:
    subsets = {subset: matching(files, f"*.{subset}.inter") for subset in ("train", "valid", "test")}
    if subsets["train"] and subsets["test"]:
        pieces = {subset: _atomic(one(found, "*")) for subset, found in subsets.items() if found}
        cells = pd.concat(piece.cells.assign(split=subset) for subset, piece in pieces.items())
        tables = {"interactions": from_frame(cells, " + ".join(piece.label for piece in pieces.values()))}
    else:
        tables = {"interactions": _atomic(one(files, "*.inter"))}
    sides = {"items": "*.item", "social": "*.net"}
    return tables | {name: _atomic(one(files, mark)) for name, mark in sides.items() if matching(files, mark)}


def _atomic(path: Path) -> Table:
    """Headers are name:type. A token_seq is a list with spaces between, unless it is prose."""
    table = read_unquoted(path, "\t")
    prose = {word for role in ROLES["items"].values() for word in role.spellings | role.vague}
    columns = {}
    for header, cells in table.cells.items():
        is_list = header.endswith(":token_seq") and spelling(header) not in prose
        columns[header.split(":")[0]] = cells.str.replace(r",? +", "|", regex=True) if is_list else cells
    return replace(table, cells=pd.DataFrame(columns))
