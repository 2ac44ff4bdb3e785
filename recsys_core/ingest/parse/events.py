"""The table of interactions as typed events."""

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, Refusal, quoted
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header
from recsys_core.ingest.parse.numbers import doubtful_points, is_blank, strict_numbers, typed
from recsys_core.ingest.parse.sides import places_in
from recsys_core.ingest.parse.times import to_times
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES, SUBSET_WORDS, spelling


def item_header(roles: dict[str, str]) -> str:
    """Once lists are unrolled, their column holds single items."""
    return roles.get("item_id") or roles["item_list"]


def usable_rows(table: Table, roles: dict[str, str], notes: list[Note]) -> Table:
    """Those with a user, an item and, if others have one, a time. An empty column loses its role."""
    for role in ("timestamp", "rating", "split", "weight"):
        if role in roles and is_blank(table.sample[roles[role]]).all() and is_blank(table.cells[roles[role]]).all():
            notes.append(Note(f"the column {quoted(roles.pop(role))} is empty, and is not used.", file=table.label))
    absent = {"user_id": table.cells[roles["user_id"]] == "", "item_id": table.cells[item_header(roles)] == ""}
    for role, empty in absent.items():
        if empty.all():
            cause = f"the column {quoted(str(empty.name))} is empty, so it cannot be the {role}."
            raise Refusal(cause, f"Choose another with {{column:{role}=HEADER}}.", table.label)
    table = table.without(absent["user_id"] | absent["item_id"], "no user or no item", notes)
    if time := roles.get("timestamp"):
        table = table.without(is_blank(table.cells[time]), "no time", notes)
    return table


def typed_events(table: Table, roles: dict[str, str], day_first: bool | None, notes: list[Note]) -> pd.DataFrame:
    """Indexed by row, with every role but the ids."""
    events = pd.DataFrame(index=table.cells.index)
    if "split" in roles:
        events["subset"] = _subsets(table, table.cells[roles["split"]])
    if "timestamp" in roles:
        events["timestamp"] = to_times(table, table.cells[roles["timestamp"]], day_first, notes)
    for role in ("rating", "weight"):
        if role in roles:
            way_out = f"Correct it, or leave the column out with {{column:{role}=}}"
            events[role] = strict_numbers(table, table.cells[roles[role]], way_out)
            notes += doubtful_points(table, table.cells[roles[role]])
    return events


def found_time(table: Table, roles: dict[str, str]) -> list[Note]:
    """Say so where the cells, and not the header, showed which column is the time."""
    if "timestamp" not in roles or spelling(roles["timestamp"]) in ROLES["interactions"]["timestamp"].words:
        return []
    cause = f"{quoted(roles['timestamp'])} is the only column of dates, so it is taken as the time."
    return [Note(cause, "If it is not, leave it out with {column:timestamp=}", table.label)]


def oldest_first(events: pd.DataFrame, files: int, notes: list[Note]) -> pd.DataFrame:
    """Row order settles events with one time, so files that run newest first are read from the bottom up."""
    steps = np.diff(events["timestamp"].to_numpy().view(np.int64))
    own = steps[np.diff(events["user"].to_numpy()) == 0]  # an export may go user by user
    if (steps == 0).any() and any((some < 0).sum() > files > (some > 0).sum() for some in (steps, own)):
        notes.append(Note("The rows run newest first, so those that share a time are read from the bottom up."))
        events = events.iloc[::-1]
    return events.sort_values("timestamp", kind="stable")


def context_of(table: Table, roles: dict[str, str], wanted: list[str], notes: list[Note]) -> pd.DataFrame:
    headers = [find_header(table, name, "context") for name in wanted]
    for role in ("user_id", "item_id", "item_list", "split"):
        if roles.get(role) in headers:
            raise HeedError(f"{quoted(roles[role])} is already the {role} column.", "Give {context} another.")
    columns = {header: typed(table, table.cells[header], notes) for header in headers}
    return pd.DataFrame(columns, index=table.cells.index)


def _subsets(table: Table, cells: pd.Series) -> np.ndarray:
    codes = places_in(pd.Index(list(SUBSET_WORDS)), cells.str.lower())
    if (codes < 0).any():
        way_out = "Correct it, or leave the column out with {column:split=}"
        raise table.fault(cells[codes < 0], "is not train, valid or test.", way_out)
    return np.array(list(SUBSET_WORDS.values()), dtype=np.int8)[codes]
