"""A table of new or changed items, read as a dataset's own was, and merged into it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import Note, listed, quoted
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse import sides
from recsys_core.ingest.parse.columns import resolve_columns
from recsys_core.ingest.parse.numbers import strict_numbers
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import spelling
from recsys_core.ingest.sources import Input, read_source


def with_items(data: Dataset, source: Input, options: DataOptions) -> tuple[Dataset, np.ndarray, list[Note]]:
    """The data with these items, and the numbers of those that are new or changed.

    New items go last, so that the others keep their numbers. A known item keeps the columns that the table lacks.
    """
    table, roles = _read(data, source, options)
    notes = list(table.warnings)
    given = _described(data, table, roles, notes)
    ids = data.items.index.append(given.index.difference(data.items.index, sort=False))
    items = sides.in_order(data.items, "item", ids)
    items.loc[given.index, given.columns] = given
    before = data.items
    after = items.iloc[: data.n_items]
    same = ((before == after) | (before.isna() & after.isna())).all(axis=1)
    numbers = np.append(np.flatnonzero(~same), np.arange(data.n_items, len(ids)))
    if not len(numbers):
        raise HeedError(f"{table.label} has no new item, and changes none.")
    return replace(data, items=items), numbers, notes


def _read(data: Dataset, source: Input, options: DataOptions) -> tuple[Table, dict[str, str]]:
    """It is read beside one stand-in event, so that its ids may go by the header that they had in the events."""
    headers = data.report.columns.get("interactions", {})
    event = {role: headers.get(role, role) for role in ("user_id", "item_id")}
    options = replace(options, header={"items": next(iter(options.header.values()), [])})
    tables = read_source(pd.DataFrame(dict.fromkeys(event.values(), ("1",))), options, {"items": source}).tables
    spelt = {spelling(header) for header in tables["items"].headers}
    as_before = {role: one for role, one in data.report.columns.get("items", {}).items() if spelling(one) in spelt}
    chosen = as_before | {role.removeprefix("items."): header for role, header in options.columns.items()}
    columns = event | {f"items.{role}": header for role, header in chosen.items()}
    return tables["items"], resolve_columns(tables, columns)["items"]


def _described(data: Dataset, table: Table, roles: dict[str, str], notes: list[Note]) -> pd.DataFrame:
    """Each attribute gets the name and the type that it has in the data, whatever these few rows look like."""
    known = {spelling(name): name for name in data.attributes}
    others = [header for header in table.headers if header not in roles.values()]
    names = {header: known[spelling(header)] for header in others if spelling(header) in known}
    if unknown := [header for header in others if header not in names]:
        notes.append(Note(f"Not used, as the run has no such column: {listed(map(quoted, unknown), 5)}."))
    if len(roles) == 1 and not names:
        raise HeedError(
            f"{table.label} has no title, text or attribute to go by.", "Name one with {column:text=HEADER}."
        )
    ids = table.cells[roles["item_id"]]
    if not (ids != "").any():
        raise HeedError(f"{table.label} lists no items.")
    numeric = [header for header, name in names.items() if pd.api.types.is_numeric_dtype(data.attributes[name])]
    for header in numeric:
        strict_numbers(table, table.cells[header], "The run reads this column as numbers. Correct it, or empty it.")
    table = replace(table, cells=table.cells.drop(columns=unknown), texts=frozenset(names) - frozenset(numeric))
    described = sides.described(table, roles, "item", pd.Index(ids[ids != ""]), notes)
    blank = [header for header in numeric if described[header].dtype.kind != "f"]
    return described.assign(**dict.fromkeys(blank, np.nan)).rename(columns=names)
