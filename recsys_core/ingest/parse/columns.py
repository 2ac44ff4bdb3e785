"""Which header plays which role: proposed from the spellings and the cells, and overridden by the user."""

import re
from collections.abc import Mapping

from recsys_core.data.notes import listed, quoted
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.details import propose_words
from recsys_core.ingest.parse.numbers import is_blank
from recsys_core.ingest.parse.times import holds_clock, holds_dates
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import NEGATIVE, ROLES, role_key, spelling

Columns = dict[str, dict[str, str]]  # table -> role -> header
Proposal = dict[str, list[str]]  # role -> the headers that could play it: none, one, or several if the choice is open
_MOST_HEADERS = 200  # in a message
_OTHER_DATES = f"birth|^dob$|releas|publi|signup|regist|joined|since|{NEGATIVE}"  # which are not the event's own
_CLOCK_NAMES = (
    "(order|event|sale|trans|transaction|purchase|invoice)?(time|hour)(ofday)?"
    "|(uhr)?zeit|heure|hora|时间|時間|時刻|시간"
)
_COLON = r"(?i)\d(?::\d\d|[时時点시]| ?[ap]m)"
_DURATIONS = "play|watch|listen|view|dwell|read|run|lead|wait|elaps|total|cook|prep|dura|dauer|length|spent|时长"


def headers_for(tables: Mapping[str, Table], name: str, role: str) -> list[str]:
    """The headers that a role may take. An item's title and text may stand on the rows of its events."""
    own = tables[name].headers if name in tables else []
    joined = name == "items" and role != "item_id" and "interactions" in tables
    return list(dict.fromkeys(own + tables["interactions"].headers)) if joined else own


def propose_columns(tables: Mapping[str, Table], columns: Mapping[str, str] | None = None) -> dict[str, Proposal]:
    """For each table. With no table of items, "items" has the title and the text among the events' columns."""
    chosen = _chosen(tables, columns or {})
    table = tables["interactions"]
    free = _free_headers(table, chosen["interactions"])
    clocks = _clocks(table, free)
    free = {header: word for header, word in free.items() if header not in clocks}
    events = _by_spelling("interactions", free, chosen["interactions"], {})
    proposal = {"interactions": events}
    for name in [name for name in tables if name != "interactions"]:
        proposal[name] = _by_spelling(name, _free_headers(tables[name], chosen[name]), chosen[name], events)

    spare = [header for header in table.headers if [header] not in (*events.values(), *chosen["items"].values())]
    if not events["timestamp"] and "timestamp" not in chosen["interactions"]:
        dates = [header for header in spare if header not in clocks and could_be_time(table, header)]
        events["timestamp"] = dates if len(dates) == 1 else []
    if len(events["timestamp"]) == 1 and "time_of_day" not in chosen["interactions"]:
        events["time_of_day"] = _clock_of(table, events["timestamp"][0], clocks)
    if events["split"] and "weight" in spare and "weight" not in chosen["interactions"]:
        events["weight"] = ["weight"]  # as Heed's own exports have it
    if "items" not in tables:
        spare = [header for header in spare if [header] not in events.values()]
        single = len(events["item_id"]) == 1 and not events["item_list"]
        proposal["items"] = propose_words(table, events["item_id"][0] if single else None, spare, chosen["items"])
    return proposal


def is_unsettled(name: str, role: str, proposal: Proposal) -> bool:
    """Whether a role has several candidates, or is needed and has none."""
    needed = ROLES[name][role].required and not (role == "item_id" and proposal.get("item_list"))
    return len(proposal[role]) > 1 or (needed and not proposal[role])


def resolve_columns(tables: Mapping[str, Table], columns: Mapping[str, str] | None = None) -> Columns:
    proposals = propose_columns(tables, columns)
    return {name: settled(tables.get(name) or tables["interactions"], name, proposals[name]) for name in proposals}


def propose_alone(table: Table, name: str, columns: Mapping[str, str], before: Columns) -> Proposal:
    """For a table that is read apart from its dataset. A header keeps the role that it had there, in `before`."""
    chosen = _chosen({name: table}, columns)[name]
    free = _free_headers(table, chosen)
    for role, earlier in before.get(name, {}).items():
        if alike := [header for header in free if free[header] == spelling(earlier)]:
            chosen.setdefault(role, alike[:1])
    events = {role: [header] for role, header in before.get("interactions", {}).items()}
    return _by_spelling(name, _free_headers(table, chosen), chosen, events)


def settled(table: Table, name: str, proposal: Proposal) -> dict[str, str]:
    """Role -> header, or a message that says what is missing or open."""
    for role, headers in proposal.items():
        if len(headers) > 1:
            cause = f"{' and '.join(map(quoted, headers))} could each be {role}."
            raise HeedError(cause, f"Choose one with {{column:{role_key(name, role)}=HEADER}}.", table.label)
        required = headers and ROLES[name][role].required
        if is_unsettled(name, role, proposal) or (required and _is_value(headers[0], table)):
            raise _missing(name, table, role)
    return {role: headers[0] for role, headers in proposal.items() if headers}


def find_header(table: Table, wanted: str, option: str, headers: list[str] | None = None) -> str:
    """The header that the user means, forgiving case and spacing."""
    headers = headers or table.headers
    close = [header for header in headers if spelling(header) == spelling(wanted)]
    if wanted in headers:
        return wanted
    if not close or sum(one in table.headers for one in close) > 1:
        cause = f"{table.label} has no column {quoted(wanted)}. It has {_listed(table)}."
        raise HeedError(cause, f"Correct {{{option}}}.", table.label)
    return close[0]


def could_be_time(table: Table, header: str, day_numbers: bool = False) -> bool:
    """A column that is mostly empty would cost most of the rows."""
    cells = table.sample[header]
    if re.search(_OTHER_DATES, spelling(header)) or not holds_dates(cells, day_numbers):
        return False
    return bool(is_blank(cells).mean() <= 0.5)


def _chosen(tables: Mapping[str, Table], columns: Mapping[str, str]) -> dict[str, Proposal]:
    places = {
        role_key(name, role): (name, role) for name in ROLES for role in ROLES[name] if headers_for(tables, name, role)
    }
    chosen: dict[str, Proposal] = {name: {} for name in ROLES}
    for key, wanted in columns.items():
        if key not in places:
            raise HeedError(
                f"{quoted(str(key))} is not a role in these tables.", f"Give {{column}} one of {', '.join(places)}."
            )
        name, role = places[key]
        table = tables.get(name) or tables["interactions"]
        possible = headers_for(tables, name, role)
        headers = [] if wanted in ("", None) else [find_header(table, str(wanted), "column", possible)]
        if headers and headers in chosen[name].values():
            way_out = f"Choose another with {{column:{role_key(name, role)}=HEADER}}."
            raise HeedError(f"The column {quoted(headers[0])} is given two roles.", way_out)
        chosen[name][role] = headers
    return chosen


def _free_headers(table: Table, chosen: Proposal) -> dict[str, str]:
    """Those that the user gave no role, with their spellings. A second "Price" is spelt as the first."""
    taken = {header for headers in chosen.values() for header in headers}
    return {header: spelling(re.sub(r" \(\d+\)$", "", header)) for header in table.headers if header not in taken}


def _by_spelling(name: str, free: Mapping[str, str], chosen: Proposal, events: Proposal) -> Proposal:
    proposal: Proposal = {}
    for role, words in ROLES[name].items():
        # Whatever the interactions call an id, a side table is likely to call it too.
        shared = {spelling(header) for header in events.get(role, []) if role != "timestamp"}
        # Beside a column of single items, "items" is more likely a count than a list.
        vague = frozenset() if role == "item_list" and proposal["item_id"] else words.vague
        matches = ([header for header in free if free[header] in tier] for tier in (words.spellings, shared, vague))
        found = next(filter(None, matches), [])
        proposal[role] = chosen.get(role, found[:1] if words.lenient else found)
    return proposal


def _clocks(table: Table, free: Mapping[str, str]) -> list[str]:
    """The columns that may hold the time of day, beside a column of dates. Bare numbers need a header that says so."""
    tops = {one: table.sample[one].iloc[:500] for one, word in free.items() if not re.search(_DURATIONS, word)}
    likely = [one for one in tops if re.fullmatch(_CLOCK_NAMES, free[one]) or tops[one].str.contains(_COLON).any()]
    clocks = [header for header in likely if holds_clock(tops[header])]
    if clocks and any(holds_dates(table.sample[header]) for header in table.headers if header not in clocks):
        return clocks
    return []


def _clock_of(table: Table, day: str, clocks: list[str]) -> list[str]:
    """Of several, the one that is named like the day. None, if the day has times of its own."""
    if table.sample[day].str.contains(r":\d*[1-9]|[1-9]0?:|\d{9}|[時时시]").any():
        return []
    alike = [header for header in clocks if spelling(header)[:3] == spelling(day)[:3]]
    return next((found for found in (alike, clocks) if len(found) == 1), [])


def _is_value(header: str, table: Table) -> bool:
    """Whether a header is really the first cell of its column. pandas numbers columns 0, 1, 2."""
    numbered = table.headers == [str(number) for number in range(len(table.headers))]
    return header.isdigit() and not numbered


def _missing(name: str, table: Table, role: str) -> HeedError:
    headers = table.headers
    way_out = (
        f"If that is a header, choose the column with {{column:{role_key(name, role)}=HEADER}}. "
        "If the file has no header, name all its columns in order, as with {header}"
    )
    if name == "interactions" and len(headers) > 2 and all(header[0].isdigit() for header in headers):
        way_out += " or, if each line is a user and then all their items, with {header:user_id,item_list}"
    names = [role for role, words in ROLES[name].items() if words.required]
    if len(headers) > len(names):
        names.append("strength" if name in ("social", "item_links") and len(headers) == 3 else "...")
    prefix = "" if name == "interactions" else f"{table.label if table.origins is None else name}="
    cause = f"{table.label} has no {role} column: its first row reads {_listed(table)}."
    return HeedError(cause, way_out, table.label, offers={"header": prefix + ",".join(names)})


def _listed(table: Table) -> str:
    return listed((quoted(header, 40) for header in table.headers), _MOST_HEADERS)
