"""The second step of loading: give the columns their roles, type the cells and number the ids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Report
from recsys_core.data.notes import NOT_USED, FileUse, Note, counted, quoted
from recsys_core.data.options import DEFAULTS, DataOptions
from recsys_core.ingest.parse import events as event_rows
from recsys_core.ingest.parse import sides, suspicions
from recsys_core.ingest.parse.columns import Columns, resolve_columns
from recsys_core.ingest.parse.details import Details
from recsys_core.ingest.parse.lists import unroll
from recsys_core.ingest.parse.row_filters import mark_rows
from recsys_core.ingest.parse.times import is_timeless
from recsys_core.ingest.read.tables import Table, natural_key
from recsys_core.ingest.roles import ROLES
from recsys_core.ingest.sources import Source

_SIDE_ROLES = {f"{name}.{role}" for name, roles in ROLES.items() for role in roles}


@dataclass(frozen=True, eq=False)
class Records:
    """The fields of a `Dataset` before the split.

    `events` has every row, oldest first, under its label in the table. `pair` numbers its user and item. A row that is
    `flagged` is a dislike by the user's word. One that is `aside` is no event, and can only count against its pair.
    """

    name: str
    users: pd.Index
    items: pd.DataFrame
    listed: np.ndarray  # whether each item is in the items table
    people: pd.DataFrame | None
    listed_users: np.ndarray
    events: pd.DataFrame
    context: pd.DataFrame
    details: Details | None
    tags: pd.DataFrame | None  # `user`, `item`, `tag`, and `timestamp` if known
    social: np.ndarray
    links: np.ndarray
    report: Report


def interpret(source: Source, options: DataOptions = DEFAULTS, also: Mapping[str, pd.Index] | None = None) -> Records:
    """`also` has more ids to number, under `user_id` and `item_id`."""
    tables = dict(source.tables)
    mapping = resolve_columns(tables, options.columns)
    roles = mapping["interactions"]
    notes = source.warnings

    # The rows of the interactions, typed.
    if "timestamp" not in options.columns:
        notes += event_rows.found_time(tables["interactions"], roles)
    table, marks, uses = mark_rows(unroll(tables["interactions"], roles, notes), roles, options, notes)
    table, dropped = event_rows.usable_rows(table, roles, marks["aside"], notes)
    if "timestamp" in roles:
        table = table.without(is_timeless(table.cells[roles["timestamp"]]), "no time", notes)
    events = event_rows.typed_events(table, roles, options.day_first, notes, dropped).join(marks)
    context = event_rows.context_of(table, roles, options.context, notes)
    uses |= dict.fromkeys(context, "context") | {header: role for role, header in roles.items()}
    item_header = event_rows.item_header(roles)
    user_codes, active_users = _coded(table, roles["user_id"], "user", notes)
    item_codes, active_items = _coded(table, item_header, "item", notes)

    # The side tables, which must speak of the same users and items.
    for name in [name for name in tables if name in source.guessed]:
        if misfit := sides.misfit(tables[name], mapping[name], name, active_users, active_items):
            rows = len(tables.pop(name).cells)
            notes.append(Note.of(misfit, f"So it is not read as {name} ({counted(rows, 'row')}).", rows))
            mapping[name] = {}
    catalogue = pd.DataFrame(index=active_items[:0])
    if "items" in tables:
        catalogue = sides.described(tables["items"], mapping["items"], "item", active_items, notes)
    details = _details(tables.get("items"), table, mapping, uses, notes)
    for name in [name for name in ("dislikes", "tags") if name in tables]:
        tables[name], _ = event_rows.usable_rows(tables[name], mapping[name], None, notes)

    # Ids become numbers.
    named = {"user_id": [active_users], "item_id": [active_items, catalogue.index]}
    for role, ids in named.items():
        if also and role in also:
            ids.append(also[role])
        if "dislikes" in tables:
            ids.append(pd.Index(tables["dislikes"].cells[mapping["dislikes"][role]].unique()))
    users, items = (_natural_order(ids, role) for role, ids in named.items())
    events["user"] = _numbered(users, active_users, user_codes, dropped[roles["user_id"]])
    events["item"] = _numbered(items, active_items, item_codes, dropped[item_header])
    if len(dropped):
        events = events[(events["user"] >= 0) & (events["item"] >= 0)].sort_index()
    if "timestamp" in events:
        # A list is in order, whichever way its file runs.
        files = 0 if "item_list" in roles else sum(use.table == "interactions" for use in source.files)
        events = event_rows.oldest_first(events, files, notes)

    def rows_of(name: str) -> pd.DataFrame:
        cells = tables[name].cells
        own = mapping[name]
        return event_rows.typed_events(tables[name], own, options.day_first, notes, name=name).assign(
            user=sides.places_in(users, cells[own["user_id"]]), item=sides.places_in(items, cells[own["item_id"]])
        )

    returns = event_rows.dated_returns(table, events, roles, options)
    if len(returns):
        events["flagged"] &= ~events.index.isin(returns.index)
        events = event_rows.with_dislikes(events, returns)
    if "dislikes" in tables:
        events = event_rows.with_dislikes(events, rows_of("dislikes"))
    events["pair"] = pair_numbers(events, len(items))
    tags = rows_of("tags").assign(tag=tables["tags"].cells[mapping["tags"]["tag"]]) if "tags" in tables else None
    people = _people(tables["users"], mapping["users"], users, notes) if "users" in tables else None
    social, links = (
        sides.pairs(tables[name], mapping[name], ids, noun, notes) if name in tables else np.empty((0, 2), np.int64)
        for name, ids, noun in (("social", users, "user"), ("item_links", items, "item"))
    )
    times = events["timestamp"][~events["aside"]].dt.tz_localize("UTC") if "timestamp" in events else None
    report = Report(
        users=len(users),
        items=len(items),
        interactions=int(np.count_nonzero(np.bincount(events["pair"][~events["aside"]]))),
        friendships=len(social),
        item_links=len(links),
        start=None if times is None else times.iloc[0].isoformat(),
        end=None if times is None else times.iloc[-1].isoformat(),
        columns={name: roles for name, roles in mapping.items() if roles},
        files=[_accounted(use, mapping, uses) for use in source.files],
        notes=notes,
    )
    return Records(
        name=source.name,
        users=users,
        items=sides.in_order(catalogue, "item", items),
        listed=items.isin(catalogue.index),
        people=None if people is None else sides.in_order(people, "user", users),
        listed_users=users.isin([] if people is None else people.index),
        events=events,
        context=context,
        details=details,
        tags=None if tags is None else tags[tags["tag"] != ""],
        social=social,
        links=links,
        report=report,
    )


def _coded(table: Table, header: str, noun: str, notes: list[Note]) -> tuple[np.ndarray, pd.Index]:
    codes, ids = pd.factorize(table.cells[header])
    notes += suspicions.doubtful_ids(table, header, noun, ids, codes)
    return codes.astype(np.int32), ids


def _numbered(ids: pd.Index, distinct: pd.Index, codes: np.ndarray, dropped: pd.Series) -> np.ndarray:
    """The rows that were kept, and then those that were dropped, which have -1 for an id that no kept row has."""
    return np.concatenate(
        [ids.get_indexer(distinct).astype(np.int32)[codes], sides.places_in(ids, dropped)], dtype="i4"
    )


def pair_numbers(events: pd.DataFrame, n_items: int) -> np.ndarray:
    keys = events["user"].to_numpy(np.int64) * n_items + events["item"].to_numpy()
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def _details(
    own: Table | None, events: Table, mapping: Columns, uses: dict[str, str], notes: list[Note]
) -> Details | None:
    """The events' columns that may describe the items. This adds to `uses`, and speaks of the columns that are left."""
    item = event_rows.item_header(mapping["interactions"])
    words = {role: header for role, header in mapping["items"].items() if own is None or header not in own.headers}
    uses |= {header: f"items.{role}" for role, header in words.items() if header not in uses}
    unused = [header for header in events.headers if header not in uses]
    doubts = {header: suspicions.unused_column(events, header, mapping["interactions"]) for header in unused}
    notes += filter(None, doubts.values())
    spare = [] if own else [header for header in unused if not doubts[header] and not suspicions.is_of_events(header)]
    if not (words or spare):
        return None
    cells = events.cells[list(dict.fromkeys([item, *words.values(), *spare]))]
    return Details(replace(events, cells=cells), item, words, spare)


def _people(table: Table, roles: dict[str, str], users: pd.Index, notes: list[Note]) -> pd.DataFrame:
    people = sides.described(table, roles, "user", users, notes)
    idle = people.index.difference(users, sort=False)
    if len(idle):
        cause = f"dropped {counted(len(idle), 'row')} of users with no interactions, such as {quoted(idle[0])}."
        notes.append(Note(cause, file=table.label, rows=len(idle)))
    return people


def _accounted(file: FileUse, mapping: Columns, of_events: dict[str, str]) -> FileUse:
    if file.table in ("interactions", "orders"):
        uses = of_events
    elif not mapping.get(file.table):
        return FileUse(file.name)
    else:
        uses = {header: role for role, header in mapping[file.table].items()}
    otherwise = "attribute" if file.table in ("items", "users") else NOT_USED

    def use_of(name: str) -> str:
        """A known format may send a column to another table's role."""
        return uses.get(name) or (name if name in _SIDE_ROLES else otherwise if name else NOT_USED)

    return replace(file, columns={header: use_of(name) for header, name in file.columns.items()})


def _natural_order(found: list[pd.Index], name: str) -> pd.Index:
    ids = {one for some in found for one in some.tolist()}
    return pd.Index(sorted(ids, key=natural_key), dtype="str", name=name)
