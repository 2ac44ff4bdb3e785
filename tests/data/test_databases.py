"""SQLite files, and a real PostgreSQL server."""

import sqlite3
import traceback
from contextlib import closing

import pandas as pd
import pytest

from recsys_core import HeedError, load_data, load_run
from recsys_core.cli import main
from tests.data.conftest import refused, taken
from tests.fixtures.postgres import PASSWORD, execute, free_port

SECRETS = PASSWORD.split("@")
QUERY = "SELECT * FROM sales WHERE note NOT LIKE '%test%' AND note <> ':x=1' ORDER BY at;"


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my shop.db")) as connection:
        connection.executescript("""
            CREATE TABLE Invoice (InvoiceId, CustomerId, InvoiceDate);
            CREATE TABLE InvoiceLine (InvoiceLineId, InvoiceId, TrackId, Quantity);
            CREATE TABLE Artist (ArtistId, Name);
            CREATE TABLE Track (TrackId, Name);
            CREATE TABLE Customer (CustomerId, FirstName, LastName);
            CREATE TABLE "not ""used"" yet" (a);
            INSERT INTO Invoice VALUES (1, 'u', '2024-01-02'), (2, 'v', '2024-01-01');
            INSERT INTO InvoiceLine VALUES (1, 1, 7, 1), (2, 2, 8.0, 1), (3, 2, NULL, 1);
            INSERT INTO Artist VALUES (7, 'Band');
            INSERT INTO Track VALUES (7, 'Song');
            INSERT INTO Customer VALUES ('u', 'Ada', 'L');
        """)
    return path


def test_the_tables_of_an_sqlite_file_are_told_apart_as_files_are(sqlite):
    data = load_data(sqlite)
    assert (taken(data), data.titles[0], data.user_names[0]) == ("v8 u7", "Song", "Ada L")


@pytest.mark.parametrize("form", ["{}", "sqlite:///{}"])
def test_an_sqlite_file_takes_a_query_that_can_only_read(sqlite, form):
    before, source = sqlite.read_bytes(), form.format(sqlite)
    assert taken(load_data(source, query="SELECT CustomerId, InvoiceId AS item FROM Invoice")) == "u1 v2"
    for query in ("DELETE FROM Invoice RETURNING *", f"VACUUM INTO '{sqlite}.copy'", "SELECT * FROM Nothing"):
        with pytest.raises(HeedError, match=r"cannot read the query.*--query"):
            load_data(source, query=query)
    assert sqlite.read_bytes() == before and list(sqlite.parent.iterdir()) == [sqlite]


def test_a_query_needs_a_database_and_a_damaged_file_gets_a_message(write, sqlite):
    with pytest.raises(HeedError, match=r"no SQLite file.*Leave out --query"):
        load_data(write("user,item\nu,a\n"), query="SELECT 1")
    with pytest.raises(HeedError, match=r"cut\.db"):
        load_data(write(sqlite.read_bytes()[:200], "cut.db"))


@pytest.fixture(scope="module")
def shop(postgres):
    execute(
        postgres,
        """
        CREATE TABLE sales AS SELECT
            9007199254740992 + u AS user_id, ((u + step) % 7)::numeric(38, 10) AS item_id, 1 AS quantity,
            timestamptz '2024-01-01 09:00+09' + step * interval '1 day' AS at, false AS sent_back, '' AS note
            FROM generate_series(1, 4) u, generate_series(0, 3) step;
        UPDATE sales SET sent_back = true WHERE user_id = 9007199254740993 AND item_id = 1;
        CREATE TABLE goods AS SELECT 1 AS id, 'Jug' AS title, '007' AS code, 1.234 AS kg, ARRAY['a', 'b c'] AS tags;
        """,
    )
    return postgres


class TestPostgres:
    def test_typed_columns_stay_typed(self, shop):
        data = load_data(shop, query={"interactions": QUERY, "items": "TABLE goods"}, dislike="sent_back=true")
        assert (data.user_ids[0], data.item_ids[:2], refused(data)) == (
            "9007199254740993",
            ["0", "1"],
            "90071992547409931",
        )
        assert data.events["timestamp"].min() == pd.Timestamp("2024-01-01 00:00")
        assert data.attributes.loc["1"].to_dict() == {"code": "007", "kg": 1.234, "tags": "a|b c"}

    def test_update_repeats_the_query_and_the_password_is_neither_stored_nor_printed(self, shop, tmp_path, capsys):
        def heed(*words):
            with pytest.raises(SystemExit) as ended:
                main(list(map(str, words)))
            return ended.value.code

        assert heed("train", "popularity", "--data", shop, "--query", QUERY, "--out", tmp_path / "old") == 0
        execute(shop, "INSERT INTO sales VALUES (5, 1, 1, '2024-03-01', false, ''), (6, 1, 1, now(), false, 'a test')")
        assert heed("update", tmp_path / "old", "--data", shop, "--out", tmp_path / "new") == 0
        assert [load_run(tmp_path / name).data.n_users for name in ("old", "new")] == [4, 5]
        assert heed("inspect", shop, "--query", QUERY, "--json") == 0
        assert heed("inspect", shop) == heed("evaluate", shop) == heed("inspect", shop.replace("://", ":/")) == 2
        stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.json")).decode()
        assert QUERY in stored
        assert [secret for secret in SECRETS if secret in stored + "".join(capsys.readouterr())] == []

    @pytest.mark.parametrize(
        "change, query, message",
        [
            (lambda url: f"{url.rpartition(':')[0]}:{free_port()}/shop", QUERY, "cannot connect.*refused.*running"),
            (lambda url: url.replace("heed:", "other:"), QUERY, "cannot connect.*authentication failed"),
            (lambda url: url.replace("postgresql", "nothing"), QUERY, "cannot read nothing://heed:"),
            (lambda url: url.replace("postgresql", "postgresql+pg8000"), QUERY, "needs the package pg8000"),
            (lambda url: url.replace("/postgres", "x/postgres"), QUERY, "no database URL"),
            (lambda url: url.replace("postgresql", "postgres"), "SELECT * FROM sale", '"sale" does not exist.*--query'),
            (str, "SELECT * FROM sales WHERE false", "No rows come"),
            (str, "DELETE FROM sales RETURNING *", "one SELECT"),
            (str, "SELECT 1; COMMIT; DELETE FROM sales", "one SELECT"),
            (str, "SELECT * FROM sales FOR UPDATE", "read-only"),
        ],
    )
    def test_a_fault_gets_one_line_with_no_password_and_changes_nothing(self, shop, change, query, message):
        with pytest.raises(HeedError, match=message) as refusal:
            load_data(change(shop), query=query)
        shown = "".join(traceback.format_exception(refusal.value))
        assert "\n" not in str(refusal.value) and not any(secret in shown for secret in SECRETS)
        assert execute(shop, "SELECT count(*) FROM sales")[0][0] >= 16
