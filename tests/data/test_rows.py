"""Rows that are no events, such as another system's lists, go through the reader of events."""

import pandas as pd
import pytest

from recsys_core.data.options import DEFAULTS, DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.adopted import read_rankings


def pairs_of(rankings):
    return " ".join(rankings.rows.sort_values("user_id", kind="stable")[["user_id", "item_id"]].sum(axis=1))


def test_a_folder_of_parts_with_no_header_is_one_table_that_can_be_filtered(write, tmp_path):
    write("u a 1 als\nu b 1 pop\n", "part-00000")
    write("v c 1 als\n", "part-00001")
    write("", "part-00002")
    write("", "_SUCCESS")
    options = DataOptions.of(header="user,item,rank,tag", keep="tag=als", columns={"score": "rank"})
    assert pairs_of(read_rankings(tmp_path, options, {})) == "ua vc"


def test_the_only_other_column_is_a_list_and_the_events_headers_count_as_spellings():
    lists = pd.DataFrame({"Kunde": ["u", "v"], "prediction": ["b a", "c"]})
    assert pairs_of(read_rankings(lists, DEFAULTS, {"user_id": "Kunde"})) == "ub ua vc"


def test_columns_with_no_numbers_in_their_names_are_not_taken_for_places():
    with pytest.raises(HeedError, match="no item_id column"):
        read_rankings(pd.DataFrame({"user": ["u"], "first": ["a"], "second": ["b"]}), DEFAULTS, {})
