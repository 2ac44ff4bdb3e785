"""Handing a run's lists over. The table takes the old one's place whole or not at all, and replaces nothing else."""

import io
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recsys_core import paths
from recsys_core.errors import HeedError
from recsys_core.explain.customers import Voice
from recsys_core.explain.lists import giving_way
from recsys_core.ingest.read import databases
from recsys_core.jobs.tasks import batches
from recsys_core.progress import print_warnings, progress_bar
from recsys_core.rank.ranking import checked_k
from recsys_core.store.files import atomically, refuse_existing
from recsys_core.store.runs import StoredRun
from recsys_core.views.tables import as_csv

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

TABLE = "recommendations"
SCHEMA = pa.schema(
    {"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float64()}
    | {"reason": pa.string(), "because": pa.string(), "run": pa.string(), "made_at": pa.timestamp("us", "UTC")}
)
_SQLITE = (".db", ".sqlite", ".sqlite3")


def write_published(batches: Iterable[pd.DataFrame], to: str | Path, table: str = TABLE) -> None:
    """The place is checked before the first batch is asked for."""
    if databases.is_url(to) and not str(to).startswith("sqlite"):
        _to_database(batches, databases.parsed_url(str(to)), table)
        return
    path = paths.usable(databases.parsed_url(str(to)).database or "" if databases.is_url(to) else to)
    if databases.is_url(to) or path.suffix.lower() in _SQLITE:
        _to_database(batches, path, table)
        return
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise HeedError(
            f"Heed cannot publish to {path}.", "Give {to} a .parquet, .csv or .sqlite file, or a database URL."
        )
    if _columns_of(path) != SCHEMA.names:
        refuse_existing(path)
    with atomically(path) as draft, draft.open("wb") as file:
        (_write_csv if path.suffix.lower() == ".csv" else _write_parquet)(batches, file)


def _write_csv(batches: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        text = as_csv(batch)
        file.write((text.partition("\n")[2] if number else text).encode())


def _write_parquet(batches: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    with parquet.ParquetWriter(file, SCHEMA) as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_pandas(batch, SCHEMA, preserve_index=False))


def _columns_of(path: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return list(pd.read_csv(path, nrows=0) if path.suffix.lower() == ".csv" else parquet.read_schema(path).names)
    return []


def _to_database(batches: Iterable[pd.DataFrame], database: "Path | URL", name: str) -> None:
    """The rows are made first, so that the transaction is short. It keeps the table, with its views and its grants."""
    way_out = "Check that this user may write there, or choose another {table}."
    with databases.connected(database, f"the table {name!r}", way_out, write=True) as connection:
        _table(connection, name)
    with tempfile.TemporaryFile() as spool:
        _write_parquet(batches, spool)
        with databases.connected(database, f"the table {name!r}", way_out, write=True) as connection:
            if connection.dialect.name == "sqlite":  # whose driver would commit a new table at once
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            table = _table(connection, name)
            table.create(connection, checkfirst=True)
            if connection.dialect.name == "postgresql":  # readers go on, and a second writer waits
                quoted = connection.dialect.identifier_preparer.format_table(table)
                connection.exec_driver_sql(f"LOCK TABLE {quoted} IN EXCLUSIVE MODE".replace("%%", "%"))
            connection.execute(table.delete())
            for batch in parquet.ParquetFile(spool).iter_batches(10_000):
                connection.execute(table.insert(), batch.to_pylist())
            connection.commit()


def _table(connection: "Connection", name: str) -> Any:
    import sqlalchemy as sql

    schema, _, bare = name.rpartition(".")
    found = sql.inspect(connection)
    have = found.get_columns(bare, schema or None) if found.has_table(bare, schema or None) else []
    if have and [column["name"] for column in have] != SCHEMA.names:
        raise HeedError(f"The table {name!r} holds something else, so Heed leaves it alone.", "Choose another {table}.")
    key = sql.Text().with_variant(sql.String(255), "mysql", "mariadb")
    time = sql.DateTime(timezone=True)
    types: dict[str, Any] = {"user_id": key, "rank": sql.Integer, "score": sql.Double, "made_at": time}
    columns = (sql.Column(one, types.get(one, sql.Text), index=one == "user_id") for one in SCHEMA.names)
    return sql.Table(bare, sql.MetaData(), *columns, schema=schema or None)


def publish(
    run: StoredRun,
    write: Callable[[Iterator[pd.DataFrame]], None],
    k: int,
    voice: Voice,
    ray: str | None = None,
    progress: bool = False,
) -> int:
    """Hand the table's batches to `write`. Returns the number of rows."""
    stamp = {"run": run.record.name, "made_at": datetime.now(UTC).replace(microsecond=0)}
    broken = Counter[str]()
    sizes = list[int]()
    most = checked_k(k) * (run.data.n_users + 1)

    def stamped() -> Iterator[pd.DataFrame]:
        with progress_bar("Publishing", progress) as show:
            for batch in batches(run, k, voice, broken, ray):
                sizes.append(len(batch))
                show(sum(sizes), most, "")
                yield batch.assign(**stamp)

    write(stamped())
    print_warnings(giving_way(broken))
    return sum(sizes)


def as_download(run: StoredRun, language: str, verb: str | None) -> bytes:
    file = io.BytesIO()
    file.write("\ufeff".encode())  # Excel needs the mark
    publish(run, partial(_write_csv, file=file), 10, Voice(language, verb))
    return file.getvalue()
