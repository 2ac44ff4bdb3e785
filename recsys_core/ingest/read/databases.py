"""A query's rows, from an SQLite file or from a server. No message holds the password."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from recsys_core.data import limits
from recsys_core.errors import HeedError
from recsys_core.ingest.read.tables import BATCH, Row, Table, from_frame

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

SQLITE = b"SQLite format 3\0"
_SERVERS = ("postgresql", "mysql", "mariadb")  # which take a time limit, and a transaction that can only read
_WAIT = 10  # seconds, for a server to answer


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"\s*[a-zA-Z][\w+]+://", source))


def is_database(source: object) -> bool:
    """Whether a query can be put to it."""
    if is_url(source):
        return True
    with suppress(OSError, TypeError, ValueError), Path(source).expanduser().open("rb") as file:  # type: ignore[arg-type]
        return file.read(len(SQLITE)) == SQLITE
    return False


def parsed_url(text: str) -> "URL":
    from sqlalchemy import exc, make_url  # which is slow to import, and seldom needed

    # People paste a password with its @ unescaped, and the rest of it would be taken for the host.
    text = re.sub(r"@(?=[^?]*@)", "%40", re.sub(r"^postgres://", "postgresql://", text.strip()))
    try:
        return make_url(text)
    except (exc.ArgumentError, ValueError):
        raise HeedError("That is no database URL.", "Write it like postgresql://USER@HOST:5432/DATABASE.") from None


def without_password(address: str, password: str) -> tuple[str, str]:
    """An address that is fit to show, and the password that it held, or else the one given."""
    if not is_url(address):
        return address, ""
    url = parsed_url(address)
    bare = url._replace(password=None).difference_update_query(["password"])
    return bare.render_as_string(), str(url.password or url.query.get("password") or password)


def with_password(address: str, password: str) -> str:
    return parsed_url(address).set(password=password).render_as_string(hide_password=False) if password else address


def tables_in(path: Path) -> dict[str, Row]:
    """The columns of each table and view of an SQLite file that has rows."""
    with connected(path, path.name, "Copy it again.") as connection:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
        names = connection.exec_driver_sql(listing).scalars().all()
        firsts = {name: connection.exec_driver_sql(f"{select_all(name)} LIMIT 1").first() for name in names}
    return {name: first._fields for name, first in firsts.items() if first}


def select_all(table: str) -> str:
    return 'SELECT * FROM "{}"'.format(table.replace('"', '""'))


def read_query(database: "Path | URL", query: str, label: str, header: Row | None = None) -> Table:
    with connected(database, label, "Correct {query}. It must be one SELECT.") as connection:
        result = connection.exec_driver_sql(query.strip().rstrip(";"), execution_options={"stream_results": True})
        rows: list[tuple[object, ...]] = []
        for batch in result.partitions(BATCH):
            rows += map(tuple, batch)
            limits.ROWS.check(len(rows), label)
    if not rows:
        raise HeedError(f"No rows come from {label}.", "Check {query}.", label)
    frame = pd.DataFrame(rows, columns=list(result.keys()), dtype=object)
    table = from_frame(frame, label, header)
    if isinstance(database, Path):  # SQLite keeps numbers as text just as readily
        return table
    kinds = dict(zip(table.headers, (pd.api.types.infer_dtype(column) for _, column in frame.items()), strict=False))
    return replace(table, texts=frozenset(name for name, kind in kinds.items() if kind == "string"))


@contextmanager
def connected(database: "Path | URL", label: str, way_out: str, *, write: bool = False) -> Iterator["Connection"]:
    """Errors are raised with no chain, as a driver's own may quote the whole address."""
    from sqlalchemy import NullPool, create_engine, exc

    if isinstance(database, Path):
        address = database.name
        server = False
        uri = f"{database.resolve().as_uri()}?mode={'rwc' if write else 'ro'}"
        url = parsed_url("sqlite://")
        settings = {"creator": lambda: _opened(uri)}
    else:
        address = database.set(query={}).render_as_string()
        server = database.get_backend_name() in _SERVERS
        url = database
        settings = {}
        if server and "connect_timeout" not in url.query:
            url = url.update_query_dict({"connect_timeout": str(_WAIT)})
    try:
        connection = create_engine(url, poolclass=NullPool, **settings).connect()
    except ImportError as error:
        raise HeedError(f"{address} needs the package {error.name}.", "Install it with pip.") from None
    except exc.NoSuchModuleError:
        way_out = "Give a database URL, like postgresql://USER@HOST/DATABASE, or download the file and give its path."
        raise HeedError(f"Heed cannot read {address}.", way_out) from None
    except (exc.SQLAlchemyError, ValueError, TypeError) as error:
        way_out = "Check that it is running, and the address, the user and the password."
        raise HeedError(f"Heed cannot connect to {address}: {_reason(error)}.", way_out) from None
    try:
        with connection:
            connection.execution_options(no_parameters=True)  # so that % is no placeholder
            if server and not write:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection
    except exc.SQLAlchemyError as error:
        raise HeedError(
            f"Heed cannot {'write' if write else 'read'} {label}: {_reason(error)}.", way_out, label
        ) from None


def _opened(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would write other files
    return connection


def _reason(error: Exception) -> str:
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
