"""Dislikes, weights and the table of users."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from recsys_core.store.datasets import read_dataset, write_dataset
from recsys_core.store.zips import pack, unpack
from tests.data.conftest import frame

# Ann's likes are a, c, d and f. Her last order has f and g, and the one before d and e. Bo only ever disliked.
RATED = frame("ann:a:5 ann:b:1 ann:c:4 ann:d:3 ann:e:2 ann:f:5 ann:g:1 bo:a:1", "rating").assign(
    order_id=list("12344556")
)


def items_of(data, numbers):
    return "".join(data.items.index[numbers])


def test_a_dislike_is_neither_a_like_nor_a_target_and_stays_seen():
    data = load_data(RATED, dislike_below=3)
    assert items_of(data, data.events["item"]) == "acdf" and list(data.events["subset"]) == [0, 0, 1, 2]
    assert data.dislikes.to_numpy().tolist() == [[0, 1, 0, 1], [0, 4, 1, 2], [0, 6, 2, 1], [1, 0, 0, 1]]
    assert [items_of(data, data.train.seen_by(user)) for user in range(3)] == ["abc", "a", ""]
    assert [items_of(data, data.known.seen_by(user)) for user in range(3)] == ["abcde", "a", ""]
    assert items_of(data, data.today.seen_by(0)) == "abcdefg"
    assert (data.known.seen.sum(), data.known.matrix.sum(), data.known.popularity[0]) == (6, 3, 1)
    assert data.fingerprint != replace(data, dislikes=data.dislikes[:0]).fingerprint


def test_every_view_of_a_dataset_carries_its_dislikes_and_names():
    data = load_data(RATED, dislike_below=3, users=pd.DataFrame({"user": ["bo"], "name": ["Bo B"]}))
    assert items_of(data, data.without_test().known.seen_by(0)) == "abcde"
    assert items_of(data, data.undivided().train.seen_by(0)) == "abcdefg"
    assert list(data.without_test().user_names) == ["ann", "Bo B"]


def test_the_latest_rating_decides_a_pair_that_was_both_liked_and_disliked(pairs):
    data = load_data(frame("u:a:5 u:b:1 u:c:1 u:a:2 u:b:4 u:c: u:d:", "rating").assign(order_id=1))
    assert pairs(data) == [("u", "b"), ("u", "d")]
    assert (items_of(data, data.dislikes["item"]), list(data.dislikes["rating"])) == ("ca", [1, 2])


def test_a_dislike_rated_zero_may_be_no_rating_at_all():
    assert "include 1 row rated 0" in " ".join(
        load_data(frame("u:a:0 u:b:1 u:c:9", "rating"), dislike_below=6).report.warnings
    )


def test_amounts_add_up_and_a_return_cancels_its_purchase(pairs):
    rows = frame("u:a:-1 u:b:2 u:a:4 u:c:1 u:c:-1 u:d:-3 u:b:3 u:e:", "quantity").assign(order_id=1)
    assert not load_data(rows).has_weights and set(load_data(rows).train.weights) == {1}
    data = load_data(rows, columns={"weight": "quantity"})
    assert (items_of(data, data.events["item"]), list(data.events["weight"])) == ("bae", [5, 3, 1])
    assert items_of(data, data.dislikes["item"]) == "cd"


@pytest.mark.parametrize("unit", [1, 60])
def test_weights_are_damped_against_the_median_of_training_alone(unit):
    rows = frame("u:c u:b u:a u:d u:e").assign(minutes=unit * np.array([2, 6, 18, 42, 1000]))
    data = load_data(rows, columns={"weight": "minutes"})
    assert data.known.weights.dtype == np.float32
    assert list(data.known.weights) == pytest.approx([np.log2(4 / 3), 1, 2, 3])
    assert list(data.train.weighted.toarray()[0]) == pytest.approx([2, 1, np.log2(4 / 3), 0, 0])
    assert list(data.train.matrix.toarray()[0]) == [1, 1, 1, 0, 0]


def test_a_table_of_users_gives_names_and_attributes(write, tmp_path):
    write("user,item\nu1,a\nu2,a\nu3,a\n")
    assert load_data(tmp_path).user_attributes.shape == (3, 0)
    write("id,Full name,age,city\nu3,Cy,30,Oslo\nu1,,41,Rome\nu9,Nobody,1,Nowhere\n", "users.csv")
    data = load_data(tmp_path)
    assert list(data.user_names) == ["u1", "u2", "Cy"]
    assert data.user_attributes.fillna(0).to_numpy().tolist() == [[41, "Rome"], [0, ""], [30, "Oslo"]]


EVENTS = RATED.assign(plays=range(1, 9), time=pd.date_range("2021-01-01", periods=8), device="phone")
TABLES = {
    "items": pd.DataFrame({"item": ["a"], "title": ["A"], "text": ["About A"], "price": [1]}),
    "users": pd.DataFrame({"user": ["bo"], "name": ["Bo"], "age": [7]}),
    "social": pd.DataFrame({"user": ["bo"], "friend": ["ann"]}),
    "item_links": pd.DataFrame({"item": ["a"], "neighbor": ["b"]}),
}


def whole(source=EVENTS, **tables):
    return load_data(source, **TABLES | tables, dislike_below=3, columns={"weight": "plays"}, context=["device"])


def test_all_of_it_is_stored_and_travels_in_a_zip(tmp_path):
    data = whole()
    (tmp_path / "run.zip").write_bytes(pack(heed.train("popularity", data, tmp_path / "run", progress=False).path))
    back = unpack(tmp_path / "run.zip", "run.zip", tmp_path / "scratch").data
    assert back.digest == data.digest
    for table in ("events", "dislikes", "user_attributes"):
        pd.testing.assert_frame_equal(getattr(back, table), getattr(data, table))


@pytest.mark.parametrize(
    "table, change",
    [("dislikes", {"item": 99}), ("dislikes", None), ("events", {"weight": 0.0}), ("users", {"name": 1})],
)
def test_a_stored_dataset_that_was_altered_is_refused(tmp_path, table, change):
    write_dataset(whole(), tmp_path / "data")
    path = tmp_path / "data" / f"{table}.parquet"
    pd.read_parquet(path).assign(**change).to_parquet(path) if change else path.unlink()
    with pytest.raises(HeedError, match="damaged"):
        read_dataset(tmp_path / "data")


def test_resuming_names_the_table_that_changed(tmp_path):
    heed.train("popularity", whole(), tmp_path / "run", progress=False)
    heed.train("popularity", whole(), tmp_path / "run", resume=True, progress=False)
    changes = {
        "item titles": {"items": TABLES["items"].assign(title="B")},
        "item texts": {"items": TABLES["items"].assign(text="B")},
        "item attributes": {"items": TABLES["items"].assign(price=2)},
        "user names": {"users": TABLES["users"].assign(name="B")},
        "user attributes": {"users": TABLES["users"].assign(age=8)},
        "friends": {"social": TABLES["social"].assign(user="ann", friend="bo")},
        "item links": {"item_links": TABLES["item_links"].assign(neighbor="c")},
        "times": {"source": EVENTS.assign(time=EVENTS["time"] + pd.Timedelta(days=1))},
        "ratings": {"source": EVENTS.replace({"rating": {"2": "1"}})},
        "weights": {"source": EVENTS.assign(plays=1)},
        "context": {"source": EVENTS.assign(device="desk")},
    }
    for name, change in changes.items():
        with pytest.raises(HeedError, match=f"started with other {name} than"):
            heed.train("popularity", whole(**change), tmp_path / "run", resume=True)
