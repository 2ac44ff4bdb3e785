import io
import shlex

import numpy as np
import pandas as pd
import pytest

from recsys_core import HeedError, load_data
from recsys_core.data import profile
from recsys_core.data.read.uploads import plain_name, propose_tables, read_uploads
from recsys_core.exports.data_options import commands


def upload(name, text="user,item\na,x\n"):
    file = io.BytesIO(text.encode())
    file.name, file.size = name, len(text)
    return file


@pytest.mark.parametrize(
    "name, plain",
    [
        ("../../up.csv", "up.csv"),
        ("..\\up.csv", "up.csv"),
        ("C:up.csv", "C_up.csv"),
        ("..", "upload"),
        ("nul.csv", "_nul.csv"),
        ("a\0b.csv", "a_b.csv"),
        ("é" * 300 + ".csv", "é" * 98 + ".csv"),
    ],
    ids=range(7),
)
def test_a_files_name_gives_its_label_and_no_path(name, plain):
    files = [upload(name)]
    assert plain_name(name) == read_uploads(files, propose_tables(files)).tables["interactions"].label == plain


def test_files_are_assigned_by_name_and_then_by_size():
    files = [upload("stock.csv", "x" * 10), upload("Friends.csv", "x" * 99), upload("orders.csv", "x" * 50)]
    assert propose_tables(files) == {"interactions": "orders.csv", "items": "stock.csv", "social": "Friends.csv"}
    assert propose_tables([upload("u.data"), upload("u.item")]) is None
    with pytest.raises(HeedError, match="same name"):
        propose_tables([upload("a/x.csv"), upload("b/X.csv")])


def test_a_cell_that_holds_an_array_of_no_dimensions_is_its_value():
    cells = np.empty(2, dtype=object)
    cells[0], cells[1] = np.array(7.0), np.array("b")
    assert list(load_data(pd.DataFrame({"user": cells, "item": ["x", "y"]})).users) == ["7", "b"]


def test_the_profile_counts_subsets_periods_and_the_tail():
    times = ["2020-01-05", "2020-01-20", "2020-01-25", "2020-03-01", "2024-03-02"]
    data = load_data(pd.DataFrame({"user": list("abcaa"), "item": list("xxxyz"), "time": times}), split="last")
    assert profile.subsets_table(data)[["events", "users"]].to_numpy().tolist() == [[3, 3], [1, 1], [1, 1]]
    assert profile.activity(data).astype("str").to_numpy().tolist() == [
        ["2020-01-01", "2020-02-01", "train", "3"],
        ["2020-03-01", "2020-04-01", "valid", "1"],
        ["2024-03-01", "2024-04-01", "test", "1"],
    ]
    assert profile.long_tail(data).to_numpy().tolist() == [[1, 3, 0.6], [2, 1, 0.8], [3, 1, 1]]


def test_a_command_quotes_what_a_shell_would_act_on():
    line = commands("my $data.csv", {"columns": {"user_id": "a;b"}, "header": ["a;b", "c,d"], "day_first": False}, [])
    expected = ["my $data.csv", "--column", "user_id=a;b", "--header", 'a;b,"c,d"', "--month-first"]
    assert shlex.split(line)[2:] == expected and "'my $data.csv'" in line
