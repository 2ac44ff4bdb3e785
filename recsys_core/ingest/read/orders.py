"""A shop's orders, which say who and when, joined to their lines, which say what."""

import re
from collections.abc import Set
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data.notes import FileUse, Note, Refusal, counted, quoted
from recsys_core.data.options import DataOptions
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, spelling

_ORDER = ROLES["interactions"]["order_id"]
_KEY_ENDING = "(.id|no|nr|num|number|nummer|key|ref|code|cd|号)$"


def order_key(lines: Set[str], orders: Set[str], options: DataOptions, label: str) -> tuple[str, str] | None:
    """The spellings of the order's id in each table. A table that is named for it may call it plain `id`."""
    chosen = options.columns.get("order_id")
    keys = [spelling(chosen)] if chosen else [*sorted(_ORDER.spellings), *sorted(_ORDER.vague)]
    for key in (key for key in keys if key in lines):
        if key in orders:
            return key, key
        if "id" in orders and (chosen or key.removesuffix("id") in spelling(label)):
            return key, "id"
    shared = [word for word in lines & orders if re.search(_KEY_ENDING, word)]
    return (shared[0], shared[0]) if len(shared) == 1 else None


def join_orders(lines: Table, orders: Table, uses: list[FileUse], options: DataOptions) -> tuple[Table, list[FileUse]]:
    """The lines with their orders' columns, in the order of the orders."""
    ours, theirs = ({spelling(header): header for header in table.headers} for table in (lines, orders))
    shared = [(word, word) for word in ours.keys() & theirs.keys()]
    key = order_key(ours.keys(), theirs.keys(), options, "orders invoices") or (shared[0] if len(shared) == 1 else None)
    if key is None:
        cause = f"Heed cannot tell which column joins {lines.label} to {orders.label}."
        raise Refusal(cause, "Give the order's id one header in both, and name it with {column:order_id=HEADER}.")
    wanted, ids = lines.cells[ours[key[0]]], orders.cells[theirs[key[1]]]
    if (again := ids.duplicated() & (ids != "")).any():
        raise orders.fault(ids[again], "is an order that is listed earlier.", "Give each order one row.")
    listed = orders.cells[ids != ""]
    places = pd.Index(listed[ids.name]).get_indexer(wanted)
    if (places < 0).all():
        cause = (
            f"No {quoted(str(wanted.name))} of {lines.label}, such as {quoted(wanted.iloc[0])}, is in {orders.label}."
        )
        raise Refusal(cause, "Write the ids the same way in both.", lines.label)
    notes = [Note(f"Joined {lines.label} to {orders.label} on {quoted(str(wanted.name))}.")]
    if idle := len(ids) - len(np.unique(places[places >= 0])):
        notes.append(Note(f"dropped {counted(idle, 'row')} of orders with no lines.", file=orders.label, rows=idle))
    lines = lines.without(pd.Series(places < 0, wanted.index), f"an order that is not in {orders.label}", notes)
    places = places[places >= 0]

    names = {header: f"{header} of the order" if word in ours else header for word, header in theirs.items()}
    added = listed.drop(columns=ids.name).rename(columns=names).iloc[places].set_axis(lines.cells.index)
    cells = lines.cells.join(added).iloc[np.argsort(places, kind="stable")]
    names[ids.name] = wanted.name
    table = replace(
        lines,
        cells=cells.reset_index(drop=True),
        origins=lines.places(cells.index).reset_index(drop=True),
        warnings=(*lines.warnings, *orders.warnings, *notes),
    )
    return table, [use.renamed(names) if use.table == "orders" else use for use in uses]
