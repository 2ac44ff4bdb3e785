"""Low ratings and returns are no likes, and their items never come back."""

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core import load_data
from recsys_core.data.dataset import Subset
from tests.data.conftest import frame, note, refused, taken


@pytest.mark.parametrize(
    "ratings, low",
    [
        ("0.5 2.5 3 5", "0.5 2.5"),
        ("1 2 3 4 5", "1 2"),
        ("1 5 6 10", "1 5"),
        ("1 3 4 7", "1 3"),
        ("0 49 50 100", "0 49"),
        ("-1 1", "-1"),
        ("0 1", "0"),
        ("3 4 5", ""),
        ("1 1", ""),
        ("1 1 2 3 40", ""),  # counts of plays
    ],
)
def test_ratings_below_the_middle_of_their_scale_are_dislikes(ratings, low):
    rows = pd.DataFrame({"user": ratings.split(), "item": "a", "rating": ratings.split()})
    assert list(load_data(rows).dislikes["rating"]) == list(map(float, low.split()))


def test_heed_says_so_and_zero_or_a_split_column_counts_every_row():
    rows = frame("u:a:0.5 u:b:5", "rating")
    data = load_data(rows)
    assert (taken(data), refused(data)) == ("ub", "ua") and "--dislike-below 0" in str(note(data, "below 2.75"))
    assert data.report.options.dislike_below == 2.75
    assert (
        taken(load_data(rows, dislike_below=0)) == taken(prepared := load_data(rows.assign(split="train"))) == "ua ub"
    )
    assert note(prepared, "taken as prepared")


@pytest.mark.parametrize(
    "header, cells, options",
    [
        ("rating", "5,5,3,4,5", {"min_rating": 4}),
        ("rating", "5,5,3,4,5", {"keep": "rating>=4"}),
        ("Qty", "1,2,-1,1,1", {}),
        ("Quantity", "1,2 pcs,(1),1,1", {}),
        ("数量", "1,2,1-,1,", {}),
        ("Quantity", "1,2,-1,1,1", {"keep": "Quantity>0"}),
        ("Antal", "1,2,-1,1,1", {"columns": {"quantity": "Antal"}}),
        ("spent", "1,2,-1,1,1", {"columns": {"weight": "spent"}}),
        ("returned", ",,yes,,", {"dislike": "returned=yes"}),
        ("returned", ",,yes,,", {"keep": "returned!=yes"}),
        ("Retoure", "0,0,1,0,0", {"keep": "Retoure=0"}),
        ("back_on", ",NULL,2024-02-01,,", {"dislike": "back_on!="}),
        ("status", "Sent,Sent,Returned,Sent,Sent", {"keep": "status=sent"}),
        ("what", "buy,buy,undo,buy,buy", {"keep": "what=buy", "dislike": ["what=undo"]}),
    ],
)
def test_a_return_or_a_low_rating_cancels_its_purchase_however_it_is_written(header, cells, options):
    data = load_data(frame("u:a u:b u:a v:a v:c").assign(**{header: cells.split(",")}), **options)
    assert (taken(data), refused(data)) == ("ub va vc", "ua")


def test_a_view_that_keep_drops_is_no_dislike_and_nor_is_anything_after_the_last_date():
    rows = frame("u:a:view u:b:view u:a:buy v:b:buy", "event")
    assert (taken(data := load_data(rows, keep="event=buy")), refused(data)) == ("ua vb", "")
    rows = frame(
        "u:a:2023-01-01:1 v:a:2024-01-01:5 u:b:2024-01-02:5 v:b:2025-01-01:1 w:a:2023-01-01:1", "date", "rating"
    )
    data = load_data(rows, keep=["date>=2024-01-01", "date<2025-01-01"])
    assert (taken(data), refused(data), data.user_ids) == ("va ub", "ua", ["u", "v"])


def test_a_fault_in_a_row_that_keep_drops_stops_nothing():
    rows = frame("u:a:5:2024-01-01:ok u:b:good:soon:bad", "rating", "time", "state")
    assert taken(load_data(rows, keep="state=ok")) == "ua"


def test_a_part_that_is_returned_leaves_a_like_and_a_quantity_of_zero_is_nothing():
    data = load_data(frame("u:a:3 u:a:-1 v:a:0 w:a:-1", "qty"))
    assert (taken(data), refused(data), data.has_weights) == ("ua", "wa", False)


def test_a_purchase_that_is_returned_after_the_cut_trains_and_is_then_in_no_history_reason_or_list():
    rows = frame("u:a:1 u:b:1 u:c:1 u:d:1 u:a:-1 v:a:1 v:e:1 v:b:1 v:c:1 w:e:1 w:a:1 w:d:1 w:f:1", "qty")
    data = load_data(rows)
    assert data.dislikes[["item", "subset"]].to_numpy().tolist() == [[0, Subset.TEST]]
    assert (list(data.train.of(0)), list(data.today.of(0))) == ([0, 1], [1, 2, 3])
    run = heed.train("itemknn", data, progress=False)
    assert set(run.recommend("u")["item_id"]) == {"e", "f"} and "a" not in set(run.explain("u", "e").evidence["id"])


@pytest.mark.parametrize("test", ["returned=yes", "return_date!="])
def test_a_row_that_says_when_it_came_back_is_a_like_until_then(test):
    rows = "u:a:2024-01-01:yes:2024-02-01 u:b:2024-01-02:yes:2024-01-02 u:c:2024-01-03:: u:d:2024-01-04::"
    data = load_data(frame(rows, "date", "returned", "return_date"), dislike=test)
    assert (taken(data), refused(data), list(data.dislikes["subset"])) == ("ua uc ud", "ub ua", [0, 2])


@pytest.mark.parametrize("dated", [True, False])
def test_a_file_of_returns_cancels_from_its_date_or_else_from_the_purchase(write, tmp_path, dated):
    write(
        "user,item,date\n" + "".join(f"u,{item},2024-01-0{day}\n" for day, item in enumerate("abcd", 1)), "orders.csv"
    )
    write("user,item,return_date\nu,a,2024-02-01\n" if dated else "user,item\nu,a\n", "Returns.csv")
    data = load_data(tmp_path)
    assert (refused(data), list(data.dislikes["subset"])) == ("ua", [Subset.TEST if dated else Subset.TRAIN])
    assert taken(data) == ("ua ub uc ud" if dated else "ub uc ud")


@pytest.mark.parametrize(
    "header, cells, counts",
    [
        ("label", "1,0,0,0", "'0' (3), '1' (1)"),
        ("returned", ",,,yes", "empty (3), 'yes' (1)"),
        ("Retoure", "0,0,0,1", "'0' (3), '1' (1)"),
        ("return_date", ",,,2024-01-01", "empty (3), filled (1)"),
        ("event", "view,purchase,view,remove_from_cart", "'view' (2)"),
        ("what", "pv,buy,pv,cart", "'pv' (2)"),
        ("Status", "Delivered,Delivered,Shipped,Delivered", "'Delivered' (3), 'Shipped' (1)"),
    ],
)
def test_where_the_meaning_is_unknown_each_value_is_counted_and_nothing_is_suggested(header, cells, counts):
    data = load_data(frame("u:a u:b v:a v:c").assign(**{header: cells.split(",")}))
    assert (note(data, counts).column, note(data, counts).options) == (header, ["dislike", "keep"])
    assert not data.has_times and not any(one.offers for one in data.report.notes)


def test_later_repeats_add_to_a_weight_only_for_training_on_everything():
    data = load_data(frame("u:a:2 u:a:3 u:b:1 u:c:1 u:a:10", "plays"), columns={"weight": "plays"})
    np.testing.assert_array_equal(data.events["weight"], [5, 1, 1])
    np.testing.assert_array_equal(data.undivided().events["weight"], [15, 1, 1])


def test_a_return_with_no_time_among_others_still_counts_and_a_bad_time_names_its_table(write, tmp_path):
    write("user,item,date\nu,a,2024-01-01\nu,b,2024-01-01\nu,c,2024-01-01\n")
    write("user,item,date\nu,a,\nu,b,2024-02-01\n", "returns.csv")
    assert refused(load_data(tmp_path)) == "ua ub"
    write("user,item,date\nu,a,soon\n", "returns.csv")
    with pytest.raises(heed.HeedError, match=r"--column dislikes\.timestamp="):
        load_data(tmp_path)
