"""The published table: its reasons, and how it takes the old one's place."""

import json
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

import recsys_core as heed
from recsys_core.api.publishing import SCHEMA, write_published
from recsys_core.jobs import shards, tasks
from recsys_core.models.registry import MODELS
from tests.fixtures import killing
from tests.fixtures.postgres import execute
from tests.fixtures.tiny import finished
from tests.synthetic import N_USERS, village

PHRASES = ["Popular with other customers.", "Picked for you."]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = replace(village(), items=village().items.assign(title=[f"=书 {{{item}}}" for item in range(30)]))
    return heed.load_run(finished(tmp_path_factory.mktemp("published") / "trio", "trio", data))


def published(run, tmp_path, **options):
    run.publish(tmp_path / "lists.parquet", **options)
    return pd.read_parquet(tmp_path / "lists.parquet")


@pytest.mark.parametrize("model", MODELS)
def test_the_lists_are_todays_and_a_reason_leads_with_the_receipts_strongest_past_item(model, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD", 7)
    run = heed.load_run(finished(tmp_path / "run", model)).steer(
        tmp_path / "steered", exclude="i003", at_most="2:genre"
    )
    table, columns = published(run, tmp_path, k=3), ["user_id", "item_id", "rank", "score"]
    known, strangers = table.dropna(subset="user_id"), table[table["user_id"].isna()]
    pd.testing.assert_frame_equal(known[columns], run.recommend_all(3)[columns], check_dtype=False, atol=1e-5)
    assert list(table) == SCHEMA.names and len(strangers) == 3 and "i003" not in set(table["item_id"])
    named = known[known["because"] != "[]"]
    assert len(named) > 10 or model in ("popularity", "trending", "arse")  # so small an ARSE goes by the friends
    assert table["reason"][table["because"] == "[]"].isin(PHRASES).all()
    for row in named.iloc[::5].itertuples():
        past = village().items.index[village().today.of(village().user_number(row.user_id))]
        evidence = run.explain(row.user_id, row.item_id).evidence
        strongest = evidence[evidence["id"].isin(past)].nlargest(1, "effect").iloc[0]
        assert json.loads(row.because)[0] == {"kind": strongest["kind"], "id": strongest["id"]}
        assert row.reason.startswith(f"Because you chose “{strongest['label']}”")


def test_friends_are_named_only_if_asked_for_and_by_their_measured_effect(run, tmp_path):
    assert not published(run, tmp_path)[["reason", "because"]].stack().str.contains("friend").any()
    table = published(run, tmp_path, name_friends=True)
    led = table[table["because"].str.startswith('[{"kind": "friend"')]
    assert len(led) > 5
    for row in led.head(5).itertuples():
        evidence = run.explain(row.user_id, row.item_id).evidence.query("kind in ('friend', 'history')")
        assert row.reason.startswith(f"Because your friend {evidence.nlargest(1, 'effect')['id'].iloc[0]} chose")


def test_reasons_come_in_chinese_with_the_shops_verb_and_titles_as_typed(run, tmp_path):
    run.publish(tmp_path / "lists.csv", language="zh", verb="买过")
    reasons = pd.read_csv(tmp_path / "lists.csv")["reason"]
    assert reasons.str.fullmatch(r"因为你买过“=书 \{\d+\}”(和“=书 \{\d+\}”)?。|很多顾客都喜欢。|为你推荐。").all()
    assert reasons.str.startswith("因为").mean() > 0.5
    with pytest.raises(heed.HeedError, match="en or zh"):
        run.publish(tmp_path / "lists.csv", language="fr")


def in_sqlite(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("place", ["lists.csv", "lists.parquet", "shop.db", "postgres"])
def test_a_table_is_replaced_whole_or_not_at_all_and_nothing_else_ever_is(run, place, tmp_path, monkeypatch, request):
    to = request.getfixturevalue(place) if place == "postgres" else tmp_path / place
    ask = {"postgres": execute, "shop.db": in_sqlite}.get(place)

    def rows():
        if ask:
            return ask(to, "SELECT count(*) FROM recommendations")[0][0]
        return len(pd.read_csv(to) if place.endswith("csv") else pd.read_parquet(to))

    assert run.publish(to, 2) == rows() == 2 * (N_USERS + 1)
    if ask:
        ask(to, "CREATE VIEW firsts AS SELECT * FROM recommendations WHERE rank = 1")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(tasks, "reference_model", lambda _: 1 / 0)
        run.publish(to, 3)
    assert rows() == 2 * (N_USERS + 1)
    assert run.publish(to, 3) == rows() == 3 * (N_USERS + 1)
    if ask:
        assert ask(to, "SELECT count(*), count(user_id) FROM firsts") == [(N_USERS + 1, N_USERS)]
        ask(to, "CREATE TABLE stock (item_id text)")
    else:
        to.write_text("item_id\nbook\n")
    with pytest.raises(heed.HeedError, match=r"something else|overwrites nothing"):
        run.publish(to, table="stock")


@killing.forks
@pytest.mark.parametrize("place", ["shop.db", "postgres"])
def test_a_publish_that_is_killed_between_deleting_and_inserting_leaves_the_old_table(run, place, tmp_path, request):
    to = request.getfixturevalue(place) if place == "postgres" else tmp_path / place
    ask, batches = execute if place == "postgres" else in_sqlite, [published(run, tmp_path, k=3)]
    run.publish(to, 2, table="killed")

    def publish():
        parquet.ParquetFile.iter_batches = lambda *_: killing.kill_self()
        write_published(batches, to, "killed")

    assert killing.in_a_fork(publish) == signal.SIGKILL
    assert ask(to, "SELECT count(*), max(rank) FROM killed") == [(2 * (N_USERS + 1), 2)]


def test_an_item_that_was_rated_low_is_no_reason(tmp_path):
    data = replace(village(), events=village().events.assign(rating=np.where(village().events["item"] % 3, 5.0, 1.0)))
    table = published(heed.load_run(finished(tmp_path / "run", "ease", data)), tmp_path)
    named = [data.item_number(one["id"]) for cell in table["because"] for one in json.loads(cell)]
    assert named and all(item % 3 for item in named)
