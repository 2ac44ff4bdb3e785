"""Which header plays which role: proposed from the spellings, and overridden by the user."""

from collections.abc import Mapping

from recsys_core.data.parse.roles import ROLES, spelling
from recsys_core.data.read.tables import Table
from recsys_core.errors import HeedError


def role_key(table: str, role: str) -> str:
    """A role as `columns` and --column name it."""
    return role if table == "interactions" else f"{table}.{role}"


def propose_columns(
    tables: Mapping[str, Table], columns: Mapping[str, str] | None = None
) -> dict[str, dict[str, list[str]]]:
    """Table -> role -> the headers that could play it: none, one, or several if the choice is open."""
    chosen = _chosen(tables, columns or {})
    proposal: dict[str, dict[str, list[str]]] = {}
    for name, table in tables.items():
        taken = {header for headers in chosen[name].values() for header in headers}
        free = {header: spelling(header) for header in table.headers if header not in taken}
        proposal[name] = {}
        for role, words in ROLES[name].items():
            # Whatever the interactions call an id, a side table is likely to call it too.
            shared = {spelling(header) for header in proposal["interactions"].get(role, [])}
            tiers = (words.spellings, shared, words.vague)
            matches = ([header for header in free if free[header] in tier] for tier in tiers)
            proposal[name][role] = chosen[name].get(role, next(filter(None, matches), []))
    return proposal


def resolve_columns(tables: Mapping[str, Table], columns: Mapping[str, str] | None = None) -> dict[str, dict[str, str]]:
    """Table -> role -> header, or a message that says what is missing or open."""
    mapping = {}
    for name, proposal in propose_columns(tables, columns).items():
        table = tables[name]
        for role, headers in proposal.items():
            flag = f"--column {role_key(name, role)}=HEADER"
            if len(headers) > 1:
                rivals = " and ".join(map(repr, headers))
                raise HeedError(f"{table.label}: {rivals} could each be {role}. Choose one with {flag}.")
            if ROLES[name][role].required and (not headers or _is_value(headers[0], table)):
                raise _missing(name, table, role, flag)
        mapping[name] = {role: headers[0] for role, headers in proposal.items() if headers}
    return mapping


def find_header(table: Table, wanted: str, flag: str) -> str:
    """The header that the user means, forgiving case and spacing."""
    close = [header for header in table.headers if spelling(header) == spelling(wanted)]
    if wanted in table.headers:
        return wanted
    if len(close) != 1:
        raise HeedError(f"{flag}: {table.label} has no column {wanted!r}. It has {_listed(table)}.")
    return close[0]


def _chosen(tables: Mapping[str, Table], columns: Mapping[str, str]) -> dict[str, dict[str, list[str]]]:
    places = {role_key(name, role): (name, role) for name in tables for role in ROLES[name]}
    chosen: dict[str, dict[str, list[str]]] = {name: {} for name in tables}
    for key, wanted in columns.items():
        if (place := places.get(key.strip().removeprefix("interactions."))) is None:
            raise HeedError(f"--column: {key!r} is not a role in these tables. Use {', '.join(places)}.")
        name, role = place
        headers = [] if wanted in ("", None) else [find_header(tables[name], str(wanted), f"--column {key}")]
        if headers and headers in chosen[name].values():
            raise HeedError(f"--column gives {headers[0]!r} two roles. Choose another column for {key}.")
        chosen[name][role] = headers
    return chosen


def _is_value(header: str, table: Table) -> bool:
    """Whether a header is really the first cell of its column. pandas numbers columns 0, 1, 2."""
    numbered = table.headers == [str(number) for number in range(len(table.headers))]
    return header.isdigit() and not numbered


def _missing(name: str, table: Table, role: str, flag: str) -> HeedError:
    names = ",".join(role for role, words in ROLES[name].items() if words.required)
    naming = f"name all its columns in order with --header {names},..."
    if name != "interactions":
        naming = f"add one that starts {names}"
    return HeedError(
        f"{table.label} has no {role} column: its first row reads {_listed(table)}. "
        f"If that is a header, choose the column with {flag}. If the file has no header, {naming}"
    )


def _listed(table: Table) -> str:
    return ", ".join(repr(header[:40]) for header in table.headers[:20])
