"""RecBole's atomic files: text tables whose headers are name:type."""

from dataclasses import replace

import pandas as pd

from recsys_core.ingest.known.published import Published, Tables
from recsys_core.ingest.parse.lists import is_written_out, written_out
from recsys_core.ingest.read.tables import Table, column_names
from recsys_core.ingest.roles import ROLES, spelling

_FILES = {"interactions": "*.inter", "items": "*.item", "users": "*.user", "social": "*.net"}
_TEXTS = ROLES["items"]["text"].words


def read(files: Published) -> Tables:
    found = {name: paths for name, pattern in _FILES.items() if (paths := files.matching(pattern))}
    return {name: _untyped(files, files.parts(paths, name), name) for name, paths in found.items()}


def _untyped(files: Published, table: Table, into: str) -> Table:
    """A token_seq or a float_seq is a list with spaces between, unless it is prose."""
    names = dict(zip(table.headers, column_names([header.split(":")[0] for header in table.headers]), strict=True))
    columns, lists = {}, set()
    for header, name in names.items():
        cells, word = table.cells[header], spelling(header)
        if header.endswith("_seq") and word not in _TEXTS and not word.endswith(("title", "name")):
            cells = written_out(cells) if is_written_out(cells) else cells.str.replace(r",? +", "|", regex=True)
            lists.add(name)
        columns[name] = cells
    files.uses |= {file: use.renamed(names) for file, use in files.uses.items() if use.table == into}
    return replace(table, cells=pd.DataFrame(columns), lists=frozenset(lists))
