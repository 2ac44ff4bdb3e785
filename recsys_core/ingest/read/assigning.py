"""Which file is which table: as the user says, or else by its name, or else by its header. Beyond that, Heed asks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from recsys_core.data.notes import listed
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.read.files import SUFFIXES, Sheet, glance, stem, suffix
from recsys_core.ingest.read.joining import family, order_key, subset_named
from recsys_core.ingest.read.tables import locate_header
from recsys_core.ingest.roles import FILE_NAMES, REGRET, ROLES, known_headers, role_key, spelling

OPTIONAL = ("users", "dislikes", "tags")  # many exports have a file of such a name that is of no use to Heed
_NO_HEADER = "#"  # and the number of columns: the only word of a sheet whose first row is data


@dataclass
class Assignment:
    """`words` has the spellings of each sheet's headers, and `free` the sheets that are no table so far."""

    options: DataOptions
    words: dict[Sheet, frozenset[str]]
    free: list[Sheet]
    tables: dict[str, list[Sheet]] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)  # side tables that nobody asked for, which may not stop the load
    doubts: dict[str, HeedError] = field(default_factory=dict)  # the tables that several sheets could be

    def has(self, sheet: Sheet, table: str, *roles: str) -> bool:
        """Whether a header names one of these roles, or was chosen for it."""
        chosen = (self.options.columns.get(key, "") for role in roles for key in (role_key(table, role), role))
        return bool(self.words[sheet] & set(map(spelling, chosen)).union(*(ROLES[table][one].words for one in roles)))

    def fits(self, sheet: Sheet, table: str) -> bool:
        return all(self.has(sheet, table, role) for role, words in ROLES[table].items() if words.required)

    def take(self, table: str, rivals: list[Sheet]) -> None:
        if len(rivals) > 1:
            cause = f"{listed((sheet.label for sheet in rivals), 10)} could each be the {table} table."
            self.doubts[table] = HeedError(cause, "Choose one with {table}.", offers={"table": f"FILE={table}"})
        if rivals:
            self.tables[table] = rivals[:1]
            self.free.remove(rivals[0])

    def is_part(self, sheet: Sheet, first: Sheet) -> bool:
        if sheet.path != first.path and stem(sheet.path) == stem(first.path) and suffix(first.path) in SUFFIXES:
            return False  # orders.xlsx beside orders.csv is a copy
        if not any(word.startswith(_NO_HEADER) for word in self.words[sheet]):
            return bool(self.words[sheet]) and self.words[sheet] == self.words[first]
        if family(sheet) == family(first):
            return self.words[sheet] == self.words[first] or self.has(first, "interactions", "item_list")
        return self.words[sheet] == self.words[first] and not any(_named([sheet, first], one) for one in FILE_NAMES)

    def leaders(self, sheets: list[Sheet]) -> list[Sheet]:
        """One sheet for each header. A train file leads its parts, and a file of returns none."""
        found: list[Sheet] = []
        for sheet in sorted(sheets, key=lambda sheet: (subset_named(sheet) != 0, _regrets(sheet))):
            if not any(self.words[sheet] == self.words[one] or self.is_part(sheet, one) for one in found):
                found.append(sheet)
        return [sheet for sheet in found if subset_named(sheet) == 0] or found


def assign(sheets: Sequence[Sheet], options: DataOptions, given: Sequence[str] = ()) -> Assignment:
    """`given` are the tables that come from elsewhere."""
    free = [sheet for sheet in sheets if options.table_of(*sheet.names) is None and not sheet.hidden]
    words = {sheet: _words(sheet, options) if len(sheets) > 1 else frozenset() for sheet in sheets}
    found = Assignment(options, words, free)
    for sheet in sheets:
        if chosen := options.table_of(*sheet.names):
            found.tables.setdefault(chosen, []).append(sheet)
    _assign_by_name(found, given)
    _assign_by_header(found, given)
    return found


def _assign_by_name(found: Assignment, given: Sequence[str]) -> None:
    """The interactions come first. Where no name fits them, their header decides."""
    named = {table: _named(found.free, table) for table in FILE_NAMES}
    if "interactions" not in found.tables:
        unnamed = [sheet for sheet in found.free if not any(sheet in matches for matches in named.values())]
        found.take("interactions", named["interactions"] or _events(found, unnamed or found.free))
    if "interactions" in found.tables and "orders" not in found.tables:
        found.take("orders", _orders_of(found, found.tables["interactions"][0]))
    for table, matches in named.items():
        optional = table in OPTIONAL and not found.options.header_of(table)
        matches = [sheet for sheet in matches if sheet in found.free and (not optional or found.fits(sheet, table))]
        if matches and table not in (*found.tables, *given):
            found.take(table, matches)
            if optional:
                found.guessed.add(table)
    for table in list(found.tables):
        _add_parts(found, table)


def _assign_by_header(found: Assignment, given: Sequence[str]) -> None:
    events = found.words[found.tables["interactions"][0]] if "interactions" in found.tables else frozenset()

    def likeness(sheet: Sheet) -> tuple[bool, bool]:
        """Of two tables about items, the catalogue has the events' own id, and titles."""
        return bool(found.words[sheet] & events), found.has(sheet, "items", "title", "text")

    for sheet in sorted(found.free, key=likeness, reverse=True):
        table = _table_like(found, sheet)
        if sheet in found.free and table and table not in (*found.tables, *given):
            found.take(table, [sheet])
            found.guessed.add(table)
            _add_parts(found, table)


def _words(sheet: Sheet, options: DataOptions) -> frozenset[str]:
    if header := options.header_of(*sheet.names):
        return frozenset(map(spelling, header))
    with suppress(HeedError):  # reading it will say what is wrong
        first, _ = locate_header(glance(sheet, options.encoding_of(*sheet.names)), sheet.label, None)
        digit = r"\D*\d" if options.header_of("interactions") else r"\s*\d"
        if known_headers(first) < 2 and any(re.match(digit, cell) for cell in first):
            return frozenset({f"{_NO_HEADER}{len(first)}"})
        return frozenset(filter(None, map(spelling, first)))
    return frozenset()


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


def _events(found: Assignment, sheets: list[Sheet]) -> list[Sheet]:
    """The sheets with a user and an item, or else the lines of orders. Failing those, it could be any."""
    with_items = [sheet for sheet in sheets if found.has(sheet, "interactions", "item_id", "item_list")]
    with_both = [sheet for sheet in with_items if found.has(sheet, "interactions", "user_id")]
    lines = [sheet for sheet in found.free if found.has(sheet, "interactions", "item_id") and _orders_of(found, sheet)]
    return found.leaders(with_both or lines or sheets)


def _orders_of(found: Assignment, lines: Sheet) -> list[Sheet]:
    """The sheets that say whose each order is, if these lines do not."""
    if found.has(lines, "interactions", "user_id"):
        return []
    owners = [sheet for sheet in found.free if found.has(sheet, "interactions", "user_id")]
    keyed = [one for one in owners if order_key(found.words[lines], found.words[one], found.options, one.label)]
    return found.leaders(keyed)


def _add_parts(found: Assignment, table: str) -> None:
    """Beside a train file, one that names no subset is the whole that was split. Only one of the two is read.

    A file of returns has the header of the events, and the opposite meaning.
    """
    first = found.tables[table]
    parts = [sheet for sheet in found.free if any(found.is_part(sheet, one) for one in first)]
    parts = [sheet for sheet in parts if _regrets(sheet) <= _regrets(first[0])]
    if table == "interactions" and "orders" not in found.tables and 0 in map(subset_named, (*first, *parts)):
        parts = [sheet for sheet in parts if (subset_named(sheet) is None) == (subset_named(first[0]) is None)]
    first += parts
    found.free[:] = [sheet for sheet in found.free if sheet not in parts]


def _regrets(sheet: Sheet) -> bool:
    return bool(re.search(REGRET, sheet.label.lower()))


def _table_like(found: Assignment, sheet: Sheet) -> str | None:
    """The side table that a sheet's header suggests."""
    has_user = found.has(sheet, "interactions", "user_id")
    has_item = found.has(sheet, "interactions", "item_id", "item_list")
    if has_user and has_item:
        return None
    friends = ROLES["social"]["friend_id"].words
    neighbors = ROLES["item_links"]["neighbor_id"].words
    for table, telling in (("social", friends - neighbors), ("item_links", neighbors - friends)):
        if found.fits(sheet, table) and found.words[sheet] & telling:  # a "target" could be a user or an item
            return table
    if has_user:
        return "users"
    describes_items = found.fits(sheet, "items") and found.has(sheet, "items", "title", "text")
    return "items" if has_item or describes_items else None
