import io
import shlex
from pathlib import PurePath

import numpy as np
import pandas as pd
import pytest

from recsys_core import HeedError, load_data
from recsys_core.data import profile
from recsys_core.data.options import DataOptions
from recsys_core.ingest.read.archives import on_disk, plain_name
from recsys_core.ingest.sources import read_source, survey_source
from recsys_core.views.commands import commands


def upload(name, text="user,item\na,x\n"):
    file = io.BytesIO(text.encode())
    file.name = name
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
def test_a_files_name_gives_its_label_and_no_path(name, plain, monkeypatch):
    monkeypatch.delattr(PurePath, "is_reserved", raising=False)  # as in Python 3.15
    with on_disk([upload(name)]) as paths:
        assert plain_name(name) == read_source(paths).tables["interactions"].label == plain
    assert not paths[0].exists()


def test_files_in_another_language_are_assigned_once_their_ids_are_chosen():
    files = [
        upload("Lager.csv", "Nr;Preis\na;1"),
        upload("Friends.csv", "x" * 99),
        upload("Kauf.csv", "Kunde;Nr\nann;a\nbo;a"),
    ]
    with on_disk(files) as paths:
        assert "interactions" not in survey_source(paths).values()
        layout = survey_source(paths, DataOptions(columns={"user_id": "Kunde", "item_id": "Nr"}))
        assert layout == {"Kauf.csv": "interactions", "Lager.csv": "items", "Friends.csv": "social"}
    with pytest.raises(HeedError, match="same name"), on_disk([upload("a/x.csv"), upload("b/x.csv")]) as paths:
        read_source(paths)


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
    line = commands(
        "my $data.csv", DataOptions.of(columns={"user_id": "a;b"}, header=["a;b", "c,d"], day_first=False), []
    )
    expected = ["my $data.csv", "--header", 'a;b,"c,d"', "--column", "user_id=a;b", "--month-first"]
    assert shlex.split(line)[2:] == expected and "'my $data.csv'" in line
