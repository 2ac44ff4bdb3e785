"""Rows of a user and an item that are no events, such as another system's lists, read as events are."""

from collections.abc import Mapping
from dataclasses import dataclass

from recsys_core.data.notes import Note
from recsys_core.data.options import DEFAULTS, DataOptions
from recsys_core.ingest.parse.columns import id_columns
from recsys_core.ingest.parse.lists import unroll
from recsys_core.ingest.parse.row_filters import keep_rows
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.sources import Inputs, read_whole


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table  # with every column as text, and a row for each member of a list, in order
    user: str  # the header of the users' ids
    item: str | None  # and of the items', unless no single column holds them, as in a sheet with a column a place
    unrolled: bool  # whether the items stood in lists
    notes: list[Note]


def read_rows(source: Inputs, options: DataOptions = DEFAULTS, like: Mapping[str, str] | None = None) -> Rows:
    """Read a file, a DataFrame, or a folder, zip or list of parts, as one table.

    Of `options.columns`, this takes `user_id`, `item_id` and `item_list`, and leaves other roles to the caller. `like`
    gives the headers that those roles had in the events, which then count as spellings of them.
    """
    table = read_whole(source, options)
    notes = list(table.warnings)
    roles = id_columns(table, options.columns, like or {})
    if len(roles) > 1:
        table = unroll(table, roles, notes)
    table = keep_rows(table, options.keep, options.day_first, notes)
    return Rows(table, roles["user_id"], roles.get("item_id") or roles.get("item_list"), "item_list" in roles, notes)
