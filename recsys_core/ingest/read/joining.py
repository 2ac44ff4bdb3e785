"""One table from several files: parts, such as monthly exports or train.csv and test.csv, and orders with lines."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data import limits
from recsys_core.data.notes import Note, listed, quoted, tallied
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.read.delimited import USER_THEN_ITEMS
from recsys_core.ingest.read.files import Sheet, glance, read_sheet
from recsys_core.ingest.read.tables import Table, natural_key
from recsys_core.ingest.roles import ROLES, SUBSET_WORDS, known_headers, spelling

_WORDS = {**SUBSET_WORDS, "base": 0}  # MovieLens 100K's word for train
_ORDER = ROLES["interactions"]["order_id"]
_KEY_ENDING = "(.id|no|nr|num|number|nummer|key|ref|code|cd|号)$"


def subset_named(sheet: Sheet) -> int | None:
    """The subset that a name such as shop.train.csv stands for. The last such word counts."""
    words = _words_in(sheet.path.name if sheet.alone else sheet.title)
    return next((_WORDS[word] for word in reversed(words) if word in _WORDS), None)


def family(sheet: Sheet) -> list[str]:
    """A name less whatever tells one part from another."""
    return [word for word in _words_in(sheet.label) if word not in _WORDS]


def read_parts(sheets: Sequence[Sheet], name: str, options: DataOptions) -> Table:
    subsets = {sheet: subset_named(sheet) or 0 if name == "interactions" else 0 for sheet in sheets}
    sheets = sorted(sheets, key=lambda sheet: (subsets[sheet], natural_key(sheet.label)))
    parts: list[Table] = []
    for sheet in sheets:
        header = options.header_of(*sheet.names, name)
        encoding = options.encoding_of(*sheet.names, name)
        follows_lists = parts and tuple(parts[0].headers) == USER_THEN_ITEMS
        if follows_lists and not any(map(known_headers, glance(sheet, encoding))):
            header = list(USER_THEN_ITEMS)  # a test file of lists can be too regular to be known for one
        parts.append(read_sheet(sheet, header, encoding))
        limits.ROWS.check(sum(len(part.cells) for part in parts), sheet.label)
    return parts[0] if len(parts) == 1 else _joined(parts, [subsets[sheet] for sheet in sheets])


def _words_in(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _spelt_like(part: Table, first: Table) -> Table:
    """Parts may spell a header differently."""
    spare = {spelling(header): header for header in first.headers if header not in part.headers}
    return part.renamed({one: spare.pop(spelling(one), one) for one in part.headers if one not in first.headers})


def _joined(parts: list[Table], subsets: list[int]) -> Table:
    parts = [_spelt_like(part, parts[0]) for part in parts]
    labels = [part.label for part in parts]
    cells = pd.concat([part.cells for part in parts], ignore_index=True)
    files = np.repeat(np.arange(len(parts)), [len(part.cells) for part in parts])
    cause = f"Read {listed(labels, 12)} as one table, in that order."
    if any(subsets) and not all(subsets) and "split" not in map(spelling, cells):
        cells["split"] = pd.array(["train", "valid", "test"], dtype="str").take(np.array(subsets)[files])
        cause += " Their names give the split."
    origins = {
        "file": pd.Categorical.from_codes(files, pd.Index(labels)),
        "row": np.concatenate([part.cells.index for part in parts]),
    }
    return replace(
        parts[0],
        label=listed(labels, 2),
        cells=cells.fillna(""),
        files=tuple(file for part in parts for file in part.files),
        warnings=(Note(cause), *(note for part in parts for note in part.warnings)),
        origins=pd.DataFrame(origins),
    )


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


def join_orders(lines: Table, orders: Table, options: DataOptions) -> Table:
    """The lines with their orders' columns, in the order of the orders."""
    ours, theirs = ({spelling(header): header for header in table.headers} for table in (lines, orders))
    shared = [(word, word) for word in ours.keys() & theirs.keys()]
    key = order_key(ours.keys(), theirs.keys(), options, "orders invoices") or (shared[0] if len(shared) == 1 else None)
    if key is None:
        cause = f"Heed cannot tell which column joins {lines.label} to {orders.label}."
        raise HeedError(cause, "Give the order's id one header in both, and name it with {column:order_id=HEADER}.")
    our_key, their_key = ours[key[0]], theirs[key[1]]
    wanted = lines.cells[our_key]
    numbered = orders.cells[orders.cells[their_key] != ""]
    ids = numbered[their_key]
    if not ids.is_unique:
        raise orders.fault(ids[ids.duplicated()], "is an order that is listed earlier.", "Give each order one row.")
    places = pd.Index(ids).get_indexer(wanted)
    if (places < 0).all():
        cause = f"No {quoted(our_key)} of {lines.label}, such as {quoted(wanted.iloc[0])}, is in {orders.label}."
        raise HeedError(cause, "Write the ids the same way in both.", lines.label)
    notes = [Note(f"Joined {lines.label} to {orders.label} on {quoted(our_key)}.")]
    idle = len(orders.cells) - len(np.unique(places[places >= 0]))
    notes += tallied(idle, "dropped", "row", "of orders with no lines.", orders.label)
    lines = lines.without(pd.Series(places < 0, wanted.index), f"an order that is not in {orders.label}", notes)
    places = places[places >= 0]

    names = {header: f"{header} of the order" if word in ours else header for word, header in theirs.items()}
    added = numbered.drop(columns=their_key).rename(columns=names).iloc[places].set_axis(lines.cells.index)
    table = lines.renumbered(lines.cells.join(added).iloc[np.argsort(places, kind="stable")])
    files = (replace(file, table="orders") for file in orders.with_uses(names | {their_key: our_key}).files)
    return replace(table, files=(*lines.files, *files), warnings=(*lines.warnings, *orders.warnings, *notes))
