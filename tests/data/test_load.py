import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recsys_core.data.dataset import Subset
from recsys_core.data.options import DataOptions
from recsys_core.data.splits import judged_users
from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data, prepare
from recsys_core.ingest.records import interpret
from recsys_core.ingest.sources import read_source


def warned(data, words):
    return any(words in warning for warning in data.report.warnings)


def test_the_sample_loads_under_its_label():
    data = load_data("sample")
    assert data.name == "Book club (simulated)"
    assert data.has_times and len(data.social) and all(data.items["text"])


def test_dataframes_become_a_dataset_of_the_stated_types():
    events = pd.DataFrame(
        {
            "user": ["u10", "u2", "u2"],
            "item": pd.Categorical([10, 9, 10]),
            "time": pd.to_datetime(["2021-01-03", "2021-01-02", "2021-01-01"]),
            "rating": [4, 5, None],
            "device": ["phone", None, "desk"],
            "price": [1.5, None, 3],
        },
        index=[5, 5, 3],
    )
    items = pd.DataFrame(
        {"item_id": [11, 9], "title": ["Eleven", None], "year": [1999, None], "tags": [["a", "b"], []]}
    )
    social = pd.DataFrame({"user_id": ["u10"], "friend_id": ["u2"]})
    data = load_data(events, items=items.set_index("item_id"), social=social, context=["device", "price"])

    assert list(data.users) == ["u2", "u10"]
    catalogue = {
        "title": ["", "", "Eleven"],
        "text": "",
        "year": [np.nan, np.nan, 1999],
        "tags": ["", "", "a|b"],
    }
    pd.testing.assert_frame_equal(data.items, pd.DataFrame(catalogue, pd.Index(["9", "10", "11"], name="item_id")))
    expected = {
        "user": [0, 0, 1],
        "item": [1, 0, 1],
        "subset": np.zeros(3, np.int8),
        "timestamp": pd.date_range("2021-01-01", periods=3, unit="us"),
        "rating": [np.nan, 5, 4],
    }
    pd.testing.assert_frame_equal(data.events, pd.DataFrame(expected), check_index_type=True)
    pd.testing.assert_frame_equal(
        data.context, pd.DataFrame({"device": ["desk", "", "phone"], "price": [3, np.nan, 1.5]})
    )
    assert data.social.tolist() == [[1, 0]]
    assert (data.links.shape, data.links.dtype, data.social.dtype) == ((0, 2), np.int64, np.int64)
    assert (data.report.start, data.report.end) == ("2021-01-01T00:00:00+00:00", "2021-01-03T00:00:00+00:00")


def test_events_of_one_time_keep_their_row_order_and_the_share_is_given(write, pairs):
    path = write("user,item,time\na,9,2021-01-02\na,1,2021-01-02\na,5,2021-01-02\na,7,2021-01-01\n")
    data = load_data(path, split="last-event")
    assert [item for _, item in pairs(data)] == ["7", "9", "1", "5"]
    assert warned(data, "75% of events share their time")


def test_a_decimal_comma_is_read(write):
    assert list(load_data(write("user;item;rating\na;1;4,5\nb;2;3\n")).events["rating"]) == [4.5, 3]


@pytest.mark.parametrize(("other", "amounts"), [("3", [1200, 3]), ("3,5", [1200, 3.5]), ("3.5", [1.2, 3.5])])
def test_a_point_in_a_semicolon_file_follows_its_column_and_gets_a_warning_where_nothing_settles_it(
    write, other, amounts
):
    path = write(f"user;item;plays\na;1;1.200\nb;2;{other}\n")
    data = load_data(path, columns={"weight": "plays"}, keep="plays>1.100")
    assert list(data.events["weight"]) == amounts
    assert bool(warned(data, "'1.200' is read with its point between thousands")) == (other == "3")


@pytest.mark.parametrize(
    "separator, cells, expected",
    [
        (";", ["1.234", "2"], [1234, 2]),
        (";", ["1.234", "0.125"], [1.234, 0.125]),
        (",", ["1.234", "2"], [1.234, 2]),
        (";", ["1,234", "2"], [1.234, 2]),
        (",", ['"1,234"', "2"], [1234, 2]),
        (";", ["1.299,50", "1.000"], [1299.5, 1000]),
        (";", ["1,299.50", "1,000"], [1299.5, 1000]),
        (",", ["1 299.5", "N/A"], [1299.5, np.nan]),
        (",", ["$4.5", "４．５ €"], [4.5, 4.5]),
        (",", ["3", "many"], ["3", "many"]),
    ],
)
def test_an_attribute_is_numeric_only_if_its_whole_column_is(write, tmp_path, separator, cells, expected):
    write("user,item\na,0\n")
    write("item|price\n0|{}\n1|{}\n".replace("|", separator).format(*cells), "items.csv")
    np.testing.assert_array_equal(load_data(tmp_path).items["price"].tolist(), expected)


def test_a_stray_word_among_numbers_and_a_row_of_totals_are_reported(write, tmp_path):
    write("user,item\na,0\n")
    write("item,title,price\n" + "".join(f"{n},,2\n" for n in range(9)) + "9,,ask\nTotal,,18\n", "items.csv")
    data = load_data(tmp_path)
    assert data.n_items == 10
    assert warned(data, "row 11, column 'price': 'ask' is not a number") and warned(data, "total in row 12")


def test_narrow_and_sparse_columns_keep_their_values():
    frame = pd.DataFrame({"user": pd.arrays.SparseArray([1]), "item": [2], "rating": np.float32([4.1])})
    assert list(load_data(frame, min_rating=4.1).events["rating"]) == [4.1]


def test_rows_with_no_user_or_item_are_skipped_and_their_numbers_given(write, pairs):
    data = load_data(write("user,item\na,1\n,2\n\nb\nc,3\n"))
    assert pairs(data) == [("a", "1"), ("c", "3")]
    assert warned(data, "skipped 2 rows with no user or no item (row 3, 5)")


def test_rows_with_no_time_are_skipped_unless_none_has_one(write):
    assert warned(load_data(write("user,item,time\na,1,\nb,2,2021-01-03\n")), "1 row with no time (row 2)")
    assert not load_data(write("user,item,time\na,1,\n")).has_times


def test_a_repeat_is_one_interaction_at_its_first_time(write):
    data = load_data(write("user,item,time\na,1,2021-05-01\na,1,2021-01-01\n"))
    assert list(data.events["timestamp"]) == [pd.Timestamp("2021-01-01")]
    assert data.report.interactions == 1
    assert warned(data, "Merged 1 repeat")


def test_under_a_given_split_the_earlier_subset_keeps_a_repeat(write):
    rows = "a,1,2021-01-01,test\na,1,2021-02-01,Train\na,2,2021-03-01,validation\na,3,2021-04-01,test\n"
    data = load_data(write("user,item,time,split\n" + rows))
    assert list(data.events["subset"]) == [Subset.TRAIN, Subset.VALID, Subset.TEST]
    assert data.events["timestamp"][0] == pd.Timestamp("2021-02-01")


@pytest.mark.parametrize(
    "name, header, field, noun",
    [
        ("social", "user_id,friend_id", "social", "user"),
        ("item_links", "item_id,neighbor_id", "links", "item"),
    ],
)
def test_bad_friends_and_links_are_dropped_and_counted(write, tmp_path, name, header, field, noun):
    write("user,item\na,a\nb,b\nc,c\n")
    write(f"{header}\nc,a\na,b\na,b\nb,b\na,x\nx,b\n", f"{name}.csv")
    data = load_data(tmp_path)
    assert getattr(data, field).tolist() == [[0, 1], [2, 0]]
    assert data.report.friendships + data.report.item_links == 2
    for words in (
        f"2 rows naming 1 unknown {noun}, such as 'x'",
        "1 row linking an id to itself",
        "1 row repeating",
    ):
        assert warned(data, words)


@pytest.mark.parametrize(
    "name, header", [("social", "user,friend"), ("item_links", "item,neighbor"), ("items", "item,title")]
)
def test_a_side_table_that_matches_nothing_shows_ids_from_both(write, tmp_path, name, header):
    write("user,item\n1,1\n2,2\n")
    write(f"{header}\nx1,x2\n", f"{name}.csv")
    with pytest.raises(HeedError, match=rf"No row of {name}\.csv matches.*'x1'.*'1', '2'"):
        load_data(tmp_path)


def test_users_and_items_seen_only_in_test_are_kept_and_counted(write):
    data = load_data(write("user,item,split\na,1,train\na,2,valid\na,3,test\nb,1,test\n"))
    assert (data.n_users, data.n_items) == (2, 3)
    assert warned(data, "only in test: 1 user") and warned(data, "only in test: 1 item")


def test_text_in_any_script_arrives_whole(write, tmp_path):
    text = '紅楼夢 こころ गोदान ألف ليلة Misérables 👩‍🚀 a < b <3 "x"'
    write("user,item\na,1\n")
    pd.DataFrame({"item_id": [1], "text": [text]}).to_csv(tmp_path / "items.csv", index=False)
    assert load_data(tmp_path).texts == [text]


def test_a_core_repeats_until_stable_and_renumbers_the_side_tables(write, tmp_path, pairs):
    write("user,item\na,0\na,1\nb,1\nb,2\nc,2\nc,3\nd,2\nd,3\n")
    write("item\n0\n1\n2\n3\n4\n", "items.csv")
    write("user,friend\na,c\nd,c\n", "social.csv")
    records = interpret(read_source(tmp_path))
    data = prepare(records, DataOptions(core=2))
    assert pairs(data) == [("c", "2"), ("c", "3"), ("d", "2"), ("d", "3")]
    assert (list(data.items.index), data.social.tolist()) == (["2", "3"], [[1, 0]])
    untouched = prepare(records)
    assert (untouched.n_items, len(untouched.events)) == (5, 8)
    assert warned(data, "with fewer than 2") and not warned(untouched, "with fewer than")


@pytest.mark.parametrize(
    "text, options, message",
    [
        ("user,item\na,\n", {}, "the column 'item' is empty"),
        ("user,item\na,\n,b\n", {}, "nothing is left after skipping the rows with no user or no item"),
        ("user,item,rating\na,1,3\n", {"min_rating": 4}, "Nothing is left but dislikes.* Lower --min-rating"),
        ("user,item\na,1\n", {"core": 2}, "Nothing is left: .* Lower --core"),
        ("user,item,rating\na,1,3\n", {"dislike_below": 4}, "Nothing is left but dislikes.* Lower --dislike-below"),
        ("user,item\na,1\n", {"split": "last"}, r"The split \(last\) leaves nobody to judge"),
        ("user,item,split\na,1,test\n", {"split": "given"}, "leaves nothing in train"),
        ("user,item\na,1\n", {"min_rating": 0}, "needs a rating column"),
        ("user,item\na,1\n", {"split": "given"}, "needs a split column"),
        ("user,item\na,1\n", {"split": "fair"}, "no split 'fair'. Give --split one of"),
        ("user,item\na,1\n", {"context": ["mood"]}, "no column 'mood'.* --context"),
        ("user,item\na,1\n", {"context": ["item"]}, "already the item_id column"),
        ("user,item,rating\na,1,3\na,2,good\n", {}, "row 3, column 'rating': 'good' is not a number"),
        ("user,item,split\na,1,A\n", {}, "row 2, column 'split': 'A' is not train, valid or test"),
    ],
)
def test_a_step_that_fails_or_empties_the_data_is_named(write, text, options, message):
    with pytest.raises(HeedError, match=message):
        load_data(write(text), **options)


def test_a_folder_says_what_it_lacks_has_twice_or_leaves_unread(write, tmp_path):
    with pytest.raises(HeedError, match="no file or folder"):
        load_data(tmp_path / "missing")
    with pytest.raises(HeedError, match="no interactions table: it holds nothing"):
        load_data(tmp_path)
    write("user,item\na,1\n", "orders.csv")
    assert load_data(tmp_path).n_users == 1
    write("user,item,time\na,1,2021-01-01\n", "Interactions.csv")
    assert warned(load_data(tmp_path), "Not read: orders.csv")
    write("user\titem\na\t1\n", "interactions.tsv")
    with pytest.raises(HeedError, match=r"Interactions\.csv, interactions\.tsv could each be"):
        load_data(tmp_path)


@pytest.mark.skipif("HEED_REAL_DATA" not in os.environ, reason="HEED_REAL_DATA names no folder of real data")
@pytest.mark.parametrize(
    "folder, users, items, events, judged",
    [
        ("lastfm", 1_089, 3_624, 52_420, 293),
        ("movielens", 610, 3_650, 90_274, 610),
        ("ciao", 5_858, 10_685, 141_900, 444),
        ("raw/ml-latest-small", 610, 9_742, 100_836, 610),
    ],
)
def test_real_data_has_its_published_counts(folder, users, items, events, judged):
    data = load_data(Path(os.environ["HEED_REAL_DATA"], folder), dislike_below=0)
    assert (data.n_users, data.n_items, len(data.events)) == (users, items, events)
    assert judged_users(data.events["user"].to_numpy(), data.events["subset"].to_numpy(), Subset.TEST) == judged
