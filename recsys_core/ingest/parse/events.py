"""The table of interactions as typed events."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Subset
from recsys_core.data.notes import Note, counted, quoted
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.columns import find_header
from recsys_core.ingest.parse.numbers import distinct_numbers, doubtful_points, is_blank, is_filled, quantities, typed
from recsys_core.ingest.parse.sides import places_in
from recsys_core.ingest.parse.times import holds_dates, is_timeless, to_time_of_day, to_times
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import RETURN, ROLES, SUBSET_WORDS, role_key, spelling

_WRITE_TIME = "Write it like 2021-12-25 14:30:00+01:00 or as epoch seconds"


def item_header(roles: dict[str, str]) -> str:
    """Once lists are unrolled, their column holds single items."""
    return roles.get("item_id") or roles["item_list"]


def usable_rows(
    table: Table, roles: dict[str, str], aside: pd.Series | None, notes: list[Note]
) -> tuple[Table, pd.DataFrame]:
    """Those with a user and an item; and apart from them, the cells that are `aside`.

    An empty column loses its role.
    """
    dropped = table.cells.iloc[:0].copy()
    if aside is not None and aside.any():
        dropped = table.cells[aside]
        table = replace(table, cells=table.cells[~aside])
    for role in [role for role in roles if role not in ("user_id", "item_id", "item_list")]:
        if is_blank(table.sample[roles[role]]).all() and is_blank(table.cells[roles[role]]).all():
            notes.append(Note(f"the column {quoted(roles.pop(role))} is empty, and is not used.", file=table.label))
    absent = {"user_id": table.cells[roles["user_id"]] == "", "item_id": table.cells[item_header(roles)] == ""}
    for role, empty in absent.items():
        if empty.all():
            cause = f"the column {quoted(str(empty.name))} is empty, so it cannot be the {role}."
            raise HeedError(cause, f"Choose another with {{column:{role}=HEADER}}.", table.label)
    table = table.without(absent["user_id"] | absent["item_id"], "no user or no item", notes)
    return table, dropped


def typed_events(
    table: Table,
    roles: dict[str, str],
    day_first: bool | None,
    notes: list[Note],
    dropped: pd.DataFrame | None = None,
    name: str = "interactions",
) -> pd.DataFrame:
    """Indexed by row, with every role but the ids. Rows that were `dropped` come last, and stop nothing."""
    cells = table.cells if dropped is None or dropped.empty else pd.concat([table.cells, dropped])
    events = pd.DataFrame(index=cells.index)

    def check(role: str, unread: pd.Series, problem: str, way_out: str = "Correct it") -> None:
        unread = unread.iloc[: len(table.cells)]
        if unread.any():
            way_out += f", or leave the column out with {{column:{role_key(name, role)}=}}"
            raise table.fault(table.cells[roles[role]][unread], problem, way_out)

    if "split" in roles:
        codes = places_in(pd.Index(list(SUBSET_WORDS)), cells[roles["split"]].str.lower())
        check("split", pd.Series(codes < 0, cells.index), "is not train, valid or test.")
        events["subset"] = np.array([*SUBSET_WORDS.values(), Subset.TEST], dtype=np.int8)[codes]
    if "timestamp" in roles:
        times = to_times(table, cells[roles["timestamp"]], day_first, notes)
        unread = is_filled(cells[roles["timestamp"]], times.isna())
        check("timestamp", unread, "is not a time that Heed can read.", _WRITE_TIME)
        if "time_of_day" in roles:
            clock = to_time_of_day(cells[roles["time_of_day"]])
            check("time_of_day", clock.isna(), "is not a time of day.", "Write it like 14:30")
            times = times.dt.normalize() + clock
        events["timestamp"] = times.fillna(times.max())  # a return or a tag with no time is taken to be late
    for role in ("rating", "weight"):
        if role in roles:
            events[role] = distinct_numbers(cells[roles[role]], table.decimal_comma)
            unread = is_filled(cells[roles[role]], events[role].isna())
            check(role, unread, "is not a number.")
            notes += doubtful_points(table, table.cells[roles[role]])
    blank = events["weight"].iloc[: len(table.cells)].isna().sum() if "weight" in roles else 0
    if blank:
        notes.append(Note(f"An empty weight counts as 1, in {counted(blank, 'row')}."))
    if "quantity" in roles:
        events["quantity"] = quantities(cells[roles["quantity"]], table.decimal_comma)
    for role in events.columns.intersection(["weight", "quantity"]):
        amounts = events[role].fillna(1.0)
        events[role] = amounts.where(np.arange(len(events)) < len(table.cells), amounts.clip(upper=0))
    if "order_id" in roles:
        orders = cells[roles["order_id"]]
        events["order"] = pd.factorize(orders.mask(is_blank(orders)))[0].astype(np.int32)
    return events


def dated_returns(table: Table, events: pd.DataFrame, roles: dict[str, str], options: DataOptions) -> pd.DataFrame:
    """The flagged purchases whose row also says when they came back, each at that time.

    Until then such a row is a purchase like any other, and a model that is trained before then must not know more.
    """
    if "flagged" not in events or "timestamp" not in events:
        return events[:0]
    flagged = events[events["flagged"]]
    for header in table.headers:
        named = re.search(RETURN, header.lower()) or any(test.startswith(header) for test in options.dislike)
        if not named or header in roles.values():
            continue
        cells = table.cells[header].reindex(flagged.index, fill_value="")
        cells = cells[~is_timeless(cells)]
        if holds_dates(cells):
            times = to_times(table, cells, options.day_first, [])
            later = times[times > flagged["timestamp"][times.index]]
            return flagged.loc[later.index, ["user", "item"]].assign(timestamp=later)
    return events[:0]


def with_dislikes(events: pd.DataFrame, dislikes: pd.DataFrame) -> pd.DataFrame:
    """Add a table of dislikes or returns. One that does not say when it became known goes with its pair's last row."""
    pair = ["user", "item"]
    last = events.assign(place=np.arange(len(events))).drop_duplicates(pair, keep="last")
    beside = dislikes[pair].merge(last.filter([*pair, "place", "timestamp", "subset"]), how="left")
    beside = beside.fillna({"place": len(events), "subset": Subset.TRAIN})
    if "timestamp" in events:
        beside["timestamp"] = beside["timestamp"].fillna(events["timestamp"].max())
    own = dislikes.filter(events.columns).reset_index(drop=True)
    if "subset" in events and "subset" not in own and "timestamp" in own:
        # It is as late as the last event before it.
        reached = events["subset"].cummax().to_numpy()[events["timestamp"].searchsorted(own["timestamp"], "right") - 1]
        reached = np.where(own["timestamp"] < events["timestamp"].iloc[0], Subset.TRAIN, reached)
        beside["subset"] = np.maximum(beside["subset"], reached)
    neutral = {"weight": 0.0, "quantity": 0.0, "order": -1}
    added = beside.assign(
        **own, **{name: neutral[name] for name in neutral if name in events}, flagged=True, aside=True
    )
    added = added.set_axis(min(events.index.min(), 0) - 1 - np.arange(len(added)))
    if "subset" in own:
        added["place"] = len(events)
    events = events.assign(place=np.arange(len(events)), flagged=events.get("flagged", False))
    both = pd.concat([events, added]).astype(events.dtypes)
    return both.sort_values("timestamp" if "timestamp" in both else "place", kind="stable").drop(columns="place")


def found_time(table: Table, roles: dict[str, str]) -> list[Note]:
    """Say so where the cells, and not the header, showed which column is the time."""
    if "time_of_day" in roles and "timestamp" in roles:
        cause = f"{quoted(roles['timestamp'])} is taken as the day, and {quoted(roles['time_of_day'])} as its time."
        return [Note(cause, "If that is no time of day, leave it out with {column:time_of_day=}", table.label)]
    if "timestamp" not in roles or spelling(roles["timestamp"]) in ROLES["interactions"]["timestamp"].words:
        return []
    cause = f"{quoted(roles['timestamp'])} is the only column of dates, so it is taken as the time."
    return [Note(cause, "If it is not, leave it out with {column:timestamp=}", table.label)]


def oldest_first(events: pd.DataFrame, files: int, notes: list[Note]) -> pd.DataFrame:
    """Row order settles events with one time, so files that run newest first are read from the bottom up."""
    steps = np.sign(np.diff(events["timestamp"].to_numpy().view(np.int64))).astype(np.int8)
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
