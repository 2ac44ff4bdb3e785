"""Which file is which table: as the user says, or else by its name, or else by its header."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from recsys_core.data.notes import Refusal, listed
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.read.files import SUFFIXES, Sheet, glance, stem, suffix
from recsys_core.ingest.read.parts import family, subset_named
from recsys_core.ingest.read.tables import locate_header
from recsys_core.ingest.roles import FILE_NAMES, REGRET, ROLES, known_headers, spelling


@dataclass(frozen=True)
class Look:
    """What a sheet's first rows show."""

    words: frozenset[str] = frozenset()  # its headers' spellings
    shape: tuple[bool, ...] = ()  # if it has no header: which of its first cells hold a digit

    def has(self, table: str, *roles: str) -> bool:
        """Whether a header names one of these roles."""
        return any(self.words & ROLES[table][role].words for role in roles)


@dataclass
class Assignment:
    tables: dict[str, list[Sheet]] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)  # side tables that nobody asked for, which may not stop the load
    could_be: dict[Sheet, str] = field(default_factory=dict)  # for sheets that are left over
    doubts: dict[str, Refusal] = field(default_factory=dict)  # the tables that several sheets could be


def assign(sheets: Sequence[Sheet], options: DataOptions, given: Sequence[str] = ()) -> Assignment:
    """`given` are the tables that come from elsewhere."""
    look: Callable[[Sheet], Look] = cache(lambda sheet: _look(sheet, options))
    found, free = Assignment(), []
    for sheet in sheets:
        if chosen := options.table_of(*sheet.names):
            found.tables.setdefault(chosen, []).append(sheet)
        elif chosen is None and not sheet.hidden:
            free.append(sheet)
    named = {table: _named(free, table) for table in ROLES}

    def take(table: str, first: list[Sheet]) -> None:
        found.tables[table] = first
        free[:] = [sheet for sheet in free if sheet not in first]

    def choose(table: str, rivals: list[Sheet]) -> None:
        if len(rivals) > 1:
            cause = f"{listed((sheet.label for sheet in rivals), 10)} could each be the {table} table."
            found.doubts[table] = Refusal(cause, "Choose one with {table}.", offers={"table": f"FILE={table}"})
        take(table, rivals[:1])

    if "interactions" not in found.tables and "interactions" not in given and free:
        sides = [sheet for matches in named.values() for sheet in matches]
        choose("interactions", named["interactions"] or _likely_events(free, sides, look))
    for table in ROLES:
        matches = [sheet for sheet in named[table] if sheet in free]
        if matches and table not in (*found.tables, *given):
            choose(table, matches)
            found.guessed |= {table} & {"users"}  # many exports have such a file, of no use to Heed
    for table, first in found.tables.items():
        parts = [sheet for sheet in free if any(_is_part(sheet, one, look, bool(named[table])) for one in first)]
        take(table, first + _wanted(first, parts) if table == "interactions" else first + parts)
    events = look(found.tables["interactions"][0]) if free and "interactions" in found.tables else Look()
    # Of two tables about items, the one with titles is the catalogue.
    for sheet in sorted(free, key=lambda sheet: not look(sheet).has("items", "title", "text")):
        if sheet in free and (like := _table_like(look(sheet), events)):
            if like in (*found.tables, *given):
                found.could_be[sheet] = like
            else:
                take(like, [sheet, *(other for other in free if _is_part(other, sheet, look, by_name=False))])
                found.guessed.add(like)
    return found


def _look(sheet: Sheet, options: DataOptions) -> Look:
    if header := options.header_of(*sheet.names):
        return Look(frozenset(map(spelling, header)))
    with suppress(HeedError):  # reading it will say what is wrong
        first, _ = locate_header(glance(sheet, options.encoding_of(*sheet.names)), sheet.label, None)
        digit = r"\D*\d" if options.header_of("interactions") else r"\s*\d"
        if known_headers(first) < 2 and any(re.match(digit, cell) for cell in first):
            return Look(shape=tuple(bool(re.search(r"\d", cell)) for cell in first))
        return Look(frozenset(filter(None, map(spelling, first))))
    return Look()


def _named(sheets: list[Sheet], table: str) -> list[Sheet]:
    """Those with the best of a table's names. A workbook's own name goes to its likeliest sheet."""
    usual = {name for names in FILE_NAMES.values() for name in names}
    titled = {sheet.path for sheet in sheets if not sheet.alone and spelling(sheet.title) in usual}
    names = {}
    for sheet in sheets:
        names[sheet] = spelling(sheet.title if sheet.path in titled else stem(sheet.path))
        titled.add(sheet.path)
    ranked = ([sheet for sheet in sheets if names[sheet] == wanted] for wanted in FILE_NAMES[table])
    matches = next(filter(None, ranked), [])
    return [sheet for sheet in matches if suffix(sheet.path) in SUFFIXES] or matches


def _likely_events(free: list[Sheet], sides: list[Sheet], look: Callable[[Sheet], Look]) -> list[Sheet]:
    """One sheet for each header that names a user and an item. If none does, the likeliest of the rest."""
    if len(free) == 1:
        return free[:]
    groups: dict[Look, list[Sheet]] = {}
    for sheet in [sheet for sheet in free if sheet not in sides] or free:
        groups.setdefault(look(sheet), []).append(sheet)

    def promise(seen: Look) -> tuple[int, ...]:
        group = groups[seen]
        describes = seen.has("items", "title", "text") and not seen.has("interactions", "timestamp", "rating")
        tabular = suffix(group[0].path) in SUFFIXES or len(seen.shape) > 1
        trains = any(subset_named(sheet) == 0 for sheet in group)
        return (
            tabular,
            not describes,
            trains,
            seen.has("interactions", "user_id"),
            sum(sheet.path.stat().st_size for sheet in group),
        )

    sure = [seen for seen in groups if _table_like(seen, Look()) == "interactions"]
    trained = [seen for seen in sure if promise(seen)[2]]
    return [
        min(groups[seen], key=lambda sheet: (subset_named(sheet) != 0, _regrets(sheet)))
        for seen in trained or sure or [max(groups, key=promise)]
    ]


def _is_part(sheet: Sheet, first: Sheet, look: Callable[[Sheet], Look], by_name: bool) -> bool:
    """Files with no header have less to go by: a like name or, if no name gave the table, like cells."""
    if sheet == first or (
        sheet.path != first.path and stem(sheet.path) == stem(first.path) and suffix(first.path) in SUFFIXES
    ):
        return False  # orders.xlsx beside orders.csv is a copy
    if look(sheet).shape and family(sheet) == family(first):
        return bool(look(first).shape or look(first).has("interactions", "item_list"))
    return look(sheet) == look(first) != Look() and not (look(sheet).shape and by_name)


def _wanted(first: list[Sheet], parts: list[Sheet]) -> list[Sheet]:
    """Beside a train file, one that names no subset is the whole that was split. Only one of the two is read.

    A file of returns or of dislikes has the header of the events, and the opposite meaning.
    """
    parts = [sheet for sheet in parts if _regrets(sheet) <= _regrets(first[0])]
    if not any(subset_named(sheet) == 0 for sheet in (*first, *parts)):
        return parts
    return [sheet for sheet in parts if (subset_named(sheet) is None) == (subset_named(first[0]) is None)]


def _regrets(sheet: Sheet) -> bool:
    return bool(re.search(REGRET, sheet.label.lower()))


def _table_like(seen: Look, events: Look) -> str | None:
    user = seen.has("interactions", "user_id")
    item = seen.has("interactions", "item_id", "item_list")
    either_link = ROLES["social"]["friend_id"].spellings & ROLES["item_links"]["neighbor_id"].spellings
    particular = Look(seen.words - either_link)
    # An export in another language has ids that Heed cannot name, but its tables still share them.
    shared = Look(seen.words & events.words - ROLES["interactions"]["timestamp"].spellings)
    foreign = bool(shared.words) and not events.has("interactions", "item_id", "item_list")
    evidence = {
        "interactions": user and item,
        "social": seen.has("social", "user_id") and particular.has("social", "friend_id"),
        "item_links": seen.has("item_links", "item_id") and particular.has("item_links", "neighbor_id"),
        "users": user,
        "items": item or foreign or ("id" in seen.words and seen.has("items", "title", "text")),
    }
    return next((table for table, fits in evidence.items() if fits), None)
