"""Which header plays which role: proposed from the spellings and the cells, and overridden by the user."""

import re
from collections.abc import Mapping

from recsys_core.data.notes import Refusal, listed, quoted
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.joined import propose_words
from recsys_core.ingest.parse.numbers import is_blank
from recsys_core.ingest.parse.times import holds_clock, holds_dates
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import REGRET, ROLES, role_key, spelling

Proposal = dict[str, list[str]]  # role -> the headers that could play it: none, one, or several if the choice is open
_IDS = ("user_id", "item_id", "item_list")
_MOST_HEADERS = 200  # in a message
_OTHER_DATES = f"birth|^dob$|releas|publi|signup|regist|joined|since|{REGRET}"  # which are not the event's own
_CLOCK_NAMES = (
    "(order|event|sale|trans|transaction|purchase|invoice)?(time|hour)(ofday)?"
    "|(uhr)?zeit|heure|hora|时间|時間|時刻|시간"
)
_COLON = r"(?i)\d(?::\d\d|[时時点시]| ?[ap]m)"
_DURATIONS = "play|watch|listen|view|dwell|read|run|lead|wait|elaps|total|cook|prep|dura|dauer|length|spent|时长"


def headers_for(tables: Mapping[str, Table], name: str, role: str) -> list[str]:
    """The headers that a role may take. An item's title and text may stand on the rows of its events."""
    own = tables[name].headers if name in tables else []
    joined = tables["interactions"].headers if name == "items" and role != "item_id" else []
    return list(dict.fromkeys(own + joined))


def propose_columns(tables: Mapping[str, Table], columns: Mapping[str, str] | None = None) -> dict[str, Proposal]:
    """For each table. With no table of items, "items" has the title and the text among the events' columns."""
    chosen = _chosen(tables, {} if columns is None else columns)
    proposal: dict[str, Proposal] = {}
    for name, table in tables.items():
        taken = {header for headers in chosen[name].values() for header in headers}
        free = {header: spelling(re.sub(r" \(\d+\)$", "", header)) for header in table.headers if header not in taken}
        if name == "interactions":
            clocks = _clocks(table, free)
            free = {header: word for header, word in free.items() if header not in clocks}
        proposal[name] = {}
        for role, words in ROLES[name].items():
            # Whatever the interactions call an id, a side table is likely to call it too.
            shared = {spelling(header) for header in proposal["interactions"].get(role, []) if role != "timestamp"}
            # Beside a column of single items, "items" is more likely a count than a list.
            vague = frozenset() if role == "item_list" and proposal[name]["item_id"] else words.vague
            matches = ([header for header in free if free[header] in tier] for tier in (words.spellings, shared, vague))
            found = next(filter(None, matches), [])
            proposal[name][role] = chosen[name].get(role, found[:1] if words.lenient else found)

    table, events = tables["interactions"], proposal["interactions"]
    spare = [header for header in table.headers if [header] not in (*events.values(), *chosen["items"].values())]
    if not events["timestamp"] and "timestamp" not in chosen["interactions"]:
        events["timestamp"] = _only_dates(table, [header for header in spare if header not in clocks])
    if len(events["timestamp"]) == 1 and "time_of_day" not in chosen["interactions"]:
        events["time_of_day"] = _clock_of(table, events["timestamp"][0], clocks)
    if events["split"] and "weight" in spare and "weight" not in chosen["interactions"]:
        events["weight"] = ["weight"]  # as Heed's own exports have it
    spare = [header for header in spare if [header] not in events.values()]
    if "items" not in tables:
        single = len(events["item_id"]) == 1 and not events["item_list"]
        proposal["items"] = propose_words(table, events["item_id"][0] if single else None, spare, chosen["items"])
    return proposal


def is_unsettled(name: str, role: str, proposal: Proposal) -> bool:
    """Whether a role has several candidates, or is needed and has none."""
    needed = ROLES[name][role].required and not (role == "item_id" and proposal.get("item_list"))
    return len(proposal[role]) > 1 or (needed and not proposal[role])


def resolve_columns(tables: Mapping[str, Table], columns: Mapping[str, str] | None = None) -> dict[str, dict[str, str]]:
    """Table -> role -> header, or a message that says what is missing or open."""
    mapping = {}
    for name, proposal in propose_columns(tables, columns).items():
        for role, headers in proposal.items():
            way_out = f"{{column:{role_key(name, role)}=HEADER}}"
            if len(headers) > 1:
                raise _rivals(tables[name], role, role_key(name, role), headers)
            required = headers and ROLES[name][role].required
            if is_unsettled(name, role, proposal) or (required and _is_value(headers[0], tables[name])):
                raise _missing(name, tables[name], role, way_out)
        mapping[name] = {role: headers[0] for role, headers in proposal.items() if headers}
    return mapping


def id_columns(table: Table, columns: Mapping[str, str], like: Mapping[str, str]) -> dict[str, str]:
    """Role -> header for the ids of a table that holds no events. The item is left out if no column stands out."""
    chosen = {role: columns[role] for role in _IDS if role in columns}
    proposal = propose_columns({"interactions": table}, chosen)["interactions"]
    roles = {}
    for role in _IDS:
        alike = [one for one in table.headers if role in like and spelling(one) == spelling(like[role])]
        headers = proposal[role] if role in chosen else alike or proposal[role]
        if len(headers) > 1:
            raise _rivals(table, role, role, headers)
        if headers:
            roles[role] = headers[0]
    if "user_id" not in roles or _is_value(roles["user_id"], table):
        raise _missing("interactions", table, "user_id", "{column:user_id=HEADER}")
    if "item_id" in roles and "item_list" in roles:
        del roles["item_id" if "item_list" in chosen else "item_list"]
    others = [header for header in table.headers if header != roles["user_id"]]
    if len(roles) == 1 and len(others) == 1:
        roles["item_list"] = others[0]
    return roles


def find_header(table: Table, wanted: str, option: str, headers: list[str] | None = None) -> str:
    """The header that the user means, forgiving case and spacing."""
    headers = headers or table.headers
    close = [header for header in headers if spelling(header) == spelling(wanted)]
    if wanted in headers:
        return wanted
    if not close or sum(one in table.headers for one in close) > 1:
        cause = f"{table.label} has no column {quoted(wanted)}. It has {_listed(table)}."
        raise Refusal(cause, f"Correct {{{option}}}.", table.label)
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
        if (place := places.get(key)) is None:
            raise HeedError(
                f"{quoted(str(key))} is not a role in these tables.", f"Give {{column}} one of {', '.join(places)}."
            )
        name, role = place
        table, possible = tables.get(name, tables["interactions"]), headers_for(tables, name, role)
        headers = [] if wanted in ("", None) else [find_header(table, str(wanted), "column", possible)]
        if headers and headers in chosen[name].values():
            way_out = f"Choose another with {{column:{role_key(name, role)}=HEADER}}."
            raise HeedError(f"The column {quoted(headers[0])} is given two roles.", way_out)
        chosen[name][role] = headers
    return chosen


def _only_dates(table: Table, spare: list[str]) -> list[str]:
    dates = [one for one in spare if could_be_time(table, one)]
    return dates if len(dates) == 1 else []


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


def _rivals(table: Table, role: str, key: str, headers: list[str]) -> Refusal:
    cause = f"{' and '.join(map(quoted, headers))} could each be {role}."
    return Refusal(cause, f"Choose one with {{column:{key}=HEADER}}.", table.label)


def _missing(name: str, table: Table, role: str, choosing: str) -> Refusal:
    names = [role for role, words in ROLES[name].items() if words.required]
    if len(table.headers) > len(names):
        names.append("strength" if name in ("social", "item_links") and len(table.headers) == 3 else "...")
    prefix = "" if name == "interactions" else f"{table.label if table.origins is None else name}="
    lines = name == "interactions" and len(table.headers) > 2 and all(one[0].isdigit() for one in table.headers)
    return Refusal(
        f"{table.label} has no {role} column: its first row reads {_listed(table)}.",
        f"If that is a header, choose the column with {choosing}. "
        "If the file has no header, name all its columns in order, as with {header}"
        + " or, if each line is a user and then all their items, with {header:user_id,item_list}"
        * lines,
        table.label,
        offers={"header": prefix + ",".join(names)},
    )


def _listed(table: Table) -> str:
    return listed((quoted(header, 40) for header in table.headers), _MOST_HEADERS)
