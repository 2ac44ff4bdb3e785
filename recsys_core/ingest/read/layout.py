"""Which files make each table, and how they are joined: parts, such as monthly exports, and orders with their lines.

A file's table is what the user says, or else what its name says, or else its header. Beyond that, Heed asks.
"""

import re
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from recsys_core.data import limits
from recsys_core.data.notes import Note, listed, quoted, tallied
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.read.delimited import USER_THEN_ITEMS
from recsys_core.ingest.read.files import SUFFIXES, Sheet, glance, read_sheet, stem, suffix
from recsys_core.ingest.read.tables import Table, locate_header, natural_key
from recsys_core.ingest.roles import FILE_NAMES, NEGATIVE, ROLES, SUBSET_WORDS, known_headers, role_key, spelling

OPTIONAL = ("users", "dislikes", "tags")  # many exports have a file of such a name that is of no use to Heed
_NO_HEADER = "#"  # and the number of columns: the only word of a sheet whose first row is data
_WORDS = {**SUBSET_WORDS, "base": 0}  # MovieLens 100K's word for train
_ORDER = ROLES["interactions"]["order_id"]
_KEY_ENDING = "(.id|no|nr|num|number|nummer|key|ref|code|cd|号)$"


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
        for sheet in sorted(sheets, key=lambda sheet: (subset_named(sheet) != 0, _is_of_returns(sheet))):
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

    def similarity(sheet: Sheet) -> tuple[bool, bool]:
        """Of two tables about items, the catalogue has the events' own id, and titles."""
        return bool(found.words[sheet] & events), found.has(sheet, "items", "title", "text")

    for sheet in sorted(found.free, key=similarity, reverse=True):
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
    keyed = [one for one in owners if _order_key(found.words[lines], found.words[one], found.options, one.label)]
    return found.leaders(keyed)


def _add_parts(found: Assignment, table: str) -> None:
    """Beside a train file, one that names no subset is the whole that was split. Only one of the two is read.

    A file of returns has the header of the events, and the opposite meaning.
    """
    first = found.tables[table]
    parts = [sheet for sheet in found.free if any(found.is_part(sheet, one) for one in first)]
    if not _is_of_returns(first[0]):
        parts = [sheet for sheet in parts if not _is_of_returns(sheet)]
    if table == "interactions" and "orders" not in found.tables and 0 in map(subset_named, (*first, *parts)):
        parts = [sheet for sheet in parts if (subset_named(sheet) is None) == (subset_named(first[0]) is None)]
    first += parts
    found.free[:] = [sheet for sheet in found.free if sheet not in parts]


def _is_of_returns(sheet: Sheet) -> bool:
    return bool(re.search(NEGATIVE, sheet.label.lower()))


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


def subset_named(sheet: Sheet) -> int | None:
    """The subset that a name such as shop.train.csv stands for. The last such word counts."""
    words = _words_in(sheet.path.name if sheet.alone else sheet.title)
    return next((_WORDS[word] for word in reversed(words) if word in _WORDS), None)


def family(sheet: Sheet) -> list[str]:
    """A name less whatever tells one part from another."""
    return [word for word in _words_in(sheet.label) if word not in _WORDS]


def read_parts(sheets: Sequence[Sheet], name: str, options: DataOptions) -> Table:
    """The table `name`, from its files. Those of the interactions may name their subsets."""
    subsets = {sheet: (subset_named(sheet) or 0) if name == "interactions" else 0 for sheet in sheets}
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


def _order_key(lines: Set[str], orders: Set[str], options: DataOptions, label: str) -> tuple[str, str] | None:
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
    shared = ours.keys() & theirs.keys()
    key = _order_key(ours.keys(), theirs.keys(), options, "orders invoices")
    if key is None and len(shared) == 1:
        key = (min(shared), min(shared))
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
