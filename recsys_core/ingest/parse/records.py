"""The second step of loading: give the columns their roles, type the cells and number the ids."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Report
from recsys_core.data.notes import NOT_USED, FileUse, Note, counted, quoted
from recsys_core.data.options import DEFAULTS, DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse import joined, sides, suspicions
from recsys_core.ingest.parse.columns import resolve_columns
from recsys_core.ingest.parse.events import context_of, found_time, item_header, oldest_first, typed_events, usable_rows
from recsys_core.ingest.parse.lists import unroll
from recsys_core.ingest.parse.row_filters import keep_rows
from recsys_core.ingest.read.tables import Table, natural_key
from recsys_core.ingest.roles import ROLES
from recsys_core.ingest.sources import Source

Columns = dict[str, dict[str, str]]  # table -> role -> header
_SIDE_ROLES = {f"{name}.{role}" for name, roles in ROLES.items() for role in roles}


@dataclass(frozen=True, eq=False)
class Records:
    """The fields of a `Dataset` before filters and split. Events still repeat, and have a `subset` if given."""

    name: str
    users: pd.Index
    items: pd.DataFrame
    listed: np.ndarray  # whether each item is in the items table
    people: pd.DataFrame | None
    listed_users: np.ndarray
    events: pd.DataFrame
    context: pd.DataFrame
    social: np.ndarray
    links: np.ndarray
    report: Report


def interpret(source: Source, options: DataOptions = DEFAULTS) -> Records:
    while True:
        try:
            return _interpret(source, options.columns, options.context, options.keep, options.day_first)
        except HeedError as error:
            name = next((name for name in source.guessed if source.tables[name].label == error.file), None)
            if name is None or any(str(key).startswith(f"{name}.") for key in options.columns):
                raise
            rows = len(source.tables[name].cells)
            source = source.without(
                name, Note.of(error, f"So it is not read as {name} ({counted(rows, 'row')}).", rows)
            )


def pair_keys(events: pd.DataFrame) -> pd.Series:
    """One number for each user and item, which is quicker to compare than two."""
    return events["user"] * (events["item"].max() + 1) + events["item"]


def _interpret(
    source: Source, chosen: dict[str, str], context: list[str], keep: list[str], day_first: bool | None
) -> Records:
    tables, mapping = source.tables, resolve_columns(source.tables, chosen)
    notes = [*source.notes, *(note for table in tables.values() for note in table.warnings)]
    for name in source.guessed & {"items", "users"}:
        sides.check_one_row_each(tables[name], mapping[name], name)
    roles = mapping["interactions"]
    if "timestamp" not in chosen:
        notes += found_time(tables["interactions"], roles)
    table, uses = unroll(tables["interactions"], roles, notes), {}
    for rule in keep:
        table, tested = keep_rows(table, rule, day_first, notes)
        uses[tested] = "filter"
    table = usable_rows(table, roles, notes)
    events, surroundings = typed_events(table, roles, day_first, notes), context_of(table, roles, context, notes)
    uses |= dict.fromkeys(surroundings, "context") | {header: role for role, header in roles.items()}

    user_codes, active = _coded(table, roles["user_id"], "user", notes)
    item_codes, touched = _coded(table, item_header(roles), "item", notes)
    catalogue, listed_items = _catalogue(tables.get("items"), table, mapping, uses, touched, notes)
    users, items = _natural_order(active, "user_id"), _natural_order(touched.union(listed_items, sort=False), "item_id")
    events = events.assign(user=users.get_indexer(active)[user_codes], item=items.get_indexer(touched)[item_codes])
    people = _people(tables["users"], mapping["users"], users, notes) if "users" in tables else None
    social, links = (
        sides.pairs(tables[name], mapping[name], ids, noun, notes) if name in tables else np.empty((0, 2), np.int64)
        for name, ids, noun in (("social", users, "user"), ("item_links", items, "item"))
    )

    if "timestamp" in events:
        # A list is in order, whichever way its file runs.
        files = 0 if "item_list" in roles else sum(use.table == "interactions" for use in source.files)
        events = oldest_first(events, files, notes)
    times = events.get("timestamp")
    report = Report(
        users=len(users),
        items=len(items),
        interactions=1 + int(np.count_nonzero(np.diff(np.sort(pair_keys(events))))),
        friendships=len(social),
        item_links=len(links),
        start=None if times is None else times.iloc[0].tz_localize("UTC").isoformat(),
        end=None if times is None else times.iloc[-1].tz_localize("UTC").isoformat(),
        columns={name: roles for name, roles in mapping.items() if roles},
        files=[_accounted(use, mapping, uses) for use in source.files],
        notes=notes,
    )
    return Records(
        name=source.name,
        users=users,
        items=sides.in_order(catalogue, "item", items),
        listed=items.isin(listed_items),
        people=None if people is None else sides.in_order(people, "user", users),
        listed_users=users.isin([] if people is None else people.index),
        events=events.reset_index(drop=True),
        context=surroundings.loc[events.index].reset_index(drop=True),
        social=social,
        links=links,
        report=report,
    )


def _coded(table: Table, header: str, noun: str, notes: list[Note]) -> tuple[np.ndarray, pd.Index]:
    codes, ids = pd.factorize(table.cells[header])
    notes += suspicions.doubtful_ids(table, header, noun, ids, codes)
    return codes, ids


def _catalogue(
    own: Table | None, events: Table, mapping: Columns, uses: dict[str, str], touched: pd.Index, notes: list[Note]
) -> tuple[pd.DataFrame, pd.Index]:
    """What is known of the items, from their own table and from the events' rows, and the ids in the former.

    This has the last claim on the events' columns, so it adds to `uses`, and speaks of those that are left.
    """
    roles, item = mapping["items"], item_header(mapping["interactions"])
    words = {role: header for role, header in roles.items() if own is None or header not in own.headers}
    uses |= {header: f"items.{role}" for role, header in words.items() if header not in uses}
    spare = [header for header in events.headers if header not in uses]
    attributes = []
    for header in spare:
        of_item = joined.describes_item(events, item, header)
        if note := suspicions.unused_column(events, header, mapping["interactions"], of_item):
            notes.append(note)
        elif of_item and own is None:
            attributes.append(header)
    uses |= dict.fromkeys(attributes, "items.attribute")

    pieces = [] if own is None else [sides.described(own, roles, "item", touched, notes)]
    listed_items = pieces[0].index if pieces else touched[:0]
    if words or attributes:
        repeated = joined.by_item(events, item, [*words.values(), *attributes], notes)
        pieces.append(sides.described(repeated, words | {"item_id": item}, "item", touched, notes))
    if "title" not in roles:
        places = [(events, item, header) for header in spare]
        places += [(own, roles["item_id"], one) for one in own.headers if one not in roles.values()] if own else []
        notes += [
            suspicions.unused_title(table, one) for table, key, one in places if joined.could_be_title(table, key, one)
        ][:2]
    return pd.concat(pieces, axis=1) if pieces else pd.DataFrame(index=listed_items), listed_items


def _people(table: Table, roles: dict[str, str], users: pd.Index, notes: list[Note]) -> pd.DataFrame:
    people = sides.described(table, roles, "user", users, notes)
    if len(idle := people.index.difference(users, sort=False)):
        cause = f"dropped {counted(len(idle), 'row')} of users with no interactions, such as {quoted(idle[0])}."
        notes.append(Note(cause, file=table.label, rows=len(idle)))
    return people


def _accounted(file: FileUse, mapping: Columns, of_events: dict[str, str]) -> FileUse:
    if file.table == "interactions":
        uses, otherwise = of_events, NOT_USED
    else:
        uses = {header: role for role, header in mapping.get(file.table, {}).items()}
        otherwise = "attribute" if file.table in ("items", "users") else NOT_USED

    def use_of(name: str) -> str:
        """A known format may send a column to another table's role."""
        return uses.get(name) or (name if name in _SIDE_ROLES else otherwise if name else NOT_USED)

    return replace(file, columns={header: use_of(name) for header, name in file.columns.items()})


def _natural_order(ids: pd.Index, name: str) -> pd.Index:
    return pd.Index(sorted(ids.tolist(), key=natural_key), dtype="str", name=name)
