"""The tables beside the events: those that describe items or users, and those that link them."""

import html
import re
from html.entities import html5

import numpy as np
import pandas as pd

from recsys_core.data.notes import Note, counted, quoted, tallied
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.lists import as_labels
from recsys_core.ingest.parse.numbers import typed
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import ROLES

_INLINE = "a|abbr|b|big|cite|code|del|em|font|i|ins|mark|q|s|small|span|strike|strong|sub|sup|tt|u"
_BLOCK = (
    "article|aside|blockquote|body|br|button|caption|center|col|colgroup|dd|div|dl|dt|figcaption|figure|footer|form|"
    "h[1-6]|head|header|hr|html|iframe|img|input|label|li|link|meta|o:p|ol|p|picture|pre|section|source|table|tbody|"
    "td|tfoot|th|thead|title|tr|ul|video"
)
_REST = r"(?:\s[^<>]*=[^<>]*)?\s*/?>"  # attributes have values, so that "a <b and c> d" is no tag
_UNSEEN = r"(?is)<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>"
_SURE = rf"(?i)</(?:{_INLINE}|{_BLOCK}|script|style)>|<(?:br|hr|li|p){_REST}|<img\s[^<>]*=\s*[\"'][^<>]*>"
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"


def described(table: Table, roles: dict[str, str], noun: str, active: pd.Index, notes: list[Note]) -> pd.DataFrame:
    """A table of items or of users, indexed by id: the roles that it has, and then its attributes."""
    key, *words = ROLES[f"{noun}s"]
    table = table.without(table.cells[roles[key]] == "", f"no {noun}", notes)
    table = table.without(table.cells[roles[key]].duplicated(), "an id that is listed earlier", notes)
    cells = table.cells
    ids = pd.Index(cells[roles[key]])
    unlisted = active[~active.isin(ids)]
    if len(unlisted) == len(active):
        raise _no_match(table, noun, ids, active)
    if len(unlisted):
        cause = (
            f"{table.label} lacks {counted(len(unlisted), noun)} of the interactions, such as "
            f"{_examples(unlisted)}. They stay, with no {', '.join(words)} or attributes."
        )
        notes.append(Note(cause, file=table.label))
    columns = {role: _words(table, cells[roles[role]], notes) for role in words if roles.get(role) in cells}
    for header in cells.columns.difference(list(roles.values()), sort=False):
        values = typed(table, cells[header], notes)
        if values.dtype.kind != "f":
            values = without_markup(values if header in table.lists else as_labels(table, values, notes))
        columns[f"{header} (attribute)" if header in (key, *words) else header] = values
    return pd.DataFrame(columns, index=cells.index).set_axis(ids)


def misfit(table: Table, roles: dict[str, str], name: str, users: pd.Index, items: pd.Index) -> HeedError | None:
    """Why a file is not the table that its header suggests. A log of prices has the id column of a table of items."""
    role = next(iter(ROLES[name]))
    ids = table.cells[roles[role]]
    known = users if role == "user_id" else items
    if name in ("items", "users") and 2 * ids.nunique() < len(ids):
        cause = f"{table.label} has many rows for each {quoted(str(ids.name))}."
        return HeedError(cause, f"To read the first of each, choose it with {{table:FILE={name}}}.", table.label)
    return None if ids.isin(known).any() else _no_match(table, role.removesuffix("_id"), pd.Index(ids), known)


def in_order(description: pd.DataFrame, noun: str, ids: pd.Index) -> pd.DataFrame:
    """One row for each id, which starts with every role, and has "" for a text that is missing."""
    _, *words = ROLES[f"{noun}s"]
    table = description.reindex(ids)
    table = table.assign(**{role: "" for role in words if role not in table})
    table = table[[*words, *table.columns.difference(words, sort=False)]]
    return table.fillna(dict.fromkeys(table.select_dtypes("str"), ""))


def pairs(table: Table, roles: dict[str, str], ids: pd.Index, noun: str, notes: list[Note]) -> np.ndarray:
    """Friendships or item links, as sorted pairs of numbers."""
    named = [table.cells[header] for header in roles.values()]
    first, second = (places_in(ids, cells) for cells in named)
    known = (first >= 0) & (second >= 0)
    strangers = pd.Index(pd.concat([named[0][first < 0], named[1][second < 0]]).unique())
    if not known.any():
        raise _no_match(table, noun, strangers, ids)
    usable = known & (first != second)
    keys = np.sort(pd.unique(first[usable] * len(ids) + second[usable]))
    dropped = {
        f"naming {counted(len(strangers), f'unknown {noun}')}, such as {_examples(strangers)}": (~known).sum(),
        "linking an id to itself": (known & ~usable).sum(),
        "repeating an earlier row": usable.sum() - len(keys),
    }
    for why, count in dropped.items():
        notes += tallied(count, "dropped", "row", f"{why}.", table.label)
    return np.column_stack(np.divmod(keys, len(ids)))


def places_in(ids: pd.Index, cells: pd.Series) -> np.ndarray:
    """Each cell's place in `ids`, or -1. Looking up the distinct values alone saves time and memory."""
    codes, distinct = pd.factorize(cells)
    return ids.get_indexer(distinct).astype(np.int64)[codes]


def _words(table: Table, cells: pd.Series, notes: list[Note]) -> pd.Series:
    plain = without_markup(cells)
    scripts = plain.str.contains(r"\bvar \w+ ?=.*\.getTime\(")  # as in some of Amazon's titles
    changes = {"removed the HTML from {}.": (plain != cells).sum(), "left out {} of scraped JavaScript.": scripts.sum()}
    for cause, count in changes.items():
        if count:
            notes.append(Note(cause.format(counted(count, "cell")), file=table.label, column=str(cells.name)))
    return plain.mask(scripts, "")


def _no_match(table: Table, noun: str, theirs: pd.Index, ours: pd.Index) -> HeedError:
    cause = (
        f"No row of {table.label} matches the interactions. Its {noun} ids look like {_examples(theirs)}, "
        f"and theirs like {_examples(ours)}."
    )
    return HeedError(cause, "Write the ids the same way in both, or check {column}.", table.label)


def _examples(ids: pd.Index) -> str:
    return ", ".join(quoted(text, 40) for text in ids[:3])


def without_markup(cells: pd.Series) -> pd.Series:
    """The text that a browser would show. Tags go only where the column is plainly HTML, and leave some text."""
    plain = cells
    if cells.str.contains(_SURE).any():
        plain = plain.str.replace(_UNSEEN, " ", regex=True)
        plain = plain.str.replace(rf"(?i)</?(?:{_INLINE}){_REST}", "", regex=True)
        plain = plain.str.replace(rf"(?i)</?(?:{_BLOCK}){_REST}", " ", regex=True)
        plain = plain.where((plain.str.strip() != "") | cells.str.contains(_SURE), cells)
    escaped = plain.str.contains(_ENTITY)
    if escaped.any():
        once = plain[escaped].str.replace(r"&(?:amp;)+(#?\w+;)", r"&\1", regex=True)  # exports often escape twice
        plain = plain.mask(escaped, once.str.replace(_ENTITY, _character, regex=True))
    changed = plain != cells
    return plain.mask(changed, plain[changed].str.replace("[\\s\xa0]+", " ", regex=True).str.strip())


def _character(entity: re.Match[str]) -> str:
    """`html.unescape` alone would find the entity &not in "&notes;"."""
    return html.unescape(entity[0]) if entity[0][1] == "#" else html5.get(entity[0][1:], entity[0])
