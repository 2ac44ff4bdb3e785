"""Newer events or items, read as a dataset's own were, and merged with what it has."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import Note, listed, quoted
from recsys_core.data.options import DataOptions
from recsys_core.data.rules import Condition
from recsys_core.data.splits import Log
from recsys_core.errors import HeedError
from recsys_core.ingest.load import prepare
from recsys_core.ingest.parse.columns import propose_alone, settled
from recsys_core.ingest.parse.details import with_details
from recsys_core.ingest.parse.numbers import strict_numbers
from recsys_core.ingest.parse.sides import described, in_order
from recsys_core.ingest.read import databases
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.records import Records, interpret, pair_numbers
from recsys_core.ingest.roles import role_key, spelling
from recsys_core.ingest.sources import Input, Inputs, read_source, read_table, survey_source

_NOT_KEPT = (
    "This run is from before Heed kept the reading options, so only its columns and its split are known. Any filter "
    "that it had, such as a minimum rating or a core, is not applied unless it is given again."
)
_SIDES = ("items", "users", "social", "item_links")


def load_newer(old: Dataset, source: Inputs, changes: Mapping[str, Any], append: bool = False) -> Dataset:
    """What `changes` and the source do not replace stays as it was: options, tests, and side tables."""
    options, notes = _options_like(old, source)
    given = DataOptions.of(**changes)
    options = DataOptions.of(**asdict(options) | {name: _merged(options, given, name) for name in changes})
    found = read_source(source, options)
    had = {use.table for use in old.report.files} or old.report.columns.keys()
    kept = [table for table in _SIDES if table in had and table not in found.tables]
    columns = {role: header for role, header in options.columns.items() if role.partition(".")[0] not in kept}
    also = {"user_id": old.users} if append else {}
    if append or "items" in kept:
        also["item_id"] = old.items.index
    records = interpret(found, replace(options, columns=columns), also)
    records = _with_sides_of(old, records, _SIDES if append else kept)
    if append:
        records = _with_events_of(old, records)
    if kept:
        notes.append(Note(f"Kept the run's own {', '.join(kept)}, as the newer data has none."))
    files = [*records.report.files, *(use for use in old.report.files if use.table in kept)]
    report = replace(records.report, files=files, notes=[*notes, *records.report.notes])
    return prepare(replace(records, report=report, name=old.name if append else records.name), options)


def refuse_forgetting(old: Dataset, new: Dataset) -> None:
    """A file of the new month alone must not silently take the place of the whole past."""
    was, now = (_pairs(data, pd.concat([data.events, data.dislikes])) for data in (old, new))
    lost = int((~was.isin(now)).sum())
    if lost > len(was) / 2:
        raise HeedError(
            f"The newer data lacks {lost:,} of the run's {len(was):,} events.",
            "To add it to the run's data, give it as {append}. To train on it alone, add {forget}.",
        )


def later_events(data: Dataset, source: Inputs) -> tuple[pd.DataFrame, list[str]]:
    """`user_id`, `item_id` and any `timestamp` of the likes in a file of interactions, and what to say about them."""
    options, notes = _options_like(data, source)
    columns = {role: header for role, header in options.columns.items() if "." not in role}
    options = replace(options, columns=columns | {"split": ""}, context=[], core=None, split=None)
    try:
        records = interpret(read_source(source, options), options)
    except HeedError as error:
        try:  # it may be in Heed's own form, though the run's files were not
            records = interpret(read_source(source), replace(options, columns={"split": ""}))
        except HeedError:
            way_out = "Give a file of interactions with the same columns as the run's."
            raise HeedError(error.cause, way_out, error.file, error.row, error.column) from error
    if (options.min_rating or options.dislike_below) and "rating" not in records.events:
        options = replace(options, min_rating=None, dislike_below=None)
        notes.append(Note("The run's data was filtered by rating. These events have none, so all count."))
    later = prepare(records, options)
    events = later.events.iloc[later.today.every.rows].reset_index(drop=True)
    return _pairs(later, events).to_frame(index=False).join(events.filter(["timestamp"])), list(map(str, notes))


def with_items(data: Dataset, source: Input, options: DataOptions) -> tuple[Dataset, np.ndarray, list[Note]]:
    """The data with these items, and the numbers of those that are new or changed.

    New items go last, so that the others keep their numbers. A known item keeps the columns that the table lacks.
    """
    table, _ = read_table(source, "items", replace(options, header={"items": next(iter(options.header.values()), [])}))
    columns = {f"items.{role.removeprefix('items.')}": header for role, header in options.columns.items()}
    roles = settled(table, "items", propose_alone(table, "items", columns, data.report.columns))
    notes = list(table.warnings)
    given = _typed_as_before(data, table, roles, notes)
    ids = data.items.index.append(given.index.difference(data.items.index, sort=False))
    items = in_order(data.items, "item", ids)
    items.loc[given.index, given.columns] = given
    before = data.items
    after = items.iloc[: data.n_items]
    same = ((before == after) | (before.isna() & after.isna())).all(axis=1)
    numbers = np.append(np.flatnonzero(~same), np.arange(data.n_items, len(ids)))
    if not len(numbers):
        raise HeedError(f"{table.label} has no new item, and changes none.")
    return replace(data, items=items), numbers, notes


def _typed_as_before(data: Dataset, table: Table, roles: dict[str, str], notes: list[Note]) -> pd.DataFrame:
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
    items = described(table, roles, "item", pd.Index(ids[ids != ""]), notes)
    blank = [header for header in numeric if items[header].dtype.kind != "f"]
    return items.assign(**dict.fromkeys(blank, np.nan)).rename(columns=names)


def _options_like(data: Dataset, source: Inputs) -> tuple[DataOptions, list[Note]]:
    """Those that read `source` as `data` was read, and what to say of them."""
    options = data.report.options or _recovered(data)
    notes = [] if data.report.options else [Note(_NOT_KEPT)]
    time = spelling(data.report.columns.get("interactions", {}).get("timestamp", ""))
    ends = [rule for rule in options.keep if _subject(rule, "keep") == (time, "<")]
    notes += [Note(f"The run's test {quoted(rule)} is lifted, as it would shut out newer events.") for rule in ends]
    # Next month's file may have another name, so what was said of a file passes to its table.
    tables = {use.name.casefold(): use.table for use in data.report.files}
    present = {name.casefold() for name in survey_source(source)}
    gone = {file: table for file, table in tables.items() if file not in present}

    def passed_on(by_file: dict[str, Any]) -> dict[str, Any]:
        inherited = {gone[file]: value for file, value in by_file.items() if gone.get(file)}
        return inherited | {file: value for file, value in by_file.items() if file not in gone}

    alike = replace(
        options,
        tables={file: table for file, table in options.tables.items() if file in present},
        header=passed_on(options.header),
        encoding=passed_on(options.encoding),
        query=options.query if databases.is_database(source) else {},
        keep=[rule for rule in options.keep if rule not in ends],
        # Left to choose, Heed might choose otherwise as the data grows.
        split=options.split or (None if data.split == "given" else data.split),
    )
    return alike, notes


def _merged(before: DataOptions, given: DataOptions, name: str) -> Any:
    """A test takes the place of those on its column with its sign. An empty one drops them all."""
    old, new = getattr(before, name), getattr(given, name)
    if isinstance(new, dict):
        return old | new
    if name not in ("keep", "dislike"):
        return new
    if "" in new:
        return [rule for rule in new if rule]
    replaced = {_subject(rule, name) for rule in new}
    return [rule for rule in old if _subject(rule, name) not in replaced] + new


def _subject(rule: str, option: str) -> tuple[str, str]:
    """A test's column, and whether it is a lower bound (>), an upper bound (<) or a choice of values (=)."""
    column, sign, _ = Condition.parse(rule, option)
    return spelling(column), sign.removeprefix("!")[0]


def _pairs(data: Dataset, table: pd.DataFrame) -> pd.MultiIndex:
    ids = [data.users[table["user"]], data.items.index[table["item"]]]
    return pd.MultiIndex.from_arrays(ids, names=["user_id", "item_id"])


def _recovered(data: Dataset) -> DataOptions:
    named = data.report.columns.items()
    columns = {role_key(table, role): one for table, roles in named for role, one in roles.items() if one != role}
    return DataOptions(columns=columns, context=list(data.context))


def _with_sides_of(old: Dataset, new: Records, tables: Collection[str]) -> Records:
    """These tables gain the earlier rows. A newer table's row takes the place of an earlier one with its id."""
    if "items" in tables:
        items = new.items
        if new.details is not None:
            log = Log(new.events, ~new.events["aside"].to_numpy())
            items, _ = with_details(items, new.details, log, np.zeros(len(new.events), np.int8), [])
        items = in_order(_first_of(items[new.listed], old.items, items), "item", items.index)
        new = replace(new, items=items, listed=new.listed | items.index.isin(old.items.index), details=None, tags=None)
    if "users" in tables and old.people is not None:
        newer = [] if new.people is None else [new.people.set_axis(new.users)[new.listed_users]]
        new = replace(new, people=in_order(_first_of(*newer, old.people.set_axis(old.users)), "user", new.users))
    if "social" in tables:
        new = replace(new, social=_joined(new.social, new.users.get_indexer(old.users)[old.social]))
    if "item_links" in tables:
        new = replace(new, links=_joined(new.links, new.items.index.get_indexer(old.items.index)[old.links]))
    return new


def _with_events_of(old: Dataset, new: Records) -> Records:
    """The earlier events and dislikes become rows again, to be split afresh with the newer ones."""
    if old.has_times != ("timestamp" in new.events):
        dated, undated = ("run's", "newer") if old.has_times else ("newer", "run's")
        raise HeedError(f"The {dated} data has times and the {undated} has none.", "Check {column:timestamp=HEADER}.")
    liked = old.undivided().events.assign(subset=old.events["subset"], aside=False, flagged=False, quantity=1.0)
    disliked = old.dislikes.assign(aside=True, flagged=True, quantity=0.0, weight=0.0)
    earlier = pd.concat([liked, disliked]).assign(order=-1)
    earlier["user"] = new.users.get_indexer(old.users)[earlier["user"]]
    earlier["item"] = new.items.index.get_indexer(old.items.index)[earlier["item"]]
    # Labels below the newer rows', so that each row keeps its context.
    earlier.index = pd.RangeIndex(-len(earlier), 0) + min(new.events.index.min(), 0)
    rows = new.events.assign(flagged=new.events.get("flagged", False))
    columns = rows.columns.union(liked.filter(["rating"]).columns, sort=False)
    events = pd.concat([earlier, rows])[columns]
    events["pair"] = pair_numbers(events, len(new.items))
    if old.has_times:
        # Where two exports overlap, a row must not add its amount twice.
        known = events["pair"].isin(events["pair"].iloc[: len(earlier)]) & ~events["flagged"]
        again = known & (events["timestamp"] <= earlier["timestamp"].max()) & events.index.isin(rows.index)
        events = events[~again].sort_values("timestamp", kind="stable")
    context = pd.concat([old.context.set_axis(earlier.index[: len(liked)]), new.context])
    return replace(new, events=events, context=context.fillna(dict.fromkeys(context.select_dtypes("str"), "")))


def _first_of(*tables: pd.DataFrame) -> pd.DataFrame:
    """Each id's first row. A column that is numbers in one table and text in another becomes text."""
    both = pd.concat([table for table in tables if len(table)])
    both = both.astype(dict.fromkeys(both.columns[both.dtypes == np.dtype(object)], "str"))
    return both[~both.index.duplicated()]


def _joined(pairs: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([pairs, earlier[(earlier >= 0).all(axis=1)]]), axis=0)
